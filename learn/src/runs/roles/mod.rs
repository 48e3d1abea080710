//! Whether a column is a setting, known before a run; a result, known only after; or bookkeeping. Drafts, corrections,
//! failures and `propose` all go by this one decision.

pub mod assign;
pub mod column;
pub mod hints;
mod numbers;
pub mod ranks;
mod rates;
pub mod regression;
pub mod role;
