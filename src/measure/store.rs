//! Takes the outcome of a run: stores it, holds it back, or has the run made again.

use super::log;
use super::naming::named;
use super::origin::Agreeing;
use super::repeats::AGREEMENT;
use super::results::{Cause, Failure, Results};
use super::run_file::Record;
use super::search::Search;
use super::state::{Job, Purpose, State};
use super::time_columns::FileUnit;
use crate::error::{Error, Result};
use crate::progress::Finished;
use crate::read::status::{is_status, marks_wrong};
use crate::text::{self, counted, excerpt, same_name};

/// A candidate whose run is ended from outside this often is what ends it, as by taking all the memory.
const MOST_PREEMPTIONS: usize = 5;

impl Search {
    /// Stores the run of a row of the candidates. Results that hold no time make it a failed run, and a time with a unit
    /// is put in the file's. A run that was [preempted](Cause::Preempted) is not stored, and is the next to be asked for.
    pub fn tell(&self, row: usize, outcome: Result<Results, Failure>) -> Result<()> {
        if row >= self.candidates.len() {
            let count = counted(self.candidates.len(), "candidate");
            return Err(Error::usage(format!("there is no row {row} among {count}")).with_remedy("Count from 0."));
        }
        self.store(Some(row), self.settings_of(row), outcome, "")
    }

    /// `candidate` is the row that has these `settings`, where that is known. `details` are for the log, if results fail.
    pub(super) fn store(
        &self,
        candidate: Option<usize>,
        settings: Record,
        outcome: Result<Results, Failure>,
        details: &str,
    ) -> Result<()> {
        let state = &mut *self.state();
        let outcome = match outcome {
            Ok(results) => match self.says_wrong(&results) {
                Some(why) => Err(why),
                None => self.in_file_unit(state, candidate, &results)?,
            }
            .map_err(|why| Failure { details: details.to_owned(), ..Failure::new(why) }),
            failure => failure,
        };
        let place = state.pending.iter().position(|job| Some(job.row) == candidate);
        let job = place.map(|place| state.pending.remove(place));
        state.preempted.retain(|job| Some(job.row) != candidate);
        let mut finished = Finished::default();
        finished.candidate = self.short_name(&settings);
        if let Some(job) = job.filter(|job| job.purpose == Purpose::Beyond)
            && let Some(agreeing) = self.agreeing(state, job, &outcome)?
        {
            state.origin.agreeing.push(agreeing);
            state.note(format!(
                "{} was repeated beyond the count asked for. It agrees with its stored run.",
                finished.candidate
            ));
            return self.save_origin(state);
        }
        let row = match outcome {
            Err(failure) if failure.cause == Cause::Preempted && is_run_again(state, job) => {
                state.note(format!("{} was preempted, and is not stored: {}.", finished.candidate, failure.why));
                return Ok(());
            }
            Ok(results) => match self.store_success(state, job, candidate, settings, &results)? {
                None => return Ok(()),
                row => row,
            },
            Err(failure) => {
                let (entry, results) = (log::entry(&named(&settings), &failure), failure.cells(&self.times.names));
                self.log().map(|path| log::append(&path, &entry)).transpose()?;
                (state.streak.last_entry, finished.failure) = (entry, Some(failure.why));
                match job.map(|job| (job.row, job.purpose)) {
                    None | Some((_, Purpose::Asked)) => _ = self.append(state, candidate, settings, &results)?,
                    Some((row, Purpose::Check { .. })) => {
                        state.streak.fail_check(row);
                        state.note(format!(
                            "{} ran before and fails now, so the last failures are not stored.",
                            finished.candidate
                        ));
                        return Ok(());
                    }
                    Some((row, Purpose::First | Purpose::Repeat | Purpose::Beyond)) => state.streak.hold(row, results),
                }
                None
            }
        };
        (state.ended, finished.number) = (state.ended + 1, state.runs());
        state.unreported.push((row, finished));
        Ok(())
    }

    /// What a run says went wrong with it, beside its time.
    fn says_wrong(&self, results: &Results) -> Option<String> {
        let is_passed_over = |name: &str| {
            let mut names = self.setting_names().chain(&self.plan.manifest.ignore);
            names.any(|own| same_name(own, name))
        };
        let (name, cell) =
            results.iter().find(|(name, cell)| is_status(name) && marks_wrong(name, cell) && !is_passed_over(name))?;
        Some(format!("its `{}` is `{}`", excerpt(name.as_bytes()), excerpt(cell.as_bytes())))
    }

