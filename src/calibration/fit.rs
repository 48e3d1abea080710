//! Fits a data set, or audits it.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{build, correction, failures, wording};
use crate::assess::assessment::{assess, audit_runs};
use crate::assess::corrected::{Outcome, Widened};
use crate::assess::detail::{FindingDetail, SuspectRow};
use crate::assess::finding::Finding;
use crate::assess::hardware::Attribution;
use crate::assess::score::{Scores, score};
use crate::card::fields::{Card, StartedFrom};
use crate::correct::carry::Carried;
use crate::error::Result;
use crate::fit::selection::Selection;
use crate::ingest::dataset::DataSet;
use crate::ingest::manifest::Manifest;
use crate::progress::{Monitor, Progress};
use crate::quantities::row::Row;
use crate::runs::origin::InputRow;
use crate::settings::Settings;
use crate::stats;
use crate::text::same_name;

/// A card, with the runs and predictions behind it that a report draws.
pub struct Calibration<'d> {
    /// The card.
    pub card: Card,
    /// The runs.
    pub data: &'d DataSet,
    pub(super) predicted: Vec<f64>,
    pub(super) held_out: Vec<f64>,
    pub(super) folds: Vec<Vec<Vec<usize>>>,
}

/// Fits a data set, and assesses the fit. `progress` may cancel it.
pub fn fit<'d>(data: &'d DataSet, settings: &Settings, progress: &dyn Progress) -> Result<Calibration<'d>> {
    fit_from(data, settings, None, progress)
}

/// `start` is a card whose constants `data` has as its priors, with the record of that.
pub(super) fn fit_from<'d>(
    data: &'d DataSet,
    settings: &Settings,
    start: Option<(&Card, &StartedFrom)>,
    progress: &dyn Progress,
) -> Result<Calibration<'d>> {
    let manifest = data.manifest();
    let attribution = Attribution {
        provenance: manifest.provenance.unwrap_or_default(),
        cite: manifest.source.clone().unwrap_or_else(|| format!("fitted to the runs of {}", data.name())),
    };
    let (widened, survey) = match settings.correct {
        true => data.for_correction()?,
        false => (Cow::Borrowed(data), data.drafted.as_ref().map(|drafted| drafted.survey.clone()).unwrap_or_default()),
    };
    let (outline, mut columns) = (data.drafted.as_ref().map(|drafted| &drafted.outline), survey.usable());
    let carried = start.filter(|_| settings.correct).and_then(|(card, _)| carried_correction(card, &widened));
    let (widened, carried) = match carried {
        Some((wider, carried)) => (Cow::Owned(wider), Some(carried)),
        None => (widened, None),
    };
    columns.extend(
        carried.iter().flat_map(|carried| carried.factor.columns()).filter(|column| !survey.usable().contains(column)),
    );
    let to_correct =
        settings.correct.then_some(Widened { input: &widened.input, columns: &columns, carried: carried.as_ref() });
    let mut assessment = assess(&data.input, settings, &attribution, outline, to_correct, &Monitor::new(progress))?;
    if !survey.left_out.is_empty() {
        let columns = survey.left_out.iter().map(|(name, why)| (name.clone(), why.description())).collect();
        assessment.findings.push(FindingDetail::LeftOutColumns { columns, remedy: survey.remedy() });
    }
    let correction = assessment.correction.take();
    if let Some(Outcome::Dropped(corrected)) = correction {
        assessment.findings.push(FindingDetail::NoCorrection { corrected, formula: assessment.metrics.main_scores() });
    }
    let mut card = build::card(data, settings, &assessment);
    if let Some(Outcome::Kept(corrected)) = correction {
        correction::add(&mut card, data, &widened, &assessment, &corrected);
        card.verdict = card.judge();
        assessment.held_out = corrected.held_out;
    }
    card.failures = failures::learn(data, &card.reading_model(data.model()));
    let correction = card.correction.as_ref().map_or(0.0, |correction| correction.factor.carried_weight);
    card.from = start.map(|(_, record)| StartedFrom { correction, ..record.clone() });
    card.seal();
    drop(widened);

    let (splits, folds) = assessment.held_out.map(|trial| (trial.predicted, trial.splits)).unwrap_or_default();
    let folds = folds.iter().map(|folds| folds.iter().map(|fold| fold.held.runs().collect()).collect()).collect();
    let median_over_splits = |run: usize| {
        stats::median(splits.iter().map(|split| split[run]).filter(|time| time.is_finite())).unwrap_or(f64::NAN)
    };
    let held_out = (0..data.times().len()).into_par_iter().map(median_over_splits).collect();
    Ok(Calibration { predicted: card.predict_runs(data)?, held_out, folds, card, data })
}

