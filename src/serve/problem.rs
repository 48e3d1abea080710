//! Errors as the service answers them.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{ACCEPT_ENCODING, CONNECTION};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::wording::in_http;
use crate::error::Error;

/// The remedy for a request that fits no route.
pub(super) const SEE_ROUTES: &str = "GET /openapi.json describes the routes.";

/// A refusal, with its place and remedy.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(super) struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// What is wrong.
    error: String,
    /// The file at fault; `request` for the body.
    file: Option<Box<str>>,
    /// The line, from 1.
    line: Option<u64>,
    /// The column, from 1: a cell in a table, a character elsewhere.
    column: Option<usize>,
    /// The header of the table column at fault.
    column_name: Option<Box<str>>,
    /// What to do about it.
    remedy: Option<Box<str>>,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::of(status, &Error::usage(message).with_remedy(remedy))
    }

    pub fn of(status: StatusCode, error: &Error) -> Self {
        Self {
            status,
            error: in_http(error.message()),
            file: error.file().map(Box::from),
            line: error.line(),
            column: error.column(),
            column_name: error.column_name().map(Box::from),
            remedy: error.remedy().map(|remedy| in_http(remedy).into()),
        }
    }

    /// The request may be sound, and what is stored stands in its way.
    pub fn conflict(error: Error) -> Self {
        Self::of(StatusCode::CONFLICT, &error)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the request failed: {cause}"), "Please report this bug.")
    }
}

/// An error is the request's fault unless it is given another status.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::of(StatusCode::BAD_REQUEST, &error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        tracing::warn!(status = self.status.as_u16(), error = ?self.error, "refused");
        let advice = match self.status {
            StatusCode::UNSUPPORTED_MEDIA_TYPE => Some([(ACCEPT_ENCODING, "identity")]),
            StatusCode::REQUEST_TIMEOUT => Some([(CONNECTION, "close")]),
            _ => None,
        };
        (self.status, advice, Json(self)).into_response()
    }
}

/// Runs work that computes or touches the disk. It finishes even if the client leaves.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}
