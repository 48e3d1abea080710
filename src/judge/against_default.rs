//! How held-out picks do against each group's default, and when a default should be kept.
//!
//! A pick replaces its default only if the predicted gain is over a margin. The margin is set by conformal risk control
//! (Angelopoulos et al., 2024), which assumes nothing of the errors' shape: if `k` of `n` held-out groups are much slower
//! under it, a new group is with a chance of at most `(k + 1) / (n + 1)`.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::stats;
use crate::validation::comparison::{Difference, NOTICEABLE_LOSS};
use crate::validation::cross_validation::cross_validate;
use crate::validation::score::{GROSS_FACTOR, Scores, picked};
use crate::validation::units::Units;

/// A pick is much slower than its default beyond this, which at most this share of the groups may be.
pub(crate) const MUCH_SLOWER: f64 = 0.05;
pub(crate) const MOST_HARMED: f64 = 0.02;
/// A margin aims at this lower share, or half of all new sets of problems would pass that one.
const AIM: f64 = 0.015;
/// It should keep this share of the gain, and for the same reason aims a standard error higher.
const LEAST_KEPT: f64 = 0.75;
/// Margins are rounded up to this step. A default that has no price is taken to be one step slower than the pick, so it is
/// replaced only where no margin is needed.
const STEP: f64 = 1e-3;
/// The folds in which a margin is scored on problems that did not set it.
const FOLDS: usize = 10;

/// How the card does against the defaults, on the held-out groups that have one timed default and an alternative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AgainstDefault {
    /// Those groups.
    pub groups: usize,
    /// Always taking the row that is predicted fastest.
    pub fastest: Speedup,
    /// What `predict --best` does. Each group is decided by a margin that other problems set.
    pub best: Speedup,
    /// `predict --best` keeps a default unless its predicted time is above the fastest row's by over this fraction.
    /// At 30, it keeps them all.
    pub margin: f64,
}

/// One way of picking, against the defaults. Each figure is over all splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Speedup {
    /// The geometric mean of the default's time over the pick's.
    pub speedup: f64,
    /// Its 95% interval; null where it rests on one problem.
    pub interval: Option<[f64; 2]>,
    /// The share of groups in which the pick is not the default.
    pub replaced: f64,
    /// The share that get slower by more than a tie.
    pub slower: f64,
    /// The share that get over 5% slower.
    pub much_slower: f64,
    /// The greatest time of a pick over its default's, less 1; 0 if none is slower.
    pub worst_slowdown: f64,
    /// The group that has it.
    pub worst_group: Option<String>,
}

/// The gain that a margin is held against. `default` is the default's predicted time, if it has one.
pub(crate) fn predicted_gain(default: Option<f64>, fastest: f64) -> f64 {
    let gain = default.map(|default| default / fastest - 1.0).filter(|gain| *gain >= 0.0);
    gain.map_or(STEP, |gain| gain.min(GROSS_FACTOR))
}

/// A group's one default that has a time.
#[derive(Clone, Copy)]
pub(crate) struct TimedDefault {
    /// `None` where the model cannot price it.
    pub run: Option<usize>,
    pub time: f64,
}

/// One group in one split.
#[derive(Clone, Copy)]
struct Case {
    /// The group's fastest run, and what was held out whole with it.
    run: usize,
    unit: usize,
    /// The measured times of the default and of the pick, over the group's best.
    default: f64,
    pick: f64,
    is_replaced: bool,
    predicted_gain: f64,
}

impl Case {
    fn slowdown(&self) -> f64 {
        self.pick / self.default - 1.0
    }

    fn log_speedup(&self) -> f64 {
        libm::log(self.default / self.pick)
    }

    fn with_margin(self, margin: f64) -> Self {
        if self.predicted_gain > margin { self } else { Self { pick: self.default, is_replaced: false, ..self } }
    }
}

/// The held-out groups that can be scored, for each split.
pub(super) struct Cases(Vec<Vec<Case>>);

