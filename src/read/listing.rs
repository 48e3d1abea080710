//! Which files of a folder are its tables.
//!
//! A fit stops at a file that may be either another version of a table or more runs: `runs.xlsx` or `runs.csv.bak` with
//! runs that `runs.csv` lacks, or a file that shares most of its runs with another. It also stops at an archive that it
//! cannot read, unless a table has the same stem. Files with [`PLAIN`] endings are compared only if they share a stem
//! or their first row.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::copies::{Holding, Inspector, Runs};
use super::formats::decode;
use super::formats::document::Document;
use super::formats::json::Json;
use super::manifest::Manifest;
use super::pattern::Pattern;
use crate::error::{Error, Result};
use crate::parallel;

/// The endings that only tables have, perhaps with `.gz`.
const PLAIN: [&str; 5] = ["csv", "tsv", "jsonl", "ndjson", "parquet"];
/// The endings of files that may be tables, or the source or the copy of one, or something else altogether.
const OTHER: [&str; 3] = ["zst", "json", "xlsx"];
/// The endings of archives that are not read, and may hide a table.
const ARCHIVES: [&str; 4] = ["xz", "bz2", "lz4", "zip"];
/// Starts the name of a table that the service stored. Digits follow, at least [`BATCH_DIGITS`] of them.
pub(crate) const BATCH: &str = "batch-";
const BATCH_DIGITS: usize = 16;
pub(crate) const BATCH_ENDINGS: [&str; 3] = ["csv", "jsonl", "json"];
/// Ends the name of a batch that was withdrawn.
pub(crate) const WITHDRAWN: &str = ".withdrawn";
/// A first look at a file takes this many bytes.
const HEAD_BYTES: u64 = 1 << 16;

