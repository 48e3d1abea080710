//! What a fit minimises. With `r = ln(predicted / measured)` for each of `n` runs:
//!
//! ```text
//! error = mean over runs of  sqrt(r² + δ²) - δ
//! rank  = mean over groups of the mean over untied pairs of  min(|m|, 1) * D(p / τ, m / τ)
//! L     = error + rank_weight * rank
//! t     = (ν + 1) * ln(1 + z² / ν)
//! J     = n * (ln(L) + L / c) + prior_weight * Σ -2 ln(exp(-t / 2) + exp(-C / 2))
//! ```
//!
//! `p` and `m` are a pair's predicted and measured log differences, and `D` is the Bregman
//! divergence of `sqrt(1 + x²)`. Like the logistic ranking loss, it grows linearly for a pair in
//! the wrong order and hardly at all for one that is clearly in the right order. Unlike it, it is
//! least at `p = m`, so it does not push correctly ordered pairs apart. The search chooses the
//! scale τ, or leaves the ranking term out: see `pair_scale.rs`.
//!
//! `J` is in units of χ², and is a card's `search.objective`. `n ln(L)` is minus twice a
//! log-likelihood whose noise is estimated from the residuals, so the priors count for less the
//! better the model fits, and for nothing on exact runs. `n L / c` stops them from holding back a fit
//! that is still far off. `t` is minus twice the log density of Student's t with ν degrees of
//! freedom, where `z` is a coefficient's distance from its prior, over that prior's spread. It is mixed with a
//! flat density, for a prior that is plainly wrong, so that no prior costs more than C.
//!
//! Where the runs have several noise levels, `L` is the geometric mean of each one's: see `noise.rs`.

use std::cell::RefCell;

use rayon::prelude::*;

use super::kernel::{self, Scratch, Weights};
use super::noise::{ClassLoss, ROBUST_SCALE, loss_of_error, mean_loss};
use super::packed::{Job, NoiseClass, PackedRuns, Totals};
use super::program::{Layout, Program};
use super::ranking::PairCost;
use super::solver::Quadratic;
use super::sums::Sums;
use super::total_outputs::TotalOutputs;
use crate::engine::tape::Tape;
use crate::engine::vector::Machine;
use crate::settings::{Loss, Settings};

/// c: the error loss of runs that are all about 35% off, `sqrt(ln(1.35)² + δ²) - δ`.
const FAR_LOSS: f64 = 0.25;
/// ν: the penalty is close to a normal prior's until `z² = ν`, which is over a hundredfold off.
const PRIOR_FREEDOM: f64 = 30.0;
/// C, the χ² that it costs to take a prior for plainly wrong, is this for each run. Few runs hold little
/// evidence, and could not otherwise overrule a prior that makes them miss by far.
const WRONG_PRIOR_COST: f64 = 1.5;
/// The least and greatest C. `t` reaches them at about 13-fold and 500-fold.
const WRONG_PRIOR_COSTS: [f64; 2] = [8.0, 30.0];
/// Keeps the logarithm finite on exact runs; it is the loss of rounding error.
const LEAST_LOSS: f64 = 1e-28;
/// Beyond this many dense axes, a descent takes this many further steps with each curvature.
const MANY_DENSE_AXES: usize = 64;
const CURVATURE_REUSES: usize = 7;

/// How many derivatives an evaluation gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Value,
    Gradient,
    /// The gradient and a Gauss-Newton curvature.
    Curvature,
}

