//! One folder of tables: what the service knows of them, and of its cards.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use indexmap::IndexMap;
use tokio::sync::watch;

use super::gate::{self, Gate};
use super::options::Options;
use super::passed::Passed;
use super::rules::Rules;
use super::stored::Stored;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::gate::Grade;
use crate::read::discover::Source;
use crate::read::manifest::{MANIFEST_NAME, Manifest};

pub(super) struct Folder {
    pub name: String,
    pub path: PathBuf,
    pub options: Arc<Options>,
    /// Held while a batch is checked and stored. Reads never take it.
    contents: Mutex<Contents>,
    pub state: watch::Sender<State>,
    /// Whether any data set of the service has groups, which a shared limit on regret is then for.
    any_has_groups: AtomicBool,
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
    /// The last card that passed, which may no longer be fit to serve.
    pub last: Option<Arc<Passed>>,
    pub standing: Standing,
    /// Why the last refit failed, if it did.
    pub failure: Option<Error>,
    /// The version of the folder whose fit a client has accepted, however it compares with the last card.
    pub accepted: Option<u64>,
    pub refits: u64,
}

/// What has become of the last card that passed.
#[derive(Clone, Default)]
pub(super) enum Standing {
    #[default]
    Sound,
    /// Some of its tables were withdrawn or removed, so it may only bridge the time until the refit ends.
    LostRuns,
    /// It fails the gate as that is now, or has none of its runs left.
    Void(Error),
}

impl Set {
    /// The card to answer with.
    pub fn card(&self) -> Option<&Arc<Passed>> {
        self.last.as_ref().filter(|_| match self.standing {
            Standing::Sound => true,
            Standing::LostRuns => self.failure.is_none(),
            Standing::Void(_) => false,
        })
    }

    /// Why it has no card to answer with, unless the first is still to come.
    pub fn refusal(&self) -> Option<&Error> {
        match &self.standing {
            Standing::Void(why) => self.failure.as_ref().or(Some(why)),
            Standing::Sound | Standing::LostRuns => self.failure.as_ref(),
        }
    }
}