/// A folder's tables, and the files that look like tables and are not read.
#[derive(Default)]
pub(super) struct Listing {
    pub tables: Vec<PathBuf>,
    pub skipped: Vec<PathBuf>,
    /// Why some file can be neither read nor left out.
    pub doubt: Option<Error>,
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

/// The same for the other endings.
fn other_stem(name: &str) -> Option<&str> {
    let name = without(name, "gz").unwrap_or(name);
    let (stem, rank) = OTHER.into_iter().zip(0..).find_map(|(ending, rank)| Some((without(name, ending)?, rank)))?;
    let inner = PLAIN.into_iter().chain(["json", "txt", "log"]).find_map(|ending| without(stem, ending));
    // A compressed archive or model is no table.
    (rank > 0 || inner.is_some() || !stem.contains('.')).then_some(inner.unwrap_or(stem))
}

/// The name of a table file without its format's endings; `None` for a file that has no such ending.
pub(super) fn table_stem(name: &str) -> Option<&str> {
    plain_stem(name).or_else(|| other_stem(name))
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

pub(crate) fn head_of(path: &Path, length: u64) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    // A pipe can be read only once.
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.take(length).read_to_end(&mut head).ok()?;
    Some(head)
}

/// Whether a file is JSON that holds no runs: a card, a schema, or settings with no objects in them.
fn is_other_json(path: &Path) -> bool {
    let Some(head) = without(&file_name(path), "json").and_then(|_| head_of(path, HEAD_BYTES)) else { return false };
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

/// What a table shares with its copies: `runs` for `runs.csv`, `Runs.xlsx`, `runs.txt`, `runs.csv.bak` and `runs.csv~`.
fn family(path: &Path) -> String {
    let name = file_name(path).trim_end_matches('~').to_lowercase();
    let bare = name.strip_suffix(".gz").unwrap_or(&name);
    let ending = bare.rsplit_once('.').filter(|(_, ending)| !ending.bytes().all(|byte| byte.is_ascii_digit()));
    let bare = ending.map_or(bare, |(stem, _)| stem);
    table_stem(&name).or(table_stem(bare)).unwrap_or(bare).to_owned()
}

fn is_archived_table(path: &Path) -> bool {
    ARCHIVES.iter().any(|ending| without(&file_name(path), ending).and_then(table_stem).is_some())
}

/// Whether a file holds no runs of its own, though it may quote some: prose, a model, the log that `measure` keeps
/// beside its runs, or a batch that was withdrawn.
fn is_never_runs(path: &Path) -> bool {
    let name = file_name(path).to_lowercase();
    let is_beside_runs = name.ends_with(".log") && path.with_extension("").is_file();
    let is_prose = ["readme", "notes"].iter().any(|start| name.starts_with(start)) || name.ends_with(".md");
    is_beside_runs || is_prose || name.ends_with(WITHDRAWN) || name.ends_with(".toml")
}

/// The letters and digits of a file's first row, which its copies, its exports and a table joined from it start with too.
fn first_row(path: &Path) -> Option<Vec<u8>> {
    let head = head_of(path, HEAD_BYTES)?;
    let mut rows = head.split(|&byte| byte == b'\n').skip(1).filter(|line| !line.starts_with(b"#"));
    let row = rows.find(|line| line.iter().any(u8::is_ascii_digit))?;
    Some(row.iter().copied().filter(u8::is_ascii_alphanumeric).collect())
}

/// Whether some of these tables may repeat others, by their names or their first rows. Most folders need no closer look.
fn may_repeat(tables: &[PathBuf]) -> bool {
    let (mut families, mut rows) = (HashSet::default(), HashSet::default());
    tables.len() > 1
        && tables
            .iter()
            .any(|path| !families.insert(family(path)) || first_row(path).is_some_and(|row| !rows.insert(row)))
}

/// Whether two files are named as versions of one table are: `runs.xlsx` and `runs.csv`, or `runs.log` and `runs.log.old`.
fn are_namesakes(paths: [&Path; 2]) -> bool {
    let [first, second] = paths.map(file_name);
    let extends = |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with(['.', '~']));
    let is_either_a_table = table_stem(&first).or(table_stem(&second)).is_some();
    extends(&first, &second) || extends(&second, &first) || (is_either_a_table && family(paths[0]) == family(paths[1]))
}

fn in_doubt(path: &Path, message: &str, remedy: &str) -> Error {
    let remedy = format!("{remedy}, or list the files to read in the manifest, as `tables = [...]`.");
    Error::data(message).in_file(path.display()).with_remedy(remedy)
}

impl Listing {
    /// The files that the manifest's `tables` names. Without that list, every file that has runs which no other has.
    pub fn of(folder: &Path, manifest: &Manifest) -> Result<Self> {
        let mut files = entries(folder)?;
        let sides: Vec<_> = manifest.side_files().filter_map(|path| path.canonicalize().ok()).collect();
        let is_side = |path: &Path| !sides.is_empty() && path.canonicalize().is_ok_and(|path| sides.contains(&path));
        files.retain(|path| !path.is_dir() && !is_side(path));
        let inspector = LazyCell::new(|| Inspector::new(manifest));
        let may_hold_runs = |path: &PathBuf| {
            let has_ending = table_stem(&file_name(path)).is_some();
            path.is_file()
                && !is_never_runs(path)
                && !is_other_json(path)
                && (has_ending || inspector.may_be_table(path))
        };
        let mut listing = match &manifest.tables {
            Some(named) => {
                let mut listing = Self::of_named(folder, files, named)?;
                let has_header =
                    |path: &PathBuf| may_hold_runs(path) && !matches!(inspector.holding(path), Holding::Nothing);
                listing.skipped.retain(|path| is_always_read(path) || has_header(path));
                listing
            }
            None => {
                let (mut tables, mut others): (Vec<_>, Vec<_>) =
                    files.into_iter().partition(|path| is_always_read(path));
                let archives: Vec<_> = others.extract_if(.., |path| is_archived_table(path)).collect();
                others.retain(may_hold_runs);
                // The service sees to it that no batch is stored twice.
                let own: Vec<_> = tables.extract_if(.., |path| path.is_file() && !is_batch(&file_name(path))).collect();
                if may_repeat(&own) {
                    others.extend(own)
                } else {
                    tables.extend(own)
                }
                let mut listing = Self { tables, ..Self::default() };
                if !others.is_empty() {
                    listing.add_by_content(others, &inspector);
                }
                archives.into_iter().for_each(|archive| listing.pass_over_archive(archive));
                listing
            }
        };
        listing.tables.sort();
        listing.skipped.sort();
        Ok(listing)
    }

