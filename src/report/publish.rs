//! Writes cards and their reports.

use std::path::{Path, PathBuf};

use super::destination::{
    check_card_destination, check_destination, check_index_destination, check_report_destination, remove_report,
};
use super::names::{Names, PAGE, PLOTS, RESIDUALS};
use super::pairing::Pairing;
use super::project::Project;
use super::replaced::Replaced;
use super::study::Study;
use super::{chip, coefficients, index, order, page, residuals, scatter, terms};
use crate::calibration::outcome::Calibration;
use crate::calibration::timed::timed_runs;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::files::{FolderLock, Staged};
use crate::predict::predictor::Predictor;
use crate::read::dataset::DataSet;
use crate::saved::ownership::check_owner;
use crate::saved::sources::Sources;
use crate::validation::score::Scores;
use crate::{files, parallel};

type Files = Vec<(String, Vec<u8>)>;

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
/// A joint card has a page on the chip, and then the same files for each kind of runs.
pub fn render(calibration: &Calibration, replaced: Option<&Card>) -> Result<Files> {
    render_against(calibration, replaced, None).map(|(files, _)| files)
}

/// The files, with the main page first, and how the `old` card does on the first kind of runs.
fn render_against(
    calibration: &Calibration,
    old: Option<&Card>,
    project: Option<&Project>,
) -> Result<(Files, Replaced)> {
    let (card, mut files, mut replaced) = (&calibration.card, Vec::new(), Vec::new());
    let names = Names::of_kinds(&card.kind_names());
    for ((kind, own), names) in calibration.kinds().into_iter().zip(&names) {
        let timed = timed_runs(&own.data, own.card.runs.time_limit.as_ref());
        let against = Replaced::new(old, kind, &timed);
        files.extend(render_kind(own, &timed, against, names, card.is_joint().then_some(kind), project)?);
        replaced.push(against);
    }
    if card.is_joint() {
        files.insert(0, (PAGE.to_owned(), chip::page(calibration, &names, &replaced, project.is_some()).into_bytes()));
    }
    Ok((files, replaced[0]))
}

fn render_kind(
    calibration: &Calibration,
    timed: &DataSet,
    replaced: Replaced,
    names: &Names,
    kind: Option<&str>,
    project: Option<&Project>,
) -> Result<Files> {
    let predictor = Predictor::of_formula(&calibration.card, timed.model(), &timed.runs().frame.levels)?;
    let study = Study::new(calibration, timed, &predictor, replaced, names)?;
    let painters: [fn(&Study) -> String; PLOTS.len()] =
        [scatter::predicted, scatter::residuals, order::plot, terms::plot, coefficients::plot];
    let (plots, residuals) =
        rayon::join(|| parallel::map(&painters, |paint| paint(&study)), || residuals::table(&study));
    let page = page::page(&study, &plots, kind, project);
    let contents = [page.into_bytes(), residuals].into_iter().chain(plots.into_iter().map(String::into_bytes));
    let files = std::iter::once(RESIDUALS).chain(PLOTS).map(|file| names.file(file));
    Ok(std::iter::once(names.page()).chain(files).zip(contents).collect())
}

/// Writes a card as `fits/NAME.json` and, unless it is quick, its report as `reports/NAME/`. It refuses to replace
/// what [`check_destination`] does.
///
/// The old report goes before the card is replaced, and the new one comes after, with its page last. So wherever a
/// process is killed, no card is beside another fit's report. A quick card only removes that of the card it replaces:
/// any other is of a card that is kept elsewhere.
pub fn publish_card(calibration: &Calibration, fits: &Path, reports: &Path) -> Result<Publication> {
    let Calibration { card, data, .. } = calibration;
    let (path, folder) = (Card::path_in(fits, &card.name), reports.join(&card.name));
    let mut publication = Publication { card: path, report: None, replaced: None };
    check_destination(data, &card.settings, fits, reports)?;
    let (contents, mut rendered) = (card.file_contents()?, Vec::new());
    if !card.settings.quick {
        let (files, replaced) =
            render_against(calibration, card.replaces(fits).as_ref(), Some(&Project::new(data, fits)))?;
        rendered = in_folder(&folder, files);
        (publication.report, publication.replaced) = (Some(folder.clone()), replaced.scores());
    }
    if write_card(data, fits, contents, rendered, Some(reports))? && card.settings.quick {
        // Only an empty folder goes.
        let _ = std::fs::remove_dir(&folder);
        if reports.join(PAGE).exists() && check_index_destination(reports).is_ok() {
            publish_index(fits, reports)?;
        }
    }
    Ok(publication)
}