impl Folder {
    /// Reads the folder at `path`, which need not exist yet.
    pub fn open(name: &str, path: PathBuf, options: &Arc<Options>) -> Self {
        let unread = Contents { rules: Err(Error::usage("the folder is not read yet")), gate: Gate::default() };
        let (contents, state) = (Mutex::new(unread), watch::Sender::default());
        let folder = Self {
            name: name.to_owned(),
            path,
            options: options.clone(),
            contents,
            state,
            any_has_groups: AtomicBool::new(false),
        };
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
            parts: Vec::new(),
        }
    }

    pub fn manifest(&self) -> Result<Manifest> {
        self.bare_source().manifest(&self.options.flags)
    }

    /// Whether all the tables at or under it are one data set.
    pub fn is_joint(&self) -> bool {
        self.manifest().is_ok_and(|manifest| manifest.is_joint())
    }

    /// The tables that are there now.
    pub fn source(&self) -> Result<Source> {
        let Options { fits, reports, manifest, flags, .. } = &*self.options;
        let source = match self.is_joint() {
            true => Source::folders(&self.path, &[fits, reports], manifest.as_deref(), flags)?.swap_remove(0).1,
            false => Source::folder_with(&self.path, manifest.as_deref(), flags)?,
        };
        Ok(Source { name: self.name.clone(), ..source })
    }

    pub fn read_again(&self, contents: &mut Contents) {
        let source = self.source().unwrap_or_else(|_| self.bare_source());
        contents.rules = Rules::of(&self.path, &source, &self.options.flags).map(Arc::new);
        contents.gate = Gate::read(&source, contents.rules.as_deref().ok());
        self.announce_change(contents);
        self.review_cards();
        self.note_skipped(&source);
    }

    /// Refuses a card that fails its data set's gate. Flags are for every data set, and so is one manifest for all.
    pub fn check_gate(&self, card: &Card) -> Result<()> {
        let (flags, of_manifest) = (self.options.flags.gate, self.bare_source().manifest(&Manifest::default())?.gate);
        let (shared, own) = match self.options.manifest {
            Some(_) => (flags.or(&of_manifest), Default::default()),
            None => (flags, of_manifest),
        };
        let failures = card.gate_failures(&card.gate_among(&shared, &own, self.any_has_groups.load(Ordering::Relaxed)));
        if failures.is_empty() {
            return Ok(());
        }
        let gravest = card.verdict.reasons.first().filter(|_| card.verdict.grade > Grade::Accept);
        let reason = gravest.map(|reason| format!("{reason} ")).unwrap_or_default();
        Err(Error::data(format!("the fit of these runs fails the data set's gate: {}", failures.join("; "))).with_remedy(
            format!("{reason}Correct the runs or the model, or loosen the `[gate]`. To see its report, run `calibrate fit` with another `--fits` and `--reports`."),
        ))
    }

    /// Whether its runs are in groups of alternatives.
    pub fn has_groups(&self) -> bool {
        let contents = self.lock();
        contents.rules.as_ref().is_ok_and(|rules| contents.gate.has_groups(rules))
    }

    /// Takes note of whether any data set of the service has groups, and judges its cards again if that is news.
    pub fn set_any_has_groups(&self, any: bool) {
        if self.any_has_groups.swap(any, Ordering::Relaxed) != any {
            let contents = self.lock();
            self.announce_change(&contents);
            self.review_cards();
        }
    }

    /// Finds each data set's last card on disk, if it has none yet, and decides whether that may still be served.
    pub fn review_cards(&self) {
        let sets = self.state.borrow().sets.clone();
        for (name, set) in sets {
            let known = set.last.clone();
            let Some(last) = set.last.or_else(|| Passed::load(&self.options.fits, &name, &self.path)) else { continue };
            let standing = self.standing_of(&last, set.rows);
            self.state.send_modify(|state| {
                // A refit may have ended meanwhile, with a card that it has judged.
                let is_same = |set: &&mut Set| set.last.as_ref().map(Arc::as_ptr) == known.as_ref().map(Arc::as_ptr);
                if let Some(set) = state.sets.get_mut(&name).filter(is_same) {
                    (set.last, set.standing) = (Some(last), standing);
                }
            });
        }
    }

    fn standing_of(&self, last: &Passed, rows: usize) -> Standing {
        let is_own = !last.tables.is_empty();
        let left = last.tables.keys().filter(|table| self.path.join(table).exists()).count();
        let has_none_left = if is_own { left == 0 } else { rows == 0 };
        if has_none_left {
            let error = Error::data("the runs of the last card were withdrawn or removed");
            return Standing::Void(
                error.with_remedy("Post runs or restore a batch, and add `?wait=60` to wait for their fit."),
            );
        }
        // The service's own card passed the last gate that could be read.
        if let Some(error) = self.check_gate(&last.card).err().filter(|_| !is_own || self.manifest().is_ok()) {
            return Standing::Void(error);
        }
        let has_withdrawn = || Stored::all_in(&self.path).is_ok_and(|all| all.iter().any(|batch| batch.is_withdrawn));
        if left < last.tables.len() || (!is_own && has_withdrawn()) { Standing::LostRuns } else { Standing::Sound }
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
                let set = known.swap_remove(&member.name).unwrap_or_default();
                state.sets.insert(member.name, Set { model: member.model, rows: member.rows, ..set });
            }
            let now = Instant::now();
            state.pending = Some((state.pending.map_or(now, |(first, _)| first), now));
            state.version += 1;
        });
    }

    fn rules_changed(&self, contents: &Contents) -> bool {
        match &contents.rules {
            Ok(rules) => !rules.are_still(&self.bare_source(), &self.options.flags),
            Err(before) => {
                let now =
                    Rules::of(&self.path, &self.source().unwrap_or_else(|_| self.bare_source()), &self.options.flags);
                now.err().is_none_or(|error| error.to_string() != before.to_string())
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
