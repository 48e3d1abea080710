//! The rows on which two cards are compared when no table is given.

use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::card::correction::{Example, Examples};
use crate::card::fields::{Card, Measured};
use crate::error::Result;
use crate::model::column::Column;
use crate::predict::predictor::Predictor;
use crate::read::bind::{Purpose, Rows};
use crate::read::candidates::Candidates;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::runs::array::Array;
use crate::runs::columns::Columns;
use crate::stats;
use crate::text::same_name;

const RANDOM_ROWS: usize = 256;

/// Rows within a card's measured ranges, for one that is too old to keep any runs. They may be unlike every run.
pub(super) fn random_rows(card: &Card) -> Examples {
    let mut rng = stats::rng(0, "probe", 0);
    let model = card.reading_model(&card.model);
    let draw = |column: &Column| {
        let (measured, declared) = (card.ranges.get(&column.name), column.declared_levels());
        let cell = |_| match measured {
            Some(&Measured::Range([least, most])) => {
                let share: f64 = rng.random();
                let value =
                    if least > 0.0 { least * libm::pow(most / least, share) } else { least + (most - least) * share };
                Some(Example::Number(if least.fract() == 0.0 && most.fract() == 0.0 { value.round() } else { value }))
            }
            Some(Measured::Levels(seen)) => seen.choose(&mut rng).cloned().map(Example::Text),
            None => declared.choose(&mut rng).map(|level| Example::Text(String::from_utf8_lossy(level).into_owned())),
        };
        Some((column.name.clone(), (0..RANDOM_ROWS).map(cell).collect::<Option<_>>()?))
    };
    model.columns.iter().filter(|column| column.priced).filter_map(draw).collect()
}

/// The card's time for each row; `None` if the rows lack a column that it prices, or hold a value that it cannot read.
pub(super) fn times(card: &Card, rows: &Examples) -> Option<Vec<f64>> {
    let model = card.reading_model(&card.model.keyed(Some(&[]), Some(&[]), Some(&[])).ok()?);
    // A default would stand for runs that the card did not have, unless all of them did.
    let is_lacking = |column: &Column| {
        let default = column.default.as_ref().and_then(|cell| cell.parse().ok());
        let never_varied =
            default.is_some_and(|cell| card.ranges.get(&column.name) == Some(&Measured::Range([cell; 2])));
        column.priced && !rows.keys().any(|name| same_name(name, &column.name)) && !never_varied
    };
    if model.columns.iter().any(is_lacking) {
        return None;
    }
    let text = |example: &Example| match example {
        Example::Number(number) => number.to_string(),
        Example::Text(text) => text.clone(),
    };
    // The rows have the model's own columns, so nothing is mapped or grouped. A formula of no columns still needs a row.
    let priced = || -> Result<_> {
        let first = if rows.is_empty() { Columns::new().with("row", vec![0.0])? } else { Columns::new() };
        let columns =
            rows.iter().try_fold(first, |all, (name, cells)| all.with(name, Array::text(cells.iter().map(text))))?;
        let table = Arc::new(Table::from_columns("examples", columns)?);
        let purpose = Purpose::Candidates { shadowed: &[], rows: Rows::Any };
        let frame = Candidates::read(&[table], &model, &Manifest::default(), purpose)?.frame;
        Ok(Predictor::new(card, &model, &frame.levels)?.times(&frame))
    };
    priced().ok()
}
