//! Builds the listing of a card: names its inputs and constants, and translates its terms.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::code::{Code, Function};
use super::dialect::Dialect;
use super::inputs::Subject;
use super::listing::{Body, Definition, Input, InputType, Listing, Role};
use super::names::{Scope, comment, original, remark, snake};
use super::translate::{Translator, compared};
use super::{correction, python_rows, rows, tier};
use crate::card::fields::Card;
use crate::engine::operation::Binary;
use crate::error::Result;
use crate::model::coefficient_name::CoefficientName;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::{Model, Term};
use crate::model::frame::{Level, UNSEEN};
use crate::predict::predictor::Predictor;

/// Gives the identifier of the constant for a coefficient and its value.
pub(super) type Constant<'c> = &'c mut dyn FnMut(&CoefficientName, f64) -> String;

/// The bounds that one statement tests.
const BOUNDS_IN_A_LINE: usize = 3;

/// The names that the prediction and `valid` depend on, and those of them that are read as text.
fn needed(model: &Model) -> (HashSet<&str>, HashSet<&str>) {
    let (mut names, mut texts) = (HashSet::default(), HashSet::default());
    let mut pending = Vec::from_iter([&model.predict].into_iter().chain(&model.valid).map(|formula| &formula.expr));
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

fn term_step<'t>(term: &'t Term, scope: &mut Scope, translator: &mut Translator<'t>) -> Definition {
    let (name, value) = (scope.claim(&snake(&term.name)), translator.number(&term.formula.expr).text);
    translator.define(&term.name, Code::atom(&name), false);
    Definition { comment: remark([original(&term.name, &name)]), ..Definition::new(&name, value) }
}

/// Trims the inputs that are text, and rules out values that their columns do not allow.
fn input_steps<'t>(inputs: &'t [Input], scope: &mut Scope, translator: &mut Translator<'t>) -> Vec<Definition> {
    let mut steps = Vec::new();
    // A language with no types converts each of its arguments itself.
    if !translator.dialect.words().is_dynamic {
        for input in inputs.iter().filter(|input| input.input_type == InputType::Text) {
            let name = scope.claim(&input.name);
            steps.push(Definition { role: Role::Text, ..Definition::new(&name, translator.trim(input, &name).text) });
        }
    }
    let bounds: Vec<_> = inputs.iter().flat_map(|input| translator.bounds(input)).collect();
    steps
        .extend(bounds.chunks(BOUNDS_IN_A_LINE).map(|some| Definition::guard(&translator.joined(true, some.to_vec()))));
    steps
}

/// The parts of the formula, as they are translated.
#[derive(Default)]
struct Formula {
    steps: Vec<Definition>,
    /// For each split coefficient, 1 if no run had the row's level.
    unseen: Vec<Code>,
}

impl Formula {
    /// Names a constant for each coefficient that is `needed`, and a step that chooses among the levels of a split one.
    fn add_coefficients<'t>(
        &mut self,
        card: &Card,
        subject: &'t Subject,
        needed: &HashSet<&str>,
        constant: Constant,
        scope: &mut Scope,
        translator: &mut Translator<'t>,
    ) -> Result<()> {
        let Subject { model, inputs, .. } = subject;
        let levels = |column: &Column| match column.kind {
            ColumnKind::Text { .. } => vec![Level::from(UNSEEN)],
            _ => column.declared_levels(),
        };
        let predictor = Predictor::of_formula(card, model, &model.columns.iter().map(levels).collect::<Vec<_>>())?;
        let values: HashMap<_, _> =
            predictor.coefficients.iter().map(|known| &known.name).zip(&predictor.values).collect();
        let value_of = |family: &str, level: Option<&str>| *values[&CoefficientName::new(family, level)];
        for (name, declared) in model.file.coefficients.iter().filter(|(name, _)| needed.contains(name.as_str())) {
            let mut constant =
                |level: Option<&str>, value| Code::atom(constant(&CoefficientName::new(name, level), value));
            if declared.per.is_none() {
                let value = value_of(name, None);
                translator.define(name, constant(None, value), value != 0.0);
                continue;
            }
            let column = model.file.coefficients.get_index_of(name).and_then(|index| model.split_column(index));
            let input = column.and_then(|at| inputs.iter().find(|input| input.column.name == model.columns[at].name));
            let declared_levels = input.map_or_else(|| vec![Level::from(UNSEEN)], |input| levels(&input.column));
            let listed = declared_levels.iter().filter_map(|level| str::from_utf8(level).ok());
            let mut all: Vec<_> = listed.map(|level| (level.to_owned(), value_of(name, Some(level)))).collect();
            if input.is_none_or(|input| matches!(input.column.kind, ColumnKind::Text { .. })) {
                all.splice(0..0, fitted_levels(card, name));
            }
            let cases = all.iter().map(|(level, value)| (level.clone(), constant(Some(level), *value))).collect();
            let is_unseen = |level: &String| subject.card.is_unseen(&CoefficientName::new(name, Some(level)));
            let counts =
                all.iter().map(|(level, _)| (level.clone(), translator.literal(is_unseen(level).into()))).collect();
            let mut chosen = |cases| match input {
                Some(input) => translator.by_level(input, cases, true),
                None => translator.by_combination(name, cases),
            };
            let (identifier, value) = (scope.claim(&snake(name)), chosen(cases).text);
            self.unseen.extend(all.iter().any(|(level, _)| is_unseen(level)).then(|| chosen(counts)));
            translator.define(name, Code::atom(&identifier), all.iter().all(|&(_, value)| value != 0.0));
            self.steps.push(Definition::new(&identifier, value));
        }
        Ok(())
    }

    /// The steps so far that the counts read, and their sum.
    fn tier(&self, has_not_failed: Option<&Code>, scope: &mut Scope, translator: &mut Translator) -> Body {
        let mut steps: Vec<_> = self.steps.iter().filter(|step| step.role != Role::Guard).cloned().collect();
        steps.extend(has_not_failed.map(Definition::guard));
        let named = |count: &Code| {
            steps.push(Definition::new(&scope.claim("unseen"), count.text.clone()));
            Code::atom(&steps[steps.len() - 1].name)
        };
        let sum = self.unseen.iter().map(named).reduce(|a, b| translator.arithmetic(Binary::Add, [a, b], false));
        Body::pruned(steps, sum.unwrap_or_else(|| translator.literal(0.0)).text)
    }
}

