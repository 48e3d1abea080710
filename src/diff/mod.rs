//! Compares two cards, to review one that was fitted again.

mod comparison;
mod examples;
mod figures;
mod probe;
mod render;
mod scores;
mod times;
mod winners;

pub use comparison::{Diff, TOLERANCE};
