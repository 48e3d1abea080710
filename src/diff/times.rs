//! Whether two cards' predictions differ by more than their own errors explain, whatever their coefficients are.

use serde::Serialize;

use super::{rows, units};
use crate::card::correction::Examples;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::judge::notes::POOR_ERROR;
use crate::stats;

/// The standard deviation of normal errors over their mean size: the square root of pi / 2.
const SPREAD_PER_ERROR: f64 = 1.2533;
/// Chance takes a mean this many standard errors from the truth once in 370 times.
const STANDARD_ERRORS: f64 = 3.0;
/// One row may differ by this many times what the mean may: over six standard deviations of either card's errors.
const ONE_ROW: f64 = 4.0;
/// Cards that miss, or that leave coefficients open, can differ widely on some random rows, so this share must have moved one way.
const NEARLY_ALL: f64 = 0.9;
/// The log ratio of a time to something that is none, such as a negative number.
const NO_TIME: f64 = 30.0;

/// How the rows' changes are summed up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Statistic {
    /// The geometric mean of the factor between a row's two predictions, whichever is greater.
    Mean,
    /// The same where changes in opposite directions cancel.
    Shift,
    /// The largest factor of any row.
    Largest,
}

/// How far the predicted times changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimeChange {
    /// Whether the rows are a table's.
    pub on_table: bool,
    /// Whether they are the runs whose inputs a card keeps. With neither, they are random, within the measured ranges.
    pub on_examples: bool,
    /// The first statistic by which the predictions moved, or else the mean.
    pub statistic: Statistic,
    /// Its value, as a factor less 1.
    pub change: f64,
    /// The most that the two cards' errors and the tolerance explain.
    pub allowed: f64,
    /// Whether the change is more.
    pub moved: bool,
}

/// What two cards of the same hardware may differ by, as log ratios.
pub(crate) struct Allowance {
    tolerance: f64,
    errors: [f64; 2],
    /// How many independent errors each card's fit averages.
    samples: [usize; 2],
}

impl Allowance {
    /// By the errors of these cards, without the outliers, which would excuse any change at all.
    pub fn new(cards: [&Card; 2], tolerance: f64) -> Self {
        let error = |card: &Card| {
            let metrics = &card.metrics;
            let clean = metrics.held_out.as_ref().map_or(metrics.fit_without_outliers, |held| held.without_outliers);
            libm::log1p(clean.unwrap_or(metrics.main_scores()).mape.unwrap_or(0.0))
        };
        // A problem's runs share what the formula misses, but in one sweep that was made twice only noise differs.
        let [old, new] = cards.map(|card| (card.runs.used, card.runs.problems, &card.ranges, card.model.text()));
        let samples = cards.map(|card| if old == new { card.runs.timed() } else { card.runs.problems }.max(1));
        Self { tolerance: libm::log1p(tolerance), errors: cards.map(error), samples }
    }

    /// Each is within its error of the truth, so they are within the sum of each other. Two poor fits do not excuse
    /// more than two fair ones, but a poor one may be replaced by a good one.
    fn mean(&self) -> f64 {
        let [old, new] = self.errors;
        self.tolerance + 2.0 * capped(old.min(new)) + (old - new).abs()
    }

    /// On its own runs a card's errors cancel, the more so the more of them are independent. `sampling` is the standard
    /// error that comes of having only some of the runs.
    fn shift(&self, sampling: f64) -> f64 {
        let [old, new] =
            [0, 1].map(|card| SPREAD_PER_ERROR * capped(self.errors[card]) / (self.samples[card] as f64).sqrt());
        self.tolerance + STANDARD_ERRORS * libm::hypot(libm::hypot(old, new), sampling)
    }
}

