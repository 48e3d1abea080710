//! The routes of reports.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::cards::Latest;
use super::problem::{Problem, blocking};
use super::store::Store;
use crate::report::index;
use crate::report::names::PAGE;
use crate::report::pairing::Pairing;

const NO_REPORTS: &str = "<!doctype html><html lang=\"en\"><title>calibrate</title><p>There are no reports yet. \
    See the <a href=\"/v1/datasets\">data sets</a> and the <a href=\"/openapi.json\">API</a>.</p></html>\n";

/// The index of reports
#[utoipa::path(get, path = "/", responses((status = 200, description = "A page", body = String, content_type = "text/html")))]
pub(super) async fn index(State(store): State<Arc<Store>>) -> Result<Response, Problem> {
    // The index on disk has every card in the folder, and `calibrate fit` also puts those there that fail.
    let page = move || {
        let (mut served, mut notes) = (Vec::new(), Vec::new());
        for folder in store.folders().iter().filter(|folder| folder.path.exists()) {
            let sets = folder.state.borrow().sets.clone();
            for (name, set) in sets {
                let shown = set.card().filter(|passed| !passed.card.settings.quick);
                notes.extend(set.refusal().map(|why| match shown {
                    Some(_) => format!("`{name}` shows the last card that passed, since {}.", why.message()),
                    None => format!("`{name}` is left out, since {}.", why.message()),
                }));
                served.extend(shown.cloned());
            }
        }
        served.sort_by(|a, b| a.card.name.cmp(&b.card.name));
        let cards: Vec<_> = served.iter().map(|passed| &passed.card).collect();
        Ok(if cards.is_empty() && notes.is_empty() { NO_REPORTS.to_owned() } else { index::page(&cards, &notes) })
    };
    Ok(([(CACHE_CONTROL, "no-cache")], Html(blocking(page).await?)).into_response())
}

/// A data set's report
#[utoipa::path(
    get,
    path = "/reports/{name}/",
    params(("name" = String, Path, description = "The data set")),
    responses(
        (status = 200, description = "A page; its plots and tables are beside it", body = String, content_type = "text/html"),
        (status = 404, description = "No such report", body = Problem),
        (status = 409, description = "No card that passed is left, or the report is of another fit", body = Problem),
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
        (status = 409, description = "No card that passed is left, or the report is of another fit", body = Problem),
    )
)]
pub(super) async fn file(
    State(store): State<Arc<Store>>,
    Path((name, file)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let folder = store.folder_of(&name).map_err(|_| missing())?;
    if file.starts_with('.') || file.contains(['/', '\\', ':']) {
        return Err(missing());
    }
    let latest = Latest::in_folder(folder, &name, false)?;
    blocking(move || {
        // The page is read second. It is the first file to go and the last to come, so it vouches for the other.
        let contents = read(&store, &name, &file).ok_or_else(missing)?;
        let page = if file == PAGE { None } else { Some(read(&store, &name, PAGE).ok_or_else(missing)?) };
        if !Pairing::of_page(&latest.passed.card, page.as_ref().unwrap_or(&contents)).has_page() {
            let message = format!("the report on disk is of another fit than the card of `{name}` that is served");
            return Err(Problem::new(StatusCode::CONFLICT, message, "The next full refit that passes renews it."));
        }
        Ok(latest
            .answer(std::iter::empty(), ([(CONTENT_TYPE, media_of(&file)), (CACHE_CONTROL, "no-cache")], contents)))
    })
    .await
}

fn missing() -> Problem {
    let remedy = "GET / lists the reports, and /openapi.json the routes. A quick fit has no report.";
    Problem::new(StatusCode::NOT_FOUND, "there is no such page", remedy)
}

fn media_of(file: &str) -> &'static str {
    match file.rsplit_once('.').map(|(_, ending)| ending) {
        Some("html") => "text/html; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("csv") => "text/csv; charset=utf-8",
        Some("json") => "application/json",
        _ => "application/octet-stream",
    }
}

fn read(store: &Store, name: &str, file: &str) -> Option<Vec<u8>> {
    let reports = store.options.reports.canonicalize().ok()?;
    // A link may lead anywhere.
    std::fs::read(reports.join(name).join(file).canonicalize().ok().filter(|path| path.starts_with(&reports))?).ok()
}
