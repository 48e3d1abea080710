//! The noise between repeats of one run, and the runs whose repeats differ by more than it explains.

use std::f64::consts::SQRT_2;

use rayon::prelude::*;

use crate::runs::run_set::RunSet;
use crate::stats;

/// The chance that one of the three tests in [`disagreeing`] raises a false alarm anywhere in a data set.
const FALSE_ALARM: f64 = 0.003;
/// Noise with a larger standard deviation than this is never ordinary.
const MOST_NOISE: f64 = 0.15;
/// Among fewer runs with repeats, a bad one would set the usual noise.
const LEAST_REPEATED: usize = 3;
/// A median is as precise as a mean of this share of the values would be, at the least.
const MEDIAN_EFFICIENCY: f64 = 0.37;
/// Of every so many repeats, the fastest and the slowest are passed over, since real timings have tails.
const TRIMMED_ONE_IN: usize = 10;

/// An estimate of the standard deviation of log times.
#[derive(Clone, Copy, Default)]
pub(super) struct Noise {
    pub spread: f64,
    pub freedom: f64,
}

impl Noise {
    /// From the residuals of a fit that used up `coefficients` of them. It goes by their median size.
    pub fn of_residuals(residuals: &[f64], coefficients: usize) -> Self {
        let spare = residuals.len().saturating_sub(coefficients) as f64;
        Self { spread: stats::robust_spread(residuals), freedom: MEDIAN_EFFICIENCY * spare }
    }

    /// From the median of the `repeated` runs' own standard deviations, so that a few bad runs do not raise it.
    pub fn of_repeats(runs: &RunSet, repeated: &[usize]) -> Self {
        if repeated.len() < LEAST_REPEATED {
            return Self::default();
        }
        let spread_of = |&run: &usize| {
            let logs: Vec<_> = runs.repeats(run).iter().map(|repeat| libm::log(repeat.time)).collect();
            let (count, error) = (logs.len() as f64, stats::mean_and_standard_error(&logs).map_or(0.0, |mean| mean.1));
            // Wilson and Hilferty's median of χ² over its degrees of freedom.
            error * count.sqrt() / (1.0 - 2.0 / (9.0 * (count - 1.0))).powi(3).sqrt()
        };
        let spreads: Vec<_> = repeated.par_iter().map(spread_of).collect();
        let freedom: usize = repeated.iter().map(|&run| runs.repeats(run).len() - 1).sum();
        Self { spread: stats::median(spreads).unwrap_or(0.0), freedom: MEDIAN_EFFICIENCY * freedom as f64 }
    }

    /// The chance of a log error of this size or more.
    pub fn chance_of(self, error: f64) -> f64 {
        stats::t_tail(error / self.spread, self.freedom)
    }
}

/// Those of the `repeated` runs whose repeats differ by over the fraction `agreement`, and by more than noise
/// would make any of them differ; the widest first.
///
/// Three things limit the noise: the `usual` one between repeats, the `residual` one of the fit, which holds
/// what the median leaves of it, and [`MOST_NOISE`]. Each is a t test of a run's widest pair, with
/// Bonferroni's correction for all the pairs, so that more repeats raise no more alarms.
pub(super) fn disagreeing(
    runs: &RunSet,
    repeated: &[usize],
    usual: Noise,
    residual: Noise,
    agreement: f64,
) -> Vec<usize> {
    let range = |run: usize| {
        let repeats = runs.repeats(run);
        let trimmed = repeats.len() / TRIMMED_ONE_IN;
        libm::log(repeats[repeats.len() - 1 - trimmed].time / repeats[trimmed].time)
    };
    let disagrees = |&run: &usize| {
        let count = runs.repeats(run).len() as f64;
        let tests = repeated.len() as f64 * count * (count - 1.0) / 2.0;
        let limits = [
            usual,
            Noise { spread: residual.spread * count.sqrt(), ..residual },
            Noise { spread: MOST_NOISE, freedom: f64::INFINITY },
        ];
        let is_beyond = |noise: Noise| noise.chance_of(range(run) / SQRT_2) * tests < FALSE_ALARM;
        range(run) > libm::log1p(agreement) && limits.into_iter().any(is_beyond)
    };
    stats::sorted_by(repeated.par_iter().copied().filter(disagrees).collect::<Vec<_>>(), |&run| -range(run))
}
