//! Finds runs that were stopped at a time limit. Such a run says only "at least this slow".
//!
//! They pile up at the top of the times. So may runs that share one bottleneck, and the model tells the two apart.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::learn::fit::fitter::Fitter;
use crate::runs::run_set::RunSet;
use crate::runs::selection::{Member, Selection};
use crate::stats;
use crate::validation::score::regret;

/// Fewer runs may tie by chance, and fewer that finished are too few to fit.
const LEAST_RUNS: usize = 3;
/// Stopping a run takes a moment, so the times at one limit may differ by this ratio.
const WIDEST: f64 = 1.03;
/// A time is at the limit within this many robust standard deviations of the others there, or [`LEAST_JITTER`].
const JITTER_SIGMAS: f64 = 5.0;
const LEAST_JITTER: f64 = 0.002;
/// So many runs may be slower than the limit, as when stopping one hung.
const MOST_STRAYS: usize = 2;
/// A pile holds over this many times the runs, or the groups, of any band as narrow below it.
const PILE: usize = 2;
/// The runs below it that are searched for such a band: this many for each of its own.
const NEIGHBOURS: usize = 10;
/// Bands within this ratio of the least time are passed over, since a launch cost makes a pile there.
const FLOOR: f64 = 1.1;
/// Equal times are the model's own doing unless it predicts them this ratio apart.
const UNEQUAL: f64 = 1.1;
/// Or unless it misses them by this ratio.
const NEAR: f64 = 1.25;
/// Or unless fitting them doubles the median log error of the other runs, and adds this to it.
const NOTICEABLE_ERROR: f64 = 0.02;

/// A time at which runs were stopped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimeLimit {
    /// The median of their times.
    pub time: f64,
    /// The least of them.
    pub low: f64,
    /// The greatest.
    pub high: f64,
    /// How many distinct runs were stopped. They are neither fitted nor scored.
    pub runs: usize,
    /// The groups in which the card picks one of them over a run that finished.
    pub wrong_picks: usize,
    /// The least that those picks add to the regret, which is if they had ended at the limit.
    pub least_regret: f64,
}

impl TimeLimit {
    /// Whether a run with this time was stopped.
    pub fn stopped(&self, time: f64) -> bool {
        (self.low..=self.high).contains(&time)
    }

    /// With what these predictions, by run, cost where they pick a stopped run. No fit has seen those runs.
    pub(super) fn with_picks(self, runs: &RunSet, predicted: &[f64]) -> Self {
        let contests = (0..runs.group_count()).map(|group| runs.group(group)).filter(|group| group.len() > 1);
        let least_cost = |group: Range<usize>| {
            let (best, ordered) = (runs.times[group.start], group.map(|run| (runs.times[run], predicted[run])));
            // Any pick that finished is charged by the scores, so here it counts as the best.
            regret(
                ordered
                    .map(|(time, predicted)| (if self.stopped(time) { self.low.max(best) } else { best }, predicted)),
            )
        };
        let costs: Vec<_> = contests.map(least_cost).collect();
        let wrong_picks = costs.iter().filter(|&&cost| cost > 0.0).count();
        Self { wrong_picks, least_regret: stats::mean(costs).unwrap_or(0.0), ..self }
    }

    /// Those of `runs` that were not stopped. `times` is by run.
    pub(crate) fn finished(limit: Option<Self>, runs: Selection, times: &[f64]) -> Selection {
        match limit {
            Some(limit) => runs.filter(|member| !limit.stopped(times[member.run as usize])),
            None => runs,
        }
    }
}

/// The limit, if some of `all` the runs were stopped at one.
pub(crate) fn find(fitter: &Fitter, all: &Selection) -> Option<TimeLimit> {
    let times = &fitter.input.runs.times;
    let timed = |member: &Member| (times[member.run as usize], member.group);
    pile_at_top(all.0.iter().map(timed).collect()).filter(|&limit| !model_explains(fitter, all, limit))
}

