//! Learns how the times follow each coefficient, from calls that move it alone.

use super::caller::{Caller, resolution};
use super::local::{Breaks, Load, Local, Response};
use crate::error::{Error, Result};
use crate::stats;

/// The least and greatest share by which a coefficient is nudged. A term is exactly linear in its load, so a nudge need not be
/// tiny, and code that rounds its terms to whole cycles would not show a tiny one.
const NUDGES: [f64; 2] = [0.02, 0.3];
/// A nudge is this many times the root of the output's resolution, which balances its rounding against the kinks that it crosses.
const NUDGE_OVER_ROOT: f64 = 3.0;
/// A value is minor at this share of its prior, or where it sets this share of the time that it matters most to.
const MINOR: f64 = 0.1;
/// The factors of a far move, until the code takes one. Statuses are judged by the first.
const FAR: [f64; 3] = [1000.0, 30.0, 3.0];
/// A coefficient that does nothing that far is tried this far, in case its prior is in another unit.
const FURTHEST: f64 = 1e9;
/// Jumps are looked for at this log ratio on each side, and at so many more that each double it: from 0.5% to 13-fold.
const NEAREST_JUMP: f64 = 0.005;
const JUMP_DOUBLINGS: i32 = 9;
/// A time that moves this many times as far as the coefficient may have jumped, since no term is more than all of a time.
const STEEP: f64 = 1.5;
/// A far time is off a line if it leaves it by this share of what the line predicts, so that rounding makes no kinks.
const OFF_LINE: f64 = 0.1;
/// Above a knee, a time grows no faster than this power of the load. An exponent would leave no digits for the rest.
const STEEPEST: f64 = 100.0;

/// A real call: its values, and each run's time.
type Sample = (Vec<f64>, Vec<f64>);

pub(super) struct Prober<'p> {
    pub caller: &'p Caller<'p>,
    pub local: &'p Local<'p>,
    /// The share by which a coefficient is nudged.
    pub nudge: f64,
    /// The caller's, as it was before any job began, since jobs end in any order.
    resolution: f64,
}

impl<'p> Prober<'p> {
    pub fn new(caller: &'p Caller, local: &'p Local) -> Self {
        let resolution = caller.resolution();
        Self { caller, local, resolution, nudge: (NUDGE_OVER_ROOT * resolution.sqrt()).clamp(NUDGES[0], NUDGES[1]) }
    }

    /// The size that moves of one level are shares of.
    pub fn size(&self, response: &Response, level: usize) -> f64 {
        let minor = response.minor.unwrap_or(MINOR * self.local.plain.coefficients[level].prior.abs());
        // Only a linear term can take a step that is longer than its value.
        let minor = if response.load == Load::Rate { 0.0 } else { minor };
        Some(self.local.values[level].abs().max(minor)).filter(|&size| size > 0.0).unwrap_or(1.0)
    }

    /// Changes each level, given its value and size, within its bounds.
    pub fn change(&self, values: &mut [f64], response: &Response, change: impl Fn(f64, f64) -> f64) {
        for &level in &response.free {
            let bounds = &self.local.plain.coefficients[level];
            values[level] = change(values[level], self.size(response, level)).clamp(bounds.min, bounds.max);
        }
    }

    /// A call with the coefficient this `factor` greater or, if that is under 1, less; `None` if it cannot move or the call fails.
    fn scaled(&self, response: &Response, factor: f64) -> Option<Sample> {
        let (mut values, is_signed) =
            (self.local.values.clone(), self.local.plain.coefficients[response.free[0]].min < 0.0);
        self.change(&mut values, response, |value, size| match factor > 1.0 {
            true => value + size * (factor - 1.0),
            false if is_signed => value - size * (factor.recip() - 1.0),
            false => value * factor,
        });
        let times = (values != self.local.values).then(|| self.caller.call(&values).ok())??;
        Some((values, times))
    }

    /// The first call that works of those by these `factors` to a `side`, 1 or -1, with its factor.
    fn far(&self, response: &Response, side: f64, factors: &[f64]) -> Option<(f64, Sample)> {
        factors.iter().find_map(|&factor| Some((factor, self.scaled(response, libm::pow(factor, side))?)))
    }

