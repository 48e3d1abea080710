//! Successive linearisation: the fitter minimises the loss of a local model within a trust region, and a real call accepts or
//! rejects each step.

use super::caller::{Caller, resolution};
use super::collinear;
use super::local::{Load, Local};
use super::probe::Prober;
use crate::error::{Error, ErrorKind, Result};
use crate::judge::time_limit::{self, TimeLimit};
use crate::learn::fit::cliffs;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::loss::Objective;
use crate::learn::fit::search::{CLOSE, Fit};
use crate::learn::fit::solver::Stop;
use crate::learn::fit::space::Axis;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::stats;

/// The times that slopes may be measured. Three to five are usual.
const MOST_ROUNDS: usize = 15;
/// The steps that one set of slopes may serve for, and how many of them may be rejected.
const MOST_STEPS: usize = 12;
const MOST_REJECTED: usize = 4;
/// How far a step may move a coordinate: a factor of twenty. After a rejected step, it is that step's length over this.
const WIDEST: f64 = 3.0;
const SHRINKING: f64 = 3.0;
/// A fall in χ² that is not worth a call: a fifth of a standard error.
const NEGLIGIBLE: f64 = 0.04;
/// One that is not worth new slopes: one standard error.
const SMALL: f64 = 1.0;
/// Old slopes serve for another step, at one call, while each step lowers χ² by this for each run: it halves the loss.
const FAST: f64 = 0.7;
/// A mean error that is none, however many digits the times have: a tenth of what any timer resolves.
const NO_ERROR: f64 = 1e-6;
/// The search has stalled if the local model still promises a fall of two standard errors.
const UNKEPT_PROMISE: f64 = 4.0;
/// How often a long step is refitted without the runs that it misses.
const TRIMS: usize = 2;

/// The local model at the best values that were found, and why the search stopped there.
pub(super) fn minimum<'c>(caller: &'c Caller, settings: &Settings) -> Result<(Local<'c>, Stop)> {
    let (plain, priors) = (&*caller.data.input, caller.data.input.priors());
    caller.monitor.stage("calling your code at the priors", 1);
    let times = caller.call_twice(&priors).map_err(at_priors)?;
    let local = Local::new(plain, priors, times);
    let mut search = Search { caller, settings, local, radius: WIDEST, error: f64::INFINITY, promised: 0.0 };
    let mut stop = Stop::IterationLimit;
    for round in 1..=MOST_ROUNDS {
        caller.monitor.stage(&format!("calling your code, round {round}"), search.local.responses.len());
        let prober = Prober::new(caller, &search.local);
        search.local.responses = Result::from_iter(caller.each(&search.local.responses, |old| prober.slopes(old)))?;
        if search.descend()? > SMALL && !search.is_brief() && round < MOST_ROUNDS {
            continue;
        }
        search.local.responses = collinear::made_exact(&Prober::new(caller, &search.local));
        search.find_kinks();
        if search.is_exact() || search.descend()? <= SMALL {
            stop = if search.is_exact() || search.promised <= UNKEPT_PROMISE { Stop::Converged } else { Stop::Stalled };
            break;
        }
    }
    caller.check().map(|()| (search.local, stop))
}

fn at_priors(error: Error) -> Error {
    if error.kind() == ErrorKind::Cancelled {
        return error;
    }
    let remedy = error.remedy().unwrap_or("Correct the code, or give priors at which it works.");
    Error::new(error.kind(), format!("at the priors, {}", error.message())).with_remedy(remedy)
}

/// A step that was tried.
struct Step {
    /// The furthest that it moves a coordinate.
    length: f64,
    /// The fall in χ², which is minus infinity where the call failed.
    gain: f64,
}

struct Search<'s, 'c> {
    caller: &'c Caller<'c>,
    settings: &'s Settings,
    local: Local<'c>,
    radius: f64,
    /// The mean relative error of the runs that are fitted.
    error: f64,
    /// The fall in χ² that the local model last promised, were there no trust region.
    promised: f64,
}

impl Search<'_, '_> {
    /// Whether the errors are only those of the last digits.
    fn is_exact(&self) -> bool {
        let digits = self.caller.resolution().max(resolution(self.caller.data.times()));
        self.error <= NO_ERROR.max(0.5 * digits)
    }

