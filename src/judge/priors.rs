//! The priors that the runs contradict, and those that intervals are then judged around.

use super::detail::FindingDetail;
use super::estimate::Estimate;
use super::information::Information;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::space::Axis;
use crate::model::coefficient::Coefficient;

/// A prior is taken to be right within a factor of 2.5, so one that is off by this is nearly four
/// standard deviations out.
const CONTRADICTING_FACTOR: f64 = 30.0;

/// The factor between two values' sizes; `None` if either is zero.
pub(crate) fn factor_between(a: f64, b: f64) -> Option<f64> {
    Some((a / b).abs()).filter(|ratio| ratio.is_normal()).map(|ratio| ratio.max(1.0 / ratio))
}

/// The priors for the resampled fits and the statuses, one for each axis. One that has no weight, or
/// that the fit has left far behind, is replaced, so that it shapes no interval.
pub(super) fn for_intervals(fitter: &Fitter, values: &[f64], information: &Information) -> Vec<f64> {
    let has_weight = fitter.settings.prior_weight > 0.0;
    let prior = |(index, axis): (usize, &Axis)| {
        let Coefficient { prior, min, max, .. } = fitter.input.coefficients[axis.coefficient];
        let (value, spread) = (values[axis.coefficient], information.spread(index));
        if has_weight && factor_between(value, prior).is_none_or(|factor| factor < CONTRADICTING_FACTOR) {
            return prior;
        }
        // A value that is lost in its own error gives no scale.
        let replaced = if spread < value.abs() { value } else { axis.natural };
        replaced.clamp(min, max)
    };
    fitter.space().axes.iter().enumerate().map(prior).collect()
}

pub(super) fn contradicted(coefficients: &[Coefficient], estimates: &[Estimate]) -> Option<FindingDetail> {
    let contradicted = coefficients.iter().zip(estimates).filter(|(_, estimate)| is_contradicted(estimate));
    let coefficients: Vec<_> = contradicted.map(|(coefficient, _)| coefficient.name.to_string()).collect();
    (!coefficients.is_empty()).then_some(FindingDetail::ContradictedPrior { coefficients })
}

/// Whether the prior is far beyond an end of the interval, or a limit.
fn is_contradicted(&Estimate { prior, low, high, .. }: &Estimate) -> bool {
    let nearest_allowed = prior.max(low.unwrap_or(prior)).min(high.unwrap_or(prior));
    factor_between(nearest_allowed, prior).is_some_and(|factor| factor > CONTRADICTING_FACTOR)
}
