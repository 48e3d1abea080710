//! One folder of tables: what the service knows of them, and of its cards.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::body::Bytes;
use indexmap::IndexMap;
use tokio::sync::watch;
use xxhash_rust::xxh3::xxh3_128;

use super::gate::{self, Gate, Rules};
use super::options::Options;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::limits;
use crate::read::discover::Source;
use crate::read::manifest::{MANIFEST_NAME, Manifest};

pub(super) struct Folder {
    pub name: String,
    pub path: PathBuf,
    pub options: Arc<Options>,
    /// Held while a batch is checked and stored. Reads never take it.
    contents: Mutex<Contents>,
    pub state: watch::Sender<State>,
}

pub(super) struct Contents {
    pub rules: Result<Arc<Rules>>,
    pub gate: Gate,
}

#[derive(Default)]
pub(super) struct State {
    /// The folder's data sets: one, unless it held tables of several models before.
    pub sets: IndexMap<String, Set>,
    /// Counts the changes to the folder.
    pub version: u64,
    /// The version that the last finished refit holds.
    pub settled: u64,
    /// The times of the first and last changes that no refit has started on.
    pub pending: Option<(Instant, Instant)>,
    /// When to try again after a failure that may pass, such as a full disk.
    pub retry: Option<Instant>,
    /// Names the files that look like tables and are not read.
    pub warning: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct Set {
    pub model: Option<String>,
    pub rows: usize,
    pub card: Option<Arc<Published>>,
    /// Why the last refit failed, if it did.
    pub failure: Option<Error>,
    pub refits: u64,
}

/// A card as its file has it.
pub(super) struct Published {
    pub card: Card,
    pub json: Bytes,
    pub etag: String,
}

impl Published {
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let json = crate::documents::read_text(path, limits::CARD_BYTES)?;
        let etag = format!("\"{:032x}\"", xxh3_128(json.as_bytes()));
        Ok(Arc::new(Self { card: Card::from_json(&json)?, json: json.into(), etag }))
    }
}

impl Folder {
    /// Reads the folder at `path`, which need not exist yet.
    pub fn open(name: &str, path: PathBuf, options: &Arc<Options>) -> Self {
        let unread = Contents { rules: Err(Error::usage("the folder is not read yet")), gate: Gate::default() };
        let (contents, state) = (Mutex::new(unread), watch::Sender::default());
        let folder = Self { name: name.to_owned(), path, options: options.clone(), contents, state };
        folder.read_again(&mut folder.lock());
        folder
    }

    pub fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same, once any change to the manifest or the model is taken in.
    pub fn lock_current(&self) -> MutexGuard<'_, Contents> {
        let mut contents = self.lock();
        if self.rules_changed(&contents) {
            self.read_again(&mut contents);
        }
        contents
    }

    /// The folder's manifest, without the cost of listing its tables.
    fn bare_source(&self) -> Source {
        let own = Some(self.path.join(MANIFEST_NAME)).filter(|path| path.exists());
        Source {
            name: self.name.clone(),
            tables: Vec::new(),
            manifest: self.options.manifest.clone().or(own),
            skipped: Vec::new(),
        }
    }

    fn manifest(&self) -> Result<Manifest> {
        self.bare_source().manifest(&self.options.flags)
    }

    /// The tables that are there now.
    pub fn source(&self) -> Result<Source> {
        let source = Source::folder_with(&self.path, self.options.manifest.as_deref(), &self.options.flags)?;
        Ok(Source { name: self.name.clone(), ..source })
    }

    pub fn read_again(&self, contents: &mut Contents) {
        contents.rules = self.manifest().and_then(Rules::of).map(Arc::new);
        let source = self.source().unwrap_or_else(|_| self.bare_source());
        contents.gate = Gate::read(&source, contents.rules.as_deref().ok());
        self.announce_change(contents);
        self.note_skipped(&source);
    }

    fn note_skipped(&self, source: &Source) {
        let warning = source.warning();
        if self.state.borrow().warning != warning {
            warning.iter().for_each(|warning| tracing::warn!(folder = ?self.name, ?warning, "skipped tables"));
            self.state.send_modify(|state| state.warning = warning);
        }
    }

    /// Calls for a refit.
    pub fn announce_change(&self, contents: &Contents) {
        let members = contents.gate.members(&self.name, contents.rules.as_deref().ok());
        self.state.send_modify(|state| {
            let mut known = std::mem::take(&mut state.sets);
            for member in members {
                let set = known.swap_remove(&member.name).unwrap_or_else(|| Set {
                    card: Published::read(&Card::path_in(&self.options.fits, &member.name)).ok(),
                    ..Set::default()
                });
                state.sets.insert(member.name, Set { model: member.model, rows: member.rows, ..set });
            }
            let now = Instant::now();
            state.pending = Some((state.pending.map_or(now, |(first, _)| first), now));
            state.version += 1;
        });
    }

    fn rules_changed(&self, contents: &Contents) -> bool {
        match (&contents.rules, self.manifest()) {
            (Ok(rules), manifest) => !manifest.is_ok_and(|manifest| rules.are_still(&manifest)),
            (Err(before), manifest) => {
                manifest.and_then(Rules::of).err().is_none_or(|error| error.to_string() != before.to_string())
            }
        }
    }

    /// Reads the folder again if someone else changed its tables, manifest or model.
    pub fn follow_edits(&self) {
        let before = self.lock().gate.stamp;
        let found =
            self.source().inspect(|source| self.note_skipped(source)).map_or(0, |source| gate::stamp_of(&source));
        let mut contents = self.lock();
        // After a post in between, the difference may be that post; the next look will tell.
        let tables_changed = contents.gate.stamp == before && found != before;
        if tables_changed || self.rules_changed(&contents) {
            tracing::info!(folder = ?self.name, "changed on disk");
            self.read_again(&mut contents);
        }
    }
}
