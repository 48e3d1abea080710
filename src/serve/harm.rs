//! Keeps a bad batch from replacing a good card, whatever gate is set.

use std::path::Path;

use super::distance::Distance;
use super::passed::{Passed, Tables};
use crate::card::fields::Card;
use crate::diff::scores::regressions;
use crate::diff::times::{Allowance, TimeChange};
use crate::error::{Error, Result};
use crate::gate::Grade;
use crate::judge::notes::POOR_ERROR;
use crate::read::dataset::DataSet;
use crate::read::listing::file_name;
use crate::text::{self, percent};

/// More runs refine a card, and may change its predictions by the error that a good card is allowed.
const REFINEMENT: f64 = POOR_ERROR / 2.0;
/// The scores of a card with fewer runs than this, or than two for each constant that they determine, may be luck.
const LEAST_RUNS: usize = 8;

/// Refuses the `new` card of `data` if the tables that came since the `last` one made it much worse.
///
/// A change to the model or the manifest is no batch, and a card that was rejected or rests on a few runs has nothing to lose.
pub(super) fn check(last: &Passed, new: &Card, data: &DataSet, tables: &Tables) -> Result<()> {
    let rows = |card: &Card| card.sum_over_kinds(|runs| runs.read);
    let has_added = match last.tables.is_empty() {
        true => rows(new) > rows(&last.card),
        false => tables.keys().any(|name| !last.tables.contains_key(name)),
    };
    // Once some of the old runs are taken out, the chip may well have changed.
    let has_all_old_runs = last.tables.iter().all(|(name, digest)| tables.get(name) == Some(digest));
    // Runs of one kind may harm another, through the coefficients that they share.
    let of_kind = |(name, own): (&str, Card)| {
        let old =
            if new.is_joint() || last.card.is_joint() { last.card.of_kind(name).ok()? } else { last.card.clone() };
        let harm = harm_to(&old, &own, has_all_old_runs)?;
        Some(if new.is_joint() { format!("{harm}, for `{name}`") } else { harm })
    };
    let Some(harm) = has_added.then(|| new.each_kind().into_iter().find_map(of_kind)).flatten() else { return Ok(()) };
    let mut far = Vec::new();
    for (_, runs) in data.kinds() {
        far.extend(runs.tables().into_iter().filter(|table| {
            let is_new = !last.tables.keys().any(|name| Path::new(table.name()).ends_with(name));
            is_new && Distance::of(&last.card, table, runs.manifest()).warning.is_some()
        }));
    }
    let far = text::list(far.iter().map(|table| file_name(Path::new(table.name())).into_owned()), 3);
    let suspects = if far.is_empty() { far } else { format!("; far from that card: {far}") };
    Err(Error::data(format!("the runs that were added since the last good card {harm}{suspects}")).with_remedy(format!(
        "Withdraw a wrong batch. If the chip has changed, take out the earlier runs. To take the fit of all the runs as it is, POST /v1/cards/{}/accept.",
        new.name
    )))
}

/// What the added runs do to the card of one kind of runs, if it is much worse.
fn harm_to(old: &Card, new: &Card, has_all_old_runs: bool) -> Option<String> {
    let is_good = old.verdict.grade < Grade::Reject && old.runs.timed() >= LEAST_RUNS.max(2 * old.determined().0);
    let is_same_fit = old.digests.settings == new.digests.settings
        && (old.digests.model == new.digests.model || (old.drafted && new.drafted));
    if !(is_good && is_same_fit) {
        return None;
    }
    if new.verdict.grade == Grade::Reject && !regressions(old, new).is_empty() {
        return Some("make a card that is rejected".to_owned());
    }
    // The new card's errors excuse nothing, since a bad batch raises them.
    let change = || TimeChange::between(old, new, &Allowance::new([old, old], REFINEMENT)).ok();
    let change = has_all_old_runs.then(change)?.filter(|change| change.moved)?;
    Some(format!("change its predictions for the earlier runs by {}", percent(change.change)))
}
