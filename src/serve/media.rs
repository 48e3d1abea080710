//! `Content-Type`, `Content-Encoding` and `Accept`, as RFC 9110 has them.

use axum::http::header::{ACCEPT, CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use mediatype::{MediaType, MediaTypeList, ReadParams, names};
use serde::Deserialize;
use utoipa::ToSchema;

use super::problem::Problem;
use crate::text;

/// The format of an answer of rows.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Csv,
    Json,
}

fn values(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
}

/// Whether a body is said to be JSON or JSON Lines, which has many names.
pub(super) fn is_json(headers: &HeaderMap) -> bool {
    let media = values(headers, CONTENT_TYPE).next().and_then(|value| MediaType::parse(value).ok());
    media
        .is_some_and(|media| media.suffix == Some(names::JSON) || text::holds(media.subty.as_str().as_bytes(), b"json"))
}

/// Refuses a body that is said to be compressed, or coded in any other way.
pub(super) fn check_encoding(headers: &HeaderMap) -> Result<(), Problem> {
    let mut codings =
        headers.get_all(CONTENT_ENCODING).into_iter().flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    match codings
        .find(|coding| !coding.trim_ascii().is_empty() && !coding.trim_ascii().eq_ignore_ascii_case(b"identity"))
    {
        Some(coding) => {
            let message = format!("the body has the `Content-Encoding` `{}`", text::excerpt(coding.trim_ascii()));
            Err(Problem::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                message,
                "Send it uncompressed, and without that header.",
            ))
        }
        None => Ok(()),
    }
}

/// What `Accept` says of a format, by the most specific range that covers it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Preference {
    weight: f64,
    /// How many of the type and the subtype the range names.
    named: usize,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv; charset=utf-8",
            Self::Json => "application/json",
        }
    }

    fn preference(self, headers: &HeaderMap) -> Option<Preference> {
        let own = MediaType::parse(self.content_type()).expect("it is valid");
        let covering = |range: MediaType| {
            let parts = [(range.ty, own.ty), (range.subty, own.subty)];
            let covers =
                range.suffix.is_none() && parts.iter().all(|(given, own)| given == own || *given == names::_STAR);
            let weight = range.get_param(names::Q).map_or(Some(1.0), |weight| weight.unquoted_str().parse().ok())?;
            let named = parts.iter().filter(|(given, own)| given == own).count();
            (covers && (0.0..=1.0).contains(&weight)).then_some(Preference { weight, named })
        };
        values(headers, ACCEPT)
            .flat_map(MediaTypeList::new)
            .flatten()
            .filter_map(covering)
            .max_by_key(|found| found.named)
    }

    /// The format that `Accept` prefers, or else `usual`. An `Accept` that speaks of neither is disregarded.
    pub fn negotiated(headers: &HeaderMap, usual: Self) -> Result<Self, Problem> {
        let [csv, json] = [Self::Csv, Self::Json].map(|format| format.preference(headers));
        let is_refused = |preference: Option<Preference>| preference.is_some_and(|found| found.weight == 0.0);
        match (is_refused(csv), is_refused(json)) {
            (true, true) => Err(Problem::new(
                StatusCode::NOT_ACCEPTABLE,
                "`Accept` rules out both CSV and JSON",
                "Accept `text/csv` or `application/json`.",
            )),
            (true, false) => Ok(Self::Json),
            (false, true) => Ok(Self::Csv),
            _ if csv > json => Ok(Self::Csv),
            _ if json > csv || json.is_some_and(|found| found.named == 2) => Ok(Self::Json),
            _ => Ok(usual),
        }
    }
}
