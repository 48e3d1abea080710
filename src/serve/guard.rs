//! Who is let in.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::options::Options;
use super::problem::Problem;
use super::store::Store;
use crate::error::{Error, Result};

pub(super) fn check_options(options: &Options) -> Result<()> {
    let remedy = "Set CALIBRATE_TOKEN to a long random word, such as the output of `openssl rand -hex 32`.";
    let fault = match &options.token {
        None if !is_loopback(options.listen.ip()) => {
            format!("{} is not a loopback address, so it needs a token", options.listen.ip())
        }
        Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            "the token is empty, or holds a space or another character that a header cannot carry".to_owned()
        }
        _ => return Ok(()),
    };
    Err(Error::usage(fault).with_remedy(remedy))
}

pub(super) async fn admit(State(store): State<Arc<Store>>, request: Request, next: Next) -> Response {
    match &store.options.token {
        // Health says nothing of the data, and the probes that ask for it carry no token.
        Some(token) if request.uri().path() != "/healthz" && !carries(request.headers(), token) => {
            let remedy = "Send the header `Authorization: Bearer TOKEN`, with the server's CALIBRATE_TOKEN.";
            let problem = Problem::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong", remedy);
            ([(WWW_AUTHENTICATE, "Bearer")], problem).into_response()
        }
        None if !is_local(request.headers()) => {
            let remedy = "Address the server as localhost or 127.0.0.1, or start it with CALIBRATE_TOKEN set.";
            Problem::new(StatusCode::FORBIDDEN, "the request has a foreign `Host` or `Origin`", remedy).into_response()
        }
        _ => next.run(request).await,
    }
}

fn carries(headers: &HeaderMap, token: &str) -> bool {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    given.is_some_and(|(scheme, given)| {
        let given = given.trim_start();
        // Every byte is compared, so that the time taken does not tell how many were right.
        let differences = given.bytes().zip(token.bytes()).fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
        scheme.eq_ignore_ascii_case("bearer") && given.len() == token.len() && differences == 0
    })
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// A page in a browser can reach loopback too. One that points its own name there shows in `Host`,
/// and any other in `Origin`. The port is free, since a tunnel changes it.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()?.parse::<Authority>().ok()) else {
        return false;
    };
    let name = host.host().trim_matches(['[', ']']);
    let own_origin = format!("http://{host}");
    (name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(is_loopback))
        && headers.get_all(ORIGIN).iter().all(|origin| origin.as_bytes().eq_ignore_ascii_case(own_origin.as_bytes()))
}
