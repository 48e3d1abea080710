//! A data set: runs to fit, with the manifest and tables that they were read from.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::bind::{Purpose, bind, check_mapped_names};
use super::binding::Binding;
use super::bound_tables::BoundTables;
use super::chip_columns::with_chip_columns;
use super::chunks::read_with_summands;
use super::manifest::Manifest;
use super::programs::TotalsTable;
use super::table::Table;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::peaks::PeakColumn;
use crate::quantities::row::Row;
use crate::runs::columns::Columns;
use crate::runs::dropped::{DropReason, Dropped};
use crate::runs::fit_input::FitInput;
use crate::runs::noise_by_table::tell_tables_apart;
use crate::runs::origin::{InputRow, Origin, Repeat};
use crate::runs::outline::Outline;
use crate::runs::roles::role::Roles;
use crate::runs::run_set::RunSet;
use crate::runs::scaling;
use crate::{memory, stats, text};

/// The runs that one model is fitted to, with failed runs dropped and repeats merged.
///
/// Runs are in an order of their own, which no table's order affects: a group at a time, fastest
/// first. [`DataSet::input_rows`] leads from a run back to the caller's rows.
#[derive(Clone, Debug)]
pub struct DataSet {
    name: String,
    pub(super) manifest: Manifest,
    pub(crate) bound: Arc<BoundTables>,
    pub(crate) input: Arc<FitInput>,
    /// Where a formula is to be drafted from its runs. Until then, its model is a constant.
    pub(crate) outline: Option<Outline>,
    pub(super) roles: OnceLock<Roles>,
    /// The rows that are flagged as defaults, whether or not they are runs.
    pub(super) flagged: Arc<[Repeat]>,
    /// Where it is joint, every kind of runs by name. All the rest is then the first kind's.
    kinds: Vec<(String, Self)>,
}

impl DataSet {
    /// Pools tables as the runs of `model`. The manifest's own `model` is not consulted.
    pub fn from_tables(name: &str, tables: &[Arc<Table>], model: &Model, manifest: &Manifest) -> Result<Self> {
        Self::as_declared(name, tables, model, manifest)?.with_alternatives_apart()
    }

    /// The same with no keys but those of the model and the manifest.
    pub(crate) fn as_declared(name: &str, tables: &[Arc<Table>], model: &Model, manifest: &Manifest) -> Result<Self> {
        let model = manifest.apply_keys(model)?;
        check_mapped_names(&model, manifest)?;
        let bind_table = |table| Ok(bind(table, std::slice::from_ref(&model), manifest, Purpose::Runs)?.1);
        let bindings = tables.iter().map(bind_table).collect::<Result<_>>()?;
        Self::read(name, model, manifest, bindings)
    }

    /// The runs of `model` in typed columns, one of which holds the times. They give the same card
    /// as a file of the same rows, and no number passes through text.
    ///
    /// ```
    /// use calibrate::{Columns, DataSet, Manifest, Model};
    ///
    /// let model = "name = 'copy'\nmeasured = 't'\npredict = 'c * bytes'\ncoefficients.c.prior = 1";
    /// let columns = Columns::new().with("bytes", vec![8.0, 8.0, 8.0])?.with("t", vec![17.0, f64::NAN, 15.0])?;
    /// let data = DataSet::from_columns("copies", columns, &Model::parse(model, "copy")?, &Manifest::default())?;
    /// assert_eq!(data.times(), [16.0]);
    /// assert_eq!(data.input_rows(0).iter().map(|input| input.row).collect::<Vec<_>>(), [0, 2]);
    /// # Ok::<(), calibrate::Error>(())
    /// ```
    pub fn from_columns(name: &str, columns: Columns, model: &Model, manifest: &Manifest) -> Result<Self> {
        Self::from_tables(name, &[Arc::new(Table::from_columns(name, columns)?)], model, manifest)
    }

    /// A data set of a library type's rows and their times, for the type's own model.
    pub(crate) fn from_runs<R: Row>(name: &str, runs: &[(R, f64)], manifest: &Manifest) -> Result<Self> {
        let times: Vec<_> = runs.iter().map(|&(_, time)| time).collect();
        let columns = Columns::from_rows(runs.iter().map(|(row, _)| row))
            .and_then(|columns| columns.with(R::MEASURED, times))
            .map_err(|error| error.in_file(name))?;
        Self::from_columns(name, columns, &crate::models::find(R::MODEL, "".as_ref())?, manifest)
    }