    /// The response with new slopes. Where it has none, far calls say what else it does.
    pub fn slopes(&self, old: &Response) -> Result<Response> {
        let Local { plain, values: from, times, .. } = self.local;
        let mut response = Response { floors: None, knees: None, jumps: None, ..old.clone() };
        let (values, mut nudged) = self.nudged(&mut response)?;
        self.remove_jumps(&values, &mut nudged);
        let change = |run: usize| {
            let level = old.level_of_run[run];
            (nudged[run] - times[run]) / times[run].abs() * (values[level] - from[level]).signum()
        };
        let trend: f64 = (0..times.len()).map(change).filter(|change| change.is_finite()).sum();
        if trend != 0.0 {
            response.load = if trend > 0.0 { Load::Cost } else { self.falling_load(old) };
        }
        if response.load == Load::Rate && old.free.iter().any(|&level| from[level] <= 0.0 || values[level] <= 0.0) {
            response.load = Load::Short(0.0);
        }
        response.slopes = secants(&response, (from, times), (&values, &nudged));
        let digit = self.resolution.min(resolution(&nudged)).max(f64::EPSILON);
        let last_digit = |time: &f64| time * (1.0 + digit);
        response.blur = secants(&response, (from, times), (&values, &Vec::from_iter(times.iter().map(last_digit))));
        if !response.has_slope() {
            return Ok([&FAR[..], &[FURTHEST]]
                .into_iter()
                .find_map(|factors| self.hidden(&response, factors))
                .unwrap_or(response));
        }
        let to_matter = plain.runs.times.iter().zip(&response.slopes).map(|(time, slope)| MINOR * (time / slope).abs());
        let widest = old.free.iter().map(|&level| plain.coefficients[level].max - plain.coefficients[level].min);
        response.minor = (response.load != Load::Rate).then(|| to_matter.chain(widest).fold(f64::INFINITY, f64::min));
        Ok(response)
    }

    /// A nudge may take a threshold past a few runs. Half the nudge then changes each of those as much or not at all.
    fn remove_jumps(&self, values: &[f64], nudged: &mut [f64]) {
        let Local { values: from, times, .. } = self.local;
        let pairs = || nudged.iter().zip(times);
        let is_steep = pairs().any(|(nudged, time)| (nudged / time - 1.0).abs() > STEEP * self.nudge);
        if !is_steep || pairs().all(|(nudged, time)| nudged != time) {
            return;
        }
        let halfway = Vec::from_iter(values.iter().zip(from).map(|(to, from)| to.midpoint(*from)));
        for ((nudged, &time), half) in nudged.iter_mut().zip(times).zip(self.caller.call(&halfway).unwrap_or_default())
        {
            if half == time || half == *nudged {
                *nudged = time;
            }
        }
    }

    /// The load of a coefficient that shortens the times, until a step shows better.
    fn falling_load(&self, response: &Response) -> Load {
        match response.load {
            Load::Short(top) if top != 0.0 => response.load,
            _ if self.local.plain.coefficients[response.free[0]].min < 0.0 => Load::Short(0.0),
            _ if response.level_of_run.iter().any(|&level| self.local.values[level] <= 0.0) => Load::Short(0.0),
            _ => Load::Rate,
        }
    }

    /// A call just to the response's side, or else to the other. Notes whether its own side failed.
    fn nudged(&self, response: &mut Response) -> Result<Sample> {
        let from = &self.local.values;
        let mut failure = None;
        for (attempt, share) in [1.0, 0.5, -1.0, -0.5].into_iter().enumerate() {
            let (share, mut values) = (share * response.side * self.nudge, from.clone());
            for &level in &response.free {
                let (bounds, step) = (&self.local.plain.coefficients[level], share * self.size(response, level));
                let step = step.clamp(0.25 * (bounds.min - bounds.max), 0.25 * (bounds.max - bounds.min));
                let is_inside = bounds.min < from[level] + step && from[level] + step < bounds.max;
                values[level] += if is_inside { step } else { -step };
            }
            response.is_blocked = attempt >= 2;
            match self.caller.call(&values) {
                Ok(times) => return Ok((values, times)),
                Err(error) => failure = failure.or(Some((error, values[response.free[0]]))),
            }
        }
        self.caller.check()?;
        let ((error, tried), level) = (failure.expect("every attempt failed"), response.free[0]);
        let (name, value) = (&self.local.plain.coefficients[level].name, from[level]);
        let message = format!(
            "your code works with `{name}` at {value}, and at no value near it. At {tried}: {}",
            error.message()
        );
        Err(Error::new(error.kind(), message).with_remedy(format!(
            "Let it take any real number there, or hold the coefficient with `--fix '{name}={value}'`."
        )))
    }

