//! The routes of reports.

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::problem::{Problem, blocking};
use super::store::Store;
use crate::report::names::PAGE;

const NO_REPORTS: &str = "<!doctype html><html lang=\"en\"><title>calibrate</title><p>There are no reports yet. \
    See the <a href=\"/v1/datasets\">data sets</a> and the <a href=\"/openapi.json\">API</a>.</p></html>\n";

/// The index of reports
#[utoipa::path(get, path = "/", responses((status = 200, description = "A page", body = String, content_type = "text/html")))]
pub(super) async fn index(State(store): State<Arc<Store>>) -> Response {
    send(store, PAGE.into()).await.unwrap_or_else(|_| Html(NO_REPORTS).into_response())
}

/// A data set's report
#[utoipa::path(
    get,
    path = "/reports/{name}/",
    params(("name" = String, Path, description = "The data set")),
    responses(
        (status = 200, description = "A page; its plots and tables are beside it", body = String, content_type = "text/html"),
        (status = 404, description = "No such report", body = Problem),
    )
)]
pub(super) async fn report(store: State<Arc<Store>>, Path(name): Path<String>) -> Result<Response, Problem> {
    file(store, Path((name, PAGE.to_owned()))).await
}

/// A report's links are relative, and need the slash.
pub(super) async fn add_slash(uri: axum::http::Uri) -> Redirect {
    Redirect::permanent(&format!("{}/", uri.path()))
}

/// A plot or table of a report
#[utoipa::path(
    get,
    path = "/reports/{name}/{file}",
    params(("name" = String, Path, description = "The data set"), ("file" = String, Path, description = "The file's name")),
    responses(
        (status = 200, description = "The file", content((String = "image/svg+xml"), (String = "text/csv"), (String = "text/html"))),
        (status = 404, description = "No such file", body = Problem),
    )
)]
pub(super) async fn file(
    State(store): State<Arc<Store>>,
    Path((name, file)): Path<(String, String)>,
) -> Result<Response, Problem> {
    if store.folder_of(&name).is_err() || file.starts_with('.') || file.contains(['/', '\\', ':']) {
        return Err(missing());
    }
    send(store, [name, file].iter().collect()).await
}

fn missing() -> Problem {
    let remedy = "GET / lists the reports, and /openapi.json the routes. A quick fit has no report.";
    Problem::new(StatusCode::NOT_FOUND, "there is no such page", remedy)
}

async fn send(store: Arc<Store>, relative: PathBuf) -> Result<Response, Problem> {
    let media = match relative.extension().and_then(|ending| ending.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("csv") => "text/csv; charset=utf-8",
        Some("json") => "application/json",
        _ => "application/octet-stream",
    };
    let read = move || {
        let reports = store.options.reports.canonicalize().ok()?;
        // A link may lead anywhere.
        std::fs::read(reports.join(relative).canonicalize().ok().filter(|path| path.starts_with(&reports))?).ok()
    };
    let contents = blocking(move || read().ok_or_else(missing)).await?;
    Ok(([(CONTENT_TYPE, media), (CACHE_CONTROL, "no-cache")], contents).into_response())
}