/// The loss over some runs.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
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
        let (tape, layout) = match order {
            _ if self.softness > 0.0 => (&self.program.smooth, &self.program.layout),
            Order::Value => (&self.program.value, &Layout::default()),
            Order::Gradient | Order::Curvature => (&self.program.exact, &self.program.layout),
        };
        let of_class = |class| self.sums_of_class(class, values, order, tape, layout);
        let by_class = match (&self.packed.classes[..], &self.packed.class_weights) {
            ([class], None) => return of_class(class),
            (classes, _) => Vec::from_iter(classes.iter().map(of_class)),
        };
        let weighted =
            |weights: &[f64]| by_class.iter().zip(weights).map(|(sums, &weight)| sums.times(weight)).collect();
        if let Some(weights) = &self.packed.class_weights {
            return Sums::of_parts(layout, weighted(weights));
        }
        let (mean, weights) = self.mean_loss(&by_class);
        let sums = Sums::of_parts(layout, weighted(&weights));
        Sums { error: mean - sums.rank, ..sums }
    }

    /// The slope of `L` in the loss of each noise class.
    pub fn class_weights(&self, values: &[f64]) -> Vec<f64> {
        let of_class = |class| self.loss_of_class(class, values);
        match &self.packed.classes[..] {
            [_] => vec![1.0],
            classes => self.mean_loss(&Vec::from_iter(classes.iter().map(of_class))).1,
        }
    }

    pub(super) fn loss_of_class(&self, class: &NoiseClass, values: &[f64]) -> Sums {
        Self { softness: 0.0, ..*self }.sums_of_class(
            class,
            values,
            Order::Value,
            &self.program.value,
            &Layout::default(),
        )
    }

    fn mean_loss(&self, by_class: &[Sums]) -> (f64, Vec<f64>) {
        let of_class = |(class, sums): (&NoiseClass, &Sums)| ClassLoss {
            share: class.totals.observations as f64 / self.packed.observations as f64,
            loss: sums.total() + class.least_loss,
            ceiling: class.ceiling,
        };
        mean_loss(&Vec::from_iter(self.packed.classes.iter().zip(by_class).map(of_class)))
    }

    fn sums_of_class(&self, class: &NoiseClass, values: &[f64], order: Order, tape: &Tape, layout: &Layout) -> Sums {
        let Self { packed, settings, .. } = *self;
        let Totals { observations, ranked_groups, mean_square_time } = class.totals;
        let weights = Weights {
            loss: settings.loss,
            error: 1.0 / observations as f64,
            pairs: PairCost {
                weight: settings.rank_weight / ranked_groups.max(1) as f64,
                tie: libm::log1p(settings.tie),
                per_scale: packed.pair_scale.map_or(0.0, f64::recip),
            },
            per_time: mean_square_time.sqrt().recip(),
        };
        let params = [values, &[self.softness]].concat();
        let width = tape.inputs().len();
        let prepare = || (Machine::new(tape, &params), Scratch::new(layout));
        let sum_job = |(machine, scratch): &mut (Machine, Scratch), job: &Job| {
            let mut sums = Sums::zero(layout);
            if order == Order::Gradient {
                sums.dense.clear();
            }
            if job.parts.is_empty() {
                for (block, targets) in job.targets.iter().enumerate() {
                    let outputs = machine.run(&job.inputs[block * width..][..width]);
                    kernel::add_block(outputs, layout, targets, weights, scratch, &mut sums);
                }
            } else {
                let totals = TotalOutputs::new(tape, machine, &job.inputs, &job.parts);
                kernel::add_block(totals.outputs(), layout, &job.targets[0], weights, scratch, &mut sums);
            }
            scratch.finish(&mut sums);
            sums
        };
        let mut sums = match &packed.jobs[class.jobs.clone()] {
            [job] => sum_job(&mut prepare(), job),
            jobs => Sums::of_parts(layout, jobs.par_iter().map_init(prepare, sum_job).collect()),
        };
        if class.scatter > 0.0 {
            sums.error += loss_of_error((class.scatter / observations as f64 / mean_square_time).sqrt());
        }
        sums
    }

    /// `L` near the coefficients `values`, with derivatives in those that have an axis.
    pub fn data_loss(&self, values: &[f64]) -> Quadratic {
        let sums = self.sums(values, Order::Curvature);
        Quadratic {
            value: sums.total(),
            curvature: sums.curvature(&self.program.layout),
            gradient: sums.gradient.into(),
        }
    }

    /// `J` near a point; `None` where it is not finite.
    pub fn at(&self, point: &[f64]) -> Option<Quadratic> {
        self.with_priors(point, self.data_loss(&self.program.space.values(point)))
    }

    /// The same at the points of one descent. With many dense axes, the curvature of `L` takes most of the time and changes
    /// slowly, so it serves for several steps, as in Shamanskii's method.
    pub(super) fn along_descent(&self) -> impl Fn(&[f64]) -> Option<Quadratic> {
        let earlier = RefCell::new(Vec::new());
        move |point| {
            let values = self.program.space.values(point);
            let mut earlier = earlier.borrow_mut();
            let Some(curvature) = earlier.pop() else {
                let loss = self.data_loss(&values);
                if self.program.layout.dense.len() > MANY_DENSE_AXES && loss.curvature.diagonal.sum().is_finite() {
                    earlier.resize(CURVATURE_REUSES, loss.curvature.clone());
                }
                return self.with_priors(point, loss);
            };
            let sums = self.sums(&values, Order::Gradient);
            self.with_priors(point, Quadratic { value: sums.total(), gradient: sums.gradient.into(), curvature })
        }
    }

    fn with_priors(&self, point: &[f64], data_loss: Quadratic) -> Option<Quadratic> {
        let (space, Quadratic { value: loss, mut gradient, mut curvature }) = (&self.program.space, data_loss);
        let (mut value, dj_dl) = self.misfit(loss);
        let slopes: Vec<_> = space.axes.iter().zip(point).map(|(axis, &at)| axis.slope(at)).collect();
        gradient.iter_mut().zip(&slopes).for_each(|(entry, slope)| *entry *= slope * dj_dl);
        curvature.scale(&slopes.iter().map(|slope| slope * dj_dl.sqrt()).collect::<Vec<_>>());
        let cost_if_wrong = self.cost_of_wrong_prior();
        for (axis, (at, centre)) in point.iter().zip(self.centres).enumerate() {
            let (penalty, prior_curvature) = prior_penalty(at - centre, space.axes[axis].spread, cost_if_wrong);
            let weight = self.settings.prior_weight;
            value += weight * penalty;
            gradient[axis] += weight * prior_curvature * (at - centre);
            curvature.diagonal[axis] += weight * prior_curvature;
        }
        (value.is_finite() && curvature.diagonal.sum().is_finite() && gradient.sum().is_finite()).then_some(Quadratic {
            value,
            gradient,
            curvature,
        })
    }

    /// `J` alone, which costs less; infinite where it is not finite.
    pub(super) fn value_at(&self, point: &[f64]) -> f64 {
        let loss = self.sums(&self.program.space.values(point), Order::Value).total();
        let cost_if_wrong = self.cost_of_wrong_prior();
        let distances = point.iter().zip(self.centres).map(|(at, centre)| at - centre).zip(&self.program.space.axes);
        let penalties = distances.map(|(distance, axis)| prior_penalty(distance, axis.spread, cost_if_wrong).0);
        let value = self.misfit(loss).0 + self.settings.prior_weight * penalties.sum::<f64>();
        if value.is_finite() { value } else { f64::INFINITY }
    }

    /// The runs' part of `J` at the loss `L`, and its slope in `L`.
    fn misfit(&self, loss: f64) -> (f64, f64) {
        let (count, loss) = (self.packed.observations as f64, loss + LEAST_LOSS);
        (count * (libm::log(loss) + loss / FAR_LOSS), count * (1.0 / loss + 1.0 / FAR_LOSS))
    }

    /// C. Runs that the coefficients can pass through say nothing against a prior.
    fn cost_of_wrong_prior(&self) -> f64 {
        let (count, [least, most]) = (self.packed.observations, WRONG_PRIOR_COSTS);
        if count > self.centres.len() { (WRONG_PRIOR_COST * count as f64).clamp(least, most) } else { most }
    }
}

