//! What a search may spend.

use std::time::Duration;

/// As many additions as a person can still review.
const MAX_TERMS: usize = 5;

/// What a search may spend, and the flags of the same names.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[non_exhaustive]
pub struct Options {
    /// The most terms to add.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = MAX_TERMS))]
    pub max_terms: usize,
    /// Stop searching after this long, and score what has been found.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS", value_parser = crate::settings::seconds, allow_negative_numbers = true))]
    pub budget: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_terms: MAX_TERMS, budget: None }
    }
}
