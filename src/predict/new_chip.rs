//! The rows that are on a chip which no run, or hardly any, was made on.

use crate::card::fields::{Card, Chip};
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::read::candidates::Candidates;
use crate::text::{self, counted};

/// With fewer runs a chip is priced mostly from the others, so the held-out scores are not its own.
const LEAST_RUNS: usize = 8;

fn chip_named<'c>(card: &'c Card, name: &[u8]) -> Option<&'c Chip> {
    card.chips.iter().find_map(|(known, chip)| known.as_bytes().eq_ignore_ascii_case(name).then_some(chip))
}

/// Whether each row's chip is new: by its name, by its few runs, or by a figure of its data sheet.
pub(super) fn rows_on_new_chips(card: &Card, model: &Model, frame: &Frame) -> Vec<bool> {
    let Some(column) = model.chip else { return vec![false; frame.rows] };
    let data_sheet = |level: &Vec<u8>| {
        let chip = chip_named(card, level).filter(|chip| chip.runs >= LEAST_RUNS)?;
        Some(Vec::from_iter(chip.data_sheet.iter().filter_map(|(name, &value)| Some((model.column(name)?, value)))))
    };
    let sheets: Vec<_> = frame.levels[column].iter().map(data_sheet).collect();
    let is_known = |row: usize| {
        let sheet = sheets.get(frame.values[column][row] as usize).and_then(Option::as_ref);
        sheet.is_some_and(|sheet| sheet.iter().all(|&(at, value)| is_same_figure(frame.values[at][row], value)))
    };
    (0..frame.rows).map(|row| !is_known(row)).collect()
}

/// Another table may give a figure with fewer digits.
fn is_same_figure(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-3 * b.abs()
}

/// The warning for those rows, if there are any.
pub(super) fn warning(card: &Card, model: &Model, candidates: &Candidates, is_new: &[bool]) -> Option<Finding> {
    let rows: Vec<_> = (0..is_new.len()).filter(|&row| is_new[row]).collect();
    let (column, verdict) = (model.chip.filter(|_| !rows.is_empty())?, card.verdict_on_new_chip()?);
    let names: indexmap::IndexSet<_> = rows.iter().map(|&row| candidates.frame.text(column, row)).collect();
    let describe = |name: &String| {
        let quoted = format!("`{}`", text::excerpt(name.as_bytes()));
        match chip_named(card, name.as_bytes()).map(|chip| chip.runs) {
            None => format!("no run was made on {quoted}"),
            Some(runs @ ..LEAST_RUNS) => format!("{quoted} has only {}", counted(runs, "run")),
            Some(_) => format!("the runs were made on {quoted} with another data sheet"),
        }
    };
    let words = Words::new(
        format!("The chip of {} is new, and the verdict there is `{}`", counted(rows.len(), "row"), verdict.grade),
        text::list(names.iter().map(describe), 6),
        format!("{} The intervals include the spread between chips.", verdict.reasons[0]),
    );
    let places = rows.clone().into_iter().map(|row| candidates.place(row));
    Some(Finding::new(FindingDetail::NewChip { rows }, words, places))
}
