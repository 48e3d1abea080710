//! Pieces of an expression, and the functions that they may call.

/// How tightly a piece holds together, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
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
    pub precedence: Precedence,
}

impl Code {
    pub fn new(precedence: Precedence, text: impl Into<String>) -> Self {
        Self { text: text.into(), precedence }
    }

    pub fn atom(text: impl Into<String>) -> Self {
        Self::new(Precedence::Atom, text)
    }

    /// The text, in brackets unless it binds more tightly than `around`.
    pub fn inside(&self, around: Precedence) -> String {
        if self.precedence > around { self.text.clone() } else { format!("({})", self.text) }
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
    Mod,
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
