//! Which coefficients the runs determine, and how closely.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::information::Information;
use super::resample::Resamples;
use crate::fit::{Batch, Fit, Fitter, Order, ROUGH, Selection, minimise};
use crate::stats::Z95;

/// A move is ruled out if it raises χ² by this: three standard deviations, since a term that only
/// grazes a few runs gains a little by fitting their noise.
const RULED_OUT: f64 = 9.0;
/// The log ratio of the move that is tried: about a thousandfold.
const FAR: f64 = 7.0;
/// A side of an interval that reaches this log ratio, about fivefold, is held by the prior alone.
const OPEN_SIDE: f64 = 1.6;
/// A coefficient is confounded if others widen its spread this many times, and past [`OPEN_SIDE`] / 2.
const CONFOUNDING: f64 = 5.0;
/// The runs on which a move is tried first, and on which limits are traced.
const FEW_RUNS: usize = 4096;

/// What the runs say of a coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The runs determine it.
    Fitted,
    /// It was held at a value.
    Fixed,
    /// No run depends on it, so it stays at its prior.
    Unexercised,
    /// The runs limit it from one side at most: its term never sets the pace, or it rests on a bound.
    OneSided,
    /// Only a combination with its partners is determined.
    Confounded,
}

impl Status {
    /// Whether a prediction may lean on it.
    pub fn is_determined(self) -> bool {
        matches!(self, Self::Fitted | Self::Fixed)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// A coefficient as a card gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Estimate {
    /// The value that predictions use.
    pub value: f64,
    /// The guess before any run.
    pub prior: f64,
    /// The low end of its 95% interval, or its lower limit.
    pub low: Option<f64>,
    /// The high end of its 95% interval, or its upper limit.
    pub high: Option<f64>,
    /// What the runs say of it.
    pub status: Status,
    /// The coefficients that it is confounded with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partners: Vec<String>,
    /// Its unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

/// Everything that a coefficient is judged by.
pub(super) struct Evidence<'a> {
    pub fitter: &'a Fitter<'a>,
    pub fit: &'a Fit,
    pub trusted: &'a Selection,
    pub batch: &'a Batch,
    pub information: &'a Information,
    pub resamples: Option<&'a Resamples>,
}

impl Evidence<'_> {
    pub fn estimates(&self) -> Vec<Estimate> {
        let Self { fitter, fit, .. } = *self;
        let coefficients = &fitter.data.coefficients;
        let mut estimates: Vec<_> = coefficients
            .iter()
            .zip(&fit.values)
            .map(|(coefficient, &value)| Estimate {
                value,
                prior: coefficient.prior,
                low: None,
                high: None,
                status: if coefficient.fixed.is_some() { Status::Fixed } else { Status::Unexercised },
                partners: Vec::new(),
                unit: coefficient.unit.clone(),
            })
            .collect();
        let few = fitter.batch(&self.trusted.sample(FEW_RUNS, fitter.settings.seed));
        let on_few = Information::new(fitter, &few, &fit.minimum.point);
        let axes = &fitter.space().axes;
        let open: Vec<_> = (0..axes.len()).into_par_iter().map(|axis| self.open_sides(axis, &few, &on_few)).collect();
        let judge = |axis: usize| self.judge(axis, &open, &few, estimates[axes[axis].coefficient].clone());
        for (axis, estimate) in axes.iter().zip((0..axes.len()).into_par_iter().map(judge).collect::<Vec<_>>()) {
            estimates[axis.coefficient] = estimate;
        }
        // A well-determined coefficient may take part in a trade, and is not what leaves it open.
        let determined = coefficients.iter().zip(&estimates).filter(|(_, estimate)| estimate.status == Status::Fitted);
        let determined: Vec<_> = determined.map(|(coefficient, _)| &coefficient.name).collect();
        for Estimate { partners, .. } in &mut estimates {
            if partners.iter().any(|partner| !determined.contains(&partner)) {
                partners.retain(|partner| !determined.contains(&partner));
            }
        }
        estimates
    }

    /// Whether the runs allow the coefficient, moved alone, to go far down and far up.
    fn open_sides(&self, index: usize, few: &Batch, on_few: &Information) -> [bool; 2] {
        let (axis, at) = (&self.fitter.space().axes[index], self.fit.minimum.point[index]);
        // Not quite to zero, where a rate would divide by it.
        let down =
            if axis.is_signed() { axis.unbounded_value(at.min(0.0) - FAR) } else { axis.value(at) * libm::exp(-FAR) };
        [down, axis.unbounded_value(at.max(0.0) + FAR)].map(|far| {
            let mut values = self.fit.values.clone();
            values[axis.coefficient] = far;
            let rise = on_few.rise(self.fitter, few, &values);
            rise < RULED_OUT && few.runs == self.batch.runs
                || rise < 4.0 * RULED_OUT
                    && few.runs < self.batch.runs
                    && self.information.rise(self.fitter, self.batch, &values) < RULED_OUT
        })
    }

