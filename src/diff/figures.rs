//! Whether a coefficient or a hardware figure moved by more than the runs leave open.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::units;
use crate::card::fields::Card;
use crate::judge::estimate::{Estimate, Status};
use crate::model::hardware::STREAMS;
use crate::quantities::hardware::Provenance;
use crate::stats;

/// The chance that fresh runs of the same hardware show any figure at all as moved.
const FALSE_ALARMS: f64 = 0.01;
/// The status of a hardware figure that the runs do not determine, whatever the card gives for it.
const UNDETERMINED: &str = "undetermined";

/// What became of a figure. Only [`Verdict::Moved`] makes cards differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It changed by more than the runs allow.
    Moved,
    /// It changed, and its intervals or limits allow that.
    WithinInterval,
    /// It changed, and the runs of a card do not determine it.
    Undetermined,
    /// It changed by no more than the tolerance.
    Same,
    /// Only the new card has it.
    Added,
    /// Only the old card has it.
    Removed,
    /// The cards give it in different units.
    OtherUnit,
}

/// A figure as one card gives it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// Its value.
    pub value: f64,
    /// The low end of its 95% interval, or its lower limit.
    pub low: Option<f64>,
    /// The high end, or its upper limit.
    pub high: Option<f64>,
    /// A coefficient's status, or a hardware figure's provenance if it is determined.
    pub status: String,
}

/// A figure in both cards.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The coefficient's name, or the figure's place in a card: `streams.read`.
    pub name: String,
    /// What the old card says.
    pub old: Option<Reading>,
    /// What the new card says.
    pub new: Option<Reading>,
    /// What that amounts to.
    pub verdict: Verdict,
}

impl Change {
    /// Whether the other card has nothing to compare it with.
    pub(super) fn is_unpaired(&self) -> bool {
        matches!(self.verdict, Verdict::Added | Verdict::Removed | Verdict::OtherUnit)
    }
}

impl Reading {
    fn of(estimate: &Estimate) -> Self {
        let has_limits = matches!(estimate.status, Status::Fitted | Status::OneSided);
        let [low, high] = [estimate.low, estimate.high].map(|end| end.filter(|_| has_limits));
        Self { value: estimate.value, low, high, status: estimate.status.to_string() }
    }

    /// How far its interval reaches towards `other`, where it has an end on that side.
    fn margin_towards(&self, other: &Self) -> Option<f64> {
        // An interval says nothing of a value that was edited to lie outside it.
        if self.low.is_some_and(|low| self.value < low) || self.high.is_some_and(|high| self.value > high) {
            return Some(0.0);
        }
        if other.value > self.value { self.high } else { self.low }.map(|end| (end - self.value).abs())
    }
}

/// What a change must exceed.
#[derive(Clone, Copy)]
pub(super) struct Test {
    tolerance: f64,
    /// Each figure's share of the false alarms, as Bonferroni divides them.
    chance: f64,
}

impl Test {
    pub fn new(new: &Card, tolerance: f64) -> Self {
        let has_limit = |estimate: &&Estimate| estimate.low.or(estimate.high).is_some();
        let figures = new.hardware.values().filter(|figure| figure.is_determined()).count();
        let tested = new.coefficients.values().filter(has_limit).count() + figures;
        Self { tolerance, chance: FALSE_ALARMS / tested.max(1) as f64 }
    }

    /// The verdict on two readings, of which any without an interval is taken as exact.
    fn judge(self, old: &Reading, new: &Reading) -> Verdict {
        let distance = (new.value - old.value).abs();
        // The errors of two fits add in squares.
        let margin = libm::hypot(old.margin_towards(new).unwrap_or(0.0), new.margin_towards(old).unwrap_or(0.0));
        match distance {
            _ if distance <= self.tolerance * old.value.abs() => Verdict::Same,
            _ if margin > 0.0 && stats::t_tail(stats::Z95 * distance / margin, f64::MAX) >= self.chance => {
                Verdict::WithinInterval
            }
            _ => Verdict::Moved,
        }
    }
}

