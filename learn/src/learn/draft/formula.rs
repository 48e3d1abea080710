//! Turns columns into the factors of a search, and its terms into a model.

use super::search::{Quantity, search};
use crate::error::Result;
use crate::learn::products::{Powers, length};
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::parse::quote_name;
use crate::runs::fit_input::FitInput;
use crate::runs::outline::Outline;
use crate::text;

/// A formula is drafted on about this many runs.
const MOST_RUNS: usize = 1500;
/// Where the search finds no constant, it starts at this share of the least time, so that every row has a time.
const LEAST_CONSTANT: f64 = 0.01;

/// The outline's model with a formula for the runs of `input`, whose own model is another of that outline.
pub fn draft(outline: &Outline, input: &FitInput) -> Result<Model> {
    let all = &input.runs;
    let runs: Vec<_> = (0..all.len()).step_by(all.len().div_ceil(MOST_RUNS) | 1).collect();
    let (mut spellings, mut quantities) = (Vec::new(), Vec::new());
    for (column, (declared, values)) in input.model.columns.iter().zip(&all.frame.values).enumerate() {
        let (name, least) = (quote_name(&declared.name), values.iter().copied().fold(f64::MAX, f64::min));
        let values: Vec<_> = runs.iter().map(|&run| values[run]).collect();
        if declared.kind != ColumnKind::Number || least < 0.0 || values.iter().all(|&value| value == values[0]) {
            continue;
        }
        // A size of zero may stand for a dimension that is absent, which multiplies nothing.
        if least == 0.0 && values.iter().all(|value| value.fract() == 0.0) && values.iter().any(|&value| value > 1.0) {
            spellings.push(format!("max({name}, 1)"));
            quantities.push(Quantity {
                values: values.iter().map(|value| value.max(1.0)).collect(),
                may_divide: true,
                column,
            });
        }
        spellings.push(name);
        quantities.push(Quantity { values, may_divide: least > 0.0, column });
    }
    let times: Vec<_> = runs.iter().map(|&run| all.times[run]).collect();
    let (constant, terms): (Vec<_>, Vec<_>) =
        search(&quantities, &times).into_iter().partition(|(powers, _)| length(powers) == 0);
    let spelled =
        |(powers, value): (Powers, f64)| (text::monomial(spellings.iter().map(String::as_str).zip(powers)), value);
    let constant = constant.first().map_or(LEAST_CONSTANT * all.time_range(&runs).0, |&(_, value)| value);
    outline.model(constant, &terms.into_iter().map(spelled).collect::<Vec<_>>())
}
