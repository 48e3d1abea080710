//! Links to a view of a page, in the form that `script/view.js` reads.

use super::prediction::Prediction;

/// Text as one part of an address, whatever characters it has.
pub(super) fn encoded(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// A run's row. It works without scripts too.
pub(super) fn of_row(run: usize) -> String {
    format!("#run-{run}")
}

pub(super) fn of_runs(runs: &[usize]) -> String {
    format!("#runs={}&run={}", runs.iter().map(usize::to_string).collect::<Vec<_>>().join(","), runs[0])
}

/// The timelines of two runs, which are also selected.
pub(super) fn of_pair(pair: [usize; 2], by: Prediction) -> String {
    format!("{}&beside={}&prediction={}&at=time", of_runs(&pair), pair[1], by.key())
}

/// The runs that were measured between two times.
pub(super) fn of_times([least, most]: &[f64; 2]) -> String {
    format!("#within={least},{most},measured")
}

pub(super) fn of_search(words: &str) -> String {
    format!("#search={}&at=residuals", encoded(words))
}

/// The errors of a prediction along a quantity.
pub(super) fn of_axis(by: Prediction, key: &str) -> String {
    format!("#prediction={}&x={}&at=residuals", by.key(), encoded(key))
}
