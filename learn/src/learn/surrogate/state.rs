//! What a choice of rows is made from, and why a row was chosen.

use super::space::Space;

/// Without a guide, rows are chosen at random until this many have a time. So they are while every run has failed,
/// since a guide may point only at rows that fail.
const FIRST_RUNS: usize = 4;

/// Every index is a row of the space.
#[derive(Clone, Copy)]
pub struct SearchState<'s> {
    pub space: &'s Space,
    /// The runs, with their log times, in no meaningful order.
    pub timed: &'s [(usize, f64)],
    /// Rows that failed.
    pub failed: &'s [usize],
    /// Rows that are being measured now.
    pub pending: &'s [usize],
    /// The candidates, in a random order.
    pub open: &'s [usize],
    /// Each candidate's chance of failing, by row.
    pub risks: &'s [f64],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    /// Too little is known to prefer any row.
    Random,
    /// It may well be the fastest of a group that has no run.
    FirstOfGroup,
    /// With its chance of being faster than the best of its group so far.
    MayImprove(f64),
    /// With the standard deviation of its log time.
    Unsure(f64),
}

impl SearchState<'_> {
    /// The choice while too little is known for a better one. It takes the groups in turn.
    pub(super) fn first_choice(&self, count: usize) -> Option<Vec<(usize, Why)>> {
        let has_only_failed = self.timed.is_empty() && !self.failed.is_empty();
        if (self.space.is_guided && !has_only_failed) || self.timed.len() >= FIRST_RUNS {
            return None;
        }
        let mut turns = vec![0; self.space.group_count];
        let mut turn_of = |row: usize| {
            turns[self.space.groups[row]] += 1;
            (turns[self.space.groups[row]], row)
        };
        self.timed.iter().map(|&(row, _)| row).chain(self.pending.iter().copied()).for_each(|row| _ = turn_of(row));
        let mut rows: Vec<_> = self.open.iter().copied().map(turn_of).collect();
        rows.sort_by_key(|&(turn, _)| turn);
        Some(rows.into_iter().take(count).map(|(_, row)| (row, Why::Random)).collect())
    }
}
