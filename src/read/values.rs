//! Reads one row's values as a model's columns declare them.

use super::binding::{Binding, Block};
use super::cells::Cells;
use super::decimal_mark::ambiguous;
use super::mapping::{Fault, FaultKind, Mapping, Scope, Value};
use super::number::{NumberFault, is_number, starts_with_number};
use super::pivot::BETWEEN_VALUES;
use super::quantity::Quantity;
use super::units::{Unit, split_unit};
use crate::error::{Error, Result};
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::label::keeps_digits;
use crate::model::parse::quote_name;
use crate::runs::array::{Cell, EXACT_INTEGERS};
use crate::runs::levels::Spellings;
use crate::text;

/// A cell as a number, if it is one. `12`, `12.0` and `1.2E+01` are one value.
fn numeral<'r>(scope: Scope<'r>, value: Value<'r>) -> Result<Cell<'r>, Fault<'r>> {
    let is_numeral = matches!(value, Value::Text([b'0'..=b'9' | b'+' | b'-' | b'.', ..], _));
    match is_numeral.then(|| scope.number(value)) {
        Some(Ok(number)) if number.abs() < EXACT_INTEGERS => Ok(Cell::Number(number)),
        // `1.024` may be another table's 1024, whereas `128,256` may well be a pair.
        Some(Err(fault)) if fault.kind == FaultKind::Number(NumberFault::Ambiguous) && fault.text.contains(&b'.') => {
            Err(fault)
        }
        _ => Ok(value.cell()),
    }
}

