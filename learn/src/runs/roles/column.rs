//! A column in some rows, and what its values alone show.

use super::hints;
use crate::bands::by_value;
use crate::model::frame::Level;
use crate::{stats, text};

/// A column with up to this many values, each of which recurs, was chosen from a list.
const FEW_VALUES: usize = 64;
const LEAST_RECURRENCE: usize = 3;
/// The same clock in another unit keeps its ratio to the time to within this typical log error.
const SAME_CLOCK: f64 = 1e-3;

#[derive(Clone)]
pub struct ColumnSample {
    pub name: String,
    pub values: Vec<f64>,
    /// The words that `values` are the codes of; none for a column of numbers.
    pub levels: Vec<Level>,
}

pub(super) fn distinct(values: &[f64]) -> usize {
    values.iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len()
}

/// What is computed from the time has about as many values as the time has.
pub fn has_few_values(values: &[f64], times: &[f64]) -> bool {
    distinct(values) <= FEW_VALUES.min(distinct(times) / LEAST_RECURRENCE)
}

impl ColumnSample {
    pub fn is_label(&self) -> bool {
        !self.levels.is_empty()
    }

    /// Its values or, for text, the first number in each cell, as in `410 GB/s`.
    pub fn numbers(&self) -> Vec<f64> {
        let first_in = |level: &Level| text::numbers_in(level).next().unwrap_or(f64::NAN);
        self.values.iter().map(|&value| self.levels.get(value as usize).map_or(value, first_in)).collect()
    }

    pub fn is_whole(&self) -> bool {
        self.values.iter().all(|value| value.fract() == 0.0)
    }

    pub fn is_same_clock(&self, times: &[f64]) -> bool {
        let ratios: Vec<_> = self.values.iter().zip(times).map(|(value, time)| libm::log(value / time)).collect();
        let usual = stats::median(ratios.iter().copied()).unwrap_or(0.0);
        let close = ratios.iter().filter(|ratio| (*ratio - usual).abs() < SAME_CLOCK);
        10 * close.count() >= 9 * ratios.len()
    }

    pub fn is_dense(&self) -> bool {
        let (least, most) =
            self.values.iter().fold((f64::MAX, f64::MIN), |(a, b), &value| (a.min(value), b.max(value)));
        most - least < 1.1 * self.values.len() as f64
    }

    /// Whether most of its values are a constant step, or a constant factor, from the next.
    pub fn is_evenly_swept(&self) -> bool {
        let mut values = self.values.to_vec();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let is_even = |three: &&[f64]| 2.0 * three[1] == three[0] + three[2] || three[1].powi(2) == three[0] * three[2];
        4 * values.windows(3).filter(is_even).count() > 3 * values.windows(3).count()
    }

    /// Whether its values were chosen from a list. A coarse clock has few values too, but some of them are rare.
    pub fn is_listed(&self, times: &[f64]) -> bool {
        let bands = by_value(&self.values);
        let has_rare_values = bands.iter().any(|band| 4 * band.len() * bands.len() < self.values.len());
        has_few_values(&self.values, times)
            && !self.is_named("rank")
            && !(has_rare_values && !self.is_whole() && self.is_named(hints::RESULT))
    }

    pub fn is_unique(&self) -> bool {
        10 * distinct(&self.values) >= 9 * self.values.len()
    }

    /// Whether most values are multiples of four, as sizes and their products are, and as a quarter of a counter's are.
    pub fn is_aligned(&self) -> bool {
        2 * self.values.iter().filter(|&value| value % 4.0 == 0.0).count() > self.values.len()
    }

    /// Whether it is typically within a factor of two of the time, as another statistic of the same timings is.
    pub fn is_on_scale_of(&self, times: &[f64]) -> bool {
        let ratios = self.values.iter().zip(times).map(|(value, time)| value / time);
        stats::median(ratios).is_some_and(|ratio| (0.5..=2.0).contains(&ratio))
    }

    pub fn is_named(&self, words: &str) -> bool {
        hints::has_word_of(&self.name, words)
    }
}
