//! Whether a fit with the ranking term is worth having, beside one to the error alone.
//!
//! A pair in the wrong order costs more the further apart it is predicted. So at a scale far below the
//! model's errors, the ranking loss is lowest where all the alternatives are predicted alike, and a fit
//! gives up the times and gains nothing. The search therefore tries several scales, and judges each by
//! what the user is promised: the pairs in the right order, and the mean error.

use super::fitter::Fitter;
use super::packed::panels;
use crate::runs::selection::Selection;
use crate::stats;

/// The scales τ that are tried in turn, as log ratios: for models that are right to a few percent, to tens of
/// percent, and to a factor of two. The larger the scale, the less the term changes the fit.
pub const PAIR_SCALES: [f64; 3] = [0.03, 0.12, 0.48];
/// The gain in pair accuracy must be one that a user would notice: a point.
const LEAST_GAIN: f64 = 0.01;
/// A fit is judged on the runs that it was fitted to, and puts some pairs right by fitting their noise. As
/// in Akaike's criterion, the share of wrong pairs that this explains is twice the coefficients for each run.
const OPTIMISM: f64 = 2.0;
/// The share by which the mean error may rise, for each unit of `rank_weight`: 40% at the default.
/// A gain in pair accuracy that is larger than this is the allowance instead.
const ERROR_ALLOWANCE: f64 = 0.2;

/// Fewer groups give no standard error worth the name.
const LEAST_GROUPS: usize = 4;

/// How well some coefficients time and rank the runs that they were fitted to.
pub(super) struct Quality {
    mean_error: f64,
    /// Of each panel that has an untied pair.
    pair_accuracies: Vec<f64>,
    /// The group of each of those.
    groups: Vec<u32>,
    coefficients_per_run: f64,
}

impl Quality {
    pub fn new(fitter: &Fitter, point: &[f64], runs: &Selection) -> Self {
        let predicted = fitter.predict(&fitter.space().values(point), runs);
        let times: Vec<_> = runs.runs().map(|run| fitter.input.runs.times[run]).zip(predicted).collect();
        let errors = times.iter().map(|(measured, predicted)| (predicted / measured - 1.0).abs());
        let accuracy = |members: Vec<usize>| {
            let panel: Vec<_> = members.iter().map(|&member| times[member]).collect();
            Some((runs.0[members[0]].group, pair_accuracy(&panel, fitter.settings.tie)?))
        };
        let (groups, pair_accuracies) = panels(runs).filter_map(accuracy).unzip();
        Self {
            mean_error: stats::mean(errors).unwrap_or(0.0),
            pair_accuracies,
            groups,
            coefficients_per_run: point.len() as f64 / runs.len() as f64,
        }
    }

    /// Whether the gain in pair accuracy over `error_only` is sure and noticeable, and worth its cost in error.
    pub fn improves_on(&self, error_only: &Self, rank_weight: f64) -> bool {
        let gains: Vec<_> = self.pair_accuracies.iter().zip(&error_only.pair_accuracies).map(|(a, b)| a - b).collect();
        let Some((gain, standard_error)) = stats::mean_and_standard_error(&gains) else { return false };
        let is_sure = gain > stats::ONE_SIDED_Z95 * standard_error && holds_across_groups(&gains, &self.groups);
        let is_affordable = self.mean_error <= (1.0 + ERROR_ALLOWANCE.max(gain) * rank_weight) * error_only.mean_error;
        is_sure && gain >= error_only.least_gain() && is_affordable
    }

    /// Whether another fit could be seen to gain: enough pairs are in the wrong order, and chance would
    /// not put most of them right.
    pub fn leaves_room(&self) -> bool {
        self.wrong_share() >= LEAST_GAIN && OPTIMISM * self.coefficients_per_run <= 0.5
    }

    fn wrong_share(&self) -> f64 {
        stats::mean(self.pair_accuracies.iter().map(|accuracy| 1.0 - accuracy)).unwrap_or(0.0)
    }