    fn has_family_of(&self, path: &Path) -> bool {
        let own = family(path);
        self.tables.iter().any(|table| family(table) == own)
    }

    fn pass_over_archive(&mut self, archive: PathBuf) {
        if !self.has_family_of(&archive) {
            let error = in_doubt(&archive, "the archive may hold runs, and cannot be read", "Unpack it, move it away");
            self.doubt.get_or_insert(error);
        }
        self.skipped.push(archive);
    }

    fn add_by_content(&mut self, files: Vec<PathBuf>, inspector: &Inspector) {
        let has_plain_tables = self.tables.iter().chain(&files).any(|path| is_always_read(path));
        let (mut with_runs, mut without_runs) = (Vec::new(), Vec::new());
        for (holding, path) in parallel::map(&files, |path| inspector.holding(path)).into_iter().zip(files) {
            match holding {
                Holding::Runs(runs) if runs.len() > 0 => with_runs.push((path, runs)),
                holding => without_runs.push((path, holding)),
            }
        }
        if !with_runs.is_empty() {
            let runs_of = |path| if let Holding::Runs(runs) = inspector.holding(path) { Some(runs) } else { None };
            let read = parallel::map(&self.tables, |path: &PathBuf| Some((path.clone(), runs_of(path)?)));
            self.add_unless_copies(with_runs, read.into_iter().flatten().collect());
        }
        without_runs.sort_by_key(|(path, _)| !is_always_read(path));
        for (path, holding) in without_runs {
            let has_ending = table_stem(&file_name(&path)).is_some();
            // Reading such a file says what is wrong with it.
            let is_meant = matches!(holding, Holding::Fault) || (has_ending && !has_plain_tables);
            if is_always_read(&path) || (is_meant && !self.has_family_of(&path)) {
                self.tables.push(path);
            } else if has_ending || !matches!(holding, Holding::Nothing) {
                self.skipped.push(path);
            }
        }
    }

    fn add_unless_copies(&mut self, mut files: Vec<(PathBuf, Runs)>, mut read: Vec<(PathBuf, Runs)>) {
        // Of a table and an excerpt, the table is read.
        files.sort_by_key(|(path, runs)| (!is_always_read(path), Reverse(runs.len()), file_name(path).len()));
        let mut known: HashSet<_> = read.iter().flat_map(|(_, runs)| runs.0.iter().copied()).collect();
        for (path, runs) in files {
            let shared = runs.count_among(&known);
            // The plain tables of a simulator may well share some runs, which are then repeats.
            let is_akin = |(other, others): &&(PathBuf, Runs)| {
                !is_always_read(&path)
                    && (are_namesakes([other, &path]) || (shared > 0 && runs.mostly_overlaps(others)))
            };
            if shared == runs.len() || read.iter().any(|(_, others)| runs.is_export_of(others)) {
                self.skipped.push(path);
            } else if let Some((other, _)) = read.iter().find(is_akin) {
                let message = format!(
                    "the file may be another version of `{}`, or more runs: {} of its {} are in no other table",
                    file_name(other),
                    runs.len() - shared,
                    runs.len()
                );
                self.doubt.get_or_insert(in_doubt(&path, &message, "Move away the one that is out of date"));
                self.skipped.push(path);
            } else {
                self.tables.push(path.clone());
                known.extend(&runs.0);
                read.push((path, runs));
            }
        }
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
            let may_match = !is_never_runs(path);
            is_batch(&name) || (may_match && patterns.iter().any(|pattern| pattern.captured(name.as_bytes()).is_some()))
        };
        let (mut tables, mut skipped): (Vec<_>, Vec<_>) = files.into_iter().partition(is_named);
        // One that is missing stays in the list, so that reading it fails.
        tables.extend(literal.into_iter().map(|name| folder.join(name.trim_start_matches("./"))));
        tables.sort();
        tables.dedup();
        // A copy of a named table was left out on purpose. Another table may have been added since.
        let families: HashSet<_> = tables.iter().map(|table| family(table)).collect();
        skipped.retain(|path| !families.contains(&family(path)));
        Ok(Self { tables, skipped, doubt: None })
    }
}
