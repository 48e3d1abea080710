//! Shows that files were changed, without reading them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

/// Stands for the files' names, sizes and times of change. The stamps of two sets add up to that of both.
pub(super) fn stamp(files: impl IntoIterator<Item: AsRef<Path>>) -> u64 {
    let of_one = |path: &Path| {
        let mut hasher = DefaultHasher::new();
        (path, path.metadata().ok().map(|file| (file.len(), file.modified().ok()))).hash(&mut hasher);
        hasher.finish()
    };
    files.into_iter().map(|file| of_one(file.as_ref())).fold(0, u64::wrapping_add)
}
