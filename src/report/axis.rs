//! Axes with a finite, padded range and round ticks, whatever the values. plotters' own hang on
//! an empty range, and give a narrow logarithmic one no ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use crate::judge::trend::WIDE;

/// The share of an axis left empty at each end.
const PADDING: f64 = 0.05;
/// Values are drawn within this size, so that no difference of two overflows.
const HUGE: f64 = 1e150;
/// The ratios that an axis of errors within two decades marks, in this order, while there is room.
const ERROR_TICKS: [f64; 21] =
    [1.0, 2.0, 0.5, 5.0, 0.2, 10.0, 0.1, 1.5, 1.2, 0.8, 1.1, 0.9, 1.05, 0.95, 1.02, 0.98, 1.01, 0.99, 0.7, 1.4, 0.6];

#[derive(Clone, Copy)]
enum Scale {
    Linear,
    /// Zero and less are drawn at `floor`, a power of ten.
    Log {
        floor: f64,
    },
}

#[derive(Clone)]
pub(crate) struct Axis {
    scale: Scale,
    /// The ends, after the scale.
    ends: [f64; 2],
    /// Places after the scale, with their labels.
    ticks: Vec<(f64, String)>,
    pub title: String,
}

/// The least and greatest of the finite values, or `1` twice.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| [value.clamp(-HUGE, HUGE); 2]);
    finite.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([1.0; 2])
}

fn padded([low, high]: [f64; 2]) -> [f64; 2] {
    let size = low.abs().max(high.abs());
    let padding = if high - low > 1e-9 * size { PADDING * (high - low) } else { PADDING * size.max(1.0) };
    [low - padding, high + padding]
}

/// Up to eight multiples of 1, 2 or 5 times a power of ten.
fn round_values([low, high]: [f64; 2]) -> Vec<f64> {
    let rough = (high - low) / 7.5;
    let power = libm::exp10(libm::log10(rough).floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * power >= rough).unwrap_or(10.0) * power;
    (0..8).map(|index| ((low / step).ceil() + f64::from(index)) * step).filter(|&value| value <= high).collect()
}

/// A tick's value without the noise of arithmetic.
fn tidy(value: f64) -> f64 {
    format!("{value:.10e}").parse().unwrap_or(value) + 0.0
}