    /// The least gain in pair accuracy over this fit that counts.
    fn least_gain(&self) -> f64 {
        LEAST_GAIN.max(OPTIMISM * self.coefficients_per_run * self.wrong_share())
    }
}

/// The panels of one group err together. So where large groups are split, the gain must also be sure from one group to
/// the next, if there are groups enough to tell.
fn holds_across_groups(gains: &[f64], groups: &[u32]) -> bool {
    let panels: Vec<_> = groups.iter().zip(gains).collect();
    let mean = |panels: &[(&u32, &f64)]| stats::mean(panels.iter().map(|panel| *panel.1));
    let by_group: Vec<_> = panels.chunk_by(|a, b| a.0 == b.0).filter_map(mean).collect();
    let can_tell = (LEAST_GROUPS..gains.len()).contains(&by_group.len());
    let is_sure = |(gain, standard_error): (f64, f64)| gain > stats::t95(by_group.len() - 1) * standard_error;
    !can_tell || stats::mean_and_standard_error(&by_group).is_some_and(is_sure)
}

/// Of a few `(measured, predicted)` runs, fastest first. A predicted tie counts as half.
fn pair_accuracy(runs: &[(f64, f64)], tie: f64) -> Option<f64> {
    let pairs = runs.iter().enumerate().flat_map(|(index, slower)| runs[..index].iter().map(move |run| (run, slower)));
    let untied = pairs.filter(|(faster, slower)| faster.0 * (1.0 + tie) < slower.0);
    stats::mean(untied.map(|(faster, slower)| if faster.1 == slower.1 { 0.5 } else { f64::from(faster.1 < slower.1) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quality(mean_error: f64, pair_accuracies: &[f64], coefficients_per_run: f64) -> Quality {
        let groups = (0..pair_accuracies.len() as u32).collect();
        Quality { mean_error, pair_accuracies: pair_accuracies.to_vec(), groups, coefficients_per_run }
    }

    /// Against a fit with 10% error and half its pairs right.
    fn improves(mean_error: f64, pair_accuracies: &[f64], rank_weight: f64) -> bool {
        let error_only = quality(0.1, &vec![0.5; pair_accuracies.len()], 0.0);
        quality(mean_error, pair_accuracies, 0.0).improves_on(&error_only, rank_weight)
    }

    #[test]
    fn a_gain_must_be_noticeable_and_clear_of_the_scatter_between_panels() {
        // The mean of two gains is 1.645 standard errors where one is 4.1 times the other.
        for too_little in [&[][..], &[1.0], &[0.92, 0.6], &[0.505; 9]] {
            assert!(!improves(0.1, too_little, 2.0), "{too_little:?}");
        }
        assert!(improves(0.1, &[0.9, 0.6], 2.0));
    }

    #[test]
    fn a_gain_in_the_many_panels_of_one_group_is_not_sure() {
        let groups: Vec<_> = (0..40).map(|panel| panel / 10).collect();
        let holds = |by_group: [f64; 4]| holds_across_groups(&by_group.map(|gain| [gain; 10]).concat(), &groups);
        assert_eq!([[0.2, 0.0, 0.0, 0.0], [0.06, 0.05, 0.05, 0.04]].map(holds), [false, true]);
    }

    #[test]
    fn a_larger_weight_or_gain_allows_more_error() {
        assert_eq!([0.139, 0.141].map(|error| improves(error, &[0.6; 2], 2.0)), [true, false]);
        assert!(improves(0.29, &[0.6; 2], 10.0));
        assert_eq!([0.199, 0.201].map(|error| improves(error, &[1.0; 2], 2.0)), [true, false]);
    }

    #[test]
    fn a_gain_that_many_coefficients_would_give_by_chance_is_none() {
        let improves = |share| quality(0.1, &[0.6; 2], share).improves_on(&quality(0.1, &[0.5; 2], share), 2.0);
        assert_eq!([0.09, 0.11].map(improves), [true, false]);
    }
}
