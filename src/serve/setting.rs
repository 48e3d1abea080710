//! Reads a query in which `set` repeats. axum's own reader takes each name once.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::problem::{Problem, SEE_ROUTES};
use crate::text;

/// The parameter, as the API's description has it.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Setting {
    /// Change a coefficient and no other, as in `bandwidth=2*bandwidth`. It repeats. Write `+` as `%2B`.
    #[param(value_type = Option<Vec<String>>)]
    set: String,
}

/// A query's other parameters, and each name that it sets with its expression.
pub(super) struct WithSet<T>(pub T, pub Vec<(String, String)>);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for WithSet<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let pairs = request.uri.query().unwrap_or_default().split('&');
        let (set, others): (Vec<_>, Vec<_>) = pairs.partition(|pair| pair.split('=').next() == Some("set"));
        let assignment = |pair| {
            let Setting { set } = parsed(pair)?;
            let (name, value) = set.split_once('=').ok_or_else(|| {
                let message = format!("`set` is `{}`, which gives no value", text::excerpt(set.as_bytes()));
                Problem::new(StatusCode::BAD_REQUEST, message, "Write a name, then `=`, then its value.")
            })?;
            Ok((name.to_owned(), value.to_owned()))
        };
        Ok(Self(parsed(&others.join("&"))?, set.into_iter().map(assignment).collect::<Result<_, Problem>>()?))
    }
}

fn parsed<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let uri = Uri::try_from(format!("/?{query}")).map_err(Problem::internal)?;
    let Query(parameters) =
        Query::try_from_uri(&uri).map_err(|refusal| Problem::new(refusal.status(), refusal.body_text(), SEE_ROUTES))?;
    Ok(parameters)
}
