//! What the runs alone, with no prior penalty, say about the coefficients near the fit.

use nalgebra::{DMatrix, DVector};

use crate::fit::fitter::Fitter;
use crate::fit::loss::{Order, loss_of_error};
use crate::fit::packed::PackedRuns;

/// An eigenvalue of the correlation form of the curvature under this is rounding error: some
/// combination of coefficients changes no prediction.
const SINGULAR: f64 = 1e-11;
/// A direction is undetermined if this share of its squared length lies in the null space. That is a
/// ten-thousandth of its length, far above the eigenvectors' rounding error.
const IN_NULL_SPACE: f64 = 1e-8;
/// An entry of the null space's projection under this is rounding error, and links no two axes.
const LEAST_LINK: f64 = 1e-7;
/// A partner is named if its covariance is this share of the strongest partner's.
const NOTABLE_PARTNER: f64 = 0.3;
/// No timer resolves less, so exact runs are not taken to prove more.
const LEAST_NOISE: f64 = 1e-5;
/// The noise assumed where there are no runs to spare for measuring it.
const UNKNOWN_NOISE: f64 = 0.2;

pub(crate) struct Information {
    /// The root of each axis's own information; 0 where no run's time moves with it.
    scales: DVector<f64>,
    /// The pseudo-inverse of the information in correlation form.
    inverse: DMatrix<f64>,
    /// The projection onto the directions that change nothing, in the same form.
    null: DMatrix<f64>,
    /// The loss that one unit of χ² costs.
    pub unit_loss: f64,
    pub loss: f64,
}

impl Information {
    pub fn new(fitter: &Fitter, packed: &PackedRuns, point: &[f64]) -> Self {
        let local = fitter.objective(packed).data_loss(point);
        let finite = |entry: f64| if entry.is_finite() { entry } else { 0.0 };
        let roots = local.curvature.diagonal().map(|entry| finite(entry.sqrt()));
        let correlation =
            DMatrix::from_fn(point.len(), point.len(), |a, b| finite(local.curvature[(a, b)] / roots[a] / roots[b]));
        let (mut inverse, mut null, mut rank) = (correlation.scale(0.0), correlation.scale(0.0), 0);
        if !point.is_empty() {
            let eigen = correlation.symmetric_eigen();
            let rebuilt = |weight: fn(f64) -> f64| {
                &eigen.eigenvectors
                    * DMatrix::from_diagonal(&eigen.eigenvalues.map(weight))
                    * eigen.eigenvectors.transpose()
            };
            inverse = rebuilt(|value| if value < SINGULAR { 0.0 } else { 1.0 / value });
            null = rebuilt(|value| f64::from(value < SINGULAR));
            rank = eigen.eigenvalues.iter().filter(|&&value| value >= SINGULAR).count();
        }
        let unit_loss = match packed.runs.saturating_sub(rank) {
            0 => loss_of_error(UNKNOWN_NOISE) / packed.runs as f64,
            spare => local.value.max(loss_of_error(LEAST_NOISE)) / spare as f64,
        };
        Self { scales: roots / (2.0 * unit_loss).sqrt(), inverse, null, unit_loss, loss: local.value }
    }

    /// The rise in χ² at other coefficients; infinite where the model breaks.
    pub fn rise(&self, fitter: &Fitter, packed: &PackedRuns, values: &[f64]) -> f64 {
        let rise = (fitter.objective(packed).sums(values, Order::Value).total() - self.loss) / self.unit_loss;
        if rise.is_nan() { f64::INFINITY } else { rise }
    }

    pub fn moves_a_run(&self, axis: usize) -> bool {
        self.scales[axis] > 0.0
    }

    /// The standard deviation of a figure with these slopes in the axes; infinite if the runs
    /// leave it free.
    pub fn spread_of(&self, slopes: &[f64]) -> f64 {
        if slopes.iter().enumerate().any(|(axis, &slope)| slope != 0.0 && !self.moves_a_run(axis)) {
            return f64::INFINITY;
        }
        let scaled =
            DVector::from_fn(
                slopes.len(),
                |axis, _| if slopes[axis] == 0.0 { 0.0 } else { slopes[axis] / self.scales[axis] },
            );
        let is_free = scaled.dot(&(&self.null * &scaled)) > IN_NULL_SPACE * scaled.norm_squared();
        if is_free { f64::INFINITY } else { scaled.dot(&(&self.inverse * &scaled)).sqrt() }
    }

    /// The standard deviation of one coordinate.
    pub fn spread(&self, axis: usize) -> f64 {
        if self.is_free(axis) { f64::INFINITY } else { self.inverse[(axis, axis)].sqrt() / self.scales[axis] }
    }

    fn is_free(&self, axis: usize) -> bool {
        !self.moves_a_run(axis) || self.null[(axis, axis)] > IN_NULL_SPACE
    }

    /// The axes that can undo any move of this one exactly.
    pub fn exact_partners(&self, axis: usize) -> Vec<usize> {
        let takes_part = |axis: usize| self.moves_a_run(axis) && self.is_free(axis);
        (0..self.scales.len())
            .filter(|&other| {
                other != axis && takes_part(axis) && takes_part(other) && self.null[(axis, other)].abs() > LEAST_LINK
            })
            .collect()
    }

    /// By what factor the other coefficients widen this one's spread.
    pub fn inflation(&self, axis: usize) -> f64 {
        self.inverse[(axis, axis)].sqrt()
    }

    /// The axes that do most to undo a move of this one.
    pub fn near_partners(&self, axis: usize) -> Vec<usize> {
        let others = || (0..self.scales.len()).filter(|&other| other != axis);
        let part = |other: usize| self.inverse[(axis, other)].abs();
        let largest = others().map(part).fold(0.0, f64::max);
        others().filter(|&other| part(other) > NOTABLE_PARTNER * largest).collect()
    }
}
