//! Levenberg-Marquardt within bounds, as an argmin solver.
//!
//! argmin's own solvers have no bounds, and their line searches no limit. This one makes a single
//! evaluation an iteration, and takes a point where the loss is not finite as a step too long, so
//! it always ends and cannot fail.

use argmin::core::{Error, Executor, IterState, KV, Problem, Solver, State, TerminationReason, TerminationStatus};
use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use super::curvature::{Curvature, System};
use crate::progress::Monitor;

/// The longest move of one coordinate in one step: a factor of seven.
const LONGEST_STEP: f64 = 2.0;
/// A step shorter than this in every coordinate changes no digit that a card holds.
const SHORTEST_STEP: f64 = 1e-10;
/// The first damping, as a share of the curvature: Marquardt's usual choice.
const LIGHT_DAMPING: f64 = 1e-3;
/// The small steps in a row that end a descent. One may only mean heavy damping, which the next would have eased.
const SMALL_STEPS: u32 = 2;
/// Beyond this a step is lost in the rounding of the point.
const RUNAWAY_DAMPING: f64 = 1e15;
/// A fall in χ² that no tolerance needs to go on for: a third of a standard error.
pub(super) const NEGLIGIBLE_REDUCTION: f64 = 0.1;

/// The χ² for each squared unit of a coordinate that the test for a minimum adds to the curvature. Where
/// there is no other, it makes a slope of 0.2 a unit predict [`NEGLIGIBLE_REDUCTION`].
const PROXIMAL_CURVATURE: f64 = 0.2;
/// The share of its own diagonal that it adds too, for the rounding error of a singular matrix.
const LEAST_DAMPING: f64 = 1e-13;
/// What the damping is divided by when it, and not a minimum, has made the steps small.
const DAMPING_RELIEF: f64 = 100.0;

/// A function near a point, to second order.
#[derive(Clone, Debug)]
pub struct Quadratic {
    pub value: f64,
    pub gradient: DVector<f64>,
    pub curvature: Curvature,
}

/// Why a search stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// No step lowers the loss by enough to matter.
    Converged,
    /// The loss was still falling at the limit on iterations.
    IterationLimit,
    /// The loss or its slope was not finite at the start.
    NotFinite,
    /// No step lowers the loss, though its slope says that one should.
    Stalled,
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "stopped at the limit on iterations",
            Self::NotFinite => "stopped where the model has no finite slope",
            Self::Stalled => "stalled before reaching a minimum",
        })
    }
}

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// A reduction, in units of χ², too small to go on for.
    pub tolerance: f64,
    pub iterations: u64,
    /// Whether to test that small steps mean a minimum. Without the test, the reason for stopping is a guess.
    pub confirms: bool,
}

#[derive(Clone, Debug)]
pub struct Minimum {
    pub point: Vec<f64>,
    pub value: f64,
    pub stop: Stop,
}

impl Minimum {
    /// A point with no finite value, which loses to any other.
    pub fn unevaluated(point: Vec<f64>) -> Self {
        Self { point, value: f64::INFINITY, stop: Stop::NotFinite }
    }
}

type Iterate = IterState<Vec<f64>, (), (), (), (), f64>;

struct LevenbergMarquardt<'m> {
    function: Function<'m>,
    monitor: &'m Monitor<'m>,
    bounds: Vec<(f64, f64)>,
    effort: Effort,
    point: Vec<f64>,
    here: Quadratic,
    damping: f64,
    /// What the damping is multiplied by at the next rejected step.
    growth: f64,
    /// Steps in a row whose predicted reduction was below the tolerance.
    small_steps: u32,
}

/// A function to minimise, to second order; `None` where it is not finite.
pub(super) type Function<'f> = &'f dyn Fn(&[f64]) -> Option<Quadratic>;

