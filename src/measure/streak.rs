//! Holds failures back until a later run shows that the command itself still works.

use super::results::Results;

/// Failures in a row, beyond one for each job, at which a plan that is known to run is tried. Where a third of all
/// candidates fail, chance does that once in 80 runs.
const BEFORE_CHECK: usize = 3;
/// The same while no plan is known to run, at which it stops. Chance does that once in 2,000 campaigns.
const BEFORE_GIVING_UP: usize = 7;
/// How many such plans must fail too, so that one stray failure ends no campaign.
const CHECKS: usize = 2;

pub(super) struct HeldFailure {
    pub candidate: usize,
    pub results: Results,
    /// How many failures came before it.
    number: usize,
}

#[derive(Default)]
pub(super) struct Streak {
    pub held: Vec<HeldFailure>,
    /// All failures since the search was opened, and those since the last success.
    pub seen: usize,
    pub length: usize,
    /// The known plans that failed when they were tried, in all and since the last success.
    pub failed_checks: Vec<usize>,
    checks_in_a_row: usize,
    /// The last failure's entry in the log.
    pub last_entry: String,
}

impl Streak {
    pub fn hold(&mut self, candidate: usize, results: Results) {
        self.held.push(HeldFailure { candidate, results, number: self.seen });
        (self.seen, self.length) = (self.seen + 1, self.length + 1);
    }

    /// A plan that is known to run has failed, so the failures before it say nothing of their plans.
    pub fn fail_check(&mut self, candidate: usize) {
        self.held.clear();
        self.failed_checks.push(candidate);
        self.checks_in_a_row += 1;
    }

    /// A run has succeeded, which began when `seen` failures had ended. Gives those, which were their plans' own.
    pub fn succeed(&mut self, seen: usize) -> Vec<HeldFailure> {
        (self.length, self.checks_in_a_row) = (0, 0);
        self.held.extract_if(.., |failure| failure.number < seen).collect()
    }

    pub fn needs_check(&self, jobs: usize) -> bool {
        self.checks_in_a_row > 0 || self.length >= jobs + BEFORE_CHECK
    }

    pub fn has_failed_checks(&self) -> bool {
        self.checks_in_a_row >= CHECKS
    }

    /// How many more may fail while no plan is known to run.
    pub fn tries_left(&self, jobs: usize) -> usize {
        (jobs + BEFORE_GIVING_UP).saturating_sub(self.length)
    }
}
