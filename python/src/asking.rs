//! The questions that are put to a card about a table.

use std::path::PathBuf;

use calibrate::{Finding, Grid, Listing, Predictions, Question, Subject, Sweep};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::added::{Added, arrays};
use crate::card::Card;
use crate::fault;
use crate::question::{Set, ask, posed};
use crate::reading::Reading;
use crate::table::Rows;
use crate::work::Call;

/// An answer's fields, the findings, and how many rows the filter left out.
type Answer = (String, String, usize);

/// What is set, and the column of weights.
type Asked = (Set, Option<String>);

/// A table's columns, the range of those that copy the caller's cells, the findings, and how many rows the filter left out.
type Listed<'py> = (Added<'py>, (usize, usize), String, usize);

fn listed<'py>(py: Python<'py>, table: Listing, findings: &[Finding], filtered: usize) -> PyResult<Listed<'py>> {
    Ok((arrays(py, table.columns)?, (table.copied.start, table.copied.end), fault::findings(findings), filtered))
}

fn answer(fields: &Value, predictions: &Predictions, further: &[Finding]) -> Answer {
    (fields.to_string(), fault::findings(&[&predictions.warnings, further].concat()), predictions.filtered())
}

#[pyfunction]
pub fn what_if(py: Python<'_>, card: &Card, rows: Rows, reading: &Reading, set: Set, call: Call) -> PyResult<Answer> {
    call.run(py, |watch| {
        let predictions = ask(card.card(), &rows, reading, (set, Question::default()), watch)?;
        let what_if = predictions.what_if();
        let mut fields = json!(what_if);
        fields["text"] = what_if.map(|what_if| what_if.to_string()).unwrap_or_default().into();
        Ok(answer(&fields, &predictions, &[]))
    })
}

#[pyfunction]
pub fn explain(py: Python<'_>, card: &Card, rows: Rows, reading: &Reading, set: Set, call: Call) -> PyResult<Answer> {
    call.run(py, |watch| {
        let predictions = ask(card.card(), &rows, reading, (set, Question::default()), watch)?;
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
        let predictions = ask(card.card(), &rows, reading, (set, Question::for_totals(weight)), watch)?;
        let total = predictions.total()?;
        Ok(answer(&json!(total), &predictions, &total.warnings))
    })
}

#[pyfunction]
pub fn totals<'py>(
    py: Python<'py>,
    card: &Card,
    rows: Rows,
    reading: &Reading,
    asked: Asked,
    by: &str,
    call: Call,
) -> PyResult<Listed<'py>> {
    let (table, findings, filtered) = call.run(py, |watch| {
        let predictions = ask(card.card(), &rows, reading, (asked.0, Question::for_totals(asked.1)), watch)?;
        let totals = predictions.totals_by(by)?;
        Ok((totals.table(), [&predictions.warnings[..], &totals.warnings].concat(), predictions.filtered()))
    })?;
    listed(py, table, &findings, filtered)
}

/// The names with their lists of values, whether to total, by which column, and where to save the plot.
type Swept = (Set, bool, Option<String>, Option<PathBuf>);

/// The table, and the plot.
#[pyfunction]
pub fn sweep<'py>(
    py: Python<'py>,
    card: &Card,
    rows: Rows,
    reading: &Reading,
    asked: Asked,
    swept: Swept,
    call: Call,
) -> PyResult<(Listed<'py>, String)> {
    let ((set, weight), (lists, total, by, plot)) = (asked, swept);
    let question = if total { Question::for_totals(weight) } else { Question::default() };
    let (table, svg, sweep) = call.run(py, |watch| {
        let (grid, (flags, question)) = (Grid::new(&lists)?, posed(reading, (set, question)));
        plot.as_deref().map_or(Ok(()), Sweep::check_plot_path)?;
        let sweep = card.card().sweep(&rows.table()?, &flags, &question, &grid, &Subject::of(total, by), watch)?;
        plot.map_or(Ok(()), |path| sweep.save_plot(&path))?;
        Ok((sweep.table(), sweep.plot(), sweep))
    })?;
    Ok((listed(py, table, &sweep.warnings, sweep.filtered)?, svg))
}
