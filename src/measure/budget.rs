//! Keeps a number of jobs supplied until there are enough runs, reports each, and says how it ended.

use foldhash::HashSet;
use indexmap::IndexSet;

use super::look::Look;
use super::repeats::Repeats;
use super::search::Search;
use super::standings::Standings;
use super::state::{Purpose, State};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::read::bind::{self, bind};
use crate::text::counted;

/// The last repeats wait for the new plans under way, any of which may be the best; but not for one that this many waves
/// of jobs have overtaken.
const WAVES_TO_WAIT: usize = 2;

/// A campaign's limits: its runs in all, its jobs, and how many more it has ready.
#[derive(Clone, Copy)]
struct Budget {
    total: usize,
    jobs: usize,
    ahead: usize,
}

impl Budget {
    fn left(self, state: &State) -> usize {
        let under_way = state.pending.iter().filter(|job| job.purpose != Purpose::Check { is_kept: false }).count();
        self.total.saturating_sub(state.runs() + under_way)
    }

    /// How many jobs may start now.
    fn free(self, state: &State) -> usize {
        let mut most = self.jobs + self.ahead;
        if state.known_to_run().is_none() {
            most = most.min(state.streak.tries_left(self.jobs));
        }
        most.saturating_sub(state.pending.len()).min(self.left(state))
    }

    /// The candidates to run again now, and how many new ones to choose, of `untried`.
    fn share_out(self, state: &State, repeats: &Repeats, untried: usize) -> (Vec<usize>, usize) {
        let (left, free, reserve) = (self.left(state), self.free(state), repeats.reserve(self.total));
        let is_held = |row: usize| state.streak.held.iter().any(|failure| failure.candidate == row);
        let with_failures = |timed: Vec<usize>, most: usize| -> Vec<_> {
            let (rows, mut seen) =
                (timed.into_iter().chain(repeats.failed_once().filter(|&row| !is_held(row))), HashSet::default());
            rows.filter(|&row| !state.is_pending(row) && seen.insert(row)).take(most.min(free)).collect()
        };
        // A budget that can measure every candidate does, and repeats get what is left over.
        let kept_back = if left >= untried { untried + reserve } else { reserve };
        if untried > 0 && (left >= untried || left > reserve) {
            let again = with_failures(repeats.due(), left.saturating_sub(kept_back));
            let new = if left >= untried { untried } else { left - reserve - again.len() };
            let new = new.min(free - again.len());
            return (again, new);
        }
        let is_recent = |ended_before: usize| state.ended - ended_before < WAVES_TO_WAIT * self.jobs;
        let awaits = |purpose| state.pending.iter().any(|job| job.purpose == purpose && is_recent(job.ended_before));
        if awaits(Purpose::First) {
            return (Vec::new(), 0);
        }
        let again = with_failures(repeats.owed(untried == 0), left);
        if !again.is_empty() || awaits(Purpose::Repeat) || untried == 0 {
            return (again, 0);
        }
        // A campaign that is only given one more run would otherwise never get anywhere.
        match repeats.last_run().filter(|&row| left == 1 && state.ended > 0 && !state.is_pending(row)) {
            Some(row) => (vec![row; free], 0),
            None => (again, free.min(left.saturating_sub(1).max(1))),
        }
    }
}

impl Search {
    /// Asks for as many rows as there are free `jobs`, and `ahead` more to have ready, up to `total` runs with the
    /// failed ones and the repeats. When it gives none and none is under way, it is time to [conclude](Search::conclude).
    ///
    /// The failure of such a row is stored only once a later run succeeds. If plans that ran before fail too, this fails.
    pub fn next_jobs(&self, total: usize, jobs: usize, ahead: usize, progress: &dyn Progress) -> Result<Vec<usize>> {
        let (_choosing, budget) = (self.choosing(), Budget { total, jobs, ahead });
        let mut state = self.state();
        if state.streak.has_failed_checks() {
            let count = counted(state.streak.length, "run");
            return Err(self.gave_up(&state, &format!("after {count} failed in a row, plans that ran before fail too")));
        }
        if !state.preempted.is_empty() {
            return Ok(state.restart(usize::MAX));
        }
        if state.streak.needs_check(jobs) && state.known_to_run().is_some() {
            return Ok(self.start_check(&mut state, budget));
        }
        let untried = self.untried(&state);
        drop(state);
        let mut rows = self.fill(budget, untried, progress)?;
        if rows.is_empty() && self.state().pending.is_empty() {
            // Rows that were left out as listed twice, or as unpriced, are not waited for.
            rows = self.fill(budget, 0, progress)?;
        }
        let mut state = self.state();
        if !state.pending.is_empty() {
            return Ok(rows);
        } else if !state.streak.held.is_empty() {
            return Ok(self.start_check(&mut state, budget));
        }
        let may_go_beyond = untried == 0 && state.ended > 0 && state.beyond < Repeats::most_beyond(total);
        drop(state);
        if may_go_beyond { self.start_beyond(budget) } else { Ok(rows) }
    }

    /// A budget that measures every candidate keeps nothing back, so the repeats that are owed come after it.
    fn start_beyond(&self, budget: Budget) -> Result<Vec<usize>> {
        let (mut state, repeats) = self.with_repeats()?;
        let most = budget.jobs.min(Repeats::most_beyond(budget.total) - state.beyond);
        let owed: IndexSet<_> = repeats.owed(false).into_iter().chain(repeats.failed_once()).collect();
        let rows: Vec<_> = owed.into_iter().take(most).map(|row| state.start(row, Purpose::Beyond)).collect();
        state.beyond += rows.len();
        Ok(rows)
    }