    pub(super) fn read(name: &str, model: Model, manifest: &Manifest, bindings: Vec<Binding>) -> Result<Self> {
        manifest.check_chip_and_totals()?;
        let (model, bindings, chip_columns) = with_chip_columns(model, manifest, bindings)?;
        let bound = Arc::new(BoundTables(bindings));
        let totals = TotalsTable::read(&model, manifest, &bound)?;
        let time_scale = bound.0.first().map_or(1.0, Binding::time_scale);
        let mut chunks = read_with_summands(&model, &bound.0, totals.as_ref().map(|totals| &totals.key))?;
        if manifest.is_joint() {
            tell_tables_apart(&model, &mut chunks);
        }
        let names = || text::list(bound.0.iter().map(|binding| binding.table.name()), 3);
        memory::check(RunSet::least_bytes_to_merge(&chunks)).map_err(|error| error.in_file(names()))?;
        let totals = totals.map(|totals| totals.matched(&model, &bound, &chunks)).transpose()?.unwrap_or_default();
        let runs = RunSet::merge_with_totals(&model, &chunks, totals, time_scale, bound.clone())
            .map_err(|dropped| no_runs(manifest, &dropped).in_file(names()))?;
        let flagged = chunks.into_iter().flat_map(|chunk| chunk.flagged).collect();
        let input = manifest.fit_input(scaling::for_chips(model, &chip_columns, &runs)?, runs)?;
        let data = Self {
            name: name.to_owned(),
            manifest: manifest.clone(),
            bound,
            input: input.into(),
            outline: None,
            roles: OnceLock::new(),
            flagged,
            kinds: Vec::new(),
        };
        data.check_reading()?;
        data.check_peaks()?;
        data.check_chips_are_named()?;
        if data.runs().totals.is_some() { Ok(data) } else { data.with_counters()?.with_defaults() }
    }

    fn check_chips_are_named(&self) -> Result<()> {
        let (Some(chip), frame) = (self.model().chip, &self.runs().frame) else { return Ok(()) };
        let is_unnamed = |&run: &usize| frame.levels[chip][frame.values[chip][run] as usize].is_empty();
        let Some(origin) = (0..frame.rows).filter(is_unnamed).map(|run| self.runs().origin(run)).min() else {
            return Ok(());
        };
        let error = Error::data(format!("`{}` is empty, so the run has no chip", self.model().columns[chip].name));
        Err(self.bound.placed(error.with_remedy("Name its chip, or leave it out with `--where`."), origin))
    }

    /// Refuses totals, for a `job` that needs each row's own time.
    pub(crate) fn check_no_totals(&self, job: &str) -> Result<()> {
        let error = || {
            Error::usage(format!("{job} needs each row's own time, and so cannot use `--totals`"))
                .in_file(self.table_names())
                .with_remedy("Give it only the rows that are timed alone.")
        };
        self.runs().totals.as_ref().map_or(Ok(()), |_| Err(error()))
    }

    /// The tables that the runs came from.
    pub fn tables(&self) -> Vec<Arc<Table>> {
        self.kinds().iter().flat_map(|(_, own)| &own.bound.0).map(|binding| binding.table.clone()).collect()
    }

