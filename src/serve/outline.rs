//! The little that a table must share with others to pool with them, so that a new one can be
//! checked without reading the rest again.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::Batch;
use crate::error::{Error, Result};
use crate::model::frame::Level;
use crate::model::peaks::PeakColumn;
use crate::text;

/// What the tables of one data set hold between them. Its size does not grow with their rows.
#[derive(Clone, Default)]
pub(super) struct Outline {
    /// Rows read, as a card counts them.
    pub rows: usize,
    /// Each peak, by its column and the level that it is for.
    peaks: BTreeMap<(PeakColumn, Level), f64>,
    /// The values of each column or combination that splits a coefficient, in lower case.
    levels: BTreeMap<usize, BTreeSet<Level>>,
    /// Where the model is drafted, the headers that every table has. It can read no others.
    shared_headers: Option<BTreeSet<String>>,
}

impl Outline {
    pub fn add(&mut self, batch: &Batch) {
        self.rows += batch.rows();
        if let Some(headers) = &batch.draft_headers {
            self.shared_headers.get_or_insert_with(|| headers.clone()).retain(|name| headers.contains(name));
        }
        for peak in batch.model.peak_columns() {
            for (level, rows) in peak.rows_by_level(&batch.frame) {
                self.peaks.entry((peak, level)).or_insert(batch.frame.values[peak.column][rows[0]]);
            }
        }
        for column in (0..batch.model.file.coefficients.len()).filter_map(|index| batch.model.split_index(index)) {
            let levels = batch.frame.levels[column].iter().map(|level| level.to_ascii_lowercase());
            self.levels.entry(column).or_default().extend(levels);
        }
    }

    /// This outline with a batch added, if the two can be read as one data set.
    pub fn pooled_with(&self, batch: &Batch) -> Result<Self> {
        let mut pooled = self.clone();
        pooled.add(batch);
        batch.model.peak_columns().try_for_each(|peak| pooled.check_peak(batch, peak))?;
        if let Some((shared, own)) = self.shared_headers.as_ref().zip(batch.draft_headers.as_ref())
            && !shared.is_subset(own)
        {
            let message = format!("the table lacks {}, which the other runs have", text::names(shared.difference(own)));
            let remedy = "Send every column, or list one that says nothing of the time under `ignore` in the manifest.";
            return Err(Error::data(message).in_file(batch.table.name()).with_remedy(remedy));
        }
        let mut levels = vec![Vec::new(); batch.frame.levels.len()];
        pooled.levels.iter().for_each(|(&column, found)| levels[column].extend(found.iter().cloned()));
        batch.model.coefficients(&levels)?;
        Ok(pooled)
    }

    /// Refuses a row that differs from this outline, to which its batch was added.
    fn check_peak(&self, batch: &Batch, peak: PeakColumn) -> Result<()> {
        let (name, values) = (&batch.model.columns[peak.column].name, &batch.frame.values[peak.column]);
        for (level, rows) in peak.rows_by_level(&batch.frame) {
            let usual = self.peaks[&(peak, level)];
            if let Some(row) = rows.into_iter().find(|&row| values[row] != usual) {
                let message = format!(
                    "`{name}` is {} here and {usual} in other runs, and {}",
                    values[row],
                    peak.rule(batch.model)
                );
                let remedy = format!("Post each {}'s runs to a data set of their own.", peak.owner());
                return Err(batch.table.placed(Error::data(message).with_remedy(remedy), batch.origins[row].position));
            }
        }
        Ok(())
    }
}