impl Cases {
    /// `defaults` is by group, and `predicted` by split and run. `None` if no group can be scored.
    pub fn new(
        times: &[f64],
        defaults: &[Option<TimedDefault>],
        scored: &Units,
        predicted: &[Vec<f64>],
    ) -> Option<Self> {
        let units = scored.by_position();
        let case = |predicted: &[f64], group: std::ops::Range<usize>| {
            let (unit, members) = (units[group.start], &scored.runs.0[group]);
            let TimedDefault { run: own, time } = (*defaults.get(members[0].group as usize)?)?;
            let runs = members.iter().map(|member| member.run as usize);
            // A default that was stopped at a time limit is not among the scored runs.
            if own.is_some_and(|own| members.len() == 1 || runs.clone().all(|run| run != own)) {
                return None;
            }
            let time_of = |run: usize| if Some(run) == own { time } else { times[run] };
            let (best, picks) = (runs.clone().map(time_of).fold(time, f64::min), picked(runs, predicted));
            Some(Case {
                run: members[0].run as usize,
                unit,
                default: time / best,
                pick: stats::mean(picks.iter().map(|&run| time_of(run) / best))?,
                is_replaced: picks.iter().any(|&run| Some(run) != own),
                predicted_gain: predicted_gain(own.map(|own| predicted[own]), predicted[picks[0]]),
            })
        };
        let of_split = |split: &Vec<f64>| scored.runs.group_ranges().filter_map(|group| case(split, group)).collect();
        Some(Self(predicted.iter().map(of_split).collect())).filter(|cases| !cases.0[0].is_empty())
    }

    /// The scores of the defaults themselves, which order no other runs and predict no times.
    pub fn baseline(&self) -> Scores {
        let (mut scores, regrets) = (Scores::default(), self.0[0].iter().map(|case| case.default - 1.0));
        (scores.regret, scores.worst_regret) = (stats::mean(regrets.clone()), regrets.reduce(f64::max));
        scores.groups = Some(self.0[0].len());
        scores
    }

    /// The card's regret against theirs.
    pub fn regret(&self) -> Option<Difference> {
        Difference::paired(self.0.iter().flatten().map(|case| (case.unit, case.pick - 1.0, case.default - 1.0)))
    }

    pub fn summary(&self, input: &FitInput, scored: &Units, settings: &Settings) -> AgainstDefault {
        let folds = [scored.folds(FOLDS, &mut stats::rng(settings.seed, "margin", 0))];
        let margins =
            cross_validate(&scored.runs, &folds, |training| Ok(self.margin(&training))).expect("a margin cannot fail");
        let margins = margins.predictions(input.runs.len(), |&margin, held| vec![margin; held.len()]).remove(0);
        let all = self.0.concat();
        let guarded: Vec<_> = all.iter().map(|case| case.with_margin(margins[case.run])).collect();
        let [fastest, best] = [all, guarded].map(|cases| speedup(&cases, input, settings.tie));
        AgainstDefault { groups: self.0[0].len(), fastest, best, margin: self.margin(&scored.runs) }
    }

    /// The margin that the groups of some runs set, in all the splits together.
    fn margin(&self, runs: &Selection) -> f64 {
        let runs: HashSet<_> = runs.runs().collect();
        let cases = self.0.iter().flatten().copied().filter(|case| runs.contains(&case.run));
        (margin(cases.collect(), self.0.len()) / STEP).ceil() / STEP.recip()
    }
}

/// The least margin that leaves few enough groups much slower, unless it gives up much of the gain. Each group is among the
/// `cases` once for each of the `splits`.
fn margin(cases: Vec<Case>, splits: usize) -> f64 {
    let (groups, cases) = ((cases.len() / splits) as f64, stats::sorted_by(cases, |case| -case.predicted_gain));
    let leaving = |harmed: f64| {
        let mut harmful = cases.iter().filter(|case| case.slowdown() > MUCH_SLOWER);
        harmful.nth((harmed * splits as f64) as usize).map_or(0.0, |case| case.predicted_gain)
    };
    let gain = |margin| stats::mean(cases.iter().map(|case| case.with_margin(margin).log_speedup())).unwrap_or(0.0);
    let part = |share: f64, whole: f64| (share * whole).min(whole - NOTICEABLE_LOSS);

    // Among few groups, one problem can pass the limit by chance. So to keep the gain, it may be passed by a standard error.
    let most = MOST_HARMED * groups;
    let [cautious, strict, lenient] = [AIM * (groups + 1.0) - 1.0, most, most + most.sqrt()].map(leaving);
    let keeping = [strict, lenient].into_iter().find(|&margin| gain(margin) >= part(LEAST_KEPT, gain(0.0)));
    let (least, whole) = keeping.map_or((strict, gain(strict)), |margin| (margin, gain(0.0)));
    let wanted = part((LEAST_KEPT + groups.sqrt().recip()).min(1.0), whole);
    let margin = greatest_margin(&cases, wanted).clamp(least, cautious);
    // Where picks can do harm, a slight gain is worth that risk only if it is sure. No predicted gain is over this factor.
    let is_sure = log_speedups(cases.iter().map(|case| case.with_margin(margin)))
        .and_then(|logs| logs.interval)
        .is_some_and(|[low, _]| low > 0.0);
    if margin == 0.0 || is_sure || gain(margin) > NOTICEABLE_LOSS { margin } else { GROSS_FACTOR }
}

