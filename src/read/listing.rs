//! Which files of a folder are its tables.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::formats::decode;
use super::formats::document::Document;
use super::formats::json::Json;
use super::pattern::Pattern;
use crate::error::{Error, Result};

/// The endings that are always read, perhaps with `.gz`.
const PLAIN: [&str; 5] = ["csv", "tsv", "jsonl", "ndjson", "parquet"];
/// The endings of files that are often the source or the copy of such a table. Of two with one stem, the earlier is read.
const OTHER: [&str; 3] = ["zst", "json", "xlsx"];
/// The endings of archives that are not read, and may hide a table.
const ARCHIVES: [&str; 4] = ["xz", "bz2", "lz4", "zip"];
/// Starts the name of a table that the service stored. Digits follow, at least [`BATCH_DIGITS`] of them.
pub(crate) const BATCH: &str = "batch-";
const BATCH_DIGITS: usize = 16;
pub(crate) const BATCH_ENDINGS: [&str; 3] = ["csv", "jsonl", "json"];
/// Ends the name of a batch that was withdrawn.
pub(crate) const WITHDRAWN: &str = ".withdrawn";
/// A JSON file is judged by this many bytes.
const HEAD_BYTES: u64 = 1 << 16;

/// A folder's tables, and the files that look like tables and are not read.
pub(super) struct Listing {
    pub tables: Vec<PathBuf>,
    pub skipped: Vec<PathBuf>,
}

/// A folder's entries in order, without hidden files, editors' lock files or archive debris.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder.read_dir().and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let is_stray = |name: &str| name.starts_with(['.', '~', '#']) || name == "__MACOSX";
    let entries = listed.map_err(|cause| Error::io("read", folder, &cause))?.into_iter();
    let mut paths: Vec<_> =
        entries.filter(|entry| !is_stray(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

pub(crate) fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn without<'n>(name: &'n str, ending: &str) -> Option<&'n str> {
    name.rsplit_once('.').filter(|(_, found)| found.eq_ignore_ascii_case(ending)).map(|(stem, _)| stem)
}

fn plain_stem(name: &str) -> Option<&str> {
    PLAIN.into_iter().find_map(|ending| without(without(name, "gz").unwrap_or(name), ending))
}

/// The same for the other endings, with the place of this one among them.
fn other_stem(name: &str) -> Option<(&str, usize)> {
    let name = without(name, "gz").unwrap_or(name);
    let (stem, rank) = OTHER.into_iter().zip(0..).find_map(|(ending, rank)| Some((without(name, ending)?, rank)))?;
    let inner = PLAIN.into_iter().chain(["json", "txt", "log"]).find_map(|ending| without(stem, ending));
    // A compressed archive or model is no table.
    (rank > 0 || inner.is_some() || !stem.contains('.')).then_some((inner.unwrap_or(stem), rank))
}

/// The name of a table file without its format's endings; `None` for a file that has no such ending.
pub(super) fn table_stem(name: &str) -> Option<&str> {
    plain_stem(name).or_else(|| Some(other_stem(name)?.0))
}

/// Whether the service gave a file this name.
pub(crate) fn is_batch(name: &str) -> bool {
    let parts = name.strip_prefix(BATCH).and_then(|rest| rest.split_once('.'));
    parts.is_some_and(|(digits, ending)| {
        digits.len() >= BATCH_DIGITS
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
            && BATCH_ENDINGS.contains(&ending)
    })
}

/// Whether a file is read wherever it lies, with no `tables` to name it.
pub(crate) fn is_always_read(path: &Path) -> bool {
    plain_stem(&file_name(path)).is_some() || is_batch(&file_name(path))
}

/// Whether a file is JSON that holds no runs: a card, a schema, or settings with no objects in them.
fn is_other_json(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_json = without(&file_name(path), "json").is_some() && path.is_file();
    if !is_json || File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_err() {
        return false;
    }
    let is_whole = (head.len() as u64) < HEAD_BYTES;
    let Ok(text) = decode::text(head) else { return false };
    let start: Vec<_> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(32).collect();
    let is_card = start.starts_with(b"{\"format\":") && memchr::memmem::find(&text, b"\"coefficients\"").is_some();
    is_card
        || start.starts_with(b"{\"$schema\"")
        || match Json::of(&text) {
            Some(Json::Lines) => false,
            Some(json) => is_whole && Document::new(json, text).is_ok_and(|document| document.places.is_empty()),
            None => true,
        }
}

impl Listing {
    /// Without `named`, the plain tables, or the others if there are none of those.
    pub fn of(folder: &Path, named: Option<&[String]>) -> Result<Self> {
        let mut files = entries(folder)?;
        let is_archived = |path: &mut PathBuf| {
            ARCHIVES.iter().any(|ending| without(&file_name(path), ending).and_then(table_stem).is_some())
        };
        let archives: Vec<_> = files.extract_if(.., |path| named.is_none() && is_archived(path)).collect();
        files.retain(|path| (named.is_some() || table_stem(&file_name(path)).is_some()) && !path.is_dir());
        if let Some(named) = named {
            return Self::of_named(folder, files, named);
        }
        let (mut tables, mut skipped): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| is_always_read(path));
        skipped.retain(|path| !is_other_json(path));
        if tables.is_empty() {
            let stem_and_rank =
                |path: &PathBuf| other_stem(&file_name(path)).map(|(stem, rank)| (stem.to_lowercase(), rank));
            skipped.sort_by_cached_key(stem_and_rank);
            let mut stems = foldhash::HashSet::default();
            (tables, skipped) =
                skipped.into_iter().partition(|path| stems.insert(stem_and_rank(path).map(|(stem, _)| stem)));
            tables.sort();
        }
        skipped.extend(archives);
        Ok(Self { tables, skipped })
    }

    /// The files that a manifest's `tables` names, and the service's batches.
    fn of_named(folder: &Path, files: Vec<PathBuf>, named: &[String]) -> Result<Self> {
        let pattern = |name: &String| {
            let source = name.trim_start_matches("./").split('*').map(regex::escape).collect::<Vec<_>>().join(".*");
            Pattern::new(&format!("^{source}$")).map_err(Error::usage)
        };
        let (with_stars, literal): (Vec<_>, Vec<_>) = named.iter().partition(|name| name.contains('*'));
        let patterns = with_stars.into_iter().map(pattern).collect::<Result<Vec<_>>>()?;
        let is_named = |path: &PathBuf| {
            let name = file_name(path);
            let may_match = !name.ends_with(WITHDRAWN) && without(&name, "toml").is_none();
            is_batch(&name) || (may_match && patterns.iter().any(|pattern| pattern.captured(name.as_bytes()).is_some()))
        };
        let (mut tables, mut skipped): (Vec<_>, Vec<_>) = files.into_iter().partition(is_named);
        // One that is missing stays in the list, so that reading it fails.
        tables.extend(literal.into_iter().map(|name| folder.join(name.trim_start_matches("./"))));
        tables.sort();
        tables.dedup();
        // A copy of a named table was left out on purpose. Another plain table may have been added since.
        let stem = |path: &PathBuf| table_stem(&file_name(path)).map(str::to_lowercase);
        let stems: foldhash::HashSet<_> = tables.iter().map(stem).collect();
        skipped.retain(|path| is_always_read(path) && !stems.contains(&stem(path)));
        Ok(Self { tables, skipped })
    }
}
