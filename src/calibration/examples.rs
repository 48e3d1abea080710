//! Chooses the runs whose inputs a card keeps, so that `diff` can compare predictions on real rows.

use std::collections::{BTreeSet, HashSet};

use rand::seq::index::sample;

use crate::card::correction::{Example, Examples};
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::{limits, stats};

/// The runs that are drawn at random.
const DRAWN: usize = 64;

/// The cells of a sample of the runs, with a run of every level that the sample lacks. They are in the columns that `model`
/// prices, and in the `settings` that another fit of the same table might.
pub(super) fn of(model: &Model, frame: &Frame, settings: &[String]) -> Examples {
    let is_input =
        |column: &Column| column.priced || (settings.contains(&column.name) && column.kind != ColumnKind::Key);
    let inputs = || model.columns.iter().enumerate().filter(|(_, column)| is_input(column));
    let drawn = sample(&mut stats::rng(0, "examples", 0), frame.rows, DRAWN.min(frame.rows));
    let mut runs: BTreeSet<_> = drawn.into_iter().collect();
    for (at, _) in inputs()
        .filter(|(at, column)| column.priced && column.has_levels() && frame.levels[*at].len() <= limits::LEVELS)
    {
        let level = |run: usize| frame.values[at][run].to_bits();
        let mut seen: HashSet<_> = runs.iter().map(|&run| level(run)).collect();
        runs.extend((0..frame.rows).filter(|&run| seen.insert(level(run))));
    }
    let cells = |(at, column): (usize, &Column)| {
        let cell = |&run: &usize| match column.has_levels() {
            true => Some(Example::Text(frame.text(at, run))),
            false => Some(frame.values[at][run]).filter(|value| value.is_finite()).map(Example::Number),
        };
        Some((column.name.clone(), runs.iter().map(cell).collect::<Option<_>>()?))
    };
    inputs().filter_map(cells).collect()
}
