//! Chooses the unmeasured candidates that are most worth measuring next.
//!
//! The choice is a greedy Bayesian design: each row is the one that should most lower the
//! candidates' mean error and their groups' regret, given the runs and the rows chosen before it.

mod balance;
mod belief;
mod choose;
mod design;
mod pool;
mod scenario;
mod shortlist;
mod suggestions;

pub use choose::{suggest, suggest_with_progress};
pub use suggestions::{Suggestion, Suggestions};
