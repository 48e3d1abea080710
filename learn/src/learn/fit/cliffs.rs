//! Minimises a loss that jumps wherever a threshold passes a run.
//!
//! No slope leads a threshold to its place. So the solver moves the coefficients with each threshold kept in
//! its gap, a search over the gaps then moves each threshold alone, and the two take turns. The loss is always
//! that of the hard step. Without thresholds, this is the solver alone.

use rand::seq::SliceRandom;

use super::gaps::Gaps;
use super::loss::Objective;
use super::solver::{self, Effort, Minimum, Stop};
use crate::progress::Monitor;
use crate::stats;

/// The turns that the solver and the search may take. Two or three are usual.
const MOST_TURNS: usize = 20;
/// The intervals into which each pass of the search cuts the gaps that are left.
const GRID: usize = 16;

/// Descends from `start` within `bounds`. A threshold whose bounds are not its axis's stays in its gap.
pub fn minimise(
    objective: Objective,
    bounds: &[(f64, f64)],
    mut start: Vec<f64>,
    effort: Effort,
    monitor: &Monitor,
) -> Minimum {
    let descend = |bounds, start| solver::minimise(&objective.along_descent(), bounds, start, effort, monitor);
    let mut turns = 0;
    loop {
        let mut minimum = descend(without_flat_axes(objective, bounds, &start), start);
        if objective.program.thresholds.iter().any(|threshold| threshold.has_slope) {
            // A threshold that has followed its slope up to a jump stalls the other coefficients too.
            minimum = descend(within_gaps(objective, bounds, &minimum.point), minimum.point);
        }
        let is_last_stage = objective.softness == 0.0 && minimum.value.is_finite();
        let moved = is_last_stage.then(|| in_better_gaps(objective, bounds, &minimum.point, effort.tolerance));
        match moved.flatten() {
            None => return minimum,
            Some(_) if turns == MOST_TURNS => return Minimum { stop: Stop::IterationLimit, ..minimum },
            Some(point) => (start, turns) = (point, turns + 1),
        }
    }
}

/// The bounds that hold each threshold without a slope at `point`. Its prior would pull it against a jump.
fn without_flat_axes(objective: Objective, bounds: &[(f64, f64)], point: &[f64]) -> Vec<(f64, f64)> {
    let mut bounds = bounds.to_vec();
    let flat = objective.program.thresholds.iter().filter(|threshold| !threshold.has_slope);
    flat.flat_map(|threshold| threshold.axes.iter().flatten())
        .for_each(|&axis| bounds[axis] = (point[axis], point[axis]));
    bounds
}

/// The bounds that also keep each other threshold in its gap.
pub(super) fn within_gaps(objective: Objective, bounds: &[(f64, f64)], point: &[f64]) -> Vec<(f64, f64)> {
    let mut bounds = without_flat_axes(objective, bounds, point);
    for gaps in Gaps::all(objective, point) {
        let ((low, high), at, (least, most)) = (gaps.bounds(gaps.around(point)), point[gaps.index], bounds[gaps.index]);
        bounds[gaps.index] = (low.max(least).min(at), high.min(most).max(at));
    }
    bounds
}

/// The point with each threshold in turn moved to its best gap; `None` if none gains over `tolerance`.
fn in_better_gaps(objective: Objective, bounds: &[(f64, f64)], start: &[f64], tolerance: f64) -> Option<Vec<f64>> {
    let (mut point, whole) = (start.to_vec(), objective.program.space.bounds());
    for threshold in &objective.program.thresholds {
        if threshold.axes.iter().flatten().all(|&axis| bounds[axis] != whole[axis]) {
            continue;
        }
        for gaps in Gaps::of(threshold, objective, &point).iter().filter(|gaps| bounds[gaps.index] == whole[gaps.index])
        {
            let value_in = |gap: usize| {
                let mut point = point.clone();
                point[gaps.index] = gaps.centre(gap);
                objective.value_at(&point)
            };
            let own = gaps.around(&point);
            let here = objective.value_at(&point).min(value_in(own));
            let near = least_among(own.saturating_sub(GRID / 4), (own + GRID / 4).min(gaps.last()), &value_in);
            let (best, value) = lesser(near, least_among(0, gaps.last(), &value_in));
            if value < here - tolerance {
                point[gaps.index] = gaps.centre(best);
            }
        }
    }
    (point != start).then_some(point)
}

/// The gap from `first` to `last` with the least value, and that value, by ever finer grids around the best.
fn least_among(mut first: usize, mut last: usize, value_in: &impl Fn(usize) -> f64) -> (usize, f64) {
    let mut best = (first, f64::INFINITY);
    loop {
        let stride = (last - first).div_ceil(GRID).max(1);
        best = (first..last).step_by(stride).chain([last]).map(|gap| (gap, value_in(gap))).fold(best, lesser);
        if stride == 1 {
            return best;
        }
        (first, last) = (best.0.saturating_sub(stride - 1).max(first), (best.0 + stride - 1).min(last));
    }
}

fn lesser(a: (usize, f64), b: (usize, f64)) -> (usize, f64) {
    if b.1 < a.1 { b } else { a }
}

/// The point with each threshold that has no slope at the centre of its gap.
pub(super) fn centred(objective: Objective, mut point: Vec<f64>) -> Vec<f64> {
    for threshold in objective.program.thresholds.iter().filter(|threshold| !threshold.has_slope) {
        for gaps in Gaps::of(threshold, objective, &point) {
            point[gaps.index] = gaps.centre(gaps.around(&point));
        }
    }
    point
}

/// The point with its thresholds among the runs, wherever their priors are. Each threshold's `starts` are
/// spread evenly over its gaps, in an order of its own: a Latin hypercube.
pub(super) fn spread(objective: Objective, mut point: Vec<f64>, start: usize, starts: usize) -> Vec<f64> {
    for threshold in &objective.program.thresholds {
        for gaps in Gaps::of(threshold, objective, &point) {
            let mut strata: Vec<_> = (0..starts).collect();
            strata.shuffle(&mut stats::rng(objective.settings.seed, "threshold", gaps.index));
            point[gaps.index] = gaps.centre((2 * strata[start] + 1) * (gaps.last() + 1) / (2 * starts));
        }
    }
    point
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bottom_of_a_valley_is_found_wherever_it_is() {
        for last in [0, 1, GRID, GRID + 1, 1000] {
            for bottom in 0..=last {
                assert_eq!(least_among(0, last, &|gap| gap.abs_diff(bottom) as f64), (bottom, 0.0));
            }
        }
    }
}
