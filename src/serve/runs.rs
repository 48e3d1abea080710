//! The routes of data sets.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::body::TableText;
use super::folder::{self, Set};
use super::problem::{Problem, blocking};
use super::receipt::Receipt;
use super::store::Store;
use super::wording::warning_headers;
use crate::card::fields::CardVerdict;

/// Whether a card holds every run that was accepted.
#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Freshness {
    Current,
    Refitting,
    Failed,
}

impl Freshness {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Refitting => "refitting",
            Self::Failed => "failed",
        }
    }

    pub fn of(state: &folder::State, set: &Set) -> Self {
        // A failure stands until a refit succeeds, or a steady stream would hide it.
        match (&set.failure, state.settled < state.version) {
            (Some(_), _) => Self::Failed,
            (None, true) => Self::Refitting,
            (None, false) => Self::Current,
        }
    }
}

/// A data set, and the state of its card.
#[derive(Serialize, ToSchema)]
pub(super) struct Listed {
    /// Its name.
    name: String,
    /// Its model, once it has a table; null where it has several kinds of runs.
    model: Option<String>,
    /// The kinds of runs in the card that is served, if that is joint.
    kinds: Vec<String>,
    /// The rows stored, counted as a card's `runs.read`.
    runs: usize,
    /// The rows that the card which is served holds; null without one.
    card_runs: Option<usize>,
    /// The verdict on that card; null without one.
    verdict: Option<CardVerdict>,
    status: Freshness,
    /// Why the last refit failed, if it did.
    failure: Option<Problem>,
    /// The cards made since the server started.
    refits: u64,
    /// Names any files in its folder that look like tables and are not read.
    warnings: Vec<String>,
}

/// Store a batch of runs
///
/// Creates the data set if it is new. The whole batch is checked, and all of it is stored or none.
#[utoipa::path(
    post,
    path = "/v1/datasets/{name}/runs",
    params(
        ("name" = String, Path, description = "The data set"),
        ("Idempotency-Key" = Option<String>, Header, description = "A retry with the same key stores nothing twice"),
    ),
    request_body(content((String = "text/csv"), (String = "application/x-ndjson"), (Vec<Object> = "application/json"))),
    responses(
        (status = 201, description = "The runs are on disk", body = Receipt),
        (status = 200, description = "An earlier request with this key stored them", body = Receipt),
        (status = 400, description = "A bad name, or a batch that cannot join the data set", body = Problem),
        (status = 409, description = "The key was used with another body, the name is taken, or the stored files are in the way", body = Problem),
        (status = 507, description = "The runs could not be written", body = Problem),
    )
)]
pub(super) async fn post_runs(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    text: TableText,
) -> Result<Response, Problem> {
    let key = headers.get("idempotency-key").map(|key| key.as_bytes().to_vec());
    if key.as_ref().is_some_and(Vec::is_empty) {
        let remedy = "Give each batch a key of its own, or leave the header out.";
        return Err(Problem::new(StatusCode::BAD_REQUEST, "the `Idempotency-Key` is empty", remedy));
    }
    let receipt = blocking(move || store.post(&name, key.as_deref(), &text)).await?;
    let status = if receipt.replayed { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, warning_headers(receipt.warnings.iter().cloned()), Json(receipt)).into_response())
}

/// List the data sets
#[utoipa::path(get, path = "/v1/datasets", responses((status = 200, description = "Each data set", body = [Listed])))]
pub(super) async fn list_datasets(State(store): State<Arc<Store>>) -> Json<Vec<Listed>> {
    let mut all = Vec::new();
    for folder in store.folders().iter().filter(|folder| folder.path.exists()) {
        let state = folder.state.borrow();
        all.extend(state.sets.iter().map(|(name, set)| Listed {
            name: name.clone(),
            model: set.model.clone(),
            kinds: set.card().iter().flat_map(|passed| passed.card.kinds.keys()).cloned().collect(),
            runs: set.rows,
            card_runs: set.card().map(|passed| passed.card.sum_over_kinds(|runs| runs.read)),
            verdict: set.card().map(|passed| passed.card.verdict.clone()),
            status: Freshness::of(&state, set),
            failure: set.failure.clone().map(Problem::conflict),
            refits: set.refits,
            warnings: Vec::from_iter(state.warning.clone()),
        }));
    }
    Json(all)
}