/// The penalty at a distance from the prior, and its slope over that distance, which stands in for its curvature.
fn prior_penalty(distance: f64, spread: f64, cost_if_wrong: f64) -> (f64, f64) {
    let z = distance / spread;
    let if_right = (PRIOR_FREEDOM + 1.0) * libm::log1p(z * z / PRIOR_FREEDOM);
    let curvature_if_right = 2.0 * (PRIOR_FREEDOM + 1.0) / (PRIOR_FREEDOM + z * z) / (spread * spread);
    let odds_of_wrong = libm::exp(0.5 * (if_right - cost_if_wrong));
    (if_right - 2.0 * libm::log1p(odds_of_wrong), curvature_if_right / (1.0 + odds_of_wrong))
}

/// The rise above `least` that moves the errors as far as `rise` would, were the loss quadratic. The two
/// agree for a small rise. For a large one the robust loss grows only linearly, and would allow far more.
pub fn equivalent_rise(loss: Loss, least: f64, rise: f64) -> f64 {
    let hypotenuse = ROBUST_SCALE + least;
    if loss == Loss::Robust { (hypotenuse * (hypotenuse + 2.0 * rise)).sqrt() - hypotenuse } else { rise }
}

/// Whether a fit may have a ranking term; plain least squares never does.
pub fn may_rank(settings: &Settings) -> bool {
    settings.rank_weight > 0.0 && settings.loss != Loss::Squared
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;
    use crate::learn::fit::fitter::Fitter;
    use crate::learn::fit::testing::{Run, assert_close, input, runs};
    use crate::progress::UNMONITORED;
    use crate::runs::selection::Selection;

    const PREDICT: &str = "a + max(b * x, y ^ c)";
    const FILE: &str = "group = ['g']\ncoefficients = { a.prior = 1, b.prior = 2, c.prior = 1 }";
    const SCALE: f64 = 0.12;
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
        check(fitter.objective(&fitter.pack(&Selection::all(&input.runs), Some(SCALE))))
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
            let p = (predicted(&slower) / predicted(&faster)).ln() / SCALE;
            let m = (slower.time / faster.time).ln() / SCALE;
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
            -2.0 * ((1.0 + z * z / 30.0).powf(-15.5) + (-15f64).exp()).ln()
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
                let curvature = objective.data_loss(&TRUTH).curvature.to_dense();
                for (row, column) in (0..3).flat_map(|row| (0..3).map(move |column| (row, column))) {
                    let expected = central_difference(&TRUTH, row, |at| objective.data_loss(at).gradient[column]);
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
            let m = (slower.time / faster.time).ln() / SCALE;
            let p = m + (residual(&slower) - residual(&faster)) / SCALE;
            let difference = (jacobian(&slower) - jacobian(&faster)) / SCALE;
            expected += weight * (p / p.hypot(1.0) - m / m.hypot(1.0)) / (p - m) * &difference * difference.transpose();
        }
        let found =
            with_objective(&runs, Loss::Robust, |objective| objective.data_loss(&ELSEWHERE).curvature.to_dense());
        assert!((&found - &expected).norm() < 1e-7 * expected.norm(), "{found} is not {expected}");
    }

    #[test]
    fn a_prior_costs_less_than_being_wrong_and_its_slope_is_the_derivative() {
        for distance in [0.3, -2.0, 6.0, 9.0] {
            let (penalty, curvature) = prior_penalty(distance, 0.9, 30.0);
            assert!(penalty < 30.0);
            assert_close(
                curvature * distance,
                central_difference(&[distance], 0, |at| prior_penalty(at[0], 0.9, 30.0).0),
                1e-5,
            );
        }
        assert_close(prior_penalty(300.0, 0.9, 30.0).0, 30.0, 1e-9);
    }

    #[test]
    fn the_equivalent_rise_is_the_robust_loss_of_the_same_error() {
        assert_close(equivalent_rise(Loss::Robust, 0.0, loss_of_error(0.9)), 0.9f64.hypot(0.05) - 0.05, 1e-12);
        assert_close(equivalent_rise(Loss::Robust, 0.3, 1e-6), 1e-6, 1e-5);
    }

    #[test]
    fn many_levels_give_the_derivatives_of_a_coefficient_for_each() {
        // The second is more than one parallel job. Levels vary within a group, and every run has one.
        for sizes in [&SIZES[..], &[23; 200]] {
            let mut runs = runs(sizes, 0.1, |x, y| time(TRUTH, x, y));
            runs.iter_mut().zip((10..22).cycle()).for_each(|(run, level)| run.y = f64::from(level));
            let each = |name: &str| (10..22).map(|y| format!("(y == {y}) * {name}{y}")).collect::<Vec<_>>().join(" + ");
            let declared = |name: &str| (10..22).map(|y| format!("{name}{y}.prior = 1\n")).collect::<String>();
            let spelled_out = format!("{} + max(b * x, ({}) * y)", each("a"), each("c"));
            let forms = [
                ("a + max(b * x, c * y)", "a = { prior = 1, per = 'y' }\nb.prior = 1\nc = { prior = 1, per = 'y' }"),
                (&spelled_out, &format!("{}b.prior = 1\n{}", declared("a"), declared("c"))),
            ];
            let values: Vec<_> =
                (0..25).map(|index| if index == 12 { 3.0 } else { 0.5 + 0.03 * f64::from(index) }).collect();
            let [(sparse, families), (dense, _)] = forms.map(|(predict, coefficients)| {
                let input = input(predict, &format!("group = ['g']\n[coefficients]\n{coefficients}"), &runs);
                let fitter = Fitter::new(&input, &Settings::default(), &UNMONITORED).unwrap();
                let packed = fitter.pack(&Selection::all(&input.runs), Some(SCALE));
                (fitter.objective(&packed).data_loss(&values), fitter.program.layout.sparse.len())
            });
            assert_eq!(families, 2);
            assert!((sparse.gradient - &dense.gradient).norm() < 1e-10 * dense.gradient.norm());
            let dense = dense.curvature.to_dense();
            assert!((sparse.curvature.to_dense() - &dense).norm() < 1e-10 * dense.norm());
        }
    }

    #[test]
    fn a_prediction_that_is_no_time_gives_no_loss() {
        with_objective(&runs(&SIZES, 0.1, |x, y| time(TRUTH, x, y)), Loss::Robust, |objective| {
            assert!(objective.sums(&[-100.0, 1.0, 1.0], Order::Curvature).total().is_nan());
        });
    }
}
