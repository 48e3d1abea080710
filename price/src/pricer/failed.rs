//! Recognises a program's own rows among the runs that failed.

use super::columns::RowHeader;
use crate::card::Card;
use crate::failures::rules::{FailureRule, row_hash};
use crate::mappings::cell;
use crate::mappings::evaluate::Value;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::expr::Expr;
use crate::model::label::keeps_digits;
use crate::model::portable::{key_hash, portable_level};
use crate::text;

/// One rule's failures, with where a type of row has each of the rule's columns.
#[derive(Clone, Debug)]
pub(super) struct KnownFailures {
    header: RowHeader,
    /// Each with its source, and its levels in the card.
    columns: Vec<(Column, Expr, Vec<String>)>,
    hashes: Vec<u64>,
}

impl KnownFailures {
    pub fn new(card: &Card, rule: &FailureRule, model: &Model, header: &RowHeader) -> Option<Self> {
        let model = rule.reading(model);
        let columns: Vec<_> = rule.inputs(&model)?.into_iter().map(|index| &model.columns[index]).collect();
        let header = header.with_labels(card, columns.iter().map(|column| column.name.as_str()));
        let mut resolver = card.manifest.mappings.resolver(&header.names, &model, &card.shadowed);
        let with_source = |column: &Column| {
            let source = resolver.if_present(|resolver| resolver.column_or_default(&column.name))?;
            Some((column.clone(), source, card.known_levels(&column.name)))
        };
        let columns = columns.into_iter().map(with_source).collect::<Option<_>>()?;
        Some(Self { header, columns, hashes: rule.known.clone() })
    }

    /// Whether the row is one of them; `None` if it lacks a column.
    pub fn contain(&self, values: &[f64], labels: &[(&str, &str)]) -> Option<bool> {
        let of_column = |(column, source, known): &(Column, Expr, Vec<String>)| {
            let own = self.header.with_value(source, values, labels, |value| portable(column, value?, known));
            own.or_else(|| portable(column, Value::Text(column.default.as_deref()?), known))
        };
        let values: Vec<_> = self.columns.iter().map(of_column).collect::<Option<_>>()?;
        Some(self.hashes.binary_search(&row_hash(values.into_iter())).is_ok())
    }
}

/// A cell as [`Frame::portable`](crate::model::frame::Frame::portable) has it.
fn portable(column: &Column, value: Value, known: &[String]) -> Option<f64> {
    let key = |number: f64| key_hash(&(number + 0.0).to_le_bytes());
    match value {
        Value::Number(number) => Some(if column.kind == ColumnKind::Key { key(number) } else { number + 0.0 }),
        Value::Text(text) if column.kind == ColumnKind::Key => {
            let level = cell::level(column, text, known)?;
            let number =
                text::number(&level).filter(|number| number.abs() < cell::EXACT_INTEGERS && !keeps_digits(&level));
            Some(number.map_or_else(|| key_hash(&level.to_ascii_lowercase()), key))
        }
        Value::Text(text) if column.has_levels() => Some(portable_level(&cell::level(column, text, known)?)),
        Value::Text(text) => cell::value(cell::or_default(column, text)),
    }
}
