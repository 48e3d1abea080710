//! Expressions over one row's cells: filters and column mappings.

use std::cmp::Ordering;

use super::cells::Cells;
use super::exact::{self, Exact};
use super::number::{Decimal, NumberFault, Numbers, parse_flag, plain};
use super::pattern::Pattern;
use super::quantity::Quantity;
use super::units::{Unit, split_unit};
use crate::engine::operation::{Binary, Unary};
use crate::model::expr::Dimension;
use crate::model::label::{is_same, keeps_digits};
use crate::runs::array::{Cell, EXACT_INTEGERS};
use crate::text;

/// An expression whose names have been found in a header.
#[derive(Clone, Debug)]
pub(super) enum Mapping {
    Cell(usize),
    Number(f64),
    Text(Vec<u8>),
    Unary(Unary, Box<Mapping>),
    Binary(Binary, Box<[Mapping; 2]>),
    If(Box<[Mapping; 3]>),
    Overlap(Box<[Mapping; 3]>),
    Has(Box<Mapping>, String),
    /// The number at an index of a cell; of a tuple, also how many it must hold.
    NumberIn {
        cell: Box<Mapping>,
        index: usize,
        count: Option<usize>,
    },
    /// A cell in its base unit, and the unit to assume where it has none of its own.
    Convert(Dimension, Box<[Mapping; 2]>),
    Capture(Box<Mapping>, Pattern),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Value<'r> {
    Number(f64),
    /// Text, with the column of the file that it came from.
    Text(&'r [u8], Option<usize>),
}

/// Text that is not the number it had to be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fault<'r> {
    pub text: &'r [u8],
    pub column: Option<usize>,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FaultKind {
    Number(NumberFault),
    /// The cell does not hold this many numbers.
    Count(usize),
    /// The number has no unit.
    NoUnit(Dimension),
    /// The text is no unit of this kind.
    WrongUnit(Dimension),
}

/// One row, and how its table writes numbers.
#[derive(Clone, Copy)]
pub(super) struct Scope<'r> {
    pub cells: Cells<'r>,
    pub numbers: Numbers,
}

impl<'r> Scope<'r> {
    #[inline]
    pub fn value(self, mapping: &'r Mapping) -> Result<Value<'r>, Fault<'r>> {
        match *mapping {
            Mapping::Cell(column) => Ok(match self.cells.get(column) {
                Cell::Number(number) => Value::Number(number),
                Cell::Text(text) => Value::Text(text, Some(column)),
            }),
            _ => self.computed(mapping),
        }
    }

    fn computed(self, mapping: &'r Mapping) -> Result<Value<'r>, Fault<'r>> {
        Ok(Value::Number(match mapping {
            Mapping::Cell(_) => return self.value(mapping),
            Mapping::Text(text) => return Ok(Value::Text(text, None)),
            Mapping::If(three) => return self.value(if self.holds(&three[0])? { &three[1] } else { &three[2] }),
            Mapping::Number(number) => *number,
            Mapping::Unary(op, a) => op.apply(self.operand(a)?),
            // The right side is not read unless it decides, so a filter can guard its own cells.
            Mapping::Binary(Binary::And, two) => f64::from(self.holds(&two[0])? && self.holds(&two[1])?),
            Mapping::Binary(Binary::Or, two) => f64::from(self.holds(&two[0])? || self.holds(&two[1])?),
            Mapping::Binary(op, two) if op.is_comparison() => {
                self.compare(*op, self.value(&two[0])?, self.value(&two[1])?)?
            }
            Mapping::Binary(Binary::Sub, two) => {
                let (a, b) = (self.operand(&two[0])?, self.operand(&two[1])?);
                let exact = || self.exact(mapping).filter(|difference| difference.is_long);
                if a.abs().min(b.abs()) < exact::LEAST { a - b } else { exact().map_or(a - b, Exact::value) }
            }
            Mapping::Binary(op, two) => op.apply(self.operand(&two[0])?, self.operand(&two[1])?),
            Mapping::Overlap(three) => {
                let (a, b, hidden) = (self.operand(&three[0])?, self.operand(&three[1])?, self.operand(&three[2])?);
                Binary::Max.apply(a, b) + (1.0 - hidden) * Binary::Min.apply(a, b)
            }
            Mapping::Has(cell, part) => f64::from(text::holds(&self.value(cell)?.bytes(), part.as_bytes())),
            Mapping::NumberIn { cell, index, count } => self.number_in(self.value(cell)?, *index, *count)?,
            Mapping::Convert(dimension, two) => {
                self.converted(*dimension, self.value(&two[0])?, self.value(&two[1])?)?
            }
            Mapping::Capture(cell, pattern) => return Ok(self.captured(self.value(cell)?, pattern)),
        }))
    }

