//! Writes cards and their reports.

use std::path::{Path, PathBuf};

use super::destination::{check_destination, check_index_destination, check_report_destination};
use super::names::{PAGE, PLOTS, RESIDUALS};
use super::plot::Picture;
use super::replaced::Replaced;
use super::study::Study;
use super::{coefficients, index, order, page, residuals, scatter, terms};
use crate::calibration::outcome::Calibration;
use crate::calibration::timed::timed_runs;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::predict::predictor::Predictor;
use crate::read::dataset::DataSet;
use crate::validation::score::Scores;
use crate::{files, parallel};

/// What [`publish_card`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Publication {
    /// The card's file.
    pub card: PathBuf,
    /// The report's folder; a quick card has none.
    pub report: Option<PathBuf>,
    /// How the card that was replaced scores on the same runs, as the report shows it.
    pub replaced: Option<Scores>,
}

/// The files of one data set's report, as names and contents. `replaced` is the card that this
/// one takes the place of, if that differs from it.
///
/// Every report has the same files, so none outlives the report that it came with.
pub fn render(calibration: &Calibration, replaced: Option<&Card>) -> Result<Vec<(String, Vec<u8>)>> {
    let timed = timed_runs(&calibration.data, calibration.card.runs.time_limit.as_ref());
    render_against(calibration, &timed, Replaced::new(replaced, &timed), false)
}

fn render_against(
    calibration: &Calibration,
    timed: &DataSet,
    replaced: Replaced,
    has_index: bool,
) -> Result<Vec<(String, Vec<u8>)>> {
    let predictor = Predictor::of_formula(&calibration.card, timed.model(), &timed.runs().frame.levels)?;
    let study = Study::new(calibration, timed, &predictor, replaced)?;
    let painters: [fn(&Study) -> Picture; PLOTS.len()] =
        [scatter::predicted, scatter::residuals, order::plot, terms::plot, coefficients::plot];
    let (plots, residuals) =
        rayon::join(|| parallel::map(&painters, |paint| paint(&study)), || residuals::table(&study));
    let page = page::page(&study, &plots, has_index);
    let contents =
        [page.into_bytes(), residuals].into_iter().chain(plots.into_iter().map(|plot| plot.svg.into_bytes()));
    Ok([PAGE, RESIDUALS].into_iter().chain(PLOTS).map(str::to_owned).zip(contents).collect())
}

/// Writes a card as `fits/NAME.json` and, unless it is quick, its report as `reports/NAME/`: all
/// of it, or none. It refuses to replace what [`check_destination`] does.
///
/// A quick card leaves `reports` alone: a report there may be of a card that is kept elsewhere.
pub fn publish_card(calibration: &Calibration, fits: &Path, reports: &Path) -> Result<Publication> {
    let card = &calibration.card;
    let mut publication = Publication { card: Card::path_in(fits, &card.name), report: None, replaced: None };
    check_destination(&calibration.data, &card.settings, fits, reports)?;
    let (mut files, contents) = (Vec::new(), card.file_contents()?);
    if !card.settings.quick {
        let timed = timed_runs(&calibration.data, card.runs.time_limit.as_ref());
        let (folder, replaced) = (reports.join(&card.name), Replaced::new(card.replaces(fits).as_ref(), &timed));
        let rendered = render_against(calibration, &timed, replaced, true)?;
        files.extend(rendered.into_iter().map(|(name, bytes)| (folder.join(name), bytes)));
        (publication.report, publication.replaced) = (Some(folder), replaced.scores());
    }
    files.push((publication.card.clone(), contents));
    files::replace_all(&files)?;
    Ok(publication)
}

/// Writes a report alone, into `folder` itself, with the same care.
pub fn publish_report(calibration: &Calibration, folder: &Path) -> Result<PathBuf> {
    check_report_destination(&calibration.data, folder)?;
    let files: Vec<_> =
        render(calibration, None)?.into_iter().map(|(name, bytes)| (folder.join(name), bytes)).collect();
    files::replace_all(&files).map(|()| folder.join(PAGE))
}

/// The same as [`publish_card`], which returns only the card's path and the report's.
pub fn publish(calibration: &Calibration, fits: &Path, reports: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    publish_card(calibration, fits, reports).map(|publication| (publication.card, publication.report))
}

/// Writes `reports/index.html`, over every card in `fits` that has a report.
pub fn publish_index(fits: &Path, reports: &Path) -> Result<PathBuf> {
    check_index_destination(reports)?;
    let entries = std::fs::read_dir(fits).map_err(|cause| Error::io("read", fits, &cause))?;
    let reported = |path: &PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".json")?;
        if !reports.join(name).join(PAGE).is_file() {
            return None;
        }
        Card::load(path).ok().filter(|card| card.name == name && !card.settings.quick)
    };
    let paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    let mut cards = parallel::filter_map(&paths, reported);
    cards.sort_by(|a, b| a.name.cmp(&b.name));
    let path = reports.join(PAGE);
    files::replace_all(&[(path.clone(), index::page(&cards).into_bytes())])?;
    Ok(path)
}