/// The greatest margin at which the mean log speed-up is `wanted`, of cases in descending order of their predicted gain.
fn greatest_margin(cases: &[Case], wanted: f64) -> f64 {
    let mut missing = wanted * cases.len() as f64;
    for tied in cases.chunk_by(|a, b| a.predicted_gain == b.predicted_gain) {
        if missing <= 0.0 {
            return tied[0].predicted_gain;
        }
        missing -= tied.iter().map(Case::log_speedup).sum::<f64>();
    }
    0.0
}

fn log_speedups(cases: impl Iterator<Item = Case>) -> Option<Difference> {
    Difference::paired(cases.map(|case| (case.unit, case.log_speedup(), 0.0)))
}

fn speedup(cases: &[Case], input: &FitInput, tie: f64) -> Speedup {
    let share =
        |holds: &dyn Fn(&Case) -> bool| cases.iter().filter(|case| holds(case)).count() as f64 / cases.len() as f64;
    let logs = log_speedups(cases.iter().copied());
    let worst = cases.iter().filter(|case| case.slowdown() > 0.0).max_by(|a, b| a.slowdown().total_cmp(&b.slowdown()));
    Speedup {
        speedup: libm::exp(logs.map_or(0.0, |logs| logs.ours)),
        interval: logs.and_then(|logs| logs.interval).map(|ends| ends.map(libm::exp)),
        replaced: share(&|case| case.is_replaced),
        slower: share(&|case| case.slowdown() > tie),
        much_slower: share(&|case| case.slowdown() > MUCH_SLOWER),
        worst_slowdown: worst.map_or(0.0, Case::slowdown),
        worst_group: worst.map(|case| input.namer().group_of(case.run)),
    }
}

/// A `sample` of the `timed` runs, with the defaults that thinning its groups took out.
pub(super) fn with_defaults(sample: Selection, timed: &Selection, defaults: &[Option<TimedDefault>]) -> Selection {
    if defaults.is_empty() {
        return sample;
    }
    let default_of = |group: u32| defaults[group as usize]?.run;
    let runs: HashSet<_> =
        sample.runs().chain(sample.groups().filter_map(|group| default_of(group[0].group))).collect();
    timed.filter(|member| runs.contains(&(member.run as usize)))
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    fn case(predicted_gain: f64, pick: f64) -> Case {
        Case { run: 0, unit: 0, default: 1.0, pick, is_replaced: true, predicted_gain }
    }

    #[test]
    fn new_groups_are_much_slower_as_rarely_as_the_margin_aims_for() {
        let mut rng = stats::rng(0, "test", 0);
        let mut draw = |count: usize| {
            let drawn = |_| {
                let gain = 0.4 * rng.random::<f64>();
                case(gain, (0.15 * stats::normal(&mut rng)).exp() / (1.0 + gain))
            };
            Vec::from_iter((0..count).map(drawn))
        };
        let mut harmed = |_| {
            let margin = margin(draw(399), 1);
            draw(100).iter().filter(|case| case.with_margin(margin).slowdown() > MUCH_SLOWER).count() as f64 / 100.0
        };
        let share = stats::mean((0..200).map(&mut harmed)).unwrap();
        assert!((0.012..0.02).contains(&share), "{share}");
    }

    #[test]
    fn one_confident_mistake_does_not_forfeit_a_large_gain() {
        let with_gain = |gain: f64| [vec![case(0.2, 1.0 / (1.0 + gain)); 59], vec![case(0.5, 1.1)]].concat();
        assert_eq!(
            [Vec::new(), with_gain(0.2), with_gain(0.005)].map(|cases| margin(cases, 1)),
            [0.0, 0.0, GROSS_FACTOR]
        );
    }

    #[test]
    fn the_limit_is_passed_to_keep_the_gain_only_as_far_as_chance_explains() {
        let with_mistakes = |good: usize, bad: usize| [vec![case(0.2, 0.8); good], vec![case(0.5, 1.1); bad]].concat();
        assert_eq!(margin(with_mistakes(58, 2), 1), 0.0);
        assert_eq!(margin(with_mistakes(580, 20), 1), GROSS_FACTOR);
        // Three mistakes in one of three splits are one in each.
        assert_eq!(margin(with_mistakes(177, 3), 3), 0.0);
    }
}
