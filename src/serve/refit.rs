//! The work in the background: refitting what changed, and noticing changes made by others.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::folder::{Folder, Published, State};
use super::store::Store;
use crate::calibration::fit::fit;
use crate::card::fields::Card;
use crate::error::{Error, ErrorKind, Result};
use crate::gate::Grade;
use crate::progress::Progress;
use crate::read::dataset::DataSet;
use crate::report;
use crate::report::names::PAGE;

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
        let card_of = |data: Result<DataSet>| data.and_then(|data| current_card(&data, store, index));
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
    folder.state.send_modify(|state| {
        state.settled = version;
        for (index, name) in names.iter().enumerate() {
            let Some(set) = state.sets.get_mut(name) else { continue };
            match outcome_of(index, name) {
                Ok((card, fitted)) => {
                    (set.card, set.failure) = (Some(card), None);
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
}

/// The data set's card, and whether it had to be fitted.
fn current_card(data: &DataSet, store: &Store, index: &mut Index) -> Result<(Arc<Published>, bool)> {
    let options = &store.options;
    let (path, settings) = (Card::path_in(&options.fits, data.name()), data.manifest().fit.settings());
    let has_report = settings.quick || options.reports.join(data.name()).join(PAGE).exists();
    let is_older = || Card::load(&path).is_ok_and(|card| card.has_older_method());
    let stale = !has_report || !Card::staleness(&path, data, &settings).is_empty() || is_older();
    if stale {
        let start = Instant::now();
        report::check_destination(data, &settings, &options.fits, &options.reports)?;
        let calibration = fit(data, &settings, store)?;
        check_gate(&calibration.card, data)?;
        report::publish_card(&calibration, &options.fits, &options.reports)?;
        tracing::info!(dataset = ?data.name(), runs = data.times().len(), took = ?start.elapsed(), "refitted");
    }
    index.is_stale |= !settings.quick && (stale || !options.reports.join(PAGE).exists());
    let published = Published::read(&path)?;
    // A card that is up to date may have been fitted elsewhere, or before the gate was set.
    check_gate(&published.card, data)?;
    Ok((published, stale))
}

fn check_gate(card: &Card, data: &DataSet) -> Result<()> {
    let failures = card.gate_failures(&data.manifest().gate);
    if failures.is_empty() {
        return Ok(());
    }
    let gravest = card.verdict.reasons.first().filter(|_| card.verdict.grade > Grade::Accept);
    let reason = gravest.map(|reason| format!("{reason} ")).unwrap_or_default();
    Err(Error::data(format!("the fit of these runs fails the data set's gate: {}", failures.join("; "))).with_remedy(
        format!("{reason}Correct the runs or the model, or loosen the `[gate]`. To see its report, run `calibrate fit` with another `--fits` and `--reports`."),
    ))
}
