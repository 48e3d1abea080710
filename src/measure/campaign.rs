//! The loop that keeps commands running until the file holds enough runs.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use foldhash::HashSet;

use super::command::Template;
use super::options::{Finished, Observer, Options};
use super::output::Parser;
use super::process::{self, Ending};
use super::run_file::RunFile;
use super::standings::{Standings, fastest};
use super::{log, plan};
use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::bind::{Purpose, bind};
use crate::ingest::copied::CopiedRows;
use crate::ingest::dataset::DataSet;
use crate::ingest::manifest::Manifest;
use crate::ingest::table::Table;
use crate::limits;
use crate::progress::Progress;
use crate::suggest::chooser::Chooser;
use crate::text::{counted, excerpt, same_name};

/// It stops if the first wave of jobs fails, and then this many more, which are chosen at random. Where a third of all
/// candidates fail, chance does that once in 2,000 campaigns.
const FURTHER_FAILURES: usize = 7;
/// How often it asks whether to stop, while it waits for a command.
const POLL: Duration = Duration::from_millis(50);

/// A table of candidates, a command, and the file that their runs go to, which it holds locked.
pub struct Campaign {
    options: Options,
    plan: plan::Plan,
    candidates: CopiedRows,
    /// The candidates' columns but for any that a run fills in.
    settings: Vec<usize>,
    results: Vec<String>,
    template: Template,
    parser: Parser,
    state: Mutex<State>,
}

/// What a finishing command changes, all at once.
struct State {
    file: RunFile,
    /// The candidates that are being measured, and those that have been, by row.
    pending: Vec<usize>,
    taken: Vec<usize>,
    /// How many candidates the last choice passed over, as likely to fail.
    put_off: usize,
}

/// A run that a job has stored.
struct Stored {
    candidate: usize,
    /// Its index among the file's rows, and among its runs from 1.
    row: usize,
    number: usize,
    /// Why it failed, and its entry in the log.
    failure: Option<(String, String)>,
    /// Its results that the file has no column for.
    unkept: Vec<String>,
}

struct Cancellation<'o>(&'o dyn Observer);

impl Progress for Cancellation<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl Campaign {
    /// Checks everything that can be checked before a run, and opens the file. The manifest is read as
    /// [`Chooser::new`] reads it.
    pub fn open(candidates: Arc<Table>, manifest: &Manifest, start: Option<&Card>, options: Options) -> Result<Self> {
        if !(1..=limits::JOBS).contains(&options.jobs) {
            let message = format!("`--jobs` is {}, and must be from 1 to {}", options.jobs, limits::JOBS);
            return Err(Error::limit(message).with_remedy("Correct the flag."));
        }
        if PathBuf::from(candidates.name())
            .canonicalize()
            .is_ok_and(|own| options.runs.canonicalize().is_ok_and(|runs| runs == own))
        {
            let error = Error::usage("this file holds the candidates, and cannot hold their runs too")
                .in_file(candidates.name());
            return Err(error.with_remedy("Name another with `--runs`."));
        }
        let plan = plan::Plan::new(&candidates, manifest, start, options.goal)?;
        let candidates = CopiedRows::new(candidates, plan.chooser.binding()?.header, manifest.decimal)?;
        let names: Vec<_> = candidates.header.names.iter().map(String::as_str).collect();
        let results = manifest.result_columns(plan.chooser.measured(), &names);
        let is_setting = |&column: &usize| {
            !names[column].is_empty() && !results.iter().any(|result| same_name(result, names[column]))
        };
        let settings: Vec<_> = (0..names.len()).filter(is_setting).collect();
        settings.iter().try_for_each(|&column| candidates.header.find(names[column]).map(drop))?;
        let (template, parser) = (
            Template::new(&options.command, &candidates.header)?,
            Parser::new(results.clone(), options.time.as_deref())?,
        );

        let file = RunFile::open(
            &options.runs,
            &settings.iter().map(|&column| names[column].to_owned()).collect::<Vec<_>>(),
            &results,
        )?;
        // By their text, so that no filter or quirk of reading lets a run be made twice.
        let places: Vec<_> = settings.iter().filter_map(|&column| file.column(names[column])).collect();
        let (stored, time) = (file.rows()?, file.column(&results[0]).unwrap_or_default());
        let key =
            |cells: Vec<Vec<u8>>, places: &[usize]| places.iter().map(|&at| cells[at].clone()).collect::<Vec<_>>();
        let runs = stored.cells(0..stored.len()).filter(|cells| !cells[time].is_empty());
        let done: HashSet<_> = runs.map(|cells| key(cells, &places)).collect();
        let rows = (0..).zip(candidates.cells(0..if done.is_empty() { 0 } else { candidates.len() }));
        let taken = rows.filter_map(|(row, cells)| done.contains(&key(cells, &settings)).then_some(row)).collect();
        let state = Mutex::new(State { file, pending: Vec::new(), taken, put_off: 0 });
        Ok(Self { options, plan, candidates, settings, results, template, parser, state })
    }