/// `runs` are times with their groups.
fn pile_at_top(mut runs: Vec<(f64, u32)>) -> Option<TimeLimit> {
    // Only the top is sorted, since nearly every data set has no pile.
    let least_top = slowest(&mut runs, MOST_STRAYS + 1).last()?.0;
    let near_top = runs.iter().filter(|run| run.0 * WIDEST >= least_top).count();
    let top = slowest(&mut runs, (NEIGHBOURS + 1) * near_top).to_vec();

    let windows = (0..top.len().min(MOST_STRAYS + 1)).rev().map(|first| band_from(&top[first..], WIDEST));
    let window = windows.max_by_key(|window| window.len())?;
    let time = stats::median(window.iter().map(|run| run.0))?;
    let deviations: Vec<_> = window.iter().map(|run| run.0 / time - 1.0).collect();
    let least = time * (1.0 - (JITTER_SIGMAS * stats::robust_spread(&deviations)).max(LEAST_JITTER));
    let pile = &window[..window.partition_point(|run| run.0 >= least)];
    let (high, low) = (pile[0].0, pile[pile.len() - 1].0);

    let floor = FLOOR * runs.iter().fold(f64::INFINITY, |least, run| least.min(run.0));
    let below = &top[top.partition_point(|run| run.0 >= low)..];
    let neighbours = &below[..below.partition_point(|run| run.0 > floor).min(NEIGHBOURS * pile.len())];
    let bands = (0..neighbours.len()).map(|first| band_from(&neighbours[first..], high / low));
    let fullest = bands.max_by_key(|band| band.len()).unwrap_or_default();
    let groups = |band: &[(f64, u32)]| band.iter().map(|run| run.1).collect::<foldhash::HashSet<_>>().len();
    let stands_out = pile.len() > PILE * fullest.len() || groups(pile) > PILE * groups(fullest);
    let are_enough = pile.len() >= LEAST_RUNS && runs.len() - pile.len() >= LEAST_RUNS;
    (are_enough && stands_out).then_some(TimeLimit {
        time,
        low,
        high,
        runs: pile.len(),
        wrong_picks: 0,
        least_regret: 0.0,
    })
}

/// The `count` slowest runs, slowest first.
fn slowest(runs: &mut [(f64, u32)], count: usize) -> &[(f64, u32)] {
    let slowest_first = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let top = if count < runs.len() { runs.select_nth_unstable_by(count, slowest_first).0 } else { runs };
    top.sort_unstable_by(slowest_first);
    top
}

/// The first of some runs, slowest first, that are within a ratio of the very first.
fn band_from(runs: &[(f64, u32)], ratio: f64) -> &[(f64, u32)] {
    &runs[..runs.partition_point(|run| run.0 * ratio >= runs[0].0)]
}

/// Whether a fit to all the runs gives those of the pile about the time that they took, at no cost to the rest.
fn model_explains(fitter: &Fitter, all: &Selection, limit: TimeLimit) -> bool {
    let times = &fitter.input.runs.times;
    let pile = all.filter(|member| limit.stopped(times[member.run as usize]));
    let rest = TimeLimit::finished(Some(limit), all.clone(), times);
    let with_pile = fitter.fit_with(all, None).values;
    let predicted = fitter.predict(&with_pile, &pile).into_iter();
    let (least, most) =
        predicted.fold((f64::INFINITY, 0.0f64), |(least, most), time| (least.min(time), most.max(time)));
    let error_of_rest = |values: &[f64]| {
        let predicted = fitter.predict(values, &rest).into_iter().zip(rest.runs());
        stats::median(predicted.map(|(time, run)| libm::log(time / times[run]).abs())).unwrap_or(0.0)
    };
    let costs_the_rest =
        || error_of_rest(&with_pile) > 2.0 * error_of_rest(&fitter.fit_with(&rest, None).values) + NOTICEABLE_ERROR;
    let is_near = least <= NEAR * limit.time && limit.time <= NEAR * most;
    most <= UNEQUAL * least && is_near && !costs_the_rest()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pile(top: &[f64]) -> Option<(usize, f64)> {
        let times = [10.0, 20.0, 35.0, 50.0, 70.0, 85.0].iter().chain(top);
        pile_at_top(times.copied().zip(0..).collect()).map(|limit| (limit.runs, limit.time))
    }

    #[test]
    fn a_pile_is_three_runs_or_more_at_the_top_with_room_for_jitter_and_a_stray() {
        assert_eq!(pile_at_top(Vec::new()), None);
        assert_eq!(pile(&[100.0, 100.0]), None);
        assert_eq!(pile(&[100.0; 3]), Some((3, 100.0)));
        assert_eq!(pile(&[98.0, 99.95, 100.0, 100.0, 100.0, 100.05, 100.1, 140.0]), Some((6, 100.0)));
        assert_eq!(pile(&[100.0, 100.0, 100.0, 120.0, 130.0, 140.0]), None);
    }

    #[test]
    fn ties_at_the_top_are_no_pile_where_other_groups_tie_too() {
        let runs = (1..=5u32).flat_map(|group| [(f64::from(group * group), group); 4]);
        assert_eq!(pile_at_top(runs.collect()), None);
    }
}
