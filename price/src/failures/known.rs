//! Recognises a simulator's own rows among the runs that failed.

use super::rules::{FailureRule, Failures, row_hash};
use crate::model::column::{Column, ColumnKind, level_value};
use crate::model::definition::Model;
use crate::model::label::keeps_digits;
use crate::model::portable::{key_hash, portable_level};
use crate::quantities::row::Row;
use crate::text::normal;

/// One rule's failures, with where a type of row has each of the rule's columns.
#[derive(Clone, Debug)]
pub struct KnownFailures {
    columns: Vec<(Column, Source)>,
    hashes: Vec<u64>,
}

#[derive(Clone, Debug)]
enum Source {
    /// One of [`Row::values`], with the words that it is a position among, if it is text.
    Value(usize, Vec<String>),
    /// One of [`Row::labels`], or else the column's default.
    Label,
}

impl KnownFailures {
    pub fn by_each_rule<R: Row>(failures: &Failures, model: &Model) -> Vec<Self> {
        let source = |column: &Column| match R::COLUMNS.iter().position(|name| *name == column.name) {
            Some(index) => Source::Value(index, R::levels(&column.name)),
            None => Source::Label,
        };
        let by_rule = |rule: &FailureRule| {
            let model = rule.reading(model);
            let columns = rule.inputs(&model)?.into_iter().map(|index| &model.columns[index]);
            let columns = columns.map(|column| (column.clone(), source(column))).collect();
            Some(Self { columns, hashes: rule.known.clone() })
        };
        failures.rules.iter().filter_map(by_rule).collect()
    }

    /// Whether the row is one of them; `None` if it lacks a column.
    pub fn contain<R: Row>(&self, row: &R) -> Option<bool> {
        let (values, labels) = (row.values(), row.labels());
        let portable = |(column, source): &(Column, Source)| match source {
            Source::Value(index, words) => {
                let value = values.as_ref()[*index];
                Some(words.get(value as usize).map_or(of_number(column, value), |word| of_text(column, word)))
            }
            Source::Label => {
                let label = labels.iter().find(|(name, _)| *name == column.name).map(|(_, label)| *label);
                label.or(column.default.as_deref()).map(|text| of_text(column, text))
            }
        };
        let values: Vec<_> = self.columns.iter().map(portable).collect::<Option<_>>()?;
        Some(self.hashes.binary_search(&row_hash(values.into_iter())).is_ok())
    }
}

fn of_number(column: &Column, value: f64) -> f64 {
    if column.kind == ColumnKind::Key { key_hash(&(value + 0.0).to_le_bytes()) } else { value }
}

fn of_text(column: &Column, text: &str) -> f64 {
    let text = String::from_utf8_lossy(&normal(text.trim().as_bytes())).to_ascii_lowercase();
    match (&column.kind, text.parse::<f64>()) {
        (ColumnKind::Key, Ok(number)) if number.is_finite() && !keeps_digits(text.as_bytes()) => {
            of_number(column, number)
        }
        (ColumnKind::Key, _) => key_hash(text.as_bytes()),
        _ if let Ok(code) = column.code_of(text.as_bytes()) => portable_level(&column.declared_levels()[code]),
        _ if column.has_levels() => portable_level(text.as_bytes()),
        _ => level_value(text.as_bytes()),
    }
}
