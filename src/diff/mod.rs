//! Compares two cards, to review one that was fitted again.

pub(crate) mod comparison;
mod figures;
mod render;
mod rows;
pub(crate) mod scores;
pub(crate) mod times;
mod units;
mod winners;

pub use comparison::{Diff, TOLERANCE};
