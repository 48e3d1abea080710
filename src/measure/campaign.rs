//! The loop that keeps commands running until the file holds enough runs.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use super::command::Template;
use super::log;
use super::options::Options;
use super::output::Parser;
use super::process::{self, Ending};
use super::results::{Failure, Results};
use super::search::Search;
use super::standings::Standings;
use super::time_columns::{FileUnit, TimeColumns};
use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::progress::Progress;
use crate::read::copied::CopiedRows;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::suggest::goal::Aim;
use crate::text::excerpt;

/// How often it asks whether to stop, while it waits for a command.
const POLL: Duration = Duration::from_millis(50);

/// A table of candidates, a command, and the file that their runs go to, which it holds locked.
pub struct Campaign {
    options: Options,
    search: Search,
    template: Template,
    parser: Parser,
    /// Held while the unit of the file's earlier times is found.
    finding_unit: Mutex<()>,
}

impl Campaign {
    /// Checks everything that can be checked before a run, and opens the file. The manifest is read as
    /// [`Chooser::new`](crate::suggest::Chooser::new) reads it.
    pub fn open(candidates: Arc<Table>, manifest: &Manifest, start: Option<&Card>, options: Options) -> Result<Self> {
        if !(1..=limits::JOBS).contains(&options.jobs) {
            let message = format!("`--jobs` is {}, and must be from 1 to {}", options.jobs, limits::JOBS);
            return Err(Error::limit(message).with_remedy("Correct the flag."));
        }
        let check = |candidates: &CopiedRows, times: &TimeColumns| {
            let template = Template::new(&options.command, &candidates.header)?;
            Ok((template, Parser::new(times.clone(), options.time.as_deref(), manifest.decimal)?))
        };
        let (search, (template, parser)) = Search::open_checked(
            candidates,
            manifest,
            start,
            Aim::new(options.goal, &options.constants, options.precision)?,
            Some(&options.runs),
            Some(&options),
            check,
        )?;
        if options.keep_runs {
            search.save_origin(&mut search.state())?;
        }
        if !template.reads_cells() {
            search.state().note("The command has no `{column}` in it, so it is the same for every candidate.".into());
        }
        Ok(Self { options, search, template, parser, finding_unit: Mutex::new(()) })
    }

    /// Whether a column of the runs identifies a candidate or its group, or holds its time.
    #[cfg(feature = "cli")]
    pub(crate) fn is_shown(&self, column: &str) -> bool {
        let (search, model) = (&self.search, self.search.plan.chooser.model());
        let group = model.group.iter().map(|&index| &model.columns[index].name);
        let mut shown = search.identifying_columns().iter().chain(group).chain(&search.times.names);
        shown.any(|own| crate::text::same_name(own, column))
    }

    /// The file that keeps the end of each failed run's output.
    pub fn log(&self) -> PathBuf {
        self.search.log().expect("its runs have a file")
    }

    /// Refuses a folder of `reports` in which that of the runs would replace the candidates.
    pub fn check_reports(&self, reports: &Path) -> Result<()> {
        self.search.check_reports(reports, None)
    }

    /// The file's runs, to fit.
    pub fn data_set(&self) -> Result<DataSet> {
        self.search.data_set()
    }

    /// Measures until the file holds enough runs, or no candidate is left. On any error, it ends the running commands.
    pub fn run(&self, progress: &dyn Progress) -> Result<Standings> {
        let stop = AtomicBool::new(false);
        let driven = std::thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            let launch = |row: usize| {
                let (sender, stop) = (sender.clone(), &stop);
                let job =
                    std::thread::Builder::new().spawn_scoped(scope, move || _ = sender.send(self.measure(row, stop)));
                job.map(drop).map_err(|cause| {
                    Error::usage(format!("cannot start a job: {cause}")).with_remedy("Lower `--jobs`.")
                })
            };
            let driven = self.drive(launch, &results, progress);
            stop.store(true, Ordering::Relaxed);
            driven
        });
        self.search.withdraw(&self.search.pending());
        driven.and_then(|()| self.search.conclude(self.options.count, progress))
    }

    fn drive(
        &self,
        launch: impl Fn(usize) -> Result<()>,
        results: &mpsc::Receiver<Result<()>>,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut running = 0;
        loop {
            let rows = self.search.next_jobs(self.options.count, self.options.jobs, 0, progress)?;
            running += rows.len();
            rows.into_iter().try_for_each(&launch)?;
            if running == 0 {
                return Ok(());
            }
            let first = loop {
                match results.recv_timeout(POLL) {
                    _ if progress.is_cancelled() => {
                        return Err(Error::new(ErrorKind::Cancelled, "the campaign was stopped"));
                    }
                    Ok(first) => break first,
                    Err(_) => {}
                }
            };
            running -= std::iter::once(first).chain(results.try_iter()).collect::<Result<Vec<_>>>()?.len();
            self.search.report(progress)?;
        }
    }

    /// Runs the command for a candidate and hands on the result at once, unless it was stopped.
    fn measure(&self, candidate: usize, stop: &AtomicBool) -> Result<()> {
        let Some((outcome, transcript)) = self.execute(candidate, stop)? else { return Ok(()) };
        if let Ok(results) = &outcome
            && !self.find_unit(results, stop)?
        {
            return Ok(());
        }
        let outcome = outcome.map_err(|failure| Failure { details: transcript.clone(), ..failure });
        self.search.store(Some(candidate), self.search.settings_of(candidate), outcome, &transcript)
    }

    /// What the command gives for a candidate, and the transcript of that; `None` if it was stopped.
    fn execute(&self, candidate: usize, stop: &AtomicBool) -> Result<Option<(Result<Results, Failure>, String)>> {
        let arguments = self.template.filled(&self.search.candidates.row(candidate));
        let output = process::run(&arguments, self.options.timeout, stop).map_err(|cause| {
            Error::usage(format!("cannot run `{}`: {cause}", excerpt(arguments[0].as_encoded_bytes())))
                .with_remedy("Check the program's path. There is no shell, so give each argument as a word of its own.")
        })?;
        if matches!(output.ending, Ending::Stopped) {
            return Ok(None);
        }
        let outcome = self.parser.results(&output, &self.search.settings_of(candidate))?;
        Ok(Some((outcome, log::transcript(&arguments, &output))))
    }

    /// If these results have a unit, and nothing says what the file's times are in, one of its plans is run again to see.
    /// False if that was stopped.
    fn find_unit(&self, results: &Results, stop: &AtomicBool) -> Result<bool> {
        let _finding = self.finding_unit.lock().unwrap_or_else(PoisonError::into_inner);
        let state = self.search.state();
        let (mut unit, known) = (state.origin.unit.clone(), state.known_to_run());
        drop(state);
        let Some(known) = known.filter(|_| unit == FileUnit::Unknown) else { return Ok(true) };
        if self.search.times.stored(results, &mut unit, None)?.is_err() || !matches!(unit, FileUnit::Named(_)) {
            return Ok(true);
        }
        let Some((again, _)) = self.execute(known, stop)? else { return Ok(false) };
        again.ok().map(|again| self.search.in_file_unit(&mut self.search.state(), Some(known), &again)).transpose()?;
        Ok(true)
    }
}
