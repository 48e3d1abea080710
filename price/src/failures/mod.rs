//! What a card knows of the runs that failed.

pub mod known;
pub mod risk;
pub mod rules;
