//! The rows that compete in each group, and their names.

use serde::Serialize;

use super::predictions::Predictions;
use crate::model::frame::Frame;
use crate::runs::distinguishing::distinguishing_columns;
use crate::runs::labels::Labels;

/// A row of a table, for a person to find.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NamedRow {
    /// Its label, or else the values that set it apart in its group.
    pub name: String,
    /// Its line in a file, or its position among typed columns.
    pub line: u64,
    /// Its file and line, as messages give them.
    #[serde(skip)]
    pub place: String,
    /// Its index in [`Predictions::rows`].
    #[serde(skip)]
    pub index: usize,
}

/// Which of a row's times is meant, where coefficients were set.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Chip {
    AsAsked,
    Unchanged,
}

impl Predictions {
    /// The rows of each piece of work, of which one is to run. A model with no groups has no alternatives.
    pub(super) fn workloads(&self) -> Vec<Vec<usize>> {
        self.workloads_among(0..self.rows.len())
    }

    /// The same among some rows, in the order that they first appear.
    pub(super) fn workloads_among(&self, rows: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
        match self.predictor.model.group.is_empty() {
            true => rows.map(|row| vec![row]).collect(),
            false => self.candidates.grouped_among(rows),
        }
    }

    /// Those of `rows` that may win, have the fewest unseen levels, and then have the least time on this `chip`.
    pub(super) fn leaders(&self, rows: &[usize], chip: Chip) -> Vec<usize> {
        let mut rows = self.contenders(rows, chip);
        let least = rows.iter().map(|&row| self.time(row, chip)).fold(f64::INFINITY, f64::min);
        rows.retain(|&row| self.time(row, chip) == least);
        rows
    }

    /// The same whatever their times.
    pub(super) fn contenders(&self, rows: &[usize], chip: Chip) -> Vec<usize> {
        let unseen = |row: usize| match chip {
            Chip::Unchanged => self.unseen_before[row],
            Chip::AsAsked => self.rows[row].excluded.is_none().then_some(self.rows[row].unseen_levels),
        };
        let fewest = rows.iter().filter_map(|&row| unseen(row)).min();
        rows.iter().copied().filter(|&row| fewest.is_some() && unseen(row) == fewest).collect()
    }

    pub(super) fn time(&self, row: usize, chip: Chip) -> f64 {
        if chip == Chip::Unchanged { self.rows[row].was.unwrap_or(f64::NAN) } else { self.rows[row].predicted }
    }

    /// The rows' columns on this `chip`.
    pub(super) fn frame_on(&self, chip: Chip) -> &Frame {
        self.unchanged_frame.as_ref().filter(|_| chip == Chip::Unchanged).unwrap_or(&self.candidates.frame)
    }

    pub(super) fn namer(&self) -> RowNamer<'_> {
        let (model, order) = (&self.predictor.model, self.candidates.grouped().concat());
        let distinguishing = distinguishing_columns(model, &self.candidates.frame, |at| order[at]);
        RowNamer { predictions: self, labels: self.candidates.labels(model), distinguishing }
    }
}

pub(super) struct RowNamer<'p> {
    predictions: &'p Predictions,
    labels: Labels<'p>,
    distinguishing: Vec<usize>,
}

impl RowNamer<'_> {
    pub fn row(&mut self, row: usize, group: &[usize]) -> NamedRow {
        let candidates = &self.predictions.candidates;
        let origin = candidates.origins[row];
        let name = self.labels.name(row, origin, || &self.distinguishing, group.iter().copied());
        let model = &self.predictions.predictor.model;
        // With no groups, nothing else says which problem it is.
        let problem = model.group.is_empty().then(|| self.labels.keys(row, origin, &model.problem));
        let parts: Vec<_> = name.into_iter().chain(problem).filter(|part| !part.is_empty()).collect();
        NamedRow {
            name: if parts.is_empty() { candidates.place(row) } else { parts.join(" ") },
            place: candidates.place(row),
            line: candidates.bound.of(origin).table.line_at(origin.position),
            index: row,
        }
    }

    /// The keys of a row's group; empty where the model has none.
    pub fn group(&mut self, row: usize) -> String {
        self.labels.keys(row, self.predictions.candidates.origins[row], &self.predictions.predictor.model.group)
    }

    /// One of [`Predictions::workloads`].
    pub fn workload(&mut self, rows: &[usize]) -> String {
        if self.predictions.predictor.model.group.is_empty() {
            self.row(rows[0], rows).name
        } else {
            self.group(rows[0])
        }
    }
}
