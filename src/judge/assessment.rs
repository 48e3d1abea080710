//! Fits one or more kinds of runs, and gathers everything that is known about the fit.

use std::sync::Arc;

use indexmap::IndexMap;

use super::against_default::TimedDefault;
use super::audited_fit::AuditedFit;
use super::bias::Bias;
use super::counters::{self, Observed};
use super::detail::FindingDetail;
use super::estimate::Estimate;
use super::finding::FindingKind;
use super::hardware::{Attribution, HardwareFigures, LimitedRuns};
use super::information::Information;
use super::metrics::Metrics;
use super::regimes::Regime;
use super::resample::{Resamples, resample};
use super::stability::{Stability, stability};
use super::status::Evidence;
use super::time_limit::TimeLimit;
use super::validate::{RealCode, Validation, validate};
use super::{notes, priors};
use crate::error::Result;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::Fit;
use crate::learn::learner::{Learner, Training};
use crate::model::coefficient::Coefficient;
use crate::runs::fit_input::FitInput;
use crate::runs::joint::sharing::KindOfRuns;
use crate::runs::joint::stack::Stack;
use crate::runs::selection::Selection;
use crate::validation::score::score;

/// One kind of runs to assess.
pub(crate) struct Subject<'s> {
    pub name: &'s str,
    pub learner: Learner<'s>,
    /// What the learner is validated on.
    pub all: Training,
    /// The learner's formula for all those runs.
    pub input: Arc<FitInput>,
    /// Each group's default; empty where no column marks them.
    pub defaults: Vec<Option<TimedDefault>>,
    pub attribution: Attribution,
    pub code: Option<&'s RealCode<'s>>,
}

