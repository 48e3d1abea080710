//! A row's own values as JSON, with their types.

use serde_json::{Number, Value};

use super::binding::Binding;
use super::cells::Cells;
use super::formats::objects::Fields;
use super::mapping::Mapping;
use super::number::parse_flag;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::file::ColumnType;
use crate::runs::array::{Cell, EXACT_INTEGERS};
use crate::text;

/// Gives JSON's values back as they were written. In any other table, the model says what its columns hold, and a cell
/// of another column is what it looks like.
pub(crate) struct Types<'b> {
    binding: &'b Binding,
    columns: Vec<Declared<'b>>,
}

#[derive(Clone, Copy)]
enum Declared<'m> {
    Nothing,
    Text,
    Tuple,
    Column(&'m Column),
}

impl<'b> Types<'b> {
    pub fn new(binding: &'b Binding, model: &'b Model) -> Self {
        let mut columns = vec![Declared::Nothing; binding.header.names.len()];
        for (mapping, column) in binding.blocks.iter().flat_map(|block| block.columns.iter().zip(&model.columns)) {
            let declared = model.file.columns.get(&column.name).and_then(|declaration| declaration.r#type);
            match mapping {
                Mapping::Cell(source) if matches!(declared, Some(ColumnType::Text)) && column.words().is_empty() => {
                    columns[*source] = Declared::Text;
                }
                Mapping::Cell(source) => columns[*source] = Declared::Column(column),
                Mapping::NumberIn { cell, count: Some(_), .. } if let Mapping::Cell(source) = **cell => {
                    columns[source] = Declared::Tuple
                }
                _ => {}
            }
        }
        Self { binding, columns }
    }

    /// The row at `position`, whose `cells` these are.
    pub fn fields(&self, position: u32, cells: Cells) -> Fields {
        self.binding.table.object_at(position).unwrap_or_else(|| {
            let names = self.binding.header.names.iter().cloned();
            names
                .zip(self.columns.iter().enumerate().map(|(column, &declared)| self.value(cells.get(column), declared)))
                .collect()
        })
    }

    fn value(&self, cell: Cell, declared: Declared) -> Value {
        let bytes = cell.bytes();
        let as_text = || Value::from(String::from_utf8_lossy(&bytes));
        let number = || self.binding.numbers.of_cell(cell).ok().filter(|number| number.is_finite());
        let known = match declared {
            Declared::Column(column @ Column { kind: ColumnKind::AnyOf(words), .. }) => {
                let bits = column.code_of(&bytes).unwrap_or(0);
                Some(
                    words
                        .iter()
                        .enumerate()
                        .filter(|(bit, _)| bits >> bit & 1 == 1)
                        .map(|(_, word)| word.as_str())
                        .collect(),
                )
            }
            Declared::Text => None,
            Declared::Column(Column { default: Some(default), .. }) if bytes.is_empty() => {
                Some(looks_like(default).unwrap_or_else(|| default.as_str().into()))
            }
            _ if bytes.is_empty() => Some(Value::Null),
            Declared::Tuple => Some(text::numbers_in(&bytes).map(whole_or_fraction).collect()),
            Declared::Column(column) if column.kind == ColumnKind::Flag || column.words() == ["false", "true"] => {
                parse_flag(&bytes).or_else(|| Some(number()? != 0.0)).map(Value::from)
            }
            Declared::Column(column @ Column { kind: ColumnKind::OneOf(words), .. }) => column
                .code_of(&bytes)
                .ok()
                .map(|code| looks_like(&words[code]).unwrap_or_else(|| words[code].as_str().into())),
            Declared::Column(column) if column.is_quantity() => {
                let exact =
                    looks_like(&String::from_utf8_lossy(&bytes)).filter(|value| value.is_i64() || value.is_u64());
                exact.or_else(|| number().map(whole_or_fraction)).or_else(|| parse_flag(&bytes).map(Value::from))
            }
            // A label such as `1.10` or `12345e6` must still name its row.
            Declared::Column(Column { kind: ColumnKind::Key | ColumnKind::Text { .. }, .. }) => {
                looks_like(&String::from_utf8_lossy(&bytes))
                    .filter(|value| !value.is_f64() || value.to_string().as_bytes() == &*bytes)
            }
            _ => looks_like(&String::from_utf8_lossy(&bytes)).and_then(|value| match value.is_f64() {
                // Its point may group thousands.
                true => number().map(whole_or_fraction),
                false => Some(value),
            }),
        };
        known.unwrap_or_else(as_text)
    }
}

/// `4.0` is an integer, which both a count and a fraction deserialize from.
fn whole_or_fraction(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < EXACT_INTEGERS { (number as i64).into() } else { number.into() }
}

/// A flag, a number or a list, as JSON spells it. So `007` stays text, as do digits that no JSON number would keep.
fn looks_like(cell: &str) -> Option<Value> {
    if let Some(flag) = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)) {
        return Some((flag == 1).into());
    }
    if cell.starts_with('[') {
        return serde_json::from_str(cell).ok();
    }
    let number: Number = serde_json::from_str(cell).ok()?;
    (!number.is_f64() || cell.contains(['.', 'e', 'E'])).then_some(number.into())
}
