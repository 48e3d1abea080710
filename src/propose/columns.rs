//! The columns that additions may be made of: the model's own, and the rest of the table's.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;

use super::labels::{self, Label};
use super::model_text;
use super::options::Options;
use super::proposal::{LeftOut, Reason};
use crate::error::Result;
use crate::fit::selection::Selection;
use crate::ingest::dataset::DataSet;
use crate::ingest::manifest::Manifest;
use crate::linear::are_proportional;
use crate::model::column::{ColumnKind, level_value};
use crate::model::definition::{Model, Name, Term};
use crate::model::parse::{can_spell, parse_expression, quote_name};
use crate::runs::fit_input::FitInput;
use crate::runs::left_out::check_known;
use crate::runs::screen::{Suspect, screen};
use crate::runs::{leaks, placings};
use crate::text::{same_name, squash};

/// A larger data set is searched on a sample of this many runs.
const MOST_RUNS: usize = 20_000;
/// The most columns that are taken up beside the model's own.
const MOST_UNREAD: usize = 256;
/// Text of more values than this is only a label: too many to try one at a time, or to split a cost by.
const MOST_LEVELS: usize = 16;

/// A number that is known before a run: a column, or a term that no coefficient affects.
pub(super) struct Quantity {
    /// As an expression names it.
    pub spelled: String,
    pub values: Vec<f64>,
    pub least: f64,
}

pub(super) struct Category {
    pub column: String,
    pub codes: Vec<f64>,
    /// The code of each value that occurs, and its text in quotes.
    pub levels: Vec<(f64, String)>,
}

/// The runs with every column that a search may use.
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

/// A column that the model does not read, and whether it holds numbers.
type Unread = (String, bool);

impl Pool {
    pub fn new(base: &DataSet, options: &Options, seed: u64) -> Result<Self> {
        let model = base.model();
        let own = model.columns.iter().map(|column| &column.name).chain(model.terms.iter().map(|term| &term.name));
        let names: IndexSet<_> = own.chain(base.manifest().columns.keys()).map(String::as_str).collect();
        let names: IndexSet<_> = names.into_iter().chain(base.bound.headers()).collect();
        check_known(options.ignore.iter().chain(&options.allow), &names.iter().copied().collect::<Vec<_>>())?;
        let taken = names.into_iter().chain(model.file.coefficients.keys().map(String::as_str)).map(squash).collect();
        let mut left_out = Vec::new();
        let unread = usable(base, unread_names(base, options, &mut left_out), options, seed, &mut left_out)?;
        let input = widened(base, &unread, seed)?;
        let mut pool = Self {
            model: model.clone(),
            input,
            manifest: base.manifest().clone(),
            quantities: Vec::new(),
            categories: Vec::new(),
            labels: Vec::new(),
            left_out,
            taken,
        };
        pool.gather(&unread, options);
        Ok(pool)
    }

