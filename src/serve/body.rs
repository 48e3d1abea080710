//! A request's body, as the text of a table.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::EXPECT;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::connections::Activity;
use super::media;
use super::problem::Problem;
use crate::error::{Error, Result};
use crate::limits::BODY_BYTES;
use crate::read::formats::decode::Binary;
use crate::read::formats::json::Json;
use crate::read::table::Table;

/// How long a body may take to arrive.
const ARRIVAL: Duration = Duration::from_secs(120);
/// How long it may pause.
const PAUSE: Duration = Duration::from_secs(30);
/// How long a body that is too large is read and thrown away. Many clients read no answer until
/// they have sent it all, and would see a broken connection in place of the reason.
const DISCARDING: Duration = Duration::from_secs(2);
/// What errors call the body.
const NAME: &str = "request";

/// A table as text. An array of objects that is said to be JSON becomes JSON Lines, an object to a line.
pub(super) struct TableText(pub Vec<u8>);

impl TableText {
    pub fn table(&self) -> Result<Table> {
        Table::from_bytes(NAME, self.0.clone())
    }

    pub fn extension(&self) -> &'static str {
        match Json::of(&self.0) {
            Some(Json::Document) => "json",
            Some(Json::Lines | Json::OneLine) => "jsonl",
            None => "csv",
        }
    }
}

impl<S: Sync> FromRequest<S> for TableText {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let (head, mut body) = request.into_parts();
        let mut bytes = Vec::new();
        let announced_too_much = body.size_hint().lower() > BODY_BYTES as u64;
        let activity = head.extensions.get::<Arc<Activity>>().cloned().unwrap_or_default();
        let too_slow = |_| {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "the body took too long to arrive",
                "Send it again, without pauses.",
            )
        };
        let read = async {
            let mut has_more = !announced_too_much;
            while has_more && bytes.len() <= BODY_BYTES {
                activity.waits();
                has_more = timeout(PAUSE, read_more(&mut body, &mut bytes)).await.map_err(too_slow)??;
            }
            Ok::<_, Problem>(())
        };
        timeout(ARRIVAL, read).await.map_err(too_slow)??;
        if announced_too_much || bytes.len() > BODY_BYTES {
            if !(announced_too_much && head.headers.contains_key(EXPECT)) {
                let discard = async { while read_more(&mut body, &mut Vec::new()).await.unwrap_or(false) {} };
                let _ = timeout(DISCARDING, discard).await;
            }
            let message = format!("the body is over the limit of {} MiB", BODY_BYTES >> 20);
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message, "Send the rows in several requests."));
        }
        activity.works();
        media::check_encoding(&head.headers)?;
        // Packed, a body within the limit could stand for a table far past it.
        if let Some(format) = Binary::of(&bytes) {
            let remedy = "Send plain CSV or JSON, or copy the file into the data set's directory.";
            return Err(Problem::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                format!("the body is {}", format.name()),
                remedy,
            ));
        }
        if media::is_json(&head.headers) && bytes.trim_ascii_start().starts_with(b"[") {
            bytes = json_lines(&bytes)?;
        }
        Ok(Self(bytes))
    }
}

/// Appends the next part of the body, and says whether there was one.
async fn read_more(body: &mut Body, bytes: &mut Vec<u8>) -> Result<bool, Problem> {
    let Some(frame) = poll_fn(|context| Pin::new(&mut *body).poll_frame(context)).await else { return Ok(false) };
    let frame =
        frame.map_err(|cause| Error::data(format!("the body is cut short: {cause}")).with_remedy("Send it again."))?;
    bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    Ok(true)
}

fn json_lines(array: &[u8]) -> Result<Vec<u8>> {
    let rows: Vec<&RawValue> = serde_json::from_slice(array).map_err(|cause| {
        Error::data(format!("the body is not a JSON array: {cause}"))
            .in_file(NAME)
            .at_line(cause.line() as u64)
            .at_column(cause.column().max(1), None)
            .with_remedy("Send an array with one object for each row, or JSON Lines.")
    })?;
    Ok(rows.iter().flat_map(|row| (row.get().replace(['\n', '\r'], " ") + "\n").into_bytes()).collect())
}
