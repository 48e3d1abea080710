//! How far the errors follow one quantity.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::axis::Axis;
use crate::assess::units::LEAST_PROBLEMS;
use crate::runs::run_set::RunSet;
use crate::stats;

/// A quantity is cut into at most this many bands of equal count, which also catches a trend that turns.
const MOST_BANDS: usize = 8;
/// And a band aims at this many runs or more.
const LEAST_IN_BAND: usize = 6;
/// Values in one of this many steps along their axis look equal, and stay in one band.
const STEPS: f64 = 24.0;

/// The log errors of some evenly spaced runs.
pub(super) struct Errors {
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

#[derive(Clone, Copy)]
struct Point {
    value: f64,
    error: f64,
    problem: usize,
}

/// Errors in bands along a quantity.
pub(super) struct Trend {
    /// The share of the log errors' variance that the bands explain, less what chance would.
    pub explained: f64,
    bands: Vec<Vec<Point>>,
}

/// The sum of squares about the mean.
fn squares(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let mean = stats::mean(values.clone()).unwrap_or(0.0);
    values.map(|value| (value - mean) * (value - mean)).sum()
}

impl Trend {
    /// `values` has one for each of the errors' runs; `None` where they do not vary. `discrete` gives each its own band.
    pub fn along(errors: &Errors, values: impl Iterator<Item = f64>, discrete: bool) -> Option<Self> {
        let points = values.zip(&errors.errors).zip(&errors.problems);
        let mut points: Vec<_> = points.map(|((value, &error), &problem)| Point { value, error, problem }).collect();
        points.retain(|point| point.value.is_finite());
        points.sort_by(|a, b| a.value.total_cmp(&b.value));
        let least = if discrete { 1 } else { (points.len() / MOST_BANDS).max(LEAST_IN_BAND).min(points.len() / 2) };
        let axis = Axis::quantity(&points.iter().map(|point| point.value).collect::<Vec<_>>(), "");
        let step = |point: &Point| (axis.share(point.value) * STEPS).round();
        let mut bands: Vec<Vec<Point>> = Vec::new();
        for equal in points.chunk_by(|a, b| a.value == b.value || step(a) == step(b)) {
            match bands.last_mut().filter(|band| band.len() < least && equal.len() < least) {
                Some(band) => band.extend(equal),
                None => bands.push(equal.to_vec()),
            }
        }
        if bands.len() < 2 {
            return None;
        }
        let variation = |points: &[Point]| squares(points.iter().map(|point| point.error));
        let within = bands.iter().map(|band| variation(band)).sum::<f64>() / (points.len() - bands.len()) as f64;
        Some(Self { explained: (1.0 - within * (points.len() - 1) as f64 / variation(&points)).max(0.0), bands })
    }

    /// Each band's median value, and its median of predicted over measured.
    pub fn medians(&self) -> Vec<(f64, f64)> {
        let medians = |band: &Vec<Point>| {
            Some((band[band.len() / 2].value, libm::exp(stats::median(band.iter().map(|point| point.error))?)))
        };
        self.bands.iter().filter_map(medians).collect()
    }

    /// The chance of bands so unlike if the errors followed nothing, by a one-way analysis of variance. A problem's
    /// runs in one band count as one observation.
    pub fn chance(&self) -> f64 {
        let observations = |band: &Vec<Point>| {
            let mut by_problem = BTreeMap::<_, Vec<_>>::new();
            band.iter().for_each(|point| by_problem.entry(point.problem).or_default().push(point.error));
            by_problem.into_values().filter_map(stats::mean).collect::<Vec<_>>()
        };
        let bands: Vec<_> = self.bands.iter().map(observations).collect();
        let within: f64 = bands.iter().map(|band| squares(band.iter().copied())).sum();
        let between = squares(bands.iter().flatten().copied()) - within;
        let count: usize = bands.iter().map(Vec::len).sum();
        let freedom = [bands.len() - 1, count - bands.len()].map(|freedom| freedom as f64);
        match (FisherSnedecor::new(freedom[0], freedom[1]), between / freedom[0] / (within / freedom[1])) {
            (Ok(distribution), statistic) if statistic > 0.0 => distribution.sf(statistic),
            _ => 1.0,
        }
    }

    /// Whether both put the runs into the same bands, in either direction, and so say the same.
    pub fn is_like(&self, other: &Self) -> bool {
        let outline = |trend: &Self| {
            let sum = |band: &Vec<Point>| band.iter().map(|point| point.error).sum::<f64>() as f32;
            let mut bands: Vec<_> = trend.bands.iter().map(|band| (band.len(), sum(band).to_bits())).collect();
            bands.sort_unstable();
            bands
        };
        outline(self) == outline(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn along_three_levels(copies: usize) -> Trend {
        let once = [6, 8, 4, 5, 3, 4, 8, 12, 9, 11, 6, 8, 13, 9, 11, 8, 7, 12].map(f64::from);
        let problems: Vec<_> = (0..18 * copies).map(|run| run % 18).collect();
        let levels = problems.clone().into_iter().map(|problem| (problem / 6) as f64);
        Trend::along(&Errors { runs: Vec::new(), errors: once.repeat(copies), problems }, levels, true).unwrap()
    }

    #[test]
    fn three_levels_give_the_textbook_figures_however_many_runs_a_problem_has() {
        // Sums of squares of 84 between and 68 within make F(2, 15) = 9.26, whose tail is (1 + 84 / 68)^-7.5.
        assert!((along_three_levels(1).explained - (1.0 - 68.0 / 15.0 / (152.0 / 17.0))).abs() < 1e-12);
        for copies in [1, 10] {
            assert!((along_three_levels(copies).chance() / (152.0f64 / 68.0).powf(-7.5) - 1.0).abs() < 1e-9);
        }
    }
}
