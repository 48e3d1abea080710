//! How far a group's true order departs from the predicted one, as held-out groups show it.
//!
//! Each row's log time is taken to be off by a Gumbel error of some scale `s`. The chance that a row is the
//! fastest is then `predicted^(-1/s)` over its group's sum of the same: the multinomial logit. A model is right
//! about some groups and far off in others, so the scale is a mixture over a fixed ladder, whose weights are
//! those that make the held-out winners most likely.

use serde::{Deserialize, Serialize};

use super::validate::Trial;
use crate::runs::selection::Member;
use crate::stats;
use crate::validation::score::ranking_key;

/// The ladder starts here and doubles, up to 4: from a tenth of a tie to a model that knows nothing.
const FINEST: f64 = 0.001;
const RUNGS: usize = 13;
/// The standard deviation of a Gumbel error of scale 1, which is π / √6.
const GUMBEL_SPREAD: f64 = 1.282_549_830_161_864;
/// The scale that the size of the held-out errors implies counts as this many groups, and stands alone without any.
const PRIOR_GROUPS: f64 = 2.0;
/// How that weight is shared between the nearest rung and those around it.
const PRIOR_SHARES: [f64; 3] = [0.25, 0.5, 0.25];
/// The steps of expectation maximisation. The weights hardly move after so many.
const STEPS: usize = 500;
/// The held-out groups that are used, over all splits.
const MOST_GROUPS: usize = 5000;
/// Rungs with less weight are left out of a card.
const LEAST_WEIGHT: f64 = 0.0005;

/// One part of the error that decides which row of a group is the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WinnerNoise {
    /// The scale of a Gumbel error in each row's log time.
    pub scale: f64,
    /// The share of groups that have it.
    pub weight: f64,
}

impl WinnerNoise {
    /// The noise of errors that have this standard deviation and are independent.
    pub(crate) fn of_spread(spread: f64) -> Vec<Self> {
        mixture(&[], 1.0, spread)
    }

    /// The noise that a validation shows. `times` is by run.
    pub(crate) fn of_trial(trial: &Trial, times: &[f64]) -> Vec<Self> {
        let contests: Vec<_> = trial.scored.runs.groups().filter(|group| group.len() > 1).take(MOST_GROUPS).collect();
        let splits = &trial.predicted[..(MOST_GROUPS / contests.len().max(1)).min(trial.predicted.len())];
        let error = |split: &[f64], run: usize| libm::log(times[run] / split[run]);
        let (mut likelihoods, mut errors) = (Vec::new(), Vec::new());
        for (split, group) in splits.iter().flat_map(|split| contests.iter().map(move |group| (split, group))) {
            let runs = || group.iter().map(|member: &Member| member.run as usize);
            let predicted: Vec<_> = runs().map(|run| split[run]).collect();
            let winners = runs().take_while(|&run| times[run] == times[group[0].run as usize]).count();
            // A group whose times are all equal has no winner.
            if winners < group.len() {
                likelihoods.push(likelihood_of_winners(&predicted, winners));
            }
            // An error that a whole group shares changes no order.
            let (size, shared) = (group.len() as f64, stats::mean(runs().map(|run| error(split, run))).unwrap_or(0.0));
            errors.extend(runs().map(|run| (error(split, run) - shared) * (size / (size - 1.0)).sqrt()));
        }
        if contests.is_empty() {
            errors.extend(trial.scored.runs.runs().map(|run| error(&trial.predicted[0], run)));
        }
        errors.retain(|error| error.is_finite());
        mixture(&likelihoods, 1.0 / splits.len() as f64, stats::robust_spread(&errors))
    }
}

fn scale_of(rung: usize) -> f64 {
    FINEST * f64::from(1 << rung)
}

/// A row's odds of winning against the row predicted fastest, whose time is `least`.
pub(crate) fn odds(predicted: f64, least: f64, scale: f64) -> f64 {
    // Beyond this many scales the odds are under 1e-13, and not worth an exponential.
    const HOPELESS: f64 = 30.0;
    let key = ranking_key(predicted);
    if key == least {
        return 1.0;
    }
    let gap = libm::log(key / least) / scale;
    if gap < HOPELESS { libm::exp(-gap) } else { 0.0 }
}

/// On each rung, the chance that the fastest row is one of the first `winners`.
fn likelihood_of_winners(predicted: &[f64], winners: usize) -> [f64; RUNGS] {
    let least = predicted.iter().fold(f64::INFINITY, |least, &time| least.min(ranking_key(time)));
    std::array::from_fn(|rung| {
        let total = |rows: &[f64]| rows.iter().map(|&time| odds(time, least, scale_of(rung))).sum::<f64>();
        total(&predicted[..winners]) / total(predicted)
    })
}

/// The weights, by expectation maximisation. Each of the `likelihoods` counts as `count` groups.
fn mixture(likelihoods: &[[f64; RUNGS]], count: f64, spread: f64) -> Vec<WinnerNoise> {
    let nearest = libm::log2(spread / GUMBEL_SPREAD / FINEST).round().clamp(0.0, (RUNGS - 1) as f64) as usize;
    let mut prior = [0.0; RUNGS];
    for (offset, share) in PRIOR_SHARES.into_iter().enumerate() {
        prior[(nearest + offset).saturating_sub(1).min(RUNGS - 1)] += PRIOR_GROUPS * share;
    }
    let mut weights = [1.0; RUNGS];
    for _ in 0..STEPS {
        let mut groups = prior;
        for likelihood in likelihoods {
            let joint: [f64; RUNGS] = std::array::from_fn(|rung| weights[rung] * likelihood[rung]);
            let total = joint.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            groups.iter_mut().zip(joint).for_each(|(groups, joint)| *groups += count * joint / total);
        }
        let total: f64 = groups.iter().sum();
        weights = groups.map(|groups| groups / total);
    }
    let kept = (0..RUNGS).filter(|&rung| weights[rung] >= LEAST_WEIGHT);
    kept.map(|rung| WinnerNoise { scale: scale_of(rung), weight: (weights[rung] * 1e4).round() / 1e4 }).collect()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    fn chance_of_first(noise: &[WinnerNoise], ratio: f64) -> f64 {
        noise.iter().map(|part| part.weight / (1.0 + odds(ratio, 1.0, part.scale))).sum()
    }

    #[test]
    fn the_mixture_gives_the_chances_of_the_errors_that_made_the_winners() {
        let mut rng = stats::rng(0, "test", 0);
        let likelihoods: Vec<_> = (0..4000)
            .map(|_| {
                let ratio = 1.0 + 0.4 * rng.random::<f64>();
                let first_wins = 0.1 * stats::normal(&mut rng) < ratio.ln();
                likelihood_of_winners(&if first_wins { [1.0, ratio] } else { [ratio, 1.0] }, 1)
            })
            .collect();
        let noise = mixture(&likelihoods, 1.0, 1.0);
        // The normal distribution at 0.5, 1 and 2 standard deviations. A logistic curve only approximates it.
        for (gap, expected) in [(0.05f64, 0.691), (0.1, 0.841), (0.2, 0.977)] {
            assert!((chance_of_first(&noise, gap.exp()) - expected).abs() < 0.05, "{noise:?}");
        }
    }

    #[test]
    fn with_no_groups_the_size_of_the_errors_decides() {
        let noise = WinnerNoise::of_spread(0.08);
        assert!((chance_of_first(&noise, (0.08 * 2f64.sqrt()).exp()) - 0.841).abs() < 0.02, "{noise:?}");
        assert_eq!(WinnerNoise::of_spread(0.0)[0], WinnerNoise { scale: FINEST, weight: 0.75 });
    }
}
