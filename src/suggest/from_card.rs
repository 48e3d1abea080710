//! Chooses by a card, and the runs that it was fitted to.

use std::sync::Arc;

use super::goal::Goal;
use super::request::{Formula, Reading, Request};
use super::suggestions::Suggestions;
use crate::card::fields::Card;
use crate::error::Result;
use crate::progress::{Monitor, Progress};
use crate::read::bind::Rows;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::read::table::Table;

/// Chooses up to `count` rows of `candidates` that are not among `runs`, for a better card.
///
/// The candidates are read as [`Card::predict`] reads them, with any mappings that the runs were
/// read with beyond the card's. A measured column among them has no effect.
pub fn suggest(card: &Card, candidates: &Arc<Table>, runs: &DataSet, count: usize) -> Result<Suggestions> {
    suggest_for(Goal::Card, card, None, candidates, runs, count, &())
}

/// The same for any goal, guided by another chip's or build's card if there is one to `start` from.
/// `progress` may cancel it.
pub fn suggest_for(
    goal: Goal,
    card: &Card,
    start: Option<&Card>,
    candidates: &Arc<Table>,
    runs: &DataSet,
    count: usize,
    progress: &dyn Progress,
) -> Result<Suggestions> {
    let flags = added_flags(&card.manifest, runs.manifest());
    let for_candidates = card.manifest_for_candidates().overridden_by(&flags);
    let mut for_runs = runs.manifest().clone();
    for_runs.measured = Some(runs.manifest().measured_for(runs.model()).to_owned());
    let mut settings = card.settings.clone();
    (settings.seed, settings.correct) = (runs.manifest().fit.seed.unwrap_or(settings.seed), card.correction.is_some());
    let request = Request {
        goal,
        count,
        model: &card.keyed_model()?,
        // A draft follows the runs so far too closely to guide a search.
        formula: if card.drafted { Formula::Absent } else { Formula::Fitted(card) },
        start,
        settings: &settings,
        candidates: Reading {
            tables: std::slice::from_ref(candidates),
            manifest: &for_candidates,
            shadowed: &card.mapped_over(&flags),
            rows: Rows::Choices(None),
        },
        runs: Reading { tables: &runs.tables(), manifest: &for_runs, shadowed: &runs.shadowed(), rows: Rows::Runs },
        pending: &[],
        taken: &[],
    };
    let mut chosen = request.choose(flags.columns.keys(), &Monitor::new(progress))?;
    chosen.notes.splice(0..0, card.edit_warning().map(|finding| finding.message));
    Ok(chosen)
}

/// The mappings, `valid`, `where` and decimal mark that `theirs` has and `own` does not.
fn added_flags(own: &Manifest, theirs: &Manifest) -> Manifest {
    let mut added = Manifest::default();
    added.columns.extend(theirs.columns.clone());
    added.columns.retain(|name, source| own.columns.get(name) != Some(source));
    added.decimal = theirs.decimal.filter(|_| theirs.decimal != own.decimal);
    (added.valid, added.filter) = (theirs.valid.clone(), theirs.filter.clone());
    added
}
