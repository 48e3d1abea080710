//! Whether two cards' predictions differ by more than their own errors explain, whatever their coefficients are called.

use serde::Serialize;

use crate::card::fields::Card;
use crate::stats;

/// Random rows may be unlike any run. Cards that miss, or that leave coefficients open, can differ widely on some,
/// so then this share must have moved one way.
const NEARLY_ALL: f64 = 0.9;

/// How far the predicted times changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimeChange {
    /// Whether the rows are a table's, and not random ones within the measured ranges.
    pub on_table: bool,
    /// Whether they are instead the runs whose inputs a card's correction keeps.
    pub on_examples: bool,
    /// The factor between a row's two predictions, less 1, as a geometric mean. On random rows, unless both cards
    /// determine all their coefficients and fit, it is the factor that nine in ten exceed in one direction.
    pub change: f64,
    /// The most that the two cards' errors and the tolerance explain.
    pub allowed: f64,
    /// Whether the change is more.
    pub moved: bool,
}

impl TimeChange {
    /// `shifts` are the log ratios of the rows' predictions.
    pub(super) fn on_table(cards: [&Card; 2], shifts: Vec<f64>, tolerance: f64) -> Option<Self> {
        Self::new(cards, true, mean_size(&shifts)?, tolerance)
    }

    /// The same for the runs that a correction keeps.
    pub(super) fn on_examples(cards: [&Card; 2], shifts: Vec<f64>, tolerance: f64) -> Option<Self> {
        Some(Self { on_examples: true, ..Self::new(cards, false, mean_size(&shifts)?, tolerance)? })
    }

    pub(super) fn on_random_rows(cards: [&Card; 2], mut shifts: Vec<f64>, tolerance: f64) -> Option<Self> {
        let is_determined = |card: &Card| card.coefficients.values().all(|estimate| estimate.status.is_determined());
        if cards.into_iter().all(|card| is_determined(card) && !card.model_misses()) {
            return Self::new(cards, false, mean_size(&shifts)?, tolerance);
        }
        shifts.retain(|shift| shift.is_finite());
        let [slower, faster] = [1.0 - NEARLY_ALL, NEARLY_ALL].map(|share| stats::quantile(&mut shifts, share));
        Self::new(cards, false, slower?.max(-faster?).max(0.0), tolerance)
    }

    fn new(cards: [&Card; 2], on_table: bool, log_change: f64, tolerance: f64) -> Option<Self> {
        if cards[0].model.unit() != cards[1].model.unit() {
            return None;
        }
        // If both cards are of the same hardware, they differ by no more than the sum of their errors.
        let errors = cards.into_iter().filter_map(|card| card.metrics.main_scores().mape);
        let allowed = errors.chain([tolerance]).map(|error| 1.0 + error).product::<f64>() - 1.0;
        let change = libm::expm1(log_change);
        Some(Self { on_table, on_examples: false, change, allowed, moved: change > allowed })
    }
}

fn mean_size(shifts: &[f64]) -> Option<f64> {
    stats::mean(shifts.iter().filter(|shift| shift.is_finite()).map(|shift| shift.abs()))
}
