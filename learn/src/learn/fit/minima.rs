//! Tells the minima that several starts reach apart.

use super::loss::Objective;
use super::solver::Minimum;
use crate::stats;

/// Minima within this χ² of each other fit equally well, and a barrier lower than this is none.
const EQUAL_LOSS: f64 = 0.5;
/// Minima within this χ² of the best are not ruled out: about three standard deviations.
const RIVAL_LOSS: f64 = 10.0;
/// The most minima that are kept. The resampled fits take turns at them, and with more than this
/// one that wins half of its turns would still fall outside a 95% interval.
const MOST_MINIMA: usize = 16;

/// The minima, best first, without those that repeat a better one.
pub(super) fn distinct(objective: Objective, minima: Vec<Minimum>) -> Vec<Minimum> {
    let minima = stats::sorted_by(minima, |minimum| minimum.value);
    let mut kept: Vec<Minimum> = Vec::new();
    for minimum in minima {
        let repeats = |better: &Minimum| fit_equally(better, &minimum) && !are_separated(objective, better, &minimum);
        if kept.len() < MOST_MINIMA && !kept.iter().any(repeats) {
            kept.push(minimum);
        }
    }
    kept
}

pub(super) fn fit_equally(a: &Minimum, b: &Minimum) -> bool {
    a.value == b.value || (a.value - b.value).abs() < EQUAL_LOSS * roughness(a.point.len())
}

/// Each coefficient adds its own share to what a rough descent leaves, so with many, tolerances grow by this factor.
pub(super) fn roughness(axes: usize) -> f64 {
    (axes as f64 / 25.0).max(1.0)
}

pub(super) fn rules_out(better: &Minimum, worse: &Minimum) -> bool {
    worse.value > better.value + RIVAL_LOSS
}

/// Whether the loss rises above both minima on the line between them: the hill-valley test.
pub fn are_separated(objective: Objective, a: &Minimum, b: &Minimum) -> bool {
    let barrier = a.value.max(b.value) + EQUAL_LOSS;
    let is_above = |share: f64| {
        let between: Vec<_> = a.point.iter().zip(&b.point).map(|(a, b)| a + share * (b - a)).collect();
        objective.value_at(&between) > barrier
    };
    barrier.is_finite() && [0.5, 0.25, 0.75].into_iter().any(is_above)
}

/// The points of the minima, which are best first, that fit about as well as the best.
pub(super) fn not_ruled_out(minima: Vec<Minimum>) -> Vec<Vec<f64>> {
    minima.iter().filter(|minimum| !rules_out(&minima[0], minimum)).map(|minimum| minimum.point.clone()).collect()
}
