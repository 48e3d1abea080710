//! Names runs and groups for people.

use super::labels::Labels;
use super::run_set::RunSet;
use crate::model::definition::Model;

pub(crate) struct Namer<'r> {
    model: &'r Model,
    runs: &'r RunSet,
    labels: Labels<'r>,
}

impl<'r> Namer<'r> {
    pub fn new(model: &'r Model, runs: &'r RunSet) -> Self {
        Self { model, runs, labels: Labels::new(model, &runs.frame, &*runs.names) }
    }

    /// A run's `id`, where it has one.
    pub fn id(&mut self, run: usize) -> Option<String> {
        self.labels.id(run, self.runs.origin(run))
    }

    /// A run among its alternatives: by its `id`, or else by its place.
    pub fn alternative(&mut self, run: usize) -> String {
        self.id(run).unwrap_or_else(|| self.runs.place(run))
    }

    /// What a run shares with its group, or where nothing is ranked with its problem.
    pub fn group_of(&mut self, run: usize) -> String {
        let key = if self.model.group.is_empty() { &self.model.problem } else { &self.model.group };
        self.labels.keys(run, self.runs.origin(run), key)
    }

    /// A run among all others.
    pub fn run(&mut self, run: usize) -> String {
        match (self.alternative(run), self.group_of(run)) {
            (alternative, group) if group.is_empty() => alternative,
            (alternative, group) => format!("{alternative} ({group})"),
        }
    }
}
