//! The loop that keeps commands running until the file holds enough runs.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::command::Template;
use super::log;
use super::options::Options;
use super::output::Parser;
use super::process::{self, Ending};
use super::results::Failure;
use super::search::Search;
use super::standings::Standings;
use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::progress::Progress;
use crate::read::copied::CopiedRows;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text::excerpt;

/// How often it asks whether to stop, while it waits for a command.
const POLL: Duration = Duration::from_millis(50);

/// A table of candidates, a command, and the file that their runs go to, which it holds locked.
pub struct Campaign {
    options: Options,
    search: Search,
    template: Template,
    parser: Parser,
}

impl Campaign {
    /// Checks everything that can be checked before a run, and opens the file. The manifest is read as
    /// [`Chooser::new`](crate::suggest::Chooser::new) reads it.
    pub fn open(candidates: Arc<Table>, manifest: &Manifest, start: Option<&Card>, options: Options) -> Result<Self> {
        if !(1..=limits::JOBS).contains(&options.jobs) {
            let message = format!("`--jobs` is {}, and must be from 1 to {}", options.jobs, limits::JOBS);
            return Err(Error::limit(message).with_remedy("Correct the flag."));
        }
        let check = |candidates: &CopiedRows, results: &[String]| {
            let template = Template::new(&options.command, &candidates.header)?;
            Ok((template, Parser::new(results.to_vec(), options.time.as_deref())?))
        };
        let (search, (template, parser)) =
            Search::open_checked(candidates, manifest, start, options.goal, Some(&options.runs), check)?;
        if !template.reads_cells() {
            search.state().note("The command has no `{column}` in it, so it is the same for every candidate.".into());
        }
        Ok(Self { options, search, template, parser })
    }

    /// The file that keeps the end of each failed run's output.
    pub fn log(&self) -> PathBuf {
        log::path_beside(&self.options.runs)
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
        match driven {
            Ok(()) => self.search.conclude(self.options.count, progress),
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            Err(error) => self.search.settle().and(Err(error)),
        }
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

    /// Runs the command for a candidate and stores the result at once, unless it was stopped.
    fn measure(&self, candidate: usize, stop: &AtomicBool) -> Result<()> {
        let arguments = self.template.filled(&self.search.candidates.row(candidate));
        let output = process::run(&arguments, self.options.timeout, stop).map_err(|cause| {
            Error::usage(format!("cannot run `{}`: {cause}", excerpt(arguments[0].as_encoded_bytes())))
                .with_remedy("Check the program's path. There is no shell, so give each argument as a word of its own.")
        })?;
        if matches!(output.ending, Ending::Stopped) {
            return Ok(());
        }
        let is_timeout = matches!(output.ending, Ending::TimedOut);
        let failure = |why| Failure { why, details: log::transcript(&arguments, &output), is_timeout };
        self.search.tell(candidate, self.parser.results(&output).map_err(failure))
    }
}
