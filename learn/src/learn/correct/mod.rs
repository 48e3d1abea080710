//! Learns what a formula misses: a factor on its time, from `ln(measured / formula)`.

mod bins;
mod boosting;
mod capacity;
pub mod carry;
mod chip_offsets;
mod derived;
mod encodings;
mod ensemble;
mod feature_selection;
pub mod influence;
pub mod learn;
mod loss;
pub mod new_chip;
mod process;
mod splits;
mod training;