/// A cell that only names or groups rows, and so may be a version such as `3.10`.
fn label<'r>(scope: Scope<'r>, value: Value<'r>) -> Result<Cell<'r>, Fault<'r>> {
    Ok(match (numeral(scope, value)?, value) {
        // Where a point groups thousands, `1.100` is a whole number.
        (Cell::Number(number), Value::Text(text, _)) if keeps_digits(text) && number.fract() != 0.0 => Cell::Text(text),
        (cell, _) => cell,
    })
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
    /// Appends the row's value for each of the model's columns, which come from `sources`.
    pub(super) fn read_values(
        &self,
        model: &Model,
        sources: &[Mapping],
        scope: Scope,
        spellings: &mut Spellings,
        values: &mut Vec<f64>,
    ) -> Result<()> {
        for (index, (column, mapping)) in model.columns.iter().zip(sources).enumerate() {
            if let Some(number) = typed_quantity(column, mapping, scope.cells) {
                values.push(number);
                continue;
            }
            let value = match (scope.value(mapping), &column.default) {
                (Ok(Value::Text([], _)), Some(default)) => Value::Text(default.as_bytes(), None),
                (value, _) => value.map_err(|fault| self.explain(fault, &column.name))?,
            };
            let absent = matches!(mapping, Mapping::Number(number) if number.is_nan());
            let mut hash = |cell: Result<Cell, Fault>, spelled| {
                cell.map(|cell| spellings.hash(cell, spelled)).map_err(|fault| self.explain(fault, &column.name))
            };
            let encoded = match &column.kind {
                _ if absent => Ok(0.0),
                ColumnKind::Key => hash(label(scope, value), None),
                ColumnKind::Text { numeric: false } => hash(label(scope, value), Some(index)),
                ColumnKind::Text { numeric: true } => {
                    self.quantity(column, scope, value).and_then(|_| hash(numeral(scope, value), Some(index)))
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
            let mut remedy = format!("The known values are {}.", text::names(column.words()));
            if matches!(column.kind, ColumnKind::AnyOf(_)) && unknown.contains(&b':') {
                remedy += &format!(
                    " Give one with parameters as an object of one key: {{\"{}\": {{...}}}}.",
                    column.words()[0]
                );
            }
            if is_empty_set() { Ok(0.0) } else { Err(self.refuse(value, message, &remedy)) }
        })
    }

    pub(super) fn refuse(&self, value: Value, message: String, remedy: &str) -> Error {
        let error = Error::data(message).with_remedy(remedy);
        self.placed(error, if let Value::Text(_, column) = value { column } else { None })
    }

    fn placed(&self, error: Error, column: Option<usize>) -> Error {
        match column {
            Some(column) => error.at_column(column + 1, Some(&self.header.names[column])),
            None => error,
        }
    }

    /// The error for text that `reader`, a column or a filter, needed as a number.
    #[cold]
    pub(super) fn explain(&self, fault: Fault, reader: &str) -> Error {
        let cell = text::excerpt(fault.text);
        let correct = "Correct the cell, or leave the row out with `--where`.".to_owned();
        let (message, remedy) = match fault.kind {
            FaultKind::Number(NumberFault::Empty) if self.is_captured_from(fault.column) => (
                format!("the cell is empty or the pattern of `capture` does not match it, and `{reader}` needs a number"),
                "Correct the pattern, or leave the row out with `--where`.".to_owned(),
            ),
            FaultKind::Number(NumberFault::Empty) => (format!("the cell is empty, and `{reader}` needs a number"), correct),
            FaultKind::Number(NumberFault::Ambiguous) => return self.placed(ambiguous(fault.text), fault.column),
            FaultKind::Number(_) if !self.header.units.is_empty() && cell.contains(BETWEEN_VALUES) => (
                format!("the run has this metric more than once, as {cell}, and `{reader}` needs one number"),
                "In `[pivot]`, add the column that tells its rows apart: to `by` if they are of different runs, or else to `name`.".to_owned(),
            ),
            FaultKind::Number(_) => (format!("`{cell}` is not a number, and `{reader}` needs one"), correct + &self.unit_hint(fault)),
            FaultKind::Count(count) => (
                format!("`{cell}` does not hold the {} that `{reader}` needs", text::counted(count, "number")),
                correct,
            ),
            FaultKind::NoUnit(dimension) => (
                format!("the number has no unit, and `{reader}` needs one"),
                format!("Give the unit, or its column, as in `{}(COLUMN, '{}')`; or leave the row out with `--where`.", dimension.function(), dimension.example()),
            ),
            FaultKind::WrongUnit(dimension) => (
                format!("`{cell}` is no unit that `{}` knows, and `{reader}` needs one", dimension.function()),
                format!("Write it as `{}` is written, or leave the row out with `--where`.", dimension.example()),
            ),
        };
        self.refuse(Value::Text(fault.text, fault.column), message, &remedy)
    }

    fn is_captured_from(&self, column: Option<usize>) -> bool {
        let mut is_captured = false;
        for mapping in self.blocks.iter().flat_map(Block::mappings) {
            mapping.visit(&mut |part| {
                is_captured |= matches!(part, Mapping::Capture(..)) && part.cells().first().copied() == column
            });
        }
        is_captured
    }

    /// How to read a cell that holds more than a number.
    fn unit_hint(&self, fault: Fault) -> String {
        let name = fault.column.map_or("COLUMN".to_owned(), |column| quote_name(&self.header.names[column]));
        let (numeral, unit) = split_unit(fault.text);
        match Unit::parse(unit).and_then(Unit::dimension) {
            _ if fault.text.starts_with(b"[") => {
                " A list is one cell: give each run a row or an object of its own.".to_owned()
            }
            _ if !starts_with_number(fault.text) => String::new(),
            _ if !self.header.units.is_empty() => {
                " A metric's rows must all have one unit, or units that convert.".to_owned()
            }
            _ if Quantity::parse(fault.text, self.numbers).is_ok_and(|read| read.unit.is_some_and(Unit::is_time)) => {
                format!(" To read its unit, map the column as to_seconds({name}).")
            }
            _ if !is_number(numeral) => format!(" To read a part of it, map the column with capture({name}, 'regex')."),
            Some(dimension) => format!(" To read its unit, map the column as {}({name}).", dimension.function()),
            None => format!(" If every cell has the same unit, map the column as number({name}, 1)."),
        }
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
