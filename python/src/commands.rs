//! The calls that stand for a command each.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use calibrate::diff::Diff;
use calibrate::drift::Build;
use calibrate::internal::{Inquiry, RunsSoFar, TextColumns};
use calibrate::suggest::Aim;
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
    runs: Vec<Rows>,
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
    runs: Vec<Rows>,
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
#[expect(clippy::too_many_arguments)]
pub fn propose(
    py: Python<'_>,
    runs: Vec<Rows>,
    name: Option<&str>,
    kind: Option<&str>,
    reading: &Reading,
    max_terms: usize,
    budget: Option<Duration>,
    call: Call,
) -> PyResult<(String, String, Vec<&'static str>)> {
    call.run(py, |watch| {
        let (data, mut options) = (reading.data_set(&runs, name, None)?, calibrate::propose::Options::default());
        (options.max_terms, options.budget) = (max_terms, budget);
        let data = calibrate::propose::kind_of(&data, kind)?;
        let proposal = calibrate::propose::propose(data, &data.manifest().fit.settings(), &options, watch)?;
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
        Ok((described(&diff).to_string(), fault::findings(&diff.warnings)))
    })
}

fn described(diff: &Diff) -> serde_json::Value {
    let mut fields = json!(diff);
    fields["equivalent"] = diff.is_equivalent().into();
    (fields["text"], fields["markdown"]) = (diff.to_string().into(), diff.to_markdown().into());
    fields["kinds"] = diff.kinds.iter().map(|(name, own)| (name.clone(), described(own))).collect();
    fields
}

/// What moved, as JSON, in words and as a plot.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn drift(
    py: Python<'_>,
    builds: Vec<(String, Vec<Rows>)>,
    reading: &Reading,
    tolerance: f64,
    start: Option<&Card>,
    fits: PathBuf,
    reports: Option<PathBuf>,
    call: Call,
) -> PyResult<(String, String, String)> {
    call.run(py, |watch| {
        let (flags, mut options) = (reading.flags_from(start.map(Card::card)), calibrate::drift::Options::default());
        (options.tolerance, options.start) = (tolerance, start.map(|start| start.card().clone()));
        let skip = [&*fits, reports.as_deref().unwrap_or(Path::new("reports"))];
        let build = |(name, runs): &(String, Vec<Rows>)| match &runs[..] {
            [Rows::File(path)] => Ok(Build::read(path, &skip, reading.manifest.as_deref(), &flags)?.renamed(name)),
            _ => {
                let mut found = reading.in_memory(name, runs, &flags)?.into_iter();
                let first = Build::new(name, found.next().expect("a table gives a data set"));
                Ok(found.fold(first, |build, data| build.with("", data)))
            }
        };
        let drift = calibrate::drift::drift(&builds.iter().map(build).collect::<Result<Vec<_>>>()?, &options, watch)?;
        reports.as_ref().map(|folder| drift.publish(folder)).transpose()?;
        Ok((json!(drift).to_string(), drift.to_string(), drift.plot()))
    })
}

/// What was written, as JSON and in words.
#[pyfunction]
pub fn apply(py: Python<'_>, card: &Card, paths: Vec<PathBuf>, check: bool, all: bool) -> PyResult<(String, String)> {
    let mut options = calibrate::apply::Options::default();
    (options.check, options.all) = (check, all);
    let applied = Call::BRIEF.run(py, |_| calibrate::apply::apply(card.card(), &paths, &options))?;
    Ok((json!(applied).to_string(), applied.to_string()))
}

/// The chosen rows, the columns that are added to them, any cells that were read from a file, and notes.
type Suggested = (Vec<usize>, TextColumns, Option<TextColumns>, Vec<String>);

/// The arguments `goal`, `for_` and `precision`.
pub type Aimed = (String, Vec<String>, Option<f64>);

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn suggest(
    py: Python<'_>,
    candidates: Rows,
    runs: Option<Rows>,
    card: Option<&Card>,
    start: Option<&Card>,
    kind: Option<&str>,
    aim: Aimed,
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
            kind,
            aim: aim_of(aim)?,
            card: card.map(Card::card),
            start: start.map(Card::card),
            candidates: candidates.table()?,
            candidates_path: candidates.path(),
            runs: runs.transpose()?,
            count,
            flags: &reading.flags,
            manifest: reading.manifest.as_deref(),
        };
        let has_constants = inquiry.aim.settles();
        let chosen = inquiry.answer(watch)?;
        let rows = chosen.rows();
        let mut added = vec![("reason".to_owned(), rows.iter().map(|row| row.reason.clone()).collect())];
        let constants = rows.iter().map(|row| row.constant.clone().unwrap_or_default());
        added.extend(has_constants.then(|| ("constant".to_owned(), constants.collect())));
        let cells = candidates.path().map(|_| chosen.own_cells()).transpose()?;
        Ok((rows.iter().map(|row| row.row).collect(), added, cells, chosen.notes))
    })
}

pub fn aim_of((goal, constants, precision): Aimed) -> Result<Aim> {
    let goal = serde_json::from_value(goal.to_lowercase().into()).map_err(|_| {
        Error::new(ErrorKind::Usage, format!("`{goal}` is no goal")).with_remedy("Choose \"card\" or \"best\".")
    })?;
    Aim::new(goal, &constants, precision)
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
