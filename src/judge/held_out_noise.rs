//! The error that a new row is within 19 times in 20, as a trial shows it: on the runs' own chips, and on a new one.

use super::validate::Trial;
use crate::model::definition::Model;
use crate::runs::run_set::RunSet;
use crate::runs::selection::Selection;
use crate::stats;

/// With fewer single runs, a row's error is worked out from that of the totals.
const LEAST_SINGLES: usize = 8;

/// The size of log error that one of the `scored` runs exceeds one time in twenty. It goes by single measurements, since the
/// median of repeats is steadier than a new run will be.
fn of_runs(runs: &RunSet, trial: &Trial, scored: &Selection) -> f64 {
    let errors = trial.predicted.iter().enumerate().flat_map(|(split, predicted)| {
        scored.runs().map(move |run| {
            let repeats = runs.repeats(run);
            libm::log(repeats[(run + split) % repeats.len()].time / predicted[run]).abs()
        })
    });
    let mut errors: Vec<_> = errors.filter(|error| error.is_finite()).collect();
    // Among n errors, a new one falls below the k-th with probability k / (n + 1).
    let count = scored.len() as f64;
    stats::quantile(&mut errors, 0.95 * (count + 1.0) / count).unwrap_or(0.0)
}

/// That of the trial's totals; 0 if it has none.
pub(crate) fn of_totals(runs: &RunSet, trial: &Trial) -> f64 {
    of_runs(runs, trial, &trial.scored.runs.filter(|member| runs.is_total(member.run as usize)))
}

/// That of one row, where the model has the coefficients `values`. Errors cancel in a total, so a row's may be larger than a
/// total's by the root of the rows that it effectively has (Kish, 1965).
pub(crate) fn of_rows(model: &Model, values: &[f64], runs: &RunSet, trial: &Trial) -> f64 {
    let (totals, singles): (Vec<_>, _) =
        trial.scored.runs.0.iter().partition(|member| runs.is_total(member.run as usize));
    if totals.is_empty() || Vec::len(&singles) >= LEAST_SINGLES {
        return of_runs(runs, trial, &Selection(singles));
    }
    let totals = Selection(totals);
    let sample = runs.only(&Vec::from_iter(totals.runs()));
    let mut times = model.predict(values, &sample.every_row()).into_iter();
    let effective_rows = |total: usize| {
        let parts: Vec<_> = sample.rows(total).zip(&mut times).map(|(row, time)| sample.weight(row) * time).collect();
        parts.iter().sum::<f64>().powi(2) / parts.iter().map(|part| part * part).sum::<f64>()
    };
    of_runs(runs, trial, &totals) * stats::median((0..sample.len()).map(effective_rows)).unwrap_or(1.0).sqrt()
}

/// That of a row on a new chip, where `pooled` is that of the rows of all the held-out chips. A few chips may well have missed
/// the worst, so their mean errors are taken as a small sample.
pub(crate) fn on_new_chip(runs: &RunSet, trial: &Trial, pooled: f64) -> f64 {
    let (mut means, mut deviations) = (Vec::new(), Vec::new());
    for chip in 0..trial.scored.count() {
        let errors = trial.scored.runs_of(chip).map(|run| libm::log(runs.times[run] / trial.predicted[0][run]));
        let errors: Vec<_> = errors.filter(|error| error.is_finite()).collect();
        let Some(mean) = stats::mean(errors.iter().copied()) else { continue };
        deviations.extend(errors.iter().map(|error| (error - mean).abs()));
        means.push(mean);
    }
    let between =
        stats::t95(means.len().max(1)) * stats::mean(means.iter().map(|mean| mean * mean)).unwrap_or(0.0).sqrt();
    libm::hypot(between, stats::quantile(&mut deviations, 0.95).unwrap_or(0.0)).max(pooled)
}
