//! Names runs and groups for people.

use std::cell::OnceCell;

use super::distinguishing::{distinguishing_columns, shared_columns};
use super::labels::Labels;
use super::run_set::RunSet;
use crate::model::definition::Model;

/// The runs of a tie that are named.
pub const MOST_TIED: usize = 3;

pub struct Namer<'r> {
    model: &'r Model,
    runs: &'r RunSet,
    labels: Labels<'r>,
    distinguishing: OnceCell<Vec<usize>>,
}

impl<'r> Namer<'r> {
    pub fn new(model: &'r Model, runs: &'r RunSet) -> Self {
        Self { model, runs, labels: Labels::new(model, &runs.frame, &*runs.names), distinguishing: OnceCell::new() }
    }

    /// A run among its alternatives: by its label, or else by what sets it apart. It does not depend on row order.
    pub fn name(&mut self, run: usize) -> Option<String> {
        if let Some(name) = self.total(run) {
            return Some(name);
        }
        let (model, runs, known) = (self.model, self.runs, &self.distinguishing);
        let columns = || known.get_or_init(|| distinguishing_columns(model, &runs.frame, |at| at)).as_slice();
        self.labels.name(run, runs.origin(run), columns, runs.group(runs.group_of(run)))
    }

    fn total(&self, run: usize) -> Option<String> {
        let totals = self.runs.totals.as_ref()?;
        Some(format!("the total of {}", totals.names[run.checked_sub(totals.first)?]))
    }

    /// Runs of one group that a model cannot choose between, or its one pick.
    pub fn any_of(&mut self, runs: &[usize]) -> String {
        let times = &self.runs.times;
        let name = |&run: &usize| self.name(run).unwrap_or_else(|| format!("the run that took {}", times[run]));
        let mut names: Vec<_> = runs.iter().take(MOST_TIED).map(name).collect();
        names.extend((runs.len() > MOST_TIED).then(|| format!("{} more", runs.len() - MOST_TIED)));
        names.join(" or ") + if runs.len() > 1 { " (a tie)" } else { "" }
    }

    /// The same as [`Namer::name`] for a message, which also says where to find a run that has no label.
    pub fn alternative(&mut self, run: usize) -> String {
        match (self.name(run), self.labels.label(run, self.runs.origin(run))) {
            (Some(name), label) if label.is_some() || self.runs.is_total(run) => name,
            (Some(name), _) => format!("{name} at {}", self.runs.place(run)),
            (None, _) => self.runs.place(run),
        }
    }

    /// What a run shares with its group, or where nothing is ranked with its problem.
    pub fn group_of(&mut self, run: usize) -> String {
        let columns = if self.runs.is_total(run) { &[] } else { shared_columns(self.model) };
        self.labels.keys(run, self.runs.origin(run), columns)
    }

    /// A run among all others, for a message.
    pub fn run(&mut self, run: usize) -> String {
        match (self.alternative(run), self.group_of(run)) {
            (alternative, group) if group.is_empty() => alternative,
            (alternative, group) => format!("{alternative} ({group})"),
        }
    }
}
