//! The columns that additions may be made of: the model's own, and the rest of the table's.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::labels::Label;
use super::model_text;
use crate::error::Result;
use crate::linear::are_proportional;
use crate::model::column::ColumnKind;
use crate::model::definition::{Model, Name, Term};
use crate::model::parse::{can_spell, parse_expression, quote_name};
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::runs::fit_input::FitInput;
use crate::runs::roles::role::{LeftOut, Reason};
use crate::runs::selection::Selection;
use crate::text::{same_name, squash};
use crate::validation::cross_validation::Subset;

/// A larger data set is searched on a sample of this many runs.
const MOST_RUNS: usize = 20_000;
/// Text of more values than this is only a label: too many to try one at a time, or to split a cost by.
const MOST_LEVELS: usize = 16;

/// A number that is known before a run: a column, or a term that no coefficient affects.
#[derive(Clone)]
pub(super) struct Quantity {
    /// As an expression names it.
    pub spelled: String,
    pub values: Vec<f64>,
    pub least: f64,
}

#[derive(Clone)]
pub(super) struct Category {
    pub column: String,
    pub codes: Vec<f64>,
    /// The code of each value that occurs, and its text in quotes.
    pub levels: Vec<(f64, String)>,
}

/// The runs with every column that a search may use.
#[derive(Clone)]
pub(super) struct Pool {
    /// The model to improve.
    pub model: Model,
    /// The runs, told apart by the further columns too.
    pub input: FitInput,
    pub manifest: Manifest,
    pub quantities: Vec<Quantity>,
    pub categories: Vec<Category>,
    pub labels: Vec<Label>,
    pub left_out: Vec<LeftOut>,
    /// Every name that the model, manifest or tables use, squashed.
    pub taken: HashSet<String>,
}

/// A column that the model does not read, and whether it holds text.
type Unread = (String, bool);

impl Pool {
    pub fn new(base: &DataSet, seed: u64) -> Result<Self> {
        let model = base.model();
        let own = model.columns.iter().map(|column| &column.name).chain(model.terms.iter().map(|term| &term.name));
        let names: IndexSet<_> = own.chain(base.manifest().columns.keys()).map(String::as_str).collect();
        let names: IndexSet<_> = names.into_iter().chain(base.bound.headers()).collect();

        let taken = names.into_iter().chain(model.file.coefficients.keys().map(String::as_str)).map(squash).collect();
        let mut roles = base.clear_roles()?.clone();
        // A mapping of an ignored column would bring it back.
        let is_ignored = |name: &str| {
            base.manifest().sources_of(name).iter().any(|source| base.is_among(source, &base.manifest().ignore))
        };
        for (name, _) in roles.settings.clone().into_iter().filter(|(name, _)| is_ignored(name)) {
            roles.leave_out(&name, Reason::Ignored, None);
        }
        let is_read = |name: &str| model.column(name).is_some_and(|at| model.columns[at].kind != ColumnKind::Key);
        let unread: Vec<_> = roles.settings.into_iter().filter(|(name, _)| !is_read(name)).collect();
        let input = widened(base, &unread, seed)?;
        let mut pool = Self {
            model: model.clone(),
            input,
            manifest: base.manifest().clone(),
            quantities: Vec::new(),
            categories: Vec::new(),
            labels: Vec::new(),
            left_out: roles.left_out,
            taken,
        };
        pool.gather(&unread, &base.manifest().ignore);
        Ok(pool)
    }

    fn gather(&mut self, unread: &[Unread], ignore: &[String]) {
        let is_ignored = |name: &str| ignore.iter().any(|ignored| same_name(name, ignored));
        let own = self.model.columns.iter().filter(|column| column.kind != ColumnKind::Key).map(|column| &column.name);
        let reads_ignored = |term: &&Term| {
            self.model.reached_by(&term.formula.expr).into_iter().any(|name| match name {
                Name::Column(column) => is_ignored(&self.model.columns[column].name),
                Name::Term(term) => is_ignored(&self.model.terms[term].name),
                Name::Coefficient(_) => false,
            })
        };
        let derived = self.model.terms.iter().filter(|term| !term.fitted).filter(|term| !reads_ignored(term));
        let names = own.chain(derived.map(|term| &term.name)).chain(unread.iter().map(|(name, _)| name));
        for name in names.filter(|name| can_spell(name)) {
            if is_ignored(name) {
                let is_listed = self.left_out.iter().any(|left| left.column == *name);
                self.left_out.extend((!is_listed).then(|| LeftOut {
                    column: name.clone(),
                    reason: Reason::Ignored,
                    place: None,
                }));
                continue;
            }
            self.categories.extend(category(&self.input, name));
            self.labels.extend(Label::of(&self.input, name));
            let is_new = |new: &Quantity| {
                new.values.iter().any(|&value| value != new.least)
                    && !self.quantities.iter().any(|old| are_proportional(&old.values, &new.values))
            };
            self.quantities.extend(quantity(&self.input, name).filter(is_new));
        }
    }
}

