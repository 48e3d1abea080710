//! Chooses candidates and stores their runs, for a caller that makes the runs itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::options::Options;
use super::origin::Origin;
use super::plan::Plan;
use super::repeats::Repeats;
use super::run_file::{Record, RunFile};
use super::side_files::{SideFiles, is_same_file};
use super::standings::Standings;
use super::state::{Purpose, State};
use super::stored::{Lookup, StoredRun, hash_of_cells};
use super::time_columns::TimeColumns;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::read::copied::{CopiedRows, TextColumns};
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::number::Decimal;
use crate::read::table::Table;
use crate::suggest::goal::Aim;
use crate::text::same_name;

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
    /// The rows that `where` and `valid` allow.
    pub(super) allowed: BTreeSet<usize>,
    lookup: OnceLock<Lookup>,
    /// The settings by which messages name a candidate.
    pub(super) identifying: OnceLock<Vec<String>>,
    pub(super) times: TimeColumns,
    /// The files of the candidates and of the runs, and those beside that.
    candidates_path: PathBuf,
    path: Option<PathBuf>,
    pub(super) beside: Option<SideFiles>,
    /// Held while rows are chosen, so that two callers never get the same.
    choosing: Mutex<()>,
    state: Mutex<State>,
}

impl Search {
    /// The manifest is read as [`Chooser::new`](crate::suggest::Chooser::new) reads it. With a file of `runs`, it goes on
    /// from those, appends each new one, and holds the file locked.
    pub fn open(
        candidates: Arc<Table>,
        manifest: &Manifest,
        start: Option<&Card>,
        aim: impl Into<Aim>,
        runs: Option<&Path>,
    ) -> Result<Self> {
        Self::open_checked(candidates, manifest, start, aim.into(), runs, None, |_, _| Ok(()))
            .map(|(search, ())| search)
    }

    /// The same for the runs of a `command`, if there is one. It touches the file only once `check` has accepted the
    /// candidates and the columns of times.
    pub(super) fn open_checked<T>(
        candidates: Arc<Table>,
        manifest: &Manifest,
        start: Option<&Card>,
        aim: Aim,
        runs: Option<&Path>,
        command: Option<&Options>,
        check: impl FnOnce(&CopiedRows, &TimeColumns) -> Result<T>,
    ) -> Result<(Self, T)> {
        let candidates_path = PathBuf::from(candidates.name());
        let beside = runs.map(|runs| SideFiles::beside(runs, &candidates_path)).transpose()?;
        let (offered, mut plan) = (candidates.clone(), Plan::new(&candidates, manifest, start, aim.clone())?);
        let (binding, allowed) = (plan.chooser.binding()?, plan.chooser.allowed_rows()?);
        let candidates = CopiedRows::new(binding.table, binding.header, manifest.decimal)?;
        let names: Vec<_> = candidates.header.names.iter().map(String::as_str).collect();
        let times = TimeColumns::new(&plan.manifest, plan.model.as_ref().unwrap_or(plan.chooser.model()), &names);
        let is_setting = |&column: &usize| {
            !names[column].is_empty()
                && !times.names.iter().chain(&plan.counters).any(|time| same_name(time, names[column]))
        };
        let settings: Vec<_> = (0..names.len()).filter(is_setting).collect();
        settings.iter().try_for_each(|&column| candidates.header.find(names[column]).map(drop))?;
        let checked = check(&candidates, &times)?;

        let header = settings.iter().map(|&column| names[column].to_owned()).collect::<Vec<_>>();
        let mut file = RunFile::open(runs.zip(beside.as_ref()), &header, &times.names)?;
        file.is_read_with_comma = manifest.decimal == Some(Decimal::Comma);
        let saved = beside.as_ref().map(|beside| Origin::load(&beside.origin)).unwrap_or_default();
        let mut origin = match command {
            Some(options) => saved.clone().continued_by(options, file.runs > 0)?,
            None => saved.clone(),
        };
        if file.runs == 0 {
            (origin.unit, origin.agreeing) = Default::default();
            origin.made_by = origin.made_by.filter(|_| command.is_some());
        }
        let cut = file.end_last_line(&times.names, saved.made_by.is_some())?;
        // A file is never rewritten, so one that was begun without a counter goes on without it.
        let is_kept = |column: &str| manifest.sources_of(column).iter().any(|source| file.column(source).is_some());
        if file.has_header && !manifest.observed.keys().all(|column| is_kept(column)) {
            let mut manifest = manifest.clone();
            manifest.observed.retain(|column, _| is_kept(column));
            plan = Plan::new(&offered, &manifest, start, aim)?;
        }
        plan.chooser.attempts(&[file.table()?])?;
        let mut state = State::new(file, origin, saved);
        plan.notes.iter().cloned().chain(cut).for_each(|note| state.note(note));
        let (path, choosing, state) = (runs.map(Path::to_owned), Mutex::new(()), Mutex::new(state));
        let (allowed, lookup, identifying) = (allowed.into_iter().collect(), OnceLock::new(), OnceLock::new());
        let this = Self {
            plan,
            candidates,
            settings,
            allowed,
            lookup,
            identifying,
            times,
            candidates_path,
            path,
            beside,
            choosing,
            state,
        };
        let stored = this.stored_runs(&this.state().file)?;
        this.state().stored = stored;
        Ok((this, checked))
    }

