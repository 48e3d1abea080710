//! The routes of cards: fetching one, and asking it for suggestions.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH, VARY};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::answer;
use super::body::TableText;
use super::folder::Folder;
use super::media::{self, Format};
use super::passed::Passed;
use super::problem::{Problem, blocking};
use super::runs::Freshness;
use super::store::{self, Store};
use super::wording::warning_headers;
use crate::error::{Error, Result};
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::suggest::{self, Goal};

/// The longest `?wait`, in seconds.
const LONGEST_WAIT: f64 = 3600.0;
/// How long a request may still wait for a card once the server is told to stop.
const LAST_WAIT: Duration = Duration::from_secs(10);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Fetching {
    /// Wait up to this many seconds for a card that holds every run accepted so far.
    wait: Option<f64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Suggesting {
    /// As for predictions.
    kind: Option<String>,
    /// How many rows to choose (default 10).
    #[param(value_type = Option<usize>, minimum = 1)]
    n: Option<std::num::NonZeroUsize>,
    /// What to choose them for (default `card`).
    #[param(inline)]
    goal: Option<Goal>,
    /// As for predictions.
    #[param(inline)]
    format: Option<Format>,
    /// As for the card.
    wait: Option<f64>,
}

/// The format that the query names, or else that `Accept` prefers, or else the request's own.
pub(super) fn format_of(named: Option<Format>, headers: &HeaderMap, is_typed: bool) -> Result<Format, Problem> {
    let usual = if is_typed || media::is_json(headers) { Format::Json } else { Format::Csv };
    match named.map_or_else(|| Format::negotiated(headers, usual), Ok)? {
        Format::Csv if is_typed => {
            Err(Problem::new(StatusCode::BAD_REQUEST, "CSV has no types", "Leave out `typed`, or ask for JSON."))
        }
        format => Ok(format),
    }
}

/// A data set's last card that passed.
pub(super) struct Latest {
    pub folder: Arc<Folder>,
    pub passed: Arc<Passed>,
    freshness: Freshness,
    /// Why it is not the card of the runs that are stored now, if their refit failed.
    pub caveat: Option<String>,
}

impl Latest {
    /// With `wait`, it is a card that holds every run accepted so far, or an error.
    pub async fn of(store: &Store, name: &str, wait: Option<f64>) -> Result<Self, Problem> {
        let folder = store.folder_of(name)?;
        if let Some(seconds) = wait {
            settle(store, &folder, seconds).await?;
        }
        Self::in_folder(folder, name, wait.is_some())
    }

    pub fn in_folder(folder: Arc<Folder>, name: &str, must_be_current: bool) -> Result<Self, Problem> {
        let (set, freshness) = {
            let state = folder.state.borrow();
            let set = state.sets.get(name).ok_or_else(|| store::unknown(name))?;
            (set.clone(), Freshness::of(&state, set))
        };
        let caveat = set.failure.as_ref().map(|failure| {
            format!("This is the last card that passed. The refit since then failed: {}", failure.message())
        });
        match (set.card().filter(|_| !must_be_current || caveat.is_none()), set.refusal()) {
            (Some(passed), _) => Ok(Self { folder, passed: passed.clone(), freshness, caveat }),
            (None, Some(why)) => Err(Problem::conflict(why.clone())),
            (None, None) => {
                let message = format!("`{name}` has no card yet");
                Err(Problem::new(StatusCode::NOT_FOUND, message, "Add `?wait=60` to wait for its first fit."))
            }
        }
    }

    /// An answer that comes of this card, with its status, and with what a command would print as warnings.
    pub fn answer(&self, warnings: impl Iterator<Item = String>, body: impl IntoResponse) -> Response {
        let status = [("calibrate-status", self.freshness.as_str())];
        (status, warning_headers(self.caveat.clone().into_iter().chain(warnings)), body).into_response()
    }

    pub fn rows(&self, format: Format, rows: Vec<u8>, warnings: impl Iterator<Item = String>) -> Response {
        self.answer(warnings, ([(CONTENT_TYPE, format.content_type()), (VARY, "Accept")], rows))
    }

    /// The runs of one `kind` as they are on disk now, which may be more than the card holds.
    fn runs(&self, store: &Store, kind: &str) -> Result<DataSet> {
        let (source, flags) = (self.folder.source()?, &store.options.flags);
        if self.folder.is_joint() {
            let all = source.load(flags)?.pop().transpose()?;
            let own = all.iter().flat_map(DataSet::kinds).find(|&(name, _)| name == kind).map(|(_, own)| own.clone());
            return own.ok_or_else(|| Error::data(format!("no runs of `{kind}` are left")).with_remedy("Post some."));
        }
        let manifest = source.manifest(flags)?;
        self.passed.card.runs_in(&[source], Some(manifest), flags)
    }
}

/// Waits until a refit of everything accepted so far has ended, well or not.
async fn settle(store: &Store, folder: &Folder, seconds: f64) -> Result<(), Problem> {
    if !(0.0..=LONGEST_WAIT).contains(&seconds) {
        let remedy = format!("Give a number of seconds from 0 to {LONGEST_WAIT}.");
        return Err(Problem::new(StatusCode::BAD_REQUEST, format!("`wait` is {seconds}"), remedy));
    }
    let mut state = folder.state.subscribe();
    let wanted = state.borrow().version;
    let settled = async { drop(state.wait_for(|state| state.settled >= wanted).await) };
    let place = store.waiting_places.try_acquire();
    let message = tokio::select! {
        biased;
        () = settled => return Ok(()),
        () = async {}, if place.is_err() => "too many requests are waiting for cards",
        () = tokio::time::sleep(Duration::from_secs_f64(seconds)) => "the refit did not end in time",
        () = store.stopped_for(LAST_WAIT) => "the server is stopping",
    };
    let remedy = "Ask again, or leave out `wait` to take the last card that passed.";
    Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, message, remedy))
}

