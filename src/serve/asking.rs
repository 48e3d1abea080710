//! The routes that put a table to a card, as `predict` and `explain` do.

use std::io::{self, Write};
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::answer;
use super::body::TableText;
use super::cards::{Latest, format_of};
use super::media::Format;
use super::problem::{Problem, blocking};
use super::setting::{Setting, WithSet};
use super::store::Store;
use crate::error::{Error, Result};
use crate::judge::finding::Finding;
use crate::predict::predictions::Predictions;
use crate::predict::question::Question;
use crate::read::manifest::Manifest;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Predicting {
    /// The kind of runs that the rows are, where the table fits several of a joint card's.
    kind: Option<String>,
    /// Keep only each group's winner.
    best: Option<bool>,
    /// Keep only this many of each group's fastest rows.
    #[param(value_type = Option<usize>, minimum = 1)]
    top: Option<std::num::NonZeroUsize>,
    /// Price and rank only the rows for which this expression holds.
    #[serde(rename = "where")]
    filter: Option<String>,
    /// Add a column for every term.
    terms: Option<bool>,
    /// Answer in JSON, in which the table's own values have their types.
    typed: Option<bool>,
    /// Answer with one sum over each group's winner, and its interval.
    total: Option<bool>,
    /// The column that says how many times each group counts in the total.
    weight: Option<String>,
    /// Answer with one total for each value of this column.
    by: Option<String>,
    /// The answer's format; by default what `Accept` names, or else that of the request.
    #[param(inline)]
    format: Option<Format>,
    /// As for the card.
    wait: Option<f64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Explaining {
    /// As for predictions.
    kind: Option<String>,
    /// As for predictions.
    #[serde(rename = "where")]
    filter: Option<String>,
    /// As for the card.
    wait: Option<f64>,
}

impl Predicting {
    /// Refuses a parameter that the answer would ignore, as the command does.
    fn check(&self) -> Result<()> {
        let shapes_rows = self.top.is_some() || self.terms == Some(true) || self.typed == Some(true);
        match self.total == Some(true) {
            true if shapes_rows => Err(Error::usage("a total has no rows, so `top`, `terms` and `typed` have no use")
                .with_remedy("Leave them out.")),
            false if self.weight.is_some() || self.by.is_some() => {
                Err(Error::usage("`weight` and `by` apply only to a total").with_remedy("Add `total=true`."))
            }
            _ => Ok(()),
        }
    }

    /// The answer's body, and its warnings beyond those of the `predictions`.
    fn answer(&self, predictions: &mut Predictions, format: Format) -> Result<(Vec<u8>, Vec<Finding>), Problem> {
        if let Some(column) = &self.by {
            let totals = predictions.totals_by(column)?;
            let body = answer::written(|body| match format {
                Format::Csv => totals.table().write_csv(body),
                Format::Json => totals.table().write_json(body),
            });
            return Ok((body?, totals.warnings));
        }
        if self.total == Some(true) {
            let total = predictions.total()?;
            let body = answer::written(|body| match format {
                Format::Csv => total.write_csv(body),
                Format::Json => write_object(body, &total),
            });
            return Ok((body?, total.warnings));
        }
        let (best, terms) = (self.best == Some(true), self.terms == Some(true));
        best.then_some(std::num::NonZeroUsize::MIN).or(self.top).inspect(|&count| predictions.keep_top(count));
        let body = answer::written(|body| match format {
            Format::Csv => predictions.write_csv(body, best, terms),
            Format::Json if self.typed == Some(true) => predictions.write_typed_json(body, best, terms),
            Format::Json => predictions.write_json(body, best, terms),
        });
        Ok((body?, Vec::new()))
    }
}

/// The rows are joined as the data set's runs are. Those of a chip that it does not list may bring their own data sheet.
fn ask(latest: &Latest, text: TableText, question: &Question) -> Result<Predictions, Problem> {
    let (table, mut joining) = (Arc::new(text.table()?), Manifest::default());
    joining.join = latest.folder.manifest().map(|manifest| manifest.join).unwrap_or_default();
    let ask_with = |flags: &Manifest| latest.passed.card.ask(&table, flags, question, &());
    match ask_with(&joining) {
        Err(error) if !joining.join.is_empty() => Ok(ask_with(&Manifest::default()).or(Err(error))?),
        answer => Ok(answer?),
    }
}

fn write_object(mut body: impl Write, object: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut body, object)?;
    writeln!(body)
}