    /// Whether it holds several kinds of runs. Its model, manifest and times are then those of the first.
    pub fn is_joint(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// Each kind of runs by name. A data set of one model has one kind, which is named after that model.
    pub fn kinds(&self) -> Vec<(&str, &Self)> {
        match self.is_joint() {
            true => self.kinds.iter().map(|(name, own)| (name.as_str(), own)).collect(),
            false => vec![(self.model().name(), self)],
        }
    }

    pub(crate) fn with_kinds(self, kinds: Vec<(String, Self)>) -> Self {
        Self { kinds, ..self }
    }

    /// The name that its card and report take.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same runs under another name.
    pub fn renamed(self, name: &str) -> Self {
        let kinds = self.kinds.into_iter().map(|(kind, own)| (kind, own.renamed(name))).collect();
        Self { name: name.to_owned(), kinds, ..self }
    }

    /// The model, with the manifest's keys. Where a fit is to draft one, it is a constant.
    pub fn model(&self) -> &Model {
        &self.input.model
    }

    /// The manifest that it was read by; its `fit` gives the settings to fit it with.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Each run's time: the median of its repeats.
    pub fn times(&self) -> &[f64] {
        &self.input.runs.times
    }

    /// The rows of [`DataSet::tables`] that measured a run, in their order there. A total has none.
    ///
    /// # Panics
    /// If `run` is no index into [`DataSet::times`].
    pub fn input_rows(&self, run: usize) -> Vec<InputRow> {
        let repeats = self.runs().repeats(run).iter().filter(|_| !self.runs().is_total(run));
        let mut rows: Vec<_> = repeats.map(|row| self.bound.input_row(row.origin)).collect();
        rows.sort_unstable();
        rows
    }

    /// The runs of each group of alternatives, as indices into [`DataSet::times`].
    pub fn group_runs(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        (0..self.runs().group_count()).map(|group| self.runs().group(group))
    }

    pub(crate) fn runs(&self) -> &RunSet {
        &self.input.runs
    }

    /// The same data set with only the given runs, which are in ascending order.
    pub(crate) fn only(&self, runs: &[usize]) -> Self {
        self.with_input(self.input.only(runs).into())
    }

    /// The same data set with another model or other columns, and no other kinds.
    pub(crate) fn with_input(&self, input: Arc<FitInput>) -> Self {
        Self { input, kinds: Vec::new(), ..self.clone() }
    }

    /// The first few tables' names, for an error.
    pub(crate) fn table_names(&self) -> String {
        text::list(self.bound.0.iter().map(|binding| binding.table.name()), 3)
    }

    /// The mapped names that the tables also have as columns.
    pub(crate) fn shadowed(&self) -> Vec<String> {
        let mapped = self.manifest.mapped_names();
        let shadowed: BTreeSet<_> =
            mapped.filter(|name| self.bound.0.iter().any(|binding| binding.header.has(name))).collect();
        shadowed.into_iter().cloned().collect()
    }

    /// Columns that took their default beside a header that looks like them: `(column, header)`.
    pub(crate) fn near_misses(&self) -> BTreeSet<(&str, &str)> {
        self.bound.0.iter().flat_map(|binding| binding.near_misses(self.model())).collect()
    }

    /// The last lines that were read and may be cut short. A killed writer may stop in the middle of
    /// the last cell, and nothing in the row shows it.
    pub(crate) fn unterminated_rows(&self) -> Vec<Origin> {
        let cut_short = self.runs().dropped.0.get(&DropReason::CutShort).map_or(&[][..], |(_, origins)| origins);
        let last_row =
            |(binding, table): (&Binding, u32)| Some(Origin { table, position: binding.unterminated_row()?, block: 0 });
        self.bound.0.iter().zip(0..).filter_map(last_row).filter(|origin| !cut_short.contains(origin)).collect()
    }

    fn check_peaks(&self) -> Result<()> {
        self.model().peak_columns().try_for_each(|peak| {
            let rows = self.runs().every_row();
            peak.rows_by_level(&rows)
                .iter()
                .try_for_each(|(_, own)| self.check_one_peak(peak, &rows.values[peak.column], own))
        })
    }

    fn check_one_peak(&self, peak: PeakColumn, values: &[f64], runs: &[usize]) -> Result<()> {
        let name = &self.model().columns[peak.column].name;
        let peaks = || runs.iter().map(|&run| values[run]);
        let usual = stats::median(peaks()).unwrap_or_default();
        let Some(&run) = runs.iter().find(|&&run| values[run] != usual) else { return Ok(()) };
        let (own, rule) = (values[run], peak.rule(self.model()));
        let other = peaks().find(|&other| other != own).unwrap_or(usual);
        let error =
            Error::data(format!("`{name}` is {own} here and {other} in other rows, and {rule}")).with_remedy(format!(
                "Put each {}'s runs in a directory of their own, or choose one with --where '{name} == {other}'. For one card of \
                 several chips, name their column with `--chip`.",
                peak.owner()
            ));
        let all = self.runs();
        let origin = all.origin((0..all.len()).find(|&own| all.rows(own).contains(&run)).unwrap_or(0));
        Err(self.bound.placed(error, origin))
    }
}

fn no_runs(manifest: &Manifest, dropped: &Dropped) -> Error {
    let reasons = dropped
        .0
        .iter()
        .map(|(reason, (count, _))| format!("{} ({})", text::counted(*count, "row"), reason.description()));
    match (&manifest.filter, dropped.total()) {
        (_, 0) => Error::data("the table has a header and no rows").with_remedy("Add one row for each run."),
        (Some(filter), _) if dropped.0.contains_key(&DropReason::Filtered) => {
            Error::data(format!("no rows are left after the filter `{filter}`: dropped {}", text::list(reasons, 11)))
                .with_remedy("Loosen `--where`, or the manifest's `where`, and check its spelling against the cells.")
        }
        _ => Error::data(format!("no rows are left: dropped {}", text::list(reasons, 11)))
            .with_remedy("Check that the measured column holds positive times."),
    }
}