/// A card's correction, and the runs with its columns; `None` if it has none, or cannot price them.
fn carried_correction<'c>(card: &'c Card, data: &DataSet) -> Option<(DataSet, Carried<'c>)> {
    let factor = &card.correction.as_ref()?.factor;
    let is_ignored = |(name, _): (&str, bool)| data.manifest().ignore.iter().any(|ignored| same_name(ignored, name));
    if factor.columns().any(is_ignored) {
        return None;
    }
    let wider = data.with_columns(&card.correction_columns()).ok()?.into_owned();
    Some((wider, Carried { factor, formula: card.without_correction().predict_runs(data).ok()? }))
}

/// Fits a library type's rows and their times with the type's own model.
///
/// ```
/// use calibrate::{Demand, Settings};
///
/// // A memory that reads at 75% of its peak of 20 GB/s.
/// let command = |bytes: f64| Demand { weights: bytes, ..Demand::default() };
/// let runs: Vec<_> = (1..=20).map(|step| f64::from(step) * 1e6).map(|bytes| (command(bytes).at_peak(2e10), bytes / 1.5e10)).collect();
/// let card = calibrate::fit_runs("memory", &runs, &Settings::default())?;
/// assert!((card.streams.as_ref().unwrap().read.value - 0.75).abs() < 1e-4);
/// assert!((Demand::default().memory_s(&card, 3e9)? - 0.2).abs() < 1e-4);
/// # Ok::<(), calibrate::Error>(())
/// ```
pub fn fit_runs<R: Row>(name: &str, runs: &[(R, f64)], settings: &Settings) -> Result<Card> {
    let mut manifest = Manifest::default();
    if let Some((row, _)) = runs.first().filter(|_| settings.correct) {
        // A pricer is given no labels, so a correction must not read them.
        manifest.ignore = row.labels().into_iter().map(|(name, _)| name.to_owned()).collect();
    }
    Ok(fit(&DataSet::from_runs_with(name, runs, &manifest)?, settings, &())?.card)
}

/// Audits the runs, with a quick fit to judge them against.
pub fn audit(data: &DataSet, settings: &Settings) -> Result<Vec<Finding>> {
    audit_with_progress(data, settings, &())
}

/// The same, which `progress` may cancel.
pub fn audit_with_progress(data: &DataSet, settings: &Settings, progress: &dyn Progress) -> Result<Vec<Finding>> {
    let details = audit_runs(&data.input, settings, &Monitor::new(progress))?;
    Ok(wording::findings(data, details, &[], &Default::default()))
}

impl Calibration<'_> {
    /// The prediction for each run, in the order of [`DataSet::times`].
    pub fn predicted(&self) -> &[f64] {
        &self.predicted
    }

    /// In the same order, each run's median prediction by the fits that did not see it; NaN where none scored it.
    pub fn held_out(&self) -> &[f64] {
        &self.held_out
    }

    /// For each split of the validation, the runs that each of its folds held out, as indices into
    /// [`DataSet::times`]. A fold was fitted on the rest of its split's runs.
    pub fn folds(&self) -> &[Vec<Vec<usize>>] {
        &self.folds
    }

    /// Scores another predictor as validation scores the card. `splits` holds, for each of
    /// [`Calibration::folds`], its prediction for every run in the order of [`DataSet::times`].
    ///
    /// # Panics
    /// If a split lacks a prediction for a run that it held out.
    pub fn score_held_out(&self, splits: &[Vec<f64>]) -> Scores {
        let score_split = |(predicted, folds): (&Vec<f64>, &Vec<Vec<usize>>)| {
            let is_held = |run: usize| folds.iter().any(|held| held.binary_search(&run).is_ok());
            let runs = Selection::all(self.data.runs()).filter(|member| is_held(member.run as usize));
            score(self.data.times(), predicted, &runs, self.card.settings.tie)
        };
        Scores::quantile(&splits.iter().zip(&self.folds).map(score_split).collect::<Vec<_>>(), 0.5)
    }

    /// The prediction for each of the caller's rows that is a run, in the caller's order.
    pub fn predicted_rows(&self) -> Vec<(InputRow, f64)> {
        let rows_of = |(run, &time): (usize, &f64)| self.data.input_rows(run).into_iter().map(move |row| (row, time));
        let mut rows: Vec<_> = self.predicted.iter().enumerate().flat_map(rows_of).collect();
        rows.sort_unstable_by_key(|&(row, _)| row);
        rows
    }
}

impl SuspectRow {
    /// Which of the run's repeats it is, in the data set that the finding is about.
    pub fn input_row(&self, data: &DataSet) -> InputRow {
        data.bound.input_row(self.origin)
    }
}
