//! A row's labels. A frame holds only hashes of its key columns, so the input is asked for their text.

use super::origin::Origin;
use crate::model::column::{ColumnKind, level_value};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::text;

/// A row is compared with this many of its group, so that naming it is quick in a group of any size.
const MOST_COMPARED: usize = 4096;

/// The text of one of the model's key columns, for the row at an origin.
pub type KeyReader<'i> = Box<dyn FnMut(Origin, usize) -> String + 'i>;

/// What the input says of its rows. Asking again when a message needs it saves a string for each row.
pub trait RowNames: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// Where a row is, for a person to find it: `runs.csv line 7`.
    fn place(&self, origin: Origin) -> String;

    /// The name of its table, without any folders.
    fn table(&self, origin: Origin) -> String {
        format!("table {}", origin.table + 1)
    }

    /// One reader serves many rows; make one for each thread.
    fn key_reader(&self) -> KeyReader<'_>;
}

/// Gives the labels of a frame's rows.
pub struct Labels<'i> {
    model: &'i Model,
    frame: &'i Frame,
    read_key: KeyReader<'i>,
}

impl<'i> Labels<'i> {
    pub fn new(model: &'i Model, frame: &'i Frame, names: &'i dyn RowNames) -> Self {
        Self { model, frame, read_key: names.key_reader() }
    }

    fn value(&mut self, row: usize, origin: Origin, column: usize) -> String {
        match self.model.columns[column].kind {
            ColumnKind::Key => (self.read_key)(origin, column),
            ColumnKind::Flag => (self.frame.values[column][row] != 0.0).to_string(),
            _ => text::excerpt(self.frame.text(column, row).as_bytes()),
        }
    }

    /// `name=value` for each of `columns` that is not empty.
    pub fn keys(&mut self, row: usize, origin: Origin, columns: &[usize]) -> String {
        let model = self.model;
        let values = columns.iter().map(|&column| (&model.columns[column].name, self.value(row, origin, column)));
        let pairs = values.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// The row's `id`, where that is words. A bare number says nothing without its column's name.
    pub fn label(&mut self, row: usize, origin: Origin) -> Option<String> {
        let id = &self.model.id;
        let is_word = |&column: &usize| level_value(self.value(row, origin, column).as_bytes()).is_nan();
        if id.iter().all(is_word) { self.id(row, origin) } else { None }
    }

    /// A row's label, or else its `choices`. `columns` gives those that tell rows apart.
    pub fn name<'c>(
        &mut self,
        row: usize,
        origin: Origin,
        columns: impl FnOnce() -> &'c [usize],
        group: impl Iterator<Item = usize> + Clone,
    ) -> Option<String> {
        match self.label(row, origin) {
            Some(label) if !self.model.group.is_empty() => Some(label),
            // With no groups a label names no alternative, and may be as general as a type that many rows share.
            Some(label) => {
                let further: Vec<_> =
                    columns().iter().copied().filter(|column| !self.model.id.contains(column)).collect();
                Some(format!("{label} {}", self.keys(row, origin, &further)).trim_end().to_owned())
            }
            None => self.choices(row, origin, columns(), group),
        }
    }

    /// The [`Labels::keys`] among `columns` in which the row differs from some of its `group`. Where the model has no
    /// groups, that is all of them.
    fn choices(
        &mut self,
        row: usize,
        origin: Origin,
        columns: &[usize],
        group: impl Iterator<Item = usize> + Clone,
    ) -> Option<String> {
        let differs = |&column: &usize| {
            let cell = |row: usize| self.frame.values[column][row].to_bits();
            self.model.group.is_empty() || group.clone().take(MOST_COMPARED).any(|other| cell(other) != cell(row))
        };
        let differing: Vec<_> = columns.iter().copied().filter(differs).collect();
        let shown = if differing.is_empty() { columns } else { &differing };
        Some(self.keys(row, origin, shown)).filter(|keys| !keys.is_empty())
    }

    /// The row's `id` columns, where it has any.
    pub fn id(&mut self, row: usize, origin: Origin) -> Option<String> {
        let values: Vec<_> = self.model.id.iter().map(|&column| self.value(row, origin, column)).collect();
        Some(values.join(" ").trim().to_owned()).filter(|id| !id.is_empty())
    }
}
