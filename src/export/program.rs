//! Everything that a source file holds, named and in order, for a language to lay out.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::code::{Code, Dialect, Function, float};
use super::names::{Scope, camel, comment, snake};
use super::translate::Translator;
use crate::model::{Column, ColumnKind, Level, level_value};
use crate::text::{counted, figure, percent};
use crate::{Card, Model, Result};

/// A level that no card has, since a table's cells are trimmed.
const UNSEEN: &str = " unseen";

/// The type of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Number,
    Flag,
    Text,
    OneOf,
    AnyOf,
}

/// A column that the prediction reads.
pub(super) struct Input<'c> {
    pub column: &'c Column,
    pub name: String,
    pub shape: Shape,
    /// For a language that gives its words a type.
    pub type_name: String,
    /// Its words as variants, or for a set as fields.
    pub members: Vec<String>,
    pub comment: String,
}

/// A name for a value.
pub(super) struct Definition {
    pub name: String,
    pub value: String,
    /// Empty where there is nothing to say.
    pub comment: String,
}

pub(super) struct Program<'c> {
    /// Lines for the opening comment. The first two hold no text of the user's.
    pub header: Vec<String>,
    /// The card's digest, as a literal.
    pub digest: String,
    /// A line on what the function returns.
    pub returns: String,
    pub inputs: Vec<Input<'c>>,
    pub constants: Vec<Definition>,
    /// The coefficients that a column chooses, then the terms.
    pub steps: Vec<Definition>,
    pub result: String,
    /// The definitions of the functions that the steps call.
    pub functions: Vec<&'static str>,
    pub reads_row: bool,
}

/// The names that the prediction depends on, and those of them that are read as text.
fn needed(model: &Model) -> (HashSet<&str>, HashSet<&str>) {
    let (mut names, mut texts) = (HashSet::default(), HashSet::default());
    let mut pending = vec![&model.predict.expr];
    while let Some(expr) = pending.pop() {
        texts.extend(expr.nodes().filter_map(|node| node.text_read()));
        let terms = expr.names().filter(|&name| names.insert(name)).filter_map(|name| model.term(name));
        pending.extend(terms.map(|term| &model.terms[term].formula.expr));
    }
    (names, texts)
}

/// The levels of a split coefficient that the card has, with their values.
fn fitted_levels<'c>(card: &'c Card, family: &str) -> Vec<(&'c str, f64)> {
    let level = |name: &'c String| name.strip_prefix(family)?.strip_prefix('[')?.strip_suffix(']');
    card.coefficients.iter().filter_map(|(name, estimate)| Some((level(name)?, estimate.value))).collect()
}

fn shape(card: &Card, column: &Column, is_read_as_text: bool) -> Shape {
    let families = card.model.file.coefficients.iter().filter(|(_, family)| family.per.as_ref() == Some(&column.name));
    let mut levels = families.flat_map(|(name, _)| fitted_levels(card, name));
    match &column.kind {
        ColumnKind::Flag => Shape::Flag,
        ColumnKind::OneOf(words) if words[..] == ["false", "true"] => Shape::Flag,
        ColumnKind::OneOf(_) => Shape::OneOf,
        ColumnKind::AnyOf(_) => Shape::AnyOf,
        ColumnKind::Text { .. } if is_read_as_text => Shape::Text,
        ColumnKind::Text { .. } if levels.any(|(level, _)| level_value(level.as_bytes()).is_nan()) => Shape::Text,
        _ => Shape::Number,
    }
}

/// The parts that there are, as one comment.
fn remark(parts: impl IntoIterator<Item = Option<String>>) -> String {
    comment(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

/// The model's own name for something, where the identifier does not show it.
fn original(name: &str, identifier: &str) -> Option<String> {
    (!identifier.trim_end_matches('_').eq_ignore_ascii_case(name)).then(|| format!("`{name}`"))
}

fn input<'c>(column: &'c Column, name: String, shape: Shape, types: &mut Scope, reserved: &str) -> Input<'c> {
    let mut scope = Scope::new(if shape == Shape::AnyOf { reserved } else { "Self" });
    let member =
        |word: &String| if shape == Shape::AnyOf { scope.claim(&snake(word)) } else { scope.claim_camel(&camel(word)) };
    Input {
        comment: remark([
            original(&column.name, &name),
            column.description.clone(),
            column.unit.as_ref().map(|unit| format!("in {unit}")),
            column.default.as_ref().map(|default| format!("{default:?} where a table lacks it")),
        ]),
        type_name: if column.words().is_empty() { String::new() } else { types.claim_camel(&camel(&name)) },
        members: column.words().iter().map(member).collect(),
        column,
        name,
        shape,
    }
}

fn header(card: &Card) -> Vec<String> {
    let scores = card.metrics.held_out.as_ref().map(|held_out| held_out.scores);
    let quality = scores.map_or("Not validated on held-out runs.".to_owned(), |scores| {
        format!("Held out: mean error {}, regret {}.", percent(scores.mape), percent(scores.regret))
    });
    let description = Some(card.model.description()).filter(|text| !text.is_empty()).map(str::to_owned);
    vec![
        "A fitted cost function, written by `calibrate export`. Export it again rather than editing it.".to_owned(),
        String::new(),
        comment(&format!("Card: {}, fitted to {}.", card.name, counted(card.runs.used, "run"))),
        remark([Some(format!("Model: {}", card.model.name())), description]),
        quality,
    ]
}

