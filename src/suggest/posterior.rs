//! What the runs leave open about the coefficients, as a normal distribution over the fit's own
//! coordinates. It needs no resamples, so a quick card of a handful of runs will do.

use nalgebra::{DMatrix, DVector};

use super::pool::Pool;
use super::products::outer_products;
use crate::engine::tape::Tape;
use crate::judge::estimate::Status;
use crate::learn::fit::space::Axis;
use crate::model::coefficient::{Coefficient, amend};
use crate::model::frame::Frame;
use crate::predict::predictor::Predictor;
use crate::read::manifest::Manifest;
use crate::stats;

/// The rows whose slopes are held at once.
pub(super) const CHUNK_ROWS: usize = 4096;
/// The runs of a larger data set are thinned to about this many, which stand for them all.
const MOST_RUNS: usize = 4096;
/// The log error assumed until there are runs to spare for measuring it.
const FIRST_NOISE: f64 = 0.1;
/// No model is trusted to within less than this log error.
const LEAST_NOISE: f64 = 0.01;
/// The smoothing of `max` under which a term that loses it still has a slope.
pub(super) const SOFTNESS: f64 = 0.04;
/// A slope under this is rounding error.
pub(super) const NO_SLOPE: f64 = 1e-9;
/// How often a draw that the runs rule out has its distance from the fit halved.
const MOST_HALVINGS: usize = 6;

/// The logarithms of some rows' times, and a column of their slopes in the axes for each row.
pub(super) struct Linearised {
    pub logs: Vec<f64>,
    pub slopes: DMatrix<f64>,
}

pub(super) struct CoefficientPosterior<'p> {
    pub pool: &'p Pool<'p>,
    /// The time, then its slope in each axis's coefficient. The last parameter is the softness.
    tape: Tape,
    /// The same for the term of each `[observed]` column, with the share of the runs that have it.
    pub counters: Vec<(Tape, f64)>,
    values: Vec<f64>,
    axes: Vec<Axis>,
    pub names: Vec<String>,
    /// The axes that the card has no run for.
    pub unexercised: Vec<usize>,
    /// The card's coordinates.
    pub fitted: Vec<f64>,
    /// The rows that stand for the runs, and then those that are being measured.
    pub runs: Vec<usize>,
    /// How many runs each of them stands for. Those stopped at a time limit do not count.
    run_weight: f64,
    /// The variance of a run's log error.
    pub noise: f64,
}

/// Applies the manifest's priors, bounds and fixed values. It may name a level that these rows lack.
pub(super) fn amend_present(coefficients: &mut [Coefficient], manifest: &Manifest) {
    let is_present = |name: &String| coefficients.iter().any(|coefficient| coefficient.name.is_selected_by(name));
    let (mut changes, mut fixes) = (manifest.coefficients.clone(), manifest.fix.clone());
    changes.retain(|name, _| is_present(name));
    fixes.retain(|name, _| is_present(name));
    // A value outside its bounds is refused when the runs are fitted.
    let _ = amend(coefficients, &changes, &fixes);
}

