//! Finds the runs that a fit should leave out.

use rayon::prelude::*;

use super::fitter::Fitter;
use super::logarithm::ln;
use super::selection::Selection;
use crate::settings::Loss;
use crate::stats;

/// A run is an outlier beyond this many robust standard deviations, which normal noise reaches
/// twice in a billion runs.
pub(crate) const OUTLIER_SIGMAS: f64 = 6.0;
/// It leaves the fit only if it is also off by this factor. The robust error copes with less.
const EXCLUDED_FACTOR: f64 = 2.0;

/// Whether the median residual reflects the noise. A fit can pass through as many runs as it has
/// coefficients, so those must be clearly under half, or all the rest would look like outliers.
pub(crate) fn shows_noise(runs: usize, coefficients: usize) -> bool {
    runs >= 2 * coefficients + 3
}

impl Fitter<'_> {
    /// The runs that a point misses by far more than it misses the rest, in ascending order.
    pub(super) fn outliers(&self, point: &[f64], runs: &Selection) -> Vec<usize> {
        if self.settings.loss != Loss::Robust || !shows_noise(runs.len(), point.len()) {
            return Vec::new();
        }
        self.far_runs(&self.space().values(point), runs, OUTLIER_SIGMAS, EXCLUDED_FACTOR)
    }

    /// The runs that are off by more than both `sigmas` robust standard deviations and `factor`, in ascending order.
    pub fn far_runs(&self, values: &[f64], runs: &Selection, sigmas: f64, factor: f64) -> Vec<usize> {
        let mut residuals = self.predict(values, runs);
        residuals
            .par_iter_mut()
            .zip(&runs.0)
            .for_each(|(value, member)| *value = ln(*value / self.input.runs.times[member.run as usize]));
        let limit = (sigmas * stats::robust_spread(&residuals)).max(libm::log(factor));
        runs.runs().zip(residuals).filter(|(_, residual)| residual.abs() > limit).map(|(run, _)| run).collect()
    }
}
