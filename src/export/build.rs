//! Builds the listing of a card: names its inputs and constants, and translates its terms.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::code::{Code, Function, float};
use super::correction;
use super::dialect::Dialect;
use super::listing::{Definition, Input, InputType, Listing};
use super::names::{Scope, camel, comment, original, remark, snake};
use super::translate::Translator;
use crate::card::fields::Card;
use crate::error::Result;
use crate::model::coefficient_name::CoefficientName;
use crate::model::column::{Column, ColumnKind, level_value};
use crate::model::definition::{Model, Term};
use crate::model::frame::{Level, UNSEEN};
use crate::predict::predictor::Predictor;
use crate::text::{counted, figure, percent};

/// The names that the prediction depends on, and those of them that are read as text.
fn needed(model: &Model) -> (HashSet<&str>, HashSet<&str>) {
    let (mut names, mut texts) = (HashSet::default(), HashSet::default());
    let mut pending = vec![&model.predict.expr];
    while let Some(expr) = pending.pop() {
        texts.extend(expr.nodes().filter_map(|node| node.text_read()));
        let split_by = |name| model.file.coefficients.get(name).into_iter().flat_map(|family| family.split_by());
        let read = expr.names().chain(expr.names().flat_map(split_by).map(String::as_str));
        let terms = read.filter(|&name| names.insert(name)).filter_map(|name| model.term(name));
        pending.extend(terms.map(|term| &model.terms[term].formula.expr));
    }
    (names, texts)
}

/// The levels of a split coefficient that the card has, with their values.
fn fitted_levels(card: &Card, family: &str) -> Vec<(String, f64)> {
    let members = card.named_estimates().filter(|(name, _)| name.family == family);
    members.filter_map(|(name, estimate)| Some((name.level?, estimate.value))).collect()
}

fn input_type(card: &Card, column: &Column, is_read_as_text: bool) -> InputType {
    let values = card.named_estimates().flat_map(|(name, _)| card.model.values_in(&name));
    let mut levels = values.filter(|(part, _)| *part == column.name);
    match &column.kind {
        ColumnKind::Flag => InputType::Flag,
        ColumnKind::OneOf(words) if words[..] == ["false", "true"] => InputType::Flag,
        ColumnKind::OneOf(_) => InputType::OneOf,
        ColumnKind::AnyOf(_) => InputType::AnyOf,
        ColumnKind::Text { .. } if is_read_as_text => InputType::Text,
        ColumnKind::Text { .. } if levels.any(|(_, level)| level_value(level.as_bytes()).is_nan()) => InputType::Text,
        _ => InputType::Number,
    }
}

fn input<'c>(column: &'c Column, name: String, input_type: InputType, types: &mut Scope, reserved: &str) -> Input<'c> {
    let mut scope = Scope::new(if input_type == InputType::AnyOf { reserved } else { "Self" });
    let member = |word: &String| {
        if input_type == InputType::AnyOf { scope.claim(&snake(word)) } else { scope.claim_camel(&camel(word)) }
    };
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
        input_type,
    }
}

fn header(card: &Card) -> Vec<String> {
    let scores = card.metrics.held_out.as_ref().map(|held_out| held_out.scores);
    let quality = scores.map_or("Not validated on held-out runs.".to_owned(), |scores| {
        format!("Held out: mean error {}, regret {}.", percent(scores.mape), percent(scores.regret))
    });
    let description = Some(card.model.description()).filter(|text| !text.is_empty()).map(str::to_owned);
    let caveats = [
        (
            card.correction.is_some(),
            "The time is the formula's, times a learned correction that fades far from the runs.",
        ),
        (card.is_edited(), "The card was edited after it was fitted, so these scores and intervals may not hold."),
        (
            card.coefficients.values().any(|estimate| estimate.model_misses),
            "The intervals are those of a model that misses its runs, not of the hardware.",
        ),
    ];
    let mut lines = vec![
        "A fitted cost function, written by `calibrate export`. Export it again rather than editing it.".to_owned(),
        String::new(),
        comment(&format!("Card: {}, fitted to {}.", card.name, counted(card.runs.used, "run"))),
        remark([Some(format!("Model: {}", card.model.name())), description]),
        quality,
    ];
    lines.extend(caveats.into_iter().filter(|&(applies, _)| applies).map(|(_, caveat)| caveat.to_owned()));
    lines
}

/// What the card says of a coefficient's value.
fn standing(card: &Card, name: &str) -> String {
    let Some(estimate) = card.coefficients.get(name) else { return "for any value that no run had".to_owned() };
    match (estimate.low, estimate.high) {
        (Some(low), Some(high)) => format!("{}, {} to {}", estimate.status, figure(low), figure(high)),
        _ => estimate.status.to_string(),
    }
}

fn term_step<'t>(term: &'t Term, scope: &mut Scope, translator: &mut Translator<'t>) -> Definition {
    let (name, value) = (scope.claim(&snake(&term.name)), translator.number(&term.formula.expr).text);
    translator.define(&term.name, Code::atom(&name), false);
    Definition { comment: remark([original(&term.name, &name)]), name, value }
}

