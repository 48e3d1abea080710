//! How a new card differs from an old one.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::figures::{self, Change, Verdict};
use super::scores::{self, MetricChange, Regression};
use super::times::{Allowance, TimeChange};
use super::units;
use super::winners::{Pricing, Winners};
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::gate::Grade;
use crate::judge::finding::Finding;
use crate::predict::warnings::unused_flags;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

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
    /// Whether each card has a correction.
    pub has_correction: [bool; 2],
    /// Every coefficient of either card.
    pub coefficients: Vec<Change>,
    /// Every hardware figure of either card.
    pub hardware: Vec<Change>,
    /// Every score of either card.
    pub metrics: Vec<MetricChange>,
    /// The grade of each card's verdict. It does not decide equivalence.
    pub grades: [Grade; 2],
    /// The scores that are clearly worse in the new card.
    pub regressions: Vec<Regression>,
    /// How far the predicted times changed; `None` if they cannot be compared, which [`Diff::judged`] explains.
    pub predictions: Option<TimeChange>,
    #[serde(skip)]
    incomparable: Option<Error>,
    /// What became of a table's winners, after [`Diff::with_winners_in`].
    pub winners: Option<Winners>,
    /// A new card that was edited, and mappings that neither card reads.
    #[serde(skip)]
    pub warnings: Vec<Finding>,
}

impl Diff {
    /// Compares two cards' figures, scores and predictions. A figure has moved if it changed by more than its intervals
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
        let predictions = TimeChange::between(old, new, &Allowance::new([old, new], tolerance));
        let [coefficients, hardware] = figures::compare(old, new, tolerance);
        Ok(Self {
            names: [old, new].map(|card| card.name.clone()),
            inputs_changed: inputs.into_iter().filter_map(|(input, differs)| differs.then_some(input)).collect(),
            runs: [old, new].map(|card| card.runs.used),
            tolerance,
            has_intervals: [old, new].map(|card| card.uncertainty.is_some()),
            has_correction: [old, new].map(|card| card.correction.is_some()),
            coefficients,
            hardware,
            metrics: scores::metrics(old, new),
            grades: [old, new].map(|card| card.verdict.grade),
            regressions: scores::regressions(old, new),
            incomparable: predictions.as_ref().err().cloned(),
            predictions: predictions.ok(),
            winners: None,
            warnings: new.edit_warning().into_iter().collect(),
        })
    }

    /// Adds the groups in which the same two cards pick different winners, on what `fit` takes: tables, or directories,
    /// of which each gives the new card's data set. A table that has times is filtered as its runs would be, and may
    /// have the failed runs that a fit drops.
    pub fn with_winners_in(self, old: &Card, new: &Card, paths: &[PathBuf], flags: &Manifest) -> Result<Self> {
        let (mut tables, mut beside) = (Vec::new(), None);
        for path in paths {
            let sources = Source::discover_by(path, &["reports".as_ref()], None, flags)?;
            let (source, found) = new.tables_in(&sources, flags)?;
            tables.extend(found);
            beside = beside.or(source.manifest.clone());
        }
        let beside = beside.map(Manifest::load).transpose()?.unwrap_or_default();
        self.with_winners_among(old, new, &tables, &beside, flags)
    }

    /// The same for tables in memory. The manifest `beside` them supplies only what a card's own leaves open.
    pub fn with_winners_among(
        self,
        old: &Card,
        new: &Card,
        tables: &[Arc<Table>],
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<Self> {
        let price = |card: &Card, scale| Pricing::new(card, card.choices_among_runs(tables, beside, flags)?, scale);
        let both = [price(old, 1.0)?, price(new, units::scale(old, new)?)?];
        if both.iter().any(|pricing| pricing.candidates.frame.rows == 0) {
            return Err(Error::data("no row is left to compare the cards on")
                .in_file(text::list(tables.iter().map(|table| table.name()), 3))
                .with_remedy("Name a table that has rows, or loosen `--where`."));
        }
        let (winners, shifts) = Winners::new(old, new, &both, self.tolerance);
        let on_table = TimeChange::on_table(&shifts, &Allowance::new([old, new], self.tolerance)).ok_or_else(|| {
            Error::data("no row is priced by both cards")
                .in_file(text::list(tables.iter().map(|table| table.name()), 3))
                .with_remedy("Name a table with rows that pass both cards' `where` and `valid`.")
        })?;
        // A table of a few rows does not clear cards that differ on their own runs.
        let on_runs = self.predictions.clone().filter(|change| change.moved && change.on_examples && !on_table.moved);
        let unused_by_old = both[0].candidates.bound.unused_mappings(flags.columns.keys());
        let unused = both[1].candidates.bound.unused_mappings(unused_by_old.iter());
        Ok(Self {
            winners: Some(winners),
            predictions: on_runs.or(Some(on_table)),
            incomparable: None,
            warnings: self.warnings.into_iter().chain(unused_flags(&new.model, unused)).collect(),
            ..self
        })
    }

    /// The comparison, or an error if it can say neither that the cards differ nor that they are equivalent.
    pub fn judged(self) -> Result<Self> {
        self.incomparable.clone().filter(|_| !self.differs()).map_or(Ok(self), Err)
    }

    /// Whether the predictions were compared, no figure, winner or prediction really moved, no score is clearly worse,
    /// and both or neither have a correction.
    pub fn is_equivalent(&self) -> bool {
        self.predictions.is_some() && !self.differs()
    }

    pub(super) fn differs(&self) -> bool {
        self.moved() != [0; 3]
            || !self.regressions.is_empty()
            || self.predictions_moved()
            || self.has_correction[0] != self.has_correction[1]
    }

    pub(super) fn predictions_moved(&self) -> bool {
        self.predictions.as_ref().is_some_and(|predictions| predictions.moved)
    }

    /// How many coefficients, hardware figures and winners really moved.
    pub(super) fn moved(&self) -> [usize; 3] {
        let moved = |changes: &[Change]| changes.iter().filter(|change| change.verdict == Verdict::Moved).count();
        let winners = self.winners.iter().flat_map(|winners| &winners.changed).filter(|change| !change.is_tie);
        [moved(&self.coefficients), moved(&self.hardware), winners.count()]
    }
}