fn worded(findings: &[Finding]) -> impl Iterator<Item = String> {
    findings.iter().map(|finding| format!("{}: {}", finding.kind, finding.message))
}

/// Price and rank rows, or add up their winners
///
/// As `calibrate predict` does. Each warning is a `Calibrate-Warning` header.
#[utoipa::path(
    post,
    path = "/v1/cards/{name}/predict",
    params(("name" = String, Path, description = "The data set"), Predicting, Setting),
    request_body(content((String = "text/csv"), (String = "application/x-ndjson"), (Vec<Object> = "application/json"))),
    responses(
        (status = 200, description = "Every row, with its prediction, or a row for each total. In JSON, a total without `by` is one object", content((String = "text/csv"), (Value = "application/json"))),
        (status = 400, description = "A bad table or parameter", body = Problem),
        (status = 404, description = "No such data set, or no card yet", body = Problem),
        (status = 406, description = "`Accept` rules out both CSV and JSON", body = Problem),
        (status = 409, description = "The refit failed, as for the card; or the stored runs cannot be read", body = Problem),
        (status = 503, description = "The wait ran out, or too many are waiting", body = Problem),
    )
)]
pub(super) async fn predict(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
    WithSet(query, set): WithSet<Predicting>,
    headers: HeaderMap,
    text: TableText,
) -> Result<Response, Problem> {
    query.check()?;
    let latest = Latest::of(&store, &name, query.wait).await?;
    let format = format_of(query.format, &headers, query.typed == Some(true))?;
    blocking(move || {
        let (kind, filter, weight) = (query.kind.clone(), query.filter.clone(), query.weight.clone());
        let question = if query.total == Some(true) { Question::for_totals(weight) } else { Question::default() };
        let mut predictions = ask(&latest, text, &Question { kind, filter, set, ..question })?;
        let (body, doubts) = query.answer(&mut predictions, format)?;
        // Only the first few are sent, and what a total leaves out matters most.
        Ok(latest.rows(format, body, worded(&doubts).chain(worded(&predictions.warnings))))
    })
    .await
}

/// Set each group's winner against its runner-up
///
/// As `calibrate explain --json` does.
#[utoipa::path(
    post,
    path = "/v1/cards/{name}/explain",
    params(("name" = String, Path, description = "The data set"), Explaining, Setting),
    request_body(content((String = "text/csv"), (String = "application/x-ndjson"), (Vec<Object> = "application/json"))),
    responses(
        (status = 200, description = "The two rows of each group, term by term, and how sure the choice is", body = Object),
        (status = 400, description = "A bad table or parameter", body = Problem),
        (status = 404, description = "No such data set, or no card yet", body = Problem),
        (status = 409, description = "The refit failed, as for the card", body = Problem),
        (status = 503, description = "The wait ran out, or too many are waiting", body = Problem),
    )
)]
pub(super) async fn explain(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
    WithSet(Explaining { kind, filter, wait }, set): WithSet<Explaining>,
    text: TableText,
) -> Result<Response, Problem> {
    let latest = Latest::of(&store, &name, wait).await?;
    blocking(move || {
        let predictions = ask(&latest, text, &Question { kind, filter, set, ..Question::default() })?;
        let explanation = predictions.explain(&())?;
        let body = answer::written(|body| write_object(body, &explanation))?;
        Ok(latest.rows(Format::Json, body, worded(&predictions.warnings)))
    })
    .await
}
