//! The syntax tree of an expression, as models, mappings and filters share it.

use crate::engine::operation::{Binary, Unary};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    /// The byte of the source that a message about this node should point at.
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Number(f64),
    Text(String),
    Name(String),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `if(condition, then, otherwise)`.
    If(Box<[Expr; 3]>),
    /// `overlap(a, b, hidden)`.
    Overlap(Box<[Expr; 3]>),
    /// `has(cell, 'part')`.
    Has(Box<Expr>, String),
    /// `number(cell, i)`, with the index from 0.
    NumberIn(Box<Expr>, usize),
    /// `to_seconds(cell)` or `to_bytes(cell)`, perhaps with a unit.
    Convert(Dimension, Box<Expr>, Option<Box<Expr>>),
    /// `capture(cell, 'regex')`, with the offset of the regular expression.
    Capture(Box<Expr>, String, usize),
}

/// What a cell with a unit measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    Time,
    Size,
}

impl Dimension {
    pub fn function(self) -> &'static str {
        match self {
            Self::Time => "to_seconds",
            Self::Size => "to_bytes",
        }
    }

    /// One of its units.
    pub fn example(self) -> &'static str {
        match self {
            Self::Time => "us",
            Self::Size => "KiB",
        }
    }
}

impl Expr {
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Number(_) | Kind::Text(_) | Kind::Name(_) => Vec::new(),
            Kind::Unary(_, a) | Kind::Has(a, _) | Kind::NumberIn(a, _) | Kind::Capture(a, ..) => vec![a],
            Kind::Convert(_, cell, unit) => std::iter::once(cell).chain(unit).map(Box::as_ref).collect(),
            Kind::Binary(_, a, b) => vec![a, b],
            Kind::If(three) | Kind::Overlap(three) => three.iter().collect(),
        }
    }

    /// Every node, from left to right, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children().into_iter().rev());
            Some(node)
        })
    }

    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Every name that the expression reads, from left to right.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.nodes().filter_map(Expr::name)
    }

    /// The name and the text, where this is `name == 'text'` or `!=`, either way round.
    pub fn text_comparison(&self) -> Option<(&str, &str)> {
        let Kind::Binary(Binary::Equal | Binary::NotEqual, a, b) = &self.kind else {
            return None;
        };
        match (&a.kind, &b.kind) {
            (Kind::Name(name), Kind::Text(text)) | (Kind::Text(text), Kind::Name(name)) => Some((name, text)),
            _ => None,
        }
    }

    /// The name that this node reads as text, if it does.
    pub fn text_read(&self) -> Option<&str> {
        match &self.kind {
            Kind::Has(cell, _) | Kind::NumberIn(cell, _) => cell.name(),
            _ => self.text_comparison().map(|(name, _)| name),
        }
    }
}
