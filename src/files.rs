//! Replaces files whole or not at all, by writing each beside its target and renaming it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use indexmap::IndexSet;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};
use crate::parallel;

/// Until it is whole, a file's name is this prefix and so many random letters and digits.
const STAGING_PREFIX: &str = ".calibrate-";
const STAGING_LETTERS: usize = 6;
/// The longest chain of links that is followed, as in Linux.
const MOST_LINKS: usize = 40;

/// The file that a writer holds while it changes a folder. It is there no longer than that.
#[cfg(feature = "report")]
const LOCK_NAME: &str = ".calibrate-writing.lock";

static WRITING: RwLock<()> = RwLock::new(());

/// Waits for the writes under way and holds off new ones, so that a process can exit cleanly.
pub fn pause_writes() -> RwLockWriteGuard<'static, ()> {
    WRITING.write().unwrap_or_else(PoisonError::into_inner)
}

/// Replaces each file with its new contents. All are on disk beside their targets before the
/// first is renamed into place, so a failure or a full disk leaves the old ones as they were.
///
/// A file keeps its permissions, and a link stays a link to it. What a killed process left half written
/// in the same folders is removed.
pub fn replace_all(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    Staged::new(files)?.commit()
}

/// The same without that clearing, which lists each folder, for one that may hold very many files.
#[cfg(feature = "serve")]
pub(crate) fn replace_without_clearing(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    Staged::preparing(files, |_| {})?.commit()
}

/// New contents that are on disk beside their targets, and are discarded unless they are committed.
pub(crate) struct Staged {
    files: Vec<(NamedTempFile, PathBuf)>,
    #[cfg_attr(not(feature = "report"), expect(dead_code, reason = "the locks are only held"))]
    in_use: Vec<Option<File>>,
    _writing: RwLockReadGuard<'static, ()>,
}

impl Staged {
    pub fn new(files: &[(PathBuf, Vec<u8>)]) -> Result<Self> {
        Self::preparing(files, clear_staging)
    }

    fn preparing(files: &[(PathBuf, Vec<u8>)], prepare_folder: fn(&Path)) -> Result<Self> {
        let _writing = WRITING.read().unwrap_or_else(PoisonError::into_inner);
        let target = |(path, _): &(PathBuf, _)| prepared_target(path).map_err(|cause| Error::io("write", path, &cause));
        let targets = files.iter().map(target).collect::<Result<Vec<_>>>()?;
        let folders: IndexSet<_> = targets.iter().map(|target| folder_of(target)).collect();
        folders.iter().for_each(|folder| prepare_folder(folder));
        let in_use = folders.into_iter().map(mark_in_use).collect();

        let staged = parallel::try_map(files.iter().zip(&targets), |((path, contents), target)| {
            stage(target, contents).map_err(|cause| Error::io("write", path, &cause))
        })?;
        Ok(Self { files: staged.into_iter().zip(targets).collect(), in_use, _writing })
    }

    /// Adds a file, if there is one, ahead of the rest. It is for contents that are only known under a lock.
    #[cfg(feature = "report")]
    pub fn put_first(&mut self, file: Option<(PathBuf, Vec<u8>)>) -> Result<()> {
        let Some((path, contents)) = file else { return Ok(()) };
        let staged = prepared_target(&path).and_then(|target| {
            clear_staging(folder_of(&target));
            self.in_use.push(mark_in_use(folder_of(&target)));
            Ok((stage(&target, &contents)?, target))
        });
        self.files.insert(0, staged.map_err(|cause| Error::io("write", &path, &cause))?);
        Ok(())
    }

    /// Renames the files into place, in their order.
    pub fn commit(&mut self) -> Result<()> {
        for (file, target) in self.files.drain(..) {
            file.persist(&target).map_err(|failure| Error::io("write", &target, &failure.error))?;
        }
        Ok(())
    }
}

/// Removes a file, if it is there. A link stays, and leads to whatever is written through it next.
#[cfg(feature = "report")]
pub(crate) fn remove(path: &Path) -> Result<()> {
    match path.canonicalize().and_then(fs::remove_file) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::io("replace", path, &cause)),
        _ => Ok(()),
    }
}

/// Keeps other writers that take it out of a folder, until it is dropped or the process dies.
#[cfg(feature = "report")]
pub(crate) struct FolderLock {
    path: PathBuf,
    _file: File,
}

#[cfg(feature = "report")]
impl FolderLock {
    /// Waits for those of the folders that exist. Every writer takes them in one order, so none waits for ever.
    pub fn of_all(folders: &[&Path]) -> Result<Vec<Self>> {
        let folders: std::collections::BTreeSet<_> = folders.iter().flat_map(|folder| folder.canonicalize()).collect();
        let lock = |folder: &PathBuf| Self::of(folder).map_err(|cause| Error::io("write", folder, &cause));
        folders.iter().map(lock).collect()
    }

