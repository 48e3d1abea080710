//! The model file of a stack. Its names for each kind's columns and terms start with that kind's number.

use std::fmt::Write;

use toml_edit::{Array, Key, Value};

use super::sharing::{Family, KindOfRuns, Meaning, family_of, meaning};
use crate::error::Result;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::parse::quote_name;
use crate::runs::model_edit::substituted;

/// The name of a kind's column or term.
pub(super) fn name_in_stack(kind: usize, name: &str) -> String {
    format!("{kind} {name}")
}

/// Its columns are each kind's in turn, then one of levels for each fitted family that has them, and last the row's choice
/// among the `outputs`. Those are a kind with one of its terms, or with none for its time.
pub(super) fn model(kinds: &[KindOfRuns], families: &[Family], outputs: &[(usize, Option<&str>)]) -> Result<Model> {
    let (mut columns, mut coefficients, mut terms) = (String::new(), String::new(), String::new());
    let line = |table: &mut String, name: &str, value: &dyn std::fmt::Display| {
        writeln!(table, "{} = {value}", Key::new(name)).expect("a string can be written to");
    };
    let renamed = |kind: usize, source: &str| Value::from(renamed(kinds, families, kind, source));
    for (kind, KindOfRuns { input, .. }) in kinds.iter().enumerate() {
        for column in &input.model.columns {
            let declared = match &column.kind {
                ColumnKind::OneOf(words) => format!("{{ one_of = {} }}", Array::from_iter(words)),
                ColumnKind::AnyOf(words) => format!("{{ any_of = {} }}", Array::from_iter(words)),
                ColumnKind::Text { .. } => "{ type = 'text' }".to_owned(),
                _ => "{}".to_owned(),
            };
            line(&mut columns, &name_in_stack(kind, &column.name), &declared);
        }
        for term in &input.model.terms {
            line(&mut terms, &name_in_stack(kind, &term.name), &renamed(kind, &term.formula.source));
        }
        line(&mut terms, &format!("time of {kind}"), &renamed(kind, &input.model.predict.source));
    }
    for Family { name, members, expression, .. } in families {
        let ((kind, index), levels) = (members[0], format!("level of {name}"));
        match expression {
            Some(source) => line(&mut terms, name, &renamed(kind, source)),
            None if kinds[kind].input.model.split_index(index).is_some() => {
                line(&mut columns, &levels, &"{ type = 'text' }");
                line(&mut coefficients, name, &format!("{{ prior = 1, per = {} }}", Value::from(levels)));
            }
            None => line(&mut coefficients, name, &"{ prior = 1 }"),
        }
    }
    line(&mut columns, "its output", &"{}");
    for (index, &(kind, term)) in outputs.iter().enumerate() {
        let own = quote_name(&term.map_or(format!("time of {kind}"), |term| name_in_stack(kind, term)));
        let choice = match index {
            0 => own,
            _ => format!("if(`its output` == {index}, {own}, `output up to {}`)", index - 1),
        };
        line(&mut terms, &format!("output up to {index}"), &Value::from(choice));
    }
    let text = format!(
        "name = 'joint'\nmeasured = 'its value'\nid = []\npredict = '`output up to {}`'\n\
         [columns]\n{columns}[coefficients]\n{coefficients}[terms]\n{terms}",
        outputs.len() - 1
    );
    Model::parse(&text, "the models together")
}

/// One of a kind's expressions, in the stack's names.
fn renamed(kinds: &[KindOfRuns], families: &[Family], kind: usize, source: &str) -> String {
    let of_family = |member| quote_name(&family_of(families, member).name);
    substituted(source, |name, _| {
        Some(match meaning(kinds, kind, name) {
            Some(Meaning::Coefficient(other, index)) => of_family((other, index)),
            Some(Meaning::Constant(value)) => format!("({value:e})"),
            _ => match kinds[kind].input.model.file.coefficients.get_index_of(name) {
                Some(index) => of_family((kind, index)),
                None => quote_name(&name_in_stack(kind, name)),
            },
        })
    })
}