/// Writes a card's file. If that has the card's name, as in a folder of cards, it replaces no other table's.
pub fn publish_card_alone(calibration: &Calibration, path: &Path) -> Result<()> {
    let (Calibration { card, data, .. }, fits) = (calibration, files::folder_of(path));
    check_card_destination(path)?;
    match Card::path_in(fits, &card.name).file_name() == path.file_name() {
        true => write_card(data, fits, card.file_contents()?, Vec::new(), None).map(drop),
        false => card.save(path),
    }
}

/// Writes the record of a card's source, the card and its `report`, while no other fit does. It returns whether it
/// first removed a report from `reports`.
fn write_card(
    data: &DataSet,
    fits: &Path,
    card: Vec<u8>,
    report: Vec<(PathBuf, Vec<u8>)>,
    reports: Option<&Path>,
) -> Result<bool> {
    let (path, has_report) = (Card::path_in(fits, data.name()), !report.is_empty());
    let mut staged = Staged::new(&std::iter::once((path.clone(), card)).chain(report).collect::<Vec<_>>())?;
    let folder = reports.map(|reports| reports.join(data.name()));
    let _alone = FolderLock::of_all(&[fits, folder.as_deref().filter(|_| has_report).unwrap_or(fits)])?;
    // Another fit may have taken the name meanwhile.
    let source = check_owner(data, fits)?;
    staged.put_first(Sources::of(fits, &[]).record(data.name(), &source))?;
    let is_of_old_card = |reports| Card::load(&path).is_ok_and(|old| Pairing::of(&old, reports) == Pairing::OfThisCard);
    let in_the_way = folder.filter(|_| has_report || reports.is_some_and(is_of_old_card));
    in_the_way.as_deref().map_or(Ok(()), remove_report)?;
    staged.commit().map(|()| in_the_way.is_some())
}

/// A report's files by their paths, with the page last.
fn in_folder(folder: &Path, report: Files) -> Vec<(PathBuf, Vec<u8>)> {
    report.into_iter().rev().map(|(name, bytes)| (folder.join(name), bytes)).collect()
}

/// Writes a report alone, into `folder` itself, with the same care.
pub fn publish_report(calibration: &Calibration, folder: &Path) -> Result<PathBuf> {
    check_report_destination(&calibration.data, folder)?;
    let mut staged = Staged::new(&in_folder(folder, render(calibration, None)?))?;
    let _alone = FolderLock::of_all(&[folder])?;
    remove_report(folder)?;
    staged.commit().map(|()| folder.join(PAGE))
}

/// The same as [`publish_card`], which returns only the card's path and the report's.
pub fn publish(calibration: &Calibration, fits: &Path, reports: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    publish_card(calibration, fits, reports).map(|publication| (publication.card, publication.report))
}

/// Writes `reports/index.html`, over every card in `fits` that has its report. One whose runs are gone is only named.
pub fn publish_index(fits: &Path, reports: &Path) -> Result<PathBuf> {
    check_index_destination(reports)?;
    let path = reports.join(PAGE);
    let page = || {
        let (mut cards, sources) = (Card::all_in(fits), Sources::of(fits, &[]));
        cards.retain(|card| !card.settings.quick && Pairing::of(card, reports).has_page());
        let (current, orphans): (Vec<_>, Vec<_>) = cards.iter().partition(|card| sources.lost(card).is_none());
        let note = |card: &Card| {
            format!("`{}` is left out, since its runs were not found, or now make other cards.", card.name)
        };
        index::page(&current, &orphans.into_iter().map(note).collect::<Vec<_>>()).into_bytes()
    };
    // Of two fits that end together, the later must not write what it saw before the other's card.
    let mut staged = Staged::new(&[])?;
    std::fs::create_dir_all(reports).map_err(|cause| Error::io("write", reports, &cause))?;
    let _alone = FolderLock::of_all(&[reports])?;
    staged.put_first(Some((path.clone(), page())))?;
    staged.commit().map(|()| path)
}
