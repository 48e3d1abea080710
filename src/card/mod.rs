//! A card: a fit as one self-contained JSON file, and the verdict that follows from its fields.

mod baselines;
pub(crate) mod correction;

pub(crate) mod fields;
mod gating;
pub(crate) mod json;
mod kinds;
mod levels;
mod pricing;
pub(crate) mod remark;

mod verdict;
