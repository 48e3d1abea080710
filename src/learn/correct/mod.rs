//! Learns what a formula misses: a factor on its time, from `ln(measured / formula)`.

mod bins;
mod boosting;
pub(crate) mod carry;
mod derived;
mod feature_selection;
pub(crate) mod influence;
pub(crate) mod learn;
mod process;
mod training;
