//! What a fit minimises. With `r = ln(predicted / measured)` for each of `n` runs:
//!
//! ```text
//! error = mean over runs of  sqrt(r² + δ²) - δ
//! rank  = mean over groups of the mean over untied pairs of  min(|m|, 1) * D(p / τ, m / τ)
//! L     = error + rank_weight * rank
//! J     = ln(L) / 2 + L / (2 c) + prior_weight / n * Σ (ν + 1) / 2 * ln(1 + z² / ν)
//! ```
//!
//! `p` and `m` are a pair's predicted and measured log differences, and `D` is the Bregman
//! divergence of `sqrt(1 + x²)`. Like a cross-entropy of sigmoids it grows linearly for a pair in
//! the wrong order and hardly at all for one that is safely right, and it is least at `p = m`, so
//! it biases nothing. It needs no exponential.
//!
//! `n ln(L) / 2` is a log-likelihood whose noise is estimated from the residuals, so the priors
//! count for less the better the model fits, and for nothing on exact runs. `L / (2 c)` stops them
//! from holding back a fit that is still far off. `z` is a coefficient's distance from its prior in
//! [`PRIOR_SPREAD`]s, under Student's t with ν degrees of freedom.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::kernel::{self, ROBUST_SCALE, Scratch, Weights};
use super::packed::{Job, PackedRuns};
use super::program::Program;
use super::sums::Sums;
use crate::engine::vector::Machine;
use crate::settings::{Loss, Settings};

/// c: the loss of errors of about 35%.
const FAR_LOSS: f64 = 0.25;
/// A prior is taken to be right within about this log ratio, a factor of 2.5.
pub(crate) const PRIOR_SPREAD: f64 = 0.9;
/// ν: the pull is that of a normal prior, until a coefficient is a hundredfold off.
const PRIOR_FREEDOM: f64 = 30.0;
/// Keeps the logarithm finite on exact runs; it is the loss of rounding error.
const LEAST_LOSS: f64 = 1e-28;

/// How many derivatives an evaluation gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Value,
    /// The gradient and a Gauss-Newton curvature.
    Curvature,
}

/// A function near a point, to second order.
#[derive(Clone, Debug)]
pub(crate) struct Quadratic {
    pub value: f64,
    pub gradient: DVector<f64>,
    pub curvature: DMatrix<f64>,
}

/// The loss over some runs.
#[derive(Clone, Copy)]
pub(crate) struct Objective<'a> {
    pub program: &'a Program,
    pub packed: &'a PackedRuns,
    pub settings: &'a Settings,
    /// The coordinates that the pull is towards.
    pub centres: &'a [f64],
    /// How much the corners of `max` and `min` are rounded; 0 is exact.
    pub softness: f64,
}

impl Objective<'_> {
    /// `L` at the coefficients `values`; NaN where the model gives a run no time.
    pub fn sums(&self, values: &[f64], order: Order) -> Sums {
        let Self { program, packed, settings, .. } = *self;
        let tape = match order {
            _ if self.softness > 0.0 => &program.smooth,
            Order::Value => &program.value,
            Order::Curvature => &program.exact,
        };
        let weights = Weights {
            loss: settings.loss,
            error: 1.0 / packed.runs as f64,
            rank: if packed.ranked_groups > 0 { settings.rank_weight / packed.ranked_groups as f64 } else { 0.0 },
            tie: packed.tie,
            per_time: packed.mean_square_time.sqrt().recip(),
        };
        let params = [values, &[self.softness]].concat();
        let axes = if order == Order::Curvature { program.space.axes.len() } else { 0 };
        let width = tape.inputs().len();
        let prepare = || (Machine::new(tape, &params), Scratch::new(axes));
        let sum_job = |(machine, scratch): &mut (Machine, Scratch), job: &Job| {
            let mut sums = Sums::zero(axes);
            for (block, targets) in job.targets.iter().enumerate() {
                kernel::add_block(
                    machine.run(&job.inputs[block * width..][..width]),
                    targets,
                    weights,
                    scratch,
                    &mut sums,
                );
            }
            sums
        };
        match &packed.jobs[..] {
            [job] => sum_job(&mut prepare(), job),
            jobs => jobs
                .par_iter()
                .map_init(prepare, sum_job)
                .collect::<Vec<_>>()
                .into_iter()
                .fold(Sums::zero(axes), Sums::plus),
        }
    }

    /// `L` near a point, in the search's coordinates.
    pub fn data_loss(&self, point: &[f64]) -> Quadratic {
        let space = &self.program.space;
        let sums = self.sums(&space.values(point), Order::Curvature);
        let slopes: Vec<_> = space.axes.iter().zip(point).map(|(axis, &at)| axis.slope(at)).collect();
        let entry = |row: usize, column: usize| {
            let (row, column) = (row.max(column), row.min(column));
            sums.curvature_at(row, column) * slopes[row] * slopes[column]
        };
        Quadratic {
            value: sums.total(),
            gradient: DVector::from_fn(point.len(), |axis, _| sums.gradient[axis] * slopes[axis]),
            curvature: DMatrix::from_fn(point.len(), point.len(), entry),
        }
    }

    /// `2 n J` near a point, in which a change of 1 is one unit of χ². `None` where it is not finite.
    pub fn at(&self, point: &[f64]) -> Option<Quadratic> {
        let Quadratic { value: loss, mut gradient, mut curvature } = self.data_loss(point);
        let (runs, loss) = (self.packed.runs as f64, loss + LEAST_LOSS);
        let mut value = runs * (libm::log(loss) + loss / FAR_LOSS);
        let slope = runs * (1.0 / loss + 1.0 / FAR_LOSS);
        gradient *= slope;
        curvature *= slope;
        for (axis, (at, centre)) in point.iter().zip(self.centres).enumerate() {
            let z = (at - centre) / PRIOR_SPREAD;
            let weight = self.settings.prior_weight * (PRIOR_FREEDOM + 1.0);
            let stiffness = 2.0 * weight / (PRIOR_FREEDOM + z * z) / (PRIOR_SPREAD * PRIOR_SPREAD);
            value += weight * libm::log1p(z * z / PRIOR_FREEDOM);
            gradient[axis] += stiffness * (at - centre);
            curvature[(axis, axis)] += stiffness;
        }
        (value.is_finite() && curvature.trace().is_finite() && gradient.sum().is_finite()).then_some(Quadratic {
            value,
            gradient,
            curvature,
        })
    }
}

/// The loss of runs that are all off by `error`.
pub(crate) fn loss_of_error(error: f64) -> f64 {
    error * error / (2.0 * ROBUST_SCALE)
}

/// The tie of a fit that ranks; plain least squares never does.
pub(super) fn ranking_tie(settings: &Settings) -> Option<f64> {
    (settings.rank_weight > 0.0 && settings.loss != Loss::Squared).then_some(settings.tie)
}