/// What is known of one kind of runs. Coefficients are in the order of its own model.
pub(crate) struct Assessment {
    pub fit: Fit,
    pub time_limit: Option<TimeLimit>,
    pub estimates: Vec<Estimate>,
    /// The name that each has in the card.
    pub names: Vec<String>,
    /// Those of all the kinds.
    pub hardware: HardwareFigures,
    /// This kind's part of them.
    pub limited_runs: LimitedRuns,
    pub metrics: Metrics,
    pub observed: IndexMap<String, Observed>,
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

/// Audits each kind alone, fits them all with their counters, and validates the learner on each. They have one set of settings.
pub(crate) fn assess(subjects: &[Subject]) -> Result<Vec<Assessment>> {
    let Learner { settings, monitor, .. } = subjects[0].learner;
    monitor.stage("fitting", 1);
    let kind = |subject: &Subject| KindOfRuns { name: subject.name.to_owned(), input: subject.input.clone() };
    let stack = Stack::new(&Vec::from_iter(subjects.iter().map(kind)))?;
    let own_fitters: Vec<_> =
        subjects.iter().map(|own| Fitter::new(&own.input, settings, monitor)).collect::<Result<_>>()?;
    let (mut audits, mut own_packed): (Vec<_>, Vec<_>) =
        own_fitters.iter().map(AuditedFit::new).collect::<Result<_>>()?;
    if let Some(&RealCode { values, stop, .. }) = subjects[0].code {
        let (fitter, mut fit) = (&own_fitters[0], audits[0].fit.clone());
        (fit.values, fit.minimum.point, fit.minimum.stop) = (values.to_vec(), fitter.space().point(values), stop);
        fit.outliers.clear();
        audits[0].follow(fitter, &stack, 0, &fit)?;
    }

    let stacked_fitter = (!stack.is_plain()).then(|| Fitter::of_stack(&stack, settings, monitor)).transpose()?;
    let (fit, packed, trusted) = match &stacked_fitter {
        None => (audits[0].fit.clone(), own_packed.remove(0), audits[0].timed.without(&audits[0].fit.outliers)),
        Some(fitter) => {
            let rows = stack.select(&Selection::all(&stack.input.runs), |row| audits[row.kind].trusts(row.run));
            let (fit, packed) = fitter.fit_all(&rows);
            monitor.check()?;
            for (kind, (audit, own)) in audits.iter_mut().zip(&own_fitters).enumerate() {
                audit.follow(own, &stack, kind, &fit)?;
            }
            let trusted = rows.without(&fit.outliers);
            (fit, packed, trusted)
        }
    };
    let searched = stacked_fitter.as_ref().unwrap_or(&own_fitters[0]);
    let mut information = Information::new(searched, &packed, &fit.values);
    monitor.step();

    let mut validated = Vec::new();
    let others = trusted_kinds(subjects, &audits);
    for (kind, (subject, audit)) in subjects.iter().zip(&mut audits).enumerate() {
        let (before, after) = others.split_at_checked(kind).unwrap_or_default();
        let learner = Learner { other_kinds: [before, after.get(1..).unwrap_or_default()], ..subject.learner };
        audit.name_trend(&subject.input);
        validated.push(validate_kind(&learner, subject, audit, &information)?);
    }

    let priors = priors::for_intervals(searched, &fit.values, &information);
    let fitter = searched.redeclared(|axis, coefficient| Coefficient { prior: priors[axis], ..coefficient });
    let fit = fit.moved(searched.space(), fitter.space());
    let resamples = if settings.quick { None } else { resample(&fitter, &fit, &stack.strata(&trusted), &information) };
    if resamples.is_none() {
        information.allow_for_clusters(&fitter, &packed, &fit.values, &trusted);
    }
    monitor.check()?;

    monitor.stage("assessing", 1);
    let classes = Regime::of_each_class(&fitter, &fit, &trusted);
    let bias = Bias::new(&fitter, &fit, &stack, &trusted, &mut audits, &classes);
    let has = |kind: usize, test: fn(FindingKind) -> bool| audits[kind].findings.iter().map(FindingKind::of).any(test);
    let misses: Vec<_> = (0..audits.len()).map(|kind| has(kind, FindingKind::means_model_misses)).collect();
    let sound =
        misses.contains(&true).then(|| stack.select(&trusted, |row| !misses[row.kind] || row.counter.is_some()));
    let sound = sound
        .filter(|rows| rows.len() > 0)
        .map(|rows| Information::new(&fitter, &fitter.pack(&rows, fit.pair_scale), &fit.values));
    let evidence = Evidence {
        fitter: &fitter,
        fit: &fit,
        trusted: &trusted,
        packed: &packed,
        information: &information,
        resamples: resamples.as_ref(),
        bias: &bias,
        model_misses: misses.contains(&true),
        sound: sound.as_ref(),
    };
    let estimates = evidence.estimates();
    let credits = subjects
        .iter()
        .enumerate()
        .map(|(kind, own)| (&own.attribution, has(kind, |kind| kind == FindingKind::PoorFit)));
    let hardware = evidence.hardware(&stack, &estimates, &Vec::from_iter(credits));
    let disagreements = evidence.disagreements(&stack, &classes, &audits);
    monitor.check()?;

    let assessment = |(kind, (audit, (validation, metrics))): (usize, (AuditedFit, _))| {
        let (AuditedFit { time_limit, timed, fit: own_fit, predicted, mut findings, .. }, part) =
            (audit, &stack.parts[kind]);
        let (estimates, resamples) =
            (evidence.estimates_of(kind, part, &estimates), resamples.as_ref().map(|all| all.of_part(part)));
        findings
            .extend(disagreements.iter().filter(|(kinds, _)| kinds.contains(&kind)).map(|(_, found)| found.clone()));
        findings.extend(notes::on_scale(&estimates));
        findings.extend(priors::contradicted(&part.input.coefficients, &estimates));
        findings.extend(notes::on_hardware(&hardware, kind));
        findings.extend(notes::on_coefficients(&part.input.coefficients, &estimates));
        Assessment {
            stability: resamples.as_ref().and_then(|own| stability(&own_fitters[kind], &timed, &predicted, own)),
            observed: counters::observed(&fitter, &fit, &stack, kind, &trusted),
            names: part.names.iter().map(ToString::to_string).collect(),
            hardware: hardware.clone(),
            limited_runs: hardware.limited_runs[kind].clone(),
            loss: information.likelihood.loss,
            spare: information.likelihood.spare,
            fit: own_fit,
            time_limit,
            estimates,
            metrics,
            validation,
            timed,
            resamples,
            findings,
        }
    };
    Ok(audits.into_iter().zip(validated).enumerate().map(assessment).collect())
}

/// What each kind's folds are fitted with: the other kinds, without their stopped runs and outliers. They take nothing from a starting
/// card, which may have seen a fold's held-out runs.
fn trusted_kinds(subjects: &[Subject], audits: &[AuditedFit]) -> Vec<KindOfRuns> {
    let kinds = subjects.iter().zip(audits).filter(|_| audits.len() > 1);
    let trusted = |audit: &AuditedFit| Vec::from_iter(audit.timed.without(&audit.fit.outliers).runs());
    kinds
        .map(|(own, audit)| KindOfRuns { name: own.name.to_owned(), input: own.all.input.only(&trusted(audit)).into() })
        .collect()
}

/// Also adds the findings on its scores to the audit's.
fn validate_kind(
    learner: &Learner,
    Subject { all, input, defaults, code, .. }: &Subject,
    AuditedFit { timed, fit, predicted, scores, findings, .. }: &mut AuditedFit,
    information: &Information,
) -> Result<(Validation, Metrics)> {
    let validation = validate(learner, all, input, timed, &fit.outliers, defaults, *code)?;
    learner.monitor.check()?;
    let score_on = |inliers: &Selection| score(&input.runs.times, predicted, inliers, learner.settings.tie);
    let metrics = validation.formula.metrics(*scores, score_on, timed, &fit.outliers);
    let lacks_fit = findings.iter().any(|finding| FindingKind::of(finding) == FindingKind::LackOfFit);
    let excuses_outliers = notes::are_bad_runs(fit.outliers.len(), timed.len(), lacks_fit);
    findings.extend(notes::on_quality(&input.runs, timed, &metrics, excuses_outliers, fit.minimum.stop, information));
    Ok((validation, metrics))
}
