//! The run that the card picks in each group, and the term to blame where that is the wrong one.

use std::ops::Range;

use rayon::prelude::*;

use super::study::Study;
use crate::DataSet;
use crate::assess::regret;

pub(super) struct Pick {
    /// The group's runs, fastest first.
    pub runs: Range<usize>,
    /// The run with the least prediction; the slowest of equals.
    pub picked: usize,
    pub regret: f64,
}

pub(super) fn worst_first(data: &DataSet, predicted: &[f64]) -> Vec<Pick> {
    let pick = |runs: Range<usize>| {
        let picked = runs.clone().rev().min_by(|&a, &b| predicted[a].total_cmp(&predicted[b]))?;
        Some(Pick { regret: regret(runs.clone().map(|run| (data.times[run], predicted[run]))), runs, picked })
    };
    let groups = (0..data.group_count()).into_par_iter().map(|group| data.group(group));
    let mut picks: Vec<_> = groups.filter(|runs| runs.len() > 1).filter_map(pick).collect();
    picks.par_sort_by(|a, b| b.regret.total_cmp(&a.regret).then(b.runs.len().cmp(&a.runs.len())));
    picks
}

impl Pick {
    pub fn fastest(&self) -> usize {
        self.runs.start
    }

    /// Whether it costs more than a tie.
    pub fn is_wrong(&self, study: &Study) -> bool {
        self.regret > study.card.settings.tie
    }

    /// The group's regret by the held-out predictions, where all its runs have one.
    pub fn held_out_regret(&self, study: &Study) -> Option<f64> {
        let runs = self.runs.clone().map(|run| (study.data.times[run], study.held_out[run]));
        runs.clone().all(|(_, predicted)| predicted.is_finite()).then(|| regret(runs))
    }

    /// The term that charges the fastest run most beyond what it charges the pick, and by how
    /// much; `None` where the model gives both one time.
    pub fn misled_by<'s>(&self, study: &'s Study) -> Option<(&'s str, f64)> {
        let (fastest, picked) = (self.fastest(), self.picked);
        (study.predicted[fastest] > study.predicted[picked]).then_some(())?;
        let mut excess: Vec<_> = study.split.iter().map(|(_, parts)| parts[fastest] - parts[picked]).collect();
        // Where a different term wins a `max` in each run, only the gap between the two counts.
        let paces_only = |run: usize, other: usize| {
            study.split.iter().position(|(name, parts)| name == study.bottlenecks[run] && parts[other] == 0.0)
        };
        if let (Some(winner), Some(rival)) = (paces_only(fastest, picked), paces_only(picked, fastest)) {
            excess[winner] += std::mem::take(&mut excess[rival]);
        }
        study.split.iter().map(|(name, _)| name.as_str()).zip(excess).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}
