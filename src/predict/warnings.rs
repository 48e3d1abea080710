//! What to distrust among a table's predictions.

use std::collections::{BTreeMap, BTreeSet};

use super::predictor::Predictor;
use super::resampled::Resampled;
use crate::assess::detail::FindingDetail;
use crate::assess::estimate::Status;
use crate::assess::finding::{Finding, Words};
use crate::card::fields::{Card, Measured};
use crate::correct::factor::Applied;
use crate::gate::Grade;
use crate::ingest::candidates::Candidates;
use crate::model::definition::Model;
use crate::model::frame::{Frame, Level};
use crate::runs::dropped::DropReason;
use crate::text::{self, counted, figure, first_few};

/// A row depends on a coefficient that gives over this share of its time.
const NOTABLE_SHARE: f64 = 0.05;

/// Columns or coefficients by name, each with the rows that it concerns.
pub(super) type Causes = Vec<(String, Vec<usize>)>;

/// `columns` are those that are [`out_of_range`].
pub(super) fn about(
    card: &Card,
    predictor: &Predictor,
    candidates: &Candidates,
    columns: Causes,
    formula: &[f64],
    corrections: Option<&[Applied]>,
    resampled: Option<&Resampled>,
) -> Vec<Finding> {
    let coefficients = undetermined(predictor, &candidates.frame, formula, resampled);
    let mut warnings = Vec::from_iter(skipped_remarks(candidates));
    if !columns.is_empty() {
        let (count, causes, places) = worded(candidates, &columns, |name| match &card.ranges[name] {
            Measured::Range([least, most]) => {
                format!("`{name}` was measured from {} to {}", figure(*least), figure(*most))
            }
            Measured::Levels(seen) => format!("`{name}` was measured at {}", text::list(seen, 6)),
        });
        let symptom = format!("The values of {count} are outside the measured range");
        let words = Words::new(symptom, causes, "Their times are extrapolated; measure some such runs.");
        warnings.push(Finding::new(FindingDetail::OutOfRange { columns }, words, places));
    }
    warnings.extend(corrections.and_then(|corrections| faded(candidates, corrections)));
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

pub(super) fn rejected(card: &Card) -> Option<Finding> {
    let reason = card.verdict.reasons.first().filter(|_| card.verdict.grade == Grade::Reject)?;
    let words = Words::new("The card's verdict is `reject`", "", format!("{reason} Do not rely on its answers."));
    Some(Finding::new(FindingDetail::RejectedCard, words, []))
}

fn faded(candidates: &Candidates, corrections: &[Applied]) -> Option<Finding> {
    let rows: Vec<_> = (0..corrections.len()).filter(|&row| corrections[row].strength < 1.0).collect();
    let first = candidates.place(*rows.first()?);
    let words = Words::new(
        format!("The correction fades for {} far from the measured runs", counted(rows.len(), "row")),
        format!("first at {first}"),
        "Their times are partly or wholly the formula's own; measure some such runs.",
    );
    let places = rows.clone().into_iter().map(|row| candidates.place(row));
    Some(Finding::new(FindingDetail::CorrectionFades { rows }, words, places))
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

pub(super) fn out_of_range(card: &Card, model: &Model, frame: &Frame) -> Causes {
    let rows_outside = |column: usize, measured: &Measured| -> Vec<_> {
        let (values, rows) = (&frame.values[column], 0..frame.rows);
        match measured {
            Measured::Range([least, most]) => rows.filter(|&row| !(least..=most).contains(&&values[row])).collect(),
            Measured::Levels(seen) => {
                let is_seen =
                    |level: &Level| seen.iter().any(|seen| seen.eq_ignore_ascii_case(&String::from_utf8_lossy(level)));
                let is_seen: Vec<_> = frame.levels[column].iter().map(is_seen).collect();
                rows.filter(|&row| is_seen.get(values[row] as usize) == Some(&false)).collect()
            }
        }
    };
    let causes = card
        .ranges
        .iter()
        .filter_map(|(name, measured)| Some((name.clone(), rows_outside(model.column(name)?, measured))));
    causes.filter(|(_, rows)| !rows.is_empty()).collect()
}

fn undetermined(predictor: &Predictor, frame: &Frame, predicted: &[f64], resampled: Option<&Resampled>) -> Causes {
    let mut lowered = predictor.lowered();
    let gradient = lowered.graph.gradient(lowered.prediction, lowered.params);
    let dependent_rows = |(index, &status): (usize, &Status)| {
        let derivatives = lowered.evaluate(&[gradient[index]], &predictor.values, frame).swap_remove(0);
        let depends = |&row: &usize| {
            // Partners' errors cancel in rows like the runs, and the resampled fits show where they do.
            let cancels =
                status != Status::Unexercised && resampled.is_some_and(|fits| fits.spread(row) < NOTABLE_SHARE);
            (derivatives[row] * predictor.values[index]).abs() > NOTABLE_SHARE * predicted[row] && !cancels
        };
        (predictor.coefficients[index].name.to_string(), (0..frame.rows).filter(depends).collect::<Vec<_>>())
    };
    let open = predictor.statuses.iter().enumerate().filter(|(_, status)| !status.is_determined());
    let open = open.filter(|&(index, _)| !predictor.changes.fixes(&predictor.coefficients[index].name));
    open.map(dependent_rows).filter(|(_, rows)| !rows.is_empty()).collect()
}