/// Descends from `start`, within `bounds`. Once cancelled it returns at once, with no minimum.
pub(super) fn minimise(
    function: Function,
    bounds: Vec<(f64, f64)>,
    start: Vec<f64>,
    effort: Effort,
    monitor: &Monitor,
) -> Minimum {
    let Some(here) = (!monitor.is_cancelled()).then(|| function(&start)).flatten() else {
        return Minimum::unevaluated(start);
    };
    let solver = LevenbergMarquardt {
        function,
        monitor,
        bounds,
        effort,
        point: start,
        here,
        damping: LIGHT_DAMPING,
        growth: 2.0,
        small_steps: 0,
    };
    let run = Executor::new((), solver).configure(|state| state.max_iters(effort.iterations)).timer(false).run();
    let result = run.expect("the solver returns no errors");
    let stop = match result.state.get_termination_reason() {
        Some(TerminationReason::SolverConverged)
            if result.solver.is_minimum_within(effort.tolerance.max(NEGLIGIBLE_REDUCTION)) =>
        {
            Stop::Converged
        }
        Some(TerminationReason::SolverConverged) => Stop::Stalled,
        _ => Stop::IterationLimit,
    };
    Minimum { value: result.solver.here.value, point: result.solver.point, stop }
}

/// The axes that no bound holds, and the system that gives their Newton step. Marquardt's damping would
/// hide a long valley, whose curvature is far below that of its walls, so this has next to none.
pub(super) fn newton_system(here: &Quadratic, point: &[f64], bounds: &[(f64, f64)]) -> Option<(Vec<usize>, System)> {
    let bound_ahead = |axis: usize| if here.gradient[axis] > 0.0 { bounds[axis].0 } else { bounds[axis].1 };
    let free: Vec<_> = (0..point.len()).filter(|&axis| point[axis] != bound_ahead(axis)).collect();
    let system = here.curvature.system(&free, |entry| entry * (1.0 + LEAST_DAMPING) + PROXIMAL_CURVATURE)?;
    Some((free, system))
}

impl LevenbergMarquardt<'_> {
    /// The damped Newton step. A coordinate that it would take out of bounds, or too far, is held
    /// at its limit while the others are solved for again.
    fn step(&self) -> Option<DVector<f64>> {
        let Quadratic { gradient, curvature, .. } = &self.here;
        let room = |axis: usize| {
            let (low, high) = self.bounds[axis];
            ((low - self.point[axis]).max(-LONGEST_STEP), (high - self.point[axis]).min(LONGEST_STEP))
        };
        let is_blocked = |axis: usize| if gradient[axis] > 0.0 { room(axis).0 == 0.0 } else { room(axis).1 == 0.0 };
        let mut free: Vec<_> = (0..gradient.len()).filter(|&axis| !is_blocked(axis)).collect();
        let mut step = DVector::zeros(gradient.len());
        // Damping by its own curvature alone would let a coefficient with almost none take huge steps.
        let floor = 1e-3 * curvature.diagonal.iter().fold(f64::MIN_POSITIVE, |most, &entry| most.max(entry));
        while !free.is_empty() {
            let slopes = gradient + curvature.times(&step);
            let downhill = DVector::from_fn(free.len(), |row, _| -slopes[free[row]]);
            let solved = curvature.system(&free, |entry| entry + self.damping * (entry + floor))?.solve(&downhill);
            let allowed = |row: usize| solved[row].max(room(free[row]).0).min(room(free[row]).1);
            let (inside, outside): (Vec<_>, Vec<_>) = (0..free.len()).partition(|&row| allowed(row) == solved[row]);
            if outside.is_empty() {
                inside.into_iter().for_each(|row| step[free[row]] = solved[row]);
                break;
            }
            outside.into_iter().for_each(|row| step[free[row]] = allowed(row));
            free = inside.into_iter().map(|row| free[row]).collect();
        }
        Some(step)
    }

    /// How far the quadratic model says that a step lowers the loss.
    fn predicted_reduction(&self, step: &DVector<f64>) -> f64 {
        -step.dot(&(&self.here.gradient + 0.5 * self.here.curvature.times(step)))
    }

    /// Whether the Newton step predicts a reduction of under `tolerance`, or is too short to matter.
    fn is_minimum_within(&self, tolerance: f64) -> bool {
        if !self.effort.confirms {
            return true;
        }
        newton_system(&self.here, &self.point, &self.bounds).is_some_and(|(free, system)| {
            let gradient = self.here.gradient.select_rows(&free);
            let step = system.solve(&gradient);
            step.iter().all(|length| length.abs() < SHORTEST_STEP) || 0.5 * gradient.dot(&step) < tolerance
        })
    }

    /// Takes the step if it lowers the loss, and returns the gain ratio: the reduction over the predicted one.
    fn try_step(&mut self) -> Option<f64> {
        let step = self.step()?;
        let predicted = self.predicted_reduction(&step);
        // A reduction below rounding error cannot be checked.
        let negligible = self.effort.tolerance.max(1e-15 * self.here.value.abs());
        self.small_steps = if predicted.abs() < negligible { self.small_steps + 1 } else { 0 };
        if predicted <= 0.0 {
            return None;
        }
        let moved = |(axis, &(low, high)): (usize, &(f64, f64))| match self.point[axis] + step[axis] {
            at if at < low + 1e-14 => low,
            at if at > high - 1e-14 => high,
            at => at,
        };
        let point: Vec<_> = self.bounds.iter().enumerate().map(moved).collect();
        let there = (self.function)(&point).filter(|there| there.value < self.here.value)?;
        let gain_ratio = (self.here.value - there.value) / predicted;
        (self.point, self.here) = (point, there);
        Some(gain_ratio)
    }
}