impl<'p> CoefficientPosterior<'p> {
    /// `timed` are the pool's runs but for any that were stopped at a time limit. `observed` are the terms that
    /// counters give, each with the share of the runs that have it.
    pub fn new(
        predictor: &Predictor,
        pool: &'p Pool<'p>,
        timed: &[(usize, f64)],
        observed: &[(&str, f64)],
        manifest: &Manifest,
    ) -> Self {
        let mut coefficients = predictor.coefficients.clone();
        amend_present(&mut coefficients, manifest);
        let is_free = |coefficient: &Coefficient| coefficient.fixed.is_none() && coefficient.min < coefficient.max;
        // The fit itself holds one level of each factor by chip.
        let is_free = |&index: &usize| is_free(&coefficients[index]) && predictor.statuses[index] != Status::Fixed;
        let free: Vec<_> = (0..coefficients.len()).filter(is_free).collect();

        let tape_of = |term: Option<usize>| {
            let mut lowered = predictor.lowered();
            let node = term.map_or(lowered.prediction, |term| lowered.terms[term]);
            let smoothed = lowered.graph.smoothed(node, lowered.params);
            lowered.with_slopes(smoothed, &free)
        };
        let counter = |&(term, share): &(&str, f64)| Some((tape_of(Some(pool.model.term(term)?)), share));
        let (tape, counters) = (tape_of(None), observed.iter().filter_map(counter).collect());

        let thinned: Vec<_> = timed.iter().copied().step_by(timed.len().div_ceil(MOST_RUNS).max(1)).collect();
        let runs: Vec<_> = thinned.iter().map(|&(row, _)| row).chain(pool.pending.iter().copied()).collect();
        let sample: Vec<_> = runs.iter().chain(pool.open.iter().take(MOST_RUNS)).copied().collect();
        let soft = [&predictor.values[..], &[SOFTNESS]].concat();
        let sampled = tape.evaluate(&soft, &pool.frame.values, sample.len(), |index| sample[index]);
        let axis = |(axis, &index): (usize, &usize)| {
            let sizes = sampled[0].iter().zip(&sampled[axis + 1]).map(|(time, slope)| (time / slope).abs());
            let natural = stats::median(sizes.filter(|size| size.is_normal())).unwrap_or(1.0);
            Axis::new(index, &coefficients[index], natural)
        };
        let axes: Vec<_> = free.iter().enumerate().map(axis).collect();
        let is_unexercised = |axis: &usize| predictor.statuses[free[*axis]] == Status::Unexercised;
        let mut posterior = Self {
            pool,
            tape,
            counters,
            names: free.iter().map(|&index| coefficients[index].name.to_string()).collect(),
            unexercised: (0..axes.len()).filter(is_unexercised).collect(),
            fitted: axes.iter().map(|axis| axis.coordinate(predictor.values[axis.coefficient])).collect(),
            values: predictor.values.clone(),
            axes,
            run_weight: timed.len().max(1) as f64 / thinned.len().max(1) as f64,
            runs,
            noise: 0.0,
        };
        posterior.noise = posterior.noise_of(&thinned);
        posterior
    }

    fn noise_of(&self, timed: &[(usize, f64)]) -> f64 {
        let logs = self.at(&self.fitted, &self.runs).logs;
        let errors = timed.iter().zip(logs).map(|(&(_, time), log)| log - libm::log(time));
        let errors: Vec<_> = errors.filter(|error| error.is_finite()).collect();
        let squares = errors.len() as f64 * stats::robust_spread(&errors).powi(2);
        let spare = errors.len().saturating_sub(self.axes.len() - self.unexercised.len());
        // The first guess counts as one spare run, and stands alone until there is another.
        let measured = squares * spare as f64 / (spare + 1) as f64;
        ((measured + FIRST_NOISE.powi(2)) / (spare + 1) as f64).max(LEAST_NOISE.powi(2))
    }

    pub fn at(&self, point: &[f64], rows: &[usize]) -> Linearised {
        self.linearise(&self.pool.frame, point, 0.0, rows)
    }

    /// The slopes with every `max` smoothed and no coefficient on a bound, so that nothing hides
    /// a coefficient that a row's time could depend on.
    pub fn exposure(&self, rows: &[usize]) -> DMatrix<f64> {
        self.linearise(&self.pool.frame, &self.inside(), SOFTNESS, rows).slopes.abs()
    }

    /// The fit, with every coordinate off its bounds.
    pub fn inside(&self) -> Vec<f64> {
        let inside = |(axis, &at): (&Axis, &f64)| if axis.low < at && at < axis.high { at } else { axis.inside() };
        self.axes.iter().zip(&self.fitted).map(inside).collect()
    }

