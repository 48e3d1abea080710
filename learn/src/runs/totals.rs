//! Runs that are totals: one time, measured for the weighted sum of several rows.

use std::ops::Range;
use std::sync::Arc;

use crate::model::frame::Frame;

/// The totals among a set of runs, which come after the others.
///
/// The set's own frame holds one row of each, so that it has a chip and a place in a table. What prices a run must ask the set.
#[derive(Clone, Debug)]
pub struct Totals {
    /// The first run that is a total.
    pub first: usize,
    /// Every row, whether it is timed alone or within a total. A part of the set shares it.
    pub(super) frame: Arc<Frame>,
    pub(super) weights: Arc<Vec<f64>>,
    /// The rows of each run.
    pub(super) rows: Vec<Range<u32>>,
    /// What each total is called, such as `program=bert`.
    pub names: Vec<String>,
    /// The rows that were read into the whole set's totals.
    pub rows_read: usize,
}

impl Totals {
    /// Those among the given runs, which are in ascending order.
    pub(super) fn only(&self, runs: &[usize]) -> Self {
        let first = runs.partition_point(|&run| run < self.first);
        Self {
            first,
            frame: self.frame.clone(),
            weights: self.weights.clone(),
            rows: runs.iter().map(|&run| self.rows[run].clone()).collect(),
            names: runs[first..].iter().map(|&run| self.names[run - self.first].clone()).collect(),
            rows_read: self.rows_read,
        }
    }
}
