//! The 95% intervals of held-out scores.
//!
//! They come from a bootstrap of the held-out problems. That cannot show a mistake which the few groups at hand
//! did not make, so the ranking scores' intervals are joined with Wilson's, which go by the counts.

use indexmap::IndexMap;

use crate::parallel;
use crate::progress::Monitor;
use crate::runs::selection::Member;
use crate::settings::Settings;
use crate::stats;
use crate::validation::score::{Scores, score};
use crate::validation::units::Units;

const RESAMPLES: usize = 200;

/// `predicted` holds each split's predictions, by run, and `scores` is their median score.
pub(super) fn intervals(
    times: &[f64],
    scored: &Units,
    predicted: &[Vec<f64>],
    scores: &Scores,
    settings: &Settings,
    monitor: &Monitor,
) -> IndexMap<String, [f64; 2]> {
    let rescore = |draw: usize| {
        let runs = scored.resample(scored.count(), &mut stats::rng(settings.seed, "score", draw));
        score(times, &predicted[draw % predicted.len()], &runs, settings.tie)
    };
    let draws = parallel::filter_map(0..RESAMPLES, |draw| (!monitor.is_cancelled()).then(|| rescore(draw)));
    let [lows, highs] = [0.025, 0.975].map(|share| Scores::quantile(&draws, share).named());

    let contest = |group: &[Member]| Contest::new(group.iter().map(|member| times[member.run as usize]), settings.tie);
    let contests: Vec<_> = scored.runs.groups().filter_map(contest).collect();
    let interval = |(index, (name, score)): (usize, (&str, Option<f64>))| {
        let score = score?;
        let [low, high] = by_counts(name, score, &contests);
        let [resampled_low, resampled_high] = [lows[index].1, highs[index].1].map(|end| end.unwrap_or(score));
        Some((name.to_owned(), [low.min(resampled_low).min(score), high.max(resampled_high).max(score)]))
    };
    scores.named().into_iter().enumerate().filter_map(interval).collect()
}

/// A group that has an untied pair.
struct Contest {
    /// The comparisons that fix its order, which stand for its independent pairs.
    comparisons: usize,
    /// The regret of the best run that does not tie with the fastest: the least that a wrong pick costs.
    least_mistake: f64,
}

impl Contest {
    /// `times` are fastest first.
    fn new(times: impl Iterator<Item = f64>, tie: f64) -> Option<Self> {
        let mut untied: Vec<_> = times.collect();
        untied.dedup_by(|next, kept| *next <= *kept * (1.0 + tie));
        Some(Self { least_mistake: (untied.get(1)? / untied[0] - 1.0).min(f64::MAX), comparisons: untied.len() - 1 })
    }
}

/// What the number of groups and pairs leaves open of a score.
fn by_counts(name: &str, score: f64, contests: &[Contest]) -> [f64; 2] {
    let groups = contests.len() as f64;
    // Every group has the same weight, so this is Kish's effective sample size.
    let comparisons = groups * groups / contests.iter().map(|contest| 1.0 / contest.comparisons as f64).sum::<f64>();
    match name {
        "pair_accuracy" => stats::wilson_interval(score, comparisons),
        "kendall_tau" => stats::wilson_interval((score + 1.0) / 2.0, comparisons).map(|share| 2.0 * share - 1.0),
        "regret" | "worst_regret" => {
            let [_, unseen_mistakes] = stats::wilson_interval(0.0, groups);
            let cost = stats::median(contests.iter().map(|contest| contest.least_mistake));
            [score, unseen_mistakes * cost.unwrap_or(0.0)]
        }
        _ => [score; 2],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_right_pair_leaves_most_of_the_range_open_and_many_leave_little() {
        let pairs = |count: usize| -> Vec<_> {
            (0..count).filter_map(|_| Contest::new([10.0, 10.05, 15.0].into_iter(), 0.01)).collect()
        };
        // With no mistake in n trials, Wilson's limit is n / (n + 1.96²).
        for (count, least) in [(1, 0.2065), (100, 0.9630)] {
            assert!((by_counts("pair_accuracy", 1.0, &pairs(count))[0] - least).abs() < 1e-4);
            assert!((by_counts("regret", 0.0, &pairs(count))[1] - 0.5 * (1.0 - least)).abs() < 1e-4);
        }
        assert!(Contest::new([10.0, 10.05].into_iter(), 0.01).is_none());
    }
}
