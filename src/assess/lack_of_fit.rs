//! Finds a model that misses the runs by enough to move its constants.
//!
//! With enough runs, the errors of any real model follow something. So a pattern only says where to split the
//! runs: each side is fitted alone, and the model lacks fit if that moves a constant which the side determines.

use rayon::prelude::*;

use super::detail::{ErrorPattern, FindingDetail};
use super::hardware::{LEAST_RUNS, WIDEST};
use super::information::Information;
use super::patterns::{Clusters, Pattern, clipped};
use crate::engine::tape::Tape;
use crate::fit::fitter::Fitter;
use crate::fit::search::{Fit, WARM};
use crate::fit::selection::Selection;
use crate::model::column::ColumnKind;
use crate::model::definition::Name;
use crate::model::lower::Lowered;

const SAMPLE_RUNS: usize = 2048;
/// The chance that errors which follow nothing seem to follow some quantity.
const FALSE_ALARM: f64 = 0.01;
/// The patterns whose sides are fitted, strongest first.
const MOST_PATTERNS: usize = 3;
/// The coefficients whose shares of the time are searched for a pattern.
const MOST_SHARES: usize = 32;
/// The smoothing under which a term's share of the time rises gradually as it comes to win a `max`.
const SOFTNESS: f64 = 0.04;
/// A move is sure beyond this many half-widths of a 95% interval: three standard errors, since many are tried.
const SURE: f64 = 1.5;
/// Two clusters of errors are worth a refit, and are separate, at these separations. The halves of normal noise have 2.3.
const SUGGESTED: f64 = 3.0;
const SEPARATE: f64 = 7.0;

/// Runs to fit alone, and what sets them apart.
struct Split {
    pattern: ErrorPattern,
    sides: Vec<Selection>,
}

/// `timed` are all the runs that have a time. Outliers count too, since they may be a regime that the model lacks.
pub(super) fn find(fitter: &Fitter, fit: &Fit, timed: &Selection) -> Option<FindingDetail> {
    let sample = timed.sample(SAMPLE_RUNS, fitter.settings.seed);
    let mut splits = by_patterns(fitter, fit, &sample);
    splits.extend(by_speed(fitter, fit, &sample));
    if splits.is_empty() {
        return None;
    }
    let watched = watched_axes(fitter, fit, &sample);
    let moved = |split: &Split| {
        let moves = split.sides.iter().filter_map(|side| furthest_move(fitter, fit, side, &watched));
        let Move { coefficient, value, .. } = moves.max_by(|a, b| a.size.total_cmp(&b.size))?;
        Some(FindingDetail::LackOfFit {
            pattern: split.pattern.clone(),
            coefficient: fitter.input.coefficients[coefficient].name.to_string(),
            values: [fit.values[coefficient], value],
        })
    };
    splits.par_iter().find_map_first(moved)
}

/// `ln(measured / predicted)` for each of `runs`.
fn errors(fitter: &Fitter, values: &[f64], runs: &Selection) -> Vec<f64> {
    let predicted = fitter.predict(values, runs).into_iter().zip(runs.runs());
    predicted.map(|(time, run)| libm::log(fitter.input.runs.times[run] / time)).collect()
}

