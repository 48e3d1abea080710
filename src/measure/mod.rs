//! Drives a simulator: chooses candidates, runs a command for each, and appends the results to a file of runs.
//!
//! That file, with a record of its command, is all the state there is, so a campaign that was stopped in any way goes on
//! from it. A [`Search`] is the same without the command, for a caller that makes the runs itself.
//!
//! # The time
//!
//! The time is on the last line of standard output that is not blank. It is the only quantity there with a unit of time or cycles,
//! or beside a word such as `time`, `took` or the column's name. Otherwise it is the last quantity, if any others are the candidate's
//! cells or have names. A line that could mean two things is an error, and nothing is stored. `--time` searches standard output and
//! then standard error, and takes the last match. A last line of JSON gives the measured column and any counters by their keys.
//!
//! # Failures
//!
//! A command that exits with an error, prints no positive time or reports a wrong result is stored as `failed`, and one that runs too
//! long as `timeout`. One that a scheduler's signal ends is run again, and is stored as failed the fifth time. A failure is stored
//! only once a later run has succeeded, so that a broken machine teaches nothing.
//!
//! # Stopping
//!
//! Each command runs in a process group of its own. On a timeout, or when the campaign ends in any way, the group gets SIGTERM, and
//! SIGKILL up to two seconds later. On Windows only the command itself is ended.
//!
//! Beside the runs, `FILE.log` holds the output of failures, and `.FILE.origin` the unit of the times and digests of the command, never
//! its text. The file of runs is locked, which on a network file system needs working locks.

mod budget;
mod campaign;
pub(crate) mod command;
mod line;
mod log;
mod look;
mod naming;
pub(crate) mod options;
mod origin;
mod output;
mod plan;
pub(crate) mod process;
mod repeats;
mod results;
mod run_file;
mod scan;
mod search;
mod settling;
mod side_files;
mod standings;
mod state;
mod store;
mod stored;
mod streak;
mod time_columns;
mod told;

pub use campaign::Campaign;
pub use look::Constant;
pub use options::Options;
#[doc(hidden)]
pub use results::{Cause, Failure, Results};
pub use search::Search;
pub use standings::Standings;

pub use crate::progress::Finished;
