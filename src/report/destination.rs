//! Checks that writing a card and its report would replace nothing but earlier ones.

use std::path::Path;

use super::html::TITLE_END;
use super::names::{PAGE, PLOTS, RESIDUALS};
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
    check_not_input(&folder.join(RESIDUALS), data, FLAG)?;
    check_ours(&folder.join(RESIDUALS), limits::LINE_BYTES as u64, FLAG, is_table_of_residuals)?;
    check_ours(&folder.join(PAGE), HEAD_BYTES, FLAG, is_page)?;
    PLOTS.into_iter().try_for_each(|plot| check_plot_destination(&folder.join(plot)))
}

/// Removes a report's files, but none that a user has put in their place. The page goes first, as it comes last.
pub(super) fn remove_report(folder: &Path) -> Result<()> {
    let remove = |name: &str, length: u64, is_ours: fn(&str) -> bool| {
        let path = folder.join(name);
        check_ours(&path, length, FLAG, is_ours).map_or(Ok(()), |()| files::remove(&path))
    };
    remove(PAGE, HEAD_BYTES, is_page)?;
    remove(RESIDUALS, limits::LINE_BYTES as u64, is_table_of_residuals)?;
    PLOTS.into_iter().try_for_each(|plot| remove(plot, HEAD_BYTES, is_plot))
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
