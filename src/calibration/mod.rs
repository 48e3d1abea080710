//! From a data set to its card: runs the fit and the assessment, and words the findings.

pub(crate) mod build;
mod correction;
mod examples;
pub(crate) mod failures;
pub(crate) mod fit;
pub(crate) mod followed;
mod joint;
pub(crate) mod loss_function;
mod time_trend;

pub(crate) mod outcome;
mod quality_wording;
mod reading;
mod start;
pub(crate) mod timed;
pub(crate) mod wording;
