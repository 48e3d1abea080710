//! What to distrust in prices with changed coefficients.

use super::change::constant_column;
use super::predictor::Predictor;
use crate::card::fields::Card;
use crate::error::Result;
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::text::{self, figure, first_few};

pub(super) fn about(card: &Card, predictor: &Predictor) -> Result<Vec<Finding>> {
    let set: Vec<_> = predictor.changed().collect();
    let name = |&index: &usize| predictor.coefficients[index].name.to_string();
    let names = |indices: &[usize]| indices.iter().map(name).collect::<Vec<_>>();
    let caveat = |indices: &[usize], words: Words| {
        Finding::new(FindingDetail::UnmeasuredChange { coefficients: names(indices) }, words, [])
    };
    let mut warnings = Vec::new();

    let open: Vec<_> = set.iter().copied().filter(|&index| !predictor.statuses[index].is_determined()).collect();
    if !open.is_empty() {
        let words = Words::new(
            "The runs did not determine a coefficient that is set",
            first_few(&open, |index| format!("`{}` is {}", name(index), predictor.statuses[*index])),
            "Other values fit the runs as well, and give other gains. `calibrate suggest` picks runs that would settle it.",
        );
        warnings.push(Finding::new(FindingDetail::UndeterminedChange { coefficients: names(&open) }, words, []));
    }
    if !predictor.changes.is_empty() && (card.model_misses() || card.drafted) {
        let cause = if card.drafted { "was drafted from the runs" } else { "misses the runs" };
        let symptom = format!("The formula {cause}, so its coefficients need not be the hardware's");
        warnings.push(caveat(&set, Words::new(symptom, "", "Changing the chip may not do what changing them does.")));
    }
    if !predictor.changes.is_empty() && predictor.is_corrected() {
        let remedy = "Each row keeps the factor that it had, so its speedup is the formula's own.";
        warnings.push(caveat(&set, Words::new("The correction was learned on the unchanged chip", "", remedy)));
    }
    let bounds = |index: usize| predictor.coefficients[index].min..=predictor.coefficients[index].max;
    let beyond: Vec<_> = set.iter().copied().filter(|&at| !bounds(at).contains(&predictor.values[at])).collect();
    if !beyond.is_empty() {
        let describe = |&index: &usize| {
            let (value, (min, max)) = (predictor.values[index], bounds(index).into_inner());
            let bound = if value > max { format!("above {}", figure(max)) } else { format!("below {}", figure(min)) };
            format!("`{}` is {}, {bound}", name(&index), figure(value))
        };
        let symptom = "A coefficient is set outside the model's bounds";
        let remedy = "It is priced as given; check that the formula still means something there.";
        warnings.push(caveat(&beyond, Words::new(symptom, first_few(&beyond, describe), remedy)));
    }
    let known: Vec<_> = predictor.coefficients.iter().map(|coefficient| coefficient.name.clone()).collect();
    let unused = predictor.changes.unused(card, &known)?;
    if !unused.is_empty() {
        let symptom = format!("No row reads {}, so setting it has no effect", text::names(unused));
        warnings.push(caveat(
            &[],
            Words::new(symptom, "", "Only rows of that level, or of that kind of runs, show its effect."),
        ));
    }
    // A family's data sheet did vary, and a row with another has the warning of a new chip.
    let mut columns = predictor.changes.columns(&predictor.model);
    columns.retain(|&column| constant_column(card, &predictor.model.columns[column].name).is_some());
    if !columns.is_empty() {
        let describe = |&column: &usize| {
            let name = &predictor.model.columns[column].name;
            format!("`{name}` was {}", constant_column(card, name).map(figure).unwrap_or_default())
        };
        let symptom = "A column is set that had one value in every run";
        let remedy = "No run shows that the time follows it as the formula says.";
        warnings.push(caveat(&[], Words::new(symptom, first_few(&columns, describe), remedy)));
    }
    Ok(warnings)
}
