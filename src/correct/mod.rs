//! Learns what a formula misses: a factor on its time, from `ln(measured / formula)`.

mod bins;
mod boosting;
pub(crate) mod carry;
pub(crate) mod cholesky;
pub(crate) mod factor;
pub(crate) mod feature;
pub(crate) mod influence;
pub(crate) mod learn;
mod pilot;
pub(crate) mod process;
mod process_fit;
mod products;
pub(crate) mod rprop;
mod training;
pub(crate) mod tree;
