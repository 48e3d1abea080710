//! Compares two cards on the runs whose inputs a correction keeps. Its numbers cannot be paired as coefficients
//! are, and it has faded on most rows that are drawn at random.

use std::sync::Arc;

use crate::card::correction::Example;
use crate::card::fields::Card;
use crate::error::Result;
use crate::predict::predictor::Predictor;
use crate::read::bind::{Purpose, Rows};
use crate::read::candidates::Candidates;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::runs::array::Array;
use crate::runs::columns::Columns;

/// The log ratio of the new card's prediction to the old one's, on the first card's runs that both can price;
/// `None` if there are none.
pub(super) fn shifts(old: &Card, new: &Card) -> Option<Vec<f64>> {
    let on_examples_of = |card: &Card| {
        let table = Arc::new(table_of(card)?);
        let [old, new] = [old, new].map(|card| times(card, &table).ok());
        Some(new?.iter().zip(old?).map(|(new, old)| libm::log(new / old)).collect())
    };
    [old, new].into_iter().find_map(on_examples_of)
}

fn table_of(card: &Card) -> Option<Table> {
    let text = |example: &Example| match example {
        Example::Number(number) => number.to_string(),
        Example::Text(text) => text.clone(),
    };
    let mut examples = card.correction.as_ref()?.examples.iter();
    let columns =
        examples.try_fold(Columns::new(), |all, (name, cells)| all.with(name, Array::text(cells.iter().map(text))));
    Table::from_columns("examples", columns.ok()?).ok()
}

/// The table has the model's own columns, so nothing is mapped or grouped.
fn times(card: &Card, table: &Arc<Table>) -> Result<Vec<f64>> {
    let model = card.reading_model(&card.model.keyed(Some(&[]), Some(&[]), Some(&[]))?);
    let purpose = Purpose::Candidates { shadowed: &[], rows: Rows::Any };
    let frame = Candidates::read(std::slice::from_ref(table), &model, &Manifest::default(), purpose)?.frame;
    Ok(Predictor::new(card, &model, &frame.levels)?.times(&frame))
}