    /// A job's outcome, if it is that of all its plan's stored runs, in every column that the time is made of.
    fn agreeing(&self, state: &State, job: Job, outcome: &Result<Results, Failure>) -> Result<Option<Agreeing>> {
        let is_own = |&row: &usize| state.stored[row].is_run && state.stored[row].candidate == Some(job.row);
        let rows: Vec<_> = (0..state.stored.len()).filter(is_own).collect();
        let Some(plan) = rows.first().map(|&row| state.stored[row].plan) else { return Ok(None) };
        let results = match outcome {
            Ok(results) => results,
            Err(failure) => {
                let never_ran = rows.iter().all(|&row| state.stored[row].number.is_none());
                let is_final =
                    failure.cause != Cause::Preempted || state.preemptions.get(&job.row) >= Some(&MOST_PREEMPTIONS);
                return Ok((never_ran && is_final).then_some(Agreeing { plan, ratio: None }));
            }
        };
        let (file, mut ratios) = (state.file.rows()?, Vec::new());
        for cells in file.cells(rows) {
            for name in &self.times.names {
                let new =
                    results.iter().find(|(own, _)| same_name(own, name)).map_or(&[][..], |(_, cell)| cell.as_bytes());
                let old = state.file.column(name).map_or(&[][..], |column| &cells[column]);
                let numbers = self.times.number_in(new).zip(self.times.number_in(old));
                ratios.push(if new == old { 1.0 } else { numbers.map_or(f64::INFINITY, |(new, old)| new / old) });
            }
        }
        let furthest = ratios.into_iter().max_by(|a, b| a.max(1.0 / a).total_cmp(&b.max(1.0 / b)));
        let agrees = furthest.filter(|ratio| ratio.max(1.0 / ratio) <= AGREEMENT);
        Ok(agrees.map(|ratio| Agreeing { plan, ratio: Some(ratio) }))
    }

    /// The results as the file would hold them, or why they make a failed run.
    pub(super) fn in_file_unit(
        &self,
        state: &mut State,
        candidate: Option<usize>,
        results: &Results,
    ) -> Result<Result<Results, String>> {
        let earlier = state.earlier_times(candidate);
        self.times.stored(results, &mut state.origin.unit, earlier)
    }

    /// Its index among the file's rows, if it is kept.
    fn store_success(
        &self,
        state: &mut State,
        job: Option<Job>,
        candidate: Option<usize>,
        settings: Record,
        results: &Results,
    ) -> Result<Option<usize>> {
        state.origin.tried_in_vain.clear();
        state.preemptions.retain(|&row, _| Some(row) != candidate);
        self.save_origin(state)?;
        state.file.settle_header(results.iter().map(|(name, _)| name).chain(self.plan.counters_to_keep(results)))?;
        for failure in state.streak.succeed(job.map_or(0, |job| job.failures_before)) {
            self.append(state, Some(failure.candidate), self.settings_of(failure.candidate), &failure.results)?;
        }
        if job.is_some_and(|job| job.purpose == Purpose::Check { is_kept: false }) {
            return Ok(None);
        }
        let (mut results, mut unkept) = (results.clone(), Vec::new());
        for (name, cell) in &mut results {
            let (shown, is_count) = (excerpt(name.as_bytes()), |number| (0.0..f64::INFINITY).contains(&number));
            // A mapping may read other text. Any that the fit refused would keep the whole file from being read.
            let is_read_as_is =
                self.plan.is_counter(name) && !self.plan.manifest.columns.values().any(|own| own.contains(&**name));
            if state.file.column(name).is_none() {
                unkept.push(shown);
            } else if is_read_as_is && !cell.is_empty() && !text::number(cell.trim().as_bytes()).is_some_and(is_count) {
                state.note(format!("Where a run's `{shown}` is no number of 0 or more, it is left empty."));
                cell.clear();
            }
        }
        if !unkept.is_empty() {
            let which = if unkept.len() == 1 { "it" } else { "them" };
            state.note(format!(
                "The file has no column {}, so what a run gives for {which} is not kept.",
                text::names(unkept)
            ));
        }
        self.append(state, candidate, settings, &results).map(Some)
    }

    fn append(
        &self,
        state: &mut State,
        candidate: Option<usize>,
        settings: Record,
        results: &Results,
    ) -> Result<usize> {
        let cells: Vec<_> = settings.iter().map(|(_, cell)| cell.clone()).collect();
        state.file.append(settings, results)?;
        let time = results.iter().find(|(name, _)| same_name(name, &self.times.names[0]));
        state.stored.push(self.stored_run(candidate, &cells, time.map_or(&[], |(_, cell)| cell.as_bytes())));
        Ok(state.stored.len() - 1)
    }

    /// Saves the record of what makes the runs, if it has changed and says anything.
    pub(super) fn save_origin(&self, state: &mut State) -> Result<()> {
        let origin = &state.origin;
        let says_anything = origin.made_by.is_some()
            || matches!(origin.unit, FileUnit::Named(_))
            || !origin.tried_in_vain.is_empty()
            || !origin.agreeing.is_empty();
        if let Some(beside) = self.beside.as_ref().filter(|_| *origin != state.saved_origin) {
            if says_anything || beside.origin.exists() {
                origin.save(&beside.origin)?;
            }
            state.saved_origin = origin.clone();
        }
        Ok(())
    }
}

/// Counts a preemption, and queues the job unless there have been too many. A run that nobody asked for is only dropped.
fn is_run_again(state: &mut State, job: Option<Job>) -> bool {
    let Some(job) = job else { return true };
    let count = state.preemptions.entry(job.row).or_default();
    *count += 1;
    let is_again = *count < MOST_PREEMPTIONS;
    state.preempted.extend(is_again.then_some(job));
    is_again
}