/// The same tables, read for a model that has a term for each further column.
fn reread(base: &DataSet, unread: &[Unread]) -> Result<DataSet> {
    let mut file = model_text::document(base.model())?;
    for (index, (name, is_text)) in unread.iter().enumerate() {
        let reading = if *is_text { format!("{} == ''", quote_name(name)) } else { quote_name(name) };
        model_text::set(model_text::section(&mut file, "terms"), &format!("`unread {index}`"), reading.into());
    }
    DataSet::as_declared(base.name(), &base.tables(), &Model::parse(&file.to_string(), "the model")?, base.manifest())
}

/// The runs with the further columns, or a sample of them.
fn widened(base: &DataSet, unread: &[Unread], seed: u64) -> Result<FitInput> {
    let mut input =
        Arc::unwrap_or_clone(if unread.is_empty() { base.input.clone() } else { reread(base, unread)?.input });
    if base.model().group.is_empty() {
        // Repeats that a further column tells apart are still held out together.
        let (before, after) = (base.runs(), &mut input.runs);
        let rows = |run: usize| before.repeats(run).iter().map(move |repeat| (repeat.origin, before.problems[run]));
        let problems: HashMap<_, _> = (0..before.len()).flat_map(rows).collect();
        after.problems = (0..after.len()).map(|run| problems.get(&after.origin(run)).map_or(0, |&at| at)).collect();
    }
    let mut runs = Selection::all(&input.runs);
    if input.runs.rows_timed() > base.runs().rows_timed() {
        // Reading the tables again has brought back the runs that were stopped at a time limit.
        let repeats = (0..base.runs().len()).flat_map(|run| base.runs().repeats(run));
        let timed: foldhash::HashSet<_> = repeats.map(|repeat| repeat.origin).collect();
        runs = runs.filter(|member| timed.contains(&input.runs.origin(member.run as usize)));
    }
    let sample: Vec<_> = runs.sample(MOST_RUNS, seed).runs().collect();
    Ok(FitInput { runs: input.runs.only(&sample), ..input })
}

fn quantity(input: &FitInput, name: &str) -> Option<Quantity> {
    use ColumnKind::{Flag, Number, NumberOrFlag, Text};
    let kind = input.model.column(name).map_or(&Number, |column| &input.model.columns[column].kind);
    if !can_spell(name) || !matches!(kind, Number | NumberOrFlag | Flag | Text { numeric: true }) {
        return None;
    }
    let spelled = quote_name(name);
    let values = input.model.evaluate(&parse_expression(&spelled).ok()?, &input.priors(), &input.runs.frame);
    let least = values.iter().copied().reduce(f64::min)?;
    values.iter().all(|value| value.is_finite()).then_some(Quantity { spelled, values, least })
}

fn category(input: &FitInput, name: &str) -> Option<Category> {
    let column = input.model.column(name)?;
    let (declared, codes) = (&input.model.columns[column], input.runs.frame.values[column].clone());
    let used: BTreeSet<_> = codes.iter().map(|&code| code as usize).collect();
    let quoted = |code: usize| {
        let Some(level) = input.runs.frame.levels[column].get(code) else {
            return Some((code as f64, code.to_string()));
        };
        let level = str::from_utf8(level).ok()?;
        let quote = ['\'', '"'].into_iter().find(|&quote| !level.contains(quote))?;
        Some((code as f64, format!("{quote}{level}{quote}")))
    };
    let is_category =
        (declared.has_levels() || declared.kind == ColumnKind::Flag) && (2..=MOST_LEVELS).contains(&used.len());
    is_category.then(|| Category {
        column: name.to_owned(),
        codes,
        levels: used.into_iter().filter_map(quoted).collect(),
    })
}

impl Subset for Pool {
    fn only(&self, runs: &[usize]) -> Self {
        let (mut pool, of_runs) = (Self { input: self.input.only(runs), ..self.clone() }, |all: &mut Vec<f64>| {
            *all = runs.iter().map(|&run| all[run]).collect()
        });
        pool.quantities.iter_mut().for_each(|quantity| of_runs(&mut quantity.values));
        pool.categories.iter_mut().for_each(|category| of_runs(&mut category.codes));
        pool.labels.iter_mut().for_each(|label| of_runs(&mut label.codes));
        pool
    }
}
