//! Prices rows with a card: tables, the runs of a data set, and a simulator's own values.

pub(crate) mod predictions;
pub(crate) mod predictor;
pub(crate) mod pricer;
pub(crate) mod resampled;
pub(crate) mod scoring;
pub(crate) mod warnings;
mod winning;
mod write;
