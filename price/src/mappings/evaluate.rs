//! The value of a mapping or a condition for a program's own row, as a table's reader would give it.

use std::cmp::Ordering;

use super::cell;
use crate::engine::operation::Binary;
use crate::model::expr::{Expr, Kind};
use crate::model::label;
use crate::text;

#[derive(Clone, Copy, Debug)]
pub enum Value<'r> {
    Number(f64),
    /// It is trimmed.
    Text(&'r str),
}

impl<'r> Value<'r> {
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number),
            Self::Text(text) => cell::value(text),
        }
    }
}

/// A row, as the value of each position among its [`Names`](super::of_card::Names).
pub type Cells<'c, 'r> = &'c dyn Fn(usize) -> Value<'r>;

/// `None` where a table's reader would refuse the row, as for text that must be a number.
pub fn evaluate<'r>(expr: &'r Expr, cells: Cells<'_, 'r>) -> Option<Value<'r>> {
    let number = |expr| evaluate(expr, cells)?.number();
    Some(Value::Number(match &expr.kind {
        Kind::Name(_) => return Some(cells(expr.at)),
        Kind::Text(text) => return Some(Value::Text(text)),
        Kind::If(three) => return evaluate(&three[if holds(&three[0], cells)? { 1 } else { 2 }], cells),
        Kind::Number(number) => *number,
        Kind::Unary(op, a) => op.apply(number(a)?),
        // The right side is not read unless it decides, so a condition can guard its own cells.
        Kind::Binary(Binary::And, a, b) => f64::from(holds(a, cells)? && holds(b, cells)?),
        Kind::Binary(Binary::Or, a, b) => f64::from(holds(a, cells)? || holds(b, cells)?),
        Kind::Binary(op, a, b) if op.is_comparison() => {
            let is_quoted = [a, b].iter().any(|side| matches!(side.kind, Kind::Text(_)));
            compare(*op, evaluate(a, cells)?, evaluate(b, cells)?, is_quoted)?
        }
        Kind::Binary(op, a, b) => op.apply(number(a)?, number(b)?),
        Kind::Overlap(three) => {
            let (a, b, hidden) = (number(&three[0])?, number(&three[1])?, number(&three[2])?);
            Binary::Max.apply(a, b) + (1.0 - hidden) * Binary::Min.apply(a, b)
        }
        Kind::Has(cell, part) => f64::from(match evaluate(cell, cells)? {
            Value::Text(text) => text::holds(text.as_bytes(), part.as_bytes()),
            Value::Number(number) => text::holds(number.to_string().as_bytes(), part.as_bytes()),
        }),
        Kind::NumberIn(cell, index) => match evaluate(cell, cells)? {
            Value::Text(text) => text::numbers_in(text.as_bytes()).nth(*index)?,
            Value::Number(number) => (*index == 0).then_some(number)?,
        },
        Kind::Convert(..) | Kind::Capture(..) => return None,
    }))
}

pub fn holds<'r>(condition: &'r Expr, cells: Cells<'_, 'r>) -> Option<bool> {
    Some(evaluate(condition, cells)?.number()? != 0.0)
}

/// A side that `is_quoted` in the expression is a label, so `'3.1'` is not the cell `3.10`.
pub fn compare(op: Binary, a: Value, b: Value, is_quoted: bool) -> Option<f64> {
    let tests_equality = matches!(op, Binary::Equal | Binary::NotEqual);
    let bytes = |value| if let Value::Text(text) = value { Some(str::as_bytes(text)) } else { None };
    let order = match (bytes(a).zip(bytes(b)), a.number(), b.number()) {
        (Some((a, b)), ..) if a.eq_ignore_ascii_case(b) => Ordering::Equal,
        // Two letters are codes, such as a layout's `N` and `F`, and not both false.
        (Some(([a], [b])), ..) => a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()),
        (Some((a, b)), Some(x), Some(_))
            if tests_equality && is_quoted && x.fract() != 0.0 && !label::is_same(a, b) =>
        {
            Ordering::Less
        }
        (_, Some(a), Some(b)) => return Some(op.apply(a, b)),
        (Some((a, b)), ..) if text::spells(a, b) || text::spells(b, a) => Ordering::Equal,
        (Some((a, b)), None, None) => a.cmp(b),
        _ => tests_equality.then_some(Ordering::Less)?,
    };
    Some(op.apply(f64::from(order as i8), 0.0))
}

/// The expressions that may give an expression's value: the alternatives of its `if`s, or else itself.
pub fn outcomes(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        Kind::If(three) => three[1..].iter().flat_map(outcomes).collect(),
        _ => vec![expr],
    }
}