impl Solver<(), Iterate> for LevenbergMarquardt<'_> {
    fn name(&self) -> &str {
        "bounded Levenberg-Marquardt"
    }

    fn next_iter(&mut self, _: &mut Problem<()>, state: Iterate) -> Result<(Iterate, Option<KV>), Error> {
        // Nielsen's rule for the damping, allowed to fall faster.
        match self.try_step() {
            Some(gain_ratio) => {
                let surplus = 2.0 * gain_ratio - 1.0;
                self.damping = (self.damping * (1.0 - surplus * surplus * surplus).max(0.1)).max(1e-15);
                self.growth = 2.0;
                if self.small_steps >= SMALL_STEPS && !self.is_minimum_within(self.effort.tolerance) {
                    (self.small_steps, self.damping) = (0, (self.damping / DAMPING_RELIEF).max(1e-15));
                }
            }
            None => {
                self.damping *= 2.0 * self.growth;
                self.growth *= 2.0;
            }
        }
        Ok((state.cost(self.here.value), None))
    }

    fn terminate(&mut self, _: &Iterate) -> TerminationStatus {
        if self.small_steps >= SMALL_STEPS || self.damping > RUNAWAY_DAMPING {
            TerminationStatus::Terminated(TerminationReason::SolverConverged)
        } else if self.monitor.is_cancelled() {
            TerminationStatus::Terminated(TerminationReason::Interrupt)
        } else {
            TerminationStatus::NotTerminated
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::progress::UNMONITORED;

    const TIGHT: Effort = Effort { tolerance: 1e-14, iterations: 500, confirms: true };
    const FREE: (f64, f64) = (-100.0, 100.0);

    /// The sum of squares of some residuals.
    fn squares<const N: usize>(residuals: [f64; N], jacobian: [[f64; 2]; N]) -> Option<Quadratic> {
        let residuals = DVector::from_row_slice(&residuals);
        let jacobian = DMatrix::from_row_slice(N, 2, jacobian.as_flattened());
        let (gradient, curvature) = (2.0 * jacobian.tr_mul(&residuals), 2.0 * jacobian.tr_mul(&jacobian));
        Some(Quadratic { value: residuals.norm_squared(), gradient, curvature: Curvature::from_dense(&curvature) })
    }

    /// The line `a + b x` through (0, 1), (1, 2) and (2, 6), for which the normal equations give 0.5 and 2.5.
    fn line(at: &[f64]) -> Option<Quadratic> {
        squares([at[0] - 1.0, at[0] + at[1] - 2.0, at[0] + 2.0 * at[1] - 6.0], [[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
    }

    fn rosenbrock(at: &[f64]) -> Option<Quadratic> {
        squares([10.0 * (at[1] - at[0] * at[0]), 1.0 - at[0]], [[-20.0 * at[0], 10.0], [-1.0, 0.0]])
    }

    fn solve(function: Function, bounds: [(f64, f64); 2], start: [f64; 2]) -> Minimum {
        minimise(function, bounds.into(), start.into(), TIGHT, &UNMONITORED)
    }

    #[track_caller]
    fn assert_converged_at(minimum: Minimum, expected: [f64; 2]) {
        let is_there = minimum.point.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6);
        assert!(is_there && minimum.stop == Stop::Converged, "{minimum:?}");
    }

    #[test]
    fn linear_least_squares_ends_at_the_normal_equations() {
        assert_converged_at(solve(&line, [FREE; 2], [-30.0, 40.0]), [0.5, 2.5]);
    }

    #[test]
    fn a_coordinate_stops_exactly_on_its_bound_and_the_others_are_solved_for() {
        let minimum = solve(&line, [FREE, (0.0, 2.0)], [0.0, 0.0]);
        assert_eq!(minimum.point[1], 2.0);
        // The mean of y - 2 x.
        assert_converged_at(minimum, [1.0, 2.0]);
        // Σ x y / Σ x².
        assert_converged_at(solve(&line, [(0.0, 0.0), FREE], [0.0, 0.0]), [0.0, 2.8]);
    }

    #[test]
    fn rosenbrocks_valley_is_followed_to_its_minimum() {
        assert_converged_at(solve(&rosenbrock, [FREE; 2], [-1.2, 1.0]), [1.0, 1.0]);
    }

    #[test]
    fn a_valley_far_flatter_than_its_walls_is_followed_to_its_end() {
        let valley = |at: &[f64]| squares([1e5 * (at[0] - at[1]), at[0] + at[1] - 6.0], [[1e5, -1e5], [1.0, 1.0]]);
        let rough = Effort { tolerance: 1e-3, ..TIGHT };
        let minimum = minimise(&valley, vec![FREE; 2], vec![0.0, 0.0], rough, &UNMONITORED);
        assert!(minimum.value < 1e-3 && minimum.stop == Stop::Converged, "{minimum:?}");
    }

    #[test]
    fn a_singular_curvature_still_gives_a_minimum() {
        let sum = |at: &[f64]| squares([at[0] + at[1] - 4.0], [[1.0, 1.0]]);
        assert_converged_at(solve(&sum, [FREE; 2], [0.0, 0.0]), [2.0, 2.0]);
    }

    #[test]
    fn a_step_to_where_nothing_is_finite_is_shortened() {
        // From 2, the Gauss-Newton step for ln(x / 0.1) ends below zero.
        let log =
            |at: &[f64]| squares([(at[0] / 0.1).ln(), at[1]], [[1.0 / at[0], 0.0], [0.0, 1.0]]).filter(|_| at[0] > 0.0);
        assert_converged_at(solve(&log, [FREE; 2], [2.0, 0.0]), [0.1, 0.0]);
    }

    #[test]
    fn the_limit_on_iterations_and_a_start_that_is_not_finite_are_reported() {
        let hurried = Effort { iterations: 3, ..TIGHT };
        let minimum = minimise(&rosenbrock, vec![FREE; 2], vec![-1.2, 1.0], hurried, &UNMONITORED);
        assert_eq!(minimum.stop, Stop::IterationLimit);
        assert_eq!(solve(&|_| None, [FREE; 2], [0.0, 0.0]).stop, Stop::NotFinite);
    }

    #[test]
    fn runaway_damping_is_not_convergence() {
        let finite_only_at_the_start = |at: &[f64]| line(at).filter(|_| at == [0.0, 0.0]);
        let not_finite_near_the_minimum = |at: &[f64]| line(at).filter(|_| at[1] < 1.0);
        let wrong_slope = |at: &[f64]| line(at).map(|here| Quadratic { gradient: -&here.gradient, ..here });
        for function in [&finite_only_at_the_start as Function, &not_finite_near_the_minimum, &wrong_slope] {
            assert_eq!(solve(function, [FREE; 2], [0.0, 0.0]).stop, Stop::Stalled);
        }
    }
}
