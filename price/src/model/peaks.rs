//! The published peaks that a model reads from columns.

use super::definition::Model;
use super::file::RatePeak;
use super::frame::Frame;

/// A column that a hardware figure is held against. A figure is one number, so its runs must agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PeakColumn {
    pub column: usize,
    /// The column with a peak for each of its values, where the data set has more than one.
    pub per: Option<usize>,
}

#[doc(hidden)]
impl Model {
    /// The column of the peak that stream shares are of, where the model has one.
    pub fn bandwidth_peak_column(&self) -> Option<usize> {
        self.column(&self.file.hardware.streams.as_ref()?.peak)
    }

    pub fn peak_columns(&self) -> impl Iterator<Item = PeakColumn> {
        let bandwidth = self.bandwidth_peak_column().map(|column| PeakColumn { column, per: None });
        let rate = self.file.hardware.matrix_rates.as_ref().and_then(|rates| {
            Some(PeakColumn { column: self.column(rates.peak_column()?)?, per: self.column(&rates.per) })
        });
        bandwidth.into_iter().chain(rate)
    }

    /// The published matrix rate that a row is held against.
    pub fn rate_peak(&self, frame: &Frame, row: usize) -> Option<f64> {
        match self.file.hardware.matrix_rates.as_ref()?.peak.as_ref()? {
            RatePeak::Number(peak) => Some(*peak),
            RatePeak::Column(name) => Some(frame.values[self.column(name)?][row]),
        }
    }
}

impl PeakColumn {
    /// The rows that must agree, for each value of `per` in lower case. No set is empty.
    pub fn rows_by_level(self, frame: &Frame) -> Vec<(Vec<u8>, Vec<usize>)> {
        let whole = [Vec::new()];
        let levels = self.per.map_or(&whole[..], |per| &frame.levels[per]);
        let mut sets: Vec<_> = levels.iter().map(|level| (level.to_ascii_lowercase(), Vec::new())).collect();
        for row in 0..frame.rows {
            sets[self.per.map_or(0, |per| frame.values[per][row] as usize)].1.push(row);
        }
        sets.retain(|(_, rows)| !rows.is_empty());
        sets
    }

    /// The rule, in words.
    pub fn rule(self, model: &Model) -> String {
        let each = self.per.map(|per| format!(" for each `{}`", model.columns[per].name)).unwrap_or_default();
        format!("a data set has one peak{each}")
    }

    /// What has a peak of this kind.
    pub fn owner(self) -> &'static str {
        if self.per.is_some() { "chip" } else { "memory" }
    }
}