impl Listing {
    /// `model` is the card's, with the columns that its correction reads.
    pub fn new(card: &Card, model: &Model, dialect: &dyn Dialect, constant: Constant) -> Result<Self> {
        let (words, for_pricing) = (dialect.words(), card.for_pricing());
        let (needed, mut texts) = needed(model);
        texts.extend(card.correction_columns().into_iter().filter_map(|(name, is_text)| is_text.then_some(name)));
        let mut scope = Scope::new(&format!("{} {}", words.reserved, words.functions));
        let subject = Subject::new(&for_pricing, model, dialect, &texts, &mut scope);
        let mut translator = Translator::new(model, dialect, &subject.inputs);

        let mut formula =
            Formula { steps: input_steps(&subject.inputs, &mut scope, &mut translator), ..Formula::default() };
        let (early, late) = model.terms_around_coefficients();
        let is_needed = |term: &&Term| needed.contains(term.name.as_str());
        let [early, late] = [early, late].map(|terms| terms.into_iter().map(|at| &model.terms[at]).filter(is_needed));
        formula.steps.extend(early.map(|term| term_step(term, &mut scope, &mut translator)));
        formula.add_coefficients(card, &subject, &needed, constant, &mut scope, &mut translator)?;
        formula.steps.extend(late.map(|term| term_step(term, &mut scope, &mut translator)));
        formula.steps.extend(model.valid.as_ref().map(|valid| Definition::guard(&translator.truth(&valid.expr))));
        formula.unseen.extend(tier::unseen_labels(&subject, &mut translator));
        let (has_not_failed, failures) = tier::has_not_failed(&subject, &mut translator).unzip();
        let tier = formula.tier(has_not_failed.as_ref(), &mut scope, &mut translator);

        let mut steps = formula.steps;
        let (mut result, mut correction) = (translator.number(&model.predict.expr).text, None);
        if let Some(own) = &card.correction {
            let [call, function] = correction::write(&own.factor, result, &mut translator, &mut scope, &mut steps);
            (result, correction) = (call, Some(function));
        }
        let time = Code::atom(scope.claim("time"));
        let is_positive = (for_pricing.time_floor() == 0.0).then(|| compared(&time, ">", &translator.literal(0.0)));
        let is_time = is_positive.into_iter().chain([translator.is_finite(time.clone())]).collect();
        steps.extend([Definition::new(&time.text, result), Definition::guard(&translator.joined(true, is_time))]);

        let mut called: Vec<_> = translator.called.into_iter().collect();
        let (readers, tables) = match words.is_dynamic {
            true => (Vec::new(), python_rows::tables(&subject, &mut called)?),
            false => (rows::readers(&subject, &mut called)?, String::new()),
        };
        called.extend(subject.inputs.iter().filter(|_| words.is_dynamic).filter_map(|input| match input.input_type {
            InputType::OneOf => Some(Function::Word),
            InputType::AnyOf => Some(Function::Words),
            _ => None,
        }));
        let called: BTreeSet<_> = called.into_iter().flat_map(Function::with_callees).collect();
        let functions = called.into_iter().map(|function| dialect.function(function));
        Ok(Self {
            misses_failures: card.failures.as_ref().and_then(|failures| failures.rules.first()).is_some_and(
                |fullest| {
                    !fullest.known.is_empty() && tier::failure_rule(&subject).is_none_or(|(rule, _)| rule != fullest)
                },
            ),
            returns: comment(&format!("The predicted time, in {}, or NaN for a row that is ruled out.", model.unit())),
            functions: functions.filter(|(_, definition)| !definition.is_empty()).collect(),
            time: Body::pruned(steps, time.text),
            inputs: subject.inputs,
            tier,
            correction,
            failures,
            readers,
            tables,
        })
    }
}
