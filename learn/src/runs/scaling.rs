//! Writes a model's `scales` into its formula, for tables that have a chip's columns.
//!
//! A coefficient is multiplied by its expression over that expression's median among the runs' chips. So it keeps its unit and
//! its prior, and on one chip its value.

use indexmap::IndexSet;

use super::chips::by_chip;
use super::model_edit::{ModelEdit, substituted};
use super::run_set::RunSet;
use super::selection::Selection;
use crate::error::Result;
use crate::model::definition::Model;
use crate::model::expr::Expr;
use crate::model::parse::parse_expression;
use crate::stats;

/// Each coefficient that has `scales`, with their text and expression.
fn scaled(model: &Model) -> impl Iterator<Item = (&str, &str, Expr)> {
    model.file.coefficients.iter().filter_map(|(name, declared)| {
        let source = declared.scales.as_deref()?;
        Some((name.as_str(), source, parse_expression(source).ok()?))
    })
}

/// The columns that only `scales` name.
pub fn optional_columns(model: &Model) -> Vec<String> {
    let names = scaled(model).flat_map(|(.., expr)| Vec::from_iter(expr.names().map(str::to_owned)));
    IndexSet::<String>::from_iter(names).into_iter().filter(|name| model.column(name).is_none()).collect()
}

/// The model that also reads these of its [`optional_columns`].
pub fn reading(model: &Model, columns: &[String]) -> Result<Model> {
    let mut edit = ModelEdit::new(model);
    columns.iter().for_each(|name| edit.declare("columns", name, [("type", "number".into())]));
    edit.finish()
}

/// The model for the chips of these runs, which were read with the `added` optional columns.
pub fn for_chips(model: Model, added: &[String], runs: &RunSet) -> Result<Model> {
    if !model.has_formula() || (added.is_empty() && model.chip.is_none()) {
        return Ok(model);
    }
    let mut edit = ModelEdit::new(&model);
    for (name, source, expr) in scaled(&model) {
        if !expr.names().any(|name| model.column(name).is_some()) {
            continue;
        }
        let source = substituted(source, |name, _| model.column(name).is_none().then(|| "1".to_owned()));
        let values = model.evaluate(&parse_expression(&source).expect("it parsed before"), &[], &runs.frame);
        let mut values = stats::sorted_by(values.into_iter().filter(|value| value.is_normal()), |&value| value);
        values.dedup();
        edit.multiply(name, &format!("(({source}) / {:e})", values.get(values.len() / 2).unwrap_or(&1.0)));
        edit.remove(&["coefficients", name, "scales"]);
    }
    // Rows to price are of the same chip, unless they say otherwise.
    for (name, values) in added.iter().filter_map(|name| Some((name, &runs.row_values()[model.column(name)?]))) {
        if values.iter().all(|&value| value == values[0]) {
            edit.declare("columns", name, [("default", values[0].into())]);
        }
    }
    // Each of these figures is one number, and a family has none.
    if by_chip(&model, runs, &Selection::all(runs)).len() > 1 {
        edit.remove(&["hardware", "matrix_rates"]);
        edit.remove(&["hardware", "streams"]);
    }
    edit.finish()
}