/// What the card says of a coefficient's value.
fn standing(card: &Card, name: &str) -> String {
    let Some(estimate) = card.coefficients.get(name) else { return "for any value that no run had".to_owned() };
    match (estimate.low, estimate.high) {
        (Some(low), Some(high)) => format!("{}, {} to {}", estimate.status, figure(low), figure(high)),
        _ => estimate.status.to_string(),
    }
}

impl<'c> Program<'c> {
    pub fn new(card: &'c Card, dialect: &dyn Dialect) -> Result<Self> {
        let (model, words) = (&card.model, dialect.words());
        let (needed, texts) = needed(model);
        let mut scope = Scope::new(&format!("{} {}", words.reserved, words.functions));
        // Inputs that are fields of a row hide nothing.
        let mut fields = (!words.row.is_empty()).then(|| Scope::new(words.reserved));
        let mut types = Scope::new("Row Self Clone Copy Debug Default Eq PartialEq Option Some None Ok Err");
        let mut inputs = Vec::new();
        // A name that is an identifier already has the first claim to it.
        let mut priced: Vec<_> = model.columns.iter().enumerate().filter(|(_, column)| column.priced).collect();
        priced.sort_by_key(|(_, column)| snake(&column.name) != column.name);
        for (index, column) in priced {
            let shape = shape(card, column, texts.contains(column.name.as_str()));
            let name = fields.as_mut().unwrap_or(&mut scope).claim(&snake(&column.name));
            inputs.push((index, input(column, name, shape, &mut types, words.reserved)));
        }
        inputs.sort_by_key(|(index, _)| *index);
        let inputs: Vec<_> = inputs.into_iter().map(|(_, input)| input).collect();

        let levels = |column: &Column| match column.kind {
            ColumnKind::Text { .. } => vec![Level::from(UNSEEN)],
            _ => column.declared_levels(),
        };
        let applied = card.applied(model, &model.columns.iter().map(levels).collect::<Vec<_>>())?;
        let values: HashMap<_, _> = applied.coefficients.iter().map(|known| &known.name).zip(&applied.values).collect();

        let mut translator = Translator::new(model, dialect, &inputs);
        let (mut constants, mut steps) = (Vec::new(), Vec::new());
        for (name, declared) in model.file.coefficients.iter().filter(|(name, _)| needed.contains(name.as_str())) {
            let mut constant = |full: String, wanted: String, value: f64| {
                let identifier = scope.claim(&if words.shouts { wanted.to_ascii_uppercase() } else { wanted });
                let unit = declared.unit.as_ref().map(|unit| format!("in {unit}"));
                let own = original(&full, &identifier).filter(|_| !full.ends_with(&format!("[{UNSEEN}]")));
                let comment = remark([own, declared.description.clone(), unit, Some(standing(card, &full))]);
                constants.push(Definition { name: identifier.clone(), value: float(value), comment });
                Code::atom(identifier)
            };
            let Some(input) = inputs.iter().find(|input| declared.per.as_ref() == Some(&input.column.name)) else {
                translator.define(name, constant(name.clone(), snake(name), *values[name]), *values[name] != 0.0);
                continue;
            };
            let declared_levels = levels(input.column);
            let listed = declared_levels.iter().filter_map(|level| str::from_utf8(level).ok());
            let mut all: Vec<_> = listed.map(|level| (level, *values[&format!("{name}[{level}]")])).collect();
            if matches!(input.column.kind, ColumnKind::Text { .. }) {
                all.splice(0..0, fitted_levels(card, name));
            }
            let by_level = |&(level, value): &(&str, f64)| {
                let wanted = snake(&format!("{name} {}", if level.is_empty() { "none" } else { level }));
                (level.to_owned(), constant(format!("{name}[{level}]"), wanted, value))
            };
            let value = translator.by_level(input, all.iter().map(by_level).collect(), true).text;
            let identifier = scope.claim(&snake(name));
            translator.define(name, Code::atom(&identifier), all.iter().all(|&(_, value)| value != 0.0));
            steps.push(Definition { name: identifier, value, comment: String::new() });
        }
        for term in model.terms.iter().filter(|term| needed.contains(term.name.as_str())) {
            let (name, value) = (scope.claim(&snake(&term.name)), translator.number(&term.formula.expr).text);
            translator.define(&term.name, Code::atom(&name), false);
            steps.push(Definition { comment: remark([original(&term.name, &name)]), name, value });
        }
        let result = translator.number(&model.predict.expr).text;
        let called: BTreeSet<Function> =
            translator.called.iter().flat_map(|f| f.calls().iter().chain([f])).copied().collect();
        let functions = called.into_iter().map(|function| dialect.function(function).1);
        Ok(Self {
            header: header(card),
            digest: dialect.string(&card.digests.card),
            returns: comment(&format!("The predicted time, in {}.", model.unit())),
            functions: functions.filter(|definition| !definition.is_empty()).collect(),
            reads_row: translator.reads_row,
            inputs,
            constants,
            steps,
            result,
        })
    }
}

impl Input<'_> {
    /// A comment for each member, which gives its word where the identifier does not.
    pub fn described_members(&self) -> impl Iterator<Item = (&String, String)> {
        self.members.iter().zip(self.column.words()).map(|(member, word)| (member, remark([original(word, member)])))
    }
}

/// A line of code, after its comment where it has one. `marks` open and close a comment.
pub(super) fn commented(indent: &str, marks: [&str; 2], comment: &str, code: &str) -> String {
    let [open, close] = marks;
    let remark = if comment.is_empty() { String::new() } else { format!("{indent}{open}{comment}{close}\n") };
    format!("{remark}{indent}{code}")
}
