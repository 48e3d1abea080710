//! Finishes a descent that stalled at a kink, by a proximal bundle method.
//!
//! Where a run sits on the kink of a `max`, the gradient of either side points across it, so
//! Levenberg-Marquardt stalls whether or not the point is a minimum. A bundle holds the tangent
//! planes of nearby points too. Their best convex combination points along the kink, and vanishes
//! only at a minimum.

use nalgebra::{DMatrix, DVector};

use super::curvature::System;
use super::solver::{Function, Minimum, NEGLIGIBLE_REDUCTION, Quadratic, Stop, newton_system};
use crate::progress::Monitor;

/// The most evaluations, after which the descent stays stalled.
const MOST_EVALUATIONS: usize = 300;
/// A step is taken if it gives this share of the predicted reduction (Armijo's condition).
const SUFFICIENT_REDUCTION: f64 = 0.1;
/// A rejected step's plane joins the bundle if it removes this share of the predicted reduction.
const SUFFICIENT_CUT: f64 = 0.5;

/// Goes on from a stalled descent. It has converged if the bundle predicts a negligible reduction.
pub(super) fn finish(function: Function, bounds: &[(f64, f64)], stalled: Minimum, monitor: &Monitor) -> Minimum {
    let mut minimum = stalled;
    let mut bundle = function(&minimum.point).and_then(|here| Bundle::new(&here, &minimum.point, bounds));
    let mut length = 1.0;
    for _ in 0..MOST_EVALUATIONS {
        let Some(planes) = bundle.as_mut().filter(|_| !monitor.is_cancelled()) else { break };
        if planes.predicted_reduction < NEGLIGIBLE_REDUCTION {
            return Minimum { stop: Stop::Converged, ..minimum };
        }
        let mut point = minimum.point.clone();
        for (&axis, step) in planes.free.iter().zip(&planes.step) {
            point[axis] = (point[axis] + length * step).clamp(bounds[axis].0, bounds[axis].1);
        }
        let sufficient = minimum.value - SUFFICIENT_REDUCTION * length * planes.predicted_reduction;
        match function(&point) {
            Some(there) if there.value < sufficient => {
                bundle = Bundle::new(&there, &point, bounds);
                (minimum.point, minimum.value) = (point, there.value);
                length = 1.0;
            }
            Some(there) if planes.try_add(&minimum, &point, &there) => length = 1.0,
            _ => length /= 4.0,
        }
    }
    minimum
}

/// Tangent planes near one point, and the step that they agree on.
struct Bundle {
    /// The axes that no bound holds.
    free: Vec<usize>,
    curvature: System,
    /// Each plane's gradient in the free axes.
    gradients: Vec<DVector<f64>>,
    /// The Newton step of each plane alone.
    steps: Vec<DVector<f64>>,
    /// How far each plane is from the function at the point: its linearisation error.
    errors: Vec<f64>,
    /// The planes' convex combination.
    weights: Vec<f64>,
    step: DVector<f64>,
    predicted_reduction: f64,
}

impl Bundle {
    fn new(here: &Quadratic, point: &[f64], bounds: &[(f64, f64)]) -> Option<Self> {
        let (free, curvature) = newton_system(here, point, bounds)?;
        let gradient = here.gradient.select_rows(&free);
        let step = -curvature.solve(&gradient);
        let predicted_reduction = -0.5 * gradient.dot(&step);
        let (gradients, steps, errors, weights) = (vec![gradient], vec![step.clone()], vec![0.0], vec![1.0]);
        Some(Self { free, curvature, gradients, steps, errors, weights, step, predicted_reduction })
    }

    /// Adds the plane at `point`, unless it says too little against the present step.
    fn try_add(&mut self, centre: &Minimum, point: &[f64], there: &Quadratic) -> bool {
        let gradient = there.gradient.select_rows(&self.free);
        let offset =
            DVector::from_iterator(self.free.len(), self.free.iter().map(|&axis| point[axis] - centre.point[axis]));
        // The size, since the loss is not convex.
        let error = (centre.value - there.value + gradient.dot(&offset)).abs();
        if gradient.dot(&self.step) - error < -(1.0 - SUFFICIENT_CUT) * self.predicted_reduction {
            return false;
        }
        self.steps.push(-self.curvature.solve(&gradient));
        self.gradients.push(gradient);
        self.errors.push(error);
        self.weights.push(0.0);
        self.combine();
        true
    }

