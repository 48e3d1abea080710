//! Reads a data set's rows again, with those that failed among them.

use super::bind::{Purpose, Rows};
use super::candidates::Candidates;
use super::dataset::DataSet;
use super::mapping::Scope;
use super::status::columns_among;
use super::time::Attempt;
use crate::error::Result;
use crate::model::definition::Model;
use crate::runs::dropped::DropReason::*;
use crate::runs::origin::Origin;

impl DataSet {
    /// Whether any row's time may stand for a failure.
    pub(crate) fn may_have_failures(&self) -> bool {
        let reasons = [EmptyTime, NanTime, MissingTime, InfiniteTime, ZeroTime, NegativeTime, HugeTime, TinyTime];
        self.runs().totals.is_none() && reasons.iter().any(|reason| self.runs().dropped.0.contains_key(reason))
    }

    /// Every row that passes the filter, as `model` reads it.
    pub(crate) fn attempts(&self, model: &Model) -> Result<Candidates> {
        let purpose = Purpose::Candidates { shadowed: &self.shadowed(), rows: Rows::Runs };
        Candidates::read(&self.tables(), model, self.manifest(), purpose)
    }
}

impl Candidates {
    /// For each row, whether it failed for a reason that will recur.
    pub(crate) fn lasting_failures(&self) -> Vec<bool> {
        let mut reader = self.bound.cell_reader();
        let statuses: Vec<_> = self.bound.0.iter().map(|binding| columns_among(&binding.header.names)).collect();
        let is_lasting = |(&origin, &attempt): (&Origin, _)| {
            let (binding, statuses) = (self.bound.of(origin), &statuses[origin.table as usize]);
            let block = &binding.blocks[origin.block as usize];
            attempt == Attempt::Failed
                && block.cannot_run(Scope { cells: reader.at(origin), numbers: binding.numbers }, statuses)
        };
        self.origins.iter().zip(&self.attempts).map(is_lasting).collect()
    }
}
