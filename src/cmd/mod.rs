//! The command line: one file for each command, over the library. Nothing else in the crate prints.

mod apply;
mod asking;
mod check;
mod chooser;
mod cli;
mod completions;
mod diff;
mod drift;
mod explain;
mod export;
mod fit;
mod fitting;
mod init;
mod input;
mod measure;
mod models;
mod outcome;
mod output;
mod overview;
mod predict;
mod progress;
mod propose;
mod schema;
#[cfg(feature = "serve")]
mod serve;
mod suggest;
mod summary;

pub use cli::{definition, run};
pub use output::out_of_memory;
pub use summary::summary;
