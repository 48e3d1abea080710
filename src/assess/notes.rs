//! Findings about what the fit could not settle.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::detail::FindingDetail;
use super::estimate::{Estimate, Status};
use super::hardware::HardwareFigures;
use super::information::Information;
use super::priors::factor_between;
use super::score::Scores;
use super::units::Unit;
use super::validate::Metrics;
use crate::fit::solver::Stop;
use crate::model::coefficient::Coefficient;
use crate::runs::fit_input::FitInput;
use crate::runs::run_set::RunSet;
use crate::stats;

/// A mean error above this is a poor fit: the times cannot be relied on.
const POOR_ERROR: f64 = 0.2;
/// So is a regret above this: the picks cannot.
const POOR_REGRET: f64 = 0.1;

/// A poor guess is off by tens of times, and a wrong unit by a thousand.
const FAR_FROM_PRIORS: f64 = 200.0;

pub(super) fn no_pairs(input: &FitInput, scores: &Scores) -> Option<FindingDetail> {
    let FitInput { model, runs, .. } = input;
    if model.group.is_empty() || scores.pair_accuracy.is_some() {
        return None;
    }
    let distinct = |column: &usize| {
        runs.frame.values[*column].iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len()
    };
    let every_group_has_one_run = runs.group_count() == runs.len();
    let finest = every_group_has_one_run.then(|| model.group.iter().copied().max_by_key(distinct)).flatten();
    Some(FindingDetail::NoPairs { finest_key: finest.map(|column| model.columns[column].name.clone()) })
}

pub(super) fn on_quality(
    runs: &RunSet,
    metrics: &Metrics,
    stop: Stop,
    information: &Information,
) -> Vec<FindingDetail> {
    let mut findings = Vec::new();
    let scores = metrics.held_out.as_ref().map_or(metrics.fit, |held| held.scores);
    if information.likelihood.spare == 0 {
        // Every fold has fewer runs than coefficients, so its errors are not the model's fault.
        findings.push(FindingDetail::TooFewRuns { runs: information.rank() });
    } else if scores.mape > Some(POOR_ERROR) || scores.regret > Some(POOR_REGRET) {
        findings.push(FindingDetail::PoorFit { scores, held_out: metrics.held_out.is_some() });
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

pub(super) fn on_hardware(hardware: &HardwareFigures) -> Option<FindingDetail> {
    let undetermined = hardware.figures.iter().filter(|(_, figure)| !figure.is_determined());
    let figures: Vec<_> = undetermined.map(|(name, _)| name.clone()).collect();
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