    fn untried(&self, state: &State) -> usize {
        let begun: HashSet<_> = state.taken().chain(state.pending.iter().map(|job| job.row)).collect();
        self.allowed.len().saturating_sub(begun.len())
    }

    fn fill(&self, budget: Budget, untried: usize, progress: &dyn Progress) -> Result<Vec<usize>> {
        let free = budget.free(&self.state());
        if free == 0 || self.is_precise(progress)? {
            return Ok(Vec::new());
        }
        let (mut state, repeats) = self.with_repeats()?;
        let (mut rows, new) = budget.share_out(&state, &repeats, untried);
        rows.iter().for_each(|&row| _ = state.start(row, Purpose::Repeat));
        drop(state);
        rows.extend(self.choose(new, Purpose::First, progress)?);
        Ok(rows)
    }

    /// Starts a plan that is known to run, if there is one and none is under way.
    fn start_check(&self, state: &mut State, budget: Budget) -> Vec<usize> {
        let is_checking = state.pending.iter().any(|job| matches!(job.purpose, Purpose::Check { .. }));
        let row = state.known_to_run().filter(|&row| !is_checking && !state.is_pending(row));
        let is_kept = ![0, self.untried(state)].contains(&budget.left(state));
        let has_slot = state.pending.len() < budget.jobs + budget.ahead;
        row.filter(|_| has_slot).map(|row| state.start(row, Purpose::Check { is_kept })).into_iter().collect()
    }

    /// Reports the runs that ended since the last call.
    pub fn report(&self, progress: &dyn Progress) -> Result<()> {
        let mut state = self.state();
        let (ended, table, stored) = (std::mem::take(&mut state.unreported), state.file.table()?, state.stored.clone());
        drop(state);
        let runs = self.plan.chooser.attempts(std::slice::from_ref(&table))?;
        let repeats = Repeats::new(&runs, &stored, &[]);
        let best: foldhash::HashMap<_, _> = repeats.best().map(|(group, best, _)| (group, best.typical().0)).collect();
        for (stored_row, mut finished) in ended {
            let read = (0..runs.frame.rows).rfind(|&row| Some(runs.input_row(row).row) == stored_row);
            finished.time = read.and_then(|row| runs.attempts[row].time());
            finished.best = read.and_then(|row| best.get(&runs.groups[row])).copied();
            progress.finished(&finished);
        }
        self.give_notes(progress);
        // A model that reads what the runs report is checked as soon as that is known.
        let unchecked = self.plan.model.as_ref().filter(|_| !best.is_empty());
        unchecked
            .map(|model| bind(&table, std::slice::from_ref(model), &self.plan.manifest, bind::Purpose::Runs))
            .transpose()
            .map(drop)
    }

    /// Ends a campaign, and fails if all its runs did. `total` is the count that was asked for.
    pub fn conclude(&self, total: usize, progress: &dyn Progress) -> Result<Standings> {
        self.give_notes(progress);
        let mut state = self.state();
        let tried: Vec<_> = state.streak.held.iter().map(|failure| failure.candidate).collect();
        if !tried.is_empty() {
            state.origin.tried_in_vain.extend(&tried);
            self.save_origin(&mut state)?;
            return Err(self.gave_up(
                &state,
                &match tried.len() {
                    1 => "the only run failed".to_owned(),
                    count => format!("the first {count} runs failed"),
                },
            ));
        }
        let (runs, put_off, untried) = (state.file.runs, state.put_off, self.untried(&state));
        drop(state);
        let aim = &self.plan.chooser.aim;
        let look = aim.settles().then(|| self.look(progress)).transpose()?;
        self.give_notes(progress);
        if runs == 0 && untried > 0 && look.is_some() {
            let error = Error::data("no candidate can settle any of these constants");
            return Err(error.with_remedy("Add candidates of the kind that is missing."));
        } else if runs == 0 {
            let error = Error::data("there is no candidate to measure");
            return Err(error.with_remedy("Check that the table has rows, and that `where` and `valid` hold for some."));
        }
        if put_off.min(untried) > 0 {
            let avoided = counted(put_off.min(untried), "candidate");
            progress
                .note(&format!("Avoided {avoided} similar to runs that failed. The card's scores do not cover those."));
        }
        if let Some(ending) = look.as_ref().zip(aim.precision).and_then(|(look, asked)| look.ending(asked, total)) {
            progress.note(&ending);
        } else if runs < total && !look.as_ref().is_some_and(Look::is_final) {
            progress.note(&format!("No candidate is left, so the file holds {runs} of the {total} asked for."));
        }
        let settled = aim.precision.and(look.as_ref().map(Look::is_settled));
        Ok(Standings { constants: look.iter().flat_map(Look::constants).collect(), settled, ..self.standings()? })
    }

    fn gave_up(&self, state: &State, why: &str) -> Error {
        let shown: String = state.streak.last_entry.lines().map(|line| format!("\n    {line}")).collect();
        let log = self.log().map(|log| format!(" {} has each one's output.", log.display())).unwrap_or_default();
        Error::usage(format!("stopped, since {why}. The last failure:{shown}")).with_remedy(format!(
            "None of these failures is stored, since the candidates may not be at fault.{log} Mend the cause, and run this \
             again to go on."
        ))
    }
}
