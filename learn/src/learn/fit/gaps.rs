//! A threshold's range, cut at its crossings. Within one gap, every run stays on its side.

use std::f64::consts::LN_2;

use super::crossings::{Crossing, crossings};
use super::loss::Objective;
use super::space::Axis;
use super::threshold::Threshold;

/// A coordinate keeps this far from a crossing, so that no rounding takes it across.
const MARGIN: f64 = 1e-9;

/// The gaps of one axis, numbered from the lowest. The first and the last have no run beyond them.
pub struct Gaps<'a> {
    /// The axis's place in the space.
    pub index: usize,
    /// Whether the times also move within a gap.
    pub has_slope: bool,
    axis: &'a Axis,
    /// The prior's coordinate.
    prior: f64,
    crossings: Vec<Crossing>,
}

impl<'a> Gaps<'a> {
    /// Those of each level of a threshold, with the other coefficients at `point`.
    pub(super) fn of(threshold: &Threshold, objective: Objective<'a>, point: &[f64]) -> Vec<Self> {
        let space = &objective.program.space;
        let by_level = threshold.axes.iter().zip(crossings(threshold, space, objective.packed, &space.values(point)));
        let gaps = |(&index, crossings): (&Option<usize>, _)| {
            let (index, has_slope) = (index?, threshold.has_slope);
            Some(Self { index, has_slope, axis: &space.axes[index], prior: objective.centres[index], crossings })
        };
        by_level.filter_map(gaps).collect()
    }

    /// Those of every threshold.
    pub fn all(objective: Objective<'a>, point: &[f64]) -> Vec<Self> {
        objective.program.thresholds.iter().flat_map(|threshold| Self::of(threshold, objective, point)).collect()
    }

    pub fn last(&self) -> usize {
        self.crossings.len()
    }

    /// The gap that holds a point.
    pub fn around(&self, point: &[f64]) -> usize {
        let value = self.axis.value(point[self.index]);
        self.crossings.partition_point(|crossing| crossing.after <= value)
    }

    /// The values of the runs below and above a gap, where there are any.
    pub fn ends(&self, gap: usize) -> [Option<f64>; 2] {
        let below = self.crossings[..gap].last().map(|crossing| shorter(crossing.before, crossing.after));
        [below, self.crossings.get(gap).map(|crossing| shorter(crossing.after, crossing.before))]
    }

    /// The least and greatest coordinate in a gap.
    pub fn bounds(&self, gap: usize) -> (f64, f64) {
        let low =
            self.crossings[..gap].last().map_or(self.axis.low, |below| self.axis.coordinate(below.after) + MARGIN);
        let high = self.crossings.get(gap).map_or(self.axis.high, |above| self.axis.coordinate(above.before) - MARGIN);
        if low <= high { (low, high) } else { [low.midpoint(high).clamp(self.axis.low, self.axis.high); 2].into() }
    }

    /// The coordinate that stands for a gap: the prior if it is inside, or else the middle. Where there is a
    /// run on one side only, it is about a factor of two from that.
    pub fn centre(&self, gap: usize) -> f64 {
        let (low, high) = self.bounds(gap);
        match (self.crossings[..gap].last(), self.crossings.get(gap)) {
            _ if (low..=high).contains(&self.prior) => self.prior,
            (Some(below), Some(above)) if below.after > 0.0 => {
                self.axis.coordinate(below.after.sqrt() * above.before.sqrt())
            }
            (Some(_), None) => low.midpoint(high).min(low + LN_2),
            (None, Some(_)) => low.midpoint(high).max(high - LN_2),
            _ => low.midpoint(high),
        }
    }
}

/// Of a crossing's two numbers, one is usually a run's own value, and clearly the shorter to write. Failing
/// that, the `outer` one leaves nothing out.
fn shorter(outer: f64, inner: f64) -> f64 {
    const CLEARLY: usize = 3;
    let length = |value: f64| format!("{value:e}").len();
    if length(inner) + CLEARLY <= length(outer) { inner } else { outer }
}
