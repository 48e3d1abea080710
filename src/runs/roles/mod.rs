//! Whether a column is a setting, known before a run; a result, known only after; or bookkeeping. Drafts, corrections,
//! failures and `propose` all go by this one decision.

pub(crate) mod assign;
pub(crate) mod column;
pub(crate) mod hints;
pub(crate) mod ranks;
mod rates;
pub(crate) mod regression;
pub(crate) mod role;
