//! What a fit minimises. With `r = ln(predicted / measured)` for each of `n` runs:
//!
//! ```text
//! error = mean over runs of  sqrt(r² + δ²) - δ
//! rank  = mean over groups of the mean over untied pairs of  min(|m|, 1) * D(p / τ, m / τ)
//! L     = error + rank_weight * rank
//! J     = n * (ln(L) + L / c) + prior_weight * Σ (ν + 1) * ln(1 + z² / ν)
//! ```
//!
//! `p` and `m` are a pair's predicted and measured log differences, and `D` is the Bregman
//! divergence of `sqrt(1 + x²)`. Like the logistic ranking loss, it grows linearly for a pair in
//! the wrong order and hardly at all for one that is clearly in the right order. Unlike it, it is
//! least at `p = m`, so it does not push correctly ordered pairs apart.
//!
//! `J` is in units of χ², and is a card's `search.objective`. `n ln(L)` is minus twice a
//! log-likelihood whose noise is estimated from the residuals, so the priors count for less the
//! better the model fits, and for nothing on exact runs. `n L / c` stops them from holding back a fit
//! that is still far off. The sum is minus twice the log density of Student's t with ν degrees of
//! freedom, where `z` is a coefficient's distance from its prior in [`PRIOR_SPREAD`]s.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::kernel::{self, ROBUST_SCALE, Scratch, Weights};
use super::packed::{Job, PackedRuns};
use super::program::Program;
use super::sums::Sums;
use crate::engine::vector::Machine;
use crate::settings::{Loss, Settings};

