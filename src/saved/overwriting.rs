//! Which existing files an output may replace: only those that a release wrote, and never an input.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::limits;
use crate::read::dataset::DataSet;
use crate::upgrade::NEWEST_FORMAT;

/// Refuses a path that is one of the data set's own tables. `flag` is the one that moves the output.
pub(crate) fn check_not_input(path: &Path, data: &DataSet, flag: &str) -> Result<()> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let is_input =
        data.tables().iter().any(|table| Path::new(table.name()).canonicalize().is_ok_and(|input| input == target));
    if is_input { Err(refusal(path, "this file is an input", flag)) } else { Ok(()) }
}

/// Refuses a path that holds something whose first `length` bytes `is_ours` does not know.
pub(crate) fn check_ours(path: &Path, length: u64, flag: &str, is_ours: impl Fn(&str) -> bool) -> Result<()> {
    match start_of(path, length, flag)? {
        Some(text) if !is_ours(&text) => Err(refusal(path, "calibrate did not write this file", flag)),
        _ => Ok(()),
    }
}

/// Refuses a path that holds anything but a card of a format that this release writes.
pub(crate) fn check_card(path: &Path) -> Result<()> {
    let Some(text) = start_of(path, limits::CARD_BYTES, "--fits")? else { return Ok(()) };
    match format_of_card(&text) {
        None => Err(refusal(path, "this file is no card that calibrate wrote", "--fits")),
        Some(format) if format > u64::from(NEWEST_FORMAT) => {
            let error = refusal(path, &format!("this card has format {format}, from a newer release"), "--fits");
            Err(error.with_remedy("Upgrade calibrate, or write elsewhere with `--fits DIR`."))
        }
        Some(_) => Ok(()),
    }
}

/// The format of a card, even one that was cut short or has a merge conflict; `None` of other text.
fn format_of_card(text: &str) -> Option<u64> {
    if let Ok(json) = serde_json::from_str::<Value>(text) {
        let format = json.get("format")?.as_u64()?;
        // A later format may have other fields.
        let is_card =
            format > u64::from(NEWEST_FORMAT) || (json.get("coefficients").is_some() && json.get("digests").is_some());
        return is_card.then_some(format);
    }
    let mut lines = text.lines().map(str::trim);
    let [Some("{"), Some(format), Some(name)] = [(); 3].map(|()| lines.next()) else { return None };
    format.strip_prefix("\"format\": ")?.strip_suffix(',')?.parse().ok().filter(|_| name.starts_with("\"name\": "))
}

/// The start of a file; `None` where there is nothing to lose.
fn start_of(path: &Path, length: u64, flag: &str) -> Result<Option<String>> {
    let Ok(found) = path.metadata() else { return Ok(None) };
    if !found.is_file() {
        return Err(refusal(
            path,
            if found.is_dir() { "this is a directory" } else { "this is no ordinary file" },
            flag,
        ));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| crate::documents::decode(file, length, &mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    Ok((!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned()))
}

fn refusal(path: &Path, what: &str, flag: &str) -> Error {
    Error::usage(format!("{what}, and will not be replaced"))
        .in_file(path.display())
        .with_remedy(format!("Write elsewhere with `{flag} DIR`, or move it away."))
}