impl<'c> Listing<'c> {
    /// `model` is the card's, with the columns that its correction reads.
    pub fn new(card: &'c Card, model: &'c Model, dialect: &dyn Dialect) -> Result<Self> {
        let (words, factor) = (dialect.words(), card.correction.as_ref().map(|correction| &correction.factor));
        let (needed, mut texts) = needed(model);
        texts.extend(card.correction_columns().into_iter().filter_map(|(name, is_text)| is_text.then_some(name)));
        let mut scope = Scope::new(&format!("{} {}", words.reserved, words.functions));
        // Inputs that are fields of a row hide nothing.
        let mut fields = (!words.row.is_empty()).then(|| Scope::new(words.reserved));
        let mut types = Scope::new("Row Self Clone Copy Debug Default Eq PartialEq Option Some None Ok Err");
        let mut inputs = Vec::new();
        // A name that is an identifier already has the first claim to it.
        let mut priced: Vec<_> = model.columns.iter().enumerate().filter(|(_, column)| column.priced).collect();
        priced.sort_by_key(|(_, column)| snake(&column.name) != column.name);
        for (index, column) in priced {
            let input_type = input_type(card, column, texts.contains(column.name.as_str()));
            let name = fields.as_mut().unwrap_or(&mut scope).claim(&snake(&column.name));
            inputs.push((index, input(column, name, input_type, &mut types, words.reserved)));
        }
        inputs.sort_by_key(|(index, _)| *index);
        let inputs: Vec<_> = inputs.into_iter().map(|(_, input)| input).collect();

        let levels = |column: &Column| match column.kind {
            ColumnKind::Text { .. } => vec![Level::from(UNSEEN)],
            _ => column.declared_levels(),
        };
        let predictor = Predictor::of_formula(card, model, &model.columns.iter().map(levels).collect::<Vec<_>>())?;
        let values: HashMap<_, _> =
            predictor.coefficients.iter().map(|known| &known.name).zip(&predictor.values).collect();
        let value_of = |family: &str, level: Option<&str>| *values[&CoefficientName::new(family, level)];

        let mut translator = Translator::new(model, dialect, &inputs);
        let (mut constants, mut steps) = (Vec::new(), Vec::new());
        let (early, late) = model.terms_around_coefficients();
        let is_needed = |term: &&Term| needed.contains(term.name.as_str());
        let [early, late] = [early, late].map(|terms| terms.into_iter().map(|at| &model.terms[at]).filter(is_needed));
        steps.extend(early.map(|term| term_step(term, &mut scope, &mut translator)));
        for (name, declared) in model.file.coefficients.iter().filter(|(name, _)| needed.contains(name.as_str())) {
            let mut constant = |level: Option<&str>, wanted: String, value: f64| {
                let full = CoefficientName::new(name, level).to_string();
                let identifier = scope.claim(&if words.shouts { wanted.to_ascii_uppercase() } else { wanted });
                let unit = declared.unit.as_ref().map(|unit| format!("in {unit}"));
                let own = original(&full, &identifier).filter(|_| level != Some(UNSEEN));
                let comment = remark([own, declared.description.clone(), unit, Some(standing(card, &full))]);
                constants.push(Definition { name: identifier.clone(), value: float(value), comment });
                Code::atom(identifier)
            };
            if declared.per.is_none() {
                let value = value_of(name, None);
                translator.define(name, constant(None, snake(name), value), value != 0.0);
                continue;
            }
            let column = model.file.coefficients.get_index_of(name).and_then(|index| model.split_column(index));
            let input = column.and_then(|at| inputs.iter().find(|input| input.column.name == model.columns[at].name));
            let declared_levels = input.map_or_else(|| vec![Level::from(UNSEEN)], |input| levels(input.column));
            let listed = declared_levels.iter().filter_map(|level| str::from_utf8(level).ok());
            let mut all: Vec<_> = listed.map(|level| (level.to_owned(), value_of(name, Some(level)))).collect();
            if input.is_none_or(|input| matches!(input.column.kind, ColumnKind::Text { .. })) {
                all.splice(0..0, fitted_levels(card, name));
            }
            let by_level = |(level, value): &(String, f64)| {
                let wanted = snake(&format!("{name} {}", if level.is_empty() { "none" } else { level }));
                (level.to_owned(), constant(Some(level), wanted, *value))
            };
            let cases = all.iter().map(by_level).collect();
            let value = match input {
                Some(input) => translator.by_level(input, cases, true).text,
                None => translator.by_combination(name, cases).text,
            };
            let identifier = scope.claim(&snake(name));
            translator.define(name, Code::atom(&identifier), all.iter().all(|&(_, value)| value != 0.0));
            steps.push(Definition { name: identifier, value, comment: String::new() });
        }
        steps.extend(late.map(|term| term_step(term, &mut scope, &mut translator)));
        let (mut result, mut correction) = (translator.number(&model.predict.expr).text, None);
        if let Some(factor) = factor {
            let [call, function] = correction::write(factor, result, &mut translator, &mut scope, &mut steps);
            (result, correction) = (call, Some(function));
        }
        let called: BTreeSet<Function> =
            translator.called.iter().flat_map(|f| f.calls().iter().chain([f])).copied().collect();
        let functions = called.into_iter().map(|function| dialect.function(function));
        Ok(Self {
            header: header(card),
            digest: dialect.string(&card.digest()),
            returns: comment(&format!("The predicted time, in {}.", model.unit())),
            functions: functions.filter(|(_, definition)| !definition.is_empty()).collect(),
            correction,
            reads_row: translator.reads_row,
            inputs,
            constants,
            steps,
            result,
        })
    }
}
