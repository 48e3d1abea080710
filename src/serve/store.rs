//! The served directory: its lock, and the folder that each name stands for.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{Semaphore, watch};

use super::body::TableText;
use super::connections::most_connections;
use super::folder::Folder;
use super::options::Options;
use super::problem::Problem;
use super::receipt::Receipt;
use super::stored::Stored;
use crate::error::{Error, Result};
use crate::read::discover::Source;
use crate::read::manifest::MANIFEST_NAME;
use crate::{files, text};

const LOCK_NAME: &str = ".calibrate.lock";
/// The longest name of a new data set.
const NAME_BYTES: usize = 100;

pub(super) struct Store {
    pub options: Arc<Options>,
    pub stopping: watch::Sender<bool>,
    /// For requests that wait for a card, which must leave connections for the rest.
    pub waiting_places: Semaphore,
    /// By name in lower case, since some file systems do not tell letter case apart.
    folders: RwLock<BTreeMap<String, Arc<Folder>>>,
    /// Held while folders are added or removed, so that none is opened twice.
    changing: Mutex<()>,
    /// The system lets go of it when the process ends, however that happens.
    _lock: File,
}

impl Store {
    pub fn open(options: Options) -> Result<Self> {
        let create = |folder: &Path| fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, &cause));
        create(&options.directory)?;
        let _lock = lock(&options.directory)?;
        create(&options.fits)?;
        create(&options.reports)?;
        let store = Self {
            options: Arc::new(options),
            stopping: watch::Sender::new(false),
            waiting_places: Semaphore::new(most_connections() * 3 / 4),
            folders: RwLock::default(),
            changing: Mutex::default(),
            _lock,
        };
        let mut names = BTreeMap::new();
        for (path, source) in store.walk()? {
            files::clear_staging(&path);
            if !source.tables.is_empty()
                && let Some(other) = names.insert(source.name.to_lowercase(), path.clone())
            {
                let message = format!("this data set has the name of {}, and would share its card", other.display());
                return Err(Error::usage(message).in_file(path.display()).with_remedy("Rename one."));
            }
        }
        store.find_folders()?;
        Ok(store)
    }

    fn walk(&self) -> Result<Vec<(PathBuf, Source)>> {
        let Options { directory, fits, reports, manifest, flags, .. } = &*self.options;
        Source::folders(directory, &[fits, reports], manifest.as_deref(), flags)
    }

    /// Takes in the folders that have tables, a manifest or withdrawn batches, and forgets those that are gone.
    pub fn find_folders(&self) -> Result<()> {
        let mut found = self.walk()?;
        let has_batches = |path: &Path| Stored::all_in(path).is_ok_and(|batches| !batches.is_empty());
        found.retain(|(path, source)| {
            !source.tables.is_empty() || path.join(MANIFEST_NAME).exists() || has_batches(path)
        });
        found.sort_by_key(|(_, source)| source.tables.is_empty());
        let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let joint: Vec<_> = found.iter().filter(|(_, source)| !source.parts.is_empty()).map(|(path, _)| path).collect();
        let is_absorbed = |path: &PathBuf| joint.iter().any(|&top| path != top && path.starts_with(top));
        let is_kept = |folder: &Folder| folder.path.exists() && !is_absorbed(&folder.path);
        self.folders.write().unwrap_or_else(PoisonError::into_inner).retain(|_, folder| is_kept(folder));
        for (path, source) in found {
            if self.folder_like(&source.name).is_none() {
                self.add(Folder::open(&source.name, path, &self.options));
            }
        }
        self.share_groups();
        Ok(())
    }

    /// Tells each folder whether any has groups, where a limit on regret may be shared.
    pub fn share_groups(&self) {
        if self.options.flags.gate.max_regret.is_some() || self.options.manifest.is_some() {
            let folders = self.folders();
            let any = folders.iter().any(|folder| folder.has_groups());
            folders.iter().for_each(|folder| folder.set_any_has_groups(any));
        }
    }

    fn add(&self, folder: Folder) {
        let mut folders = self.folders.write().unwrap_or_else(PoisonError::into_inner);
        folders.insert(folder.name.to_lowercase(), Arc::new(folder));
    }

    pub fn folders(&self) -> Vec<Arc<Folder>> {
        self.folders.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// The folder that has this name or holds a data set of it, in any letter case.
    fn folder_like(&self, name: &str) -> Option<Arc<Folder>> {
        let (folders, name) = (self.folders.read().unwrap_or_else(PoisonError::into_inner), name.to_lowercase());
        let holds = |folder: &&Arc<Folder>| folder.state.borrow().sets.keys().any(|set| set.to_lowercase() == name);
        // A folder of several models names each data set `FOLDER-MODEL`.
        let mut by_prefix = name.match_indices('-').filter_map(|(end, _)| folders.get(&name[..end]));
        folders.get(&name).or_else(|| by_prefix.find(holds)).cloned()
    }

    /// The folder of the data set `name`.
    pub fn folder_of(&self, name: &str) -> Result<Arc<Folder>, Problem> {
        self.folder_like(name)
            .filter(|folder| folder.state.borrow().sets.contains_key(name) && folder.path.exists())
            .ok_or_else(|| unknown(name))
    }

    /// The same, if requests may change it.
    pub fn writable_folder(&self, name: &str) -> Result<Arc<Folder>, Problem> {
        let folder = self.folder_of(name)?;
        self.check_inside(&folder.path).map(|()| folder)
    }

    /// Stores a batch, in a new folder if no data set has this name.
    pub fn post(&self, name: &str, key: Option<&[u8]>, text: &TableText) -> Result<Receipt, Problem> {
        let folder = match self.folder_like(name) {
            Some(folder) => folder,
            None => {
                let path = self.new_path(name)?;
                let _changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
                let Some(folder) = self.folder_like(name) else {
                    let folder = Folder::open(name, path, &self.options);
                    let receipt = folder.post(name, key, text)?;
                    self.add(folder);
                    self.share_groups();
                    return Ok(receipt);
                };
                folder
            }
        };
        if folder.name != name && !folder.state.borrow().sets.contains_key(name) {
            let message = format!("`{name}` differs only in letter case from a data set that exists");
            return Err(Problem::new(StatusCode::CONFLICT, message, "Use that name, or another."));
        }
        self.check_inside(&folder.path)?;
        folder.post(name, key, text)
    }

    fn new_path(&self, name: &str) -> Result<PathBuf, Problem> {
        let is_plain = name.len() <= NAME_BYTES
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
            && !name.ends_with('.');
        // A report of the first name would take the index's place, and a folder of the second the manifest's.
        if !is_plain || ["index.html", MANIFEST_NAME].iter().any(|taken| taken.eq_ignore_ascii_case(name)) {
            let message = format!("`{}` cannot name a data set", text::excerpt(name.as_bytes()));
            let remedy =
                format!("Use up to {NAME_BYTES} letters, digits, `.`, `_` and `-`, starting with a letter or digit.");
            return Err(Problem::new(StatusCode::BAD_REQUEST, message, remedy));
        }
        if let Some(whole) = self.folders().iter().find(|own| own.path == self.options.directory && own.is_joint()) {
            let message = "the served directory is one joint data set, and holds no other";
            return Err(Problem::new(StatusCode::CONFLICT, message, format!("Post to `{}`.", whole.name)));
        }
        let path = self.options.directory.join(name);
        self.check_inside(&path)?;
        // The walk reaches a linked folder under its own name, or not at all.
        if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            let message = format!("`{name}` is the name of a file or link in the served directory");
            return Err(Problem::new(StatusCode::CONFLICT, message, "Use another name."));
        }
        Ok(path)
    }

    /// Refuses a folder that a link takes out of the directory, or that is for cards or reports.
    fn check_inside(&self, path: &Path) -> Result<(), Problem> {
        let Ok(real) = path.canonicalize() else { return Ok(()) };
        let Options { directory, fits, reports, .. } = &*self.options;
        let [directory, fits, reports] = [directory, fits, reports].map(|folder| folder.canonicalize().ok());
        let is_output = [fits, reports].contains(&Some(real.clone()));
        let is_data_folder = |directory: &Path| real.starts_with(directory) && !is_output;
        if directory.is_some_and(|directory| real == directory || is_data_folder(&directory)) {
            return Ok(());
        }
        let message = "this name stands for a folder outside the served directory, or for that of the cards or reports";
        Err(Problem::new(StatusCode::FORBIDDEN, message, "Use another name."))
    }

    /// Ends this long after the server is told to stop.
    pub fn stopped_for(&self, delay: Duration) -> impl Future<Output = ()> + use<> {
        let mut stopping = self.stopping.subscribe();
        async move {
            let _ = stopping.wait_for(|&stopping| stopping).await;
            tokio::time::sleep(delay).await;
        }
    }
}

pub(super) fn unknown(name: &str) -> Problem {
    let message = format!("there is no data set `{}`", text::excerpt(name.as_bytes()));
    Problem::new(StatusCode::NOT_FOUND, message, "GET /v1/datasets lists them.")
}

fn lock(directory: &Path) -> Result<File> {
    let path = directory.join(LOCK_NAME);
    let file = File::options().append(true).create(true).open(&path);
    let file = file.map_err(|cause| Error::io("write", &path, &cause))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::usage("another `calibrate serve` is already using this directory")
            .in_file(directory.display())
            .with_remedy("Post to that server, or stop it first.")),
        Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path, &cause)),
    }
}
