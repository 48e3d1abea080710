//! The learner of `calibrate`, with its runs and its cross-validation. It knows no file.
//!
//! Use `calibrate`, which exports what is stable of this crate. The rest may change in any release.

#![forbid(unsafe_code)]
#![expect(clippy::len_without_is_empty, reason = "nothing asks")]

pub mod bands;
pub mod learn;
pub mod progress;
pub mod runs;
pub mod settings;
pub mod stats;
pub mod validation;

use calibrate_price::{
    correction, digest, engine, error, failures, layout, limits, linear, model, parallel, quantities, text,
};
