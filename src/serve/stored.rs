//! The files of a folder's batches. One that is withdrawn keeps its bytes, under a name that no fit reads.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::read::listing::{BATCH, BATCH_ENDINGS, WITHDRAWN, entries, file_name, is_batch};

#[derive(Clone)]
pub(super) struct Stored {
    pub folder: PathBuf,
    /// Its name while it counts.
    pub file: String,
    pub is_withdrawn: bool,
}

/// A new batch's name without its ending. A key lives in the name, so that one rename stores both or neither.
pub(super) fn stem_for(folder: &Path, key: Option<&[u8]>) -> String {
    if let Some(key) = key {
        return format!("{BATCH}{:032x}", xxh3_128(key));
    }
    // Named by the time, so that the batches of two servers' directories can be merged.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let mut stems = (now..).map(|time| format!("{BATCH}{time}"));
    stems.find(|stem| Stored::find(folder, stem).is_none()).expect("the times do not run out")
}

impl Stored {
    pub fn new(folder: &Path, file: String) -> Self {
        Self { folder: folder.to_owned(), file, is_withdrawn: false }
    }

    /// The batch of this name, which may lack its ending.
    pub fn find(folder: &Path, name: &str) -> Option<Self> {
        let files = std::iter::once(name.to_owned()).chain(BATCH_ENDINGS.map(|ending| format!("{name}.{ending}")));
        let states =
            |file: String| [false, true].map(|is_withdrawn| Self { is_withdrawn, ..Self::new(folder, file.clone()) });
        files.filter(|file| is_batch(file)).flat_map(states).find(|stored| stored.path().exists())
    }

    /// All of a folder's batches.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let stored = |path: &PathBuf| {
            let name = file_name(path);
            let file = name.strip_suffix(WITHDRAWN).unwrap_or(&name);
            is_batch(file).then(|| Self { is_withdrawn: file.len() < name.len(), ..Self::new(folder, file.to_owned()) })
        };
        Ok(entries(folder)?.iter().filter_map(stored).collect())
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(if self.is_withdrawn { format!("{}{WITHDRAWN}", self.file) } else { self.file.clone() })
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        fs::read(self.path()).map_err(|cause| Error::io("read", &self.path(), &cause))
    }

    /// Withdraws or restores it. It never replaces a file, such as a copy that git brought back.
    pub fn toggled(&self) -> Result<Self> {
        let other = Self { is_withdrawn: !self.is_withdrawn, ..self.clone() };
        if other.path().exists() && other.bytes()? != self.bytes()? {
            let error = Error::data("a file of this name is there already, and holds other runs");
            return Err(error.in_file(other.path().display()).with_remedy("Move one of the two on the server."));
        }
        fs::rename(self.path(), other.path()).map_err(|cause| Error::io("rename", &self.path(), &cause))?;
        Ok(other)
    }
}

/// Puts a folder's list of names on disk, without which a power cut could undo a rename.
pub(super) fn sync_names(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|names| names.sync_all()).map_err(|cause| Error::io("write", folder, &cause))?;
    }
    Ok(())
}