    /// For a coefficient with no slope: its term may lose a `max` in every run, or it may be a threshold. `None` if moves by
    /// these `factors` do nothing.
    fn hidden(&self, response: &Response, factors: &[f64]) -> Option<Response> {
        let mut response = response.clone();
        let times = &self.local.times;
        let mut far = [None, None];
        for (place, side, load) in [(1, 1.0, Load::Cost), (0, -1.0, self.falling_load(&response))] {
            let Some(call @ (_, (values, other))) =
                &self.far(&response, side, factors).filter(|(_, (_, far))| far != times)
            else {
                continue;
            };
            response.load = load;
            let only_slows = other.iter().zip(times).all(|(other, time)| other >= time);
            if far[1].is_none() && only_slows && response.loads(values).iter().all(|load| load.is_finite()) {
                response.knees = self.knees(&response, call);
            }
            if response.knees.is_some() {
                return Some(response);
            }
            far[place] = Some(call.1.clone());
        }
        far.iter().flatten().next()?;
        let [below, above] = far;
        (response.load, response.minor) = (Load::Cost, Some(0.0));
        let jumps = Some([self.jumps(&response, -1.0, below), self.jumps(&response, 1.0, above)]);
        Some(Response { jumps, ..response })
    }

    /// The response with the kinks below the slopes that it has and, `with_knees`, those above them.
    pub fn kinks(&self, old: &Response, with_knees: bool) -> Response {
        let mut response = old.clone();
        let heavier = if old.load == Load::Cost { 1.0 } else { -1.0 };
        if let Some((_, (values, far))) = self.far(old, -heavier, &FAR) {
            let (loads, far_loads) = (old.loads(&self.local.values), old.loads(&values));
            let floor = |run: usize| {
                let share = (far[run] - self.local.times[run]) / (old.slopes[run] * (far_loads[run] - loads[run]));
                let has_floor = old.slopes[run] > 0.0 && share < 1.0 - OFF_LINE;
                has_floor.then(|| loads[run] + share.max(0.0) * (far_loads[run] - loads[run]))
            };
            let floors = || (0..far.len()).map(|run| floor(run).unwrap_or(far_loads[run].min(0.0))).collect();
            response.floors = (0..far.len()).any(|run| floor(run).is_some()).then(floors);
        }
        if with_knees && old.slopes.contains(&0.0) {
            response.knees = self.far(old, heavier, &FAR).and_then(|far| self.knees(old, &far));
        }
        response
    }

    /// Where the line through a `far` call and a nearer one meets each run's own. The nearer is just past most of the knees, so
    /// that they lose no digits. `None` if the far call shows no such term.
    fn knees(&self, response: &Response, (factor, (far_values, far)): &(f64, Sample)) -> Option<Breaks> {
        let Local { values, times, .. } = self.local;
        let (loads, far_loads) = (response.loads(values), response.loads(far_values));
        let on_line = |run: usize, load: f64| times[run] + response.slopes[run] * (load - loads[run]);
        let excess = |run: usize| far[run] - on_line(run, far_loads[run]);
        let has_knee =
            |run: usize| excess(run) > OFF_LINE * (response.slopes[run] * (far_loads[run] - loads[run])).abs();
        // The share of the way to the far call at which the term alone would be twice the time.
        let share =
            stats::median((0..far.len()).filter(|&run| has_knee(run)).map(|run| 2.0 * times[run] / excess(run)))?;
        // A term grows without limit, and a jump does not. Within narrow bounds, the two cannot be told apart.
        let is_bounded = |&level: &usize| {
            let bounds = &self.local.plain.coefficients[level];
            [bounds.min, bounds.max].contains(&far_values[level])
        };
        if share >= 1.0 && *factor >= FAR[0] && !response.free.iter().all(is_bounded) {
            return None;
        }
        let share = share.clamp(factor.recip().min(0.5), 0.5);
        let mut near_values = values.clone();
        for &level in &response.free {
            let [from, to] = [values[level], far_values[level]].map(|value| response.load.of(value));
            // Each kind of load is its own inverse.
            near_values[level] = response.load.of(from + share * (to - from));
        }
        let near = self.caller.call(&near_values).ok()?;
        let (near_loads, slopes) =
            (response.loads(&near_values), secants(response, (&near_values, &near), (far_values, far)));
        let knee = |run: usize| {
            let gain = slopes[run] - response.slopes[run];
            if !has_knee(run) || gain <= 0.0 {
                return (0.0, 0.0);
            }
            let place = near_loads[run] - (near[run] - on_line(run, near_loads[run])) / gain;
            let place = place.max(loads[run]).min(far_loads[run]);
            (place, gain.min(STEEPEST * (times[run] / place).abs()))
        };
        let (places, sizes): (_, Vec<_>) = (0..far.len()).map(knee).unzip();
        let growing = sizes.iter().filter(|&&gain| gain > 0.0).count();
        (2 * growing > (0..far.len()).filter(|&run| has_knee(run)).count()).then_some(Breaks { places, sizes })
    }

