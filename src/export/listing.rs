//! Everything that a source file holds, named and in order, for a language to lay out.

use super::code::Code;
use super::names::{original, remark};
use crate::model::column::{Column, ColumnKind};

/// The type of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InputType {
    Number,
    Flag,
    Text,
    OneOf,
    AnyOf,
}

/// A column that the source reads.
#[derive(Clone)]
pub(super) struct Input {
    pub column: Column,
    pub name: String,
    pub input_type: InputType,
    /// For a language that gives its words a type.
    pub type_name: String,
    /// The same in lower case.
    pub tag: String,
    /// Its words as variants, or for a set as fields.
    pub members: Vec<String>,
    /// The levels that the card names.
    pub known: Vec<String>,
    pub comment: String,
}

/// A name for a value, or a condition for going on.
#[derive(Clone)]
pub(super) struct Definition {
    pub role: Role,
    pub name: String,
    pub value: String,
    /// Empty where there is nothing to say.
    pub comment: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Number,
    Text,
    /// Unless its value is true, the row has no price.
    Guard,
}

/// The statements of a function.
pub(super) struct Body {
    pub steps: Vec<Definition>,
    pub result: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowKind {
    /// With the model's columns.
    Own,
    /// With those of the fitted table.
    Table,
}

/// A type of row, and how it gives the model's columns.
pub(super) struct Reader {
    pub kind: RowKind,
    pub fields: Vec<Input>,
    pub steps: Vec<Definition>,
    /// One for each of the listing's inputs.
    pub values: Vec<Assignment>,
}

pub(super) enum Assignment {
    Whole(Code),
    /// Whether a set holds each of its words.
    Members(Vec<Code>),
}

/// What a file starts with.
pub(super) struct Opening {
    /// Lines for the opening comment. The first two hold no text of the user's.
    pub header: Vec<String>,
    /// The card's digest, as a literal.
    pub digest: String,
    pub constants: Vec<Definition>,
}

/// The functions of one kind of runs.
pub(super) struct Listing {
    /// Whether `tier` may miss some of the card's failed runs.
    pub misses_failures: bool,
    /// A line on what `predict` returns.
    pub returns: String,
    pub inputs: Vec<Input>,
    /// The coefficients that a column chooses, then the terms.
    pub time: Body,
    /// For a row that has a time.
    pub tier: Body,
    /// The names and definitions of the functions that the steps call.
    pub functions: Vec<(&'static str, &'static str)>,
    /// The function of the card's correction, which `time` then calls.
    pub correction: Option<String>,
    /// That of its known failures, which `tier` calls.
    pub failures: Option<String>,
    /// For a language with types.
    pub readers: Vec<Reader>,
    /// For one without, the card's mappings and conditions as data.
    pub tables: String,
}

/// A line on what `tier` returns.
pub(super) const TIER: &str =
    "How many of the row's levels no run had, or infinity if it cannot run. Rank by this, and then by the time.";

impl Definition {
    pub fn new(name: &str, value: String) -> Self {
        Self { role: Role::Number, name: name.to_owned(), value, comment: String::new() }
    }

    pub fn guard(condition: &Code) -> Self {
        Self { role: Role::Guard, ..Self::new("", condition.text.clone()) }
    }
}

impl Body {
    /// Without the values that nothing reads, which a compiler would warn of.
    pub fn pruned(steps: Vec<Definition>, result: String) -> Self {
        let (mut read, mut kept): (foldhash::HashSet<_>, _) = (identifiers(&result).collect(), Vec::new());
        for step in steps.iter().rev() {
            if step.role == Role::Guard || read.contains(step.name.as_str()) {
                read.extend(identifiers(&step.value));
                kept.push(step.clone());
            }
        }
        kept.reverse();
        Self { steps: kept, result }
    }

    pub fn reads(&self, name: &str) -> bool {
        self.steps.iter().map(|step| &step.value).chain([&self.result]).any(|code| reads(code, name))
    }
}

impl Reader {
    pub fn reads_row(&self) -> bool {
        let values = self.values.iter().flat_map(|value| match value {
            Assignment::Whole(code) => std::slice::from_ref(code),
            Assignment::Members(codes) => codes,
        });
        values.map(|code| &code.text).chain(self.steps.iter().map(|step| &step.value)).any(|code| reads(code, "row"))
    }
}

impl Listing {
    /// Whether the model's columns have a type of their own, since a `Row` is mapped or tested first.
    pub fn has_model_row(&self) -> bool {
        self.readers.iter().any(|reader| reader.kind == RowKind::Own)
    }
}

pub(super) fn reads(code: &str, name: &str) -> bool {
    identifiers(code).any(|read| read == name)
}

/// The names in some code, but for fields and what is in quotes.
fn identifiers(mut code: &str) -> impl Iterator<Item = &str> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        loop {
            let (before, rest) = code.split_at(code.find(|c| is_letter(c) || c == '"')?);
            if let Some(quoted) = rest.strip_prefix('"') {
                let mut is_escaped = false;
                let is_end = |c| {
                    let is_end = c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    is_end
                };
                code = &quoted[quoted.find(is_end)? + 1..];
                continue;
            }
            let name;
            (name, code) = rest.split_at(rest.find(|c| !is_letter(c)).unwrap_or(rest.len()));
            if !before.ends_with('.') && !before.ends_with("->") {
                return Some(name);
            }
        }
    })
}

impl Input {
    /// A column of a table that is none of the model's. It has no identifier yet.
    pub fn cell(name: &str, input_type: InputType) -> Self {
        Self {
            column: Column::undeclared(name, ColumnKind::NumberOrFlag),
            name: String::new(),
            input_type,
            type_name: String::new(),
            tag: String::new(),
            members: Vec::new(),
            known: Vec::new(),
            comment: String::new(),
        }
    }

    /// A comment for each member, which gives its word where the identifier does not.
    pub fn described_members(&self) -> impl Iterator<Item = (&String, String)> {
        self.members.iter().zip(self.column.words()).map(|(member, word)| (member, remark([original(word, member)])))
    }
}

/// Lines of a comment, each after `mark`.
pub(super) fn comment_lines(mark: &str, lines: &[String]) -> String {
    lines.iter().map(|line| format!("{mark} {line}").trim_end().to_owned() + "\n").collect()
}

/// Source one level further in.
pub(super) fn indented(source: &str) -> String {
    source.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
}

/// A line of code, after its comment where it has one. `marks` open and close a comment.
pub(super) fn commented(indent: &str, marks: [&str; 2], comment: &str, code: &str) -> String {
    let [open, close] = marks;
    let remark = if comment.is_empty() { String::new() } else { format!("{indent}{open}{comment}{close}\n") };
    format!("{remark}{indent}{code}")
}