fn by_patterns(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<Split> {
    let (errors, quantities) = (clipped(&errors(fitter, &fit.values, runs)), quantities(fitter, fit, runs));
    let significant = |(name, values): &(String, Vec<f64>)| {
        let pattern = Pattern::along(values, &errors)?;
        (pattern.chance * (quantities.len() as f64) < FALSE_ALARM).then(|| (name.clone(), pattern))
    };
    let mut patterns: Vec<_> = quantities.par_iter().filter_map(significant).collect();
    patterns.sort_by(|a, b| b.1.explained.total_cmp(&a.1.explained));
    patterns.dedup_by(|a, b| a.1.is_above == b.1.is_above);
    let split = |(quantity, pattern): (String, Pattern)| {
        let side = |above: bool| {
            let members = runs.0.iter().zip(&pattern.is_above).filter(|&(_, &is_above)| is_above == above);
            Selection(members.map(|(&member, _)| member).collect())
        };
        let errors = pattern.range.map(libm::expm1);
        Split { sides: vec![side(false), side(true)], pattern: ErrorPattern::Follows { quantity, errors } }
    };
    patterns.into_iter().take(MOST_PATTERNS).map(split).collect()
}

/// What errors may follow, in words and for each of `runs`: columns, the prediction, and each coefficient's share of it.
fn quantities(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<(String, Vec<f64>)> {
    let (input, frame) = (fitter.input, &fitter.input.runs.frame);
    let columns = input.model.columns.iter().zip(&frame.values).filter(|(column, _)| column.kind != ColumnKind::Key);
    let mut quantities: Vec<_> = columns
        .map(|(column, values)| (format!("`{}`", column.name), runs.runs().map(|run| values[run]).collect()))
        .collect();
    quantities.push(("the predicted time".to_owned(), fitter.predict(&fit.values, runs)));

    let coefficients: Vec<_> = fitter.space().axes.iter().take(MOST_SHARES).map(|axis| axis.coefficient).collect();
    let mut lowered = Lowered::new(&input.model, &frame.levels);
    let time = lowered.graph.smoothed(lowered.prediction, lowered.params);
    let slopes = lowered.graph.gradient(time, lowered.params);
    let outputs: Vec<_> = coefficients.iter().map(|&index| slopes[index]).chain([time]).collect();
    let parameters = [&fit.values[..], &[SOFTNESS]].concat();
    let run_at = |position: usize| runs.0[position].run as usize;
    let mut slopes = Tape::compile(&lowered.graph, &outputs).evaluate(&parameters, &frame.values, runs.len(), run_at);
    let times = slopes.pop().expect("the time is the last output");
    for (index, slopes) in coefficients.into_iter().zip(slopes) {
        let shares = slopes.iter().zip(&times).map(|(slope, time)| (slope * fit.values[index] / time).abs());
        quantities
            .push((format!("the share of the time that `{}` sets", input.coefficients[index].name), shares.collect()));
    }
    quantities
}

/// Noise only slows a run down. So where the errors form two clusters, the faster may be the right one.
fn by_speed(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Option<Split> {
    let faster_under = |values: &[f64], least_separation: f64| {
        let errors = errors(fitter, values, runs);
        let clusters = Clusters::of(&errors).filter(|clusters| clusters.separation > least_separation)?;
        let members = runs.0.iter().zip(errors).filter(|&(_, error)| error <= clusters.boundary);
        Some(Selection(members.map(|(&member, _)| member).collect()))
    };
    // A fit that is torn between two clusters blurs them, so they are judged by a fit to one.
    let packed = fitter.pack(&faster_under(&fit.values, SUGGESTED)?, None);
    let faster = faster_under(&fitter.refit(fit, &packed, WARM, fitter.rough()), SEPARATE)?;
    let share = faster.len() as f64 / runs.len() as f64;
    Some(Split { pattern: ErrorPattern::FasterRuns { share }, sides: vec![faster] })
}

/// The axes behind the model's hardware figures, where the runs exercise any; or else all.
fn watched_axes(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<usize> {
    let (model, axes) = (&fitter.input.model, &fitter.space().axes);
    let figures = model.hardware.matrix_rate.iter().take(1).chain(&model.hardware.shares);
    let names: Vec<_> = figures.flat_map(|formula| model.reached_by(&formula.expr)).collect();
    let sets_a_figure = |&axis: &usize| {
        let coefficient = axes[axis].coefficient;
        let family = model.file.coefficients.get_index_of(&fitter.input.coefficients[coefficient].name.family);
        family.is_some_and(|family| names.contains(&Name::Coefficient(family)))
            && limits_runs(fitter, &fit.values, coefficient, runs)
    };
    let hardware: Vec<_> = (0..axes.len()).filter(sets_a_figure).collect();
    if hardware.is_empty() { (0..axes.len()).collect() } else { hardware }
}

/// Whether a coefficient sets over half the time of enough runs to be measured by them.
fn limits_runs(fitter: &Fitter, values: &[f64], coefficient: usize, runs: &Selection) -> bool {
    const NUDGE: f64 = 1e-4;
    let mut nudged = values.to_vec();
    nudged[coefficient] *= 1.0 + NUDGE;
    let times = fitter.predict(&nudged, runs).into_iter().zip(fitter.predict(values, runs));
    times.filter(|(nudged, time)| (nudged / time - 1.0).abs() > 0.5 * NUDGE).count() >= LEAST_RUNS
}

struct Move {
    coefficient: usize,
    /// Its value in a fit to one side.
    value: f64,
    /// As a log ratio.
    size: f64,
}

/// Of the `watched` axes that a fit to `side` surely moves by more than a measured figure may be off, the furthest.
fn furthest_move(fitter: &Fitter, fit: &Fit, side: &Selection, watched: &[usize]) -> Option<Move> {
    let packed = fitter.pack(side, fit.pair_scale);
    let values = fitter.refit(fit, &packed, WARM, fitter.rough());
    let large_move = |&axis: &usize| {
        let coefficient = fitter.space().axes[axis].coefficient;
        let size = libm::log(values[coefficient] / fit.values[coefficient]).abs();
        let is_large = size > libm::log1p(WIDEST) && limits_runs(fitter, &values, coefficient, side);
        is_large.then(|| (axis, Move { coefficient, value: values[coefficient], size }))
    };
    let moves: Vec<_> = watched.iter().filter_map(large_move).collect();
    if moves.is_empty() {
        return None;
    }
    let mut information = Information::new(fitter, &packed, &values);
    information.allow_for_clusters(fitter, &packed, &values, side);
    let is_sure = |(axis, moved): &(usize, Move)| moved.size > SURE * information.half_width(*axis) / moved.value.abs();
    moves.into_iter().filter(is_sure).map(|(_, moved)| moved).max_by(|a, b| a.size.total_cmp(&b.size))
}
