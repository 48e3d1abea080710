//! Drives a simulator: chooses candidates, runs a command for each, and appends the results to a file of runs.
//!
//! That file, with a record of its command, is all the state there is, so a campaign that was stopped in any way goes on
//! from it. A [`Search`] is the same without the command, for a caller that makes the runs itself.

mod budget;
mod campaign;
pub(crate) mod command;
mod line;
mod log;
mod look;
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