    /// Whether to end with few further calls, as a quick fit of exact runs does.
    fn is_brief(&self) -> bool {
        self.settings.quick && self.is_exact()
    }

    /// Adds to the local model where each term would lose or win a `max`, which may lead to a better minimum, and which statuses
    /// and limits rest on. A brief ending needs that only for the terms that may be about to lose.
    fn find_kinks(&mut self) {
        let (prober, responses) = (Prober::new(self.caller, &self.local), &self.local.responses);
        let is_brief = self.is_brief();
        let is_sure = if is_brief { prober.confirmed() } else { vec![false; responses.len()] };
        self.caller.monitor.stage("calling your code far from the fit", responses.len());
        self.local.responses = self.caller.each(responses.iter().zip(is_sure), |(response, is_sure)| {
            if is_sure || !response.has_slope() { response.clone() } else { prober.kinks(response, !is_brief) }
        });
    }

    /// Steps while the present slopes serve. Returns the fall in χ².
    fn descend(&mut self) -> Result<f64> {
        let (mut fall, mut rejected) = (0.0, 0);
        for _ in 0..MOST_STEPS {
            let Some(Step { length, gain }) = self.step()? else { break };
            fall += gain.max(0.0);
            // Once the slopes are from another point, they and not the length are the likely cause of a poor step.
            if fall == 0.0 || gain == f64::NEG_INFINITY {
                (self.radius, rejected) = (length / SHRINKING, rejected + 1);
            }
            if rejected == MOST_REJECTED || fall > 0.0 && gain < FAST * self.local.times.len() as f64 {
                break;
            }
        }
        if rejected == 0 {
            self.radius = (SHRINKING * self.radius).min(WIDEST);
        }
        Ok(fall)
    }

    /// Tries the local model's best values, and moves there if χ² falls. `None` if no call was worth making.
    fn step(&mut self) -> Result<Option<Step>> {
        self.caller.check()?;
        let (input, monitor) = (self.local.input(), &self.caller.monitor);
        let fitter = Fitter::new(&input, self.settings, monitor)?;
        let (space, all) = (fitter.space(), Selection::all(&input.runs));
        let timed = TimeLimit::finished(time_limit::find(&fitter, &all).as_ref(), all, &input.runs.times);
        let (fit, packed) = fitter.fit_all(&timed);
        // A run that only the local model cannot fit is no outlier, and must count against the step.
        let (mut outliers, suspects) = (fit.outliers.clone(), fitter.suspects(&self.local.values, &timed));
        outliers.retain(|run| suspects.binary_search(run).is_ok());
        let counted = timed.without(&outliers);
        let error_of = |times: &[f64]| {
            stats::mean(counted.runs().map(|run| (times[run] / input.runs.times[run] - 1.0).abs())).unwrap_or(0.0)
        };
        self.error = error_of(&self.local.times);

        let (objective, here) = (fitter.objective(&packed), space.point(&self.local.values));
        let promise = |point: &[f64]| chi_squared(objective, &here) - chi_squared(objective, point);
        self.promised = promise(&fit.minimum.point);
        let best = Some(trimmed(&fitter, &fit, &timed)).filter(|point| promise(point) > FAST * timed.len() as f64);
        let point = self.within_region(&fitter, objective, best.unwrap_or(fit.minimum.point), &here);
        if self.error <= NO_ERROR || promise(&point) < NEGLIGIBLE {
            return Ok(None);
        }

        let length = point.iter().zip(&here).map(|(to, from)| (to - from).abs()).fold(0.0, f64::max);
        let (mut values, mut natural) = (self.local.values.clone(), self.local.values.clone());
        for (axis, &at) in space.axes.iter().zip(&point) {
            (values[axis.coefficient], natural[axis.coefficient]) = (axis.value(at), axis.natural);
        }
        let Ok(times) = self.caller.call(&values) else {
            // The next nudges go the same way, to find which coefficient the code refuses.
            for response in &mut self.local.responses {
                let level = response.free[0];
                response.side = if values[level] < self.local.values[level] { -1.0 } else { 1.0 };
            }
            return Ok(Some(Step { length, gain: f64::NEG_INFINITY }));
        };
        self.choose_loads(&values, &times);
        // Each local model gives the real times at its own values, and so the real χ².
        let real = |fitter: &Fitter, values: &[f64]| {
            chi_squared(fitter.objective(&fitter.pack(&counted, fit.pair_scale)), &fitter.space().point(values))
        };
        let there = self.local.moved(values, times);
        let gain = real(&fitter, &self.local.values)
            - real(&Fitter::with_natural_values(&there.input(), self.settings, monitor, &natural)?, &there.values);
        if gain > 0.0 {
            (self.error, self.local) = (error_of(&there.times), there);
        }
        Ok(Some(Step { length, gain }))
    }

