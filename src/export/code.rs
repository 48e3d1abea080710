//! Pieces of an expression, and what each language must say about them.

use super::program::{Input, Program};

/// How tightly a piece holds together, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Choice,
    Logic,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

/// An expression's text. Whether it is a number or a truth is up to whoever asked for it.
#[derive(Clone, Debug)]
pub(super) struct Code {
    pub text: String,
    pub binding: Binding,
}

impl Code {
    pub fn new(binding: Binding, text: impl Into<String>) -> Self {
        Self { text: text.into(), binding }
    }

    pub fn atom(text: impl Into<String>) -> Self {
        Self::new(Binding::Atom, text)
    }

    /// The text, in brackets unless it binds more tightly than `around`.
    pub fn inside(&self, around: Binding) -> String {
        if self.binding > around { self.text.clone() } else { format!("({})", self.text) }
    }
}

/// A finite number as all the languages read it back exactly.
pub(super) fn float(value: f64) -> String {
    if value.abs() < 1e7 { format!("{value:?}") } else { format!("{value:e}") }
}

/// A function that the source calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Function {
    Max,
    Min,
    Overlap,
    Divide,
    Power,
    Ceil,
    Floor,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Log2,
    /// Whether two texts are one level.
    Same,
    /// `cell == 'word'`, which allows a qualifier.
    Spells,
    Has,
    Number,
}

impl Function {
    /// The others that its definition calls, in any language.
    pub fn calls(self) -> &'static [Self] {
        match self {
            Self::Overlap => &[Self::Max, Self::Min],
            Self::Spells => &[Self::Same],
            _ => &[],
        }
    }
}

/// How a language spells logic and the number that is none.
pub(super) struct Words {
    pub and: &'static str,
    pub or: &'static str,
    pub truths: [&'static str; 2],
    pub not_a_number: &'static str,
    /// What goes before an input's name.
    pub row: &'static str,
    /// The identifiers that nothing may take, separated by white space.
    pub reserved: &'static str,
    /// Those of the functions that the source calls, which only a field may take.
    pub functions: &'static str,
    /// Whether constants are named in upper case.
    pub shouts: bool,
    /// Whether `/` stops the program where the divisor is zero.
    pub division_fails: bool,
}

pub(super) trait Dialect {
    fn words(&self) -> Words;

    /// A function's name, and its definition unless the language has it.
    fn function(&self, function: Function) -> (&'static str, &'static str);

    fn string(&self, text: &str) -> String;

    fn not(&self, truth: &Code) -> Code {
        Code::new(Binding::Prefix, format!("!{}", truth.inside(Binding::Prefix)))
    }

    /// A truth as 1 or 0.
    fn count(&self, truth: &Code) -> Code;

    /// The value of the first case that holds. With `stacked`, a whole statement's, one to a line.
    fn choose(&self, cases: &[(Code, Code)], otherwise: &Code, stacked: bool) -> Code;

    /// Whether a `one_of` input is its `word`th word, or an `any_of` one holds it.
    fn has_word(&self, input: &Input, word: usize) -> Code;

    /// The lines of the whole file.
    fn source(&self, program: &Program) -> Vec<String>;
}
