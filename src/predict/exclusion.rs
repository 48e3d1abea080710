//! The rows that may not win, and why.

use crate::read::candidates::Candidates;
use crate::read::time::Attempt;

/// Why a row is never its group's winner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Exclusion {
    /// It does not meet `valid`.
    Invalid,
    /// It failed when it was run, as the card or its own time says.
    Failed,
    /// The model gives it no time.
    Unpriced,
}

impl Exclusion {
    /// That of one row. `p_fail` is 1 for a failure that the card knows, which a time in the row itself overrules.
    pub(crate) fn of(candidates: &Candidates, row: usize, has_time: bool, p_fail: Option<f64>) -> Option<Self> {
        let attempt = candidates.attempts[row];
        if !candidates.is_valid[row] {
            Some(Self::Invalid)
        } else if attempt == Attempt::Failed || (p_fail == Some(1.0) && attempt.time().is_none()) {
            Some(Self::Failed)
        } else {
            (!has_time).then_some(Self::Unpriced)
        }
    }
}
