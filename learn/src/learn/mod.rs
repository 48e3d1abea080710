//! From runs to a predictor. Everything that looks at a time in order to predict happens here, and nothing here knows a file.

mod chip_factors;
pub mod correct;
mod draft;
pub mod failures;
pub mod fit;
pub mod learner;
pub mod products;
mod random_effects;
pub mod start;
pub mod surrogate;
