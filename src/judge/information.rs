//! What the runs alone, with no prior penalty, say about the coefficients near the fit. Slopes and
//! spreads are in the coefficients' own units, so they hold in any coordinates.

use nalgebra::{DMatrix, DVector};

use super::inverse::Inverse;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::loss::Order;
use crate::learn::fit::noise::{UNKNOWN_NOISE, loss_of_error, noise_by_chance};
use crate::learn::fit::packed::PackedRuns;
use crate::parallel;
use crate::runs::selection::Selection;
use crate::stats;
use crate::validation::units::batches_of_problems;

/// A direction is undetermined if this share of its squared length lies in the null space. That is a
/// ten-thousandth of its length, far above the null vectors' rounding error.
const IN_NULL_SPACE: f64 = 1e-8;
/// An entry of the null space's projection under this is rounding error, and links no two axes.
const LEAST_LINK: f64 = 1e-7;
/// A partner is named if its covariance is this share of the strongest partner's.
const NOTABLE_PARTNER: f64 = 0.3;
/// No timer resolves less, so exact runs are not taken to prove more.
const LEAST_NOISE: f64 = 1e-5;

/// The batches of problems whose scatter gives a cluster-robust standard error.
const MOST_BATCHES: usize = 40;

/// The least log error that runs are taken to have.
pub(crate) fn least_noise(spare: usize) -> f64 {
    noise_by_chance(spare).max(LEAST_NOISE)
}

/// The share of some batches' information that is left in a resample which lacks the best of them: as many as one
/// resample in forty lacks, since that is one tail of a 95% interval.
fn dependable_share(information: Vec<f64>) -> f64 {
    let batches = information.len() as f64;
    let lacked = (1..information.len()).take_while(|&lacked| libm::pow(1.0 - lacked as f64 / batches, batches) > 0.025);
    let information = stats::sorted_by(information, |own| -own);
    information[lacked.count()..].iter().sum::<f64>() / information.iter().sum::<f64>()
}

/// What one unit of χ² is on some runs.
#[derive(Clone, Copy)]
pub(crate) struct Likelihood {
    /// The loss at the fit.
    pub loss: f64,
    /// The loss that one unit of χ² costs.
    pub unit_loss: f64,
    /// The observations beyond those that the coefficients use up: the noise's degrees of freedom.
    pub spare: usize,
}

impl Likelihood {
    pub fn new(loss: f64, packed: &PackedRuns, rank: usize) -> Self {
        let spare = packed.observations.saturating_sub(rank);
        let at_noise = |noise: f64| loss_of_error(noise) / packed.observations as f64;
        // The least noise is assumed and not estimated, so it must not be widened by Student's t as well.
        let least = at_noise(least_noise(spare) * stats::Z95 / stats::t95(spare));
        let unit_loss = if spare == 0 { at_noise(UNKNOWN_NOISE) } else { least.max(loss / spare as f64) };
        Self { loss, unit_loss, spare }
    }

    /// The rise in χ² at other coefficients; infinite where the model breaks.
    pub fn rise(&self, fitter: &Fitter, packed: &PackedRuns, values: &[f64]) -> f64 {
        let rise = (fitter.objective(packed).sums(values, Order::Value).total() - self.loss) / self.unit_loss;
        if rise.is_nan() { f64::INFINITY } else { rise }
    }
}

#[derive(Clone)]
pub(crate) struct Information {
    pub likelihood: Likelihood,
    /// The root of each axis's own information; 0 where no run's time moves with it.
    scales: DVector<f64>,
    /// Of the information in correlation form.
    inverse: Inverse,
    /// Student's t for the spare observations.
    pub quantile: f64,
    /// In that form, how far each batch of problems pulls the fit, a batch to a row. They are scaled so
    /// that the root of their sum of squares is half of a 95% interval.
    pulls: DMatrix<f64>,
    /// For each axis, its [`dependable_share`] of the batches' information. It is empty where `pulls` is.
    dependable: Vec<f64>,
}

impl Information {
    pub fn new(fitter: &Fitter, packed: &PackedRuns, values: &[f64]) -> Self {
        let local = fitter.objective(packed).data_loss(values);
        let finite = |entry: f64| if entry.is_finite() { entry } else { 0.0 };
        let (roots, mut curvature) = (local.curvature.diagonal.map(|entry| finite(entry.sqrt())), local.curvature);
        curvature.scale(roots.map(f64::recip).as_slice());
        let inverse = Inverse::new(curvature.to_dense().map(finite));
        let likelihood = Likelihood::new(local.value, packed, inverse.rank);
        Self {
            likelihood,
            pulls: DMatrix::zeros(0, roots.len()),
            dependable: Vec::new(),
            scales: roots / (2.0 * likelihood.unit_loss).sqrt(),
            inverse,
            quantile: stats::t95(likelihood.spare),
        }
    }

