//! Fits a data set, or audits it.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::outcome::Calibration;
use super::timed::timed_runs;
use super::{build, correction, examples, failures, followed, joint, reading, time_trend, wording};
use crate::card::fields::{Card, StartedFrom};
use crate::error::Result;
use crate::judge::assessment::{Assessment, Subject, assess};
use crate::judge::audited_fit::audit_runs;
use crate::judge::corrected::correct;
use crate::judge::detail::FindingDetail;
use crate::judge::finding::Finding;
use crate::judge::hardware::Attribution;
use crate::judge::validate::RealCode;
use crate::learn::learner::{Learner, Training};
use crate::learn::start::{Start, StartTimes};
use crate::model::coefficient::amend;
use crate::progress::{Monitor, Progress, UNMONITORED};
use crate::quantities::row::Row;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::runs::roles::role::{Reason, Roles};
use crate::settings::Settings;
use crate::stats;
use crate::text::same_name;

/// Fits a data set, and assesses the fit. `progress` may cancel it.
pub fn fit(data: &DataSet, settings: &Settings, progress: &dyn Progress) -> Result<Calibration> {
    fit_from(None, data, settings, progress)
}

/// The same from another chip's or build's card, if there is one to `start` from. Read the runs with [`Card::offering_model`].
///
/// ```
/// use calibrate::{Card, Manifest, Settings, Source};
///
/// let last = Card::load("fits/wormhole-n150.json")?;
/// let data = Source::folder("measurements/blackhole-p150".as_ref())?.load(&Manifest::default())?.remove(0)?;
/// let card = calibrate::fit_from(Some(&last), &data, &Settings::quick(), &())?.card;
/// assert_eq!(card.from.unwrap().digest, last.digest());
/// # Ok::<(), calibrate::Error>(())
/// ```
pub fn fit_from(
    start: Option<&Card>,
    data: &DataSet,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Calibration> {
    fit_with(start, None, data, settings, progress)
}

/// The same where the model may stand in for the user's `code`.
pub(crate) fn fit_with(
    start: Option<&Card>,
    code: Option<&RealCode>,
    data: &DataSet,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Calibration> {
    settings.check()?;
    let (monitor, kinds) = (Monitor::new(progress), data.kinds());
    let prepare = |&(name, own): &(&str, _)| {
        Prepared::new(start.and_then(|card| card.start_of_kind(name, own, data.is_joint())), own, settings)
    };
    let prepared: Vec<_> = kinds.iter().map(prepare).collect::<Result<_>>()?;
    let (mut subjects, mut formulas) = (Vec::new(), Vec::new());
    for (&(name, _), own) in kinds.iter().zip(&prepared) {
        let (learner, data) = (own.learner(settings, &monitor), own.data);
        let all = own.training(&*data.with_columns(&own.further())?);
        let (fitted, priors) = with_formula(data, &learner, &own.training(data))?;
        let attribution = Attribution {
            provenance: data.manifest().provenance.unwrap_or_default(),
            cite: data.manifest().source.clone().unwrap_or_else(|| format!("fitted to the runs of {}", data.name())),
        };
        subjects.push(Subject {
            name,
            learner,
            all,
            input: fitted.input.clone(),
            defaults: reading::timed_defaults(data),
            attribution,
            code,
        });
        formulas.push((fitted, priors));
    }
    let mut calibrations = Vec::new();
    for (((assessment, subject), (fitted, priors)), own) in
        assess(&subjects)?.into_iter().zip(subjects).zip(formulas).zip(&prepared)
    {
        calibrations.push((subject.name, assessment.names.clone(), own.finish(subject, fitted, priors, assessment)?));
    }
    Ok(if data.is_joint() { joint::join(data, calibrations) } else { calibrations.remove(0).2 })
}

/// One kind of runs, checked, with what its learner starts from.
pub(crate) struct Prepared<'d> {
    data: &'d DataSet,
    roles: Roles,
    start: Option<Cow<'d, Card>>,
    taken: Option<Start>,
    by_start: Vec<StartTimes>,
    /// The further columns that a correction may read, and whether each is text.
    names: Vec<String>,
    are_text: Vec<bool>,
}

impl<'d> Prepared<'d> {
    pub fn new(start: Option<Cow<'d, Card>>, data: &'d DataSet, settings: &Settings) -> Result<Self> {
        data.check_times()?;
        if settings.correct {
            data.check_no_totals("a correction")?;
        }
        let roles = match (settings.correct, &data.outline) {
            (true, _) => data.roles_of_runs()?,
            (false, Some(_)) => data.roles()?.clone(),
            (false, None) => Roles::default(),
        };
        data.check_repeats(settings.correct || data.outline.is_some())?;
        time_trend::check(data, settings)?;
        let card = start.as_deref();
        let (mut taken, mut further) =
            (card.map(|card| card.start_for(data)), if settings.correct { roles.usable() } else { Vec::new() });
        match card.filter(|_| settings.correct).and_then(|card| carried_columns(card, data, &roles)) {
            Some(columns) => {
                further.extend(Vec::from_iter(columns.into_iter().filter(|column| !further.contains(column))))
            }
            None => taken.iter_mut().for_each(|taken| taken.factor = None),
        }
        let (names, are_text) = further.into_iter().map(|(name, is_text)| (name.to_owned(), is_text)).unzip();
        let by_start = card.map(|card| card.start_times(data)).unwrap_or_default();
        Ok(Self { data, roles, start, taken, by_start, names, are_text })
    }

    pub fn further(&self) -> Vec<(&str, bool)> {
        self.names.iter().map(String::as_str).zip(self.are_text.iter().copied()).collect()
    }

    pub fn learner<'l>(&'l self, settings: &'l Settings, monitor: &'l Monitor) -> Learner<'l> {
        Learner { further: &self.names, start: self.taken.as_ref(), ..learner_of(self.data, settings, monitor) }
    }

    fn training(&self, data: &DataSet) -> Training {
        Training { input: data.input.clone(), by_start: self.by_start.clone() }
    }

    /// Corrects the formula of `fitted`, and makes the card. `priors` are the coefficients that took a starting card's values.
    fn finish(
        &self,
        subject: Subject,
        fitted: DataSet,
        priors: Vec<String>,
        mut assessment: Assessment,
    ) -> Result<Calibration> {
        let (Self { data, roles, names, .. }, Subject { learner, all, .. }) = (self, subject);
        let Learner { settings, monitor, .. } = learner;
        let widened = match Arc::ptr_eq(&fitted.input, &data.input) {
            true => Cow::Owned(data.with_input(all.input)),
            false => fitted.with_columns(&self.further())?,
        };
        let (trials, helps) =
            (std::mem::take(&mut assessment.validation.corrected), assessment.validation.correction_helps);
        let no_correction = FindingDetail::NoCorrection {
            corrected: trials.held_out.as_ref().filter(|_| !helps).map(|trial| trial.validated.scores),
            formula: assessment.metrics.main_scores(),
        };
        let may_have_seen = self.taken.as_ref().is_some_and(|start| start.may_have_seen(&self.by_start, data.times()));
        let corrected = settings.correct.then(|| {
            correct(
                &learner,
                &self.training(&widened),
                &assessment.fit,
                &assessment.timed,
                (trials, helps),
                assessment.validation.formula.new_chip.as_ref(),
                may_have_seen,
            )
        });
        monitor.check()?;

        let columns: Vec<_> = roles.surprises().map(|left| (left.column.clone(), left.description())).collect();
        assessment
            .findings
            .extend((!columns.is_empty()).then(|| FindingDetail::LeftOutColumns { columns, remedy: roles.remedy() }));
        assessment.findings.extend(matches!(corrected, Some(None)).then_some(no_correction));
        let mut card = Card { unvaried: roles.unvaried.clone(), ..build::card(&fitted, settings, &assessment) };
        if data.outline.is_none() {
            card.digests.model = data.model().digest();
        }
        if let Some(Some(corrected)) = corrected {
            correction::add(&mut card, &fitted, &widened, &assessment, &corrected, names);
            followed::restate(&mut card, &fitted)?;
            assessment.validation.formula = corrected.trials;
        } else {
            let timed = timed_runs(&widened, assessment.time_limit.as_ref());
            card.examples = examples::of(timed.model(), &timed.runs().frame, names);
        }
        drop(widened);
        card.failures = failures::learn(&fitted, &card.reading_model(fitted.model()));
        let correction = card.correction.as_ref().map_or(0.0, |correction| correction.factor.carried_weight);

        card.from = self.start.as_ref().map(|start| StartedFrom {
            name: start.name.clone(),
            digest: start.digest(),
            priors,
            correction,
            may_have_seen: may_have_seen && card.metrics.held_out.is_some(),
        });
        card.verdict = card.judge();
        card.seal();

        let (splits, folds) =
            assessment.validation.formula.held_out.map(|trial| (trial.predicted, trial.folds)).unwrap_or_default();
        let median_over_splits = |run: usize| {
            stats::median(splits.iter().map(|split| split[run]).filter(|time| time.is_finite())).unwrap_or(f64::NAN)
        };
        let held_out = (0..data.times().len()).into_par_iter().map(median_over_splits).collect();
        Ok(Calibration {
            predicted: card.predict_runs(&fitted)?,
            held_out,
            folds,
            limited_runs: assessment.limited_runs,
            card,
            data: fitted,
            kinds: Vec::new(),
        })
    }
}

