//! A card's scores, as it stores them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::against_default::AgainstDefault;
use crate::validation::comparison::VISIBLE;
use crate::validation::score::Scores;
use crate::validation::units::Unit;

/// A card's scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Metrics {
    /// On the runs that were fitted.
    pub fit: Scores,
    /// The same, without any outliers that the fit left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit_without_outliers: Option<Scores>,
    /// By cross-validation, as the median over splits.
    pub held_out: Option<Validated>,
    /// On the larger half of the problems, from a fit to the smaller half.
    pub extrapolated: Option<Validated>,
    /// On each chip in turn, from a fit to the others. It needs three chips.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_chip: Option<Validated>,
}

/// Scores on unseen runs, beside what simpler fits get on the same runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Validated {
    /// The scores.
    #[serde(flatten)]
    pub scores: Scores,
    /// Each defined score's 95% interval.
    pub intervals: IndexMap<String, [f64; 2]>,
    /// The scores of simpler fits.
    pub baselines: Baselines,
    /// For the baselines `priors`, `best_single`, `default` and `formula`, the 95% interval of this card's `regret` and `mape` less
    /// theirs, paired by problem. Below zero, the card is better.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub differences: IndexMap<String, IndexMap<String, [f64; 2]>>,
    /// The speed-up over the defaults, where some could be scored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against_default: Option<AgainstDefault>,
    /// The scores without the outliers that the card's fit left out, where it left any of these runs out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_outliers: Option<Scores>,
    /// The scores on the totals alone, where single runs were scored too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<Scores>,
    /// The scores on each chip's runs, where a column names the chips.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty", serialize_with = "crate::layout::a_line_each")]
    pub chips: IndexMap<String, Scores>,
    /// The runs that took over twice their predicted time, or under half. Older cards lack the count.
    pub far_runs: Option<usize>,
    /// What was held out whole.
    pub unit: Unit,
    /// The runs that were scored.
    pub runs: usize,
    /// The random splits; 1 for extrapolation.
    pub splits: usize,
    /// The fits in each split.
    pub folds: usize,
}

/// What a card has to beat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Baselines {
    /// The model at its priors, unfitted.
    pub priors: Scores,
    /// The same fit without the ranking term.
    pub error_only: Scores,
    /// Always choosing the alternative, by `id`, that was best on the training problems.
    ///
    /// Where a group lacks it, the next best is chosen. It predicts no times, so it has no errors. It is null unless
    /// most groups have two alternatives that recur in other groups.
    pub best_single: Option<Scores>,
    /// Each group's present choice, with `--default`.
    ///
    /// It counts the groups that have one timed default and an alternative, and has only regrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<Scores>,
    /// The card without its correction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formula: Option<Scores>,
}

impl Metrics {
    /// The held-out scores, or else those on the fit.
    pub fn main_scores(&self) -> Scores {
        self.held_out.as_ref().map_or(self.fit, |held| held.scores)
    }
}

impl Validated {
    /// The scores of the formula, without any correction.
    pub fn formula_scores(&self) -> Scores {
        self.baselines.formula.unwrap_or(self.scores)
    }

    /// Whether the ranking term lowered the regret or raised the pair accuracy, at no cost in
    /// regret beyond a tenth of a point; `None` where nothing was ranked.
    pub fn ranking_helped(&self) -> Option<bool> {
        let (ours, other) = (self.formula_scores(), &self.baselines.error_only);
        let (saved, gained) = (other.regret? - ours.regret?, ours.pair_accuracy? - other.pair_accuracy?);
        let orders_better_at_no_cost = gained > VISIBLE && saved > -VISIBLE;
        Some(saved > VISIBLE || orders_better_at_no_cost)
    }
}
