//! Where a run came from.

/// A row of the caller's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct InputRow {
    /// Which table, from 0.
    pub table: usize,
    /// Which of its rows, from 0. A header, comment or blank line is not a row.
    pub row: usize,
    /// Which of the row's runs, from 0, where a manifest's `[[runs]]` give it several.
    pub block: usize,
}

impl InputRow {
    #[doc(hidden)]
    pub fn new(table: usize, row: usize, block: usize) -> Self {
        Self { table, row, block }
    }
}

/// The same as it is stored for every measurement: small, and known while tables are read in parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub table: u32,
    /// What finds the row again in its table: a byte offset into text, or an index into arrays.
    pub position: u32,
    /// Which of the row's runs.
    pub block: u32,
}

/// One measurement of a run.
#[derive(Clone, Copy, Debug)]
pub struct Repeat {
    pub time: f64,
    pub origin: Origin,
}
