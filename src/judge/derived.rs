//! The interval of a number that follows from the coefficients, and the estimates of one kind's own coefficients.

use indexmap::IndexMap;

use super::estimate::{Estimate, Status};
use super::information::Information;
use super::quantity::{Quantity, moving_axes};
use super::status::{Evidence, OPEN_SIDE, QUICK_MARGIN};
use crate::runs::joint::part::{Part, Source};
use crate::stats;

/// How far a quantity may be from its fitted value.
pub(super) struct Spread {
    pub value: f64,
    /// By axis.
    pub slopes: Vec<f64>,
    /// The interval that it would have if the formula were exact.
    pub by_chance: [f64; 2],
    pub interval: [f64; 2],
    /// A half-width that a bootstrap would stay well within, for a fit that has none.
    pub beyond_any_bootstrap: f64,
}

impl Evidence<'_> {
    /// `kinds` are those whose models have the quantity.
    pub fn spread(&self, quantity: &Quantity, kinds: &[usize], estimates: &[Estimate]) -> Spread {
        let axes = &self.fitter.space().axes;
        let (value, slopes) = (quantity.at(&self.fit.values), quantity.slopes_on(axes, &self.fit.values));
        let (moving, half_width) = (moving_axes(&slopes), self.information.half_width_of(&slopes));
        let [low, high] = self.resamples.map_or([value; 2], |resamples| {
            resamples.interval(value, resamples.values.iter().map(|values| quantity.at(values)).collect())
        });
        let by_chance = [low.min(value - half_width), high.max(value + half_width)];
        let figure = |values: &[f64], information: &Information| {
            [quantity.at(values), information.half_width_of(&quantity.slopes_on(axes, values))]
        };
        let bias = self.bias.of(&self.fit.values, self.information, figure);
        let is_tied = moving.iter().any(|&axis| self.bias.tied_kind(axes[axis].coefficient).is_some());
        let least = kinds
            .iter()
            .filter(|_| is_tied)
            .map(|&kind| self.bias.unconfirmed(kind, value, figure))
            .fold(0.0, f64::max);
        // One that follows from one coefficient has that one's interval, so that the card gives no two for it.
        let through_coefficient = match moving[..] {
            [axis] => self.interval_through(
                |values| quantity.at(values),
                axes[axis].coefficient,
                &estimates[axes[axis].coefficient],
            ),
            _ => None,
        };
        let [low, high] = through_coefficient.unwrap_or([by_chance[0] - bias, by_chance[1] + bias]);
        let interval = [low.min(value - least), high.max(value + least)];
        let beyond_any_bootstrap = QUICK_MARGIN * self.information.cautious(half_width, &moving) + bias;
        Spread { value, slopes, by_chance, interval, beyond_any_bootstrap }
    }

    /// One for each coefficient of a kind's model, given those of the stack.
    pub fn estimates_of(&self, kind: usize, part: &Part, stacked: &[Estimate]) -> Vec<Estimate> {
        let estimate = |(index, source): (usize, &Source)| match source {
            Source::Fitted(place) => stacked[*place].clone(),
            _ => self.derived_estimate(kind, part, index, stacked),
        };
        part.sources.iter().enumerate().map(estimate).collect()
    }

    /// Of a coefficient that a `shared` expression gives.
    fn derived_estimate(&self, kind: usize, part: &Part, index: usize, stacked: &[Estimate]) -> Estimate {
        let (quantity, own) = (Quantity::of_coefficient(part, index), &part.input.coefficients[index]);
        let read = moving_axes(&quantity.slopes(&self.fit.values));
        let kinds: Vec<_> = read.iter().filter_map(|&at| self.bias.tied_kind(at)).chain([kind]).collect();
        let Spread { value, slopes, interval, beyond_any_bootstrap, .. } = self.spread(&quantity, &kinds, stacked);
        let statuses: Vec<_> = read.iter().map(|&at| stacked[at].status).collect();
        let reach = if self.resamples.is_some() {
            interval
        } else {
            [value - beyond_any_bootstrap, value + beyond_any_bootstrap]
        };
        let is_closed = reach.iter().all(|end| libm::log(end / value).abs() < OPEN_SIDE);
        let status = match () {
            () if statuses.is_empty() || statuses.contains(&Status::Unexercised) => Status::Unexercised,
            () if statuses.iter().all(|&status| status == Status::Fixed) => Status::Fixed,
            () if is_closed && !moving_axes(&slopes).into_iter().any(|axis| self.rests_on_bound(axis)) => {
                Status::Fitted
            }
            () => Status::OneSided,
        };
        let [low, high] = interval.map(|end| (status == Status::Fitted).then_some(end));
        let model_misses = low.is_some() && self.misses(&slopes);
        Estimate {
            value,
            prior: own.prior,
            low,
            high,
            status,
            model_misses,
            partners: Vec::new(),
            follows: self.powers(&quantity),
            unit: own.unit.clone(),
        }
    }

    /// The slope of a quantity's logarithm in that of each coefficient, where it is the same at the fit and far from it.
    fn powers(&self, quantity: &Quantity) -> IndexMap<String, Option<f64>> {
        let elsewhere =
            Vec::from_iter(self.fit.values.iter().zip(2..).map(|(value, factor)| value * f64::from(factor)));
        let [here, there] = [&self.fit.values, &elsewhere].map(|values| {
            let own = quantity.at(values);
            Vec::from_iter(
                quantity.slopes(values).iter().zip(values).map(|(slope, value)| stats::rounded(slope * value / own)),
            )
        });
        let power = |index: usize| {
            (
                self.fitter.input.coefficients[index].name.to_string(),
                (here[index] == there[index]).then_some(here[index]),
            )
        };
        moving_axes(&quantity.slopes(&self.fit.values)).into_iter().map(power).collect()
    }

    /// A figure at the ends of the interval of a fitted coefficient.
    fn interval_through(
        &self,
        read: impl Fn(&[f64]) -> f64,
        coefficient: usize,
        estimate: &Estimate,
    ) -> Option<[f64; 2]> {
        let [a, b] = [estimate.low?, estimate.high?].map(|end| {
            let mut values = self.fit.values.clone();
            values[coefficient] = end;
            read(&values)
        });
        let (ends, fitted) = ([a.min(b), a.max(b)], read(&self.fit.values));
        (estimate.status == Status::Fitted && (ends[0]..=ends[1]).contains(&fitted)).then_some(ends)
    }
}
