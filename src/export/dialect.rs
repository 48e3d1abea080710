//! What each language must say for itself.

use super::code::{Code, Function, Precedence};
use super::listing::{Input, Listing, Opening};

/// How a language spells logic and the number that is none.
pub(super) struct Words {
    pub and: &'static str,
    pub or: &'static str,
    /// What those two join goes in brackets, unless it binds more tightly than this.
    pub joins: Precedence,
    pub truths: [&'static str; 2],
    pub not_a_number: &'static str,
    pub infinity: &'static str,
    /// What goes before an input's name.
    pub row: &'static str,
    /// The identifiers that nothing may take, separated by white space.
    pub reserved: &'static str,
    /// Those of the functions that the source calls, which only a field may take.
    pub functions: &'static str,
    /// Whether `/` stops the program where the divisor is zero.
    pub division_fails: bool,
    /// Whether a value may be text or a number, and a caller may leave arguments out.
    pub is_dynamic: bool,
}

/// How a language writes the function of a correction.
pub(super) struct Template {
    /// What goes before its name.
    pub prefix: String,
    /// What opens and closes a list, and a record of unlike things.
    pub brackets: [[&'static str; 2]; 2],
    /// The function. `$process` stands for `process`, and any other word after a `$` for a name, number or table.
    pub function: &'static str,
    /// The lines that add a Gaussian process.
    pub process: &'static str,
    /// What goes before and after the features, to make the function's argument.
    pub argument: [&'static str; 2],
}

pub(super) trait Dialect {
    fn words(&self) -> Words;

    /// A function's name, and its definition unless the language has it.
    fn function(&self, function: Function) -> (&'static str, &'static str);

    fn string(&self, text: &str) -> String;

    fn not(&self, truth: &Code) -> Code {
        Code::new(Precedence::Prefix, format!("!{}", truth.inside(Precedence::Prefix)))
    }

    /// A truth as 1 or 0.
    fn count(&self, truth: &Code) -> Code;

    /// The value of the first case that holds. With `stacked`, a whole statement's, one to a line.
    fn choose(&self, cases: &[(Code, Code)], otherwise: &Code, stacked: bool) -> Code;

    /// Whether a `one_of` input is its `word`th word, or an `any_of` one holds it.
    fn has_word(&self, input: &Input, word: usize) -> Code;

    /// The value of a `one_of` input that is its `word`th word.
    fn word(&self, input: &Input, word: usize) -> Code {
        Code::atom(self.string(&input.column.words()[word]))
    }

    /// The name and the definition of the function that looks a hash up among `$hashes`.
    fn failures(&self) -> (String, &'static str);

    fn correction(&self) -> Template;

    /// The lines of one kind's types and functions.
    fn source(&self, listing: &Listing) -> Vec<String>;
}

/// How a language lays out a file.
pub(super) trait Layout {
    /// What a constant's name starts with.
    fn constant_prefix(&self) -> String {
        String::new()
    }

    /// The names that a further kind of runs may not take.
    fn reserved(&self) -> String;

    /// What writes the functions of the first kind of runs, or of a `further` one.
    fn dialects(&self, further: Option<&str>) -> Vec<Box<dyn Dialect>>;

    /// A further kind's source, under names of its own.
    fn nested(&self, kind: &str, header: &[String], source: &str) -> String;

    /// The whole file. `source` is that of all the kinds, and may be empty.
    fn file(&self, opening: &Opening, source: &str) -> String;
}
