//! Reads one row's values as a model's columns declare them.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::binding::{Binding, Block};
use super::mapping::{Fault, FaultKind, Mapping, Scope, Value};
use crate::model::{Column, ColumnKind, Frame, Level};
use crate::table::NumberFault;
use crate::{Error, Model, Result, text};

/// The spelling of each value of the text columns, by column and hash.
#[derive(Default)]
pub(super) struct Spellings {
    found: HashMap<(usize, u64), Level>,
    scratch: Vec<u8>,
}

impl Spellings {
    /// Of spellings that differ in case, the last in byte order is kept, whatever the row order.
    fn note(&mut self, key: (usize, u64), spelling: &[u8]) {
        let kept = self.found.entry(key).or_default();
        if kept[..] < *spelling {
            *kept = spelling.to_vec();
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        other.found.iter().for_each(|(&key, spelling)| self.note(key, spelling));
    }

    /// A value's hash, as a finite number. `12`, `12.0` and `1.2E+01` are one value.
    fn hash(&mut self, scope: Scope, value: Value, column: Option<usize>) -> f64 {
        const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
        let is_numeral =
            |text: &[u8]| text.first().is_some_and(|first| first.is_ascii_digit() || b"+-.".contains(first));
        let number = match value {
            Value::Text(text, _) if is_numeral(text) => {
                scope.number(value).ok().filter(|number| number.abs() < EXACT_INTEGERS)
            }
            Value::Text(..) => None,
            Value::Number(number) => Some(number),
        };
        let value = number.map_or(value, |number| Value::Number(number + 0.0));
        self.scratch.clear();
        match value {
            Value::Number(number) => self.scratch.extend(number.to_le_bytes()),
            Value::Text(text, _) if text.is_ascii() => self.scratch.extend(text.iter().map(u8::to_ascii_lowercase)),
            Value::Text(text, _) => match str::from_utf8(text) {
                Ok(text) => self.scratch.extend(text.replace(['\u{a0}', '\u{202f}'], " ").to_ascii_lowercase().bytes()),
                // In a legacy encoding, a letter's byte may be half of another character.
                Err(_) => self.scratch.extend(text),
            },
        }
        let hash = xxh3_64(&self.scratch) >> 2;
        if let Some(column) = column {
            let is_flag = matches!(&self.scratch[..], b"true" | b"false");
            let spelling = if is_flag { self.scratch.clone().into() } else { value.bytes() };
            self.note((column, hash), &spelling);
        }
        f64::from_bits(hash)
    }

    /// A frame of `values`, with each text column's hashes replaced by codes into sorted levels.
    pub fn into_frame(self, model: &Model, mut values: Vec<Vec<f64>>, rows: usize) -> Frame {
        let mut levels: Vec<_> = model.columns.iter().map(Column::declared_levels).collect();
        for index in (0..levels.len()).filter(|&index| matches!(model.columns[index].kind, ColumnKind::Text { .. })) {
            let mut codes: HashMap<u64, f64> = values[index].iter().map(|hash| (hash.to_bits(), 0.0)).collect();
            let mut used: Vec<_> =
                codes.keys().map(|&hash| (self.found.get(&(index, hash)).cloned().unwrap_or_default(), hash)).collect();
            used.sort_by_cached_key(|(level, _)| level.to_ascii_lowercase());
            codes.extend(used.iter().enumerate().map(|(code, &(_, hash))| (hash, code as f64)));
            values[index].iter_mut().for_each(|value| *value = codes[&value.to_bits()]);
            levels[index] = used.into_iter().map(|(level, _)| level).collect();
        }
        Frame { values, levels, rows }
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
            let value = match (scope.value(mapping), &column.default) {
                (Ok(Value::Text([], _)), Some(default)) => Value::Text(default.as_bytes(), None),
                (value, _) => value.map_err(|fault| self.explain(fault, &column.name))?,
            };
            let absent = matches!(mapping, Mapping::Number(number) if number.is_nan());
            values.push(match &column.kind {
                _ if absent => 0.0,
                ColumnKind::Key => spellings.hash(scope, value, None),
                ColumnKind::Text { numeric } => {
                    if *numeric {
                        self.quantity(column, scope, value)?;
                    }
                    spellings.hash(scope, value, Some(index))
                }
                ColumnKind::OneOf(words) if words[..] == ["false", "true"] => self.flag(column, scope, value)?,
                ColumnKind::OneOf(_) | ColumnKind::AnyOf(_) => self.word(column, value)?,
                ColumnKind::Flag => self.flag(column, scope, value)?,
                ColumnKind::Number | ColumnKind::NumberOrFlag => self.quantity(column, scope, value)?,
            });
        }
        Ok(())
    }

    #[inline]
    fn quantity(&self, column: &Column, scope: Scope, value: Value) -> Result<f64> {
        let number = if column.kind == ColumnKind::Number { scope.number(value) } else { scope.number_or_flag(value) };
        match number {
            // Adding zero makes -0 into 0, so that the two hash alike.
            Ok(number) if number.is_finite() && (column.min..=column.max).contains(&number) => Ok(number + 0.0),
            Ok(number) => Err(self.out_of_range(column, value, number)),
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

/// One hash of a row's values in `columns`.
pub(crate) fn hash_of(columns: &[usize], value: impl Fn(usize) -> f64) -> u64 {
    columns.iter().fold(0, |hash, &column| xxhash_rust::xxh3::xxh3_64_with_seed(&value(column).to_le_bytes(), hash))
}
