//! Checks that writing a card and its report would replace nothing but earlier ones.

use std::path::Path;

use super::html::TITLE_END;
use super::names::{Names, PAGE, PLOTS, RESIDUALS};
use super::residuals::ADDED;
use crate::card::fields::Card;
use crate::error::Result;
use crate::read::dataset::DataSet;
use crate::saved::overwriting::{check_card, check_not_input, check_ours};
use crate::saved::ownership::check_owner;
use crate::settings::Settings;
use crate::{files, limits};

const FLAG: &str = "--reports";
/// A page's title and a plot's first two lines are within this many bytes.
const HEAD_BYTES: u64 = 4096;

/// Refuses folders in which the card or report of a fit with these settings would replace an input, a file that
/// no release wrote, a card of a newer format, or that of another table. [`publish_card`](super::publish_card) checks
/// this too; call it first to fail before a long fit.
pub fn check_destination(data: &DataSet, settings: &Settings, fits: &Path, reports: &Path) -> Result<()> {
    let card = Card::path_in(fits, data.name());
    check_not_input(&card, data, "--fits")?;
    check_card(&card)?;
    check_owner(data, fits)?;
    if settings.quick {
        return Ok(());
    }
    check_report_destination(data, &reports.join(data.name()))
}

pub(super) fn check_report_destination(data: &DataSet, folder: &Path) -> Result<()> {
    let kinds = Names::of_kinds(&Vec::from_iter(data.kinds().into_iter().map(|(name, _)| name)));
    kinds.iter().try_for_each(|names| check_not_input(&folder.join(names.file(RESIDUALS)), data, FLAG))?;
    files_of(kinds).try_for_each(|(name, length, is_ours)| check_ours(&folder.join(name), length, FLAG, is_ours))
}

/// Removes a report's files, but none that a user has put in their place. The page goes first, as it comes last.
pub(super) fn remove_report(folder: &Path) -> Result<()> {
    // A joint card's page names its kinds.
    let page = Some(folder.join(PAGE)).filter(|page| page.is_file()).and_then(|page| std::fs::read(page).ok());
    let page = String::from_utf8_lossy(page.as_deref().unwrap_or_default());
    let stems = page.split(" data-kind=\"").skip(1).filter_map(|rest| Some(rest.split_once('"')?.0));
    let kinds = stems
        .filter(|stem| !stem.contains(['/', '\\']))
        .map(|stem| Names { stem: Some(stem.into()), is_prefixed: true });
    files_of(kinds.collect()).try_for_each(|(name, length, is_ours)| {
        let path = folder.join(name);
        check_ours(&path, length, FLAG, is_ours).map_or(Ok(()), |()| files::remove(&path))
    })
}

/// A file's name, how much of it shows that a release wrote it, and the test for that.
type Known = (String, u64, fn(&str) -> bool);

/// The usual files of a report, and then those of its `kinds`.
fn files_of(kinds: Vec<Names>) -> impl Iterator<Item = Known> {
    std::iter::once(Names::default()).chain(kinds).flat_map(|names| {
        let main: [Known; 2] = [
            (names.page(), HEAD_BYTES, is_page),
            (names.file(RESIDUALS), limits::LINE_BYTES as u64, is_table_of_residuals),
        ];
        main.into_iter().chain(PLOTS.map(|plot| -> Known { (names.file(plot), HEAD_BYTES, is_plot) }))
    })
}

/// Refuses a path that holds anything but a card.
pub fn check_card_destination(path: &Path) -> Result<()> {
    check_card(path)
}

/// The same for the index over all reports.
pub fn check_index_destination(reports: &Path) -> Result<()> {
    check_ours(&reports.join(PAGE), HEAD_BYTES, FLAG, is_page)
}

/// The same for a plot that stands alone.
pub(crate) fn check_plot_destination(path: &Path) -> Result<()> {
    check_ours(path, HEAD_BYTES, FLAG, is_plot)
}

// Every release has written these marks, and later ones must go on recognising them.

fn is_page(text: &str) -> bool {
    text.starts_with("<!DOCTYPE html><html lang=\"en\"><head>") && text.contains(&format!("{TITLE_END}</title><style>"))
}

fn is_plot(text: &str) -> bool {
    let mut lines = text.lines();
    let starts = ["<svg role=\"img\" aria-label=\"", "<rect x=\"0\" y=\"0\" width=\""];
    starts.into_iter().all(|start| lines.next().is_some_and(|line| line.starts_with(start)))
}

fn is_table_of_residuals(text: &str) -> bool {
    let header = csv::Reader::from_reader(text.as_bytes()).headers().cloned().unwrap_or_default();
    header.iter().collect::<Vec<_>>().windows(ADDED.len()).any(|names| names == ADDED)
}
