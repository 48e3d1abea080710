//! Reads model files, manifests and cards, within a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};

/// Reads text as editors save it, up to one byte past `limit`. Bytes that are not UTF-8 pass
/// through, so that labels in a legacy encoding stay distinct.
pub fn decode(source: impl Read, limit: u64, into: &mut Vec<u8>) -> io::Result<usize> {
    #[cfg(feature = "encodings")]
    let source = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    source.take(limit + 1).read_to_end(into)
}

/// Reads a model file, manifest or card.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| decode(file, limit, &mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    if bytes.len() as u64 > limit {
        return Err(Error::limit(format!("the file is over the limit of {} MiB", limit >> 20))
            .in_file(path.display())
            .with_remedy("Check that this is the file you meant."));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Parses a model file or manifest of format 1, placing any mistake.
pub fn parse_toml<T: DeserializeOwned>(text: &str, kind: ErrorKind, manual: &str) -> Result<T> {
    let placed = |cause: toml::de::Error| {
        let error = Error::new(kind, cause.message().trim_end())
            .with_remedy(format!("Correct the file; {manual} lists what it may hold."));
        match cause.span() {
            Some(span) => error.at_offset(text, span.start),
            None => error,
        }
    };
    // The format comes first, since a newer file's keys would be reported as mistakes.
    let table: toml::Table = toml::from_str(text).map_err(placed)?;
    match table.get("format").and_then(toml::Value::as_integer) {
        None | Some(1) => toml::from_str(text).map_err(placed),
        Some(format) => {
            let error = Error::new(kind, format!("the file has format {format}, and this release reads format 1"));
            Err(error
                .at_offset(text, toml_offset(text, &["format"]).unwrap_or(0))
                .with_remedy("Upgrade calibrate, or write `format = 1`."))
        }
    }
}

/// Where the value at `path` starts, inside its quotes; or the nearest table around it.
pub fn toml_offset(text: &str, path: &[impl AsRef<str>]) -> Option<usize> {
    let root = toml::de::DeTable::parse(text).ok()?;
    let (first, rest) = path.split_first()?;
    let mut value = root.get_ref().get(first.as_ref())?;
    for key in rest.iter().map(AsRef::as_ref) {
        let item = || value.get_ref().get(key.parse::<usize>().ok()?);
        match value.get_ref().get(key).or_else(item) {
            Some(inner) => value = inner,
            None => break,
        }
    }
    let start = value.span().start;
    let openings = ["\"\"\"\n", "'''\n", "\"\"\"", "'''", "\"", "'"];
    Some(start + openings.iter().find(|quote| text[start..].starts_with(**quote)).map_or(0, |quote| quote.len()))
}
