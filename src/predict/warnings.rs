//! What to distrust among a table's predictions.

use std::collections::{BTreeMap, BTreeSet};

use super::novelty::{Causes, Novelty};
use super::predictor::Predictor;
use super::resampled::Resampled;
use crate::card::fields::{Card, Measured};
use crate::correction::factor::Applied;
use crate::gate::Grade;
use crate::judge::detail::FindingDetail;
use crate::judge::estimate::Status;
use crate::judge::finding::{Finding, Words};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::read::candidates::Candidates;
use crate::runs::dropped::DropReason;
use crate::text::{self, counted, figure, first_few};

/// A row depends on a coefficient that gives over this share of its time.
const NOTABLE_SHARE: f64 = 0.05;

pub(super) fn about(
    card: &Card,
    predictor: &Predictor,
    candidates: &Candidates,
    Novelty { columns, mut far, is_on_new_chip, .. }: Novelty,
    formula: &[f64],
    corrections: Option<&[Applied]>,
    resampled: Option<&Resampled>,
) -> Vec<Finding> {
    let coefficients = undetermined(predictor, &candidates.frame, formula, resampled);
    let mut warnings = Vec::from_iter(skipped_remarks(candidates));
    if !columns.is_empty() {
        let (count, causes, places) = worded(candidates, &columns, |name| match card.ranges.get(name) {
            Some(Measured::Range([least, most])) => {
                format!("`{name}` was measured from {} to {}", figure(*least), figure(*most))
            }
            Some(Measured::Levels(seen)) => format!("`{name}` was measured at {}", text::list(seen, 6)),
            None => format!("`{name}` was measured at {}", text::excerpt(card.unvaried[name].as_bytes())),
        });
        let symptom = format!("The values of {count} are outside the measured range");
        let words = Words::new(symptom, causes, "Their times are extrapolated; measure some such runs.");
        warnings.push(Finding::new(FindingDetail::OutOfRange { columns }, words, places));
    }
    let faded = corrections.iter().flat_map(|all| (0..all.len()).filter(|&row| all[row].strength < 1.0));
    // A new chip has a warning of its own.
    far.retain(|&row| !is_on_new_chip[row]);
    let remedy = "Their times are partly or wholly the formula's own; measure some such runs.";
    warnings.extend(far_from_runs(candidates, faded.collect(), "The correction fades", remedy));
    let remedy = "Each value is in range, and no run has such a combination; measure some such runs.";
    warnings.extend(far_from_runs(candidates, far, "The interval is widened", remedy));
    if !coefficients.is_empty() {
        let statuses = || predictor.coefficients.iter().zip(&predictor.statuses);
        let (count, causes, places) = worded(candidates, &coefficients, |name| {
            let status = statuses().find(|(coefficient, _)| coefficient.name.to_string() == name);
            format!("`{name}` is {}", status.map_or(Status::Unexercised, |(_, &status)| status))
        });
        let symptom = format!("Undetermined coefficients affect the predicted time of {count}");
        let words = Words::new(symptom, causes, "`calibrate suggest` picks runs that would settle them.");
        warnings.push(Finding::new(FindingDetail::UndeterminedTimes { coefficients }, words, places));
    }
    warnings
}

/// The warning for the rows that the card's `where` left out, if there are any.
pub(super) fn out_of_scope(card: &Card, candidates: &Candidates) -> Option<Finding> {
    let (rows, filter) = (&candidates.out_of_scope, card.manifest.filter.as_deref().unwrap_or_default());
    let places = || rows.iter().map(|&position| candidates.binding().table.place(position));
    let words = Words::new(
        format!("Left out {} that the card's `where` is false for", counted(rows.len(), "row")),
        format!("it was fitted to runs with `{}`; first at {}", text::excerpt(filter.as_bytes()), places().next()?),
        "To price such rows all the same, add --where true.",
    );
    let counts = [(DropReason::Filtered.key().to_owned(), rows.len())].into();
    Some(Finding::new(FindingDetail::Dropped { counts }, words, places()))
}

/// The warning for `rows` that would win but for a level that no run had, if there are any.
pub(super) fn unseen_leaders<'r>(candidates: &Candidates, rows: impl Iterator<Item = &'r usize>) -> Option<Finding> {
    let rows: Vec<_> = rows.copied().collect();
    let words = Words::new(
        format!("In {}, the row predicted fastest has a level that no run had", counted(rows.len(), "group")),
        format!("first at {}", candidates.place(*rows.first()?)),
        "Its time rests on a prior, so it is ranked after the measured levels. Check its spelling, or measure it.",
    );
    let places = rows.clone().into_iter().map(|row| candidates.place(row));
    Some(Finding::new(FindingDetail::FarFromRuns { rows }, words, places))
}

pub(super) fn rejected(card: &Card) -> Option<Finding> {
    let reason = card.verdict.reasons.first().filter(|_| card.verdict.grade == Grade::Reject)?;
    let words = Words::new("The card's verdict is `reject`", "", format!("{reason} Do not rely on its answers."));
    Some(Finding::new(FindingDetail::RejectedCard, words, []))
}