    /// The value with all its digits, if it is made of plain numerals by adding, subtracting and choosing.
    fn exact(self, mapping: &'r Mapping) -> Option<Exact> {
        let Mapping::Binary(op @ (Binary::Add | Binary::Sub | Binary::Min | Binary::Max), two) = mapping else {
            return match mapping {
                Mapping::If(three) => self.exact(if self.holds(&three[0]).ok()? { &three[1] } else { &three[2] }),
                Mapping::Cell(_) | Mapping::Capture(..) | Mapping::Number(_) => {
                    self.exact_value(self.value(mapping).ok()?)
                }
                _ => None,
            };
        };
        let (a, b) = (self.exact(&two[0])?, self.exact(&two[1])?);
        let scaled = match op {
            Binary::Add => a.scaled.checked_add(b.scaled)?,
            Binary::Sub => a.scaled.checked_sub(b.scaled)?,
            Binary::Min => a.scaled.min(b.scaled),
            _ => a.scaled.max(b.scaled),
        };
        Some(Exact { scaled, is_long: a.is_long || b.is_long })
    }

    fn exact_value(self, value: Value<'r>) -> Option<Exact> {
        let (cell, number) = (value.bytes(), self.number(value).ok()?);
        // Of the two ways to read `1.234`, it is the table's.
        let read = |decimal| Exact::parse(&plain(&cell, decimal)?).filter(|exact| exact.value() == number);
        read(Decimal::Point).or_else(|| read(Decimal::Comma))
    }

    /// Empty text where the pattern does not match.
    fn captured(self, cell: Value<'r>, pattern: &Pattern) -> Value<'r> {
        match cell {
            Value::Text(text, column) => Value::Text(pattern.captured(text).unwrap_or_default(), column),
            Value::Number(_) => {
                let number = pattern.captured(&cell.bytes()).and_then(|part| fast_float2::parse(part).ok());
                number.map_or(Value::Text(b"", None), Value::Number)
            }
        }
    }

    fn converted(self, dimension: Dimension, cell: Value<'r>, assumed: Value<'r>) -> Result<f64, Fault<'r>> {
        let (text, column) = if let Value::Text(text, column) = cell { (text, column) } else { (&[][..], None) };
        let (number, spelling) = match self.number(cell) {
            Ok(number) => (number, assumed),
            Err(fault) if fault.kind == FaultKind::Number(NumberFault::Text) => {
                let (numeral, unit) = split_unit(text);
                match Quantity::parse(text, self.numbers) {
                    Ok(Quantity { number, unit: None }) => (number, assumed),
                    Ok(Quantity { number, unit: Some(unit) }) if unit.dimension() == Some(dimension) => {
                        return Ok(unit.in_base(number));
                    }
                    Err(NumberFault::Ambiguous) => {
                        return Err(Fault { kind: FaultKind::Number(NumberFault::Ambiguous), ..fault });
                    }
                    _ if self.numbers.parse(numeral).is_ok() => {
                        return Err(Fault { text: unit.trim_ascii(), column, kind: FaultKind::WrongUnit(dimension) });
                    }
                    _ => return Err(fault),
                }
            }
            Err(fault) => return Err(fault),
        };
        let (spelling, unit_column) =
            if let Value::Text(text, column) = spelling { (text, column) } else { (&[][..], None) };
        match Unit::parse(spelling).filter(|unit| unit.dimension() == Some(dimension)) {
            Some(unit) => Ok(unit.in_base(number)),
            // A failed run's 0, -1 or NaN has no unit, and needs none.
            None if spelling.is_empty() && (number <= 0.0 || !number.is_finite()) => Ok(number),
            None if spelling.is_empty() => Err(Fault { text, column, kind: FaultKind::NoUnit(dimension) }),
            None => {
                Err(Fault { text: spelling.trim_ascii(), column: unit_column, kind: FaultKind::WrongUnit(dimension) })
            }
        }
    }