    /// The nearest of some calls on one `side` at which each run's time is another. `far` is the last, if it changes any.
    fn jumps(&self, response: &Response, side: f64, far: Option<Sample>) -> Breaks {
        let times = &self.local.times;
        let mut samples = Vec::<Sample>::new();
        for doublings in 0..=JUMP_DOUBLINGS {
            if far.as_ref().is_none_or(|(_, far)| samples.last().is_some_and(|(_, last)| last == far)) {
                break;
            }
            samples.extend(self.scaled(response, libm::exp(side * NEAREST_JUMP * libm::exp2(doublings.into()))));
        }
        samples.extend(far);
        let jump = |(run, &level): (usize, &usize)| match samples.iter().find(|(_, other)| other[run] != times[run]) {
            Some((values, other)) => (values[level], other[run] - times[run]),
            None => (side * f64::MAX, 0.0),
        };
        let (places, sizes) = response.level_of_run.iter().enumerate().map(jump).unzip();
        Breaks { places, sizes }
    }

    /// For each response, whether most of its runs still lose time as its slopes say when its load falls. Two calls show it for
    /// all: they lower every load by another share, in opposite orders, so of two terms that tie each falls behind once.
    pub fn confirmed(&self) -> Vec<bool> {
        let Local { values, times, responses, .. } = self.local;
        // A term that sets part of every run's time, at a point that led to an exact fit, is not about to lose them all.
        let is_in_every_run = |response: &Response| !response.slopes.contains(&0.0);
        if responses.iter().all(is_in_every_run) {
            return vec![true; responses.len()];
        }
        let spacing = self.nudge / responses.len() as f64;
        let misses = |is_reversed: bool| {
            let mut lighter = values.clone();
            for (place, response) in responses.iter().enumerate() {
                let share = spacing * if is_reversed { responses.len() - place } else { place + 1 } as f64;
                self.change(&mut lighter, response, |value, _| {
                    response.load.of(response.load.of(value) * (1.0 - share))
                });
            }
            let real = self.caller.call(&lighter).ok()?;
            Some(Vec::from_iter(real.iter().zip(self.local.predict(&lighter)).map(|(real, own)| (real - own).abs())))
        };
        let misses = self.caller.each([false, true], misses);
        let is_confirmed = |response: &Response| {
            let loads = response.loads(values);
            let holds = |&run: &usize| {
                // A tie would be missed by all that the term falls behind its neighbour.
                let allowed = 0.25 * spacing * (response.slopes[run] * loads[run]).abs();
                misses.iter().all(|misses| misses.as_ref().is_some_and(|misses| misses[run] < allowed))
            };
            let runs = || (0..times.len()).filter(|&run| response.slopes[run] != 0.0);
            is_in_every_run(response) || 2 * runs().filter(holds).count() > runs().count()
        };
        responses.iter().map(is_confirmed).collect()
    }
}

/// Each run's slope in its load between two calls; 0 where that did not move.
fn secants(response: &Response, from: (&[f64], &[f64]), to: (&[f64], &[f64])) -> Vec<f64> {
    let (from_loads, to_loads) = (response.loads(from.0), response.loads(to.0));
    let secant = |run: usize| (to.1[run] - from.1[run]) / (to_loads[run] - from_loads[run]);
    (0..from_loads.len()).map(secant).map(|slope| if slope.is_finite() { slope } else { 0.0 }).collect()
}
