//! A card's correction: a learned factor on its formula's time.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::correction::factor::Factor;
use crate::gate::Grade;
use crate::judge::metrics::Metrics;
use crate::judge::total_noise::TotalNoise;
use crate::judge::winner_noise::WinnerNoise;
use crate::learn::correct::influence::Influence;

/// A learned factor on the formula's time, for what the formula misses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Correction {
    /// Whether it was shown to help on held-out runs. A quick fit keeps one without that.
    pub validated: bool,
    /// The columns that it reads, which a table must have.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    pub inputs: Vec<String>,
    /// How much it moves the predictions, and along what.
    pub influence: Influence,
    /// The log ratio that 95% of runs are within, when the smaller problems predict the larger.
    pub(crate) noise_outside: f64,
    /// What holds for the formula without it.
    pub(crate) formula: FormulaAlone,
    /// The inputs of a few of the runs, on which `diff` compares two cards.
    #[serde(serialize_with = "crate::layout::a_line_each")]
    pub(crate) examples: Examples,
    /// What was learned.
    pub(crate) factor: Factor,
}

/// The parts of a card that a correction changes, as they are without it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct FormulaAlone {
    /// The verdict's grade.
    pub grade: Grade,
    /// The reasons for it.
    pub reasons: Vec<String>,
    /// The scores.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    pub metrics: Metrics,
    /// The log ratio that 95% of held-out runs are within.
    pub noise: f64,
    /// The same on a new chip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_chip_noise: Option<f64>,
    /// The error of each term in a total.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total_noise: Option<TotalNoise>,
    /// The error that decides which row of a group is the fastest.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    pub winner_noise: Vec<WinnerNoise>,
}

/// Some runs' cells, by column.
pub(crate) type Examples = IndexMap<String, Vec<Example>>;

/// One cell of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub(crate) enum Example {
    Number(f64),
    Text(String),
}