    /// Each axis's place among all the coefficients.
    pub fn free(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.coefficient).collect()
    }

    pub fn linearise(&self, frame: &Frame, point: &[f64], softness: f64, rows: &[usize]) -> Linearised {
        self.linearise_tape(&self.tape, frame, point, softness, rows)
    }

    /// The same for any quantity whose tape gives it, and then its slopes in the free coefficients.
    pub fn linearise_tape(
        &self,
        tape: &Tape,
        frame: &Frame,
        point: &[f64],
        softness: f64,
        rows: &[usize],
    ) -> Linearised {
        let mut values = [&self.values[..], &[softness]].concat();
        self.axes.iter().zip(point).for_each(|(axis, &at)| values[axis.coefficient] = axis.value(at));
        let outputs = tape.evaluate(&values, &frame.values, rows.len(), |index| rows[index]);
        let scales: Vec<_> = self.axes.iter().zip(point).map(|(axis, &at)| axis.slope(at)).collect();
        let mut slopes = vec![0.0; point.len() * rows.len()];
        for (axis, (output, scale)) in outputs[1..].iter().zip(scales).enumerate() {
            let (mut place, slopes) = (axis, &mut slopes[..]);
            for (slope, time) in output.iter().zip(&outputs[0]) {
                let slope = *slope * scale / *time;
                slopes[place] = if slope.is_finite() { slope } else { 0.0 };
                place += point.len();
            }
        }
        let log = |&time: &f64| if time > 0.0 { libm::log(time) } else { f64::INFINITY };
        Linearised {
            logs: outputs[0].iter().map(log).collect(),
            slopes: DMatrix::from_vec(point.len(), rows.len(), slopes),
        }
    }

    /// Each axis's variance before any run: the prior's, or a uniform distribution's, `width² / 12`, in narrow bounds.
    pub fn prior(&self) -> DVector<f64> {
        let variance = |axis: &Axis| axis.spread.powi(2).min((axis.high - axis.low).powi(2) / 12.0);
        DVector::from_iterator(self.axes.len(), self.axes.iter().map(variance))
    }

    /// The covariance that the runs leave, if the coefficients are near `point`.
    pub fn covariance(&self, point: &[f64]) -> DMatrix<f64> {
        // A counter is taken to be as noisy as a time.
        let of_tape = |tape| outer_products(self.linearise_tape(tape, &self.pool.frame, point, 0.0, &self.runs).slopes);
        let information =
            self.counters.iter().fold(of_tape(&self.tape), |sum, (tape, share)| sum + of_tape(tape) * *share);
        let weight = self.run_weight / self.noise;
        let precision = information * weight + DMatrix::from_diagonal(&self.prior().map(f64::recip));
        let diagonal = DMatrix::from_diagonal(&precision.diagonal().map(f64::recip));
        precision.cholesky().map_or(diagonal, |factor| factor.inverse())
    }

    /// The fit, and other points that explain the runs about as well. At those a term that now
    /// loses its `max` may win it, and another candidate may be the fastest.
    pub fn plausible(&self, count: usize, seed: u64) -> Vec<Vec<f64>> {
        let fitted_logs = self.at(&self.fitted, &self.runs).logs;
        // Were the model linear, the mean χ² of a draw would be at most the number of axes.
        let allowed = 2.0 * self.axes.len().min(self.runs.len()) as f64 * self.noise;
        let is_allowed = |point: &Vec<f64>| {
            let logs = self.at(point, &self.runs).logs;
            logs.iter().zip(&fitted_logs).map(|(a, b)| (a - b).powi(2)).sum::<f64>() <= allowed
        };
        let root = self.covariance(&self.fitted).cholesky().map(|factor| factor.unpack());
        let draw = |job: usize| {
            let mut rng = stats::rng(seed, "suggest", job);
            let step = root.as_ref()? * DVector::from_fn(self.axes.len(), |_, _| stats::normal(&mut rng));
            let moved = |halvings: usize| {
                let ends = self.fitted.iter().zip(&step).map(|(at, step)| at + step / f64::from(1 << halvings));
                ends.zip(&self.axes).map(|(at, axis)| at.clamp(axis.low, axis.high)).collect()
            };
            (0..MOST_HALVINGS).map(moved).find(is_allowed)
        };
        std::iter::once(self.fitted.clone()).chain((1..count).filter_map(draw)).collect()
    }
}
