//! Everything that a source file holds, named and in order, for a language to lay out.

use super::names::{original, remark};
use crate::model::column::Column;

/// The type of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InputType {
    Number,
    Flag,
    Text,
    OneOf,
    AnyOf,
}

/// A column that the prediction reads.
pub(super) struct Input<'c> {
    pub column: &'c Column,
    pub name: String,
    pub input_type: InputType,
    /// For a language that gives its words a type.
    pub type_name: String,
    /// Its words as variants, or for a set as fields.
    pub members: Vec<String>,
    pub comment: String,
}

/// A name for a value.
pub(super) struct Definition {
    pub name: String,
    pub value: String,
    /// Empty where there is nothing to say.
    pub comment: String,
}

pub(super) struct Listing<'c> {
    /// Lines for the opening comment. The first two hold no text of the user's.
    pub header: Vec<String>,
    /// The card's digest, as a literal.
    pub digest: String,
    /// A line on what the function returns.
    pub returns: String,
    pub inputs: Vec<Input<'c>>,
    pub constants: Vec<Definition>,
    /// The coefficients that a column chooses, then the terms.
    pub steps: Vec<Definition>,
    pub result: String,
    /// The names and definitions of the functions that the steps call.
    pub functions: Vec<(&'static str, &'static str)>,
    /// The function of the card's correction, which `result` then calls.
    pub correction: Option<String>,
    pub reads_row: bool,
}

impl Input<'_> {
    /// A comment for each member, which gives its word where the identifier does not.
    pub fn described_members(&self) -> impl Iterator<Item = (&String, String)> {
        self.members.iter().zip(self.column.words()).map(|(member, word)| (member, remark([original(word, member)])))
    }
}

/// A line of code, after its comment where it has one. `marks` open and close a comment.
pub(super) fn commented(indent: &str, marks: [&str; 2], comment: &str, code: &str) -> String {
    let [open, close] = marks;
    let remark = if comment.is_empty() { String::new() } else { format!("{indent}{open}{comment}{close}\n") };
    format!("{remark}{indent}{code}")
}
