//! Fits the Gaussian process of a correction: a length for each feature, an effect for each group, and noise.

use nalgebra::DVector;

use crate::correction::process::{Process, ProcessAxis};
use crate::learn::surrogate::covariance::Gathered;
use crate::learn::surrogate::space::Space;
use crate::learn::surrogate::tuning::{Priors, tuned};
use crate::stats;

/// The lengths are chosen on up to this many runs. The time grows with the cube of their number.
const TUNING_RUNS: usize = 200;
/// Wide priors, for standardised features and targets of size 1. The formula has the trends and the constant already.
const PRIORS: Priors = Priors {
    relevance: 0.05,
    variances: [1.0, 0.0, 0.0, 0.0, 0.05, 0.05],
    spread: 3.0,
    least_noise: 1e-4,
    constant: 0.0,
};
/// Targets are clipped at this many robust standard deviations, since a Gaussian process follows any outlier.
const CLIPPED_AT: f64 = 6.0;

/// `features` holds each one's scale and values. `groups` numbers each run's group. The process predicts
/// `weight` times the target; `None` if nothing varies.
pub(super) fn fit(features: &[(f64, Vec<f64>)], groups: &[usize], targets: &[f64], weight: f64) -> Option<Process> {
    let standardised = |(feature, (scale, values)): (usize, &(f64, Vec<f64>))| {
        let axis = ProcessAxis { feature, scale: *scale, length: 1.0 };
        let coordinates: Vec<_> = values.iter().map(|&value| axis.coordinate(value)).collect();
        let length = stats::mean_and_standard_error(&coordinates)?.1 * (values.len() as f64).sqrt();
        (length > 1e-6).then(|| (ProcessAxis { length, ..axis }, coordinates.iter().map(|at| at / length).collect()))
    };
    let (mut axes, coordinates): (Vec<_>, Vec<Vec<_>>) = features.iter().enumerate().filter_map(standardised).unzip();
    let limit = CLIPPED_AT * stats::robust_spread(targets);
    let clipped = || targets.iter().map(|target| target.clamp(-limit, limit));
    let size = stats::mean(clipped().map(|target| target * target))?.sqrt();
    if axes.is_empty() || !size.is_normal() {
        return None;
    }
    let targets: Vec<_> = clipped().map(|target| target / size).collect();

    // Groups are in no meaningful order, so the first runs are a sample of whole groups. One group is in order of time.
    let step = if groups[0] == groups[groups.len() / 4] { groups.len().div_ceil(TUNING_RUNS) } else { 1 };
    let tuning: Vec<_> = (0..groups.len()).step_by(step).take(TUNING_RUNS).collect();
    let space = Space::of_axes(coordinates.clone(), groups.to_vec());
    let covariance = tuned(&space, &tuning, &Vec::from_iter(tuning.iter().map(|&run| targets[run])), &PRIORS);
    let factor = covariance.factor(&Gathered::new(&space, &Vec::from_iter(0..targets.len())))?;
    let weights = factor.solve(&DVector::from_vec(targets)) * (weight * size * covariance.variances.joint);

    let stretches: Vec<_> = covariance.relevances.iter().map(|relevance| relevance.sqrt()).collect();
    axes.iter_mut().zip(&stretches).for_each(|(axis, stretch)| axis.length = stats::rounded(axis.length / stretch));
    let centre = |run: usize| coordinates.iter().zip(&stretches).map(|(at, by)| stats::rounded(at[run] * by)).collect();
    Some(Process { axes, centres: (0..groups.len()).map(centre).collect(), weights: weights.data.into() })
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_smooth_curve_is_learned_along_the_feature_that_matters() {
        let mut rng = stats::rng(0, "test", 0);
        let [sizes, idle] = [(); 2].map(|()| (0..60).map(|_| stats::normal(&mut rng).exp()).collect::<Vec<_>>());
        let targets: Vec<_> = sizes.iter().map(|size| 0.3 * (2.0 * size.ln()).sin()).collect();
        let features = [(1e-3, sizes), (1e-3, idle)];
        let process = fit(&features, &(0..60).collect::<Vec<_>>(), &targets, 1.0).unwrap();
        assert!(process.axes[1].length > 10.0 * process.axes[0].length);
        for size in [0.5f64, 1.1, 2.3] {
            assert!((process.mean(|index| [size, 1.0][index]) - 0.3 * (2.0 * size.ln()).sin()).abs() < 0.01);
        }
    }
}
