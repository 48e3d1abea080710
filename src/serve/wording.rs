//! The library's messages name the command's flags. A client has only its request and the data set's manifest.

use std::sync::LazyLock;

use axum::http::HeaderValue;
use axum::response::AppendHeaders;
use regex::{Captures, Regex};

/// The most warnings in an answer's headers, and characters in each: proxies refuse long headers.
const WARNINGS: (usize, usize) = (6, 500);

/// Only known flags are replaced, since a message may quote a cell that looks like one.
const RULES: [(&str, &str); 17] = [
    (r"add --where true", "add `?where=true`"),
    (r"leave the row out with `--where`", "leave the row out"),
    (
        r"Add `--decimal point` or `--decimal comma`, or set `decimal` in the manifest",
        "Write the number without separators, or set `decimal` in the data set's manifest",
    ),
    (r"Loosen `--where`, or the manifest's `where`", "Loosen `where`"),
    (
        r"name its column of times, and any columns that alternatives share:\n\s+calibrate fit \S+ --measured (\S+) \[--group A,B\]",
        "give the data set's folder a `calibrate.toml` with `measured = \"$1\"`, and with `group` if there are alternatives.",
    ),
    (r"add --model FILE", "set `model` there"),
    (r"; `predict --no-correction` prices by the formula alone", ""),
    (r"choose one with --where '(.*)'\.", "choose one with `where = \"$1\"` in the data set's manifest."),
    (r"`calibrate suggest`", "`/suggest`"),
    (r"`calibrate fit --fix`|`--fix`", "the manifest's `[fix]`"),
    (r"`--column`", "the manifest's `[columns]`"),
    (r"Correct the flag, or (`\w+`) in", "Correct $1 in"),
    (r"`--(allow|decimal|group|header|ignore|measured|model|rows|starts|valid)(?: [^`]+)?`", "the manifest's `$1`"),
    (r"`--(top|weight|where)`", "`$1`"),
    (r"`--best`", "`best=true`"),
    (r"`predict --set`", "`set`"),
    (r"(^|\. )the manifest's", "${1}The manifest's"),
];

pub(super) fn in_http(text: &str) -> String {
    static COMPILED: LazyLock<[(Regex, &str); RULES.len()]> =
        LazyLock::new(|| RULES.map(|(pattern, words)| (Regex::new(pattern).expect("it is valid"), words)));
    static MAPPINGS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("over the headers: (--column .*)").expect("it is valid"));
    let keys = |found: &Captures| {
        let pairs = found[1].split("--column ").filter_map(|pair| pair.trim().rsplit_once('='));
        let keys: Vec<_> = pairs.map(|(name, source)| format!("`{name} = \"{source}\"`")).collect();
        format!("over the headers, under `[columns]` in the data set's manifest: {}", keys.join(", "))
    };
    let text = MAPPINGS.replace(text, keys).into_owned();
    COMPILED.iter().fold(text, |text, (pattern, words)| pattern.replace_all(&text, *words).into_owned())
}

/// The first warnings, as headers.
pub(super) fn warning_headers(
    warnings: impl Iterator<Item = String>,
) -> AppendHeaders<Vec<(&'static str, HeaderValue)>> {
    let header = |warning: String| {
        let plain = in_http(&warning).replace(|letter: char| !letter.is_ascii_graphic(), " ");
        Some(("calibrate-warning", HeaderValue::try_from(&plain[..plain.len().min(WARNINGS.1)]).ok()?))
    };
    AppendHeaders(warnings.take(WARNINGS.0).filter_map(header).collect())
}
