//! How well predictions rank and time runs. Nothing here is quadratic in a group's size.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::runs::selection::{Member, Selection};
use crate::stats;
use crate::text::counted;
pub use calibrate_price::pricer::ranking_key;

/// The relative error of a prediction that is not finite, and the most that any other is charged.
/// It swamps a mean, as an infinity would, and JSON can hold it.
const LARGEST_ERROR: f64 = 1e15;

/// The runs that [`Scores::regret_top_5`] may choose from.
const SHORTLIST: usize = 5;

/// Those of `runs` that tie for the least prediction, in their order.
pub fn picked(runs: impl Iterator<Item = usize> + Clone, predicted: &[f64]) -> Vec<usize> {
    let least = runs.clone().map(|run| ranking_key(predicted[run])).fold(f64::INFINITY, f64::min);
    runs.filter(|&run| ranking_key(predicted[run]) == least).collect()
}

/// Ranking and timing quality, as fractions; `None` where undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Scores {
    /// The measured time of the run predicted fastest, divided by its group's best time, minus 1, averaged over groups.
    ///
    /// Runs that tie for the fastest prediction are averaged. A prediction that is zero, negative or not finite ranks
    /// last.
    pub regret: Option<f64>,
    /// The regret of the best of the five runs predicted fastest.
    pub regret_top_5: Option<f64>,
    /// The regret of the worst group.
    pub worst_regret: Option<f64>,
    /// The share of untied pairs that are in the right order, averaged over groups.
    ///
    /// A predicted tie counts as half.
    pub pair_accuracy: Option<f64>,
    /// Kendall's tau-b, averaged over groups.
    ///
    /// Only equal times tie.
    pub kendall_tau: Option<f64>,
    /// The mean of `|predicted / measured - 1|`, which this manual calls the mean error.
    ///
    /// A prediction that is not finite counts as an error of 1e15, so that no mean hides it.
    pub mape: Option<f64>,
    /// The median of the same.
    pub median_error: Option<f64>,
    /// The number of groups with an untied pair, on which the ranking scores rest.
    ///
    /// Older cards lack the counts.
    pub groups: Option<usize>,
    /// The untied pairs in those groups.
    pub pairs: Option<u64>,
    /// The groups whose times all tie.
    pub tied_groups: Option<usize>,
}

