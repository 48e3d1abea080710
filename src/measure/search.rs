//! Chooses candidates and stores their runs, for a caller that makes the runs itself.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;

use super::log;
use super::plan::Plan;
use super::results::{Failure, Results, check_times};
use super::run_file::{Record, RunFile};
use super::standings::{Standings, fastest};
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::progress::{Finished, Progress};
use crate::read::copied::{CopiedRows, TextColumns};
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::suggest::goal::Goal;
use crate::text::{counted, excerpt, same_name};

/// A table of candidates and the runs made of them so far. [`Search::ask`] says what to measure, and [`Search::tell`]
/// takes the results, in any order and from any thread.
///
/// ```
/// use calibrate::measure::Search;
/// use calibrate::suggest::Goal;
/// use calibrate::{Columns, Manifest, Table};
///
/// let tiles: Vec<_> = (1..=200).map(f64::from).collect();
/// let candidates = Table::from_columns("tiles", Columns::new().with("tile", tiles.clone())?)?;
/// let search = Search::open(candidates.into(), &Manifest::default(), None, Goal::Best, None)?;
/// for _ in 0..12 {
///     for row in search.ask(2, &())? {
///         search.tell(row, Ok(vec![("time".to_owned(), (tiles[row] + 900.0 / tiles[row]).to_string())]))?;
///     }
/// }
/// assert_eq!(search.standings()?.best[0]["tile"], "30");
/// # Ok::<(), calibrate::Error>(())
/// ```
pub struct Search {
    pub(super) plan: Plan,
    pub(super) candidates: CopiedRows,
    /// The candidates' columns but for any that a run fills in.
    pub(super) settings: Vec<usize>,
    pub(super) results: Vec<String>,
    pub(super) path: Option<PathBuf>,
    /// Held while rows are chosen, so that two callers never get the same.
    choosing: Mutex<()>,
    state: Mutex<State>,
}

/// What a finishing run changes, all at once.
pub(super) struct State {
    pub file: RunFile,
    /// The candidates that are being measured, and those that have been, by row.
    pub pending: Vec<usize>,
    taken: Vec<usize>,
    /// How many candidates the last choice passed over, as likely to fail.
    pub put_off: usize,
    /// The runs that have not been reported, each with its index among the file's rows. Their times are not read yet.
    pub unreported: Vec<(usize, Finished)>,
    pub has_succeeded: bool,
    /// How many runs have failed since it was opened, and the last one's entry in the log.
    pub failures: (usize, String),
    /// The notes that are still to give, and all that there have been.
    notes: (Vec<String>, HashSet<String>),
    has_chosen: bool,
}

impl State {
    /// Keeps a note for the user, unless it was given already.
    pub fn note(&mut self, note: String) {
        let (waiting, known) = &mut self.notes;
        waiting.extend(known.insert(note.clone()).then_some(note));
    }
}

impl Search {
    /// The manifest is read as [`Chooser::new`](crate::suggest::Chooser::new) reads it. With a file of `runs`, it goes on
    /// from those, appends each new one, and holds the file locked.
    pub fn open(
        candidates: Arc<Table>,
        manifest: &Manifest,
        start: Option<&Card>,
        goal: Goal,
        runs: Option<&Path>,
    ) -> Result<Self> {
        Self::open_checked(candidates, manifest, start, goal, runs, |_, _| Ok(())).map(|(search, ())| search)
    }

