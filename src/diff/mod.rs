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
pub use figures::{Change, Reading, Verdict};
pub use scores::{MetricChange, Regression};
pub use times::TimeChange;
pub use winners::{Winner, WinnerChange, Winners};
