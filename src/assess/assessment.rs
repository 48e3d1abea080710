//! Fits runs, and gathers everything that is known about the fit.

use super::audit::Audit;
use super::detail::FindingDetail;
use super::estimate::Estimate;
use super::hardware::{Attribution, HardwareFigures};
use super::information::Information;
use super::notes;
use super::priors;
use super::resample::{Resamples, resample};
use super::score::{Scores, score};
use super::stability::{Stability, stability};
use super::status::Evidence;
use super::suspects::values_without_suspects;
use super::validate::{Metrics, Trial, validate};
use crate::error::Result;
use crate::fit::fitter::Fitter;
use crate::fit::search::Fit;
use crate::fit::selection::Selection;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::settings::Settings;

pub(crate) struct Assessment {
    pub fit: Fit,
    pub estimates: Vec<Estimate>,
    pub hardware: HardwareFigures,
    pub metrics: Metrics,
    pub held_out: Option<Trial>,
    pub resamples: Option<Resamples>,
    pub stability: Option<Stability>,
    pub findings: Vec<FindingDetail>,
    /// The loss without the prior penalty.
    pub loss: f64,
    /// The observations that are left to measure the noise with.
    pub spare: usize,
}

pub(crate) fn assess(
    input: &FitInput,
    settings: &Settings,
    attribution: &Attribution,
    monitor: &Monitor,
) -> Result<Assessment> {
    monitor.stage("fitting", 1);
    let fitter = Fitter::new(input, settings, monitor)?;
    let all = Selection::all(&input.runs);
    let (fit, packed) = fitter.fit_all(&all);
    monitor.check()?;
    let predicted = fitter.predict_all(&fit.values)?;
    let trusted = all.without(&fit.outliers);
    let mut information = Information::new(&fitter, &packed, &fit.values);
    monitor.step();

    let (held_out, extrapolated) = if settings.quick { (None, None) } else { validate(&fitter, &all) };
    monitor.check()?;

    let searched = fitter;
    let fitter = searched.with_priors(&priors::for_intervals(&searched, &fit.values, &information));
    let fit = fit.moved(searched.space(), fitter.space());
    let resamples = if settings.quick { None } else { resample(&fitter, &fit, &trusted, &information) };
    if resamples.is_none() {
        information.allow_for_clusters(&fitter, &packed, &fit.values, &trusted);
    }
    monitor.check()?;

    monitor.stage("assessing", 1);
    let evidence = Evidence {
        fitter: &fitter,
        fit: &fit,
        trusted: &trusted,
        packed: &packed,
        information: &information,
        resamples: resamples.as_ref(),
        without_suspects: &values_without_suspects(&fitter, &fit, &trusted),
    };
    let ((estimates, hardware), (scores, mut findings)) = rayon::join(
        || (evidence.estimates(), evidence.hardware(&predicted, attribution)),
        || scores_and_audit(&fitter, &fit, &all, &predicted),
    );
    let stability = resamples.as_ref().and_then(|resamples| stability(&fitter, &all, &predicted, resamples));
    monitor.check()?;
    let validated = |trial: &Option<Trial>| trial.as_ref().map(|trial| trial.validated.clone());
    let metrics = Metrics { fit: scores, held_out: validated(&held_out), extrapolated: validated(&extrapolated) };

    findings.extend(notes::on_quality(&input.runs, &metrics, fit.minimum.stop, &information));
    findings.extend(notes::on_scale(&estimates));
    findings.extend(priors::contradicted(&input.coefficients, &estimates));
    findings.extend(notes::on_hardware(&hardware));
    findings.extend(notes::on_coefficients(&input.coefficients, &estimates));
    Ok(Assessment {
        loss: information.likelihood.loss,
        spare: information.likelihood.spare,
        fit,
        estimates,
        hardware,
        metrics,
        held_out,
        resamples,
        stability,
        findings,
    })
}

/// The findings about the runs alone, with a quick fit to judge them against.
pub(crate) fn audit_runs(input: &FitInput, settings: &Settings, monitor: &Monitor) -> Result<Vec<FindingDetail>> {
    let fitter = Fitter::new(input, settings, monitor)?;
    let all = Selection::all(&input.runs);
    let (fit, _) = fitter.fit_all(&all);
    monitor.check()?;
    Ok(scores_and_audit(&fitter, &fit, &all, &fitter.predict_all(&fit.values)?).1)
}

fn scores_and_audit(fitter: &Fitter, fit: &Fit, all: &Selection, predicted: &[f64]) -> (Scores, Vec<FindingDetail>) {
    let (input, tie) = (fitter.input, fitter.settings.tie);
    let scores = score(&input.runs.times, predicted, all, tie);
    let mut findings = Audit::new(input, predicted, &fit.outliers, tie).findings();
    findings.extend(notes::no_pairs(input, &scores));
    (scores, findings)
}
