//! The questions that are put to a card about a table.

use crate::question::{Set, ask};
use calibrate::{Finding, Predictions};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::card::Card;
use crate::fault;
use crate::reading::Reading;
use crate::table::Rows;
use crate::work::Call;

/// An answer's fields, the findings, and how many rows the filter left out.
type Answer = (String, String, usize);

fn answer(fields: &Value, predictions: &Predictions, further: &[Finding]) -> Answer {
    (fields.to_string(), fault::findings(&[&predictions.warnings, further].concat()), predictions.filtered())
}

#[pyfunction]
pub fn what_if(py: Python<'_>, card: &Card, rows: Rows, reading: &Reading, set: Set, call: Call) -> PyResult<Answer> {
    call.run(py, |watch| {
        let predictions = ask(card.card(), &rows, reading, (set, None), watch)?;
        let what_if = predictions.what_if();
        let mut fields = json!(what_if);
        fields["text"] = what_if.map(|what_if| what_if.to_string()).unwrap_or_default().into();
        Ok(answer(&fields, &predictions, &[]))
    })
}

#[pyfunction]
pub fn explain(py: Python<'_>, card: &Card, rows: Rows, reading: &Reading, set: Set, call: Call) -> PyResult<Answer> {
    call.run(py, |watch| {
        let predictions = ask(card.card(), &rows, reading, (set, None), watch)?;
        let explanation = predictions.explain(watch)?;
        let mut fields = json!(explanation);
        fields["text"] = explanation.to_string().into();
        Ok(answer(&fields, &predictions, &[]))
    })
}

#[pyfunction]
pub fn total(
    py: Python<'_>,
    card: &Card,
    rows: Rows,
    reading: &Reading,
    set: Set,
    weight: Option<String>,
    call: Call,
) -> PyResult<Answer> {
    call.run(py, |watch| {
        let predictions = ask(card.card(), &rows, reading, (set, weight), watch)?;
        let total = predictions.total()?;
        Ok(answer(&json!(total), &predictions, &total.warnings))
    })
}
