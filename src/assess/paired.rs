//! Compares the card with a baseline on the same held-out runs: a paired t interval, clustered by problem.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::score::{regret, relative_error};
use super::units::Unit;
use crate::fit::selection::{Member, Selection};
use crate::runs::run_set::RunSet;
use crate::stats;

/// The 95% interval of the card's `regret` and `mape`, each less the baseline's. Both predictors have a
/// prediction for every run, in one split or in several. `unit` is what the errors are clustered by. A score that
/// rests on one cluster has no interval.
pub(super) fn differences(
    all: &RunSet,
    scored: &Selection,
    unit: Unit,
    card: &[Vec<f64>],
    baseline: &[Vec<f64>],
) -> IndexMap<String, [f64; 2]> {
    let difference = |of_split: &dyn Fn(&Vec<f64>) -> f64| {
        let [ours, theirs] = [card, baseline].map(|splits| stats::mean(splits.iter().map(of_split)).unwrap_or(0.0));
        ours - theirs
    };
    let (mut regrets, mut errors) = (BTreeMap::<u32, Cluster>::new(), BTreeMap::<u32, Cluster>::new());
    for group in scored.groups() {
        let problem = all.problems[group[0].group as usize];
        let runs = || group.iter().map(|member: &Member| member.run as usize);
        if group.len() > 1 {
            let of_split = |split: &Vec<f64>| regret(runs().map(|run| (all.times[run], split[run])));
            regrets.entry(problem).or_default().add(difference(&of_split));
        }
        for run in runs() {
            let cluster = if unit == Unit::Runs { run as u32 } else { problem };
            errors.entry(cluster).or_default().add(difference(&|split| relative_error(all.times[run], split[run])));
        }
    }
    let named = |(name, clusters): (&str, BTreeMap<u32, Cluster>)| {
        Some((name.to_owned(), interval(&clusters.into_values().collect::<Vec<_>>())?))
    };
    [("regret", regrets), ("mape", errors)].into_iter().filter_map(named).collect()
}

/// The differences within one problem.
#[derive(Clone, Copy, Default)]
struct Cluster {
    sum: f64,
    count: f64,
}

impl Cluster {
    fn add(&mut self, difference: f64) {
        (self.sum, self.count) = (self.sum + difference, self.count + 1.0);
    }
}

/// The interval of the mean over all members, with the standard error of a ratio estimator.
fn interval(clusters: &[Cluster]) -> Option<[f64; 2]> {
    let size = stats::mean(clusters.iter().map(|cluster| cluster.count))?;
    let mean = stats::mean(clusters.iter().map(|cluster| cluster.sum))? / size;
    let deviations: Vec<_> = clusters.iter().map(|cluster| (cluster.sum - mean * cluster.count) / size).collect();
    let half_width = stats::mean_and_standard_error(&deviations)?.1 * stats::t95(clusters.len() - 1);
    Some([mean - half_width, mean + half_width])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_runs_give_students_own_interval_and_one_problem_gives_none() {
        // The sleep data of Student (1908), whose paired interval is 0.7001 to 2.4599.
        let clusters = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4].map(|sum| Cluster { sum, count: 1.0 });
        let [low, high] = interval(&clusters).unwrap();
        assert!((low - 0.7001).abs() < 1e-4 && (high - 2.4599).abs() < 1e-4);
        // Copies of a run within its problem add no evidence.
        let [copied, _] = interval(&clusters.map(|cluster| Cluster { sum: 50.0 * cluster.sum, count: 50.0 })).unwrap();
        assert!((copied - low).abs() < 1e-12);
        assert_eq!((interval(&clusters[..1]), interval(&[])), (None, None));
    }
}
