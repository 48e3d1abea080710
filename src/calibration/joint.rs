//! Joins the cards of several kinds of runs, which one fit gave, into one.

use indexmap::IndexMap;

use super::outcome::Calibration;
use crate::card::fields::{Card, Kind};
use crate::read::dataset::DataSet;
use crate::upgrade::NEWEST_FORMAT;

/// Each kind comes with its name, and the name in the card of each of its coefficients.
pub(super) fn join(data: &DataSet, kinds: Vec<(&str, Vec<String>, Calibration)>) -> Calibration {
    let mut card = Card { format: NEWEST_FORMAT, findings: Vec::new(), ..kinds[0].2.card.clone() };
    card.peak_bytes_per_s = kinds.iter().find_map(|(.., own)| own.card.peak_bytes_per_s);
    let mut resamples = IndexMap::new();
    for (name, names, Calibration { card: own, .. }) in &kinds {
        card.coefficients.extend(names.iter().cloned().zip(own.coefficients.values().cloned()));
        let draws = own.uncertainty.iter().flat_map(|uncertainty| uncertainty.resamples.values().cloned());
        resamples.extend(names.iter().cloned().zip(draws));
        for finding in &own.findings {
            let is_common = kinds.iter().filter(|(.., other)| other.card.findings.contains(finding)).count() > 1;
            if !is_common {
                card.findings.push(finding.clone().about(name));
            } else if !card.findings.contains(finding) {
                card.findings.push(finding.clone());
            }
        }
        card.kinds.insert((*name).to_owned(), Kind::new(own.clone(), names));
    }
    card.findings.sort_by_key(|finding| finding.kind);
    match &mut card.uncertainty {
        Some(uncertainty) => uncertainty.resamples = resamples,
        // The resampled fits are kept with the first kind's intervals.
        None => card.kinds.values_mut().for_each(|kind| kind.uncertainty = None),
    }
    card.verdict = card.judge();
    card.seal();
    let own_cards = card.each_kind().into_iter().map(|(_, own)| own);
    let kinds: Vec<_> = kinds
        .into_iter()
        .zip(own_cards)
        .map(|((name, _, own), card)| (name.to_owned(), Calibration { card, ..own }))
        .collect();
    let Calibration { predicted, held_out, folds, limited_runs, data: first, .. } = kinds[0].1.clone();
    let data = first.with_kinds(data.kinds().into_iter().map(|(name, own)| (name.to_owned(), own.clone())).collect());
    Calibration { card, data, predicted, held_out, folds, limited_runs, kinds }
}
