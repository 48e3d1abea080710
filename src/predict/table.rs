//! A table with its predictions, as columns.

use indexmap::IndexSet;

use super::keep_default::DECISIONS;
use super::predictions::{Prediction, Predictions};

/// What `predict` prints: some rows of the caller's table, and the columns that it adds to them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PredictedTable {
    /// The names of the table's own columns. One that an added column has too ends in `_input`.
    pub own_names: Vec<String>,
    /// The table's row for each of these, from 0.
    pub rows: Vec<usize>,
    /// The added columns, by name.
    pub added: Vec<(String, AddedColumn)>,
    /// What finds each row in its table.
    pub(super) positions: Vec<u32>,
}

/// A column of a `PredictedTable`. A row that has no prediction lacks a value in each.
#[derive(Clone, Debug)]
pub enum AddedColumn {
    /// Numbers, with NaN for none.
    Numbers(Vec<f64>),
    /// Whole numbers from 1, with 0 for none.
    Ordinals(Vec<usize>),
    /// Each row's index into some names, with -1 for none, and those names.
    Names(Vec<i32>, Vec<String>),
}

impl AddedColumn {
    pub(super) fn of_numbers(numbers: impl Iterator<Item = Option<f64>>) -> Self {
        Self::Numbers(numbers.map(|number| number.unwrap_or(f64::NAN)).collect())
    }

    pub(super) fn of_names<'n>(cells: impl Iterator<Item = Option<&'n str>>) -> Self {
        let mut names = IndexSet::<_, foldhash::fast::RandomState>::default();
        let codes = cells.map(|cell| cell.map_or(-1, |name| names.insert_full(name).0 as i32)).collect();
        Self::Names(codes, names.into_iter().map(str::to_owned).collect())
    }

    pub(super) fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Ordinals(ordinals) => ordinals.len(),
            Self::Names(codes, _) => codes.len(),
        }
    }
}

/// A table's own column keeps its cells, under a name that leaves the added ones unambiguous.
pub(super) fn own_name(name: String, added: &[(String, AddedColumn)]) -> String {
    if added.iter().any(|(ours, _)| *ours == name) { name + "_input" } else { name }
}

impl Predictions {
    /// The rows and columns that [`Predictions::write_csv`] writes. `best` keeps one winner of each group, and `terms`
    /// adds every term.
    pub fn table(&self, best: bool, terms: bool) -> PredictedTable {
        let candidates = &self.candidates;
        let top = if best { Some(1) } else { self.top.map(usize::from) };
        let mut choices = self.default_rule.as_ref().filter(|_| top == Some(1)).map(|rule| self.choices(rule));
        choices.iter_mut().for_each(|choices| choices.sort_by_key(|choice| (choice.position, choice.row)));
        let mut listed: Vec<_> = match &choices {
            Some(choices) => choices.iter().map(|choice| (choice.position, choice.row)).collect(),
            None => {
                let priced = top.map_or_else(|| (0..self.rows().len()).collect(), |count| self.fastest(count));
                priced.into_iter().map(|row| (candidates.origins[row].position, Some(row))).collect()
            }
        };
        if top.is_none() {
            listed.extend(candidates.unpriced.iter().map(|&position| (position, None)));
        }
        listed.sort_by_key(|&(position, _)| position);
        let has_time = |&row: &usize| !self.rows()[row].predicted.is_nan();
        let (positions, rows): (Vec<_>, Vec<_>) =
            listed.into_iter().map(|(at, row)| (at, row.filter(has_time))).unzip();

        let mut added = self.added_columns(&rows, terms);
        if let Some(choices) = choices {
            let codes = choices.iter().map(|choice| choice.decision as i32).collect();
            added.push(("decision".to_owned(), AddedColumn::Names(codes, DECISIONS.map(str::to_owned).into())));
        }
        let binding = candidates.binding();
        PredictedTable {
            own_names: binding.header.names.iter().map(|name| own_name(name.clone(), &added)).collect(),
            rows: positions.iter().map(|&position| binding.row_at(position)).collect(),
            added,
            positions,
        }
    }

    /// `rows` are indices into [`Predictions::rows`], for those that have a prediction.
    fn added_columns(&self, rows: &[Option<usize>], terms: bool) -> Vec<(String, AddedColumn)> {
        let numbers =
            |of: &dyn Fn(usize) -> Option<f64>| AddedColumn::of_numbers(rows.iter().map(|row| row.and_then(of)));
        let figures = |of: fn(&Prediction) -> Option<f64>| numbers(&|row| of(&self.rows()[row]));
        let ordinals =
            |of: &dyn Fn(usize) -> usize| AddedColumn::Ordinals(rows.iter().map(|row| row.map_or(0, of)).collect());
        let bottlenecks = self.bottlenecks();
        let mut columns = vec![
            ("predicted", figures(|row| Some(row.predicted))),
            ("rank", ordinals(&|row| self.rows()[row].rank)),
            ("bottleneck", AddedColumn::of_names(rows.iter().map(|row| row.map(|row| bottlenecks[row])))),
            ("low", figures(|row| Some(row.interval?[0]))),
            ("high", figures(|row| Some(row.interval?[1]))),
            ("p_best", figures(|row| row.p_best)),
        ];
        if self.candidates.has_blocks() {
            let inputs = self.input_rows();
            columns.push(("run", ordinals(&|row| inputs[row].block + 1)));
        }
        if self.predictor.is_corrected() {
            columns.push(("formula", figures(|row| Some(row.formula))));
            columns.push(("correction", figures(|row| row.correction)));
        }
        let place_of_terms = columns.len();
        if self.rows().iter().any(|row| row.p_fail.is_some()) {
            columns.push(("p_fail", figures(|row| row.p_fail)));
        }
        if !self.predictor.changes.is_empty() {
            columns.push(("was", figures(|row| row.was)));
            columns.push(("speedup", figures(|row| Some(row.was? / row.predicted))));
        }
        let taken: Vec<_> = columns.iter().map(|&(name, _)| name).collect();
        let term = |(name, values): (&str, Vec<f64>)| {
            let name = if taken.contains(&name) { format!("{name}_term") } else { name.to_owned() };
            (name, numbers(&|row| Some(values[row])))
        };
        let mut columns: Vec<_> = columns.into_iter().map(|(name, column)| (name.to_owned(), column)).collect();
        if terms {
            columns.splice(place_of_terms..place_of_terms, self.terms().into_iter().map(term));
        }
        columns
    }
}
