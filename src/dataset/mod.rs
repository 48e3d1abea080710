//! Data sets: the runs that one model is fitted to, read from tables through a manifest.

mod binding;
mod candidates;
mod cell;
mod discover;
mod failed;
mod labels;
mod manifest;
mod mapping;
#[cfg(feature = "serve")]
mod outline;
mod read;
mod resolve;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use candidates::Candidates;
pub(crate) use cell::hash_of;
pub use discover::Source;
pub(crate) use failed::Reason;
pub use manifest::{MANIFEST_NAME, Manifest, RunsBlock};
#[cfg(feature = "serve")]
pub(crate) use outline::{Batch, Outline};

use self::binding::{Binding, Purpose};
use crate::model::{Coefficient, Frame};
use crate::{Error, Model, Result, Row, Table};

/// The runs that one model is fitted to, with failed runs dropped and repeats merged.
///
/// Runs are in an order of their own, which no file's order affects: a group at a time, fastest
/// first.
#[derive(Clone, Debug)]
pub struct DataSet {
    name: String,
    pub(crate) model: Model,
    pub(crate) manifest: Manifest,
    pub(crate) coefficients: Vec<Coefficient>,
    pub(crate) frame: Frame,
    pub(crate) times: Vec<f64>,
    /// Where each group starts, and the last ends. Without groups, each run is one.
    group_starts: Vec<u32>,
    /// The problem of each group, numbered from 0.
    pub(crate) problems: Vec<u32>,
    repeats: Vec<Repeat>,
    repeat_ranges: Vec<Range<u32>>,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) dropped: failed::Dropped,
    pub(crate) digest: String,
}

/// Where a row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub table: u32,
    /// Which of the row's runs.
    pub block: u32,
    pub offset: u32,
}

/// One measurement of a run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Repeat {
    pub time: f64,
    pub origin: Origin,
}

impl DataSet {
    /// Pools tables as the runs of `model`. The manifest's own `model` is not consulted.
    pub fn from_tables(name: &str, tables: &[Arc<Table>], model: &Model, manifest: &Manifest) -> Result<Self> {
        let model = manifest.apply_keys(model)?;
        binding::check_mapped_names(&model, manifest)?;
        let bind = |table| Ok(binding::bind(table, std::slice::from_ref(&model), manifest, Purpose::Runs)?.1);
        let bindings = tables.iter().map(bind).collect::<Result<_>>()?;
        read::data_set(name, model, manifest, bindings)
    }

    /// A data set of a library type's rows and their times, for the type's own model.
    pub fn from_runs<R: Row>(name: &str, runs: &[(R, f64)]) -> Result<Self> {
        let mut text = Vec::new();
        crate::write_csv(&mut text, runs)
            .map_err(|cause| Error::data(format!("the runs do not form a table: {cause}")))?;
        let table = Arc::new(Table::from_bytes(name, text)?);
        Self::from_tables(name, &[table], &Model::find(R::MODEL, "".as_ref())?, &Manifest::default())
    }

    /// The tables that the runs came from.
    pub fn tables(&self) -> Vec<Arc<Table>> {
        self.bindings.iter().map(|binding| binding.table.clone()).collect()
    }

    /// The name that its card and report take.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The model, with the manifest's keys.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The manifest that it was read by; its `fit` gives the settings to fit it with.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Each run's time: the median of its repeats.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    pub(crate) fn rows_read(&self) -> usize {
        self.repeats.len() + self.dropped.total()
    }

    pub(crate) fn group_count(&self) -> usize {
        self.problems.len()
    }

    pub(crate) fn group(&self, group: usize) -> Range<usize> {
        self.group_starts[group] as usize..self.group_starts[group + 1] as usize
    }

    pub(crate) fn problem_count(&self) -> usize {
        self.problems.iter().max().map_or(0, |&last| last as usize + 1)
    }

    /// A run's measurements, fastest first.
    pub(crate) fn repeats(&self, run: usize) -> &[Repeat] {
        let Range { start, end } = self.repeat_ranges[run];
        &self.repeats[start as usize..end as usize]
    }

    pub(crate) fn origin(&self, run: usize) -> Origin {
        self.repeats(run)[0].origin
    }

    /// The given runs alone, which are in ascending order. It keeps the whole set's digest and problem numbers.
    pub(crate) fn only(&self, runs: &[usize]) -> Self {
        let group_of = |run: usize| self.group_starts.partition_point(|&start| start as usize <= run) - 1;
        let pick = |values: &Vec<f64>| runs.iter().map(|&run| values[run]).collect();
        let values = self.frame.values.iter().map(pick).collect();
        let mut kept = Self {
            name: self.name.clone(),
            model: self.model.clone(),
            manifest: self.manifest.clone(),
            coefficients: self.coefficients.clone(),
            frame: Frame { values, levels: self.frame.levels.clone(), rows: runs.len() },
            times: pick(&self.times),
            group_starts: vec![0],
            problems: Vec::new(),
            repeats: Vec::new(),
            repeat_ranges: Vec::new(),
            bindings: self.bindings.clone(),
            dropped: self.dropped.clone(),
            digest: self.digest.clone(),
        };
        for group in runs.chunk_by(|&a, &b| group_of(a) == group_of(b)) {
            for &run in group {
                let first = kept.repeats.len() as u32;
                kept.repeats.extend(self.repeats(run));
                kept.repeat_ranges.push(first..kept.repeats.len() as u32);
            }
            kept.problems.push(self.problems[group_of(group[0])]);
            kept.group_starts.push(kept.repeat_ranges.len() as u32);
        }
        kept
    }

    /// The coefficients before any fit.
    pub(crate) fn priors(&self) -> Vec<f64> {
        self.coefficients.iter().map(Coefficient::start).collect()
    }

    /// The mapped names that the tables also have as columns.
    pub(crate) fn shadowed(&self) -> Vec<String> {
        let mapped =
            self.manifest.columns.keys().chain(self.manifest.runs.iter().flat_map(|block| block.columns.keys()));
        let shadowed: std::collections::BTreeSet<_> =
            mapped.filter(|name| self.bindings.iter().any(|binding| binding.header.has(name))).collect();
        shadowed.into_iter().cloned().collect()
    }

    /// Columns that took their default beside a header that looks like them: `(column, header)`.
    pub(crate) fn near_misses(&self) -> std::collections::BTreeSet<(&str, &str)> {
        self.bindings.iter().flat_map(|binding| binding.near_misses(&self.model)).collect()
    }

    /// The column of the peak that stream shares are of, where the model has one.
    pub(crate) fn peak_column(&self) -> Option<usize> {
        self.model.column(&self.model.file.hardware.streams.as_ref()?.peak)
    }

    fn check_one_peak(&self) -> Result<()> {
        let Some(column) = self.peak_column() else { return Ok(()) };
        let (name, peaks) = (&self.model.columns[column].name, &self.frame.values[column]);
        let usual = crate::stats::median(peaks.iter().copied()).unwrap_or_default();
        let Some(run) = peaks.iter().position(|&peak| peak != usual) else { return Ok(()) };
        let other = peaks.iter().find(|&&peak| peak != peaks[run]).unwrap_or(&usual);
        let error = Error::data(format!(
            "`{name}` is {} here and {other} in other rows, and a data set has one peak",
            peaks[run]
        ))
        .with_remedy(format!(
            "Put each memory's runs in a directory of their own, or choose one with --where '{name} == {other}'."
        ));
        Err(self.bindings[self.origin(run).table as usize].table.placed(error, self.origin(run).offset))
    }
}
