//! Runs as numbers: typed columns, distinct runs, and the input rows that each came from.
//! Nothing here knows of files or of how text writes a number.

pub mod array;
pub mod chips;
pub mod chunk;
pub mod columns;
pub mod distinguishing;
pub mod dropped;
pub mod failed;
pub mod fit_input;
pub mod identifying;
pub mod joint;
pub mod labels;
pub mod levels;
pub mod merge;
pub(crate) mod model_edit;
pub mod names;
pub mod noise_by_table;
pub mod origin;
pub mod outline;
pub mod roles;
pub mod run_set;
pub mod scaling;
pub mod selection;
pub mod summands;
pub mod totals;
