//! Further orders of a label's values. A tree cuts a label in the order of its numbers, so with many values one order lets it
//! set apart few of the sets that behave alike.

use rand::Rng;

use super::bins::Binned;
use super::loss::Moments;
use super::training::FeatureValues;
use crate::correction::feature::Feature;
use crate::stats;

/// A tree tells fewer values apart in any order.
const LEAST_VALUES: usize = 8;
/// About this many runs are looked at, evenly spaced.
const MOST_RUNS: usize = 10_000;
/// A value's mean on one side of a cut is drawn towards zero as if it had this many more runs.
const RIDGE: f32 = 5.0;

/// A label with many values.
pub(super) struct Label {
    column: String,
    /// Each value, and the number of its level. Values that the first order does not tell apart share one.
    values: Vec<(String, usize)>,
    level_of: Vec<usize>,
}

impl Label {
    pub fn new(FeatureValues { feature, values: of_runs }: &FeatureValues) -> Option<Self> {
        let Feature::Label { column, values } = feature else { return None };
        let numbers = stats::sorted_by(values.values().copied(), |&number| number);
        let level = |number: &f64| numbers.partition_point(|other| other < number);
        (values.len() >= LEAST_VALUES).then(|| Self {
            column: column.clone(),
            values: values.iter().map(|(value, number)| (value.clone(), level(number))).collect(),
            level_of: of_runs.iter().map(level).collect(),
        })
    }

    /// The label in the order of how each value's residuals change across a cut of another feature: the most telling of one
    /// random cut of each.
    pub fn reordered(&self, features: &[Binned], moments: &[Moments], rng: &mut impl Rng) -> Option<FeatureValues> {
        let sides = |feature: &Binned| {
            let (cut, mut sums) = (rng.random_range(0..feature.cuts.len()), vec![[[0.0, RIDGE]; 2]; self.values.len()]);
            for run in (0..moments.len()).step_by(moments.len().div_ceil(MOST_RUNS) | 1) {
                let sum = &mut sums[self.level_of[run]][usize::from(feature.bins[run] as usize > cut)];
                *sum = [sum[0] + moments[run][0], sum[1] + moments[run][1]];
            }
            (sums.as_flattened().iter().map(|[slope, curvature]| slope * slope / curvature).sum::<f32>(), sums)
        };
        let (_, sums) =
            features.iter().filter(|own| !own.cuts.is_empty()).map(sides).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let change = |[low, high]: &[Moments; 2]| stats::rounded(f64::from(high[0] / high[1] - low[0] / low[1]));
        let numbers: Vec<_> = sums.iter().map(change).collect();
        let values = self.values.iter().map(|(value, level)| (value.clone(), numbers[*level])).collect();
        Some(FeatureValues {
            feature: Feature::Label { column: self.column.clone(), values },
            values: self.level_of.iter().map(|&level| numbers[level]).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_whose_errors_grow_with_a_size_come_to_lie_together() {
        let (levels, is_large): (Vec<_>, Vec<_>) =
            (0..200).map(|run| (f64::from(run % 10), f64::from(run / 100))).unzip();
        let values = (0..10).map(|level| (format!("k{level}"), f64::from(level))).collect();
        let label = FeatureValues { feature: Feature::Label { column: "kernel".to_owned(), values }, values: levels };
        let moments: Vec<_> =
            (0..200).map(|run| [if (run % 2 == 0) == (run >= 100) { 1.0 } else { -1.0 }, 1.0]).collect();
        let mut rng = stats::rng(0, "test", 0);
        let reordered = Label::new(&label).unwrap().reordered(&[Binned::new(&is_large)], &moments, &mut rng).unwrap();
        assert!(reordered.values.iter().enumerate().all(|(run, &number)| (number > 0.0) == (run % 2 == 0)));
    }
}
