//! Fits runs, and gathers everything that is known about the fit.

use super::audit::Audit;
use super::bias::Bias;
use super::detail::FindingDetail;
use super::estimate::Estimate;
use super::finding::FindingKind;
use super::hardware::{Attribution, HardwareFigures};
use super::information::Information;
use super::metrics::Metrics;
use super::regimes::Regimes;
use super::resample::{Resamples, resample};
use super::stability::{Stability, stability};
use super::status::Evidence;
use super::time_limit::{self, TimeLimit};
use super::timer::CoarseTimer;
use super::validate::{Validation, validate};
use super::{lack_of_fit, notes, priors};
use crate::error::Result;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::packed::PackedRuns;
use crate::learn::fit::search::Fit;
use crate::learn::learner::{Learner, Training};
use crate::model::coefficient::Coefficient;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::validation::score::{Scores, score};

/// A stopped run was expected to finish if its predicted time is under this share of the limit.
const WELL_WITHIN: f64 = 0.8;

pub(crate) struct Assessment {
    pub fit: Fit,
    pub time_limit: Option<TimeLimit>,
    pub estimates: Vec<Estimate>,
    pub hardware: HardwareFigures,
    pub metrics: Metrics,
    pub validation: Validation,
    /// All the runs but those stopped at the time limit.
    pub timed: Selection,
    pub resamples: Option<Resamples>,
    pub stability: Option<Stability>,
    /// About the formula, whatever becomes of its correction.
    pub findings: Vec<FindingDetail>,
    /// The loss without the prior penalty.
    pub loss: f64,
    /// The observations that are left to measure the noise with.
    pub spare: usize,
}

/// Fits `input`, which has the learner's formula for `all` the runs, and validates the learner on those.
pub(crate) fn assess(
    learner: &Learner,
    all: &Training,
    input: &FitInput,
    attribution: &Attribution,
) -> Result<Assessment> {
    let Learner { settings, monitor, .. } = *learner;
    monitor.stage("fitting", 1);
    let fitter = Fitter::new(input, settings, monitor)?;
    let (audited, packed) = AuditedFit::new(&fitter)?;
    let AuditedFit { time_limit, timed, fit, predicted, scores, timer, regimes, mut findings } = audited;
    let trusted = timed.without(&fit.outliers);
    let mut information = Information::new(&fitter, &packed, &fit.values);
    monitor.step();

    let validation = validate(learner, all, input, &timed, &fit.outliers)?;
    monitor.check()?;
    let metrics = validation.formula.metrics(
        scores,
        |inliers| score(&input.runs.times, &predicted, inliers, settings.tie),
        &timed,
        &fit.outliers,
    );
    let lacks_fit = findings.iter().any(|finding| FindingKind::of(finding) == FindingKind::LackOfFit);
    let excuses_outliers = notes::are_bad_runs(fit.outliers.len(), timed.len(), lacks_fit);
    findings.extend(notes::on_quality(&input.runs, &timed, &metrics, excuses_outliers, fit.minimum.stop, &information));

    let searched = fitter;
    let priors = priors::for_intervals(&searched, &fit.values, &information);
    let fitter = searched.redeclared(|axis, coefficient| Coefficient { prior: priors[axis], ..coefficient });
    let fit = fit.moved(searched.space(), fitter.space());
    let resamples = if settings.quick { None } else { resample(&fitter, &fit, &trusted, &information) };
    if resamples.is_none() {
        information.allow_for_clusters(&fitter, &packed, &fit.values, &trusted);
    }
    monitor.check()?;

    monitor.stage("assessing", 1);
    let bias = Bias::new(&fitter, &fit, &trusted, regimes, timer);
    let evidence = Evidence {
        fitter: &fitter,
        fit: &fit,
        trusted: &trusted,
        packed: &packed,
        information: &information,
        resamples: resamples.as_ref(),
        bias: &bias,
        model_misses: findings.iter().any(|finding| FindingKind::of(finding).means_model_misses()),
    };
    let estimates = evidence.estimates();
    let fits_poorly = findings.iter().any(|finding| FindingKind::of(finding) == FindingKind::PoorFit);
    let hardware = evidence.hardware(&estimates, &predicted, fits_poorly, attribution);
    let stability = resamples.as_ref().and_then(|resamples| stability(&fitter, &timed, &predicted, resamples));
    monitor.check()?;

    findings.extend(notes::on_scale(&estimates));
    findings.extend(priors::contradicted(&input.coefficients, &estimates));
    findings.extend(notes::on_hardware(&hardware));
    findings.extend(notes::on_coefficients(&input.coefficients, &estimates));
    Ok(Assessment {
        loss: information.likelihood.loss,
        spare: information.likelihood.spare,
        fit,
        time_limit,
        estimates,
        hardware,
        metrics,
        validation,
        timed,
        resamples,
        stability,
        findings,
    })
}

/// The findings about the runs alone, with a quick fit to judge them against.
pub(crate) fn audit_runs(input: &FitInput, settings: &Settings, monitor: &Monitor) -> Result<Vec<FindingDetail>> {
    monitor.stage("auditing", 1);
    let (audited, _) = AuditedFit::new(&Fitter::new(input, settings, monitor)?)?;
    monitor.check()?;
    Ok(audited.findings)
}

/// The fit to the runs that have a time, with what it shows about them.
struct AuditedFit {
    time_limit: Option<TimeLimit>,
    /// All the runs but those stopped at that limit.
    timed: Selection,
    fit: Fit,
    /// By run.
    predicted: Vec<f64>,
    scores: Scores,
    timer: Option<CoarseTimer>,
    regimes: Regimes,
    findings: Vec<FindingDetail>,
}

impl AuditedFit {
    /// Also gives the runs that were fitted.
    fn new(fitter: &Fitter) -> Result<(Self, PackedRuns)> {
        let (input, times, tie) = (fitter.input, &fitter.input.runs.times, fitter.settings.tie);
        let all = Selection::all(&input.runs);
        let time_limit = time_limit::find(fitter, &all);
        let timed = TimeLimit::finished(time_limit.as_ref(), all, times);
        let (fit, packed) = fitter.fit_all(&timed);
        fitter.monitor.check()?;
        let predicted = fitter.predict_all(&fit.values)?;
        let time_limit = time_limit.map(|limit| limit.with_picks(&input.runs, &predicted));

        let timer = CoarseTimer::find(fitter, &timed, &predicted);
        // Rounding makes patterns of its own, which are not the model's fault.
        let is_only_rounding = timer.is_some_and(|timer| timer.explains_errors);
        let regimes = || if is_only_rounding { Regimes::default() } else { Regimes::find(fitter, &fit, &timed) };
        let audit = || Audit::new(input, &timed, &predicted, &fit.outliers, tie).with_timer(timer).findings();
        let ((scores, mut findings), regimes) =
            rayon::join(|| (score(times, &predicted, &timed, tie), audit()), regimes);
        findings.extend(lack_of_fit::find(fitter, &fit, &regimes));
        findings.extend(timer.map(|CoarseTimer { step, runs, .. }| FindingDetail::CoarseTimer { step, runs }));
        findings.extend(notes::no_pairs(input, &scores));
        findings.extend(time_limit.clone().map(|limit| {
            let runs: Vec<_> = (0..times.len()).filter(|&run| limit.stopped(times[run])).collect();
            let expected_to_finish = runs.iter().filter(|&&run| predicted[run] < WELL_WITHIN * limit.time).count();
            FindingDetail::TimeLimit { limit, runs, expected_to_finish }
        }));
        Ok((Self { time_limit, timed, fit, predicted, scores, timer, regimes, findings }, packed))
    }
}
