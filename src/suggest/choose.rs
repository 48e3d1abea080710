//! Chooses the rows, and says what was left out.

use std::sync::Arc;

use indexmap::IndexMap;

use super::belief::Belief;
use super::design::{Design, FILLER};
use super::pool::Pool;
use super::suggestions::{Suggestion, Suggestions};
use crate::card::fields::Card;
use crate::error::Result;
use crate::ingest::candidates::Candidates;
use crate::ingest::dataset::DataSet;
use crate::ingest::manifest::Manifest;
use crate::ingest::table::Table;
use crate::predict::warnings::{skipped_comments, unused_flags};
use crate::progress::{Monitor, Progress};
use crate::text::{self, counted};

/// Chooses up to `count` rows of `candidates` that are not among `runs`.
///
/// The candidates are read as [`Card::predict`] reads them, with any mappings that the runs were
/// read with beyond the card's. A measured column among them has no effect.
pub fn suggest(card: &Card, candidates: &Arc<Table>, runs: &DataSet, count: usize) -> Result<Suggestions> {
    suggest_with_progress(card, candidates, runs, count, &())
}

/// The same, which `progress` may cancel.
pub fn suggest_with_progress(
    card: &Card,
    candidates: &Arc<Table>,
    runs: &DataSet,
    count: usize,
    progress: &dyn Progress,
) -> Result<Suggestions> {
    let monitor = Monitor::new(progress);
    let flags = added_mappings(&card.manifest, runs.manifest());
    let (predictor, candidates) = card.predictor_for(candidates, &flags)?;
    predictor.checked_times(&candidates, f64::is_finite)?;
    let (model, runs) = (&predictor.model, &*runs.with_columns(&card.correction_columns())?);
    let pool = Pool::new(model, &candidates, runs, |table| card.candidates(model, table, &flags))?;
    monitor.check()?;
    let belief = Belief::new(card, &pool, runs)?;
    let mut design = Design::new(&belief, &card.settings);

    // A row that holds several runs is listed once, for the first of them.
    let mut chosen = IndexMap::new();
    let mut offers = design.by_ref().chain(pool.open.iter().map(|&row| (row, FILLER.to_owned())));
    monitor.stage("choosing", count.min(pool.open.len()));
    while chosen.len() < count
        && let Some((row, reason)) = offers.next()
    {
        monitor.check()?;
        chosen.entry(candidates.origins[row].position).or_insert_with(|| {
            monitor.step();
            Suggestion { row: candidates.input_row(row).row, reason }
        });
    }
    let unused = runs.bound.unused_mappings(candidates.bound.unused_mappings(flags.columns.keys()).iter());
    let warnings = card.edit_warning().into_iter().chain(unused_flags(model, unused)).map(|finding| finding.message);
    let notes = warnings.chain(notes(&candidates, &belief, &design, chosen.len(), count)).collect();
    let (positions, rows) = chosen.into_iter().unzip();
    Ok(Suggestions { notes, rows, positions, bound: candidates.bound })
}

/// The mappings and decimal mark that `theirs` has and `own` does not.
fn added_mappings(own: &Manifest, theirs: &Manifest) -> Manifest {
    let mut added = Manifest::default();
    added.columns.extend(theirs.columns.clone());
    added.columns.retain(|name, source| own.columns.get(name) != Some(source));
    added.decimal = theirs.decimal.filter(|_| theirs.decimal != own.decimal);
    added
}

fn notes(candidates: &Candidates, belief: &Belief, design: &Design, chosen: usize, count: usize) -> Vec<String> {
    let pool = belief.pool;
    let mut notes = Vec::new();
    let skipped = [
        (pool.measured, "measured already"),
        (pool.failed, "tried already, and failed"),
        (pool.first_run - pool.measured - pool.failed - pool.open.len(), "listed twice"),
        (candidates.unpriced.len(), "in no `[[runs]]` block"),
    ];
    for (rows, why) in skipped.into_iter().filter(|&(rows, _)| rows > 0) {
        notes.push(format!("Left out {}: {why}.", counted(rows, "candidate")));
    }
    notes.extend(skipped_comments(candidates).map(|finding| finding.message));
    if chosen < count {
        notes.push(format!(
            "Asked for {count}, and found only {}: all are listed.",
            counted(chosen, "unmeasured candidate")
        ));
    }
    let (later, never): (Vec<usize>, _) = design.unexercised.iter().partition(|&&axis| design.can_exercise(axis));
    let named = |axes: &[usize]| text::names(axes.iter().map(|&axis| text::excerpt(belief.names[axis].as_bytes())));
    if !later.is_empty() {
        notes.push(format!("A larger batch would also exercise {}.", named(&later)));
    }
    if !never.is_empty() {
        notes.push(format!("No run or candidate exercises {}.", named(&never)));
    }
    notes
}
