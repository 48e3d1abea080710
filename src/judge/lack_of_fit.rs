//! Finds a model that misses the runs by enough to move its constants.
//!
//! With enough runs, the errors of any real model follow something. So a pattern only says where to split the
//! runs: the model lacks fit if a fit to one side moves a constant which that side determines.

use super::detail::{ErrorPattern, FindingDetail};
use super::hardware::{LEAST_RUNS, WIDEST};
use super::regimes::{Regime, Regimes, Split};
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::Fit;
use crate::model::definition::Name;
use crate::runs::selection::Selection;

/// A move is sure beyond this many half-widths of a 95% interval: three standard errors, since many are tried.
const SURE: f64 = 1.5;
/// The strongest patterns that are tested. Each further one is another chance of a false alarm.
const MOST_TESTED: usize = 3;

pub(super) fn find(fitter: &Fitter, fit: &Fit, regimes: &Regimes) -> Option<FindingDetail> {
    let significant = regimes.splits.iter().filter(|split| split.is_significant).enumerate();
    let is_tested = |(rank, split): &(usize, &Split<Regime>)| {
        *rank < MOST_TESTED || matches!(split.pattern, ErrorPattern::FasterRuns { .. })
    };
    let mut splits = significant.filter(is_tested).map(|(_, split)| split).peekable();
    splits.peek()?;
    let watched = watched_axes(fitter, fit, &regimes.sample);
    splits.find_map(|split| {
        let moves = split.sides.iter().filter_map(|side| furthest_move(fitter, fit, side, &watched));
        let Move { coefficient, value, .. } = moves.max_by(|a, b| a.size.total_cmp(&b.size))?;
        Some(FindingDetail::LackOfFit {
            pattern: split.pattern.clone(),
            trend: None,
            coefficient: fitter.input.coefficients[coefficient].name.to_string(),
            values: [fit.values[coefficient], value],
        })
    })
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
pub(super) fn limits_runs(fitter: &Fitter, values: &[f64], coefficient: usize, runs: &Selection) -> bool {
    fitter.shares(values, &[coefficient], runs, None)[0].iter().filter(|share| share.abs() > 0.5).count() >= LEAST_RUNS
}

struct Move {
    coefficient: usize,
    /// Its value in a fit to one side.
    value: f64,
    /// As a log ratio.
    size: f64,
}

/// Of the `watched` axes that a fit to `side` surely moves by more than a measured figure may be off, the furthest.
fn furthest_move(fitter: &Fitter, fit: &Fit, side: &Regime, watched: &[usize]) -> Option<Move> {
    let sure_move = |&axis: &usize| {
        let coefficient = fitter.space().axes[axis].coefficient;
        let value = side.values[coefficient];
        let size = libm::log(value / fit.values[coefficient]).abs();
        let is_sure = size > libm::log1p(WIDEST)
            && size > SURE * side.information.half_width(axis) / value.abs()
            && limits_runs(fitter, &side.values, coefficient, &side.runs);
        is_sure.then_some(Move { coefficient, value, size })
    };
    watched.iter().filter_map(sure_move).max_by(|a, b| a.size.total_cmp(&b.size))
}
