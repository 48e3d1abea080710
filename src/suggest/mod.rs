//! Chooses the unmeasured candidates that are most worth measuring next.

use std::io::{self, Write};
use std::sync::Arc;

use crate::{Card, DataSet, Result, Table};

/// The rows to measure next, most valuable first.
pub struct Suggestions {
    /// What the user should know, such as that there were fewer candidates than asked for.
    pub notes: Vec<String>,
}

/// Chooses up to `count` rows of `candidates` that are not among `runs`.
pub fn suggest(_card: &Card, _candidates: &Arc<Table>, _runs: &DataSet, _count: usize) -> Result<Suggestions> {
    todo!()
}

impl Suggestions {
    /// Writes the rows as CSV, each with a `reason`.
    pub fn write_csv(&self, _output: impl Write) -> io::Result<()> {
        todo!()
    }

    /// Writes the same as a JSON array of objects.
    pub fn write_json(&self, _output: impl Write) -> io::Result<()> {
        todo!()
    }
}