    /// Finds the weights that predict the least reduction, which is the dual of finding the best step.
    fn combine(&mut self) {
        let gradients = DMatrix::from_columns(&self.gradients);
        let steps = DMatrix::from_columns(&self.steps);
        let (products, errors) = (-gradients.tr_mul(&steps), DVector::from_column_slice(&self.errors));
        let weights = minimise_on_simplex(&products, &errors, DVector::from_column_slice(&self.weights));
        self.predicted_reduction = 0.5 * weights.dot(&(&products * &weights)) + errors.dot(&weights);
        self.step = steps * &weights;
        self.weights = weights.data.into();
    }
}

/// Minimises `w' Q w / 2 + c' w` over weights that sum to 1, by moving weight between the pair whose
/// slopes differ most: sequential minimal optimisation. Stopping early only overstates the minimum.
fn minimise_on_simplex(q: &DMatrix<f64>, c: &DVector<f64>, mut weights: DVector<f64>) -> DVector<f64> {
    let mut slopes = q * &weights + c;
    for _ in 0..100 * weights.len() {
        let to = slopes.imin();
        let used = (0..weights.len()).filter(|&index| weights[index] > 0.0);
        let Some(from) = used.max_by(|&a, &b| slopes[a].total_cmp(&slopes[b])) else { break };
        let gap = slopes[from] - slopes[to];
        if gap < 0.01 * NEGLIGIBLE_REDUCTION {
            break;
        }
        let curvature = (q[(to, to)] + q[(from, from)] - 2.0 * q[(to, from)]).max(0.0);
        let moved = (gap / curvature).min(weights[from]);
        weights[to] += moved;
        weights[from] -= moved;
        slopes += moved * (q.column(to) - q.column(from));
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::curvature::Curvature;
    use crate::learn::fit::solver::{Effort, minimise};
    use crate::progress::UNMONITORED;

    const FREE: [(f64, f64); 2] = [(-100.0, 100.0); 2];

    /// `(x - 3)² + (y - 1)² + 50 |x - y|`, which is 2 at its minimum, (2, 2), on the kink.
    fn kinked(at: &[f64]) -> Option<Quadratic> {
        let (x, y, side) = (at[0], at[1], 50.0 * (at[0] - at[1]).signum());
        Some(Quadratic {
            value: (x - 3.0).powi(2) + (y - 1.0).powi(2) + side * (x - y),
            gradient: DVector::from_vec(vec![2.0 * (x - 3.0) + side, 2.0 * (y - 1.0) - side]),
            curvature: Curvature::from_dense(&(DMatrix::identity(2, 2) * 2.0)),
        })
    }

    fn stalled_then_finished(function: Function, start: [f64; 2]) -> (Minimum, Minimum) {
        let stalled = minimise(
            function,
            FREE.into(),
            start.into(),
            Effort { tolerance: 1e-6, iterations: 500, confirms: true },
            &UNMONITORED,
        );
        assert_eq!(stalled.stop, Stop::Stalled);
        (stalled.clone(), finish(function, &FREE, stalled, &UNMONITORED))
    }

    #[test]
    fn a_minimum_on_a_kink_is_confirmed_and_not_moved() {
        let (_, finished) = stalled_then_finished(&kinked, [2.0, 2.0]);
        assert_eq!((finished.stop, finished.point), (Stop::Converged, vec![2.0, 2.0]));
    }

    #[test]
    fn a_stall_on_a_kink_goes_on_along_it_to_the_minimum() {
        let (stalled, finished) = stalled_then_finished(&kinked, [-1.0, -1.0]);
        assert!(stalled.value > 10.0, "{stalled:?}");
        assert!(finished.stop == Stop::Converged && finished.value < 2.0 + NEGLIGIBLE_REDUCTION, "{finished:?}");
    }

    #[test]
    fn a_stall_that_no_kink_explains_stays_a_stall() {
        let not_finite_ahead = |at: &[f64]| kinked(at).filter(|_| at[0] + at[1] <= -2.0);
        let wrong_slope = |at: &[f64]| kinked(at).map(|here| Quadratic { gradient: -&here.gradient, ..here });
        assert_eq!(stalled_then_finished(&not_finite_ahead, [-1.0, -1.0]).1.stop, Stop::Stalled);
        assert_eq!(stalled_then_finished(&wrong_slope, [-1.0, 5.0]).1.stop, Stop::Stalled);
    }
}