/// The learner of a data set's formula alone.
pub(crate) fn learner_of<'l>(data: &'l DataSet, settings: &'l Settings, monitor: &'l Monitor) -> Learner<'l> {
    let Manifest { coefficients: overrides, fix: fixes, .. } = data.manifest();
    Learner {
        outline: data.outline.as_ref(),
        overrides,
        fixes,
        further: &[],
        start: None,
        other_kinds: [&[]; 2],
        settings,
        monitor,
    }
}

/// The data set with the learner's formula for all its runs, and the coefficients that took a starting card's values.
fn with_formula(data: &DataSet, learner: &Learner, all: &Training) -> Result<(DataSet, Vec<String>)> {
    let (input, priors) = learner.formula(all)?;
    // The learner passes over a name that a draft lacks, since a fold's may be shorter.
    amend(&mut input.coefficients.clone(), learner.overrides, learner.fixes)?;
    Ok((data.with_input(input), priors))
}

impl DataSet {
    /// The same with a drafted formula, if it is to have one.
    pub(crate) fn drafted(&self, settings: &Settings) -> Result<Self> {
        let all = Training { input: self.input.clone(), by_start: Vec::new() };
        Ok(with_formula(self, &learner_of(self, settings, &UNMONITORED), &all)?.0)
    }
}

/// The columns of a card's correction; `None` if it has none, or if one may not be read here.
fn carried_columns<'c>(card: &'c Card, data: &DataSet, roles: &Roles) -> Option<Vec<(&'c str, bool)>> {
    let columns = card.correction.as_ref().map(|_| card.correction_columns())?;
    let is_ignored =
        |name: &str| roles.left_out.iter().any(|left| left.reason == Reason::Ignored && same_name(&left.column, name));
    (!columns.iter().any(|(name, _)| is_ignored(name)) && data.with_columns(&columns).is_ok()).then_some(columns)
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
    Ok(fit(&DataSet::from_runs(name, runs, &manifest)?, settings, &())?.card)
}

/// Audits the runs, with a quick fit to judge them against. `progress` may cancel it.
pub fn audit(data: &DataSet, settings: &Settings, progress: &dyn Progress) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (name, own) in data.kinds() {
        own.check_times()?;
        let own = &own.drafted(settings)?;
        let details = audit_runs(&own.input, settings, &Monitor::new(progress))?;
        let found = wording::findings(own, details, &[], &Default::default()).into_iter();
        findings.extend(found.map(|finding| if data.is_joint() { finding.about(name) } else { finding }));
    }
    Ok(findings)
}