/// c: the error loss of runs that are all about 35% off, `sqrt(ln(1.35)² + δ²) - δ`.
const FAR_LOSS: f64 = 0.25;
/// A prior is taken to be right within about this log ratio, a factor of 2.5.
pub(crate) const PRIOR_SPREAD: f64 = 0.9;
/// ν: the penalty is close to a normal prior's until `z² = ν`, which is over a hundredfold off.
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
    /// The priors' coordinates.
    pub centres: &'a [f64],
    /// How much `max` and `min` are smoothed; 0 is exact.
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

    /// `J` near a point; `None` where it is not finite.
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
            let prior_curvature = 2.0 * weight / (PRIOR_FREEDOM + z * z) / (PRIOR_SPREAD * PRIOR_SPREAD);
            value += weight * libm::log1p(z * z / PRIOR_FREEDOM);
            gradient[axis] += prior_curvature * (at - centre);
            curvature[(axis, axis)] += prior_curvature;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::fitter::Fitter;
    use crate::fit::selection::Selection;
    use crate::fit::testing::{Run, assert_close, input, runs};
    use crate::progress::UNMONITORED;

    const PREDICT: &str = "a + max(b * x, y ^ c)";
    const FILE: &str = "group = ['g']\ncoefficients = { a.prior = 1, b.prior = 2, c.prior = 1 }";
    const TRUTH: [f64; 3] = [3.0, 1.5, 1.2];
    const ELSEWHERE: [f64; 3] = [2.0, 1.9, 1.1];
    /// A lone run, a pair, a full panel, groups of several panels, and more runs than a block.
    const SIZES: [usize; 8] = [1, 2, 16, 17, 5, 40, 9, 3];
    const LOSSES: [Loss; 3] = [Loss::Robust, Loss::Log, Loss::Squared];

    fn time([a, b, c]: [f64; 3], x: f64, y: f64) -> f64 {
        a + (b * x).max(y.powf(c))
    }

    fn with_objective<T>(runs: &[Run], loss: Loss, check: impl FnOnce(Objective) -> T) -> T {
        let input = input(PREDICT, FILE, runs);
        let fitter = Fitter::new(&input, &Settings { loss, ..Settings::default() }, &UNMONITORED).unwrap();
        check(fitter.objective(&fitter.pack(&Selection::all(&input.runs))))
    }

    /// Each untied pair as its faster run, its slower run and its weight in `L`, as the manual defines them.
    fn pairs(runs: &[Run]) -> Vec<(Run, Run, f64)> {
        let of_group = |group: &[Run]| {
            let mut group = group.to_vec();
            group.sort_by(|a, b| a.time.total_cmp(&b.time));
            let panels = group.len().div_ceil(16);
            let all = (0..group.len()).flat_map(|slower| (0..slower).map(move |faster| (faster, slower)));
            let in_panels = all.filter(|(a, b)| a % panels == b % panels).map(|(a, b)| (group[a], group[b]));
            in_panels.filter(|(faster, slower)| slower.time > 1.01 * faster.time).collect::<Vec<_>>()
        };
        let groups: Vec<_> =
            runs.chunk_by(|a, b| a.group == b.group).map(of_group).filter(|pairs| !pairs.is_empty()).collect();
        let mut weighted = Vec::new();
        for pairs in &groups {
            let weight = 2.0 / (groups.len() * pairs.len()) as f64;
            weighted.extend(pairs.iter().map(|&(a, b)| (a, b, weight * (b.time / a.time).ln().min(1.0))));
        }
        weighted
    }

    fn expected_loss(runs: &[Run], loss: Loss, values: [f64; 3]) -> f64 {
        let predicted = |run: &Run| time(values, run.x, run.y);
        let mean = |of: &dyn Fn(&Run) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
        let residual = |run: &Run| (predicted(run) / run.time).ln();
        let divergence = |(faster, slower, weight): (Run, Run, f64)| {
            let p = (predicted(&slower) / predicted(&faster)).ln() / 0.03;
            let m = (slower.time / faster.time).ln() / 0.03;
            weight * (p.hypot(1.0) - (1.0 + p * m) / m.hypot(1.0))
        };
        let rank: f64 = pairs(runs).into_iter().map(divergence).sum();
        match loss {
            Loss::Robust => mean(&|run| residual(run).hypot(0.05) - 0.05) + rank,
            Loss::Log => mean(&|run| residual(run).powi(2) / 0.1) + rank,
            Loss::Squared => mean(&|run| (predicted(run) - run.time).powi(2) / 0.1) / mean(&|run| run.time.powi(2)),
        }
    }

    /// The derivative of `of` along one axis.
    fn central_difference(point: &[f64], axis: usize, of: impl Fn(&[f64]) -> f64) -> f64 {
        const STEP: f64 = 1e-6;
        let [below, above] = [-STEP, STEP].map(|step| {
            let mut point = point.to_vec();
            point[axis] += step;
            of(&point)
        });
        (above - below) / (2.0 * STEP)
    }

    #[test]
    fn the_loss_is_the_manuals_formula() {
        // The second is more than one parallel job.
        for sizes in [&SIZES[..], &[23; 400]] {
            let runs = runs(sizes, 0.1, |x, y| time(TRUTH, x, y));
            for (loss, order) in LOSSES.into_iter().flat_map(|loss| [(loss, Order::Value), (loss, Order::Curvature)]) {
                let found = with_objective(&runs, loss, |objective| objective.sums(&ELSEWHERE, order).total());
                assert_close(found, expected_loss(&runs, loss, ELSEWHERE), 1e-11);
            }
        }
    }

    #[test]
    fn the_objective_is_the_manuals_j() {
        let runs = runs(&SIZES, 0.1, |x, y| time(TRUTH, x, y));
        let loss = expected_loss(&runs, Loss::Robust, ELSEWHERE);
        let penalty = |(value, prior): (f64, f64)| {
            let z = ((100.0 * value / prior).asinh() - 100f64.asinh()) / 0.9;
            31.0 * (z * z / 30.0).ln_1p()
        };
        let penalty: f64 = ELSEWHERE.into_iter().zip([1.0, 2.0, 1.0]).map(penalty).sum();
        let found = with_objective(&runs, Loss::Robust, |objective| {
            objective.at(&objective.program.space.point(&ELSEWHERE)).unwrap().value
        });
        assert_close(found, runs.len() as f64 * (loss.ln() + loss / 0.25) + penalty, 1e-11);
    }

    #[test]
    fn the_solvers_gradient_matches_central_differences() {
        let runs = runs(&SIZES, 0.1, |x, y| time(TRUTH, x, y));
        for (loss, softness) in LOSSES.into_iter().flat_map(|loss| [(loss, 0.0), (loss, 0.04)]) {
            with_objective(&runs, loss, |objective| {
                let (objective, point) =
                    (Objective { softness, ..objective }, objective.program.space.point(&ELSEWHERE));
                for (axis, &found) in objective.at(&point).unwrap().gradient.iter().enumerate() {
                    assert_close(found, central_difference(&point, axis, |at| objective.at(at).unwrap().value), 1e-6);
                }
            });
        }
    }

    #[test]
    fn where_every_run_fits_exactly_the_curvature_is_the_hessian() {
        let runs = runs(&SIZES, 0.0, |x, y| time(TRUTH, x, y));
        for loss in LOSSES {
            with_objective(&runs, loss, |objective| {
                let point = objective.program.space.point(&TRUTH);
                let curvature = objective.data_loss(&point).curvature;
                for (row, column) in (0..3).flat_map(|row| (0..3).map(move |column| (row, column))) {
                    let expected = central_difference(&point, row, |at| objective.data_loss(at).gradient[column]);
                    let scale = (curvature[(row, row)] * curvature[(column, column)]).sqrt();
                    assert!((curvature[(row, column)] - expected).abs() < 1e-6 * scale, "{loss:?} at {row}, {column}");
                }
            });
        }
    }

    #[test]
    fn away_from_the_fit_the_curvature_is_that_of_reweighted_least_squares() {
        let runs = runs(&SIZES, 0.1, |x, y| time(TRUTH, x, y));
        let log_time = |run: &Run, values: &[f64]| time(values.try_into().unwrap(), run.x, run.y).ln();
        let residual = |run: &Run| log_time(run, &ELSEWHERE) - run.time.ln();
        let jacobian =
            |run: &Run| DVector::from_fn(3, |axis, _| central_difference(&ELSEWHERE, axis, |at| log_time(run, at)));
        let mut expected = DMatrix::zeros(3, 3);
        for run in &runs {
            expected += jacobian(run) * jacobian(run).transpose() / residual(run).hypot(0.05) / runs.len() as f64;
        }
        for (faster, slower, weight) in pairs(&runs) {
            let m = (slower.time / faster.time).ln() / 0.03;
            let p = m + (residual(&slower) - residual(&faster)) / 0.03;
            let difference = (jacobian(&slower) - jacobian(&faster)) / 0.03;
            expected += weight * (p / p.hypot(1.0) - m / m.hypot(1.0)) / (p - m) * &difference * difference.transpose();
        }
        let sums = with_objective(&runs, Loss::Robust, |objective| objective.sums(&ELSEWHERE, Order::Curvature));
        let found = DMatrix::from_fn(3, 3, |row, column| sums.curvature_at(row, column));
        assert!((&found - &expected).norm() < 1e-7 * expected.norm(), "{found} is not {expected}");
    }

    #[test]
    fn a_prediction_that_is_no_time_gives_no_loss() {
        with_objective(&runs(&SIZES, 0.1, |x, y| time(TRUTH, x, y)), Loss::Robust, |objective| {
            assert!(objective.sums(&[-100.0, 1.0, 1.0], Order::Curvature).total().is_nan());
        });
    }
}
