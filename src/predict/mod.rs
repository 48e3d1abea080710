//! Prices rows with a card: tables, the runs of a data set, and a simulator's own values.

mod cannot_run;
pub(crate) mod exclusion;
pub(crate) mod predictions;
pub(crate) mod predictor;
mod price;
pub(crate) mod pricer;
mod reading;
pub(crate) mod resampled;
pub(crate) mod scoring;
pub(crate) mod table;
pub(crate) mod warnings;
mod winning;
mod write;
