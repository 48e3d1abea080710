//! Whether the resampled fits agree on each group's winner.

use serde::{Deserialize, Serialize};

use super::resample::Resamples;
use crate::learn::fit::fitter::Fitter;
use crate::parallel;
use crate::runs::selection::Selection;
use crate::stats;
use crate::validation::score::{picked, ranking_key};

/// The groups that a card lists.
const LISTED: usize = 200;
/// A larger data set is judged on its first groups, which are in no meaningful order.
const MOST_RUNS: usize = 100_000;

/// How often resampled fits pick the winner that the card picks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stability {
    /// The mean over groups of two or more runs.
    pub mean: f64,
    /// Up to 200 groups, least stable first.
    pub groups: Vec<GroupStability>,
}

/// One group's winner, and how sure it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GroupStability {
    /// The group's key.
    pub group: String,
    /// The run that the card picks: its label, or else what sets it apart. Of a tie, each of them.
    pub winner: String,
    /// The share of resampled fits that pick it too.
    pub share: f64,
}

pub(super) fn stability(
    fitter: &Fitter,
    all: &Selection,
    predicted: &[f64],
    resamples: &Resamples,
) -> Option<Stability> {
    let input = fitter.input;
    let last = all.0[MOST_RUNS.min(all.len()) - 1].group;
    let runs = all.filter(|member| member.group <= last && input.runs.group(member.group as usize).len() > 1);
    let groups: Vec<_> = runs.group_ranges().collect();
    let run_at = |position: usize| runs.0[position].run as usize;
    let key = |position: usize| ranking_key(predicted[run_at(position)]);
    let winners: Vec<_> =
        groups.iter().filter_map(|group| group.clone().min_by(|&a, &b| key(a).total_cmp(&key(b)))).collect();
    let agreements = |values: &Vec<f64>| {
        let times: Vec<_> = fitter.predict(values, &runs).into_iter().map(ranking_key).collect();
        groups
            .iter()
            .zip(&winners)
            .map(|(group, &winner)| group.clone().all(|other| times[winner] <= times[other]))
            .collect::<Vec<_>>()
    };
    let agreements = parallel::map(&resamples.values, agreements);
    let share =
        |group: usize| agreements.iter().filter(|agreed| agreed[group]).count() as f64 / agreements.len() as f64;
    let shares: Vec<_> = (0..winners.len()).map(|group| (share(group), group)).collect();
    let mean = stats::mean(shares.iter().map(|&(share, _)| share))?;
    let shares = stats::sorted_by(shares, |&(share, _)| share);
    let mut namer = input.namer();
    let describe = |&(share, group): &(f64, usize)| {
        let tied = picked(groups[group].clone().map(run_at), predicted);
        GroupStability { group: namer.group_of(tied[0]), winner: namer.any_of(&tied), share }
    };
    Some(Stability { mean, groups: shares.iter().take(LISTED).map(describe).collect() })
}