/// Pairs readings by name, in the new card's order.
fn paired(
    [mut old, mut new]: [IndexMap<String, Reading>; 2],
    verdict: impl Fn(&str, &Reading, &Reading) -> Verdict,
) -> Vec<Change> {
    let names: IndexSet<_> = new.keys().chain(old.keys()).cloned().collect();
    let change = |name: String| {
        let (old, new) = (old.swap_remove(&name), new.swap_remove(&name));
        let verdict = match (&old, &new) {
            (Some(old), Some(new)) => verdict(&name, old, new),
            (Some(_), None) => Verdict::Removed,
            (None, _) => Verdict::Added,
        };
        Change { name, old, new, verdict }
    };
    names.into_iter().map(change).collect()
}

/// A coefficient that a card leaves open has not moved: whether that matters is for the predictions to show.
pub(super) fn coefficients(old: &Card, new: &Card, test: Test) -> Vec<Change> {
    let is_rescaled = units::scale(old, new).ok() != Some(1.0);
    let verdict = |name: &str, before: &Reading, after: &Reading| {
        let [was, is] = [old, new].map(|card| &card.coefficients[name]);
        let is_open = |estimate: &Estimate, margin: Option<f64>| match estimate.status {
            Status::Confounded => true,
            Status::Fitted | Status::OneSided => margin.is_none(),
            _ => false,
        };
        let is_undetermined = is_open(was, before.margin_towards(after))
            || is_open(is, after.margin_towards(before))
            || [was.status, is.status] == [Status::Unexercised; 2];
        match test.judge(before, after) {
            _ if was.unit.as_ref().zip(is.unit.as_ref()).is_some_and(|(was, is)| was != is) => Verdict::OtherUnit,
            Verdict::Moved if is_rescaled => Verdict::OtherUnit,
            Verdict::Moved if is_undetermined => Verdict::Undetermined,
            verdict => verdict,
        }
    };
    let readings =
        |card: &Card| card.coefficients.iter().map(|(name, estimate)| (name.clone(), Reading::of(estimate))).collect();
    paired([old, new].map(readings), verdict)
}

/// Compares what the runs say. The value that a card gives jumps with its provenance, though the fit may not have changed.
pub(super) fn hardware(old: &Card, new: &Card, test: Test) -> Vec<Change> {
    let readings = |card: &Card| {
        let reading = |name: String, value: f64, provenance: Provenance| {
            let figure = card.hardware.get(&name);
            let [low, high] = figure.map_or([None; 2], |figure| [figure.low, figure.high]);
            let (value, status) = match figure.filter(|figure| !figure.is_determined()) {
                Some(open) => (open.fitted, UNDETERMINED.to_owned()),
                None => (value, format!("{provenance:?}")),
            };
            (name, Reading { value, low, high, status })
        };
        let rates = card.matrix_rates.iter().map(|(level, rate)| {
            reading(format!("matrix_rates.{level}"), rate.per_cycle.value, rate.per_cycle.provenance)
        });
        let shares = card.streams.iter().flat_map(|streams| [&streams.read, &streams.rewrite, &streams.append]);
        // A stream that the model lacks only repeats `read`, without its interval.
        let is_declared = |name| {
            card.models()
                .flat_map(|model| &model.file.hardware.streams)
                .flat_map(|all| all.each())
                .any(|(own, _)| own == name)
        };
        let shares = shares
            .zip(STREAMS)
            .filter(|&(_, name)| is_declared(name))
            .map(|(fact, name)| reading(format!("streams.{name}"), fact.value, fact.provenance));
        let peak =
            card.peak_bytes_per_s.map(|peak| reading("peak_bytes_per_s".to_owned(), peak, Provenance::Published));
        rates.chain(shares).chain(peak).collect()
    };
    let verdict = |_: &str, before: &Reading, after: &Reading| match test.judge(before, after) {
        Verdict::Moved if before.status == UNDETERMINED || after.status == UNDETERMINED => Verdict::Undetermined,
        verdict => verdict,
    };
    paired([old, new].map(readings), verdict)
}
