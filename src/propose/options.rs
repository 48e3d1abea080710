//! What a search may use and spend.

use std::time::Duration;

/// What a search may use and spend.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The most additions to make; by default 5, which a person can still review.
    pub max_terms: usize,
    /// The time after which to stop searching, and to score what has been found.
    pub budget: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_terms: 5, budget: None }
    }
}