    /// The file's rows. It goes by their text, so that no filter or quirk of reading lets a run be made twice.
    fn stored_runs(&self, file: &RunFile) -> Result<Vec<StoredRun>> {
        let places: Vec<_> = self.setting_names().filter_map(|name| file.column(name)).collect();
        let (rows, time) = (file.rows()?, file.column(&self.times.names[0]).unwrap_or_default());
        let stored = |cells: Vec<Vec<u8>>| {
            let settings: Vec<_> = places.iter().map(|&place| cells[place].clone()).collect();
            self.stored_run(self.candidate_with(&settings), &settings, &cells[time])
        };
        Ok(rows.cells(0..rows.len()).map(stored).collect())
    }

    pub(super) fn stored_run(&self, candidate: Option<usize>, settings: &[Vec<u8>], time: &[u8]) -> StoredRun {
        StoredRun {
            plan: candidate.map_or_else(|| hash_of_cells(settings), |row| hash_of_cells(self.cells_of(row))),
            candidate: candidate.filter(|row| self.allowed.contains(row)),
            is_run: !time.is_empty(),
            number: self.times.number_in(time),
        }
    }

    /// The row of the allowed candidate that has these settings.
    pub(super) fn candidate_with(&self, settings: &[Vec<u8>]) -> Option<usize> {
        let lookup = || {
            let own = |cells: Vec<Vec<u8>>| self.settings.iter().map(|&column| cells[column].clone()).collect();
            let rows = self.allowed.iter().copied();
            Lookup::new(
                rows.clone().zip(self.candidates.cells(rows).map(own)),
                self.plan.manifest.decimal == Some(Decimal::Comma),
            )
        };
        self.lookup.get_or_init(lookup).find(settings)
    }

    /// Up to `count` rows of the candidates to measure next, from 0. They count as under way until they are told or
    /// withdrawn, and later choices allow for that.
    pub fn ask(&self, count: usize, progress: &dyn Progress) -> Result<Vec<usize>> {
        let _choosing = self.choosing();
        let mut rows = self.state().restart(count);
        rows.extend(self.choose(count - rows.len(), Purpose::Asked, progress)?);
        Ok(rows)
    }

    /// The rows to measure again before the [standings](Search::standings) are trusted: each group's best, and those that
    /// one failure rules out. Ask until it gives none.
    pub fn ask_again(&self) -> Result<Vec<usize>> {
        let _choosing = self.choosing();
        let (mut state, repeats) = self.with_repeats()?;
        let mut rows = state.restart(usize::MAX);
        for row in repeats.owed(true).into_iter().chain(repeats.failed_once()) {
            if !state.is_pending(row) {
                rows.push(state.start(row, Purpose::Asked));
            }
        }
        Ok(rows)
    }

