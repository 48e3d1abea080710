//! Reads one row's values as a model's columns declare them.

use super::binding::{Binding, Block};
use super::cells::Cells;
use super::mapping::{Fault, FaultKind, Mapping, Scope, Value};
use super::number::NumberFault;
use crate::error::{Error, Result};
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::runs::array::{Cell, EXACT_INTEGERS};
use crate::runs::levels::Spellings;
use crate::text;

/// A cell that names or groups rows. `12`, `12.0` and `1.2E+01` are one label.
fn label<'r>(scope: Scope<'r>, value: Value<'r>) -> Cell<'r> {
    let is_numeral = matches!(value, Value::Text([b'0'..=b'9' | b'+' | b'-' | b'.', ..], _));
    match is_numeral.then(|| scope.number(value)) {
        Some(Ok(number)) if number.abs() < EXACT_INTEGERS => Cell::Number(number),
        _ => value.cell(),
    }
}

/// The number, if the column allows it.
fn in_range(column: &Column, number: f64) -> Option<f64> {
    // Adding zero makes -0 into 0, so that the two hash alike.
    (number.is_finite() && (column.min..=column.max).contains(&number)).then_some(number + 0.0)
}

/// A valid quantity that is a number already, and so needs no reading.
#[inline]
fn typed_quantity(column: &Column, mapping: &Mapping, cells: Cells) -> Option<f64> {
    let (Cells::Typed(cells), &Mapping::Cell(source)) = (cells, mapping) else { return None };
    match (cells[source], &column.kind) {
        (Cell::Number(number), ColumnKind::Number | ColumnKind::NumberOrFlag) => in_range(column, number),
        _ => None,
    }
}

impl Binding {
    /// Appends the row's value for each of the model's columns.
    pub(super) fn read_values(
        &self,
        model: &Model,
        block: &Block,
        scope: Scope,
        spellings: &mut Spellings,
        values: &mut Vec<f64>,
    ) -> Result<()> {
        for (index, (column, mapping)) in model.columns.iter().zip(&block.columns).enumerate() {
            if let Some(number) = typed_quantity(column, mapping, scope.cells) {
                values.push(number);
                continue;
            }
            let value = match (scope.value(mapping), &column.default) {
                (Ok(Value::Text([], _)), Some(default)) => Value::Text(default.as_bytes(), None),
                (value, _) => value.map_err(|fault| self.explain(fault, &column.name))?,
            };
            let absent = matches!(mapping, Mapping::Number(number) if number.is_nan());
            let encoded = match &column.kind {
                _ if absent => Ok(0.0),
                ColumnKind::Key => Ok(spellings.hash(label(scope, value), None)),
                ColumnKind::Text { numeric: false } => Ok(spellings.hash(label(scope, value), Some(index))),
                ColumnKind::Text { numeric: true } => {
                    self.quantity(column, scope, value).map(|_| spellings.hash(label(scope, value), Some(index)))
                }
                ColumnKind::OneOf(words) if words[..] == ["false", "true"] => self.flag(column, scope, value),
                ColumnKind::OneOf(_) | ColumnKind::AnyOf(_) => self.word(column, value),
                ColumnKind::Flag => self.flag(column, scope, value),
                ColumnKind::Number | ColumnKind::NumberOrFlag => self.quantity(column, scope, value),
            };
            values.push(encoded.map_err(|error| match *mapping {
                // A typed number does not carry its column as text does.
                Mapping::Cell(source) => error.at_column(source + 1, Some(&self.header.names[source])),
                _ => error,
            })?);
        }
        Ok(())
    }

    #[inline]
    fn quantity(&self, column: &Column, scope: Scope, value: Value) -> Result<f64> {
        let number = if column.kind == ColumnKind::Number { scope.number(value) } else { scope.number_or_flag(value) };
        match number {
            Ok(number) => in_range(column, number).ok_or_else(|| self.out_of_range(column, value, number)),
            Err(fault) => Err(self.explain(fault, &column.name)),
        }
    }

    #[cold]
    fn out_of_range(&self, column: &Column, value: Value, number: f64) -> Error {
        let fault = match number {
            _ if !number.is_finite() => "is not a finite number".to_owned(),
            _ if number > column.max => format!("is above the model's maximum of {}", column.max),
            _ if number < 0.0 && column.min >= 0.0 => {
                format!("is negative, below the model's minimum of {}", column.min)
            }
            _ => format!("is below the model's minimum of {}", column.min),
        };
        self.refuse(
            value,
            format!("`{}` is {number}, which {fault}", column.name),
            "Correct the cell or its mapping, or leave the row out with `--where`.",
        )
    }

    fn flag(&self, column: &Column, scope: Scope, value: Value) -> Result<f64> {
        scope.number_or_flag(value).ok().filter(|&flag| flag == 0.0 || flag == 1.0).map(f64::abs).ok_or_else(|| {
            let message =
                format!("`{}` is `{}`, which is neither true nor false", column.name, text::excerpt(&value.bytes()));
            self.refuse(value, message, "Write true or false, yes or no, or 1 or 0.")
        })
    }

    fn word(&self, column: &Column, value: Value) -> Result<f64> {
        let cell = value.bytes();
        let is_empty_set = || matches!(column.kind, ColumnKind::AnyOf(_)) && cell.eq_ignore_ascii_case(b"none");
        column.code_of(&cell).map(|code| code as f64).or_else(|unknown| {
            let message = format!("`{}` is an unknown value of `{}`", text::excerpt(unknown), column.name);
            let remedy = format!("The known values are {}.", text::names(column.words()));
            if is_empty_set() { Ok(0.0) } else { Err(self.refuse(value, message, &remedy)) }
        })
    }

    fn refuse(&self, value: Value, message: String, remedy: &str) -> Error {
        let error = Error::data(message).with_remedy(remedy);
        match value {
            Value::Text(_, Some(column)) => error.at_column(column + 1, Some(&self.header.names[column])),
            _ => error,
        }
    }

    /// The error for text that `reader`, a column or a filter, needed as a number.
    #[cold]
    pub(super) fn explain(&self, fault: Fault, reader: &str) -> Error {
        let cell = text::excerpt(fault.text);
        let correct = "Correct the cell, or leave the row out with `--where`.";
        let (message, remedy) = match fault.kind {
            FaultKind::Number(NumberFault::Empty) => {
                (format!("the cell is empty, and `{reader}` needs a number"), correct)
            }
            FaultKind::Number(NumberFault::Ambiguous) => (
                format!(
                    "`{cell}` is ambiguous: its mark may be a decimal mark or a thousands separator, and the table does not show which"
                ),
                "Add `--decimal point` or `--decimal comma`, or set `decimal` in the manifest.",
            ),
            FaultKind::Number(_) => (
                format!("`{cell}` is not a number, and `{reader}` needs one"),
                match fault.text.first().is_some_and(u8::is_ascii_digit) {
                    true => {
                        "Correct the cell, or leave the row out with `--where`. If every cell has a unit, map the column with `number(COLUMN, 1)`."
                    }
                    false => correct,
                },
            ),
            FaultKind::Count(count) => (
                format!("`{cell}` does not hold the {} that `{reader}` needs", text::counted(count, "number")),
                correct,
            ),
        };
        self.refuse(Value::Text(fault.text, fault.column), message, remedy)
    }

    /// Whether the row passes every filter of a block.
    pub(super) fn keeps(&self, block: &Block, scope: Scope) -> Result<bool> {
        for filter in &block.filters {
            if !scope.holds(filter).map_err(|fault| self.explain(fault, "where"))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
