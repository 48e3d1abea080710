//! What a fit is worth: its scores on unseen runs, what the runs determine, and what is wrong with
//! the runs themselves.

mod audit;
mod finding;
mod flat;
mod hardware;
mod information;
mod notes;
mod resample;
mod score;
mod stability;
mod status;
mod units;
mod validate;

pub(crate) use finding::first_few;
pub use finding::{Finding, FindingKind};
pub use hardware::Figure;
pub(crate) use resample::guess;
pub use score::Scores;
pub(crate) use score::{regret, score};
pub use stability::{GroupStability, Stability};
pub use status::{Estimate, Status};
pub use units::Unit;
pub(crate) use units::Units;
pub(crate) use validate::Trial;
pub use validate::{Baselines, Metrics, Validated};

use self::audit::Audit;
use self::information::Information;
use self::status::Evidence;
use crate::fit::{Fit, Fitter, Selection};
use crate::{DataSet, Progress, Result, Settings};

/// A fit of a whole data set, and everything that is known about it.
pub(crate) struct Assessment {
    pub fit: Fit,
    /// Each run's prediction by the fit.
    pub predicted: Vec<f64>,
    pub estimates: Vec<Estimate>,
    pub hardware: hardware::Hardware,
    pub metrics: Metrics,
    pub held_out: Option<Trial>,

    pub resamples: Option<resample::Resamples>,
    pub stability: Option<Stability>,
    pub findings: Vec<Finding>,
    /// The loss without the pull to the priors.
    pub loss: f64,
}

pub(crate) fn assess(data: &DataSet, settings: &Settings, progress: &dyn Progress) -> Result<Assessment> {
    progress.stage("fitting", 1);
    let fitter = Fitter::new(data, settings)?;
    let all = Selection::all(data);
    let (fit, batch) = fitter.fit_all(&all);
    let predicted = fitter.predict_all(&fit.values)?;
    let trusted = all.without(&fit.outliers);
    let information = Information::new(&fitter, &batch, &fit.minimum.point);
    progress.step();

    let (held_out, extrapolated) =
        if settings.quick { (None, None) } else { validate::validate(&fitter, &all, progress) };
    let resamples =
        (!settings.quick).then(|| resample::resample(&fitter, &fit, &trusted, &information, progress)).flatten();
    progress.stage("assessing", 1);
    let evidence = Evidence {
        fitter: &fitter,
        fit: &fit,
        trusted: &trusted,
        batch: &batch,
        information: &information,
        resamples: resamples.as_ref(),
    };
    let ((estimates, hardware), (scores, mut findings)) = rayon::join(
        || (evidence.estimates(), evidence.hardware(&predicted)),
        || {
            (
                score(&data.times, &predicted, &all, settings.tie),
                Audit::new(data, &predicted, &fit.outliers, settings.tie).findings(),
            )
        },
    );
    let stability = resamples.as_ref().and_then(|resamples| stability::stability(&fitter, &all, &predicted, resamples));
    let validated = |trial: &Option<Trial>| trial.as_ref().map(|trial| trial.validated.clone());
    let metrics = Metrics { fit: scores, held_out: validated(&held_out), extrapolated: validated(&extrapolated) };

    findings.extend(notes::on_reading(data, &scores));
    findings.extend(notes::on_quality(data, &metrics, fit.minimum.stop));
    findings.extend(notes::on_scale(&estimates));
    findings.extend(notes::on_hardware(&hardware));
    findings.extend(notes::on_coefficients(data, &estimates));
    findings.sort_by_key(|finding| finding.kind);
    Ok(Assessment {
        loss: information.loss,
        fit,
        predicted,
        estimates,
        hardware,
        metrics,
        held_out,
        resamples,
        stability,
        findings,
    })
}

/// Audits the runs, with a quick fit to judge them against.
pub fn audit(data: &DataSet, settings: &Settings) -> Result<Vec<Finding>> {
    let fitter = Fitter::new(data, settings)?;
    let all = Selection::all(data);
    let (fit, _) = fitter.fit_all(&all);
    let predicted = fitter.predict_all(&fit.values)?;
    let mut findings = Audit::new(data, &predicted, &fit.outliers, settings.tie).findings();
    findings.extend(notes::on_reading(data, &score(&data.times, &predicted, &all, settings.tie)));
    findings.sort_by_key(|finding| finding.kind);
    Ok(findings)
}
