//! Findings about what the fit could not settle.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::detail::FindingDetail;
use super::estimate::{Estimate, Status};
use super::hardware::HardwareFigures;
use super::information::Information;
use super::metrics::Metrics;
use super::priors::factor_between;
use crate::learn::fit::solver::Stop;
use crate::model::coefficient::Coefficient;
use crate::runs::fit_input::FitInput;
use crate::runs::run_set::RunSet;
use crate::runs::selection::Selection;
use crate::stats;
use crate::validation::score::Scores;
use crate::validation::units::Unit;

/// A mean error above this is a poor fit: the times cannot be relied on.
pub(crate) const POOR_ERROR: f64 = 0.2;
/// So is a regret above this: the picks cannot.
pub(crate) const POOR_REGRET: f64 = 0.1;
/// Outliers are taken for bad runs up to this share of the runs, or one run.
const FEW_OUTLIERS: f64 = 0.05;
/// In a model that lacks fit they are more likely its own misses, so only up to this share.
const RARE_OUTLIERS: f64 = 0.02;

/// Scores on fewer runs than this may be luck.
const LEAST_RUNS: usize = 8;
/// So may ranking scores on fewer untied pairs, or on fewer groups that have one.
const LEAST_PAIRS: u64 = 10;
const LEAST_GROUPS: usize = 4;

/// A poor guess is off by tens of times, and a wrong unit by a thousand.
const FAR_FROM_PRIORS: f64 = 200.0;

pub(super) fn no_pairs(input: &FitInput, scores: &Scores) -> Option<FindingDetail> {
    let FitInput { model, runs, .. } = input;
    if model.group.is_empty() || runs.totals.is_some() || scores.pair_accuracy.is_some() {
        return None;
    }
    let distinct = |column: &usize| {
        runs.frame.values[*column].iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len()
    };
    let every_group_has_one_run = runs.group_count() == runs.len();
    let finest = every_group_has_one_run.then(|| model.group.iter().copied().max_by_key(distinct)).flatten();
    Some(FindingDetail::NoPairs { finest_key: finest.map(|column| model.columns[column].name.clone()) })
}

fn is_over_limits(scores: &Scores) -> bool {
    scores.mape > Some(POOR_ERROR) || scores.regret > Some(POOR_REGRET)
}

/// Whether the `outliers` among some `runs` are taken for bad runs, and not held against the model.
pub(crate) fn are_bad_runs(outliers: usize, runs: usize, lacks_fit: bool) -> bool {
    outliers as f64 <= (if lacks_fit { RARE_OUTLIERS } else { FEW_OUTLIERS } * runs as f64).max(1.0)
}

/// Whether scores are poor, and still so without the outliers if those are bad runs.
pub(crate) fn is_poor(scores: &Scores, without_bad_runs: Option<&Scores>) -> bool {
    is_over_limits(scores) && without_bad_runs.is_none_or(is_over_limits)
}

fn few_pairs(timed: &Selection, scores: &Scores) -> Option<FindingDetail> {
    let (groups, pairs, tied) = (scores.groups.filter(|&groups| groups > 0)?, scores.pairs?, scores.tied_groups?);
    let single_groups = timed.groups().count() - groups - tied;
    // Where there are few groups in all, `few_problems` says so.
    let few_of_many = groups < LEAST_GROUPS && groups + tied + single_groups >= LEAST_GROUPS;
    (pairs < LEAST_PAIRS || few_of_many || tied > groups)
        .then_some(FindingDetail::FewPairs { scores: *scores, single_groups })
}

pub(crate) fn poor_fit(metrics: &Metrics, excuses_outliers: bool) -> Option<FindingDetail> {
    let (scores, rest) = match &metrics.held_out {
        Some(held) => (held.scores, held.without_outliers),
        None => (metrics.fit, metrics.fit_without_outliers),
    };
    let without_outliers = rest.filter(|rest| !is_over_limits(rest));
    is_poor(&scores, rest.as_ref().filter(|_| excuses_outliers)).then_some(FindingDetail::PoorFit {
        scores,
        held_out: metrics.held_out.is_some(),
        without_outliers,
    })
}

pub(super) fn on_quality(
    runs: &RunSet,
    timed: &Selection,
    metrics: &Metrics,
    excuses_outliers: bool,
    stop: Stop,
    information: &Information,
) -> Vec<FindingDetail> {
    let mut findings = Vec::new();
    if information.likelihood.spare == 0 {
        // Every fold has fewer runs than coefficients, so its errors are not the model's fault.
        findings.push(FindingDetail::TooFewRuns { runs: information.rank() });
    } else {
        let few_runs = (timed.len() < LEAST_RUNS).then_some(FindingDetail::FewRuns { runs: timed.len() });
        findings.extend(few_pairs(timed, &metrics.fit).or(few_runs));
        findings.extend(poor_fit(metrics, excuses_outliers));
    }
    if stop != Stop::Converged {
        findings.push(FindingDetail::NotConverged { stop });
    }
    if metrics.held_out.as_ref().is_some_and(|held| held.unit == Unit::Runs) {
        findings.push(FindingDetail::FewProblems { problems: runs.problem_count() });
    }
    findings
}

/// A wrong unit fits as well as the right one, and only the priors can tell.
pub(super) fn on_scale(estimates: &[Estimate]) -> Option<FindingDetail> {
    let fitted = estimates.iter().filter(|estimate| estimate.status == Status::Fitted);
    let factor = stats::median(fitted.filter_map(|estimate| factor_between(estimate.value, estimate.prior)))?;
    (factor > FAR_FROM_PRIORS).then_some(FindingDetail::FarFromPriors { factor })
}

pub(super) fn on_hardware(hardware: &HardwareFigures, kind: usize) -> Option<FindingDetail> {
    let own = hardware.figures.iter().zip(&hardware.kinds).filter(|(_, kinds)| kinds.contains(&kind));
    let figures: Vec<_> =
        own.filter(|((_, figure), _)| !figure.is_determined()).map(|((name, _), _)| name.clone()).collect();
    (!figures.is_empty()).then_some(FindingDetail::UndeterminedHardware { figures })
}

pub(super) fn on_coefficients(coefficients: &[Coefficient], estimates: &[Estimate]) -> Vec<FindingDetail> {
    let with_status = |status: Status| {
        let named = coefficients.iter().map(|coefficient| coefficient.name.to_string()).zip(estimates);
        named.filter(move |(_, estimate)| estimate.status == status)
    };
    let set = |(name, estimate): (String, &Estimate)| estimate.partners.iter().cloned().chain([name]).collect();
    let sets: IndexSet<BTreeSet<_>> = with_status(Status::Confounded).map(set).collect();
    let [one_sided, unexercised] = [Status::OneSided, Status::Unexercised]
        .map(|status| with_status(status).map(|(name, _)| name).collect::<Vec<_>>());
    let findings = [
        (!sets.is_empty()).then(|| FindingDetail::Confounded { sets: sets.into_iter().collect() }),
        (!one_sided.is_empty()).then_some(FindingDetail::OneSided { coefficients: one_sided }),
        (!unexercised.is_empty()).then_some(FindingDetail::Unexercised { coefficients: unexercised }),
    ];
    findings.into_iter().flatten().collect()
}
