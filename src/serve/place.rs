//! A folder of tables that one manifest reads.

use std::path::{Path, PathBuf};

use super::stamp::stamp;
use crate::error::Result;
use crate::model::definition::Model;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;

pub(super) struct Place {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub models: Vec<Model>,
    /// Its name and its manifest's file, without the tables.
    pub source: Source,
    /// Of the manifest's tables to join and of totals.
    side_stamp: u64,
}

/// The tables of one place that are of one model: an index among a data set's places, and one into its `models`.
pub(super) type KindIndex = (usize, usize);

impl Place {
    pub fn new(folder: &Path, source: &Source, flags: &Manifest) -> Result<Self> {
        let manifest = source.manifest(flags)?;
        let source = Source { tables: Vec::new(), parts: Vec::new(), ..source.clone() };
        let side_stamp = stamp(manifest.side_files());
        Ok(Self { folder: folder.to_owned(), models: manifest.models()?, manifest, source, side_stamp })
    }

    /// Whether its manifest, and the files that it names, still say the same.
    pub fn is_current(&self, flags: &Manifest) -> bool {
        let names_no_model = self.manifest.model.is_none() && self.manifest.models.is_empty();
        let are_same = |now: Vec<Model>| now.iter().map(Model::text).eq(self.models.iter().map(Model::text));
        self.source.manifest(flags).is_ok_and(|now| now == self.manifest)
            && stamp(self.manifest.side_files()) == self.side_stamp
            && (names_no_model || self.manifest.models().is_ok_and(are_same))
    }
}
