//! Narrow bands of time that hold far more runs than those around them, as a time limit leaves.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::stats;

/// Fewer runs may tie by chance, and fewer that finished are too few to fit.
const LEAST_RUNS: usize = 3;
/// Below the top there are many bands in which they may tie, so a pile there needs more.
const LEAST_LOWER_RUNS: usize = 5;
/// Stopping a run takes a moment, so the times at one limit may differ by this ratio.
const WIDEST: f64 = 1.03;
/// A time is at the limit within this many robust standard deviations of the others there, or [`LEAST_JITTER`].
const JITTER_SIGMAS: f64 = 5.0;
pub(super) const LEAST_JITTER: f64 = 0.002;
/// So many runs may be slower than the highest limit, as when stopping one hung.
const MOST_STRAYS: usize = 2;
/// The piles that are looked for below the top.
const MOST_LOWER: usize = 3;
/// A pile holds over this many times the runs, or the groups, of any band as narrow near it.
const PILE: usize = 2;
/// The runs on each side that are searched for such a band: this many for each of its own.
const NEIGHBOURS: usize = 10;
/// Bands within this ratio of the least time are passed over, since a launch cost makes a pile there.
const FLOOR: f64 = 1.1;

/// A run's time and its group.
type Timed = (f64, u32);

/// Runs that all took about one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pile {
    /// The median of their times.
    pub time: f64,
    /// The least of them.
    pub low: f64,
    /// The greatest.
    pub high: f64,
    /// How many distinct runs they are.
    pub runs: usize,
}

impl Pile {
    pub(super) fn holds(&self, time: f64) -> bool {
        (self.low..=self.high).contains(&time)
    }

    /// The part of a window, slowest first, that is within the jitter of its median. At the top, any slower run belongs too.
    fn within(window: &[Timed], is_top: bool) -> Option<Self> {
        let time = stats::median(window.iter().map(|run| run.0))?;
        let deviations: Vec<_> = window.iter().map(|run| run.0 / time - 1.0).collect();
        let jitter = time * (JITTER_SIGMAS * stats::robust_spread(&deviations)).max(LEAST_JITTER);
        let first = window.partition_point(|run| !is_top && run.0 > time + jitter);
        let pile = &window[first..window.partition_point(|run| run.0 >= time - jitter)];
        Some(Self { time, low: pile.last()?.0, high: pile[0].0, runs: pile.len() })
    }
}

/// A data set's times, slowest first.
pub(super) struct Times(Vec<Timed>);

impl Times {
    pub fn new(mut runs: Vec<Timed>) -> Self {
        runs.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        Self(runs)
    }

    pub fn is_at_top(&self, pile: &Pile) -> bool {
        self.0.partition_point(|run| run.0 > pile.high) <= MOST_STRAYS
    }

    /// The band at the top and the fullest below it, highest first, whether or not they stand out.
    pub fn fullest_bands(&self) -> Vec<Pile> {
        let tops = (0..self.0.len().min(MOST_STRAYS + 1)).rev().map(|first| band_from(&self.0[first..], WIDEST));
        let mut piles = Vec::from_iter(tops.max_by_key(|window| window.len()).and_then(|top| Pile::within(top, true)));
        for _ in 0..MOST_LOWER {
            let is_apart =
                |band: &&[Timed]| piles.iter().all(|pile| band[0].0 < pile.low || band[band.len() - 1].0 > pile.high);
            let fullest = bands(self.above_floor(), WIDEST).filter(is_apart).max_by_key(|band| band.len());
            piles.extend(fullest.and_then(|band| Pile::within(band, false)));
        }
        stats::sorted_by(piles, |pile| -pile.time)
    }

    /// Those of the piles that stand out among the runs outside the rest of them.
    pub fn standing_out(&self, mut piles: Vec<Pile>) -> Vec<Pile> {
        // The smallest goes first, since the others must then stand out beside it too.
        while let Some(weakest) =
            (0..piles.len()).filter(|&at| !self.stands_out(&piles[at], &piles)).min_by_key(|&at| piles[at].runs)
        {
            piles.remove(weakest);
        }
        piles
    }

