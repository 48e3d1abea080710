//! Chooses by a card, and the runs that it was fitted to.

use std::sync::Arc;

use super::goal::{Aim, Goal};
use super::request::{Formula, Reading, Request};
use super::suggestions::Suggestions;
use crate::card::fields::{Card, Kind};
use crate::error::{Error, Result};
use crate::progress::{Monitor, Progress};
use crate::read::bind::Rows;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

/// Chooses up to `count` rows of `candidates` that are not among `runs`, for a better card.
///
/// The candidates are read as [`Card::predict`] reads them, with any mappings that the runs were
/// read with beyond the card's. A measured column among them has no effect.
pub fn suggest(card: &Card, candidates: &Arc<Table>, runs: &DataSet, count: usize) -> Result<Suggestions> {
    suggest_for(Goal::Card, card, None, candidates, runs, count, &())
}

/// The same for any aim, guided by another chip's or build's card if there is one to `start` from.
/// A joint card goes by the kind of runs that the candidates are. `progress` may cancel it.
pub fn suggest_for(
    aim: impl Into<Aim>,
    card: &Card,
    start: Option<&Card>,
    candidates: &Arc<Table>,
    runs: &DataSet,
    count: usize,
    progress: &dyn Progress,
) -> Result<Suggestions> {
    runs.check_no_totals("choosing runs to measure")?;
    let aim = aim.into();
    if card.is_joint() {
        let kind = card.kind_name_for(candidates, &Manifest::default(), None)?;
        let (aim, card, runs) = of_kind(kind, aim, card, runs)?;
        return suggest_for(aim, &card, start, candidates, runs, count, progress);
    }
    let flags = added_flags(&card.manifest, runs.manifest());
    let for_candidates = card.manifest_for_candidates().overridden_by(&flags);
    let mut for_runs = runs.manifest().clone();
    for_runs.measured = Some(runs.manifest().measured_for(runs.model()).to_owned());
    let mut settings = card.settings.clone();
    (settings.seed, settings.correct) = (runs.manifest().fit.seed.unwrap_or(settings.seed), card.correction.is_some());
    let request = Request {
        aim: &aim,
        count,
        model: &card.keyed_model()?,
        // A draft follows the runs so far too closely to guide a search.
        formula: if card.drafted && !aim.settles() { Formula::Absent } else { Formula::Fitted(card) },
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

/// One kind of a joint card: the aim in its model's own names, its card and its runs. Fails on a constant that only other
/// kinds have.
pub(super) fn of_kind<'r>(
    kind: &str,
    mut aim: Aim,
    card: &Card,
    runs: &'r DataSet,
) -> Result<(Aim, Card, &'r DataSet)> {
    let own = &card.kinds[kind];
    for name in &mut aim.constants {
        let is_named = |written: &String| written == name || written.split('[').next() == Some(name);
        let has = |kind: &Kind| match name.split('.').next() {
            Some("matrix_rates") => kind.model.file.hardware.matrix_rates.is_some(),
            Some("streams") => kind.model.file.hardware.streams.is_some(),
            _ => kind.coefficients.iter().any(|(own, in_card)| is_named(own) || is_named(in_card)),
        };
        let others: Vec<_> = card.kinds.iter().filter(|(_, other)| has(other)).map(|(name, _)| name).collect();
        if !has(own) && !others.is_empty() {
            return Err(Error::usage(format!("no candidate can settle `{name}`, since they are of the kind `{kind}`"))
                .with_remedy(format!("It needs candidates of the kind {}.", text::names(others))));
        }
        if let Some((own_name, _)) = own.coefficients.iter().find(|(_, in_card)| *in_card == name) {
            name.clone_from(own_name);
        }
    }
    let is_own =
        |(name, data): &(&str, &DataSet)| *name == kind || !runs.is_joint() && data.model().name() == own.model.name();
    let (_, runs) = runs.kinds().into_iter().find(is_own).ok_or_else(|| {
        Error::usage(format!("none of the runs is of the kind `{kind}`, as the candidates are"))
            .with_remedy("Give `--runs` the directory that the card was fitted to.")
    })?;
    Ok((aim, card.of_kind(kind)?, runs))
}

/// The joins, mappings, `valid`, `where` and decimal mark that `theirs` has and `own` does not.
fn added_flags(own: &Manifest, theirs: &Manifest) -> Manifest {
    let mut added = Manifest::default();
    added.columns.extend(theirs.columns.clone());
    added.columns.retain(|name, source| own.columns.get(name) != Some(source));
    added.decimal = theirs.decimal.filter(|_| theirs.decimal != own.decimal);
    (added.valid, added.filter) = (theirs.valid.clone(), theirs.filter.clone());
    added.join.clone_from(&theirs.join);
    added
}