    /// The same, which touches the file only once `check` has accepted the candidates and the columns of results.
    pub(super) fn open_checked<T>(
        candidates: Arc<Table>,
        manifest: &Manifest,
        start: Option<&Card>,
        goal: Goal,
        runs: Option<&Path>,
        check: impl FnOnce(&CopiedRows, &[String]) -> Result<T>,
    ) -> Result<(Self, T)> {
        let [own, of_runs] = [Some(Path::new(candidates.name())), runs].map(|path| path?.canonicalize().ok());
        if own.is_some() && own == of_runs {
            let error = Error::usage("this file holds the candidates, and cannot hold their runs too");
            return Err(error.in_file(candidates.name()).with_remedy("Name another with `--runs`."));
        }
        let plan = Plan::new(&candidates, manifest, start, goal)?;
        let binding = plan.chooser.binding()?;
        let candidates = CopiedRows::new(binding.table, binding.header, manifest.decimal)?;
        let names: Vec<_> = candidates.header.names.iter().map(String::as_str).collect();
        let results = manifest.result_columns(plan.chooser.measured(), &names);
        let is_setting = |&column: &usize| {
            !names[column].is_empty() && !results.iter().any(|result| same_name(result, names[column]))
        };
        let settings: Vec<_> = (0..names.len()).filter(is_setting).collect();
        settings.iter().try_for_each(|&column| candidates.header.find(names[column]).map(drop))?;
        let checked = check(&candidates, &results)?;

        let header = settings.iter().map(|&column| names[column].to_owned()).collect::<Vec<_>>();
        let file = RunFile::open(runs, &header, &results)?;
        let mut state = State {
            taken: measured_already(&candidates, &settings, &file, &results[0])?,
            has_succeeded: !fastest(&plan.chooser.attempts(&[file.table()?])?).is_empty(),
            file,
            pending: Vec::new(),
            put_off: 0,
            unreported: Vec::new(),
            failures: Default::default(),
            notes: Default::default(),
            has_chosen: false,
        };
        plan.note.iter().for_each(|note| state.note(note.clone()));
        let (path, choosing, state) = (runs.map(Path::to_owned), Mutex::new(()), Mutex::new(state));
        Ok((Self { plan, candidates, settings, results, path, choosing, state }, checked))
    }

    /// Up to `count` rows of the candidates to measure next, from 0. They count as under way until they are told or
    /// withdrawn, and later choices allow for that.
    pub fn ask(&self, count: usize, progress: &dyn Progress) -> Result<Vec<usize>> {
        self.ask_for(|_| count, progress)
    }

    /// The same for a count that depends on the state.
    pub(super) fn ask_for(&self, count: impl FnOnce(&State) -> usize, progress: &dyn Progress) -> Result<Vec<usize>> {
        let _choosing = self.choosing.lock().unwrap_or_else(PoisonError::into_inner);
        let state = self.state();
        let count = count(&state);
        if count == 0 {
            return Ok(Vec::new());
        }
        let (runs, pending, taken) = (state.file.table()?, state.pending.clone(), state.taken.clone());
        // Runs are stored while the choice is made.
        drop(state);
        let chosen = self.plan.chooser.choose_except(&[runs], &pending, &taken, count, progress)?;
        let rows: Vec<_> = chosen.rows().iter().map(|chosen| chosen.row).collect();
        let mut state = self.state();
        state.pending.extend(&rows);
        state.put_off = chosen.put_off.saturating_sub(rows.len());
        if !std::mem::replace(&mut state.has_chosen, true) {
            chosen.notes[..chosen.lasting_notes].iter().for_each(|note| state.note(note.clone()));
        }
        drop(state);
        self.give_notes(progress);
        Ok(rows)
    }

    /// Stores the run of a row of the candidates at once. Results that hold no time make it a failed run.
    pub fn tell(&self, row: usize, outcome: Result<Results, Failure>) -> Result<()> {
        if row >= self.candidates.len() {
            let count = counted(self.candidates.len(), "candidate");
            return Err(Error::usage(format!("there is no row {row} among {count}")).with_remedy("Count from 0."));
        }
        self.store(Some(row), self.settings_of(row), outcome)
    }

    /// Takes back rows that were asked for and will not be measured, so that they may be chosen again.
    pub fn withdraw(&self, rows: &[usize]) {
        self.state().pending.retain(|row| !rows.contains(row));
    }

    /// The rows that were asked for, and neither told nor withdrawn.
    pub fn pending(&self) -> Vec<usize> {
        self.state().pending.clone()
    }

    /// The columns that a run's time is made of. There is one, unless a mapping reads several.
    pub fn result_columns(&self) -> &[String] {
        &self.results
    }

    /// The cells of every candidate.
    pub fn candidates(&self) -> TextColumns {
        self.candidates.columns()
    }

    /// The cells of every run, in the order that they were stored.
    pub fn runs(&self) -> Result<TextColumns> {
        Ok(self.state().file.rows()?.columns())
    }

