//! The run that a prediction picks in each group.

use std::ops::Range;

use rayon::prelude::*;

use crate::read::dataset::DataSet;
use crate::validation::score::{picked, regret};

pub(super) struct Pick {
    /// The group's runs, fastest first.
    pub runs: Range<usize>,
    /// The runs with the least prediction, fastest first.
    pub picked: Vec<usize>,
    /// The mean over those.
    pub regret: f64,
}

/// For each group of two or more runs that all have a prediction.
pub(super) fn worst_first(data: &DataSet, predicted: &[f64]) -> Vec<Pick> {
    let pick = |runs: Range<usize>| Pick {
        picked: picked(runs.clone(), predicted),
        regret: regret(runs.clone().map(|run| (data.times()[run], predicted[run]))),
        runs,
    };
    let groups = (0..data.runs().group_count()).into_par_iter().map(|group| data.runs().group(group));
    let has_choice = |runs: &Range<usize>| runs.len() > 1 && !predicted[runs.clone()].iter().any(|time| time.is_nan());
    let mut picks: Vec<_> = groups.filter(has_choice).map(pick).collect();
    picks.par_sort_by(|a, b| b.regret.total_cmp(&a.regret).then(b.runs.len().cmp(&a.runs.len())));
    picks
}

impl Pick {
    pub fn fastest(&self) -> usize {
        self.runs.start
    }

    pub fn includes(&self, run: usize) -> bool {
        self.picked.binary_search(&run).is_ok()
    }

    /// The pick, or of several that tie the one that costs most.
    pub fn slowest(&self) -> usize {
        self.picked[self.picked.len() - 1]
    }
}
