//! A fit to one kind's times alone, with what it shows about the runs.

use super::audit::Audit;
use super::detail::FindingDetail;
use super::followed::{Followed, strongest};
use super::regimes::Regimes;
use super::time_limit::{self, TimeLimit};
use super::timer::CoarseTimer;
use super::{lack_of_fit, notes};
use crate::error::Result;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::packed::PackedRuns;
use crate::learn::fit::search::Fit;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::runs::joint::stack::Stack;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::validation::score::{Scores, score};

/// A stopped run was expected to finish if its predicted time is under this share of the limit.
const WELL_WITHIN: f64 = 0.8;

/// The findings about the runs alone, with a quick fit to judge them against.
pub(crate) fn audit_runs(input: &FitInput, settings: &Settings, monitor: &Monitor) -> Result<Vec<FindingDetail>> {
    monitor.stage("auditing", 1);
    let (mut audited, _) = AuditedFit::new(&Fitter::new(input, settings, monitor)?)?;
    audited.name_trend(input);
    monitor.check()?;
    Ok(audited.findings)
}

/// The fit to the runs that have a time, with what it shows about them.
pub(super) struct AuditedFit {
    pub time_limit: Option<TimeLimit>,
    /// All the runs but those stopped at that limit.
    pub timed: Selection,
    pub fit: Fit,
    /// By run.
    pub predicted: Vec<f64>,
    pub scores: Scores,
    pub timer: Option<CoarseTimer>,
    pub regimes: Regimes,
    pub findings: Vec<FindingDetail>,
}

impl AuditedFit {
    /// Whether a run has a time, and is no outlier.
    pub fn trusts(&self, run: usize) -> bool {
        self.timed.0.binary_search_by_key(&(run as u32), |member| member.run).is_ok()
            && self.fit.outliers.binary_search(&run).is_err()
    }

    /// Gives a lack of fit the quantity that the errors follow most. The coefficients must be final, as a report has them.
    pub fn name_trend(&mut self, input: &FitInput) {
        for finding in &mut self.findings {
            if let FindingDetail::LackOfFit { trend, .. } = finding {
                let timed = self.time_limit.as_ref().map(|_| input.runs.only(&Vec::from_iter(self.timed.runs())));
                let runs = timed.as_ref().unwrap_or(&input.runs);
                let predicted: Vec<_> = self.timed.runs().map(|run| self.predicted[run]).collect();
                let found = strongest(&input.model, &self.fit.values, runs, &predicted);
                *trend = found.first().and_then(Followed::noticeable);
            }
        }
    }

    /// Takes the coefficients of a fit to a whole stack, in which these runs are `kind`. The findings stay.
    pub fn follow(&mut self, fitter: &Fitter, stack: &Stack, kind: usize, whole: &Fit) -> Result<()> {
        let further = whole
            .outliers
            .iter()
            .map(|&row| stack.observation(row))
            .filter(|row| (row.kind, row.counter) == (kind, None));
        let mut outliers: Vec<_> = self.fit.outliers.iter().copied().chain(further.map(|row| row.run)).collect();
        outliers.sort_unstable();
        self.fit = whole.clone();
        (self.fit.values, self.fit.outliers) = (stack.parts[kind].values(&whole.values), outliers);
        self.predicted = fitter.predict_all(&self.fit.values)?;
        self.scores = score(&fitter.input.runs.times, &self.predicted, &self.timed, fitter.settings.tie);
        Ok(())
    }

    /// Also gives the runs that were fitted.
    pub fn new(fitter: &Fitter) -> Result<(Self, PackedRuns)> {
        let (input, times, tie) = (fitter.input, &fitter.input.runs.times, fitter.settings.tie);
        let all = Selection::all(&input.runs);
        // One limit would have to serve single runs and whole programs.
        let time_limit = input.runs.totals.is_none().then(|| time_limit::find(fitter, &all)).flatten();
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