    fn number_in(self, cell: Value<'r>, index: usize, count: Option<usize>) -> Result<f64, Fault<'r>> {
        let (text, column) = match cell {
            Value::Number(number) if index == 0 => return Ok(number),
            Value::Number(_) => (&[][..], None),
            Value::Text(text, column) => (text, column),
        };
        if let (0, None, Some(numeral)) = (index, count, before_unit(text)) {
            return self.number(Value::Text(numeral, column));
        }
        let kind = match self.numbers.parse(text) {
            Err(fault @ (NumberFault::Empty | NumberFault::NotAvailable)) => FaultKind::Number(fault),
            _ => FaultKind::Count(count.unwrap_or(index + 1)),
        };
        let found = self.numbers.nth_in(text, index, count).ok_or(Fault { text, column, kind })?;
        found.map_err(|fault| Fault { text, column, kind: FaultKind::Number(fault) })
    }

    fn compare(self, op: Binary, a: Value<'r>, b: Value<'r>) -> Result<f64, Fault<'r>> {
        let tests_equality = matches!(op, Binary::Equal | Binary::NotEqual);
        let order = match (self.number_or_flag(a), self.number_or_flag(b), a, b) {
            // Two letters are codes, such as a layout's `N` and `F`, and not both false; nor is `nan` unequal to itself.
            (.., Value::Text(a, _), Value::Text(b, _)) if a.eq_ignore_ascii_case(b) => Ordering::Equal,
            (.., Value::Text([a], _), Value::Text([b], _)) => a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase()),
            // Quoted in the expression, `'3.1'` is a label, which the cell `3.10` is not.
            (Ok(x), Ok(y), Value::Text(a, None), Value::Text(b, _))
            | (Ok(x), Ok(y), Value::Text(a, _), Value::Text(b, None))
                if tests_equality
                    && x == y
                    && x.fract() != 0.0
                    && (keeps_digits(a) || keeps_digits(b))
                    && !is_same(a, b) =>
            {
                a.cmp(b)
            }
            (Ok(x), Ok(y), ..)
                if x == y
                    && x.abs() >= EXACT_INTEGERS
                    && let Some((a, b)) = self.exact_value(a).zip(self.exact_value(b)) =>
            {
                a.scaled.cmp(&b.scaled)
            }
            (Ok(a), Ok(b), ..) => return Ok(op.apply(a, b)),
            (Err(fault), ..) | (_, Err(fault), ..) if fault.kind == FaultKind::Number(NumberFault::Ambiguous) => {
                return Err(fault);
            }
            (.., Value::Text(a, _), Value::Text(b, _)) if text::spells(a, b) || text::spells(b, a) => Ordering::Equal,
            (Err(_), Err(_), Value::Text(a, _), Value::Text(b, _)) => a.cmp(b),
            _ if tests_equality => Ordering::Less,
            (Err(fault), ..) | (_, Err(fault), ..) => return Err(fault),
        };
        Ok(op.apply(f64::from(order as i8), 0.0))
    }

    #[inline]
    pub fn number(self, value: Value<'r>) -> Result<f64, Fault<'r>> {
        match value {
            Value::Number(number) => Ok(number),
            Value::Text(text, column) => {
                self.numbers.parse(text).map_err(|fault| Fault { text, column, kind: FaultKind::Number(fault) })
            }
        }
    }

    #[inline]
    pub fn number_or_flag(self, value: Value<'r>) -> Result<f64, Fault<'r>> {
        match value {
            Value::Text(text, _)
                if text.first().is_some_and(u8::is_ascii_alphabetic)
                    && let Some(flag) = parse_flag(text) =>
            {
                Ok(f64::from(flag))
            }
            _ => self.number(value),
        }
    }

    fn operand(self, mapping: &'r Mapping) -> Result<f64, Fault<'r>> {
        self.number_or_flag(self.value(mapping)?)
    }

    pub fn holds(self, mapping: &'r Mapping) -> Result<bool, Fault<'r>> {
        Ok(self.operand(mapping)? != 0.0)
    }
}

/// The numeral of a cell such as `1,5 ms`, in which a comma does not part two numbers.
fn before_unit(cell: &[u8]) -> Option<&[u8]> {
    let (numeral, unit) = cell.split_at(cell.iter().position(|byte| !b"0123456789.,".contains(byte))?);
    let is_unit = unit.iter().all(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii() || b" /%".contains(byte));
    (is_unit && numeral.last().is_some_and(u8::is_ascii_digit)).then_some(numeral)
}

impl<'r> Value<'r> {
    pub fn cell(self) -> Cell<'r> {
        match self {
            Self::Number(number) => Cell::Number(number),
            Self::Text(text, _) => Cell::Text(text),
        }
    }

    pub fn bytes(self) -> std::borrow::Cow<'r, [u8]> {
        self.cell().bytes()
    }
}

impl Mapping {
    /// The product of the numbers that this multiplies and divides by.
    pub fn constant_factor(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Binary(op @ (Binary::Mul | Binary::Div), two) => {
                op.apply(two[0].constant_factor(), two[1].constant_factor())
            }
            _ => 1.0,
        }
    }

    /// Adds the file's columns that this reads whole as numbers, given whether its own value is one.
    pub fn collect_numbers(&self, is_number: bool, cells: &mut Vec<usize>) {
        match self {
            Self::Cell(column) if is_number => cells.push(*column),
            Self::Cell(_) | Self::Number(_) | Self::Text(_) => {}
            Self::Unary(_, a) => a.collect_numbers(true, cells),
            Self::Has(a, _) | Self::Capture(a, _) | Self::NumberIn { cell: a, .. } => a.collect_numbers(false, cells),
            Self::Convert(_, two) => two[0].collect_numbers(true, cells),
            Self::Binary(_, two) => {
                let is_number = !two.iter().any(|part| matches!(part, Self::Text(_)));
                two.iter().for_each(|part| part.collect_numbers(is_number, cells));
            }
            Self::If(three) => {
                three[0].collect_numbers(true, cells);
                three[1..].iter().for_each(|part| part.collect_numbers(is_number, cells));
            }
            Self::Overlap(three) => three.iter().for_each(|part| part.collect_numbers(true, cells)),
        }
    }

    /// The file's columns that this reads.
    pub fn cells(&self) -> Vec<usize> {
        let mut cells = Vec::new();
        self.visit(&mut |part| cells.extend(if let Self::Cell(column) = part { Some(*column) } else { None }));
        cells
    }

    /// Visits this and every part of it, from left to right.
    pub fn visit<'m>(&'m self, visit: &mut impl FnMut(&'m Self)) {
        visit(self);
        let parts: &[Self] = match self {
            Self::Cell(_) | Self::Number(_) | Self::Text(_) => &[],
            Self::Unary(_, a) | Self::Has(a, _) | Self::Capture(a, _) | Self::NumberIn { cell: a, .. } => {
                std::slice::from_ref(a)
            }
            Self::Binary(_, two) | Self::Convert(_, two) => &two[..],
            Self::If(three) | Self::Overlap(three) => &three[..],
        };
        parts.iter().for_each(|part| part.visit(visit));
    }
}
