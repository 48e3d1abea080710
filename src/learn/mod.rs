//! From runs to a predictor. Everything that looks at a time in order to predict happens here, and nothing here knows a file.

pub(crate) mod correct;
mod draft;
pub(crate) mod failures;
pub(crate) mod fit;
pub(crate) mod learner;
pub(crate) mod products;
pub(crate) mod start;
pub(crate) mod surrogate;