    /// The file that keeps the end of each failed run's output.
    pub fn log(&self) -> PathBuf {
        log::path_beside(&self.options.runs)
    }

    /// The file's runs, to fit.
    pub fn data_set(&self) -> Result<DataSet> {
        let is_known =
            |name: &String| self.candidates.header.has(name) || self.results.iter().any(|own| same_name(own, name));
        let reported: Vec<_> = self.state().file.names().iter().filter(|name| !is_known(name)).cloned().collect();
        self.plan.data_set(&self.options.runs, &self.candidates.header, reported)
    }

    /// Measures until the file holds enough runs, or no candidate is left. On any error, it ends the running commands.
    pub fn run(&self, observer: &dyn Observer) -> Result<Standings> {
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
            let driven = self.drive(launch, &results, observer);
            stop.store(true, Ordering::Relaxed);
            driven
        });
        let mut state = self.state();
        state.pending.clear();
        if state.file.runs > 0 && !driven.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cancelled) {
            state.file.settle_header([].iter())?;
        }
        driven?;
        let runs = self.chooser().attempts(&[state.file.table()?])?;
        Ok(Standings::new(&state.file.rows()?, &runs, state.file.column(&self.results[0]).unwrap_or_default()))
    }

    fn chooser(&self) -> &Chooser {
        &self.plan.chooser
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no job panics")
    }

    fn drive(
        &self,
        launch: impl Fn(usize) -> Result<()>,
        results: &mpsc::Receiver<Result<Option<Stored>>>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut told = HashSet::default();
        let mut tell_once = |note: String| _ = told.insert(note.clone()).then(|| observer.note(&note));
        self.plan.note.iter().cloned().for_each(&mut tell_once);
        if !self.template.reads_cells() {
            tell_once("The command has no `{column}` in it, so it is the same for every candidate.".to_owned());
        }
        let mut has_succeeded = !fastest(&self.chooser().attempts(&[self.state().file.table()?])?).is_empty();
        let (mut running, mut failures, mut is_first, mut last_entry) = (0, 0, true, None);
        loop {
            // Until a run succeeds, the jobs that have failed are not replaced beyond the limit.
            let spare = if has_succeeded {
                usize::MAX
            } else {
                (self.options.jobs + FURTHER_FAILURES).saturating_sub(failures + running)
            };
            let (rows, notes) = self.next((self.options.jobs - running).min(spare), observer)?;
            notes.into_iter().filter(|_| is_first).for_each(&mut tell_once);
            (running, is_first) = (running + rows.len(), false);
            rows.into_iter().try_for_each(&launch)?;
            if running == 0 {
                break;
            }
            let first = loop {
                match results.recv_timeout(POLL) {
                    _ if observer.is_cancelled() => {
                        return Err(Error::new(ErrorKind::Cancelled, "the campaign was stopped"));
                    }
                    Ok(first) => break first,
                    Err(_) => {}
                }
            };
            let stored = std::iter::once(first)
                .chain(results.try_iter())
                .filter_map(Result::transpose)
                .collect::<Result<Vec<_>>>()?;
            running -= stored.len();
            self.report(&stored, observer)?;
            for name in stored.iter().flat_map(|run| &run.unkept) {
                tell_once(format!(
                    "The file has no column `{}`, so what the command gives for it is not kept.",
                    excerpt(name.as_bytes())
                ));
            }
            has_succeeded |= stored.iter().any(|run| run.failure.is_none());
            failures += stored.len();
            last_entry = stored.into_iter().filter_map(|run| run.failure).next_back().map(|(_, entry)| entry);
        }
        let (runs, put_off) = {
            let state = self.state();
            (state.file.runs, state.put_off)
        };
        if let Some(entry) = last_entry.filter(|_| !has_succeeded) {
            return Err(self.all_failed(runs, &entry));
        }
        if runs == 0 {
            let error = Error::data("there is no candidate to measure");
            return Err(error.with_remedy("Check that the table has rows, and that `where` and `valid` hold for some."));
        }
        if put_off > 0 {
            let avoided = counted(put_off, "candidate");
            observer.note(&format!(
                "Avoided {avoided} much like runs that failed. The card's scores say nothing of those."
            ));
        }
        if runs < self.options.count {
            observer.note(&format!(
                "No candidate is left, so the file holds {} of the {} asked for.",
                runs, self.options.count
            ));
        }
        Ok(())
    }

    /// Up to `most` candidates to measure now, which it marks as pending, and what was left out.
    fn next(&self, most: usize, observer: &dyn Observer) -> Result<(Vec<usize>, Vec<String>)> {
        let state = self.state();
        let count = most.min(self.options.count.saturating_sub(state.file.runs + state.pending.len()));
        if count == 0 {
            return Ok(Default::default());
        }
        let (runs, pending, taken) = (state.file.table()?, state.pending.clone(), state.taken.clone());
        // Jobs store their runs while the choice is made.
        drop(state);
        let chosen = self.chooser().choose_except(&[runs], &pending, &taken, count, &Cancellation(observer))?;
        let rows: Vec<_> = chosen.rows().iter().map(|chosen| chosen.row).collect();
        let mut state = self.state();
        state.pending.extend(&rows);
        state.put_off = chosen.put_off.saturating_sub(rows.len());
        Ok((rows, chosen.notes[..chosen.lasting_notes].to_vec()))
    }

    /// Runs the command for a candidate and stores the result at once; `None` if it was stopped.
    fn measure(&self, candidate: usize, stop: &AtomicBool) -> Result<Option<Stored>> {
        let cells = self.candidates.row(candidate);
        let arguments = self.template.filled(&cells);
        let output = process::run(&arguments, self.options.timeout, stop).map_err(|cause| {
            Error::usage(format!("cannot run `{}`: {cause}", excerpt(arguments[0].as_encoded_bytes())))
                .with_remedy("Check the program's path. There is no shell, so give each argument as a word of its own.")
        })?;
        if matches!(output.ending, Ending::Stopped) {
            return Ok(None);
        }
        let (results, failure) = match self.parser.results(&output) {
            Ok(results) => (results, None),
            Err(why) => (self.parser.failure(&output), Some((why.clone(), log::entry(&why, &arguments, &output)))),
        };
        let settings =
            self.settings.iter().map(|&column| (self.candidates.header.names[column].clone(), cells[column].clone()));
        let mut state = self.state();
        let row = state.file.append(settings.collect(), &results, failure.is_none())?;
        state.pending.retain(|&other| other != candidate);
        state.taken.push(candidate);
        failure.as_ref().map(|(_, entry)| log::append(&self.log(), entry)).transpose()?;
        let unkept =
            results.into_iter().map(|(name, _)| name).filter(|name| state.file.column(name).is_none()).collect();
        Ok(Some(Stored { candidate, row, number: state.file.runs, failure, unkept }))
    }

    fn report(&self, stored: &[Stored], observer: &dyn Observer) -> Result<()> {
        let table = self.state().file.table()?;
        let runs = self.chooser().attempts(std::slice::from_ref(&table))?;
        let best = fastest(&runs);
        for run in stored {
            let read = (0..runs.frame.rows).rfind(|&row| runs.input_row(row).row == run.row);
            let cells = self.candidates.row(run.candidate);
            let setting =
                |&column: &usize| format!("{}={}", self.candidates.header.names[column], excerpt(&cells[column]));
            observer.finished(&Finished {
                number: run.number,
                candidate: self.settings.iter().map(setting).collect::<Vec<_>>().join(" "),
                failure: run.failure.as_ref().map(|(why, _)| why.clone()),
                time: read.and_then(|row| runs.attempts[row].time()),
                best: read.and_then(|row| best.get(&runs.groups[row])).map(|&(_, time)| time),
            });
        }
        // A model that reads what the command reports is checked as soon as that is known.
        let unchecked = self.plan.model.as_ref().filter(|_| !best.is_empty());
        unchecked
            .map(|model| bind(&table, std::slice::from_ref(model), &self.plan.manifest, Purpose::Runs))
            .transpose()
            .map(drop)
    }

    fn all_failed(&self, count: usize, entry: &str) -> Error {
        let shown: String = entry.lines().map(|line| format!("\n    {line}")).collect();
        Error::usage(format!("stopped, since the first {} failed. The last:{shown}", counted(count, "run"))).with_remedy(format!(
            "{} has each one's output. If the command was at fault, correct it and delete {}, which records those candidates as failed. \
             Otherwise, run this again to go on.",
            self.log().display(),
            self.options.runs.display()
        ))
    }
}
