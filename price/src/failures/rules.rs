//! What a card has learned from the runs that failed.

use serde::{Deserialize, Serialize};

use super::risk::Risk;
use crate::model::definition::Model;
use crate::model::frame::{Frame, hash_of};
use crate::parallel;

/// Which rows failed, and how likely others are to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Failures {
    /// The rows that failed, and whose quantities could be read.
    pub runs: usize,
    /// By all the columns that describe a run and, if those are more, by the formula's alone. A table is judged by the
    /// first whose columns it has.
    #[serde(serialize_with = "crate::layout::an_item_a_line")]
    pub rules: Vec<FailureRule>,
}

/// The failures, as some columns show them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FailureRule {
    /// The model's own columns that it reads.
    pub columns: Vec<String>,
    /// Its further columns, and whether each holds text.
    pub further: Vec<(String, bool)>,
    /// The sorted hashes of the rows that surely fail.
    pub known: Vec<u64>,
    /// Those of the rows that never ran, and whose one failure may have been an accident.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspected: Vec<u64>,
    /// The chance for any other row.
    pub risk: Risk,
}

/// A hash of a row's [portable](Frame::portable) values, which is exact as a JSON number.
pub fn row_hash(values: impl Iterator<Item = f64>) -> u64 {
    values.fold(0, |hash, value| hash_of(&[0, 1], |part| [hash as f64, value][part]) >> 11)
}

impl FailureRule {
    /// The card's model with the further columns.
    pub fn reading(&self, model: &Model) -> Model {
        model.with_columns(self.further.iter().map(|(name, is_text)| (name.as_str(), *is_text)))
    }

    /// Where a model that [`FailureRule::reading`] gave has its columns; `None` if it lacks one.
    pub fn inputs(&self, model: &Model) -> Option<Vec<usize>> {
        self.columns.iter().chain(self.further.iter().map(|(name, _)| name)).map(|name| model.column(name)).collect()
    }

    /// Each row's chance of failing, which is 1 only for a known failure.
    pub fn chances(&self, model: &Model, frame: &Frame) -> Vec<f64> {
        /// A row that was never tried is never certain to fail, nor to run.
        const LEAST_DOUBT: f64 = 0.001;
        const JOB_ROWS: usize = 1024;
        let columns: Vec<_> = self.inputs(model).into_iter().flatten().map(|column| frame.portable(column)).collect();
        let chance = |row: usize| {
            let hash = row_hash(columns.iter().map(|values| values[row]));
            if self.known.binary_search(&hash).is_ok() {
                return 1.0;
            }
            let chance = self.risk.chance(|column| columns[column][row]);
            // One failure is as likely to be the row's own as an accident, after which the row is like any other.
            let chance = if self.suspected.binary_search(&hash).is_ok() { (1.0 + chance) / 2.0 } else { chance };
            chance.clamp(LEAST_DOUBT, 1.0 - LEAST_DOUBT)
        };
        let mut chances = vec![0.0; frame.rows];
        parallel::map(chances.chunks_mut(JOB_ROWS).enumerate(), |(job, chances)| {
            chances.iter_mut().zip(job * JOB_ROWS..).for_each(|(out, row)| *out = chance(row));
        });
        chances
    }
}

impl Failures {
    pub fn is_valid(&self, model: &Model) -> bool {
        let is_valid = |rule: &FailureRule| {
            rule.inputs(&rule.reading(model)).is_some_and(|inputs| rule.risk.is_valid(inputs.len()))
                && rule.known.is_sorted()
                && rule.suspected.is_sorted()
        };
        self.rules.iter().all(is_valid)
    }
}