fn far_from_runs(candidates: &Candidates, rows: Vec<usize>, effect: &str, remedy: &str) -> Option<Finding> {
    let symptom = format!("{effect} for {} far from the measured runs", counted(rows.len(), "row"));
    let words = Words::new(symptom, format!("first at {}", candidates.place(*rows.first()?)), remedy);
    let places = rows.clone().into_iter().map(|row| candidates.place(row));
    Some(Finding::new(FindingDetail::FarFromRuns { rows }, words, places))
}

/// The warning for mapped `columns` that nothing reads, if there are any.
pub(crate) fn unused_flags(model: &Model, columns: Vec<String>) -> Option<Finding> {
    let words = (!columns.is_empty()).then(|| unused_columns(model, &columns))?;
    Some(Finding::new(FindingDetail::UnusedColumn { columns }, words, []))
}

pub(crate) fn unused_columns(model: &Model, columns: &[String]) -> Words {
    let is_coefficient = |name: &&String| {
        model.coefficient_name(name).is_some_and(|name| model.file.coefficients.contains_key(&name.family))
    };
    let remedy = if let Some(name) = columns.iter().find(is_coefficient) {
        format!(
            "`{name}` is a coefficient, not a column; `predict --set` changes one, and `calibrate fit --fix` holds one at a value."
        )
    } else if let Some(name) = columns.iter().find(|name| model.column(name).is_some()) {
        format!("The expression for `{name}` reads a column that the table lacks; check its spelling.")
    } else {
        let known = model.columns.iter().map(|column| format!("`{}`", column.name));
        format!("Correct the name, or remove the mapping. The model's columns are {}.", text::list(known, 12))
    };
    Words::new(format!("Nothing reads {}, so mapping it has no effect", text::names(columns)), "", remedy)
}

/// A comment or a note may be a candidate, and the fastest one.
pub(crate) fn skipped_remarks(candidates: &Candidates) -> Option<Finding> {
    let mut counts = BTreeMap::<String, usize>::new();
    candidates.remarks.iter().for_each(|(_, reason)| *counts.entry(reason.key().to_owned()).or_default() += 1);
    let remedy = match counts.keys().next()? == DropReason::Comment.key() {
        true => "If a row's label starts with `#`, put it in quotes.",
        false => "If one is meant as a row, give it its other cells.",
    };
    let kinds: Vec<_> = counts.iter().map(|(noun, &count)| counted(count, noun)).collect();
    let symptom = format!("Left out {} below the header", kinds.join(" and "));
    let words = Words::new(symptom, text::list(candidates.remark_places(), 3), remedy);
    Some(Finding::new(FindingDetail::Dropped { counts }, words, candidates.remark_places()))
}

/// The number of rows concerned, the first few causes, and the rows' places.
fn worded<'c, D: Fn(&str) -> String>(
    candidates: &'c Candidates,
    causes: &Causes,
    describe: D,
) -> (String, String, impl Iterator<Item = String> + use<'c, D>) {
    let rows: BTreeSet<_> = causes.iter().flat_map(|(_, rows)| rows).copied().collect();
    let listed =
        first_few(causes, |(name, rows)| format!("{}, first at {}", describe(name), candidates.place(rows[0])));
    (counted(rows.len(), "row"), listed, rows.into_iter().map(|row| candidates.place(row)))
}

fn undetermined(predictor: &Predictor, frame: &Frame, predicted: &[f64], resampled: Option<&Resampled>) -> Causes {
    let mut lowered = predictor.lowered();
    let mut dependent_rows = |(index, &status): (usize, &Status)| {
        let tape = lowered.with_slopes(lowered.prediction, &[index]);
        let derivatives = tape.evaluate(&predictor.values, &frame.values, frame.rows, |row| row).swap_remove(1);
        let depends = |&row: &usize| {
            // Partners' errors cancel in rows like the runs, and the resampled fits show where they do.
            let cancels =
                status != Status::Unexercised && resampled.is_some_and(|fits| fits.spread(row) < NOTABLE_SHARE);
            (derivatives[row] * predictor.values[index]).abs() > NOTABLE_SHARE * predicted[row] && !cancels
        };
        (predictor.coefficients[index].name.to_string(), (0..frame.rows).filter(depends).collect::<Vec<_>>())
    };
    let open = predictor.statuses.iter().enumerate().filter(|(_, status)| !status.is_determined());
    // A level with a `spread` rests on the other levels, and the intervals say how far.
    let open = open.filter(|&(index, _)| predictor.coefficients[index].spread.is_none());
    let open = open.filter(|&(index, _)| !predictor.changes.fixes(&predictor.coefficients[index].name));
    open.map(&mut dependent_rows).filter(|(_, rows)| !rows.is_empty()).collect()
}