    fn judge(&self, index: usize, open: &[[bool; 2]], few: &Batch, estimate: Estimate) -> Estimate {
        let (axes, information) = (&self.fitter.space().axes, self.information);
        let (axis, at) = (&axes[index], self.fit.minimum.point[index]);
        let confounded = |partners: Vec<usize>| Estimate {
            status: Status::Confounded,
            partners: partners
                .iter()
                .map(|&other| self.fitter.data.coefficients[axes[other].coefficient].name.clone())
                .collect(),
            ..estimate.clone()
        };
        let matters = |other: usize| open[other] == [false; 2];
        let partners = information.exact_partners(index);
        if !partners.is_empty() && (matters(index) || partners.iter().any(|&other| matters(other))) {
            return confounded(partners);
        }
        let mut open = [open[index][0] || at <= axis.low, open[index][1] || at >= axis.high];
        let reach = Z95 * information.spread(index);
        if open == [false; 2] && reach > OPEN_SIDE / 2.0 && information.inflation(index) > CONFOUNDING {
            return confounded(information.near_partners(index));
        }
        let Some(resamples) = self.resamples else {
            return Estimate { status: if open == [false; 2] { Status::Fitted } else { Status::OneSided }, ..estimate };
        };
        let [low, high] = resamples
            .interval(at, resamples.values.iter().map(|values| axis.coordinate(values[axis.coefficient])).collect());
        if open == [false; 2] {
            // A resample cannot show the noise of a run that it must fit exactly, and the curvature can.
            let reach = if reach.is_finite() { reach } else { 0.0 };
            let (low, high) = (low.min(at - reach), high.max(at + reach));
            let spans_its_bounds = low <= axis.low && high >= axis.high;
            let (down, up) = (at - low.max(axis.low), high.min(axis.high) - at);
            // Each side is closed when moved alone, so only the wider can count as open.
            let is_open = |side: f64| !axis.is_signed() && side > OPEN_SIDE && side >= down.max(up) || spans_its_bounds;
            open = [is_open(down), is_open(up)];
            if open == [false; 2] {
                return Estimate {
                    status: Status::Fitted,
                    low: Some(axis.value(low)),
                    high: Some(axis.value(high)),
                    ..estimate
                };
            }
        }
        let limit = |side: usize, resampled: f64| {
            let direction = [-1.0, 1.0][side];
            let traced = (!open[side]).then(|| self.trace_limit(index, direction, few)).flatten()?;
            let limit = direction * (direction * traced).max(direction * resampled);
            (axis.low < limit && limit < axis.high).then(|| axis.value(limit))
        };
        Estimate { status: Status::OneSided, low: limit(0, low), high: limit(1, high), ..estimate }
    }

    /// How far a coordinate can go, with the others refitted, before the runs object at 95%.
    fn trace_limit(&self, index: usize, direction: f64, batch: &Batch) -> Option<f64> {
        let (objective, space) = (self.fitter.objective(batch), self.fitter.space());
        let axis = &space.axes[index];
        let refit = |mut point: Vec<f64>, at: f64| {
            point[index] = at;
            let point = minimise(objective, point, ROUGH, Some(index)).point;
            (objective.sums(&space.values(&point), Order::Value).total(), point)
        };
        let (least, mut inside) = refit(self.fit.minimum.point.clone(), self.fit.minimum.point[index]);
        let allowed = least + Z95 * Z95 * self.information.unit_loss * self.batch.runs as f64 / batch.runs as f64;
        let (mut step, mut outside) = (0.25, None::<f64>);
        for _ in 0..14 {
            let at = outside.map_or((inside[index] + direction * step).clamp(axis.low, axis.high), |outside| {
                outside.midpoint(inside[index])
            });
            if (at - inside[index]).abs() < 0.005 || (at - self.fit.minimum.point[index]).abs() > 5.0 * FAR {
                break;
            }
            match refit(inside.clone(), at) {
                (loss, point) if loss <= allowed => (inside, step) = (point, 2.0 * step),
                _ => outside = Some(at),
            }
        }
        outside
    }
}
