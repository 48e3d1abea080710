//! The routes, their description, and what every answer passes through.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{ALLOW, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use super::body::names_type;
use super::problem::Problem;
use super::store::Store;
use super::{cards, guard, pages, runs};

/// More than any of axum's own messages takes.
const MESSAGE_BYTES: usize = 1 << 16;

#[derive(OpenApi)]
#[openapi(
    paths(
        runs::post_runs,
        runs::list_datasets,
        cards::get_card,
        cards::predict,
        cards::suggest_runs,
        pages::index,
        pages::report,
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
        .route("/v1/cards/{name}", get(cards::get_card))
        .route("/v1/cards/{name}/predict", post(cards::predict))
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
    Json(api)
}

/// Logs a request, and gives axum's own refusals the form of all others.
async fn finish(request: Request, next: Next) -> Response {
    let (start, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let mut response = next.run(request).await;
    let status = response.status();
    if status.as_u16() >= 400 && !names_type(response.headers(), CONTENT_TYPE, "json") {
        let (head, body) = response.into_parts();
        let said = axum::body::to_bytes(body, MESSAGE_BYTES).await.unwrap_or_default();
        let message = match said.is_empty() {
            true => format!("there is no route {method} {}", uri.path()),
            false => String::from_utf8_lossy(&said).into_owned(),
        };
        response = Problem::new(status, message, "GET /openapi.json describes the routes.").into_response();
        response.headers_mut().extend(head.headers.get(ALLOW).map(|methods| (ALLOW, methods.clone())));
    }
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    tracing::info!(%method, path = ?uri.path(), status = status.as_u16(), took = ?start.elapsed(), "answered");
    response
}
