//! Finds the data sets under the paths that a user names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dataset::DataSet;
use super::listing::{Listing, entries, file_name, table_stem};
use super::manifest::{MANIFEST_NAME, Manifest};
use super::pooling::data_sets;
use super::side_table::SideTable;
use super::table::Table;
use crate::error::{Error, Result};
use crate::text;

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
    /// The files beside the tables that look like tables too, and are not read.
    pub skipped: Vec<PathBuf>,
    /// For a joint card, the sources that hold its `tables`, each with the manifest of its own folder.
    pub(crate) parts: Vec<Self>,
}

impl Source {
    /// The sources at or under `path`, leaving out the folders in `skip`, such as those of outputs.
    pub fn discover(path: &Path, skip: &[&Path]) -> Result<Vec<Self>> {
        Self::discover_by(path, skip, None, &Manifest::default())
    }

    /// The same with a `manifest` in place of each folder's own, and `flags` over it. Their `tables` choose the files.
    pub fn discover_by(path: &Path, skip: &[&Path], manifest: Option<&Path>, flags: &Manifest) -> Result<Vec<Self>> {
        let one_file = |name: String, beside: Option<PathBuf>| {
            let manifest = manifest.map(Path::to_owned).or(beside);
            Ok(vec![Self { name, tables: vec![path.to_owned()], manifest, skipped: Vec::new(), parts: Vec::new() }])
        };
        if path == Path::new("-") {
            return one_file("stdin".to_owned(), None);
        }
        if !path.metadata().map_err(|cause| Error::io("read", path, &cause).with_remedy("Check the path."))?.is_dir() {
            return one_file(Self::name_of_file(path), manifest_in(path.parent().unwrap_or(path)));
        }
        let folders = Self::folders(path, skip, manifest, flags)?.into_iter();
        let sources: Vec<_> = folders.map(|(_, source)| source).filter(|source| !source.tables.is_empty()).collect();
        if !sources.is_empty() {
            return Ok(sources);
        }
        let error = match Self::folder_with(path, manifest, flags)?.manifest(flags)?.tables {
            Some(named) => {
                Error::data(format!("the directory holds none of the manifest's `tables`: {}", text::names(named)))
                    .with_remedy("Correct the list, or name the files themselves.")
            }
            None => Error::data("the directory holds no tables").with_remedy(
                "Tables end in .csv, .tsv, .jsonl, .json, .parquet or .xlsx, perhaps with .gz or .zst. Any other file is \
                 read if it has the model's columns; name one itself to see what it lacks. List JSON files of one run each \
                 in the manifest's `tables`.",
            ),
        };
        Err(error.in_file(path.display()))
    }

    /// Sentences that name the skipped files.
    pub fn warning(&self) -> Option<String> {
        let names = text::names(self.skipped.iter().map(|path| text::excerpt(file_name(path).as_bytes())));
        let rule = "A file is left out if it repeats the runs of others or has none with the model's columns, or if the \
                    manifest has a list of `tables` without it.";
        (!self.skipped.is_empty()).then(|| format!("Did not read {names}. {rule}"))
    }

    /// The name of the data set in one file.
    pub(crate) fn name_of_file(path: &Path) -> String {
        let file_name = file_name(path);
        let stem = table_stem(&file_name).map(Into::into).or(path.file_stem().map(|stem| stem.to_string_lossy()));
        stem.filter(|stem| !stem.trim_matches('.').is_empty()).unwrap_or("runs".into()).into_owned()
    }

    /// Every folder at or under `path` but those in `skip`, with or without tables.
    pub(crate) fn folders(
        path: &Path,
        skip: &[&Path],
        manifest: Option<&Path>,
        flags: &Manifest,
    ) -> Result<Vec<(PathBuf, Self)>> {
        let mut seen: HashSet<_> = skip.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        seen.remove(&path.canonicalize().unwrap_or_default());
        let mut folders = Vec::new();
        walk(path, &mut seen, &mut folders)?;
        let mut sources: Vec<(PathBuf, Self)> = Vec::new();
        let mut joint = None::<PathBuf>;
        for folder in folders {
            match sources.last_mut().filter(|_| joint.as_ref().is_some_and(|top| folder.starts_with(top))) {
                Some((_, top)) => {
                    let manifest = manifest_in(&folder).or(top.manifest.clone());
                    top.absorb(Self::folder_with(&folder, manifest.as_deref(), flags)?);
                }
                None => {
                    let source = Self::folder_with(&folder, manifest, flags)?;
                    joint = source.manifest(flags).is_ok_and(|own| own.is_joint()).then(|| folder.clone());
                    sources.push((folder, source));
                }
            }
        }
        Ok(sources)
    }

    /// One source of all that several paths hold, named after the folder that they are in. Files beside each other pool.
    pub fn joined(paths: &[PathBuf], sources: Vec<Self>) -> Self {
        let folders = paths.iter().filter_map(|path| Some(path.canonicalize().ok()?.parent()?.to_owned()));
        let common = folders.reduce(|a, b| a.ancestors().find(|above| b.starts_with(above)).unwrap_or(&a).to_owned());
        let name = common
            .as_deref()
            .and_then(Path::file_name)
            .map_or("runs".into(), |name| name.to_string_lossy())
            .into_owned();
        let manifest = sources.first().and_then(|first| first.manifest.clone());
        let manifest = manifest.filter(|first| sources.iter().all(|other| other.manifest.as_ref() == Some(first)));
        let mut joined = Self { name, tables: Vec::new(), manifest, skipped: Vec::new(), parts: Vec::new() };
        sources.into_iter().for_each(|source| joined.absorb(source));
        joined
    }

