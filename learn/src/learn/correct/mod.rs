//! Learns what a formula misses: a factor on its time, from `ln(measured / formula)`.

mod bins;
mod boosting;
pub mod carry;
mod derived;
mod feature_selection;
pub mod influence;
pub mod learn;
mod process;
mod training;