/// Get the last card that passed
///
/// The header `Calibrate-Status` says whether it is `current`, `refitting` or `failed`.
#[utoipa::path(
    get,
    path = "/v1/cards/{name}",
    params(
        ("name" = String, Path, description = "The data set"),
        ("If-None-Match" = Option<String>, Header, description = "The ETag of a card that the client has"),
        Fetching,
    ),
    responses(
        (status = 200, description = "The card, as `calibrate schema card` describes it", body = Object, headers(("ETag" = String))),
        (status = 304, description = "The client has this card"),
        (status = 404, description = "No such data set, or no card yet", body = Problem),
        (status = 409, description = "The refit failed or did not pass the gate, and `wait` was given or no card that passed is left", body = Problem),
        (status = 503, description = "The wait ran out, or too many are waiting", body = Problem),
    )
)]
pub(super) async fn get_card(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
    Query(query): Query<Fetching>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let latest = Latest::of(&store, &name, query.wait).await?;
    let Passed { json, etag, .. } = &*latest.passed;
    let held = headers.get_all(IF_NONE_MATCH).into_iter().filter_map(|tags| tags.to_str().ok());
    let is_held = held
        .flat_map(|tags| tags.split(','))
        .any(|tag| ["*", etag.as_str()].contains(&tag.trim().trim_start_matches("W/")));
    let caching = [(ETAG, etag.as_str()), (CACHE_CONTROL, "no-cache")];
    let body = match is_held {
        true => (StatusCode::NOT_MODIFIED, caching).into_response(),
        false => (caching, [(CONTENT_TYPE, Format::Json.content_type())], json.clone()).into_response(),
    };
    Ok(latest.answer(std::iter::empty(), body))
}

/// Take the fit of the stored runs as it is
///
/// It replaces the last card even if it is much worse, or predicts other times. It must still pass the gate.
#[utoipa::path(
    post,
    path = "/v1/cards/{name}/accept",
    params(("name" = String, Path, description = "The data set")),
    responses(
        (status = 202, description = "The data set will be refitted; `?wait` gives its card"),
        (status = 404, description = "No such data set", body = Problem),
    )
)]
pub(super) async fn accept(State(store): State<Arc<Store>>, Path(name): Path<String>) -> Result<StatusCode, Problem> {
    blocking(move || {
        store.folder_of(&name)?.accept(&name);
        Ok(StatusCode::ACCEPTED)
    })
    .await
}

/// Choose what to measure next
///
/// As `calibrate suggest` does, with the data set's stored runs as `--runs`.
#[utoipa::path(
    post,
    path = "/v1/cards/{name}/suggest",
    params(("name" = String, Path, description = "The data set"), Suggesting),
    request_body(content((String = "text/csv"), (String = "application/x-ndjson"), (Vec<Object> = "application/json"))),
    responses(
        (status = 200, description = "The chosen rows, each with a reason", content((String = "text/csv"), (Vec<Object> = "application/json"))),
        (status = 400, description = "A bad table or parameter", body = Problem),
        (status = 404, description = "No such data set, or no card yet", body = Problem),
        (status = 406, description = "`Accept` rules out both CSV and JSON", body = Problem),
        (status = 409, description = "The refit failed, as for the card; or the stored runs cannot be read", body = Problem),
        (status = 503, description = "The wait ran out, or too many are waiting", body = Problem),
    )
)]
pub(super) async fn suggest_runs(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
    Query(query): Query<Suggesting>,
    headers: HeaderMap,
    text: TableText,
) -> Result<Response, Problem> {
    let latest = Latest::of(&store, &name, query.wait).await?;
    let format = format_of(query.format, &headers, false)?;
    blocking(move || {
        let candidates = Arc::new(text.table()?);
        let kind = latest.passed.card.kind_name_for(&candidates, &Manifest::default(), query.kind.as_deref())?;
        let card = latest.passed.card.of_kind(kind)?;
        let runs = latest.runs(&store, kind).map_err(Problem::conflict)?;
        let (goal, count) = (query.goal.unwrap_or_default(), query.n.map_or(10, usize::from));
        let chosen = suggest::suggest_for(goal, &card, None, &candidates, &runs, count, &())?;
        let rows = answer::written(|rows| match format {
            Format::Csv => chosen.write_csv(rows),
            Format::Json => chosen.write_json(rows),
        })?;
        Ok(latest.rows(format, rows, chosen.notes.iter().cloned()))
    })
    .await
}
