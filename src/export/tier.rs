//! What decides a row's rank before its time does: its levels that no run had, and the runs that failed.

use super::code::{Code, Function};
use super::inputs::Subject;
use super::listing::{Input, InputType};
use super::translate::Translator;
use crate::correction::feature::{self, Feature};
use crate::failures::rules::FailureRule;
use crate::model::portable::portable_level;

/// For each label of the correction, 1 if no run had the row's.
pub(super) fn unseen_labels(subject: &Subject, translator: &mut Translator) -> Vec<Code> {
    let features = subject.card.correction.iter().flat_map(|correction| feature::labels(&correction.factor.features));
    let count = |feature: &Feature| {
        let Feature::Label { column, values } = feature else { return None };
        let seen = values.keys().map(|level| (level.as_str(), 0.0)).collect();
        Some(translator.by_label(column, seen, 1.0))
    };
    features.filter_map(count).collect()
}

/// The first of the card's rules whose columns are all inputs, with those. `predict` judges a table of them by it.
pub(super) fn failure_rule<'s>(subject: &'s Subject) -> Option<(&'s FailureRule, Vec<&'s Input>)> {
    subject.card.failures.iter().flat_map(|failures| &failures.rules).find_map(|rule| {
        let names = rule.columns.iter().chain(rule.further.iter().map(|(name, _)| name));
        let inputs = names.map(|name| subject.inputs.iter().find(|input| input.column.name == *name));
        Some((rule, inputs.collect::<Option<_>>()?))
    })
}

/// Whether the row is not among the card's known failures, and the function that lists those.
pub(super) fn has_not_failed(subject: &Subject, translator: &mut Translator) -> Option<(Code, String)> {
    let (rule, inputs) = failure_rule(subject).filter(|(rule, _)| !rule.known.is_empty())?;
    let mut hash = translator.literal(0.0);
    for input in inputs {
        let value = portable(input, translator);
        hash = translator.call(Function::Hash, &[hash, value]);
    }
    let (name, template) = subject.dialect.failures();
    let line = |some: &[u64]| format!("        {},", some.iter().map(u64::to_string).collect::<Vec<_>>().join(", "));
    let hashes: Vec<_> = rule.known.chunks(6).map(line).collect();
    let has_failed = Code::atom(format!("{name}({})", hash.text));
    Some((subject.dialect.not(&has_failed), template.replace("$hashes", &hashes.join("\n")).replace("$name", &name)))
}

/// An input as [`Frame::portable`](crate::model::frame::Frame::portable) has it.
fn portable(input: &Input, translator: &mut Translator) -> Code {
    match input.input_type {
        InputType::Number if !input.column.has_levels() => translator.field(input),
        InputType::Number | InputType::Text => {
            let case = |level: &String| (level.clone(), translator.literal(portable_level(level.as_bytes())));
            let (mut cases, field): (Vec<_>, _) = (input.known.iter().map(case).collect(), translator.field(input));
            let is_text = input.input_type == InputType::Text;
            cases.push((String::new(), if is_text { translator.call(Function::Numeral, &[field]) } else { field }));
            translator.by_level(input, cases, false)
        }
        InputType::Flag => translator.dialect.count(&translator.field(input)),
        InputType::OneOf | InputType::AnyOf => translator.tabulated(input, portable_level),
    }
}
