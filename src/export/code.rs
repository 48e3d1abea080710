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
    /// Where the spaces at the start of a text end.
    Skip,
    /// Reads the digits of a number.
    Digits,
    /// A cell without the spaces around it, or else a default.
    Label,
    /// Whether two texts are one, but for their case.
    Same,
    /// `cell == 'word'`, which allows a qualifier.
    Spells,
    Has,
    Number,
    /// A whole cell as a number or a flag, or else NaN.
    Value,
    /// The same in arithmetic, where a language may raise an error instead.
    Operand,
    /// The number that a label is, which a version such as `3.10` is not.
    Numeral,
    /// `==` of two cells in a mapping.
    Equal,
    /// The declared word that a cell spells.
    Word,
    /// The declared words that a cell holds.
    Words,
    /// One step of [`row_hash`](crate::failures::rules::row_hash).
    Hash,
}

impl Function {
    /// It and the others that its definition needs, in any language.
    pub fn with_callees(self) -> Vec<Self> {
        let callees: &[Self] = match self {
            Self::Overlap => &[Self::Max, Self::Min],
            Self::Digits | Self::Label | Self::Same | Self::Has => &[Self::Skip],
            Self::Spells => &[Self::Same],
            Self::Number | Self::Numeral => &[Self::Digits],
            Self::Value => &[Self::Same, Self::Digits],
            Self::Operand => &[Self::Value],
            Self::Equal => &[Self::Spells, Self::Value],
            Self::Word => &[Self::Spells, Self::Numeral],
            Self::Words => &[Self::Word],
            _ => &[],
        };
        callees.iter().flat_map(|callee| callee.with_callees()).chain([self]).collect()
    }
}