    /// Widens the intervals where the runs of one problem err together, as a bootstrap of problems
    /// would: the cluster-robust, or sandwich, estimate. `runs` are those of `packed`.
    pub fn allow_for_clusters(&mut self, fitter: &Fitter, packed: &PackedRuns, values: &[f64], runs: &Selection) {
        let selections = batches_of_problems(&fitter.input.runs, runs, MOST_BATCHES);
        let batches = selections.len();
        if batches == 0 {
            return;
        }
        let weights = fitter.objective(packed).class_weights(values);
        let gradient_of = |batch: Selection| {
            let mut part = fitter.pack(&batch, packed.pair_scale);
            part.count_as_part_of(packed, &weights);
            let local = fitter.objective(&part).data_loss(values);
            let gradient =
                local.gradient.zip_map(&self.scales, |slope, scale| if scale > 0.0 { slope / scale } else { 0.0 });
            (gradient, local.curvature.diagonal)
        };
        let (gradients, diagonals): (Vec<_>, Vec<_>) = parallel::map(selections, gradient_of).into_iter().unzip();
        let dependable = |axis: usize| dependable_share(diagonals.iter().map(|diagonal| diagonal[axis]).collect());
        self.dependable = (0..self.scales.len()).map(dependable).collect();
        let mean = gradients.iter().sum::<DVector<f64>>() / batches as f64;
        let widening = stats::t95(batches - 1) * (batches as f64 / (batches - 1) as f64).sqrt();
        let factor = widening / (2.0 * self.likelihood.unit_loss);
        let pulls: Vec<_> =
            gradients.iter().map(|gradient| &self.inverse.matrix * (gradient - &mean) * factor).collect();
        self.pulls = DMatrix::from_fn(batches, self.scales.len(), |batch, axis| pulls[batch][axis]);
    }

    /// The number of independent combinations of the coefficients that move some run's time.
    pub fn rank(&self) -> usize {
        self.inverse.rank
    }

    fn moves_a_run(&self, axis: usize) -> bool {
        self.scales[axis] > 0.0
    }

    /// Half of the 95% interval of a figure with these slopes in the axes' coefficients; infinite if
    /// the runs leave it free.
    pub fn half_width_of(&self, slopes: &[f64]) -> f64 {
        if slopes.iter().enumerate().any(|(axis, &slope)| slope != 0.0 && !self.moves_a_run(axis)) {
            return f64::INFINITY;
        }
        let scaled = DVector::from_column_slice(slopes)
            .zip_map(&self.scales, |slope, scale| if slope == 0.0 { 0.0 } else { slope / scale });
        if (&self.inverse.null * &scaled).norm_squared() > IN_NULL_SPACE * scaled.norm_squared() {
            return f64::INFINITY;
        }
        (self.quantile * scaled.dot(&(&self.inverse.matrix * &scaled)).sqrt()).max((&self.pulls * &scaled).norm())
    }

    /// The same of one coefficient.
    pub fn half_width(&self, axis: usize) -> f64 {
        (self.quantile * self.spread(axis)).max(self.pulls.column(axis).norm() / self.scales[axis])
    }

    /// The half-width of a figure that these axes move, without the few batches of problems that say most about any of them.
    pub fn cautious(&self, half_width: f64, axes: &[usize]) -> f64 {
        let share = axes.iter().filter_map(|&axis| self.dependable.get(axis).copied()).fold(1.0, f64::min);
        if share > 0.0 { half_width / share.sqrt() } else { f64::INFINITY }
    }

    /// The standard error of one coefficient, were all the runs independent.
    pub fn spread(&self, axis: usize) -> f64 {
        if self.is_free(axis) { f64::INFINITY } else { self.inflation(axis) / self.scales[axis] }
    }

    /// An entry of the projection onto the directions that change nothing.
    fn null_link(&self, a: usize, b: usize) -> f64 {
        self.inverse.null.column(a).dot(&self.inverse.null.column(b))
    }

    fn is_free(&self, axis: usize) -> bool {
        !self.moves_a_run(axis) || self.null_link(axis, axis) > IN_NULL_SPACE
    }

    /// The axes that can undo any move of this one exactly.
    pub fn exact_partners(&self, axis: usize) -> Vec<usize> {
        let takes_part = |axis: usize| self.moves_a_run(axis) && self.is_free(axis);
        if !takes_part(axis) {
            return Vec::new();
        }
        let is_partner =
            |&other: &usize| other != axis && self.null_link(axis, other).abs() > LEAST_LINK && takes_part(other);
        (0..self.scales.len()).filter(is_partner).collect()
    }

    /// By what factor the other coefficients widen this one's spread.
    pub fn inflation(&self, axis: usize) -> f64 {
        self.inverse.matrix[(axis, axis)].sqrt()
    }

    /// The axes that do most to undo a move of this one.
    pub fn near_partners(&self, axis: usize) -> Vec<usize> {
        let others = || (0..self.scales.len()).filter(|&other| other != axis);
        let part = |other: usize| self.inverse.matrix[(other, axis)].abs();
        let largest = others().map(part).fold(0.0, f64::max);
        others().filter(|&other| part(other) > NOTABLE_PARTNER * largest).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn information_that_a_few_batches_hold_is_not_dependable() {
        // A resample of 40 lacks three given batches with a chance of 4.4%, and four with one of 1.5%.
        assert_eq!(super::dependable_share(vec![1.0; 40]), 37.0 / 40.0);
        assert_eq!(super::dependable_share([vec![0.0; 37], vec![1.0; 3]].concat()), 0.0);
    }
}
