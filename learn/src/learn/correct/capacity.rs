//! How much an ensemble may learn. The runs' number sets its depth and its most trees, and held-out problems say when to stop.

use crate::correction::tree::DEPTHS;
use crate::stats;

/// There may be a tree for this many runs, within these limits. At the lower one, no problem is spared to choose.
const RUNS_FOR_EACH_TREE: usize = 16;
const BASE_TREES: usize = 400;
const MOST_TREES: usize = 1200;
/// A tree has a leaf for about this many runs, within the depths that a card allows.
const RUNS_FOR_EACH_LEAF: usize = 48;
/// The learning rate is this at 1,000 runs. It grows as their cube root, since more runs bear a closer fit.
const RATE: f64 = 0.12;
const MOST_RATE: f64 = 0.2;
/// One problem in this many is held out.
pub(super) const FOLDS: usize = 10;
/// Their error is taken after every so many trees, and must fall by this share each time.
const STRIDE: usize = 50;
const LEAST_GAIN: f64 = 0.002;

pub(super) struct Capacity {
    pub depth: usize,
    pub rate: f64,
    /// The number of trees, or the most while it is not settled.
    pub trees: usize,
    /// The held-out error at the last check; `None` once the number of trees is settled.
    held_out_error: Option<f64>,
}

impl Capacity {
    pub fn new(runs: usize) -> Self {
        let trees = (runs / RUNS_FOR_EACH_TREE).clamp(BASE_TREES, MOST_TREES);
        let trees = trees - trees % (2 * STRIDE);
        Self {
            depth: ((runs / RUNS_FOR_EACH_LEAF).max(1).ilog2() as usize).clamp(*DEPTHS.start(), *DEPTHS.end()),
            rate: (RATE * libm::cbrt(runs as f64 / 1000.0)).min(MOST_RATE),
            trees,
            held_out_error: (trees > BASE_TREES).then_some(f64::INFINITY),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.held_out_error.is_none()
    }

    /// Takes the residuals of the held-out runs after some trees. Once those stop falling, as many trees again are left
    /// to grow, which learn from every run.
    pub fn check(&mut self, grown: usize, held_out: &[f64]) {
        let Some(before) = self.held_out_error.filter(|_| grown.is_multiple_of(STRIDE)) else { return };
        let error = stats::mean(held_out.iter().map(|residual| residual.abs())).unwrap_or(0.0);
        let has_stalled = 2 * grown >= BASE_TREES && error >= (1.0 - LEAST_GAIN) * before;
        self.trees = if has_stalled { 2 * grown } else { self.trees };
        self.held_out_error = (2 * grown < self.trees).then_some(error);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trees(runs: usize, error: impl Fn(usize) -> f64) -> usize {
        let mut capacity = Capacity::new(runs);
        (1..=MOST_TREES).for_each(|grown| capacity.check(grown, &[error(grown)]));
        assert!(capacity.is_settled());
        capacity.trees
    }

    #[test]
    fn many_runs_get_more_trees_only_while_the_held_out_error_falls() {
        let falling = |grown: usize| 1.0 / grown as f64;
        assert_eq!([1000, 13_000, 50_000].map(|runs| trees(runs, falling)), [400, 800, 1200]);
        assert_eq!([trees(50_000, |_| 0.1), trees(50_000, |grown| falling(grown.min(300)))], [400, 700]);
        assert_eq!([10, 10_000, 50_000].map(|runs| Capacity::new(runs).depth), [6, 7, 8]);
    }
}
