//! Where each card's runs are kept. A card cannot say, since it is the same from any file and from memory, so
//! `FITS/.sources/NAME` does: it holds a path from the folder of cards, which survives a clone or a move.
//!
//! It holds `-` for runs from standard input or memory, which are never taken for gone. The runs of an older card,
//! which has no record, are looked for by name: under the working directory, and beside the cards and the other runs.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::{Component, Path, PathBuf};

use crate::card::fields::Card;
use crate::error::Result;
use crate::files::folder_of;
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::listing::{entries, file_name, is_always_read};
use crate::read::manifest::Manifest;

const RECORDS: &str = ".sources";
/// The record of runs that were in no file: standard input, or a caller's memory.
const NO_FILE: &str = "-";
/// A search for the runs of a card that has no record gives up after this many files, in about a second.
const MOST_SEARCHED: usize = 100_000;

/// What is known of where a card's runs are.
#[derive(Clone, PartialEq)]
pub(crate) enum Recorded {
    /// A table, or a data set's folder.
    At(PathBuf),
    InNoFile,
    /// The card is of an earlier release, or was copied here.
    Unknown,
}

/// Why a card is an orphan.
pub(crate) enum Lost {
    /// Its runs were at this path.
    GoneFrom(#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only a check names it"))] PathBuf),
    /// Its runs are there, and now make cards of other names.
    Superseded,
    /// It has no record, and nothing in the project has its name.
    NotFound,
}

/// The records of one folder of cards.
pub(crate) struct Sources {
    fits: PathBuf,
    /// Where else to search, beside the working directory and the folder above `fits`.
    near: Vec<PathBuf>,
    records: OnceCell<BTreeMap<String, Recorded>>,
    found: OnceCell<Vec<PathBuf>>,
}

impl Sources {
    pub fn of(fits: &Path, near: &[PathBuf]) -> Self {
        let fits = fits.canonicalize().unwrap_or_else(|_| fits.to_owned());
        Self { fits, near: near.to_vec(), records: OnceCell::new(), found: OnceCell::new() }
    }

    pub fn recorded(&self, name: &str) -> Recorded {
        let text = std::fs::read_to_string(self.fits.join(RECORDS).join(name)).unwrap_or_default();
        match text.trim_end_matches(['\r', '\n']) {
            "" => Recorded::Unknown,
            NO_FILE => Recorded::InNoFile,
            path => Recorded::At(Path::new(path).components().fold(self.fits.clone(), |mut whole, part| {
                if part == Component::ParentDir {
                    _ = whole.pop()
                } else {
                    whole.push(part)
                }
                whole
            })),
        }
    }

    /// The file that records `source` for the card `name`, unless it does already. The folder of cards must exist.
    pub fn record(&self, name: &str, source: &Recorded) -> Option<(PathBuf, Vec<u8>)> {
        let text = match source {
            Recorded::At(path) => relative(path, &self.fits),
            Recorded::InNoFile | Recorded::Unknown => NO_FILE.to_owned(),
        };
        (self.recorded(name) != *source).then(|| (self.fits.join(RECORDS).join(name), (text + "\n").into_bytes()))
    }

    /// Why the card's runs are no more; `None` if they are there, or never were in a file.
    pub fn lost(&self, card: &Card) -> Option<Lost> {
        match self.recorded(&card.name) {
            Recorded::At(path) if !has_tables(&path) => Some(Lost::GoneFrom(path)),
            Recorded::At(path) => self.is_superseded(card, &path).then_some(Lost::Superseded),
            Recorded::InNoFile => None,
            Recorded::Unknown => {
                let is_complete = self.found().len() < MOST_SEARCHED;
                (is_complete && self.namesakes(card).next().is_none()).then_some(Lost::NotFound)
            }
        }
    }

    /// A folder's data sets are named otherwise once it holds tables of several models, or of one again, or once its
    /// manifest joins them. `--joint` gives a joint card again, whatever the manifest says.
    fn is_superseded(&self, card: &Card, folder: &Path) -> bool {
        let here = Recorded::At(folder.to_owned());
        let is_shared = || self.records().values().filter(|&source| *source == here).count() > 1;
        let data_sets = || Source::folder(folder)?.load(&Manifest::default());
        let is_another = |data: &Result<DataSet>| data.as_ref().is_ok_and(|data| data.name() != card.name);
        folder.is_dir()
            && !card.manifest.is_joint()
            && is_shared()
            && data_sets().is_ok_and(|all| all.iter().all(is_another))
    }