    fn stands_out(&self, pile: &Pile, all: &[Pile]) -> bool {
        let (is_top, runs) = (self.is_at_top(pile), self.above_floor());
        let others = self.0.len() - all.iter().map(|pile| pile.runs).sum::<usize>();
        if others < LEAST_RUNS || pile.runs < if is_top { LEAST_RUNS } else { LEAST_LOWER_RUNS } {
            return false;
        }
        let is_outside = |run: &&Timed| !all.iter().any(|pile| pile.holds(run.0));
        let start = self.0.partition_point(|run| run.0 > pile.high);
        let (above, below) =
            (&self.0[..if is_top { 0 } else { start }], runs.get(start + pile.runs..).unwrap_or_default());
        let mut neighbours: Vec<_> =
            above.iter().rev().filter(is_outside).take(NEIGHBOURS * pile.runs).copied().collect();
        neighbours.reverse();
        neighbours.extend(below.iter().filter(is_outside).take(NEIGHBOURS * pile.runs));
        let fullest = bands(&neighbours, pile.high / pile.low).max_by_key(|band| band.len()).unwrap_or_default();
        let groups = |band: &[Timed]| band.iter().map(|run| run.1).collect::<foldhash::HashSet<_>>().len();
        let spans_groups = || groups(&self.0[start..start + pile.runs]) > PILE * groups(fullest);
        pile.runs > PILE * fullest.len() || is_top && spans_groups()
    }

    fn above_floor(&self) -> &[Timed] {
        let floor = self.0.last().map_or(0.0, |least| FLOOR * least.0);
        &self.0[..self.0.partition_point(|run| run.0 > floor)]
    }
}

/// The first of some runs, slowest first, that are within a ratio of the very first.
fn band_from(runs: &[Timed], ratio: f64) -> &[Timed] {
    &runs[..runs.partition_point(|run| run.0 * ratio >= runs[0].0)]
}

/// The same from each run in turn.
fn bands(runs: &[Timed], ratio: f64) -> impl Iterator<Item = &[Timed]> {
    (0..runs.len()).scan(0, move |end, first| {
        *end = (*end).max(first + 1);
        *end += runs[*end..].iter().take_while(|run| run.0 * ratio >= runs[first].0).count();
        Some(&runs[first..*end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(runs: Vec<Timed>) -> Vec<(usize, f64)> {
        let times = Times::new(runs);
        times.standing_out(times.fullest_bands()).iter().map(|pile| (pile.runs, pile.time)).collect()
    }

    fn piles(further: &[f64]) -> Vec<(usize, f64)> {
        found([10.0, 20.0, 35.0, 50.0, 70.0, 85.0].iter().chain(further).copied().zip(0..).collect())
    }

    #[test]
    fn a_pile_at_the_top_is_three_runs_or_more_with_room_for_jitter_and_a_stray() {
        assert_eq!(found(Vec::new()), []);
        assert_eq!(piles(&[100.0, 100.0]), []);
        assert_eq!(piles(&[100.0; 3]), [(3, 100.0)]);
        assert_eq!(piles(&[98.0, 99.95, 100.0, 100.0, 100.0, 100.05, 100.1, 140.0]), [(6, 100.0)]);
        assert_eq!(piles(&[100.0, 100.0, 100.0, 120.0, 130.0, 140.0]), []);
    }

    #[test]
    fn a_lower_pile_does_not_hide_the_top_one_and_needs_none() {
        assert_eq!(piles(&[[100.0; 6], [60.0; 6]].concat()), [(6, 100.0), (6, 60.0)]);
        assert_eq!(piles(&[40.0; 5]), [(5, 40.0)]);
    }

    #[test]
    fn ties_are_no_pile_where_other_groups_tie_too() {
        assert_eq!(found((1..=9u32).flat_map(|group| [(f64::from(group * group), group); 6]).collect()), []);
    }
}
