//! The rows that a card's runs say little of: those outside a column's range, and those far from every run.

use std::f64::consts::LN_2;

use foldhash::HashSet;

use super::new_chip::rows_on_new_chips;
use crate::card::fields::{Card, Measured};
use crate::model::column::level_value;
use crate::model::definition::Model;
use crate::model::frame::{Frame, Level};
use crate::model::portable::portable_level;
use crate::read::candidates::Candidates;

/// No run shows what a setting that never varied does. Where the formula prices it, the time is taken to be in doubt by a
/// factor of two. Where nothing does, by four, or by as much as the setting changed if that is more.
pub(super) const PRICED_DOUBT: f64 = LN_2;
const UNPRICED_DOUBT: f64 = 2.0 * LN_2;
/// No interval is widened by more than this log ratio, which keeps its ends finite.
const MOST_DOUBT: f64 = 20.0;

/// Columns or coefficients by name, each with the rows that it concerns.
pub(super) type Causes = Vec<(String, Vec<usize>)>;

pub(super) struct Novelty {
    /// The columns in which some rows are out of range.
    pub columns: Causes,
    /// The other rows that are over twice as far from the runs as a held-out problem was.
    pub far: Vec<usize>,
    /// For each row, the log ratio that its time is in doubt by, beside the held-out errors.
    pub doubts: Vec<f64>,
    /// For each row, from 0 among the runs to 1 far from them.
    pub remoteness: Vec<f64>,
    /// Whether each row is on a chip that no run was made on.
    pub is_on_new_chip: Vec<bool>,
}

impl Novelty {
    /// Whether each row is out of range, far, or on a new chip.
    pub fn is_outside(&self) -> Vec<bool> {
        let mut is_outside = self.is_on_new_chip.clone();
        self.columns.iter().flat_map(|(_, rows)| rows).chain(&self.far).for_each(|&row| is_outside[row] = true);
        is_outside
    }

    /// `model` reads any of the card's unvaried settings as text.
    pub fn of(card: &Card, model: &Model, candidates: &Candidates) -> Self {
        let (frame, mut columns) = (&candidates.frame, out_of_range(card, model, &candidates.frame));
        columns.retain(|(name, _)| card.manifest.chip.as_ref() != Some(name));
        let excess = card.uncertainty.as_ref().and_then(|own| own.support.as_ref()?.excess(model, frame));
        let excess = excess.unwrap_or_else(|| vec![0.0; frame.rows]);
        // A model that a person wrote is trusted beyond the runs. A draft's time may be off by as much as the sizes are.
        let mut doubts: Vec<_> =
            excess.iter().map(|excess| if card.drafted { excess.min(MOST_DOUBT) } else { 0.0 }).collect();
        let mut raise = |row: usize, doubt: f64| doubts[row] = doubts[row].max(doubt.min(MOST_DOUBT));
        let has_one_value = |name: &String| match &card.ranges[name] {
            Measured::Range([least, most]) => least == most,
            Measured::Levels(levels) => levels.len() == 1,
        };
        columns
            .iter()
            .filter(|(name, _)| has_one_value(name))
            .flat_map(|(_, rows)| rows)
            .for_each(|&row| raise(row, PRICED_DOUBT));

        for (name, measured) in &card.unvaried {
            let Some(column) = model.column(name).filter(|&at| candidates.binding().has_column(at)) else { continue };
            let (values, usual) = (frame.portable(column), portable_level(measured.as_bytes()));
            let rows: Vec<_> =
                (0..frame.rows).filter(|&row| values[row] != usual && values[row] != portable_level(b"")).collect();
            for &row in &rows {
                let change =
                    libm::log(level_value(frame.text(column, row).as_bytes()) / level_value(measured.as_bytes())).abs();
                raise(row, if change.is_finite() { change.max(UNPRICED_DOUBT) } else { UNPRICED_DOUBT });
            }
            columns.extend((!rows.is_empty()).then(|| (name.clone(), rows)));
        }
        let outside: HashSet<_> = columns.iter().flat_map(|(_, rows)| rows).collect();
        let far = (0..frame.rows).filter(|row| excess[*row] > LN_2 && !outside.contains(row)).collect();
        let remoteness = excess.iter().map(|excess| (excess / LN_2).min(1.0)).collect();
        Self { far, columns, doubts, remoteness, is_on_new_chip: rows_on_new_chips(card, model, frame) }
    }
}

fn out_of_range(card: &Card, model: &Model, frame: &Frame) -> Causes {
    let rows_outside = |column: usize, measured: &Measured| -> Vec<_> {
        let (values, rows) = (&frame.values[column], 0..frame.rows);
        match measured {
            Measured::Range([least, most]) => rows.filter(|&row| !(least..=most).contains(&&values[row])).collect(),
            Measured::Levels(seen) => {
                let is_seen =
                    |level: &Level| seen.iter().any(|seen| seen.eq_ignore_ascii_case(&String::from_utf8_lossy(level)));
                let is_seen: Vec<_> = frame.levels[column].iter().map(is_seen).collect();
                rows.filter(|&row| is_seen.get(values[row] as usize) == Some(&false)).collect()
            }
        }
    };
    let causes = card
        .ranges
        .iter()
        .filter_map(|(name, measured)| Some((name.clone(), rows_outside(model.column(name)?, measured))));
    causes.filter(|(_, rows)| !rows.is_empty()).collect()
}