/// A round value in few characters: `20k`, or `50 µs` where the unit is seconds.
pub(crate) fn brief(value: f64, unit: &str) -> String {
    let steps: &[(f64, &str)] = match unit {
        "s" | "seconds" => &[(1.0, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")],
        _ => &[(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, "")],
    };
    let value = tidy(value);
    match steps.iter().find(|(step, _)| (*step..step * 1e3).contains(&value.abs())) {
        Some((step, suffix)) => format!("{}{suffix}", tidy(value / step)),
        None if value == 0.0 || (1e-3..1e4).contains(&value.abs()) => value.to_string(),
        None => format!("{value:e}"),
    }
}

impl Axis {
    pub fn linear(extent: [f64; 2], label: impl Fn(f64) -> String) -> Self {
        let ends = padded(extent);
        let ticks = round_values(ends).into_iter().map(|value| (value, label(tidy(value)))).collect();
        Self { scale: Scale::Linear, ends, ticks, title: String::new() }
    }

    /// `extent` is of positive values.
    pub fn log(extent: [f64; 2], label: impl Fn(f64) -> String) -> Self {
        let [low, high] = padded(extent.map(|value| libm::log10(value.clamp(1.0 / HUGE, HUGE))));
        let decades = low.floor() as i32..=high.ceil() as i32;
        let power = |decade: i32| libm::exp10(f64::from(decade));
        let values = match high - low {
            ..0.9 => round_values([low, high].map(libm::exp10)),
            ..2.6 => decades.flat_map(|decade| [1.0, 2.0, 5.0].map(|step| step * power(decade))).collect(),
            span => decades.filter(|decade| decade % (span / 7.0).ceil() as i32 == 0).map(power).collect(),
        };
        let ticks = values.into_iter().map(|value| (libm::log10(value), label(tidy(value))));
        let ticks = ticks.filter(|(place, _)| (low..=high).contains(place)).collect();
        Self { scale: Scale::Log { floor: low }, ends: [low, high], ticks, title: String::new() }
    }

    /// Linear or logarithmic, as suits the values. On a logarithmic one, zero has a place of its own.
    pub fn quantity(values: &[f64], unit: &str) -> Self {
        let [least, most] = extent(values.iter().copied());
        let positive = extent(values.iter().copied().filter(|&value| value > 0.0));
        let label = |value| brief(value, unit);
        if least < 0.0 || positive[1] < WIDE * positive[0] {
            return Self::linear([least, most], label);
        }
        let mut axis = Self::log(positive, label);
        if least == 0.0 {
            let span = axis.ends[1] - axis.ends[0];
            let floor = axis.ends[0] - 2.0 * PADDING * span;
            axis.ticks.insert(0, (floor, "0".to_owned()));
            (axis.scale, axis.ends[0]) = (Scale::Log { floor }, floor - PADDING * span);
        }
        axis
    }

    /// Ratios of predicted to measured time, labelled as errors.
    pub fn errors([least, most]: [f64; 2]) -> Self {
        let label = |ratio: f64| match (1e4 * (ratio - 1.0)).round() / 100.0 {
            0.0 => "0".to_owned(),
            ..-99.0 | 1e3.. => format!("×{}", brief(ratio, "")),
            error => format!("{error:+}%").replace('-', "−"),
        };
        let mut axis = Self::log([least.min(0.99), most.max(1.01)], label);
        if axis.ends[1] - axis.ends[0] < 2.0 {
            axis.ticks.clear();
            for ratio in ERROR_TICKS {
                let place = libm::log10(ratio);
                let has_room = axis.ticks.iter().all(|tick| (axis.share_at(tick.0) - axis.share_at(place)).abs() > 0.1);
                if has_room && (axis.ends[0]..=axis.ends[1]).contains(&place) {
                    axis.ticks.push((place, label(ratio)));
                }
            }
        }
        axis
    }

    /// A linear axis with exactly these ends and ticks.
    pub fn labelled(ends: [f64; 2], ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { scale: Scale::Linear, ends, ticks: ticks.into_iter().collect(), title: String::new() }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// The values at the two ends.
    pub fn ends(&self) -> [f64; 2] {
        match self.scale {
            Scale::Linear => self.ends,
            Scale::Log { .. } => self.ends.map(libm::exp10),
        }
    }

    /// How far along a value is, from 0 to 1. One beyond an end is drawn at that end.
    pub fn share(&self, value: f64) -> f64 {
        self.share_at(match self.scale {
            Scale::Linear => value,
            Scale::Log { .. } if value > 0.0 => libm::log10(value),
            Scale::Log { floor } => floor,
        })
    }

    fn share_at(&self, place: f64) -> f64 {
        let share = (place - self.ends[0]) / (self.ends[1] - self.ends[0]);
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }

    pub fn label_at(&self, place: f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == place).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share_at(*place) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.iter().map(|tick| tick.0).collect() }
    }

    fn range(&self) -> Range<f64> {
        self.ends[0]..self.ends[1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|tick| tick.1.as_str()).collect()
    }

    #[test]
    fn a_log_axis_within_one_decade_has_round_ticks() {
        assert_eq!(labels(&Axis::log([200.0, 900.0], |value| brief(value, ""))), ["200", "400", "600", "800"]);
    }

    #[test]
    fn seconds_take_a_prefix_and_zero_has_a_place_on_a_log_axis() {
        assert_eq!(labels(&Axis::quantity(&[0.0, 1e-5, 1e-2], "s")), ["0", "10 µs", "100 µs", "1 ms", "10 ms"]);
    }

    #[test]
    fn lopsided_errors_have_ticks_on_both_sides() {
        assert_eq!(labels(&Axis::errors([0.6, 2.6])), ["0", "+100%", "+50%", "+20%", "−20%", "−40%"]);
    }

    #[test]
    fn any_values_give_a_finite_range_with_ticks() {
        let cases: [&[f64]; 6] = [&[], &[0.0], &[7.0, 7.0], &[f64::NAN], &[f64::MIN, f64::MAX], &[1e-300, 1e300]];
        for values in cases {
            for axis in [Axis::quantity(values, ""), Axis::errors(extent(values.iter().copied()))] {
                assert!(axis.ends[0] < axis.ends[1] && axis.ends.iter().all(|end| end.is_finite()), "{values:?}");
                assert!((2..=10).contains(&axis.ticks.len()), "{values:?}: {:?}", labels(&axis));
            }
        }
    }
}
