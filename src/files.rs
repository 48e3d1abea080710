//! Reading files within a limit, and replacing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::error::{Error, ErrorKind, Result};

/// Reads text as editors save it, up to one byte past `limit`. Bytes that are not UTF-8 pass
/// through, so that labels in a legacy encoding stay distinct.
pub(crate) fn decode(source: impl Read, limit: u64, into: &mut Vec<u8>) -> io::Result<usize> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    text.take(limit + 1).read_to_end(into)
}

/// Reads a model file, manifest or card.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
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
pub(crate) fn parse_toml<T: DeserializeOwned>(text: &str, kind: ErrorKind, manual: &str) -> Result<T> {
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
pub(crate) fn toml_offset(text: &str, path: &[impl AsRef<str>]) -> Option<usize> {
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

/// How the name of a file starts until it is whole.
pub(crate) const STAGING_PREFIX: &str = ".calibrate-";

static WRITING: RwLock<()> = RwLock::new(());

/// Waits for the writes under way and holds off new ones, so that a process can exit cleanly.
pub fn pause_writes() -> RwLockWriteGuard<'static, ()> {
    WRITING.write().unwrap_or_else(PoisonError::into_inner)
}

/// Replaces each file with its new contents. All are on disk beside their targets before the
/// first is renamed into place, so a failure or a full disk leaves the old ones as they were.
pub fn replace_all(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let _writing = WRITING.read().unwrap_or_else(PoisonError::into_inner);
    let staged: Vec<_> = files
        .par_iter()
        .map(|(path, contents)| stage(path, contents).map_err(|cause| Error::io("write", path, &cause)))
        .collect();
    let staged = staged.into_iter().collect::<Result<Vec<_>>>()?;
    for (file, (path, _)) in staged.into_iter().zip(files) {
        file.persist(path).map_err(|failure| Error::io("write", path, &failure.error))?;
    }
    Ok(())
}

fn stage(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Created like any file, since a temporary file's usual mode would hide it from teammates.
    let mut file = tempfile::Builder::new().prefix(STAGING_PREFIX).make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}