    /// How many runs there are, and each group's best.
    pub fn standings(&self) -> Result<Standings> {
        let state = self.state();
        let runs = self.plan.chooser.attempts(&[state.file.table()?])?;
        Ok(Standings::new(&state.file.rows()?, &runs, state.file.column(&self.results[0]).unwrap_or_default()))
    }

    /// The runs, to fit. They take the name of their file, or else `runs`.
    pub fn data_set(&self) -> Result<DataSet> {
        let is_known =
            |name: &String| self.candidates.header.has(name) || self.results.iter().any(|own| same_name(own, name));
        let state = self.state();
        let reported = state.file.names().iter().filter(|name| !is_known(name)).cloned().collect();
        let table = state.file.table()?;
        drop(state);
        let name = self.path.as_deref().map_or("runs".to_owned(), Source::name_of_file);
        self.plan.data_set(&name, &table, &self.candidates.header, reported)
    }

    /// The file that keeps the end of each failed run's output, if the runs have a file.
    pub fn log(&self) -> Option<PathBuf> {
        self.path.as_deref().map(log::path_beside)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn give_notes(&self, progress: &dyn Progress) {
        let notes = std::mem::take(&mut self.state().notes.0);
        notes.iter().for_each(|note| progress.note(note));
    }

    pub(super) fn settings_of(&self, row: usize) -> Record {
        let (names, cells) = (&self.candidates.header.names, self.candidates.row(row));
        self.settings.iter().map(|&column| (names[column].clone(), cells[column].clone())).collect()
    }

    /// `candidate` is the row that has these `settings`, where that is known.
    pub(super) fn store(
        &self,
        candidate: Option<usize>,
        settings: Record,
        outcome: Result<Results, Failure>,
    ) -> Result<()> {
        let named = settings.iter().map(|(name, cell)| format!("{name}={}", excerpt(cell)));
        let named = named.collect::<Vec<_>>().join(" ");
        let checked = |results: Results| {
            check_times(&results, &self.results, "its results have no").map_err(Failure::new)?;
            let plain = |text: &str| text.replace(char::is_control, " ");
            Ok(results.iter().map(|(name, cell)| (plain(name), plain(cell))).collect())
        };
        let (results, failure) = match outcome.and_then(checked) {
            Ok(results) => (results, None),
            Err(failure) => (failure.cells(&self.results), Some(failure)),
        };
        let mut state = self.state();
        let row = state.file.append(settings, &results, failure.is_none())?;
        state.pending.retain(|&other| Some(other) != candidate);
        state.taken.extend(candidate);
        state.has_succeeded |= failure.is_none();
        for (name, _) in results {
            if state.file.column(&name).is_none() {
                let name = excerpt(name.as_bytes());
                state.note(format!("The file has no column `{name}`, so what a run gives for it is not kept."));
            }
        }
        if let Some(failure) = &failure {
            state.failures = (state.failures.0 + 1, log::entry(&named, failure));
            self.log().map(|path| log::append(&path, &state.failures.1)).transpose()?;
        }
        let mut finished = Finished::default();
        (finished.number, finished.candidate) = (state.file.runs, named);
        finished.failure = failure.map(|failure| failure.why);
        state.unreported.push((row, finished));
        Ok(())
    }
}

/// The candidates that the file has a run of. It goes by their text, so that no filter or quirk of reading lets a run be
/// made twice.
fn measured_already(candidates: &CopiedRows, settings: &[usize], file: &RunFile, time: &str) -> Result<Vec<usize>> {
    let places: Vec<_> = settings.iter().filter_map(|&column| file.column(&candidates.header.names[column])).collect();
    let (stored, time) = (file.rows()?, file.column(time).unwrap_or_default());
    let key = |cells: Vec<Vec<u8>>, places: &[usize]| places.iter().map(|&at| cells[at].clone()).collect::<Vec<_>>();
    let runs = stored.cells(0..stored.len()).filter(|cells| !cells[time].is_empty());
    let done: HashSet<_> = runs.map(|cells| key(cells, &places)).collect();
    let rows = (0..).zip(candidates.cells(0..if done.is_empty() { 0 } else { candidates.len() }));
    Ok(rows.filter_map(|(row, cells)| done.contains(&key(cells, settings)).then_some(row)).collect())
}
