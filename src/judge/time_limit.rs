//! Finds runs that were stopped at a time limit. Such a run says only "at least this slow".
//!
//! They pile up at one time. So may runs that share one bottleneck, and the model tells the two apart.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::piles::{LEAST_JITTER, Pile, Times};
use crate::learn::fit::fitter::Fitter;
use crate::runs::run_set::RunSet;
use crate::runs::selection::{Member, Selection};
use crate::stats;
use crate::validation::score::regret;

/// Equal times are the model's own doing unless it predicts them this ratio apart.
const UNEQUAL: f64 = 1.1;
/// Or unless it misses them by this ratio.
const NEAR: f64 = 1.25;
/// Or unless fitting them doubles the median log error of the other runs, and adds this to it.
const NOTICEABLE_ERROR: f64 = 0.02;
/// Runs that were expected to finish hung if they took this many times as long, or one time for work that differs by [`UNLIKE`].
const HUNG: f64 = 10.0;
const UNLIKE: f64 = 2.0;
/// A pile whose scatter is within this ratio of the other runs' noise was measured as they were. A limit's jitter is its own.
const SAME_NOISE: f64 = 1.4;

/// The highest time at which runs were stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TimeLimit {
    /// The median of their times.
    pub time: f64,
    /// The least of them.
    pub low: f64,
    /// The greatest.
    pub high: f64,
    /// How many distinct runs were stopped, at this limit or a lower one. They are neither fitted nor scored.
    pub runs: usize,
    /// The runs at each lower limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lower: Vec<Pile>,
    /// The groups in which the card picks one of them over a run that finished.
    pub wrong_picks: usize,
    /// The least that those picks add to the regret, which is if they had ended at the limit.
    pub least_regret: f64,
}

impl TimeLimit {
    /// Whether a run with this time was stopped.
    pub fn stopped(&self, time: f64) -> bool {
        self.limit_of(time).is_some()
    }

    /// The least time at the limit that stopped a run with this time.
    fn limit_of(&self, time: f64) -> Option<f64> {
        let lower = || self.lower.iter().find(|pile| pile.holds(time)).map(|pile| pile.low);
        (self.low..=self.high).contains(&time).then_some(self.low).or_else(lower)
    }

    /// With what these predictions, by run, cost where they pick a stopped run. No fit has seen those runs.
    pub(super) fn with_picks(self, runs: &RunSet, predicted: &[f64]) -> Self {
        let contests = (0..runs.group_count()).map(|group| runs.group(group)).filter(|group| group.len() > 1);
        let least_cost = |group: Range<usize>| {
            let (best, ordered) = (runs.times[group.start], group.map(|run| (runs.times[run], predicted[run])));
            // Any pick that finished is charged by the scores, so here it counts as the best.
            regret(ordered.map(|(time, predicted)| (self.limit_of(time).map_or(best, |low| low.max(best)), predicted)))
        };
        let costs: Vec<_> = contests.map(least_cost).collect();
        let wrong_picks = costs.iter().filter(|&&cost| cost > 0.0).count();
        Self { wrong_picks, least_regret: stats::mean(costs).unwrap_or(0.0), ..self }
    }

    /// Those of `runs` that were not stopped. `times` is by run.
    pub(crate) fn finished(limit: Option<&Self>, runs: Selection, times: &[f64]) -> Selection {
        match limit {
            Some(limit) => runs.filter(|member| !limit.stopped(times[member.run as usize])),
            None => runs,
        }
    }
}

/// The limits, if some of `all` the runs were stopped.
pub(crate) fn find(fitter: &Fitter, all: &Selection) -> Option<TimeLimit> {
    if !fitter.settings.time_limit {
        return None;
    }
    let time = |member: &Member| fitter.input.runs.times[member.run as usize];
    let times = Times::new(all.0.iter().map(|member| (time(member), member.group)).collect());
    let mut piles = times.standing_out(times.fullest_bands());
    while !piles.is_empty() {
        let finished = Finished::new(fitter, all.filter(|member| !piles.iter().any(|pile| pile.holds(time(member)))));
        let is_limit = |pile: &&Pile| {
            finished.were_stopped(&all.filter(|member| pile.holds(time(member))), pile.time, times.is_at_top(pile))
        };
        let limits: Vec<_> = piles.iter().filter(is_limit).copied().collect();
        if limits.len() == piles.len() {
            break;
        }
        piles = times.standing_out(limits);
    }
    let (&Pile { time, low, high, .. }, lower) = piles.split_first()?;
    let runs = piles.iter().map(|pile| pile.runs).sum();
    Some(TimeLimit { time, low, high, runs, lower: lower.to_vec(), wrong_picks: 0, least_regret: 0.0 })
}

/// A fit to the runs outside the piles.
struct Finished<'f> {
    fitter: &'f Fitter<'f>,
    runs: Selection,
    values: Vec<f64>,
    /// The robust standard deviation of its log errors.
    noise: f64,
}

impl<'f> Finished<'f> {
    fn new(fitter: &'f Fitter<'f>, runs: Selection) -> Self {
        let mut own = Self { fitter, values: fitter.fit_with(&runs, None).values, runs, noise: 0.0 };
        own.noise = stats::robust_spread(&own.errors(&own.values));
        own
    }

    fn errors(&self, values: &[f64]) -> Vec<f64> {
        let predicted = self.fitter.predict(values, &self.runs).into_iter().zip(self.runs.runs());
        predicted.map(|(time, run)| libm::log(time / self.fitter.input.runs.times[run])).collect()
    }

    /// Whether these runs show that a pile's would have taken longer than its `time`, or that they hung.
    fn were_stopped(&self, pile: &Selection, time: f64, is_top: bool) -> bool {
        let mut predicted = self.fitter.predict(&self.values, pile);
        let [least, quartile, median, most] =
            [0.0, 0.25, 0.5, 1.0].map(|share| stats::quantile(&mut predicted, share).unwrap_or(time));
        let logs: Vec<_> = pile.runs().map(|run| libm::log(self.fitter.input.runs.times[run] / time)).collect();
        let (scatter, margin) = (stats::robust_spread(&logs), libm::exp(self.noise));
        if scatter > LEAST_JITTER && (1.0 / SAME_NOISE..SAME_NOISE).contains(&(scatter / self.noise)) {
            return false;
        }
        if !is_top {
            // Other runs did take longer, so the step of a staircase must not pass for a limit.
            return quartile > time * margin * margin && most > UNEQUAL * margin * margin * least;
        }
        let have_hung = time > HUNG * median || most > UNLIKE * least;
        (median * margin >= time || have_hung) && !self.can_take_in(pile, time)
    }

    /// Whether a fit with a pile's runs too gives those about the time that they took, at no cost to the rest.
    fn can_take_in(&self, pile: &Selection, time: f64) -> bool {
        let mut members = [&self.runs.0[..], &pile.0].concat();
        members.sort_unstable_by_key(|member| (member.group, member.run));
        let with_pile = self.fitter.fit_with(&Selection(members), None).values;
        let predicted = self.fitter.predict(&with_pile, pile).into_iter();
        let (least, most) =
            predicted.fold((f64::INFINITY, 0.0f64), |(least, most), time| (least.min(time), most.max(time)));
        let error = |values: &[f64]| stats::median(self.errors(values).into_iter().map(f64::abs)).unwrap_or(0.0);
        let costs_the_rest = error(&with_pile) > 2.0 * error(&self.values) + NOTICEABLE_ERROR;
        most <= UNEQUAL * least && least <= NEAR * time && time <= NEAR * most && !costs_the_rest
    }
}
