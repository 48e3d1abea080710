//! A table that is read with the runs, and holds none: one to join, or one of totals.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer};

use super::layout_keys::optional_names;
use super::table::Table;
use crate::error::Result;

/// A table that a manifest names: a file, which is read when it is first needed, or one in memory.
///
/// ```
/// let mut flags = calibrate::Manifest::default();
/// flags.join.push(calibrate::SideTable::file("chips.csv"));
/// ```
#[derive(Clone, Debug)]
pub struct SideTable {
    path: Option<PathBuf>,
    table: Arc<OnceLock<Result<Arc<Table>>>>,
}

impl SideTable {
    /// The table in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), table: Arc::default() }
    }

    /// A table in memory.
    pub fn in_memory(table: Arc<Table>) -> Self {
        Self { path: None, table: Arc::new(OnceLock::from(Ok(table))) }
    }

    /// Its file, if it has one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The same for a path that starts from `folder`.
    pub(super) fn within(&self, folder: &Path) -> Self {
        self.path.as_ref().map_or_else(|| self.clone(), |path| Self::file(folder.join(path)))
    }

    /// Forgets what was read of a file, which may have changed. A pipe cannot be read twice.
    pub(super) fn forget_contents(&mut self) {
        if self.path().is_some_and(Path::is_file) {
            self.table = Arc::default();
        }
    }

    pub(super) fn table(&self) -> Result<Arc<Table>> {
        if self.table.get().is_none() {
            // Outside `get_or_init`, since reading may run another of rayon's jobs that asks too.
            let _ = self.table.set(Table::read(self.path().unwrap_or(Path::new(""))).map(Arc::new));
        }
        self.table.get().expect("set above").clone()
    }
}

impl PartialEq for SideTable {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && (self.path.is_some() || Arc::ptr_eq(&self.table, &other.table))
    }
}

impl<'de> Deserialize<'de> for SideTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::file)
    }
}

/// One path, or a list of them.
pub(super) fn side_tables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<SideTable>, D::Error> {
    Ok(optional_names(deserializer)?.into_iter().flatten().map(SideTable::file).collect())
}
