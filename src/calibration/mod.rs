//! From a data set to its card: runs the fit and the assessment, and words the findings.

pub(crate) mod build;
mod correction;
pub(crate) mod failures;
pub(crate) mod fit;
pub(crate) mod loss_function;
pub(crate) mod owned;
mod quality_wording;
mod reading;
pub(crate) mod timed;
pub(crate) mod warm_start;
mod wording;
