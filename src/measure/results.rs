//! What became of one run.

use crate::text::{excerpt, same_name};

/// A run's results as cells, by column.
pub type Results = Vec<(String, String)>;

/// Why a run gave no time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// In a few words.
    pub why: String,
    /// What was run and what it printed, for the log.
    pub details: String,
    /// Whether it ran out of time.
    pub is_timeout: bool,
}

impl Failure {
    /// A failure that is no timeout, with nothing more to tell.
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), details: String::new(), is_timeout: false }
    }

    /// What is stored in the `columns` that a time is made of.
    pub(super) fn cells(&self, columns: &[String]) -> Results {
        let word = if self.is_timeout { "timeout" } else { "failed" };
        columns.iter().map(|column| (column.clone(), word.to_owned())).collect()
    }
}

/// Says why, unless the results have a time in each of `columns`. `lacking` words the case of a column that they lack.
pub(super) fn check_times(results: &Results, columns: &[String], lacking: &str) -> Result<(), String> {
    for column in columns {
        let Some((_, cell)) = results.iter().find(|(name, _)| same_name(name, column)) else {
            return Err(format!("{lacking} `{column}`; `--measured` names the time's key"));
        };
        // One of several columns may be a start of zero.
        if !cell.trim().parse().is_ok_and(|time: f64| time.is_finite() && (time > 0.0 || columns.len() > 1)) {
            return Err(format!("it gave `{}`, which is no time", excerpt(cell.as_bytes())));
        }
    }
    Ok(())
}
