//! The work in the background: refitting what changed, and noticing changes made by others.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::folder::{Folder, Standing, State};
use super::harm;
use super::passed::{self, Passed};
use super::store::Store;
use crate::calibration::fit::fit;
use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::progress::Progress;
use crate::read::dataset::DataSet;
use crate::report::names::PAGE;
use crate::report::pairing::Pairing;
use crate::saved::ownership::check_owner;
use crate::saved::sources::Sources;
use crate::{documents, files, limits, report};

/// Long chains of mappings are evaluated recursively.
pub(super) const STACK_BYTES: usize = 8 << 20;
/// A refit starts once no run has come for this long, so that a burst makes one.
const QUIET: Duration = Duration::from_millis(500);
/// It starts anyway this long after the first, so that a steady stream cannot starve it.
const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// The pause before trying again after a file could not be read or written.
const RETRY: Duration = Duration::from_secs(10);
/// How often the refitter looks for work.
const TICK: Duration = Duration::from_millis(25);
/// The least pause between looks at the directory.
const LOOK: Duration = Duration::from_secs(1);
/// The pause is also this many times the last look or write of the index, so that each takes little of a core.
const LOOK_PAUSES: u32 = 20;

pub(super) fn start(store: &Arc<Store>) -> io::Result<()> {
    // Threads of its own, and one fewer than there are, so that no request queues behind a refit.
    let threads = rayon::current_num_threads().saturating_sub(1).max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = pool.map_err(io::Error::other)?;
    let mut index = Index::default();
    repeat(store, move |store| {
        let (now, folders) = (Instant::now(), store.folders());
        let due_by_now =
            |folder: &'_ Arc<Folder>| Some((due(&folder.state.borrow()).filter(|&due| due <= now)?, folder.clone()));
        let queue: Vec<_> = folders.iter().filter_map(due_by_now).collect();
        match queue.iter().min_by_key(|&(due, _)| due) {
            Some((_, folder)) => pool.install(|| refit(folder, store, &mut index, queue.len() == 1)),
            None => {
                pool.install(|| index.update(store, true));
                thread::sleep(TICK);
            }
        }
    })?;
    repeat(store, |store| {
        let start = Instant::now();
        if let Err(error) = store.find_folders() {
            tracing::warn!(error = ?error.to_string(), "cannot list the directory");
        }
        store.folders().iter().for_each(|folder| folder.follow_edits());
        thread::sleep(LOOK.max(start.elapsed() * LOOK_PAUSES));
    })
}

/// Does a step again and again on a thread of its own, until the server stops.
fn repeat(store: &Arc<Store>, mut step: impl FnMut(&Store) + Send + 'static) -> io::Result<()> {
    let store = store.clone();
    let work = move || {
        while !store.is_cancelled() {
            step(&store);
        }
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)
}

/// The work in the background ends once the server is stopping and no request is waiting for a card.
impl Progress for Store {
    fn is_cancelled(&self) -> bool {
        let has_waiters = || self.folders().iter().any(|folder| folder.state.receiver_count() > 0);
        *self.stopping.borrow() && !has_waiters()
    }
}

fn due(state: &State) -> Option<Instant> {
    state.pending.map(|(first, last)| (last + QUIET).min(first + LONGEST_DELAY)).or(state.retry)
}

/// The page over all reports. Writing it reads every card, so a queue of refits shares a few writes.
#[derive(Default)]
struct Index {
    is_stale: bool,
    /// No write is due before this, while refits are waiting.
    next: Option<Instant>,
}

impl Index {
    fn update(&mut self, store: &Store, is_idle: bool) {
        let start = Instant::now();
        if !self.is_stale || (!is_idle && self.next.is_some_and(|next| start < next)) {
            return;
        }
        // The cards are good even if this fails, and the next refit tries again.
        if let Err(error) = report::publish_index(&store.options.fits, &store.options.reports) {
            tracing::warn!(error = ?error.to_string(), "cannot write the index of reports");
        }
        *self = Self { is_stale: false, next: Some(Instant::now() + start.elapsed() * LOOK_PAUSES) };
    }
}

