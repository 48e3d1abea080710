//! How far the fit leans on runs that are suspiciously far from it, and too near to be left out.
//!
//! The robust loss limits each one's pull. But slow runs all pull one way, and a bootstrap does not show
//! that bias. So intervals are stretched by what the fit would move without them.

use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::{EXACT, Fit};
use crate::runs::selection::Selection;

/// A smaller share of suspect runs is not worth a refit.
const LEAST_SHARE: f64 = 0.001;

/// Every coefficient's value in a refit to the `trusted` runs that are not suspect.
pub(super) fn values_without_suspects(fitter: &Fitter, fit: &Fit, trusted: &Selection) -> Vec<f64> {
    let suspects = fitter.suspects(&fit.values, trusted);
    if (suspects.len() as f64) < LEAST_SHARE * trusted.len() as f64 {
        return fit.values.clone();
    }
    let packed = fitter.pack(&trusted.without(&suspects), fit.pair_scale);
    fitter.refit(fit, &packed, EXACT, fitter.rough())
}

/// An interval, with each end moved out by the furthest of the `shifts` to that side.
pub(super) fn stretched([low, high]: [f64; 2], shifts: impl Iterator<Item = f64>) -> [f64; 2] {
    let [down, up] = shifts.fold([0.0f64; 2], |[down, up], shift| [down.min(shift), up.max(shift)]);
    [low + down, high + up]
}
