//! Keeps a number of jobs supplied until there are enough runs, reports each, and says how it ended.

use super::search::{Search, State};
use super::standings::{Standings, fastest};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::read::bind::{Purpose, bind};
use crate::text::counted;

/// It stops if the first wave of jobs fails, and then this many more, which are chosen at random. Where a third of all
/// candidates fail, chance does that once in 2,000 campaigns.
const FURTHER_FAILURES: usize = 7;

impl Search {
    /// Asks for as many rows as there are free `jobs`, and `ahead` more to have ready, up to `total` runs with the
    /// failed ones. When it gives none and none is under way, it is time to [conclude](Search::conclude).
    pub fn next_jobs(&self, total: usize, jobs: usize, ahead: usize, progress: &dyn Progress) -> Result<Vec<usize>> {
        let count = |state: &State| {
            let mut most = (jobs + ahead).min(total.saturating_sub(state.file.runs));
            if !state.has_succeeded {
                most = most.min((jobs + FURTHER_FAILURES).saturating_sub(state.failures.0));
            }
            most.saturating_sub(state.pending.len())
        };
        self.ask_for(count, progress)
    }

    /// Reports the runs that were stored since the last call.
    pub fn report(&self, progress: &dyn Progress) -> Result<()> {
        let mut state = self.state();
        let (stored, table) = (std::mem::take(&mut state.unreported), state.file.table()?);
        drop(state);
        let runs = self.plan.chooser.attempts(std::slice::from_ref(&table))?;
        let best = fastest(&runs);
        for (stored_row, mut finished) in stored {
            let read = (0..runs.frame.rows).rfind(|&row| runs.input_row(row).row == stored_row);
            finished.time = read.and_then(|row| runs.attempts[row].time());
            finished.best = read.and_then(|row| best.get(&runs.groups[row])).map(|&(_, time)| time);
            progress.finished(&finished);
        }
        self.give_notes(progress);
        // A model that reads what the runs report is checked as soon as that is known.
        let unchecked = self.plan.model.as_ref().filter(|_| !best.is_empty());
        unchecked
            .map(|model| bind(&table, std::slice::from_ref(model), &self.plan.manifest, Purpose::Runs))
            .transpose()
            .map(drop)
    }

    /// Completes the file, and fails if it has no run with a time. `total` is the count that was asked for.
    pub fn conclude(&self, total: usize, progress: &dyn Progress) -> Result<Standings> {
        self.settle()?;
        self.give_notes(progress);
        let state = self.state();
        let (runs, put_off) = (state.file.runs, state.put_off);
        if !state.has_succeeded && state.failures.0 > 0 {
            return Err(self.all_failed(runs, &state.failures.1));
        }
        drop(state);
        if runs == 0 {
            let error = Error::data("there is no candidate to measure");
            return Err(error.with_remedy("Check that the table has rows, and that `where` and `valid` hold for some."));
        }
        if put_off > 0 {
            let avoided = counted(put_off, "candidate");
            progress.note(&format!(
                "Avoided {avoided} much like runs that failed. The card's scores say nothing of those."
            ));
        }
        if runs < total {
            progress.note(&format!("No candidate is left, so the file holds {runs} of the {total} asked for."));
        }
        self.standings()
    }

    /// Gives the file the failures that were waiting for its header.
    pub(super) fn settle(&self) -> Result<()> {
        let file = &mut self.state().file;
        if file.runs > 0 { file.settle_header([].iter()) } else { Ok(()) }
    }

    fn all_failed(&self, count: usize, entry: &str) -> Error {
        let shown: String = entry.lines().map(|line| format!("\n    {line}")).collect();
        let error = Error::usage(match count {
            1 => format!("stopped, since the only run failed:{shown}"),
            _ => format!("stopped, since the first {count} runs failed. The last:{shown}"),
        });
        let Some((log, runs)) = self.log().zip(self.path.as_ref()) else { return error };
        error.with_remedy(format!(
            "{} has each one's output. If the command was at fault, correct it and delete {}, which records those candidates as failed. \
             Otherwise, run this again to go on.",
            log.display(),
            runs.display()
        ))
    }
}
