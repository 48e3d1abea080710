//! Finds times that rose or fell while a sweep ran, as when a chip warms up. What was swept last then takes the blame.
//!
//! A formula that lacks a term also leaves errors that follow the order of a sweep. So a drift must be all that is wrong: with a
//! factor that moves steadily along the clock, only noise may be left.

use super::hardware::WIDEST;
use super::lack_of_fit::limits_runs;
use crate::error::Result;
use crate::learn::fit::fitter::Fitter;
use crate::linear::{dot, orthonormal, remove};
use crate::progress::UNMONITORED;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::stats;

/// The test needs this many more runs than coefficients.
const LEAST_SPARE: usize = 20;
/// The factor must take away this share of the squared errors.
const LEAST_EXPLAINED: f64 = 0.5;
/// Errors of successive runs are noise if their correlation is under this many standard errors.
const SERIAL_SIGMAS: f64 = 2.5;
/// Or if under this share of the squared errors is left, as where exact runs drift along a slight curve.
const NEGLIGIBLE: f64 = 0.02;
/// The factor and the coefficients are fitted in turn, this many times.
const ROUNDS: usize = 3;

pub(crate) struct Drift {
    /// How many times as long the last run took as it would have at the start.
    pub factor: f64,
    /// The coefficient that it moves furthest.
    pub coefficient: String,
    /// Its value as the runs stand, and at the middle of the sweep once the drift is allowed for.
    pub values: [f64; 2],
}

/// `clock` has the time at which each run was made.
pub(crate) fn find(input: &FitInput, clock: &[f64], settings: &Settings) -> Result<Option<Drift>> {
    let order = stats::ascending(clock);
    let sets_the_order = |values: &Vec<f64>| {
        let steps = || order.windows(2).map(|pair| values[pair[1]] - values[pair[0]]);
        steps().all(|step| step > 0.0) || steps().all(|step| step < 0.0)
    };
    // Where one size rose from each run to the next, no fit can tell its effect from a drift.
    if clock.len() < LEAST_SPARE + input.coefficients.len() || input.runs.frame.values.iter().any(sets_the_order) {
        return Ok(None);
    }
    let (first, last) = (clock[order[0]], clock[order[order.len() - 1]]);
    let along: Vec<_> = clock.iter().map(|at| (at - first) / (last - first) - 0.5).collect();

    let plain = Trend::fitted(input, &along, 0.0, settings)?;
    if plain.explained < LEAST_EXPLAINED {
        return Ok(None);
    }
    let mut steady = Trend::fitted(input, &along, plain.slope, settings)?;
    for _ in 1..ROUNDS {
        steady = Trend::fitted(input, &along, steady.slope, settings)?;
    }
    let left: Vec<_> = order.iter().map(|&run| steady.left[run]).collect();
    let is_serial = dot(&left, &left[1..]) / dot(&left, &left) > SERIAL_SIGMAS / (left.len() as f64).sqrt();
    if is_serial && dot(&left, &left) > NEGLIGIBLE * plain.squares {
        return Ok(None);
    }
    let (fitter, all) = (Fitter::new(input, settings, &UNMONITORED)?, Selection::all(&input.runs));
    let moved = |&index: &usize| libm::log(steady.values[index] / plain.values[index]).abs();
    let matters =
        |index: &usize| moved(index) > libm::log1p(WIDEST) && limits_runs(&fitter, &steady.values, *index, &all);
    let furthest = (0..plain.values.len()).filter(matters).max_by(|a, b| moved(a).total_cmp(&moved(b)));
    Ok(furthest.map(|index| Drift {
        factor: libm::exp(steady.slope),
        coefficient: input.coefficients[index].name.to_string(),
        values: [plain.values[index], steady.values[index]],
    }))
}

/// A fit to the times without a drift of some slope, and a Gauss-Newton step in that slope.
struct Trend {
    values: Vec<f64>,
    /// The log of the factor from the first run to the last, after the step.
    slope: f64,
    /// The sum of the squared log errors before it.
    squares: f64,
    /// The share of that sum which it takes away.
    explained: f64,
    /// The log errors after it.
    left: Vec<f64>,
}

impl Trend {
    fn fitted(input: &FitInput, along: &[f64], slope: f64, settings: &Settings) -> Result<Self> {
        let mut input = input.clone();
        input.runs.times.iter_mut().zip(along).for_each(|(time, along)| *time /= libm::exp(slope * along));
        let (fitter, all) = (Fitter::new(&input, settings, &UNMONITORED)?, Selection::all(&input.runs));
        let fit = fitter.fit_with(&all, None);
        let free: Vec<_> = fitter.space().axes.iter().map(|axis| axis.coefficient).collect();
        let basis = orthonormal(fitter.shares(&fit.values, &free, &all, None));
        let errors = fitter.predict(&fit.values, &all).into_iter().zip(&input.runs.times);
        let errors = remove(errors.map(|(predicted, time)| libm::log(time / predicted)).collect(), &basis);
        let along = remove(along.to_vec(), &basis);
        let (step, squares) = (dot(&errors, &along) / dot(&along, &along), dot(&errors, &errors));
        let left: Vec<_> = errors.iter().zip(&along).map(|(error, along)| error - step * along).collect();
        let explained = Some(1.0 - dot(&left, &left) / squares).filter(|share| share.is_finite()).unwrap_or(0.0);
        Ok(Self { values: fit.values, slope: slope + step, squares, explained, left })
    }
}
