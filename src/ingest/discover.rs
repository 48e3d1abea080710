//! Finds the data sets under the paths that a user names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dataset::DataSet;
use super::manifest::{MANIFEST_NAME, Manifest};
use super::pooling::data_sets;
use super::table::Table;
use crate::error::{Error, Result};

/// The tables that pool into a data set, or into one for each model that they hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source {
    /// The file's stem, or the directory's name.
    pub name: String,
    /// The tables, in the order of their names.
    pub tables: Vec<PathBuf>,
    /// The manifest to read; at first, the one beside the tables.
    pub manifest: Option<PathBuf>,
}

impl Source {
    /// The sources at or under `path`, leaving out the folders in `skip`, such as those of outputs.
    pub fn discover(path: &Path, skip: &[&Path]) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        if path == Path::new("-") {
            sources.push(Self { name: "stdin".to_owned(), tables: vec![path.to_owned()], manifest: None });
        } else if path
            .metadata()
            .map_err(|cause| Error::io("read", path, &cause).with_remedy("Check the path."))?
            .is_dir()
        {
            let folders = Self::folders(path, skip)?.into_iter();
            sources.extend(folders.map(|(_, source)| source).filter(|source| !source.tables.is_empty()));
        } else {
            sources.push(Self {
                name: Self::name_of_file(path),
                tables: vec![path.to_owned()],
                manifest: manifest_in(path.parent().unwrap_or(path)),
            });
        }
        if sources.is_empty() {
            return Err(Error::data("the directory holds no tables").in_file(path.display()).with_remedy(
                "Tables end in .csv, .tsv, .jsonl or .parquet, perhaps with .gz. Name any other file itself.",
            ));
        }
        Ok(sources)
    }

    /// The name of the data set in one file.
    pub(crate) fn name_of_file(path: &Path) -> String {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = table_stem(&file_name).map(Into::into).or(path.file_stem().map(|stem| stem.to_string_lossy()));
        stem.filter(|stem| !stem.trim_matches('.').is_empty()).unwrap_or("runs".into()).into_owned()
    }

    /// Every folder at or under `path` but those in `skip`, with or without tables.
    pub(crate) fn folders(path: &Path, skip: &[&Path]) -> Result<Vec<(PathBuf, Self)>> {
        let mut seen: HashSet<_> = skip.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        seen.remove(&path.canonicalize().unwrap_or_default());
        let mut folders = Vec::new();
        walk(path, &mut seen, &mut folders)?;
        Ok(folders)
    }

    /// The tables directly inside a folder, of which there may be none.
    pub fn folder(path: &Path) -> Result<Self> {
        let is_table = |entry: &PathBuf| {
            entry.file_name().is_some_and(|name| table_stem(&name.to_string_lossy()).is_some()) && !entry.is_dir()
        };
        let named = if path.file_name().is_some() { path.to_owned() } else { path.canonicalize().unwrap_or_default() };
        let name = named.file_name().map_or("runs".into(), |name| name.to_string_lossy()).into_owned();
        Ok(Self { name, tables: entries(path)?.into_iter().filter(is_table).collect(), manifest: manifest_in(path) })
    }

    /// The manifest, with `flags` over it.
    pub fn manifest(&self, flags: &Manifest) -> Result<Manifest> {
        Ok(self.manifest.as_ref().map(Manifest::load).transpose()?.unwrap_or_default().overridden_by(flags))
    }

    /// Reads the tables, as one data set for each model that they hold.
    pub fn load(&self, flags: &Manifest) -> Result<Vec<Result<DataSet>>> {
        data_sets(&self.name, &self.tables, |path| Table::read(path).map(Arc::new), &self.manifest(flags)?)
    }
}

fn manifest_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(MANIFEST_NAME)).filter(|path| path.exists())
}

/// A folder's entries in order, without hidden files, editors' lock files or archive debris.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder.read_dir().and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let is_stray = |name: &str| name.starts_with(['.', '~', '#']) || name == "__MACOSX";
    let entries = listed.map_err(|cause| Error::io("read", folder, &cause))?.into_iter();
    let mut paths: Vec<_> =
        entries.filter(|entry| !is_stray(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

fn walk(folder: &Path, seen: &mut HashSet<PathBuf>, sources: &mut Vec<(PathBuf, Source)>) -> Result<()> {
    // Links may lead in a circle.
    if !seen.insert(folder.canonicalize().map_err(|cause| Error::io("read", folder, &cause))?) {
        return Ok(());
    }
    sources.push((folder.to_owned(), Source::folder(folder)?));
    entries(folder)?.iter().filter(|entry| entry.is_dir()).try_for_each(|inner| walk(inner, seen, sources))
}

/// The name of a table file without its format's endings; `None` for a file that is no table.
fn table_stem(file_name: &str) -> Option<&str> {
    fn without<'n>(name: &'n str, ending: &str) -> Option<&'n str> {
        name.rsplit_once('.').filter(|(_, found)| found.eq_ignore_ascii_case(ending)).map(|(stem, _)| stem)
    }
    let name = without(file_name, "gz").unwrap_or(file_name);
    ["csv", "tsv", "jsonl", "ndjson", "parquet"].into_iter().find_map(|ending| without(name, ending))
}
