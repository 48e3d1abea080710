//! Runs as numbers: typed columns, distinct runs, and the input rows that each came from.
//! Nothing here knows of files or of how text writes a number.

pub(crate) mod array;
pub(crate) mod chunk;
pub(crate) mod columns;
pub(crate) mod distinguishing;
pub(crate) mod dropped;
pub(crate) mod failed;
pub(crate) mod fit_input;
pub(crate) mod labels;

pub(crate) mod identifying;
pub(crate) mod levels;
pub(crate) mod merge;
pub(crate) mod names;
pub(crate) mod origin;
pub(crate) mod outline;
pub(crate) mod selection;

pub(crate) mod roles;
pub(crate) mod run_set;
