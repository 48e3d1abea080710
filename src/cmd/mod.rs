//! The command line: one file for each command, over the library.

mod check;
pub mod cli;
mod completions;
mod diff;
mod export;
mod fit;
mod fitting;
mod init;
mod input;
mod measure;
mod models;
pub mod outcome;
pub mod output;
mod predict;
mod progress;
mod propose;
mod schema;
#[cfg(feature = "serve")]
mod serve;
mod suggest;
mod summary;
