//! From runs to a predictor. Everything that looks at a time in order to predict happens here, and nothing here knows a file.

pub mod correct;
mod draft;
pub mod failures;
pub mod fit;
pub mod learner;
pub mod products;
pub mod start;
pub mod surrogate;
