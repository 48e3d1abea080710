//! A learned factor on a formula's time, as a card stores and applies it.

pub mod factor;
pub mod feature;
pub mod process;
pub mod tree;
