//! Reports: a calibration as a page, plots and a table of residuals.

mod axis;
mod coefficients;
mod html;
mod index;
mod order;
mod page;
mod picks;
mod plot;
mod residuals;
mod scatter;
mod study;
mod tables;
mod terms;
mod trends;
mod verdict;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::study::Study;
use crate::{Calibration, Card, Error, Result, files};

const PAGE: &str = "index.html";
const RESIDUALS: &str = "residuals.csv";
const PLOTS: [&str; 5] = ["predicted.svg", "residuals.svg", "order.svg", "terms.svg", "coefficients.svg"];

/// The files of one data set's report, as names and contents. `replaced` is the card that this
/// one takes the place of, if that differs from it.
///
/// Every report has the same files, so none outlives the report that it came with.
pub fn render(calibration: &Calibration, replaced: Option<&Card>) -> Result<Vec<(String, Vec<u8>)>> {
    let study = Study::new(calibration, replaced);
    let painters: [fn(&Study) -> String; PLOTS.len()] =
        [scatter::predicted, scatter::residuals, order::plot, terms::plot, coefficients::plot];
    let (plots, residuals) =
        rayon::join(|| painters.par_iter().map(|paint| paint(&study)).collect::<Vec<_>>(), || residuals::table(&study));
    let page = page::page(&study, &std::array::from_fn(|index| plots[index].as_str()));
    let contents = [page.into_bytes(), residuals].into_iter().chain(plots.into_iter().map(String::into_bytes));
    Ok([PAGE, RESIDUALS].into_iter().chain(PLOTS).map(str::to_owned).zip(contents).collect())
}

/// Writes a card as `fits/NAME.json` and, unless it is quick, its report as `reports/NAME/`: all
/// of it, or none. Returns the card's path and the report's.
///
/// A quick card leaves `reports` alone: a report there may be of a card that is kept elsewhere.
pub fn publish(calibration: &Calibration, fits: &Path, reports: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    let card = &calibration.card;
    let (path, json) = (fits.join(format!("{}.json", card.name)), card.to_json());
    let folder = reports.join(&card.name);
    let replaced = || Card::load(&path).ok().filter(|old| old.to_json() != json);
    let report = if card.settings.quick { Vec::new() } else { render(calibration, replaced().as_ref())? };
    let mut files: Vec<_> = report.into_iter().map(|(name, contents)| (folder.join(name), contents)).collect();
    files.push((path.clone(), json.into_bytes()));
    files::replace_all(&files)?;
    Ok((path, (!card.settings.quick).then_some(folder)))
}

/// Writes `reports/index.html`, over every card in `fits` that has a report.
pub fn publish_index(fits: &Path, reports: &Path) -> Result<PathBuf> {
    let entries = std::fs::read_dir(fits).map_err(|cause| Error::io("read", fits, &cause))?;
    let reported = |path: &PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json")?;
        reports.join(name).join(PAGE).is_file().then_some(())?;
        Card::load(path).ok().filter(|card| card.name == name && !card.settings.quick)
    };
    let paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    let mut cards: Vec<_> = paths.par_iter().filter_map(reported).collect();
    cards.sort_by(|a, b| a.name.cmp(&b.name));
    let path = reports.join(PAGE);
    files::replace_all(&[(path.clone(), index::page(&cards).into_bytes())])?;
    Ok(path)
}
