//! How a new card differs from an old one.

use std::sync::Arc;

use serde::Serialize;

use super::figures::{self, Change, Verdict};
use super::winners::Winners;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::ingest::manifest::Manifest;
use crate::ingest::table::Table;

/// The relative change in a figure that [`Diff::new`] is usually told to pass over.
pub const TOLERANCE: f64 = 0.01;

/// How a new card differs from an old one. Its `Display` is for a terminal.
///
/// ```
/// use calibrate::Card;
/// use calibrate::diff::{Diff, TOLERANCE};
///
/// let old = Card::load("fits/ddr4-2400.json")?;
/// let mut new = old.clone();
/// assert!(Diff::new(&old, &new, TOLERANCE)?.is_equivalent());
/// new.peak_bytes_per_s = Some(1e12);
/// assert!(!Diff::new(&old, &new, TOLERANCE)?.is_equivalent());
/// # Ok::<(), calibrate::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The names of the old card and the new.
    pub names: [String; 2],
    /// Which of `runs`, `model` and `settings` the cards were not both made from.
    pub inputs_changed: Vec<&'static str>,
    /// The runs behind each card.
    pub runs: [usize; 2],
    /// The relative change in a figure that is passed over.
    pub tolerance: f64,
    /// Whether each card has intervals; a quick one has none.
    pub has_intervals: [bool; 2],
    /// Every coefficient of either card.
    pub coefficients: Vec<Change>,
    /// Every hardware figure of either card.
    pub hardware: Vec<Change>,
    /// Every score of either card. None of them decides equivalence.
    pub metrics: Vec<MetricChange>,
    /// What became of a table's winners, after [`Diff::with_winners`].
    pub winners: Option<Winners>,
}

/// A score in both cards.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricChange {
    /// Its place under a card's `metrics`: `held_out.regret`.
    pub name: String,
    /// Its value in the old card.
    pub old: Option<f64>,
    /// Its value in the new card.
    pub new: Option<f64>,
}

impl Diff {
    /// Compares what two cards share. A figure has moved if it changed by more than its intervals
    /// allow, and by more than the fraction `tolerance`.
    pub fn new(old: &Card, new: &Card, tolerance: f64) -> Result<Self> {
        if !(0.0..1.0).contains(&tolerance) {
            return Err(Error::usage(format!("the tolerance is {tolerance}, and must be at least 0 and under 1"))
                .with_remedy("Give it as a fraction: 0.05 for 5%."));
        }
        let inputs = [
            ("runs", old.runs.digest != new.runs.digest),
            ("model", old.digests.model != new.digests.model),
            ("settings", old.digests.settings != new.digests.settings),
        ];
        Ok(Self {
            names: [old, new].map(|card| card.name.clone()),
            inputs_changed: inputs.into_iter().filter_map(|(input, differs)| differs.then_some(input)).collect(),
            runs: [old, new].map(|card| card.runs.used),
            tolerance,
            has_intervals: [old, new].map(|card| card.uncertainty.is_some()),
            coefficients: figures::coefficients(old, new, tolerance)?,
            hardware: figures::hardware(old, new, tolerance),
            metrics: metrics(old, new),
            winners: None,
        })
    }

    /// Adds the groups of `table` in which the same two cards pick different winners. The table is
    /// read as [`Card::predict_with`] reads it.
    pub fn with_winners(self, old: &Card, new: &Card, table: &Arc<Table>, flags: &Manifest) -> Result<Self> {
        Ok(Self { winners: Some(Winners::new(old, new, table, flags)?), ..self })
    }

    /// Whether no figure and no winner really moved.
    pub fn is_equivalent(&self) -> bool {
        self.moved() == [0; 3]
    }

    /// How many coefficients, hardware figures and winners really moved.
    pub(super) fn moved(&self) -> [usize; 3] {
        let moved = |changes: &[Change]| changes.iter().filter(|change| change.verdict == Verdict::Moved).count();
        let winners = self.winners.iter().flat_map(|winners| &winners.changed).filter(|change| !change.is_tie);
        [moved(&self.coefficients), moved(&self.hardware), winners.count()]
    }
}

fn metrics(old: &Card, new: &Card) -> Vec<MetricChange> {
    let [old, new] = [old, new].map(|card| {
        let [held_out, extrapolated] = [&card.metrics.held_out, &card.metrics.extrapolated]
            .map(|validated| validated.as_ref().map(|validated| validated.scores).unwrap_or_default());
        let kinds = [("fit", card.metrics.fit), ("held_out", held_out), ("extrapolated", extrapolated)];
        kinds.into_iter().flat_map(|(kind, scores)| {
            scores.named().into_iter().map(move |(name, value)| (format!("{kind}.{name}"), value))
        })
    });
    let all = old.zip(new).map(|((name, old), (_, new))| MetricChange { name, old, new });
    all.filter(|metric| metric.old.or(metric.new).is_some()).collect()
}
