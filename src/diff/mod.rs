//! Compares two cards, to review one that was fitted again.

mod comparison;
mod figures;
mod probe;
mod render;
mod winners;

pub use comparison::{Diff, MetricChange, TOLERANCE};
pub use figures::{Change, Reading, Verdict};
pub use winners::{Winner, WinnerChange, Winners};
