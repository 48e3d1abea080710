//! The only source of a held-out number, and the only rule for which of two predictors is better.

pub mod comparison;
pub mod cross_validation;
pub mod score;
mod twins;
pub mod units;
