//! Finds the runs that a fit should leave out.

use std::ops::{Range, RangeInclusive};

use rayon::prelude::*;

use super::fitter::Fitter;
use super::logarithm::ln;
use crate::runs::selection::Selection;
use crate::settings::Loss;
use crate::stats;

/// A run is an outlier beyond this many robust standard deviations, which normal noise reaches
/// twice in a billion runs.
pub const OUTLIER_SIGMAS: f64 = 6.0;
/// It leaves the fit only if it is also off by this factor. The robust error copes with less,
/// unless many runs are slow together.
const EXCLUDED_FACTOR: f64 = 2.0;

/// Whether the median residual reflects the noise. A fit can pass through as many runs as it has
/// coefficients, so those must be clearly under half, or all the rest would look like outliers.
pub fn shows_noise(runs: usize, coefficients: usize) -> bool {
    runs >= 2 * coefficients + 3
}

/// A run is suspect beyond this many robust standard deviations, which normal noise reaches once in 16,000 runs.
const SUSPECT_SIGMAS: f64 = 4.0;
/// Stragglers are at least this many times slow.
const STRAGGLER_FACTOR: f64 = 1.25;
/// They are at least this many, and this share of the runs. Fewer cannot be told from a tail, and pull little.
const LEAST_STRAGGLERS: (usize, f64) = (4, 0.05);
/// The gap between them and the rest, as shares of their median log error.
const GAP: Range<f64> = 0.35..0.65;
/// There are at least this many stragglers for each run in the gap. A heavy tail has more in it than beyond.
const STRAGGLERS_FOR_EACH_IN_GAP: usize = 4;

impl Fitter<'_> {
    /// The runs that a point misses by far more than it misses the rest, in ascending order.
    pub(super) fn outliers(&self, point: &[f64], runs: &Selection) -> Vec<usize> {
        self.far_runs(&self.space().values(point), runs, |residuals, spread| {
            let limit = (OUTLIER_SIGMAS * spread).max(libm::log(EXCLUDED_FACTOR));
            -limit..=straggler_limit(residuals, spread).map_or(limit, |slow| slow.min(limit))
        })
    }

    /// The runs that are further from the fit than normal noise would put them, in ascending order.
    pub fn suspects(&self, values: &[f64], runs: &Selection) -> Vec<usize> {
        self.far_runs(values, runs, |_, spread| -SUSPECT_SIGMAS * spread..=SUSPECT_SIGMAS * spread)
    }

    /// The runs whose `ln(measured / predicted)` is outside the range that `near` gives for all those of their noise class
    /// and their spread.
    fn far_runs(
        &self,
        values: &[f64],
        runs: &Selection,
        near: impl Fn(&[f64], f64) -> RangeInclusive<f64>,
    ) -> Vec<usize> {
        let mut far = Vec::new();
        for (class, runs) in runs.by_noise_class(&self.input.runs) {
            let axes = self.program.axes_by_class.get(&class).map_or(self.space().axes.len(), Vec::len);
            if self.settings.loss == Loss::Robust && shows_noise(runs.len(), axes) {
                far.extend(self.far_runs_of_class(values, &runs, &near));
            }
        }
        far.sort_unstable();
        far
    }

    fn far_runs_of_class(
        &self,
        values: &[f64],
        runs: &Selection,
        near: impl Fn(&[f64], f64) -> RangeInclusive<f64>,
    ) -> Vec<usize> {
        let mut residuals = self.predict(values, runs);
        residuals
            .par_iter_mut()
            .zip(&runs.0)
            .for_each(|(value, member)| *value = ln(self.input.runs.times[member.run as usize] / *value));
        let near = near(&residuals, stats::robust_spread(&residuals));
        let is_far = |residual: f64| residual < *near.start() || residual > *near.end();
        runs.runs().zip(residuals).filter(|&(_, residual)| is_far(residual)).map(|(run, _)| run).collect()
    }
}

/// Where slow runs form a cluster of their own, the log error that parts them from the rest. They all pull
/// one way, so the robust loss alone would leave the fit biased.
fn straggler_limit(residuals: &[f64], spread: f64) -> Option<f64> {
    let least = (SUSPECT_SIGMAS * spread).max(libm::log(STRAGGLER_FACTOR));
    let mut slow: Vec<_> = residuals.iter().copied().filter(|&residual| residual > least).collect();
    let typical = stats::quantile(&mut slow, 0.5)?;
    let in_gap = residuals.iter().filter(|&residual| GAP.contains(&(residual / typical))).count();
    let are_many = slow.len() >= LEAST_STRAGGLERS.0 && slow.len() as f64 >= LEAST_STRAGGLERS.1 * residuals.len() as f64;
    (are_many && slow.len() >= STRAGGLERS_FOR_EACH_IN_GAP * in_gap).then_some(typical / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(slow: &[f64]) -> Option<f64> {
        straggler_limit(&[&[0.01, -0.01].repeat(20), slow].concat(), 0.015)
    }

    #[test]
    fn only_a_cluster_of_slow_runs_beyond_a_gap_is_parted_from_the_rest() {
        assert_eq!(limit(&[0.6; 4]), Some(0.3));
        let heavy_tail = [0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.6];
        for others in [&[][..], &[0.6; 3], &[-0.6; 9], &[0.15; 9], &heavy_tail] {
            assert_eq!(limit(others), None, "{others:?}");
        }
    }
}
