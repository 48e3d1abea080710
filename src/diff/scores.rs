//! Whether a new card scores clearly worse than the old one.

use serde::Serialize;

use crate::card::fields::Card;

/// A score is clearly worse beyond the old one's interval by this share of its upper end, and by a point.
/// The new score has noise of its own, which that interval does not cover.
const MARGIN: f64 = 0.1;
const LEAST_MARGIN: f64 = 0.01;
/// A score with no interval, as in a quick card, is taken to reach this many times its value.
const WITHOUT_INTERVAL: f64 = 2.0;

/// A score in both cards.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MetricChange {
    /// Its place under a card's `metrics`: `held_out.regret`.
    pub name: String,
    /// Its value in the old card.
    pub old: Option<f64>,
    /// Its value in the new card.
    pub new: Option<f64>,
}

/// A score that is clearly worse in the new card. It is held out, or on the fit in a card that holds nothing out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Regression {
    /// `regret` or `mape`.
    pub name: &'static str,
    /// Its value in the old card.
    pub old: f64,
    /// Its value in the new card.
    pub new: f64,
    /// The most that the old card allows.
    pub allowed: f64,
}

pub(crate) fn regressions(old: &Card, new: &Card) -> Vec<Regression> {
    let (before, after) = (old.metrics.main_scores(), new.metrics.main_scores());
    let typical_error = before.median_error.unwrap_or(0.0);
    let regression = |(name, before, after): (&'static str, Option<f64>, Option<f64>)| {
        let (before, after) = before.zip(after)?;
        let interval = old.metrics.held_out.as_ref().and_then(|held| held.intervals.get(name));
        let high = interval.map_or(WITHOUT_INTERVAL * before, |&[_, high]| high.max(before));
        // Noise alone reorders near ties, even where the old runs happened to show none.
        let by_chance = if name == "regret" { typical_error / (old.runs.groups.max(1) as f64).sqrt() } else { 0.0 };
        let high = high.max(by_chance);
        let allowed = high + (MARGIN * high).max(LEAST_MARGIN);
        (after > allowed).then_some(Regression { name, old: before, new: after, allowed })
    };
    [("regret", before.regret, after.regret), ("mape", before.mape, after.mape)]
        .into_iter()
        .filter_map(regression)
        .collect()
}

pub(super) fn metrics(old: &Card, new: &Card) -> Vec<MetricChange> {
    let [old, new] = [old, new].map(|card| {
        let [held_out, extrapolated, new_chip] =
            [&card.metrics.held_out, &card.metrics.extrapolated, &card.metrics.new_chip]
                .map(|validated| validated.as_ref().map(|validated| validated.scores).unwrap_or_default());
        let kinds =
            [("fit", card.metrics.fit), ("held_out", held_out), ("extrapolated", extrapolated), ("new_chip", new_chip)];
        kinds.into_iter().flat_map(|(kind, scores)| {
            scores.named().into_iter().map(move |(name, value)| (format!("{kind}.{name}"), value))
        })
    });
    let all = old.zip(new).map(|((name, old), (_, new))| MetricChange { name, old, new });
    all.filter(|metric| metric.old.or(metric.new).is_some()).collect()
}
