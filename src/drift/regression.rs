//! Regression of the runs' changes under Huber's loss, with standard errors that let the runs of a problem err together.
//!
//! A slope's variance is the greater of two estimates. One pools the noise of a sample, with its correlation within problems,
//! and holds where few problems bear on the slope. The other leaves out a problem at a time, and holds where noise is uneven.

use nalgebra::{DMatrix, DVector};

use crate::stats;

/// Changes beyond this many robust standard deviations count only linearly, so that a few wild runs decide nothing.
const HUBER_SIGMAS: f64 = 4.0;
/// That width is at least this log ratio, so that runs which did not change at all do not silence the rest.
const LEAST_WIDTH: f64 = 0.01;
const ITERATIONS: usize = 20;
/// A regressor is spanned by the others if they leave less than this share of its square.
const SPANNED: f64 = 1e-9;

/// What the observations of one kind share, among the pairs or among the unpaired runs.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    id: usize,
    /// The width of Huber's loss, which is also the unit of the changes.
    pub width: f64,
    /// The standard deviation of an error that does not average out, in units of the noise.
    bias: f64,
}

impl Sample {
    /// Where a column tells the builds apart, with an `imbalance` of 1, the formula's error along it passes for a move. The
    /// square leaves next to nothing of the imbalance that chance makes.
    pub fn new(id: usize, changes: &[f64], sides: &[f64], imbalance: f64) -> Self {
        let deviations = [-0.5, 0.0, 0.5].into_iter().flat_map(|side| {
            let own = changes.iter().zip(sides).filter(move |(_, own)| **own == side).map(|(&change, _)| change);
            let median = stats::median(own.clone()).unwrap_or(0.0);
            own.map(move |change| change - median)
        });
        let width = LEAST_WIDTH.max(HUBER_SIGMAS * stats::robust_spread(&Vec::from_iter(deviations)));
        Self { id, width, bias: imbalance * imbalance / 2.0 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub kind: usize,
    pub run: usize,
    pub problem: usize,
    /// 0 for a pair, -1/2 for a run of the old build alone, and 1/2 for one of the new.
    pub side: f64,
    pub change: f64,
    /// The share of its noise that the formula's fit has absorbed.
    pub leverage: f64,
    pub sample: Sample,
}

impl Observation {
    /// What is left of its change, in widths.
    pub fn residual(&self, fitted: f64) -> f64 {
        (self.change - fitted) / self.sample.width
    }
}

pub(super) fn huber(residual: f64) -> f64 {
    if residual.abs() <= 1.0 { residual * residual } else { 2.0 * residual.abs() - 1.0 }
}

/// A value for each observation.
pub(super) type Regressor = Vec<f64>;

pub(super) fn problems(observations: &[Observation]) -> impl Iterator<Item = &[Observation]> + Clone {
    observations.chunk_by(|a, b| (a.sample.id, a.problem) == (b.sample.id, b.problem))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slope {
    pub value: f64,
    pub error: f64,
    pub freedom: usize,
}

impl Slope {
    /// Of one so far from zero, if nothing moved.
    pub fn chance(&self) -> f64 {
        stats::t_tail(self.value / self.error, self.freedom as f64)
    }
}

pub(super) struct Regression<'r> {
    observations: &'r [Observation],
    regressors: Vec<&'r Regressor>,
    pub slopes: Vec<f64>,
    /// In widths.
    pub residuals: Vec<f64>,
    pub loss: f64,
}

impl<'r> Regression<'r> {
    /// By iteratively reweighted least squares; `None` if a regressor is spanned by the others.
    pub fn new(observations: &'r [Observation], regressors: Vec<&'r Regressor>) -> Option<Self> {
        let (slopes, residuals) =
            (vec![0.0; regressors.len()], observations.iter().map(|own| own.residual(0.0)).collect());
        let mut fit = Self { observations, regressors, slopes, residuals, loss: f64::INFINITY };
        for _ in 0..ITERATIONS {
            let (curvature, gradient) = fit.sums(0..observations.len(), 1);
            let step = inverted(curvature.clone(), &curvature)? * gradient;
            fit.slopes.iter_mut().zip(&step).for_each(|(slope, step)| *slope += step);
            fit.residuals = (0..observations.len()).map(|at| observations[at].residual(fit.fitted(at))).collect();
            let before = std::mem::replace(&mut fit.loss, fit.residuals.iter().copied().map(huber).sum());
            if before - fit.loss <= 1e-6 * fit.loss {
                break;
            }
        }
        Some(fit)
    }

    pub fn fitted(&self, at: usize) -> f64 {
        self.regressors.iter().zip(&self.slopes).map(|(values, slope)| slope * values[at]).sum()
    }

    /// The normal equations of some observations. In the curvature, one beyond the width counts by this `power` of its weight:
    /// 1 for a step, and 2 for an error, since the loss has no curvature there.
    fn sums(&self, places: std::ops::Range<usize>, power: i32) -> (DMatrix<f64>, DVector<f64>) {
        let count = self.regressors.len();
        let (mut curvature, mut gradient) = (DMatrix::zeros(count, count), DVector::zeros(count));
        for at in places {
            let (width, residual) = (self.observations[at].sample.width, self.residuals[at]);
            let weight = 1.0 / residual.abs().max(1.0);
            for (row, own) in self.regressors.iter().enumerate().filter(|(_, own)| own[at] != 0.0) {
                gradient[row] += weight * own[at] * residual / width;
                for (column, other) in self.regressors.iter().enumerate() {
                    curvature[(row, column)] += weight.powi(power) * own[at] * other[at] / (width * width);
                }
            }
        }
        (curvature, gradient)
    }

    /// The last regressor's slope.
    pub fn last_slope(&self) -> Slope {
        let (last, whole) = (self.slopes.len() - 1, self.sums(0..self.observations.len(), 2).0);
        let freedom = problems(self.observations).count().saturating_sub(self.slopes.len());
        let variance = inverted(whole.clone(), &whole).map_or(f64::INFINITY, |inverse| {
            let influence = |at: usize| {
                let parts =
                    self.regressors.iter().enumerate().map(|(other, values)| inverse[(last, other)] * values[at]);
                parts.sum::<f64>() / self.observations[at].sample.width
            };
            let (mut pooled, mut jackknife, mut bias, mut next) = (0.0, 0.0, 0.0, 0);
            for sample in self.observations.chunk_by(|a, b| a.sample.id == b.sample.id) {
                let unfitted = 1.0 - stats::mean(sample.iter().map(|own| own.leverage)).unwrap_or(0.0);
                let (mut noise, mut reach) = (Moments::default(), Moments::default());
                for problem in problems(sample) {
                    let places = next..next + problem.len();
                    next = places.end;
                    noise.add(places.clone().map(|at| self.residuals[at].clamp(-1.0, 1.0)));
                    reach.add(places.clone().map(influence));
                    let weights = Vec::from_iter(places.clone().map(|at| influence(at).powi(2)));
                    let absorbed: f64 = problem.iter().zip(&weights).map(|(own, weight)| own.leverage * weight).sum();
                    let left = 1.0 - absorbed / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                    let (curvature, gradient) = self.sums(places, 2);
                    let without = inverted(&whole - curvature, &whole).filter(|_| left > SPANNED);
                    jackknife += without.map_or(f64::INFINITY, |inverse| ((inverse * gradient)[last] / left).powi(2));
                }
                let (variance, covariance) = (noise.squares / noise.count, noise.products / noise.pairs.max(1.0));
                pooled +=
                    (variance * reach.squares + (covariance.clamp(0.0, variance) * reach.products).max(0.0)) / unfitted;
                bias += variance / unfitted * (sample[0].sample.bias * reach.sizes).powi(2);
            }
            f64::max(pooled, jackknife) + bias
        });
        Slope { value: self.slopes[last], error: variance.sqrt(), freedom }
    }
}

/// Sums over some values, and over the ordered pairs of them that share a problem.
#[derive(Default)]
struct Moments {
    count: f64,
    sizes: f64,
    squares: f64,
    pairs: f64,
    products: f64,
}

impl Moments {
    fn add(&mut self, problem: impl Iterator<Item = f64>) {
        let (mut count, mut sum) = (0.0, 0.0);
        for value in problem {
            (self.pairs, self.products) = (self.pairs + 2.0 * count, self.products + 2.0 * sum * value);
            (self.sizes, self.squares) = (self.sizes + value.abs(), self.squares + value * value);
            (count, sum) = (count + 1.0, sum + value);
        }
        self.count += count;
    }
}

/// `None` if it is singular, on the scale of the `whole` curvature that it is part of.
fn inverted(curvature: DMatrix<f64>, whole: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let factor = curvature.cholesky()?;
    (0..whole.nrows())
        .all(|at| factor.l_dirty()[(at, at)].powi(2) > SPANNED * whole[(at, at)])
        .then(|| factor.inverse())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The typical change of pairs in problems of `size` runs.
    fn mean_change(changes: &[f64], size: usize) -> Slope {
        let sample = Sample::new(0, changes, &vec![0.0; changes.len()], 0.0);
        let pair = |(run, &change)| Observation {
            kind: 0,
            run,
            problem: run / size,
            side: 0.0,
            change,
            leverage: 0.0,
            sample,
        };
        let pairs = Vec::from_iter(changes.iter().enumerate().map(pair));
        Regression::new(&pairs, vec![&vec![1.0; changes.len()]]).unwrap().last_slope()
    }

    #[test]
    fn a_mean_has_the_jackknifes_error_and_copies_within_a_problem_add_nothing() {
        // Leaving out each in turn moves the mean by 2/4, 1/4, 0, 1/4 and 2/4.
        let changes = [1.0, 2.0, 3.0, 4.0, 5.0];
        for slope in [mean_change(&changes, 1), mean_change(changes.map(|change| [change; 4]).as_flattened(), 4)] {
            assert!((slope.value - 3.0).abs() < 1e-9 && (slope.error - 0.625f64.sqrt()).abs() < 1e-9, "{slope:?}");
            assert_eq!(slope.freedom, 4);
        }
    }

    #[test]
    fn one_wild_change_counts_for_one_width_and_one_run_shows_nothing() {
        let mut changes = [0.0; 11];
        changes[3] = 50.0;
        assert!((mean_change(&changes, 1).value - LEAST_WIDTH / 10.0).abs() < 1e-6);
        assert_eq!(mean_change(&[0.7], 1).chance(), 1.0);
    }
}
