//! How closely each `[observed]` column equals its term.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::Fit;
use crate::runs::joint::stack::Stack;
use crate::runs::run_set::Counter;
use crate::runs::selection::Selection;
use crate::stats;

/// A further measured column that the fit used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Observed {
    /// The term that it should equal.
    pub term: String,
    /// The runs in which it was fitted.
    pub runs: usize,
    /// The runs that have it and were left out: it or its term is zero, or it or the run's time is an outlier.
    pub left_out: usize,
    /// The term's mean relative error on the fit, which is no held-out score.
    pub error: Option<f64>,
}

pub(super) fn observed(
    fitter: &Fitter,
    fit: &Fit,
    stack: &Stack,
    kind: usize,
    trusted: &Selection,
) -> IndexMap<String, Observed> {
    let observed = |(index, Counter { column, term, values }): (usize, &Counter)| {
        let rows = stack.select(trusted, |row| (row.kind, row.counter) == (kind, Some(index)));
        let ratios = fitter.predict(&fit.values, &rows).into_iter().zip(rows.runs());
        let error = stats::mean(ratios.map(|(term, row)| (term / stack.input.runs.times[row] - 1.0).abs()));
        let left_out = values.iter().filter(|value| !value.is_nan()).count() - rows.len();
        (column.clone(), Observed { term: term.clone(), runs: rows.len(), left_out, error })
    };
    stack.parts[kind].input.runs.counters.iter().enumerate().map(observed).collect()
}