impl TimeChange {
    /// On the runs that the old card keeps, or else the new one, or else on random rows. The error says why they cannot be compared.
    pub(crate) fn between(old: &Card, new: &Card, allowance: &Allowance) -> Result<Self> {
        let scale = units::scale(old, new)?;
        let shifts_on = |rows: &Examples| {
            let shifts = rows::times(old, rows)?.into_iter().zip(rows::times(new, rows)?);
            Some(shifts.filter_map(|(old, new)| shift(old, new * scale)).collect::<Vec<_>>())
        };
        let mut kept = [old, new].into_iter().map(Card::examples).filter(|rows| !rows.is_empty());
        if let Some(change) = kept.find_map(|rows| Self::on_examples(&shifts_on(rows)?, allowance)) {
            return Ok(change);
        }
        let unknown = |why: &str, remedy: &str| {
            Error::data(format!("the cards' predictions cannot be compared: {why}")).with_remedy(remedy)
        };
        let shifts = [old, new].into_iter().find_map(|card| shifts_on(&rows::random_rows(card))).ok_or_else(|| {
            unknown(
                "each prices columns or values that the other's runs lack",
                "Give a table that both can price with `--on`.",
            )
        })?;
        Self::on_random_rows([old, new], shifts, allowance).ok_or_else(|| {
            unknown(
                "they are too old to keep any runs, and differ on random rows that the runs may not cover",
                "Give runs or candidates with `--on`, or fit one card again with this release.",
            )
        })
    }

    /// `shifts` are the log ratios of the rows' predictions. Candidates may be far from the runs, where a single row says little.
    pub(super) fn on_table(shifts: &[f64], allowance: &Allowance) -> Option<Self> {
        Some(Self { on_table: true, ..Self::new(Statistic::Mean, mean_size(shifts)?, allowance.mean()) })
    }

    fn on_examples(shifts: &[f64], allowance: &Allowance) -> Option<Self> {
        let mean = Self::new(Statistic::Mean, mean_size(shifts)?, allowance.mean());
        let (shift, sampling) = stats::mean_and_standard_error(shifts).unwrap_or((shifts[0], 0.0));
        let largest = shifts.iter().fold(0.0, |largest, shift| shift.abs().max(largest));
        let all = [
            mean.clone(),
            Self::new(Statistic::Shift, shift.abs(), allowance.shift(sampling)),
            Self::new(Statistic::Largest, largest, ONE_ROW * allowance.mean()),
        ];
        Some(Self { on_examples: true, ..all.into_iter().find(|change| change.moved).unwrap_or(mean) })
    }

    /// `None` where the rows differ, and may do so only because they are unlike the runs.
    fn on_random_rows(cards: [&Card; 2], mut shifts: Vec<f64>, allowance: &Allowance) -> Option<Self> {
        let change = Self::new(Statistic::Mean, mean_size(&shifts)?, allowance.mean());
        let holds_anywhere = |card: &Card| {
            card.coefficients.values().all(|estimate| estimate.status.is_determined()) && !card.model_misses()
        };
        let [slower, faster] = [1.0 - NEARLY_ALL, NEARLY_ALL].map(|share| stats::quantile(&mut shifts, share));
        let is_one_way = slower?.max(-faster?) > allowance.mean();
        (!change.moved || is_one_way || cards.into_iter().all(holds_anywhere)).then_some(change)
    }

    fn new(statistic: Statistic, change: f64, allowed: f64) -> Self {
        // The conversion of a unit leaves a difference in the last digits.
        let moved = change > allowed + f64::EPSILON.sqrt();
        let [change, allowed] = [change, allowed].map(libm::expm1);
        Self { on_table: false, on_examples: false, statistic, change, allowed, moved }
    }
}

/// The log ratio of a new prediction to an old one; `None` if neither is a time.
pub(super) fn shift(old: f64, new: f64) -> Option<f64> {
    match [old, new].map(|time| time > 0.0 && time.is_finite()) {
        [true, true] => Some((libm::log(new) - libm::log(old)).clamp(-NO_TIME, NO_TIME)),
        [false, false] => None,
        _ => Some(NO_TIME),
    }
}

fn capped(error: f64) -> f64 {
    error.min(libm::log1p(POOR_ERROR))
}

fn mean_size(shifts: &[f64]) -> Option<f64> {
    stats::mean(shifts.iter().map(|shift| shift.abs()))
}
