//! The coordinates that the search moves in: `u = asinh(coefficient / scale)`.
//!
//! That is a logarithm far from zero, so a step means the same in any unit, and a straight line
//! near it, so a coefficient can reach zero, leave it, or change sign.

use rand::Rng;

use crate::model::coefficient::Coefficient;
use crate::stats;

/// Unless a model gives a `spread`, a prior is taken to be right within about this log ratio, a factor of 2.5.
pub const PRIOR_SPREAD: f64 = 0.9;
/// How far below its prior a positive coefficient still moves by ratios.
const RATIO_RANGE: f64 = 100.0;
/// At this share of its natural value, a coefficient has only a small effect.
pub const MINOR_SHARE: f64 = 0.1;
/// No coordinate goes beyond this, which keeps every coefficient finite.
const LARGEST_COORDINATE: f64 = 150.0;

#[derive(Clone, Debug)]
pub struct Axis {
    /// Its place among all the coefficients.
    pub coefficient: usize,
    scale: f64,
    min: f64,
    max: f64,
    pub prior: f64,
    pub low: f64,
    pub high: f64,
    /// The prior's coordinate.
    pub centre: f64,
    /// How far from that it is expected to lie.
    pub spread: f64,
    /// The value at which the runs and the formula say that it matters, which may be outside its bounds.
    pub natural: f64,
}

impl Axis {
    /// The prior sets the scale, unless it is zero, or so far above the `natural` value that steps
    /// near that would not be ratios.
    pub fn new(index: usize, coefficient: &Coefficient, natural: f64) -> Self {
        let Coefficient { prior, min, max, .. } = *coefficient;
        let sets_scale = prior != 0.0 && prior.abs() <= RATIO_RANGE * natural.abs();
        let size = if sets_scale { prior.abs() } else { (MINOR_SHARE * natural.abs()).min(max - min) };
        // A share or other narrow range is as likely to end at zero as anywhere.
        let is_linear = min < 0.0 || max <= 2.0 * size;
        let scale = if is_linear { size } else { size / RATIO_RANGE };
        let at = |value: f64| libm::asinh(value / scale).clamp(-LARGEST_COORDINATE, LARGEST_COORDINATE);
        let (low, high, centre, spread) = (at(min), at(max), at(prior), coefficient.spread.unwrap_or(PRIOR_SPREAD));
        Self { coefficient: index, scale, min, max, prior, low, high, centre, spread, natural }
    }

    /// The coefficient at a coordinate: exactly the bound or the prior at theirs.
    pub fn value(&self, at: f64) -> f64 {
        match at {
            _ if at == self.centre => self.prior,
            _ if at <= self.low && self.low > -LARGEST_COORDINATE => self.min,
            _ if at >= self.high && self.high < LARGEST_COORDINATE => self.max,
            _ => self.unbounded_value(at).clamp(self.min, self.max),
        }
    }

    pub fn unbounded_value(&self, at: f64) -> f64 {
        self.scale * libm::sinh(at)
    }

    pub fn coordinate(&self, value: f64) -> f64 {
        libm::asinh(value / self.scale).clamp(self.low, self.high)
    }

    /// The coefficient's slope in its coordinate.
    pub fn slope(&self, at: f64) -> f64 {
        self.scale * libm::cosh(at)
    }

    pub fn is_signed(&self) -> bool {
        self.min < 0.0
    }

    /// The prior, moved off a bound: at zero a factor would hide every coefficient it multiplies.
    pub fn inside(&self) -> f64 {
        self.off_bounds(self.centre, if self.prior == 0.0 { 3.0 } else { 0.1 })
    }

    /// The natural value, likewise.
    pub fn natural_start(&self) -> f64 {
        self.off_bounds(self.coordinate(self.natural), 0.1)
    }

    fn off_bounds(&self, at: f64, margin: f64) -> f64 {
        let margin = margin.min(0.1 * (self.high - self.low));
        at.clamp(self.low + margin, self.high - margin)
    }

    /// A point about `spread` from `from`, reflected at the bounds.
    pub fn scatter(&self, from: f64, spread: f64, rng: &mut impl Rng) -> f64 {
        let at = from + spread * stats::normal(rng);
        let width = self.high - self.low;
        let folded = (at - self.low).rem_euclid(2.0 * width);
        if folded.is_finite() { self.low + folded.min(2.0 * width - folded) } else { from }
    }
}

/// The coefficients that a fit may move, and the values of the others.
#[derive(Clone, Debug)]
pub struct Space {
    pub axes: Vec<Axis>,
    pub(super) held: Vec<f64>,
}

impl Space {
    /// Every coefficient's value at a point.
    pub fn values(&self, point: &[f64]) -> Vec<f64> {
        let mut values = self.held.clone();
        self.axes.iter().zip(point).for_each(|(axis, &at)| values[axis.coefficient] = axis.value(at));
        values
    }

    pub fn point(&self, values: &[f64]) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.coordinate(values[axis.coefficient])).collect()
    }

    /// A point about `spread` from `from`, and nearer on an axis whose prior is narrow.
    pub fn scatter(&self, from: &[f64], spread: f64, rng: &mut impl Rng) -> Vec<f64> {
        let near = |(axis, &from): (&Axis, &f64)| axis.scatter(from, spread * (axis.spread / PRIOR_SPREAD), rng);
        self.axes.iter().zip(from).map(near).collect()
    }

    /// Each coordinate's least and greatest value.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.axes.iter().map(|axis| (axis.low, axis.high)).collect()
    }

    /// The priors' coordinates.
    pub fn centres(&self) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.centre).collect()
    }

    pub fn inside(&self) -> Vec<f64> {
        self.axes.iter().map(Axis::inside).collect()
    }

    pub fn natural_start(&self) -> Vec<f64> {
        self.axes.iter().map(Axis::natural_start).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::testing::{assert_close, input, runs};

    fn axis(declaration: &str) -> Axis {
        let input = input("x + a", &format!("coefficients.a = {{ {declaration} }}"), &runs(&[1], 0.0, |x, _| x));
        Axis::new(0, &input.coefficients[0], 1.0)
    }

    #[test]
    fn a_coordinate_gives_its_value_back_and_the_slope_is_the_derivative() {
        for declaration in ["prior = 3", "prior = 0", "prior = 0.5, max = 1", "prior = -2, min = -10"] {
            let axis = axis(declaration);
            for value in [1e-6, 0.3, 0.99] {
                let at = axis.coordinate(value);
                assert_close(axis.value(at), value, 1e-12);
                assert_close(axis.slope(at), (axis.value(at + 1e-7) - axis.value(at - 1e-7)) / 2e-7, 1e-6);
            }
        }
    }

    #[test]
    fn the_prior_and_the_bounds_are_hit_exactly_and_never_passed() {
        let axis = axis("prior = 0.7, min = 0.1, max = 33.3");
        assert_eq!([axis.low, axis.centre, axis.high].map(|at| axis.value(at)), [0.1, 0.7, 33.3]);
        let mut rng = stats::rng(0, "scatter", 0);
        assert!((0..1000).all(|_| (axis.low..=axis.high).contains(&axis.scatter(axis.centre, 20.0, &mut rng))));
    }
}
