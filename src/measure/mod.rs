//! Drives a simulator: chooses candidates, runs a command for each, and appends the results to a file of runs.
//!
//! That file is all the state there is, so a campaign that was stopped in any way goes on from it.

mod campaign;
mod command;
mod log;
mod options;
mod output;
mod plan;
mod process;
mod run_file;
mod standings;

pub use campaign::Campaign;
pub use options::{Finished, Observer, Options};
pub use standings::Standings;
