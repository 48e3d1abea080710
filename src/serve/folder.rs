//! One folder of tables: storing a batch in it, and what the service knows of its cards.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use axum::body::Bytes;
use axum::http::StatusCode;
use indexmap::IndexMap;
use tokio::sync::watch;
use xxhash_rust::xxh3::xxh3_128;

use super::body::TableText;
use super::gate::{self, Gate, Rules};
use super::options::Options;
use super::problem::Problem;
use super::receipt::Receipt;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::ingest::discover::Source;
use crate::ingest::manifest::{MANIFEST_NAME, Manifest};
use crate::{files, limits};

pub(super) struct Folder {
    pub name: String,
    pub path: PathBuf,
    options: Arc<Options>,
    /// Held while a batch is checked and stored. Reads never take it.
    contents: Mutex<Contents>,
    pub state: watch::Sender<State>,
}

struct Contents {
    rules: Result<Arc<Rules>>,
    gate: Gate,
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
        let json = files::read_text(path, limits::CARD_BYTES)?;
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

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The folder's manifest, without the cost of listing its tables.
    fn bare_source(&self) -> Source {
        let own = Some(self.path.join(MANIFEST_NAME)).filter(|path| path.exists());
        Source { name: self.name.clone(), tables: Vec::new(), manifest: self.options.manifest.clone().or(own) }
    }

    fn manifest(&self) -> Result<Manifest> {
        self.bare_source().manifest(&self.options.flags)
    }

    /// The tables that are there now.
    pub fn source(&self) -> Result<Source> {
        Ok(Source { tables: Source::folder(&self.path)?.tables, ..self.bare_source() })
    }

    fn read_again(&self, contents: &mut Contents) {
        contents.rules = self.manifest().and_then(Rules::of).map(Arc::new);
        let source = self.source().unwrap_or_else(|_| self.bare_source());
        contents.gate = Gate::read(&source, contents.rules.as_deref().ok());
        self.announce_change(contents);
    }

    /// Calls for a refit.
    fn announce_change(&self, contents: &Contents) {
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
        let found = self.source().map_or(0, |source| gate::stamp_of(&source));
        let mut contents = self.lock();
        // After a post in between, the difference may be that post; the next look will tell.
        let tables_changed = contents.gate.stamp == before && found != before;
        if tables_changed || self.rules_changed(&contents) {
            tracing::info!(folder = ?self.name, "changed on disk");
            self.read_again(&mut contents);
        }
    }

    /// Checks a batch for the data set `name` and stores it. It is on disk when this returns.
    pub fn post(&self, name: &str, key: Option<&[u8]>, text: &TableText) -> Result<Receipt, Problem> {
        let table = text.table();
        let mut contents = self.lock();
        if self.rules_changed(&contents) {
            self.read_again(&mut contents);
        }
        // The key lives in the table's name, so that one rename stores both or neither.
        let stem = key.map_or_else(|| self.unused_stem(), |key| format!("batch-{:032x}", xxh3_128(key)));
        let file = format!("{stem}.{}", text.extension());
        let receipt = if let Some(earlier) = self.table_named(&stem) {
            if fs::read(&earlier).map_err(|cause| Problem::conflict(Error::io("read", &earlier, &cause)))? != text.0 {
                let message = "this `Idempotency-Key` was used before, with another body";
                return Err(Problem::new(StatusCode::CONFLICT, message, "Give each batch a key of its own."));
            }
            let batch = contents.rules.as_ref().ok().and_then(|rules| rules.read(table.ok()?).ok());
            Receipt::new(name, file, batch.as_ref(), true)
        } else {
            let rules = contents.rules.clone().map_err(Problem::conflict)?;
            let batch = rules.read(table?)?;
            let model = self.state.borrow().sets.get(name).and_then(|set| set.model.clone());
            let pooled = contents.gate.admit(&batch, &rules, model.as_deref())?;
            if !self.path.exists() && !batch.has_runs() {
                let error = Error::data("no row is a run with a time, so the batch cannot start a data set");
                return Err(error.with_remedy("Send it again once the data set has a run.").into());
            }
            let path = self.path.join(&file);
            // The store cleared this folder at startup, and a post must not cost more as batches pile up.
            files::replace_without_clearing(&[(path.clone(), text.0.clone())]).map_err(cannot_store)?;
            contents.gate.stored(&batch, pooled, &path);
            self.announce_change(&contents);
            Receipt::new(name, file, Some(&batch), false)
        };
        drop(contents);
        // A retry does this too, since the first try may have ended just before it.
        sync_names(&self.path).and_then(|()| sync_names(&self.options.directory)).map_err(cannot_store)?;
        Ok(receipt)
    }

    fn table_named(&self, stem: &str) -> Option<PathBuf> {
        ["csv", "jsonl"].map(|ending| self.path.join(format!("{stem}.{ending}"))).into_iter().find(|path| path.exists())
    }

    /// Named by the time, so that the batches of two servers' directories can be merged.
    fn unused_stem(&self) -> String {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let mut stems = (now..).map(|time| format!("batch-{time}"));
        stems.find(|stem| self.table_named(stem).is_none()).expect("the times do not run out")
    }
}

/// Puts a folder's list of names on disk, without which a power cut could undo a rename.
fn sync_names(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|names| names.sync_all()).map_err(|cause| Error::io("write", folder, &cause))?;
    }
    Ok(())
}

fn cannot_store(error: Error) -> Problem {
    let remedy = "Make room on the server's disk, or check its permissions; then send the batch again.";
    Problem::of(StatusCode::INSUFFICIENT_STORAGE, &error.with_remedy(remedy))
}