    /// A file is locked, and not the folder itself, which NFS refuses and a user's own `flock` may hold.
    fn of(folder: &Path) -> io::Result<Self> {
        let path = folder.join(LOCK_NAME);
        loop {
            // A teammate's lock may be readable only.
            let file = File::options().append(true).create(true).open(&path);
            let file = file.or_else(|cause| File::open(&path).map_err(|_| cause))?;
            // A file system that has no locks can still be written to. The last holder removed its file, so
            // whoever was waiting for that one starts again.
            if file.lock().is_err() || is_at(&file, &path) {
                return Ok(Self { path, _file: file });
            }
        }
    }
}

#[cfg(feature = "report")]
impl Drop for FolderLock {
    fn drop(&mut self) {
        // Elsewhere a waiter could not tell that its file is gone.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(all(feature = "report", unix))]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    matches!((file.metadata(), path.metadata()), (Ok(held), Ok(named)) if held.ino() == named.ino())
}

#[cfg(all(feature = "report", not(unix)))]
fn is_at(_: &File, _: &Path) -> bool {
    true
}

/// The file that `path` leads to, which need not exist, in a folder that does.
fn prepared_target(path: &Path) -> io::Result<PathBuf> {
    let mut chain =
        std::iter::successors(Some(path.to_owned()), |link| Some(folder_of(link).join(link.read_link().ok()?)));
    let target = chain.by_ref().take(MOST_LINKS).last().expect("the chain starts with the path");
    if chain.next().is_some() {
        return Err(io::Error::other("its links lead in a circle"));
    }
    if target.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    fs::create_dir_all(folder_of(&target))?;
    Ok(target)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn stage(target: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(STAGING_PREFIX).rand_bytes(STAGING_LETTERS);
    // Created like any file, since a temporary file's usual mode would hide it from teammates.
    let mut file = builder.make_in(folder_of(target), |path| File::create_new(path))?;
    if let Ok(old) = target.metadata() {
        // Only a member of the group may keep it, and anyone who may write to the folder may replace the file.
        #[cfg(unix)]
        let _ = std::os::unix::fs::fchown(file.as_file(), None, Some(std::os::unix::fs::MetadataExt::gid(&old)));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// A shared lock on a folder, which keeps [`clear_staging`] out until it is dropped or the process dies.
fn mark_in_use(folder: &Path) -> Option<File> {
    // Clearing takes a moment. A lock that lasts longer is someone else's, as from `flock`, and keeps it out too.
    const TRIES: usize = 200;
    let folder = File::open(folder).ok()?;
    for _ in 0..TRIES {
        match folder.try_lock_shared() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            locked => return locked.ok().map(|()| folder),
        }
    }
    None
}

/// Removes a folder's staging files, unless some process is writing there. Nothing reads them, so one may stay.
pub(crate) fn clear_staging(folder: &Path) {
    let Some(_alone) = File::open(folder).ok().filter(|folder| folder.try_lock().is_ok()) else { return };
    let is_random = |rest: &str| rest.len() == STAGING_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric());
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().strip_prefix(STAGING_PREFIX).is_some_and(is_random) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_someone_else_has_locked_is_still_written_to() {
        let folder = tempfile::tempdir().unwrap();
        let (theirs, path) = (File::open(folder.path()).unwrap(), folder.path().join("card"));
        theirs.lock().unwrap();
        replace_all(&[(path.clone(), b"new".to_vec())]).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"new");
    }

    #[test]
    #[cfg(feature = "report")]
    fn writers_hold_a_folder_one_at_a_time_and_leave_nothing_in_it() {
        let folder = tempfile::tempdir().unwrap();
        let count = folder.path().join("count");
        fs::write(&count, "").unwrap();
        let add_one = |_| {
            let _alone = FolderLock::of_all(&[folder.path(), &folder.path().join(".")]).unwrap();
            let before = fs::read_to_string(&count).unwrap();
            std::thread::yield_now();
            fs::write(&count, before + "1").unwrap();
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| (0..25).for_each(add_one))));
        assert_eq!((fs::read(&count).unwrap().len(), folder.path().read_dir().unwrap().count()), (100, 1));
    }

    #[test]
    fn a_staging_file_is_cleared_only_when_nobody_is_writing_in_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let [staged, other] = [".calibrate-aB3dE6", ".calibrate-notes.txt"].map(|name| folder.path().join(name));
        [&staged, &other].into_iter().for_each(|path| fs::write(path, "half").unwrap());
        let writer = mark_in_use(folder.path()).unwrap();
        clear_staging(folder.path());
        assert!(staged.exists());
        drop(writer);
        clear_staging(folder.path());
        assert!(!staged.exists() && other.exists());
    }
}
