//! The routes, their description, and what every answer passes through.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{ALLOW, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use super::problem::{Problem, SEE_ROUTES};
use super::store::Store;
use super::{asking, batches, cards, guard, media, pages, runs};

/// More than any of axum's own messages takes.
const MESSAGE_BYTES: usize = 1 << 16;

#[derive(OpenApi)]
#[openapi(
    paths(
        runs::post_runs,
        runs::list_datasets,
        batches::list,
        batches::withdraw,
        batches::restore,
        cards::get_card,
        cards::accept,
        asking::predict,
        asking::explain,
        cards::suggest_runs,
        pages::index,
        pages::report,
        pages::file,
        health,
        description,
    ),
    security((), ("token" = []))
)]
struct Api;

pub(super) fn router(store: &Arc<Store>) -> Router {
    Router::new()
        .route("/v1/datasets", get(runs::list_datasets))
        .route("/v1/datasets/{name}/runs", post(runs::post_runs))
        .route("/v1/datasets/{name}/batches", get(batches::list))
        .route("/v1/datasets/{name}/batches/{file}/withdraw", post(batches::withdraw))
        .route("/v1/datasets/{name}/batches/{file}/restore", post(batches::restore))
        .route("/v1/cards/{name}", get(cards::get_card))
        .route("/v1/cards/{name}/accept", post(cards::accept))
        .route("/v1/cards/{name}/predict", post(asking::predict))
        .route("/v1/cards/{name}/explain", post(asking::explain))
        .route("/v1/cards/{name}/suggest", post(cards::suggest_runs))
        .route("/healthz", get(health))
        .route("/openapi.json", get(description))
        .route("/reports/", get(pages::index))
        .route("/reports/index.html", get(pages::index))
        .route("/reports/{name}", get(pages::add_slash))
        .route("/reports/{name}/", get(pages::report))
        .route("/reports/{name}/{file}", get(pages::file))
        // The index is at the root too, and its links are relative.
        .route("/", get(pages::index))
        .route("/index.html", get(pages::index))
        .route("/{name}/{file}", get(pages::file))
        .layer(middleware::from_fn_with_state(store.clone(), guard::admit))
        .layer(middleware::from_fn(finish))
        .with_state(store.clone())
}

/// Whether the server is up
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, description = "It is", body = Object)))]
async fn health() -> Json<Value> {
    Json(json!({ "status": "ok" }))
}

/// This description
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn description() -> Json<utoipa::openapi::OpenApi> {
    let mut api = Api::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    for (path, item) in &mut api.paths.paths {
        [&mut item.get, &mut item.post]
            .into_iter()
            .flatten()
            .for_each(|operation| add_shared_statuses(path, operation));
    }
    Json(api)
}

/// Adds the refusals that come from the guard, the router and the reading of a body, whatever the route does.
fn add_shared_statuses(path: &str, operation: &mut Operation) {
    let (has_parameters, has_body) = (operation.parameters.is_some(), operation.request_body.is_some());
    let statuses = [
        (400, has_parameters, "A bad name or parameter"),
        (401, path != "/healthz", "The server has a token, and the request lacks it"),
        (403, true, "The request has a foreign `Host` or `Origin`, or would write outside the served directory"),
        (405, true, "The path takes another method"),
        (408, has_body, "The body took too long to arrive"),
        (413, has_body, "The body is over 16 MiB, or its answer would be too large"),
        (415, has_body, "The body is compressed or binary, or has a `Content-Encoding`"),
        (500, true, "A bug"),
    ];
    let problem = || Content::new(Some(Ref::from_schema_name("Problem")));
    for (status, _, meaning) in statuses.into_iter().filter(|&(_, applies, _)| applies) {
        let response = ResponseBuilder::new().description(meaning).content("application/json", problem());
        operation.responses.responses.entry(status.to_string()).or_insert(response.into());
    }
}

/// Logs a request, and gives axum's own refusals the form of all others.
async fn finish(request: Request, next: Next) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let mut response = next.run(request).await;
    let status = response.status();
    if status.as_u16() >= 400 && !media::is_json(response.headers()) {
        let (head, body) = response.into_parts();
        let said = axum::body::to_bytes(body, MESSAGE_BYTES).await.unwrap_or_default();
        let message = match said.is_empty() {
            true if let Some(methods) = head.headers.get(ALLOW).and_then(|methods| methods.to_str().ok()) => {
                format!("there is no route {method} {}; that path takes {methods}", uri.path())
            }
            true => format!("there is no route {method} {}", uri.path()),
            false => String::from_utf8_lossy(&said).into_owned(),
        };
        response = Problem::new(status, message, SEE_ROUTES).into_response();
        response.headers_mut().extend(head.headers.get(ALLOW).map(|methods| (ALLOW, methods.clone())));
    }
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    tracing::info!(%method, path = ?uri.path(), status = status.as_u16(), took = ?start.elapsed(), "answered");
    response
}