impl Scores {
    /// Every score with its name.
    pub fn named(&self) -> [(&'static str, Option<f64>); 7] {
        [
            ("regret", self.regret),
            ("regret_top_5", self.regret_top_5),
            ("worst_regret", self.worst_regret),
            ("pair_accuracy", self.pair_accuracy),
            ("kendall_tau", self.kendall_tau),
            ("mape", self.mape),
            ("median_error", self.median_error),
        ]
    }

    /// What the ranking scores rest on, in words; `None` where nothing was ranked or counted.
    pub fn basis(&self) -> Option<String> {
        let (pairs, groups) = self.pairs.zip(self.groups).filter(|&(pairs, _)| pairs > 0)?;
        Some(format!("{} in {}", counted(pairs as usize, "untied pair"), counted(groups, "group")))
    }

    /// Scores groups of `(measured, predicted)` times, in which measured times within `tie` tie.
    ///
    /// ```
    /// # use calibrate_learn::validation::score::Scores;
    /// let scores = Scores::of(&[vec![(100.0, 90.0), (110.0, 80.0)]], 0.01);
    /// assert_eq!(scores.pair_accuracy, Some(0.0));
    /// assert!((scores.regret.unwrap() - 0.1).abs() < 1e-12);
    /// ```
    pub fn of(groups: &[Vec<(f64, f64)>], tie: f64) -> Self {
        let (mut runs, mut members) = (Vec::new(), Vec::new());
        for (index, group) in groups.iter().enumerate() {
            let first = runs.len();
            runs.extend(group);
            runs[first..].sort_by(|a: &(f64, f64), b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
            members.extend((first..runs.len()).map(|run| Member { run: run as u32, group: index as u32 }));
        }
        let (measured, predicted): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        score(&measured, &predicted, &Selection(members), tie)
    }

    /// The same for a predictor that orders the runs, and gives no times.
    #[doc(hidden)]
    pub fn of_ranking_alone(self) -> Self {
        Self { mape: None, median_error: None, ..self }
    }

    /// Each score's `share` quantile over several scorings, with the counts of the first.
    #[doc(hidden)]
    pub fn quantile(all: &[Self], share: f64) -> Self {
        let of = |score: fn(&Self) -> Option<f64>| {
            stats::quantile(&mut all.iter().filter_map(score).collect::<Vec<_>>(), share)
        };
        Self {
            regret: of(|scores| scores.regret),
            regret_top_5: of(|scores| scores.regret_top_5),
            worst_regret: of(|scores| scores.worst_regret),
            pair_accuracy: of(|scores| scores.pair_accuracy),
            kendall_tau: of(|scores| scores.kendall_tau),
            mape: of(|scores| scores.mape),
            median_error: of(|scores| scores.median_error),
            ..all.first().copied().unwrap_or_default()
        }
    }
}

/// Scores the selected runs; both slices are indexed by run.
pub fn score(measured: &[f64], predicted: &[f64], runs: &Selection, tie: f64) -> Scores {
    let times = |member: &Member| (measured[member.run as usize], predicted[member.run as usize]);
    let rank = |group: &[Member]| {
        let keyed = group.iter().map(times).map(|(measured, predicted)| (measured, ranking_key(predicted)));
        (group.len() > 1).then(|| rank_group(&keyed.collect::<Vec<_>>(), tie))
    };
    let groups: Vec<_> = runs.0.par_chunk_by(|a, b| a.group == b.group).filter_map(rank).collect();
    let error = |(measured, predicted): (f64, f64)| relative_error(measured, predicted);
    let mut errors: Vec<_> = runs.0.par_iter().with_min_len(4096).map(times).map(error).collect();
    let ordered = || groups.iter().filter_map(|group| group.order);
    let regrets = || groups.iter().map(|group| group.regret);
    let has_pairs = ordered().next().is_some();
    Scores {
        regret: has_pairs.then(|| stats::mean(regrets())).flatten(),
        regret_top_5: has_pairs.then(|| stats::mean(groups.iter().map(|group| group.regret_top_5))).flatten(),
        worst_regret: has_pairs.then(|| regrets().reduce(f64::max)).flatten(),
        pair_accuracy: stats::mean(ordered().map(|(accuracy, _)| accuracy)),
        kendall_tau: stats::mean(ordered().map(|(_, tau)| tau)),
        mape: stats::mean(errors.iter().copied()),
        median_error: stats::quantile(&mut errors, 0.5),
        groups: Some(ordered().count()),
        pairs: Some(groups.iter().map(|group| group.pairs).sum()),
        tied_groups: Some(groups.len() - ordered().count()),
    }
}

pub fn relative_error(measured: f64, predicted: f64) -> f64 {
    // `min` also replaces a NaN.
    (predicted / measured - 1.0).abs().min(LARGEST_ERROR)
}

struct Ranked {
    /// The untied pairs.
    pairs: u64,
    regret: f64,
    regret_top_5: f64,
    /// Pair accuracy and tau, where some pair is untied.
    order: Option<(f64, f64)>,
}

fn slowdown(time: f64, best: f64) -> f64 {
    (time / best - 1.0).min(LARGEST_ERROR)
}

/// The regret of `(measured, predicted)` runs, with predicted ties as a fair draw.
pub fn regret(runs: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let runs = runs.map(|(measured, predicted)| (measured, ranking_key(predicted)));
    let (best, least) = runs.clone().fold((f64::INFINITY, f64::INFINITY), |(a, b), run| (a.min(run.0), b.min(run.1)));
    stats::mean(runs.filter(|run| run.1 == least).map(|run| slowdown(run.0, best))).unwrap_or(0.0)
}

/// `runs` are fastest first.
fn rank_group(runs: &[(f64, f64)], tie: f64) -> Ranked {
    let mut by_prediction: Vec<_> = runs.iter().map(|run| run.1).zip(0..).collect();
    by_prediction.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![0; runs.len()];
    let mut distinct_predictions = runs.len() * (runs.len() - 1) / 2;
    for (rank, equal) in by_prediction.chunk_by(|a, b| a.0 == b.0).enumerate() {
        equal.iter().for_each(|&(_, run): &(f64, usize)| ranks[run] = rank);
        distinct_predictions -= equal.len() * (equal.len() - 1) / 2;
    }
    let (untied, net_concordant) = count_pairs(runs, &ranks, tie);
    let order = (untied > 0.0).then(|| {
        let (distinct, exact_concordant) = count_pairs(runs, &ranks, 0.0);
        (
            0.5 + 0.5 * net_concordant / untied,
            exact_concordant / (distinct * distinct_predictions as f64).sqrt().max(1.0),
        )
    });
    Ranked {
        pairs: untied as u64,
        regret: regret(runs.iter().copied()),
        regret_top_5: shortlist_regret(runs, &by_prediction),
        order,
    }
}

/// The regret of the best of the [`SHORTLIST`], whose last places go by a fair draw among predicted ties.
/// `runs` are fastest first, and `by_prediction` has each one's prediction and index, in that order.
fn shortlist_regret(runs: &[(f64, f64)], by_prediction: &[(f64, usize)]) -> f64 {
    let Some(&(cut, _)) = by_prediction.get(SHORTLIST - 1) else { return 0.0 };
    let places = SHORTLIST - by_prediction.partition_point(|run| run.0 < cut);
    let mut tied = runs.iter().filter(|run| run.1 == cut).count();
    let (mut expected, mut none_faster_listed) = (0.0, 1.0);
    for &(measured, predicted) in runs.iter().filter(|run| run.1 <= cut) {
        let listed = if predicted < cut { 1.0 } else { places as f64 / tied as f64 };
        expected += none_faster_listed * listed * slowdown(measured, runs[0].0);
        if listed == 1.0 {
            break;
        }
        (none_faster_listed, tied) = (none_faster_listed * (1.0 - listed), tied - 1);
    }
    expected
}

/// The untied pairs, and by how many those in the right order outnumber those in the wrong one.
fn count_pairs(runs: &[(f64, f64)], ranks: &[usize], tie: f64) -> (f64, f64) {
    // A Fenwick tree of the predicted ranks of the runs that are clearly faster than this one.
    let mut tree = vec![0i64; runs.len() + 1];
    let mut at_rank = vec![0i64; runs.len()];
    let (mut faster, mut untied, mut net_concordant) = (0, 0, 0);
    for (run, &rank) in runs.iter().zip(ranks) {
        while runs[faster].0 * (1.0 + tie) < run.0 && runs[faster].0 < run.0 {
            at_rank[ranks[faster]] += 1;
            let mut node = ranks[faster] + 1;
            while node < tree.len() {
                tree[node] += 1;
                node += node & node.wrapping_neg();
            }
            faster += 1;
        }
        let (mut node, mut right) = (rank, 0);
        while node > 0 {
            right += tree[node];
            node &= node - 1;
        }
        untied += faster;
        net_concordant += right - (faster as i64 - right - at_rank[rank]);
    }
    (untied as f64, net_concordant as f64)
}

/// A prediction this many times off, or none, is simply wrong.
pub const GROSS_FACTOR: f64 = 30.0;

/// The size of a log error, up to that of [`GROSS_FACTOR`]. A learner's own choices go by it, since a few wild predictions
/// would decide a mean of relative errors.
pub fn log_error(measured: f64, predicted: f64) -> f64 {
    libm::log(predicted / measured).abs().min(libm::log(GROSS_FACTOR))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_slowest_predicted(predicted: f64) -> Scores {
        Scores::of(&[vec![(100.0, 100.0), (200.0, 200.0), (400.0, predicted)]], 0.01)
    }

    #[test]
    fn the_top_five_are_judged_by_their_best_and_ties_by_a_fair_draw() {
        let top_5 = |predicted: &[f64]| {
            let runs = predicted.iter().zip(10..).map(|(&predicted, time)| (f64::from(time), predicted));
            Scores::of(&[runs.collect()], 0.01).regret_top_5.unwrap()
        };
        assert_eq!(top_5(&[4.0, 3.0, 2.0, 1.0]), 0.0);
        assert_eq!(top_5(&[5.0, 4.0, 3.0, 2.0, 1.0, 6.0]), 0.0);
        assert!((top_5(&[7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0]) - 0.2).abs() < 1e-12);
        // The least of 5 of the numbers 0 to 10 is (11 + 1) / (5 + 1) - 1 on average.
        assert!((top_5(&[1.0; 11]) - 0.1).abs() < 1e-12);
        // The last place goes to the run of 10, 11 or 16, and 12 is listed anyway.
        assert!((top_5(&[2.0, 2.0, 1.0, 1.0, 1.0, 1.0, 2.0]) - (0.0 + 0.1 + 0.2) / 3.0).abs() < 1e-12);
    }

    #[test]
    fn a_prediction_that_is_no_time_never_wins() {
        for predicted in [0.0, -0.0, -5.0, f64::NEG_INFINITY, f64::INFINITY, f64::NAN] {
            assert_eq!(with_slowest_predicted(predicted).regret, Some(0.0), "{predicted}");
        }
        // It loses its group even where it was measured fastest.
        assert_eq!(Scores::of(&[vec![(100.0, -1.0), (150.0, 150.0)]], 0.01).regret, Some(0.5));
    }

    #[test]
    fn an_infinite_prediction_costs_no_less_than_any_finite_one_and_fits_in_json() {
        for predicted in [f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
            let error = with_slowest_predicted(predicted).mape.unwrap();
            assert!(error.is_finite() && error > with_slowest_predicted(4e8).mape.unwrap(), "{error}");
            assert!(error >= with_slowest_predicted(f64::MAX).mape.unwrap());
        }
    }
}
