//! Names runs for people, by reading their rows again.

use indexmap::IndexSet;

use super::binding::Binding;
use super::mapping::Scope;
use super::{DataSet, Origin};
use crate::model::{ColumnKind, Frame};
use crate::table::{Cells, RowReader};
use crate::{Model, text};

impl Origin {
    /// The row's file, without its folders, and line.
    pub(crate) fn place(self, bindings: &[Binding]) -> String {
        let table = &bindings[self.table as usize].table;
        format!("{} line {}", table.file_name(), table.line_at(self.offset))
    }
}

/// Reads the cells and keys of any row. One serves many rows; make one for each thread.
pub(crate) struct Labels<'d> {
    model: &'d Model,
    bindings: &'d [Binding],
    readers: foldhash::HashMap<u32, RowReader<'d>>,
}

impl<'d> Labels<'d> {
    pub(super) fn new(model: &'d Model, bindings: &'d [Binding]) -> Self {
        Self { model, bindings, readers: Default::default() }
    }

    /// The row as its file has it.
    pub fn cells(&mut self, origin: Origin) -> Cells<'_> {
        let binding = &self.bindings[origin.table as usize];
        self.readers.entry(origin.table).or_insert_with(|| binding.table.row_reader(&binding.header)).at(origin.offset)
    }

    /// One of the model's columns for a row of `frame`, which came from `origin`.
    pub fn value(&mut self, frame: &Frame, row: usize, origin: Origin, column: usize) -> String {
        match self.model.columns[column].kind {
            ColumnKind::Key => {
                let binding = &self.bindings[origin.table as usize];
                let mapping = &binding.blocks[origin.block as usize].columns[column];
                let scope = Scope { cells: self.cells(origin), numbers: binding.numbers };
                scope.value(mapping).map(|value| text::excerpt(&value.bytes())).unwrap_or_default()
            }
            ColumnKind::Flag => (frame.values[column][row] != 0.0).to_string(),
            _ => text::excerpt(frame.text(column, row).as_bytes()),
        }
    }

    /// `name=value` for each of `columns` that is not empty.
    pub fn keys(&mut self, frame: &Frame, row: usize, origin: Origin, columns: &[usize]) -> String {
        let model = self.model;
        let values =
            columns.iter().map(|&column| (&model.columns[column].name, self.value(frame, row, origin, column)));
        values
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The row's `id` columns; empty where it has none.
    pub fn id(&mut self, frame: &Frame, row: usize, origin: Origin) -> String {
        let values: Vec<_> = self.model.id.iter().map(|&column| self.value(frame, row, origin, column)).collect();
        values.join(" ").trim().to_owned()
    }
}

/// Names the runs and groups of a data set.
pub(crate) struct Namer<'d> {
    data: &'d DataSet,
    pub labels: Labels<'d>,
}

impl Namer<'_> {
    /// A run's `id`, where it has one.
    pub fn id(&mut self, run: usize) -> Option<String> {
        Some(self.labels.id(&self.data.frame, run, self.data.origin(run))).filter(|id| !id.is_empty())
    }

    /// A run among its alternatives: by its `id`, or else by its place.
    pub fn alternative(&mut self, run: usize) -> String {
        self.id(run).unwrap_or_else(|| self.data.place(run))
    }

    /// What a run shares with its group, or where nothing is ranked with its problem.
    pub fn group_of(&mut self, run: usize) -> String {
        let model = &self.data.model;
        let key = if model.group.is_empty() { &model.problem } else { &model.group };
        self.labels.keys(&self.data.frame, run, self.data.origin(run), key)
    }

    /// A run among all others.
    pub fn run(&mut self, run: usize) -> String {
        match (self.alternative(run), self.group_of(run)) {
            (alternative, group) if group.is_empty() => alternative,
            (alternative, group) => format!("{alternative} ({group})"),
        }
    }
}

impl DataSet {
    pub(crate) fn namer(&self) -> Namer<'_> {
        Namer { data: self, labels: Labels::new(&self.model, &self.bindings) }
    }

    /// The file and line of a run.
    pub(crate) fn place(&self, run: usize) -> String {
        self.origin(run).place(&self.bindings)
    }

    /// The headers of all the tables, each once. With `unread`, only those that nothing reads.
    pub(crate) fn headers(&self, unread: bool) -> IndexSet<&str> {
        let columns = self
            .bindings
            .iter()
            .flat_map(|binding| (0..binding.header.names.len()).map(move |column| (binding, column)));
        let wanted = columns.filter(|(binding, column)| !unread || !binding.read.contains(column));
        wanted.map(|(binding, column)| binding.header.names[column].as_str()).filter(|name| !name.is_empty()).collect()
    }
}
