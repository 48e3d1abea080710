//! The calls that stand for a command each.

use std::ffi::OsString;

use std::time::Duration;

use calibrate::diff::Diff;
use calibrate::internal::{Inquiry, RunsSoFar, TextColumns};
use calibrate::suggest::Goal;
use calibrate::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use serde_json::json;

use crate::card::Card;
use crate::fault;
use crate::reading::Reading;
use crate::table::Rows;
use crate::work::Call;

#[pyfunction]
pub fn fit(
    py: Python<'_>,
    runs: Rows,
    name: Option<&str>,
    reading: &Reading,
    start: Option<&Card>,
    call: Call,
) -> PyResult<Card> {
    let start = start.map(Card::card);
    call.run(py, |watch| Card::fit(&reading.data_set(&runs, name, start)?, start, watch))
}

/// The data set's name, the count of its runs, and the findings.
#[pyfunction]
pub fn check(
    py: Python<'_>,
    runs: Rows,
    name: Option<&str>,
    reading: &Reading,
    call: Call,
) -> PyResult<(String, usize, String)> {
    call.run(py, |watch| {
        let data = reading.data_set(&runs, name, None)?;
        let findings = calibrate::audit(&data, &data.manifest().fit.settings(), watch)?;
        Ok((data.name().to_owned(), data.times().len(), fault::findings(&findings)))
    })
}

/// The proposal as JSON and in words, and its warnings.
#[pyfunction]
pub fn propose(
    py: Python<'_>,
    runs: Rows,
    name: Option<&str>,
    reading: &Reading,
    max_terms: usize,
    budget: Option<Duration>,
    call: Call,
) -> PyResult<(String, String, Vec<&'static str>)> {
    call.run(py, |watch| {
        let (data, mut options) = (reading.data_set(&runs, name, None)?, calibrate::propose::Options::default());
        (options.max_terms, options.budget) = (max_terms, budget);
        let proposal = calibrate::propose::propose(&data, &data.manifest().fit.settings(), &options, watch)?;
        Ok((json!(proposal).to_string(), proposal.describe(data.model(), max_terms), proposal.warnings()))
    })
}

/// The comparison as JSON, with its words in it, and its findings.
#[pyfunction]
pub fn diff(
    py: Python<'_>,
    old: &Card,
    new: &Card,
    on: Option<Rows>,
    tolerance: f64,
    reading: &Reading,
    call: Call,
) -> PyResult<(String, String)> {
    let (old, new) = (old.card(), new.card());
    call.run(py, |_| {
        let (diff, flags) = (Diff::new(old, new, tolerance)?, reading.manifest_beside(&[])?);
        let diff = match on {
            Some(Rows::File(path)) => diff.with_winners_in(old, new, &[path], &flags)?,
            Some(rows) => diff.with_winners_among(old, new, &[rows.table()?], &Default::default(), &flags)?,
            None => diff,
        };
        let diff = diff.judged()?;
        let mut fields = json!(diff);
        fields["equivalent"] = diff.is_equivalent().into();
        (fields["text"], fields["markdown"]) = (diff.to_string().into(), diff.to_markdown().into());
        Ok((fields.to_string(), fault::findings(&diff.warnings)))
    })
}

/// The chosen rows with their reasons, any cells that were read from a file, and notes.
type Suggested = (Vec<(usize, String)>, Option<TextColumns>, Vec<String>);

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn suggest(
    py: Python<'_>,
    candidates: Rows,
    runs: Option<Rows>,
    card: Option<&Card>,
    start: Option<&Card>,
    goal: &str,
    count: usize,
    reading: &Reading,
    call: Call,
) -> PyResult<Suggested> {
    call.run(py, |watch| {
        let runs = runs.as_ref().map(|runs| match runs.path() {
            Some(path) => reading.sources(path).map(|sources| RunsSoFar::Files(path, sources)),
            None => runs.table().map(RunsSoFar::Table),
        });
        let inquiry = Inquiry {
            goal: goal_named(goal)?,
            card: card.map(Card::card),
            start: start.map(Card::card),
            candidates: candidates.table()?,
            candidates_path: candidates.path(),
            runs: runs.transpose()?,
            count,
            flags: &reading.flags,
            manifest: reading.manifest.as_deref(),
        };
        let chosen = inquiry.answer(watch)?;
        let rows = chosen.rows().iter().map(|chosen| (chosen.row, chosen.reason.clone())).collect();
        Ok((rows, candidates.path().map(|_| chosen.own_cells()).transpose()?, chosen.notes))
    })
}

pub fn goal_named(name: &str) -> Result<Goal> {
    serde_json::from_value(name.to_lowercase().into()).map_err(|_| {
        Error::new(ErrorKind::Usage, format!("`{name}` is no goal")).with_remedy("Choose \"card\" or \"best\".")
    })
}

/// Each built-in model's name and text.
#[pyfunction]
pub fn models(py: Python<'_>) -> PyResult<Vec<(&'static str, String)>> {
    let named = |name| Ok((name, calibrate::internal::models::built_in(name)?.text().to_owned()));
    Call::BRIEF.run(py, |_| calibrate::internal::models::names().map(named).collect())
}

/// Runs the `calibrate` command, and returns its exit status.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    drop(std::panic::take_hook());
    // As a Rust program's own status after a panic.
    py.detach(|| std::panic::catch_unwind(|| calibrate::cmd::run(arguments)).unwrap_or(101))
}