    /// Starts up to `count` candidates that have had no run.
    pub(super) fn choose(&self, count: usize, purpose: Purpose, progress: &dyn Progress) -> Result<Vec<usize>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let state = self.state();
        let held = state.streak.held.iter().map(|failure| (self.settings_of(failure.candidate), &failure.results));
        let runs = [state.file.table_with(held)?];
        let pending: Vec<_> = state.pending.iter().chain(&state.preempted).map(|job| job.row).collect();
        let (taken, in_vain): (Vec<_>, _) = (state.taken().collect(), state.origin.tried_in_vain.clone());
        // Runs are stored while the choice is made.
        drop(state);
        let except = |taken: &[usize]| self.plan.chooser.choose_except(&runs, &pending, taken, count, progress);
        let mut chosen = except(&[&taken[..], &in_vain].concat())?;
        if chosen.rows().is_empty() && !in_vain.is_empty() {
            self.state().origin.tried_in_vain.clear();
            chosen = except(&taken)?;
        }
        let mut state = self.state();
        let rows: Vec<_> = chosen.rows().iter().map(|chosen| state.start(chosen.row, purpose)).collect();
        state.put_off = chosen.put_off.saturating_sub(rows.len());
        if !std::mem::replace(&mut state.has_chosen, true) {
            chosen.notes[..chosen.lasting_notes].iter().for_each(|note| state.note(note.clone()));
        }
        drop(state);
        self.give_notes(progress);
        Ok(rows)
    }

    /// Takes back rows that were asked for and will not be measured, so that they may be chosen again.
    pub fn withdraw(&self, rows: &[usize]) {
        self.state().pending.retain(|job| !rows.contains(&job.row));
    }

    /// The rows that were asked for, and neither told nor withdrawn.
    pub fn pending(&self) -> Vec<usize> {
        self.state().pending.iter().map(|job| job.row).collect()
    }

    /// The columns that a run's time is made of. There is one, unless a mapping reads several.
    pub fn result_columns(&self) -> &[String] {
        &self.times.names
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
        Ok(Standings::new(&state.file.rows()?, &runs, &state.stored, &state.origin.agreeing))
    }

    /// The runs, to fit. They take the name of their file, or else `runs`.
    pub fn data_set(&self) -> Result<DataSet> {
        let table = self.state().file.table()?;
        self.data_set_of(&table)
    }

    /// The same for a table of some of them.
    pub(super) fn data_set_of(&self, table: &Arc<Table>) -> Result<DataSet> {
        let is_known = |name: &String| self.setting_names().chain(&self.times.names).any(|own| same_name(own, name));
        let reported = self.state().file.names().iter().filter(|name| !is_known(name)).cloned().collect();
        self.plan.data_set(&self.name(), table, &self.candidates.header, reported)
    }

    fn name(&self) -> String {
        self.path.as_deref().map_or("runs".to_owned(), Source::name_of_file)
    }

    /// Refuses a folder of `reports` in which that of these runs, or of another `name`, would replace the candidates.
    /// A fit guards only its runs, and a report's table of residuals can serve as candidates.
    pub fn check_reports(&self, reports: &Path, name: Option<&str>) -> Result<()> {
        let folder = reports.join(name.map_or_else(|| self.name(), str::to_owned));
        let mut files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        match files.find(|file| is_same_file(file, &self.candidates_path)) {
            Some(file) => Err(Error::usage("this file holds the candidates, and is where the report goes")
                .in_file(file.display())
                .with_remedy("Write elsewhere with `--reports DIR`, or move it away.")),
            None => Ok(()),
        }
    }

    /// The file that keeps the end of each failed run's output, if the runs have a file.
    pub fn log(&self) -> Option<PathBuf> {
        self.beside.as_ref().map(|beside| beside.log.clone())
    }

    pub(super) fn choosing(&self) -> MutexGuard<'_, ()> {
        self.choosing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The state, and what its runs show.
    pub(super) fn with_repeats(&self) -> Result<(MutexGuard<'_, State>, Repeats)> {
        let state = self.state();
        let repeats =
            Repeats::new(&self.plan.chooser.attempts(&[state.file.table()?])?, &state.stored, &state.origin.agreeing);
        Ok((state, if self.plan.chooser.aim.settles() { repeats.without_leaders() } else { repeats }))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn give_notes(&self, progress: &dyn Progress) {
        let notes = std::mem::take(&mut self.state().notes.0);
        notes.iter().for_each(|note| progress.note(note));
    }

    pub(super) fn setting_names(&self) -> impl Iterator<Item = &String> {
        self.settings.iter().map(|&column| &self.candidates.header.names[column])
    }

    /// A candidate's settings, without their names.
    pub(super) fn cells_of(&self, row: usize) -> Vec<Vec<u8>> {
        let cells = self.candidates.row(row);
        self.settings.iter().map(|&column| cells[column].clone()).collect()
    }

    pub(super) fn record(&self, settings: Vec<Vec<u8>>) -> Record {
        self.setting_names().cloned().zip(settings).collect()
    }

    pub(super) fn settings_of(&self, row: usize) -> Record {
        self.record(self.cells_of(row))
    }
}
