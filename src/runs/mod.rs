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
pub(crate) mod leaks;
pub(crate) mod left_out;
pub(crate) mod levels;
pub(crate) mod merge;
pub(crate) mod names;
pub(crate) mod origin;
pub(crate) mod placings;
pub(crate) mod run_set;
pub(crate) mod screen;
