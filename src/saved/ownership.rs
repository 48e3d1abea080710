//! Tells a refit from another table that has the same name, as `a100/runs.csv` and `h100/runs.csv` have.
//!
//! Runs in memory replace a file's card only if the two share most of their measurements. A card from standard input or
//! memory has no table to compare with, so any fit of its name replaces it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::sources::{Files, Recorded, Sources, has_tables, shown};
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;

/// Refuses to replace the card of other runs that still exist. Otherwise it gives the source to record with the new card.
pub(crate) fn check_owner(data: &DataSet, fits: &Path) -> Result<Recorded> {
    let (path, files, sources) = (Card::path_in(fits, data.name()), Files::of(data), Sources::of(fits, &[]));
    let (own, recorded) = (files.source(), sources.recorded(data.name()));
    let is_another = |source: &Path| !files.include(source) && has_tables(source);
    let is_free = match &recorded {
        Recorded::At(source) => !is_another(source),
        Recorded::InNoFile => true,
        Recorded::Unknown => false,
    };
    let Some(card) = (!is_free).then(|| Card::load(&path).ok()).flatten() else { return Ok(own) };
    let (owner, is_known) = match recorded {
        Recorded::At(source) => (source, own != Recorded::InNoFile),
        // With no record, a table is the card's if it still has exactly the card's runs.
        _ => {
            let has_its_runs = |source: &&PathBuf| runs_at(&card, source).is_some_and(|runs| card.is_of(&runs));
            match sources.namesakes(&card).filter(|source| is_another(source)).find(has_its_runs) {
                Some(source) => (source.clone(), false),
                None => return Ok(own),
            }
        }
    };
    // Two paths settle it, unless the runs are the card's own. Where one is lacking, the runs themselves must tell.
    let is_copy = card.is_of(data);
    match is_copy || (!is_known && mostly_shares(&card, &owner, data)) {
        true if is_known || own == Recorded::InNoFile => Ok(Recorded::At(owner)),
        true => Ok(own),
        false => Err(Error::usage(format!("this is the card of other runs, {}, and will not be replaced", shown(&owner)))
            .in_file(path.display())
            .with_remedy(
                "Give these runs another name, or write elsewhere with `--fits DIR` and `--reports DIR`. To replace the card, remove it first.",
            )),
    }
}

impl Card {
    /// Whether these are just the runs that it was fitted to.
    fn is_of(&self, data: &DataSet) -> bool {
        let own = self.each_kind().into_iter().map(|(_, kind)| kind.runs.digest);
        own.eq(data.kinds().into_iter().map(|(_, runs)| runs.runs().digest.as_str()))
    }
}

fn runs_at(card: &Card, path: &Path) -> Option<DataSet> {
    let source = if path.is_dir() { Source::folder(path).ok()? } else { Source::discover(path, &[]).ok()?.pop()? };
    card.runs_in(&[source], None, &Manifest::default()).ok()
}

/// Whether most measurements of the smaller of two tables are in the other too, as after rows are added, edited or left out.
fn mostly_shares(card: &Card, path: &Path, data: &DataSet) -> bool {
    let Some(theirs) = runs_at(card, path) else { return true };
    let Ok(ours) = card.runs_of(data.name(), &data.tables(), None, &Manifest::default()) else { return false };
    let [theirs, ours] = [&theirs, &ours].map(measurements);
    2 * theirs.intersection(&ours).count() > theirs.len().min(ours.len())
}

/// Each measurement's priced quantities and time, in single precision, on which all readers of decimals agree.
fn measurements(data: &DataSet) -> HashSet<Vec<u32>> {
    let (runs, columns) = (data.runs(), data.model().columns.iter().enumerate());
    let columns: Vec<_> = columns.filter(|(_, column)| column.priced).map(|(at, _)| runs.frame.portable(at)).collect();
    let cells = |run: usize, time: f64| {
        columns.iter().map(|cells| cells[run]).chain([time]).map(|cell| (cell as f32).to_bits()).collect()
    };
    (0..runs.len()).flat_map(|run| runs.repeats(run).iter().map(move |repeat| cells(run, repeat.time))).collect()
}