    /// Tables that are read with one manifest pool, wherever they lie.
    fn absorb(&mut self, mut other: Self) {
        if self.parts.is_empty() {
            self.parts.push(self.clone());
        }
        self.tables.extend(other.tables.clone());
        self.skipped.extend(other.skipped.clone());
        for part in if other.parts.is_empty() { vec![other] } else { std::mem::take(&mut other.parts) } {
            match self.parts.iter_mut().find(|own| own.manifest == part.manifest) {
                Some(own) => own.tables.extend(part.tables),
                None => self.parts.push(part),
            }
        }
    }

    /// The tables directly inside a folder, or anywhere under it if its manifest says `joint`. There may be none.
    pub fn folder(path: &Path) -> Result<Self> {
        let (flags, source) = (Manifest::default(), Self::folder_with(path, None, &Manifest::default())?);
        match source.manifest(&flags).is_ok_and(|own| own.is_joint()) {
            true => Ok(Self::folders(path, &[], None, &flags)?.swap_remove(0).1),
            false => Ok(source),
        }
    }

    pub(crate) fn folder_with(path: &Path, manifest: Option<&Path>, flags: &Manifest) -> Result<Self> {
        let named = if path.file_name().is_some() { path.to_owned() } else { path.canonicalize().unwrap_or_default() };
        let name = named.file_name().map_or("runs".into(), |name| name.to_string_lossy()).into_owned();
        let is_own = manifest.is_none() && flags.tables.is_none();
        let source = Self {
            name,
            tables: Vec::new(),
            manifest: manifest.map(Path::to_owned).or(manifest_in(path)),
            skipped: Vec::new(),
            parts: Vec::new(),
        };
        // A manifest that cannot be read is reported when the tables are loaded.
        let chosen = source.manifest(flags).unwrap_or_else(|_| flags.clone());
        let Listing { tables, skipped, .. } = Listing::of(path, &chosen)?;
        // A list that serves many folders does not make a data set of one that has none of its files.
        let is_data_set = is_own || chosen.tables.is_none() || tables.iter().any(|table| table.exists());
        Ok(if is_data_set { Self { tables, skipped, ..source } } else { source })
    }

    /// The manifest, with `flags` over it.
    pub fn manifest(&self, flags: &Manifest) -> Result<Manifest> {
        let mut manifest =
            self.manifest.as_ref().map(Manifest::load).transpose()?.unwrap_or_default().overridden_by(flags);
        manifest.join.iter_mut().chain(&mut manifest.totals).for_each(SideTable::forget_contents);
        Ok(manifest)
    }

    /// Reads the tables, as one data set for each model that they hold, or as one of them all for a joint card.
    pub fn load(&self, flags: &Manifest) -> Result<Vec<Result<DataSet>>> {
        let chip = self.manifest(flags)?;
        if !chip.is_joint() {
            return self.load_with(&chip);
        }
        let parts = if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts };
        let parts: Vec<_> = parts.iter().filter(|part| !part.tables.is_empty()).collect();
        let manifests: Vec<_> = parts.iter().map(|part| part.manifest(&flags.unamended())).collect::<Result<_>>()?;
        // A card has one set of settings, and one gate.
        let fit = manifests.iter().fold(chip.fit.clone(), |fit, own| fit.or(&own.fit));
        let gate = manifests.iter().fold(chip.gate, |gate, own| gate.or(&own.gate));
        let mut found = Vec::new();
        for (part, own) in parts.into_iter().zip(manifests) {
            let mut own = if part.manifest == self.manifest { own.unamended() } else { own };
            (own.joint, own.fit, own.gate) = (chip.joint, fit.clone(), gate);
            (own.source, own.provenance) = (own.source.or(chip.source.clone()), own.provenance.or(chip.provenance));
            for data in part.load_with(&own)? {
                found.push((part.name.clone(), data?));
            }
        }
        Ok(Vec::from_iter((!found.is_empty()).then(|| DataSet::joint(&self.name, found, &chip))))
    }

    fn load_with(&self, manifest: &Manifest) -> Result<Vec<Result<DataSet>>> {
        // Found again here, so that one folder's doubt does not keep the others from being listed.
        if let Some(folder) = self.skipped.first().and_then(|file| file.parent()).filter(|_| manifest.tables.is_none())
        {
            Listing::of(folder, manifest)?.doubt.map_or(Ok(()), Err)?;
        }
        data_sets(&self.name, &self.tables, |path| Table::read(path).map(Arc::new), manifest)
    }
}

fn manifest_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(MANIFEST_NAME)).filter(|path| path.exists())
}

fn walk(folder: &Path, seen: &mut HashSet<PathBuf>, folders: &mut Vec<PathBuf>) -> Result<()> {
    // Links may lead in a circle.
    if !seen.insert(folder.canonicalize().map_err(|cause| Error::io("read", folder, &cause))?) {
        return Ok(());
    }
    folders.push(folder.to_owned());
    entries(folder)?.iter().filter(|entry| entry.is_dir()).try_for_each(|inner| walk(inner, seen, folders))
}