    /// The tables and folders in the project whose data set would have the card's name.
    pub fn namesakes<'s>(&'s self, card: &'s Card) -> impl Iterator<Item = &'s PathBuf> {
        let is_named = |path: &&PathBuf| match names_folder(&card.name, card.model.name(), path) && path.is_dir() {
            // A report has its card's name, and a table of residuals.
            true => !["residuals.csv", "predicted.svg"].iter().all(|file| path.join(file).exists()),
            false => {
                let is_model = path.extension().is_some_and(|ending| ending == "toml");
                Source::name_of_file(path) == card.name && !is_model && Card::load(path).is_err()
            }
        };
        self.found().iter().filter(is_named).filter(|path| has_tables(path))
    }

    fn records(&self) -> &BTreeMap<String, Recorded> {
        self.records.get_or_init(|| {
            let names = entries(&self.fits.join(RECORDS)).unwrap_or_default().into_iter();
            names.map(|path| file_name(&path).into_owned()).map(|name| (name.clone(), self.recorded(&name))).collect()
        })
    }

    /// The project's files and folders, the nearest first.
    fn found(&self) -> &[PathBuf] {
        self.found.get_or_init(|| {
            let recorded = self.records().values().filter_map(|source| match source {
                Recorded::At(path) => Some(path),
                Recorded::InNoFile | Recorded::Unknown => None,
            });
            let above = self.near.iter().chain(recorded).chain([&self.fits]).map(|path| folder_of(path));
            let mut queue: VecDeque<_> = above.chain([Path::new(".")]).flat_map(Path::canonicalize).collect();
            let (mut seen, mut found) = (HashSet::new(), Vec::from_iter(queue.iter().cloned()));
            while let Some(folder) = queue.pop_front().filter(|_| found.len() < MOST_SEARCHED) {
                // Links may lead in a circle, and build tools mark the folders that hold only their own files.
                if seen.insert(folder.canonicalize().ok()) && !folder.join("CACHEDIR.TAG").exists() {
                    let inside = entries(&folder).unwrap_or_default();
                    queue.extend(inside.iter().filter(|path| path.is_dir()).cloned());
                    found.extend(inside);
                }
            }
            found
        })
    }
}

/// The files that a data set was read from, and the folder that it is named after, if it is.
pub(crate) struct Files {
    tables: Vec<PathBuf>,
    folder: Option<PathBuf>,
}

impl Files {
    pub fn of(data: &DataSet) -> Self {
        let tables = data.tables();
        let paths = || tables.iter().map(|table| Path::new(table.name())).filter(|path| path.is_file());
        let folder = paths().next().map(folder_of).and_then(|folder| {
            let folder = if folder.file_name().is_some() { located(folder)? } else { folder.canonicalize().ok()? };
            // A joint data set's tables may be in folders of their own.
            let above = folder.ancestors().take(if data.manifest().is_joint() { usize::MAX } else { 1 });
            above.map(Path::to_owned).find(|folder| names_folder(data.name(), data.model().name(), folder))
        });
        Self { tables: paths().filter_map(located).collect(), folder }
    }

    /// What to record of them. A folder whose tables only flags name would later seem to have none.
    pub fn source(&self) -> Recorded {
        let is_document =
            |table: &PathBuf| table.extension().is_some_and(|ending| ending == "json" || ending == "xlsx");
        let folder = self.folder.as_ref().filter(|folder| self.tables.iter().any(is_document) || has_tables(folder));
        folder.or(self.tables.first()).cloned().map_or(Recorded::InNoFile, Recorded::At)
    }

    /// Whether a recorded path is theirs, by whatever link.
    pub fn include(&self, path: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        let (own, above) = (real(path), real(folder_of(path)).filter(|_| path.is_file()));
        let is_folder = self.folder.iter().any(|folder| [&own, &above].contains(&&real(folder)));
        own.is_some() && (is_folder || self.tables.iter().any(|table| real(table) == own))
    }
}

pub(crate) fn has_tables(path: &Path) -> bool {
    // The listing reads any other file, to see whether it has runs.
    let has_plain_table =
        || entries(path).is_ok_and(|all| all.iter().any(|file| is_always_read(file) && file.is_file()));
    path.is_file()
        || has_plain_table()
        || Source::folder(path).is_ok_and(|source| source.tables.iter().any(|table| table.exists()))
}

/// A path as a user in the working directory would write it.
pub(crate) fn shown(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    inside.filter(|inside| inside.file_name().is_some()).unwrap_or(path).display().to_string()
}

fn names_folder(name: &str, model: &str, folder: &Path) -> bool {
    let own = file_name(folder);
    name == own || name == DataSet::name_of_part(&own, model)
}

/// The full path. Its last part stays even if it is a link, which tools that version data point elsewhere at each edit.
fn located(path: &Path) -> Option<PathBuf> {
    Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?))
}

/// The way from one full path to another, with `/` on every system.
pub(crate) fn relative(path: &Path, from: &Path) -> String {
    let shared = path.components().zip(from.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| "..".into());
    let parts: Vec<_> =
        up.chain(path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy())).collect();
    if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
}
