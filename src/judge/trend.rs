//! How far the errors follow one quantity.

use std::collections::{BTreeMap, BTreeSet};

use crate::bands::{Variance, bands, by_value};
use crate::runs::run_set::RunSet;
use crate::stats;
use crate::validation::units::LEAST_PROBLEMS;

/// A quantity is cut into at most this many bands of equal count, which also catches a trend that turns.
pub(super) const MOST_BANDS: usize = 8;
/// And a band aims at this many runs or more.
pub(super) const LEAST_IN_BAND: usize = 6;
/// Values in one of this many steps of their range are nearly equal, and stay in one band.
const STEPS: f64 = 22.0;
/// A quantity that spans this ratio is judged and drawn on a logarithmic scale.
pub(crate) const WIDE: f64 = 20.0;

/// Each value's step. Zero lies below the first of a logarithmic scale.
fn steps(values: &[f64]) -> Vec<f64> {
    fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
        let finite = values.filter(|value| value.is_finite());
        finite.fold([f64::MAX, f64::MIN], |[least, most], value| [least.min(value), most.max(value)])
    }
    let [least, most] = range(values.iter().copied().filter(|&value| value > 0.0));
    let is_wide = most >= WIDE * least && values.iter().all(|&value| value >= 0.0 || !value.is_finite());
    let scaled: Vec<_> = values.iter().map(|&value| if is_wide { libm::log(value) } else { value }).collect();
    let [least, most] = range(scaled.iter().copied());
    let step = |(&value, scaled): (&f64, f64)| match scaled.is_finite() {
        true => ((scaled - least) / (most - least).max(f64::MIN_POSITIVE) * STEPS).round(),
        false if value == 0.0 => -1.0,
        false => value,
    };
    values.iter().zip(scaled).map(step).collect()
}

/// The log errors of some evenly spaced runs.
pub(crate) struct Errors {
    pub runs: Vec<usize>,
    errors: Vec<f64>,
    /// Runs that have the same number here are not independent.
    problems: Vec<usize>,
}

impl Errors {
    pub fn of(all: &RunSet, predicted: &[f64], most: usize) -> Self {
        let error = |run: usize| libm::log(predicted[run] / all.times[run]);
        // An odd stride does not fall in step with groups of 2, 4 or 8.
        let spaced = (0..all.len()).step_by(all.len().div_ceil(most) | 1);
        let runs: Vec<_> = spaced.filter(|&run| error(run).is_finite()).collect();
        // With fewer problems, runs are taken to be independent, as validation takes them.
        let has_problems = all.problem_count() >= LEAST_PROBLEMS;
        let problem = |&run: &usize| if has_problems { all.problems[all.group_of(run)] as usize } else { run };
        Self {
            errors: runs.iter().map(|&run| error(run)).collect(),
            problems: runs.iter().map(problem).collect(),
            runs,
        }
    }
}

/// Runs that are near each other in a quantity.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    /// Their least, greatest and median value of it.
    pub range: [f64; 2],
    #[cfg_attr(not(feature = "report"), expect(dead_code))]
    pub middle: f64,
    /// Their median of predicted over measured.
    pub ratio: f64,
}

/// Errors in bands along a quantity.
pub(crate) struct Trend {
    /// The share of the log errors' variance that the bands explain, less what chance would.
    pub explained: f64,
    values: Vec<f64>,
    bands: Vec<Vec<usize>>,
}

impl Trend {
    /// `values` has one for each of the errors' runs; `None` where they do not vary. `discrete` gives each its own band.
    pub fn along(errors: &Errors, values: Vec<f64>, discrete: bool) -> Option<Self> {
        let bands = if discrete {
            by_value(&values)
        } else {
            bands(&steps(&values), MOST_BANDS, LEAST_IN_BAND.min(values.len() / 2))
        };
        let explained = Variance::new(&bands, &errors.errors).map_or(0.0, |variance| variance.explained());
        (bands.len() > 1).then_some(Self { explained, values, bands })
    }

    pub fn bands(&self, errors: &Errors) -> Vec<Band> {
        let of_band = |band: &Vec<usize>| {
            let ratio = libm::exp(stats::median(band.iter().map(|&at| errors.errors[at]))?);
            let values = stats::sorted_by(band.iter().map(|&at| self.values[at]), |&value| value);
            Some(Band { range: [values[0], values[values.len() - 1]], middle: values[values.len() / 2], ratio })
        };
        self.bands.iter().filter_map(of_band).collect()
    }

    /// The chance of bands so unlike if the errors followed nothing. A problem's runs in one band count as one observation.
    pub fn chance(&self, errors: &Errors) -> f64 {
        let (mut means, mut bands) = (Vec::new(), Vec::new());
        for band in &self.bands {
            let (mut by_problem, first) = (BTreeMap::<_, Vec<_>>::new(), means.len());
            band.iter().for_each(|&at| by_problem.entry(errors.problems[at]).or_default().push(errors.errors[at]));
            means.extend(by_problem.into_values().filter_map(stats::mean));
            bands.push((first..means.len()).collect());
        }
        Variance::new(&bands, &means).map_or(1.0, |variance| variance.chance())
    }

    /// Whether both put the runs into the same bands, in either direction, and so say the same.
    pub fn is_like(&self, other: &Self) -> bool {
        let sets = |trend: &Self| BTreeSet::from_iter(trend.bands.iter().map(|band| BTreeSet::from_iter(band.clone())));
        sets(self) == sets(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_even_over_a_narrow_range_and_logarithmic_over_a_wide_one() {
        assert_eq!(steps(&[10.0, 21.0, 32.0]), [0.0, 11.0, 22.0]);
        assert_eq!(steps(&[0.0, 1.0, 100.0, 10_000.0]), [-1.0, 0.0, 11.0, 22.0]);
        assert_eq!(steps(&[7.0, 7.0]), [0.0, 0.0]);
    }
}
