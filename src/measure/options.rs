//! What a campaign is asked to do, and how it tells its caller what it has done.

use std::path::PathBuf;
use std::time::Duration;

use crate::suggest::goal::Goal;

/// What to measure, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The CSV file of runs, which is only ever appended to.
    pub runs: PathBuf,
    /// The runs that it should hold in the end, with the failed ones.
    pub count: usize,
    /// The program and its arguments, in which `{column}` stands for the candidate's cell.
    pub command: Vec<String>,
    /// What the runs are for.
    pub goal: Goal,
    /// How many commands run at once.
    pub jobs: usize,
    /// How long one may take.
    pub timeout: Option<Duration>,
    /// A regular expression whose first group is the time, in place of the last number on the last line.
    pub time: Option<String>,
}

impl Options {
    /// One job at a time, for a better card, with no time limit.
    pub fn new(runs: impl Into<PathBuf>, count: usize, command: Vec<String>) -> Self {
        Self { runs: runs.into(), count, command, goal: Goal::default(), jobs: 1, timeout: None, time: None }
    }
}
