//! Whether one predictor is surely better than another on the same held-out runs: a paired t interval, clustered by
//! what was held out whole.

use std::collections::BTreeMap;

use super::score::regret;
use super::units::Units;
use crate::runs::run_set::RunSet;
use crate::stats;

/// A gain under a tenth of a point does not show in a printed score.
pub const VISIBLE: f64 = 0.001;
/// And one under this share of the score is not worth a longer formula, a correction or a further column.
const WORTHWHILE_SHARE: f64 = 0.05;
/// A loss counts from a point, so that a slight one in one score cannot veto a clear gain in the other.
pub const NOTICEABLE_LOSS: f64 = 0.01;

/// One score of two predictors. Less is better.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub ours: f64,
    pub theirs: f64,
    /// The 95% interval of ours less theirs; `None` where it rests on one cluster.
    pub interval: Option<[f64; 2]>,
}

impl Difference {
    /// Of the mean of some losses, each given as its cluster, ours and theirs. `None` of no losses.
    pub fn paired(losses: impl Iterator<Item = (usize, f64, f64)>) -> Option<Self> {
        let mut clusters = BTreeMap::<usize, [f64; 3]>::new();
        for (cluster, ours, theirs) in losses {
            let sums = clusters.entry(cluster).or_default();
            *sums = [sums[0] + 1.0, sums[1] + ours, sums[2] + theirs];
        }
        let mean = |part: usize| stats::mean(clusters.values().map(|sums| sums[part]));
        let size = mean(0)?;
        let (ours, theirs) = (mean(1)? / size, mean(2)? / size);
        // The standard error of a ratio estimator.
        let deviation = |[count, a, b]: &[f64; 3]| (a - b - (ours - theirs) * count) / size;
        let deviations: Vec<_> = clusters.values().map(deviation).collect();
        let half_width =
            stats::mean_and_standard_error(&deviations).map(|(_, error)| error * stats::t95(clusters.len() - 1));
        Some(Self { ours, theirs, interval: half_width.map(|half| [ours - theirs - half, ours - theirs + half]) })
    }

    pub fn is_gain(&self) -> bool {
        self.is_worthwhile() && self.interval.is_some_and(|[_, high]| high < 0.0)
    }

    /// Whether the gain would matter, were it sure.
    pub fn is_worthwhile(&self) -> bool {
        self.theirs - self.ours > VISIBLE.max(WORTHWHILE_SHARE * self.theirs)
    }

    pub fn is_loss(&self) -> bool {
        self.interval.is_some_and(|[low, _]| low > 0.0) && self.ours - self.theirs > NOTICEABLE_LOSS
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub regret: Option<Difference>,
    pub error: Option<Difference>,
}

impl Comparison {
    /// Both predictors have a prediction for every run, in one split or in several. `error` is that of a measured and a
    /// predicted time.
    pub fn new(all: &RunSet, scored: &Units, [ours, theirs]: [&[Vec<f64>]; 2], error: fn(f64, f64) -> f64) -> Self {
        let paired = |cluster: usize, loss: &dyn Fn(&Vec<f64>) -> f64| {
            let [ours, theirs] = [ours, theirs].map(|splits| stats::mean(splits.iter().map(loss)).unwrap_or(0.0));
            (cluster, ours, theirs)
        };
        let units = scored.by_position();
        let runs = scored.runs.runs().zip(&units);
        let errors = runs.map(|(run, &unit)| paired(unit, &|split| error(all.times[run], split[run])));
        let regrets = scored.runs.group_ranges().filter(|group| group.len() > 1).map(|group| {
            let runs = scored.runs.0[group.clone()].iter().map(|member| member.run as usize);
            paired(units[group.start], &|split| regret(runs.clone().map(|run| (all.times[run], split[run]))))
        });
        Self { regret: Difference::paired(regrets), error: Difference::paired(errors) }
    }

    /// Whether ours gains in the regret or the error, and loses in neither.
    pub fn is_better(&self) -> bool {
        let differences = || self.regret.iter().chain(&self.error);
        differences().any(Difference::is_gain) && !differences().any(Difference::is_loss)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_differences_give_students_interval_and_copies_within_a_cluster_add_nothing() {
        // The mean is 3 and its standard error 1 / sqrt(2), with t(4) = 2.776445.
        for copies in [1, 7] {
            let losses = (0..5 * copies).map(|index| (index % 5, (index % 5 + 2) as f64, 1.0));
            let [low, high] = Difference::paired(losses).unwrap().interval.unwrap();
            let half_width = 2.776_445 * 0.5f64.sqrt();
            assert!((low - 3.0 + half_width).abs() < 1e-5 && (high - 3.0 - half_width).abs() < 1e-5);
        }
        assert!(Difference::paired([(0, 1.0, 2.0), (0, 1.0, 3.0)].into_iter()).unwrap().interval.is_none());
    }

    #[test]
    fn a_gain_must_be_sure_and_worthwhile() {
        let is_gain = |ours, high| Difference { ours, theirs: 0.2, interval: Some([-1.0, high]) }.is_gain();
        assert_eq!([is_gain(0.1, -0.01), is_gain(0.1, 0.01), is_gain(0.195, -0.001)], [true, false, false]);
    }
}
