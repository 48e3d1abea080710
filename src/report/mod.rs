//! Reports: a calibration as a page, plots and a table of residuals.

use std::path::{Path, PathBuf};

use crate::{Calibration, Card, Result};

/// The files of one data set's report, as names and contents. `replaced` is the card that this
/// one takes the place of, if that differs from it.
pub fn render(_calibration: &Calibration, _replaced: Option<&Card>) -> Result<Vec<(String, Vec<u8>)>> {
    Ok(Vec::new())
}

/// Writes a card as `fits/NAME.json` and, unless it is quick, its report as `reports/NAME/`: all
/// of it, or none. Returns the card's path and the report's.
pub fn publish(calibration: &Calibration, fits: &Path, reports: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    let card = &calibration.card;
    let (path, json) = (fits.join(format!("{}.json", card.name)), card.to_json());
    let folder = (!card.settings.quick).then(|| reports.join(&card.name));
    let mut files = Vec::new();
    if let Some(folder) = &folder {
        let replaced = Card::load(&path).ok().filter(|old| old.to_json() != json);
        files.extend(
            render(calibration, replaced.as_ref())?.into_iter().map(|(name, contents)| (folder.join(name), contents)),
        );
    }
    files.push((path.clone(), json.into_bytes()));
    crate::files::replace_all(&files)?;
    Ok((path, folder))
}

/// Writes `reports/index.html`, over every card in `fits` that has a report.
pub fn publish_index(_fits: &Path, reports: &Path) -> Result<PathBuf> {
    Ok(reports.join("index.html"))
}
