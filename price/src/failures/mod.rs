//! What a card knows of the runs that failed.

pub mod risk;
pub mod rules;