    fn gather(&mut self, unread: &[Unread], options: &Options) {
        let is_ignored = |name: &str| options.ignore.iter().any(|ignored| same_name(name, ignored));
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
                self.left_out.push(LeftOut { column: name.clone(), reason: Reason::Ignored });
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

/// The names that a column is computed from, itself included.
fn sources(base: &DataSet, name: &str) -> IndexSet<String> {
    let manifest = base.manifest();
    let mut found = IndexSet::from([name.to_owned()]);
    let mut next = 0;
    while let Some(name) = found.get_index(next).cloned() {
        next += 1;
        let tables = std::iter::once(&manifest.columns).chain(manifest.runs.iter().map(|block| &block.columns));
        for expr in tables.filter_map(|mappings| parse_expression(mappings.get(&name)?).ok()) {
            found.extend(expr.names().map(str::to_owned));
        }
    }
    found
}

/// The headers and mappings that no formula reads, and that one could.
fn unread_names(base: &DataSet, options: &Options, left_out: &mut Vec<LeftOut>) -> Vec<String> {
    let (model, manifest) = (base.model(), base.manifest());
    let (keys, read): (Vec<_>, Vec<_>) = model.columns.iter().partition(|column| column.kind == ColumnKind::Key);
    let mut known: Vec<_> = read.iter().map(|column| column.name.as_str()).chain([model.measured()]).collect();
    known.extend(model.file.tuples.keys().map(String::as_str));
    let mut timed = sources(base, model.measured());
    timed.retain(|name| !read.iter().any(|column| same_name(&column.name, name)));
    let is_mapped = |name: &str| manifest.columns.contains_key(name);
    let in_every_table = |name: &str| base.bound.0.iter().all(|table| matches!(table.header.find(name), Ok(Some(_))));
    let keys = keys.iter().map(|key| key.name.as_str()).filter(|name| is_mapped(name) || in_every_table(name));
    let headers: BTreeSet<_> = base.bound.headers().into_iter().collect();
    let mut names = Vec::new();
    for name in keys.chain(manifest.columns.keys().map(String::as_str)).chain(headers) {
        if known.iter().any(|known| same_name(known, name)) {
            continue;
        }
        known.push(name);
        let sources = sources(base, name);
        let reads = |name: &String| sources.iter().any(|source| same_name(source, name));
        let reason = if options.ignore.iter().any(reads) {
            Reason::Ignored
        } else if timed.iter().any(reads) {
            Reason::Time
        } else if !can_spell(name) || model.term(name).is_some() || model.file.coefficients.contains_key(name) {
            Reason::Name
        } else if names.len() == MOST_UNREAD {
            Reason::TooMany
        } else if if is_mapped(name) { reread(base, &[(name.to_owned(), false)]).is_ok() } else { in_every_table(name) }
        {
            names.push(name.to_owned());
            continue;
        } else {
            Reason::Incomplete
        };
        left_out.push(LeftOut { column: name.to_owned(), reason });
    }
    names
}

/// Those of `names` that hold numbers or labels, and that do not give the time away.
fn usable(
    base: &DataSet,
    names: Vec<String>,
    options: &Options,
    seed: u64,
    left_out: &mut Vec<LeftOut>,
) -> Result<Vec<Unread>> {
    let as_text: Vec<_> = names.into_iter().map(|name| (name, false)).collect();
    let input = widened(base, &as_text, seed)?;
    let (mut numbers, mut texts) = (Vec::new(), Vec::new());
    for (name, _) in as_text {
        let Some(column) = input.model.column(&name) else { continue };
        let (codes, levels) = (&input.runs.frame.values[column], &input.runs.frame.levels[column]);
        let is_number = |level: &Vec<u8>| !level.iter().all(u8::is_ascii_alphabetic) && level_value(level).is_finite();
        if levels.len() < 2 {
            continue;
        } else if levels.iter().all(is_number) {
            numbers.push((name, codes.iter().map(|&code| level_value(&levels[code as usize])).collect()));
        } else if levels.len() <= MOST_LEVELS || labels::can_be_learned(&input.runs, codes, levels.len()) {
            texts.push((name, column));
        } else {
            left_out.push(LeftOut { column: name, reason: Reason::Text });
        }
    }
    let leaking = leaking(base.model(), &input, &numbers, &texts);
    let numbers = numbers.into_iter().map(|(name, _)| (name, true));
    let mut unread = Vec::new();
    for ((name, is_number), leaks) in numbers.chain(texts.into_iter().map(|(name, _)| (name, false))).zip(leaking) {
        if leaks && !options.allow.iter().any(|allowed| same_name(&name, allowed)) {
            left_out.push(LeftOut { column: name, reason: Reason::FollowsTime });
        } else {
            unread.push((name, is_number));
        }
    }
    Ok(unread)
}

/// For each of `numbers` and then of the columns of text, whether it gives the time away.
fn leaking(model: &Model, input: &FitInput, numbers: &[(String, Vec<f64>)], texts: &[(String, usize)]) -> Vec<bool> {
    let terms = model.terms.iter().filter(|term| !term.fitted).map(|term| &term.name);
    let trusted = model.columns.iter().map(|column| &column.name).chain(terms);
    let trusted: Vec<_> = trusted.filter_map(|name| Some(quantity(input, name)?.values)).collect();
    let (times, frame) = (&input.runs.times, &input.runs.frame);
    let mut leaking =
        leaks::find(times, &trusted, &numbers.iter().map(|(_, values)| values.clone()).collect::<Vec<_>>());
    let counts = numbers.iter().map(|(name, values)| Suspect { name, values, levels: &[] });
    let labels =
        texts.iter().map(|(name, at)| Suspect { name, values: &frame.values[*at], levels: &frame.levels[*at] });
    let suspects: Vec<_> = counts.chain(labels).collect();
    if !texts.is_empty() {
        leaking.extend(screen(times, &trusted, &suspects)[numbers.len()..].iter().map(Option::is_some));
    }
    let groups: Vec<_> = (0..input.runs.group_count()).map(|group| input.runs.group(group)).collect();
    let placings = placings::find(times, &groups, &trusted, &suspects);
    leaking.into_iter().zip(placings).map(|(leaks, places)| leaks || places).collect()
}

/// The same tables, read for a model that has a term for each further column.
fn reread(base: &DataSet, unread: &[Unread]) -> Result<DataSet> {
    let mut file = model_text::document(base.model())?;
    for (index, (name, is_number)) in unread.iter().enumerate() {
        let reading = if *is_number { quote_name(name) } else { format!("{} == ''", quote_name(name)) };
        model_text::set(model_text::section(&mut file, "terms"), &format!("`unread {index}`"), reading.into());
    }
    DataSet::as_declared(base.name(), &base.tables(), &Model::parse(&file.to_string(), "the model")?, base.manifest())
}

/// The runs with the further columns, or a sample of them.
fn widened(base: &DataSet, unread: &[Unread], seed: u64) -> Result<FitInput> {
    let mut input = if unread.is_empty() { base.input.clone() } else { reread(base, unread)?.input };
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