fn refit(folder: &Folder, store: &Store, index: &mut Index, is_last: bool) {
    // The version is taken before the tables are listed, so the card holds at least that much.
    let (mut version, mut names) = (0, Vec::new());
    folder.state.send_modify(|state| {
        (state.pending, state.retry) = (None, None);
        (version, names) = (state.version, state.sets.keys().cloned().collect());
    });
    let fit_all = || {
        let card_of = |data: Result<DataSet>| data.and_then(|data| current_card(&data, folder, version, store, index));
        Ok(folder.source()?.load(&store.options.flags)?.into_iter().map(card_of).collect::<Vec<_>>())
    };
    let crashed = |_| Err(Error::data("the refit crashed").with_remedy("Please report this bug, with the log."));
    let outcomes: Result<_> = catch_unwind(AssertUnwindSafe(fit_all)).unwrap_or_else(crashed);
    if store.is_cancelled() {
        return;
    }
    index.update(store, is_last);
    let is_empty = outcomes.as_ref().is_ok_and(Vec::is_empty);
    let outcome_of = |index: usize, name: &str| {
        let outcomes = outcomes.as_ref().map_err(Error::clone)?;
        let named = outcomes.iter().find(|outcome| outcome.as_ref().is_ok_and(|(new, _)| new.card.name == name));
        named.or(outcomes.get(index).filter(|outcome| outcome.is_err())).cloned().unwrap_or_else(|| {
            Err(Error::data("the data set has no tables").with_remedy("Post runs to it, or restore a batch."))
        })
    };
    // A card that has lost runs must not be served for a moment after the refit has failed.
    folder.review_cards();
    folder.state.send_modify(|state| {
        state.settled = version;
        for (index, name) in names.iter().enumerate() {
            let Some(set) = state.sets.get_mut(name) else { continue };
            match outcome_of(index, name) {
                Ok((card, fitted)) => {
                    (set.last, set.standing, set.failure) = (Some(card), Standing::Sound, None);
                    set.refits += u64::from(fitted);
                }
                Err(error) => {
                    match is_empty {
                        true => tracing::info!(dataset = ?name, "waiting for runs"),
                        false => tracing::warn!(dataset = ?name, error = ?error.to_string(), "the refit failed"),
                    }
                    if error.kind() == ErrorKind::Io {
                        state.retry = Some(Instant::now() + RETRY);
                    }
                    set.failure = Some(error);
                }
            }
        }
    });
    // A batch may have been withdrawn during the fit.
    if folder.state.borrow().version > version {
        folder.review_cards();
    }
}

/// The card of a data set at this `version` of its folder if it passes, and whether it had to be fitted.
fn current_card(
    data: &DataSet,
    folder: &Folder,
    version: u64,
    store: &Store,
    index: &mut Index,
) -> Result<(Arc<Passed>, bool)> {
    let (fits, reports) = (&store.options.fits, &store.options.reports);
    let (path, settings) = (Card::path_in(fits, data.name()), data.manifest().fit.settings());
    let tables = passed::tables_of(data, &folder.path)?;
    let (set, settled) = {
        let state = folder.state.borrow();
        (state.sets.get(data.name()).cloned().unwrap_or_default(), state.settled)
    };
    // A client's acceptance is for the one refit that follows it.
    let is_accepted = set.accepted.is_some_and(|accepted| settled < accepted && accepted <= version);
    let rival = set.last.as_ref().filter(|_| !is_accepted && !matches!(set.standing, Standing::Void(_)));
    let judge = |card: &Card| {
        folder.check_gate(card)?;
        rival.map_or(Ok(()), |last| harm::check(last, card, data, &tables))
    };
    // The text is read once, since a `calibrate fit` may replace the file at any time.
    let saved = documents::read_text(&path, limits::CARD_BYTES).and_then(|text| Passed::new(text, tables.clone()));
    let is_current = |card: &Card| {
        let has_report = settings.quick || Pairing::of(card, reports).has_page();
        has_report && !card.has_older_method() && card.staleness_for(data, &settings).is_empty()
    };
    let (passed, is_fitted) = match saved.ok().filter(|saved| is_current(&saved.card)) {
        Some(saved) => {
            // It may have been fitted elsewhere, before the gate was set, or by a release that kept no record.
            judge(&saved.card)?;
            let record = Sources::of(fits, &[]).record(data.name(), &check_owner(data, fits)?);
            files::replace_all(record.as_slice())?;
            (saved, false)
        }
        None => {
            let start = Instant::now();
            report::check_destination(data, &settings, fits, reports)?;
            let calibration = fit(data, &settings, store)?;
            judge(&calibration.card)?;
            report::publish_card(&calibration, fits, reports)?;
            tracing::info!(dataset = ?data.name(), runs = data.times().len(), took = ?start.elapsed(), "refitted");
            (Passed::new(calibration.card.to_json(), tables.clone())?, true)
        }
    };
    index.is_stale |= !settings.quick && (is_fitted || !reports.join(PAGE).exists());
    if set.last.is_none_or(|last| last.etag != passed.etag || last.tables != passed.tables) {
        passed.save(fits)?;
    }
    Ok((passed, is_fitted))
}
