//! How a folder's tables are read, and where a posted one belongs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::batch::Batch;
use super::place::{KindIndex, Place};
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

pub(super) struct Rules {
    /// The folder itself, and then each one below it that is of the same joint data set and has a manifest of its own.
    pub places: Vec<Place>,
}

impl Rules {
    pub fn of(folder: &Path, source: &Source, flags: &Manifest) -> Result<Self> {
        let mut places = vec![Place::new(folder, source, flags)?];
        for part in source.parts.iter().filter(|part| part.manifest != source.manifest) {
            let below = part.manifest.as_deref().and_then(Path::parent).unwrap_or(folder);
            places.push(Place::new(below, part, &joint(flags))?);
        }
        Ok(Self { places })
    }

    pub fn is_joint(&self) -> bool {
        self.places[0].manifest.is_joint()
    }

    /// Whether they still hold, where the folder's own manifest is now that of `source`.
    pub fn are_still(&self, source: &Source, flags: &Manifest) -> bool {
        let (own, below) = (&self.places[0], &self.places[1..]);
        own.source.manifest == source.manifest
            && own.is_current(flags)
            && below.iter().all(|place| place.is_current(&joint(flags)))
    }

    pub fn model(&self, (place, model): KindIndex) -> &Model {
        &self.places[place].models[model]
    }

    /// A posted table, as runs of the kind that it fits. One that the folder has, by `is_known`, comes before a new one.
    pub fn read(&self, table: Table, is_known: impl Fn(KindIndex) -> bool) -> Result<Batch<'_>> {
        let table = Arc::new(table);
        let read = self.places.iter().enumerate().map(|(index, place)| Batch::read(&table, index, place));
        let (mut known, mut others): (Vec<_>, Vec<_>) =
            read.partition(|batch| batch.as_ref().is_ok_and(|batch| is_known(batch.kind)));
        if known.len() > 1 {
            let folders = known.iter().flatten().map(|batch| batch.place.source.name.as_str());
            let message = format!("the table has the columns of several kinds of runs, in {}", text::names(folders));
            return Err(Error::data(message).with_remedy("Copy it into its kind's folder on the server."));
        }
        let first_that_fits = others.iter().position(Result::is_ok).unwrap_or(0);
        known.pop().unwrap_or_else(|| others.swap_remove(first_that_fits))
    }

    pub fn read_file(&self, path: &Path) -> Result<Batch<'_>> {
        let index = self.places.iter().position(|place| path.parent() == Some(&place.folder)).unwrap_or(0);
        Batch::read(&Arc::new(Table::read(path)?), index, &self.places[index])
    }

    /// The folders that may hold batches. A link may lead anywhere, so none that leaves the first is among them.
    pub fn batch_folders(&self) -> Vec<PathBuf> {
        let top = &self.places[0].folder;
        let is_inside = |folder: &&PathBuf| {
            *folder == top
                || folder
                    .canonicalize()
                    .ok()
                    .zip(top.canonicalize().ok())
                    .is_some_and(|(own, top)| own.starts_with(top))
        };
        self.places.iter().map(|place| &place.folder).filter(is_inside).cloned().collect()
    }
}

fn joint(flags: &Manifest) -> Manifest {
    let mut flags = flags.unamended();
    flags.joint = Some(true);
    flags
}
