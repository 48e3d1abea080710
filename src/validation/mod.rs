//! The only source of a held-out number, and the only rule for which of two predictors is better.

pub(crate) mod comparison;
pub(crate) mod cross_validation;
pub(crate) mod score;
mod twins;
pub(crate) mod units;