    /// The `best` point, or else the best in the trust region around `here`.
    fn within_region(&self, fitter: &Fitter, objective: Objective, best: Vec<f64>, here: &[f64]) -> Vec<f64> {
        let sides = |(axis, at): (&Axis, &f64)| {
            let own = self.local.responses.iter().find(|own| own.free.contains(&axis.coefficient));
            let reach = |side: f64| match own {
                Some(own) if own.is_blocked && own.side == side => 0.0,
                // All that is known of it comes from far calls, so it may go far until a step is rejected.
                Some(own) if !own.has_slope() && self.radius >= WIDEST => f64::INFINITY,
                _ => self.radius,
            };
            // From near zero, a linear term may grow by as many times a minor value.
            let minor = own.and_then(|own| own.minor).unwrap_or(0.0);
            let grown =
                |side: f64| axis.coordinate(axis.value(*at) + side * minor * libm::expm1(reach(side).min(WIDEST)));
            let low = if axis.is_signed() { grown(-1.0).min(at - reach(-1.0)) } else { at - reach(-1.0) };
            (axis.low.max(low), axis.high.min(grown(1.0).max(at + reach(1.0))))
        };
        let region: Vec<_> = fitter.space().axes.iter().zip(here).map(sides).collect();
        let nearest: Vec<_> = best.iter().zip(&region).map(|(at, &(low, high))| at.clamp(low, high)).collect();
        if nearest == best {
            return best;
        }
        let [a, b] =
            [nearest, here.to_vec()].map(|start| cliffs::minimise(objective, &region, start, CLOSE, fitter.monitor));
        if a.value <= b.value { a.point } else { b.point }
    }

    /// A bounded coefficient that shortens the times may be an efficiency that divides, or an overlap that is subtracted. Each
    /// takes the load that better predicts a real call.
    fn choose_loads(&mut self, values: &[f64], times: &[f64]) {
        // The root favours a form that is exact for most runs.
        let miss = |local: &Local| -> f64 {
            local.predict(values).iter().zip(times).map(|(own, real)| (own / real - 1.0).abs().sqrt()).sum()
        };
        for at in 0..self.local.responses.len() {
            let own = &self.local.responses[at];
            let bounds = &self.local.plain.coefficients[own.free[0]];
            let rates = || own.level_of_run.iter().map(|&level| self.local.values[level]);
            let may_be_either = bounds.max.is_finite() && bounds.min >= 0.0 && rates().all(|rate| rate > 0.0);
            if own.load == Load::Cost || !may_be_either || own.floors.is_some() || own.knees.is_some() {
                continue;
            }
            let (load, power) = if own.load == Load::Rate { (Load::Short(bounds.max), -2) } else { (Load::Rate, 2) };
            let mut other = self.local.clone();
            other.responses[at].load = load;
            other.responses[at].slopes.iter_mut().zip(rates()).for_each(|(slope, rate)| *slope *= rate.powi(power));
            if miss(&other) < miss(&self.local) {
                self.local = other;
            }
        }
    }
}

fn chi_squared(objective: Objective, point: &[f64]) -> f64 {
    objective.at(point).map_or(f64::INFINITY, |local| local.value)
}

/// The point of a fit without the runs that it misses most. On a long step, those have another bottleneck at its end than their
/// slopes show, and the rest lead straight to the minimum.
fn trimmed(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<f64> {
    (0..TRIMS).fold(fit.minimum.point.clone(), |point, _| {
        let packed = fitter.pack(&runs.without(&fitter.suspects(&fitter.space().values(&point), runs)), fit.pair_scale);
        fitter.minimise(fitter.objective(&packed), point, CLOSE, None).point
    })
}
