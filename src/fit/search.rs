//! Finds the best basin from several starts, leaves outliers out, and polishes.

use rayon::prelude::*;

use super::batch::Batch;
use super::loss::{self, Objective};
use super::program::Program;
use super::solver::{Effort, Minimum, Stop, minimise};
use super::{Selection, Space};
use crate::{DataSet, Error, Loss, Result, Settings, stats};

/// The runs that basins are searched on. The polish sees them all.
const SEARCH_RUNS: usize = 2048;
/// The roundings that a start passes through: like p-norms of about 4 and 30, then exact.
const SOFTNESS: [f64; 3] = [0.04, 0.0005, 0.0];
/// The roundings of the last polish.
const FINE_SOFTNESS: [f64; 4] = [1e-4, 1e-6, 1e-8, 0.0];
/// How far starts lie from the priors, as a log ratio: most are within a factor of ten.
const START_SPREAD: f64 = 1.2;
/// Minima within this χ² of each other are taken for the same one.
const SAME_MINIMUM: f64 = 0.5;
/// Minima within this χ² of the best are not ruled out by the runs.
const RIVAL_MINIMUM: f64 = 10.0;
/// A run is an outlier beyond this many robust standard deviations, which normal noise reaches
/// twice in a billion runs.
pub(crate) const OUTLIER_SIGMAS: f64 = 6.0;
/// It leaves the fit only if it is also off by this factor. The robust error copes with less.
const EXCLUDED_FACTOR: f64 = 2.0;

pub(crate) const ROUGH: Effort = Effort { tolerance: 0.05, iterations: 60 };
pub(crate) const CLOSE: Effort = Effort { tolerance: 1e-3, iterations: 100 };
const FINAL: Effort = Effort { tolerance: 1e-11, iterations: 3000 };

/// A data set, ready to be fitted many times.
pub(crate) struct Fitter<'d> {
    pub data: &'d DataSet,
    pub settings: Settings,
    pub program: Program,
    centres: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Fit {
    pub minimum: Minimum,
    /// Every coefficient's value.
    pub values: Vec<f64>,
    /// The runs that were left out, in ascending order.
    pub outliers: Vec<usize>,
    /// The best point for the error alone.
    error_only: Vec<f64>,
    /// The distinct minima that the runs do not rule out, best first.
    pub rivals: Vec<Vec<f64>>,
}

impl<'d> Fitter<'d> {
    /// Fails if the model gives some run no time before any fitting.
    pub fn new(data: &'d DataSet, settings: &Settings) -> Result<Self> {
        settings.check()?;
        let program = Program::compile(data);
        let centres = program.space.axes.iter().map(|axis| axis.centre).collect();
        let fitter = Self { data, settings: settings.clone(), program, centres };
        // Priors of zero may give no time, as long as the first start does.
        if let Err(error) = fitter.predict_all(&data.priors()) {
            fitter.predict_all(&fitter.space().values(&fitter.space().inside())).map_err(|_| error)?;
        }
        Ok(fitter)
    }

    pub fn space(&self) -> &Space {
        &self.program.space
    }

    /// Every run's prediction, or the error for the first that has none.
    pub fn predict_all(&self, values: &[f64]) -> Result<Vec<f64>> {
        let data = self.data;
        let predicted = self.program.predict.evaluate(values, &data.frame.values, data.len(), |run| run).swap_remove(0);
        let is_time = |time: f64| time.is_finite() && (time > 0.0 || self.settings.loss == Loss::Squared);
        let faulty = (0..data.len()).into_par_iter().filter(|&run| !is_time(predicted[run]));
        match faulty.min_by_key(|&run| (data.origin(run).table, data.origin(run).offset)) {
            Some(run) => Err(self.blame(values, run)),
            None => Ok(predicted),
        }
    }

    fn blame(&self, values: &[f64], run: usize) -> Error {
        let data = self.data;
        data.model.blame(&data.coefficients, values, &data.frame, run, &format!("the row at {}", data.place(run)))
    }

    pub fn predict(&self, values: &[f64], runs: &Selection) -> Vec<f64> {
        self.program.predict(self.data, values, runs)
    }

    /// The runs laid out for the whole loss.
    pub fn batch(&self, runs: &Selection) -> Batch {
        Batch::new(self.data, &self.program, runs, loss::ranking_tie(&self.settings))
    }

    /// The runs laid out for the error alone.
    pub fn unranked_batch(&self, runs: &Selection) -> Batch {
        Batch::new(self.data, &self.program, runs, None)
    }

    pub fn objective<'a>(&'a self, batch: &'a Batch) -> Objective<'a> {
        Objective { program: &self.program, batch, settings: &self.settings, centres: &self.centres, softness: 0.0 }
    }

    /// Fits `runs` from the priors, knowing nothing of any other run.
    pub fn fit(&self, runs: &Selection) -> Fit {
        self.search(runs, CLOSE).0
    }

    /// The fit that a card reports, taken as far as it will go, with the batch that it was fitted on.
    pub fn fit_all(&self, all: &Selection) -> (Fit, Batch) {
        self.search(
            all,
            if self.settings.loss == Loss::Squared { FINAL } else { Effort { tolerance: 1e-6, iterations: 500 } },
        )
    }

    fn search(&self, runs: &Selection, polish: Effort) -> (Fit, Batch) {
        let sample = runs.sample(SEARCH_RUNS, self.settings.seed);
        let mut basins = self.basins(&sample);
        let mut trusted = sample.without(&self.outliers(&basins[0].point, &sample));
        if trusted.len() < sample.len() {
            // The outliers may have chosen the basin, and a poor basin may have made some.
            let again = self.basins(&trusted);
            trusted = sample.without(&self.outliers(&again[0].point, &sample));
            basins = again;
        }
        let error_only = basins[0].point.clone();
        let batch = self.batch(&trusted);
        if batch.ranked_groups > 0 {
            // The best few go on as they are, and the very best also through the roundest corners.
            let starts: Vec<_> =
                basins.iter().take(3).map(|basin| (basin, WARM)).chain([(&basins[0], &SOFTNESS[..])]).collect();
            let ranked = |(basin, softness): (&Minimum, _)| {
                descend(self.objective(&batch), basin.point.clone(), softness, ROUGH)
            };
            basins = distinct(starts.into_par_iter().map(ranked).collect());
        }
        let best = basins[0].value;
        let rivals: Vec<_> =
            basins.into_iter().filter(|basin| basin.value <= best + RIVAL_MINIMUM).map(|basin| basin.point).collect();

        let (outliers, batch) = if sample.len() < runs.len() {
            let outliers = self.outliers(&error_only, runs);
            let batch = self.batch(&runs.without(&outliers));
            (outliers, batch)
        } else {
            let kept: Vec<_> = trusted.runs().collect();
            (runs.runs().filter(|run| kept.binary_search(run).is_err()).collect(), batch)
        };
        // Over many runs, a tenth of a unit of χ² moves no coefficient by a fraction of its spread.
        let is_costly = runs.len() > 10 * SEARCH_RUNS && self.settings.loss != Loss::Squared;
        let effort = if is_costly { Effort { tolerance: 0.1, ..CLOSE } } else { polish };
        let mut minimum = minimise(self.objective(&batch), rivals[0].clone(), effort, None);
        if !is_costly && effort.tolerance < CLOSE.tolerance && self.program.has_corners {
            // Exact steps stall where a run sits on a corner. Slightly rounded ones slide along it.
            let slid = descend(self.objective(&batch), minimum.point.clone(), &FINE_SOFTNESS, effort);
            minimum = if slid.value < minimum.value { slid } else { minimum };
        }
        (Fit { values: self.space().values(&minimum.point), minimum, outliers, error_only, rivals }, batch)
    }

    /// The coefficients that the same runs give when nothing is ranked.
    pub fn error_only(&self, fit: &Fit, runs: &Selection) -> Vec<f64> {
        if loss::ranking_tie(&self.settings).is_none() {
            return fit.values.clone();
        }
        let batch = self.unranked_batch(&runs.without(&fit.outliers));
        self.space().values(&minimise(self.objective(&batch), fit.error_only.clone(), CLOSE, None).point)
    }

    /// The distinct minima of the error alone, best first.
    fn basins(&self, runs: &Selection) -> Vec<Minimum> {
        let batch = self.unranked_batch(runs);
        let (objective, space) = (self.objective(&batch), self.space());
        // Least squares from afar can crawl along a valley for a long way.
        let effort = if self.settings.loss == Loss::Squared { Effort { tolerance: 1e-4, ..FINAL } } else { ROUGH };
        let from_start = |start: usize| {
            let spread = if start == 0 { 0.0 } else { START_SPREAD };
            let mut rng = stats::rng(self.settings.seed, "start", start);
            let mut draws = (0..8).map(|_| space.scatter(&space.inside(), spread, &mut rng));
            let point =
                draws.find(|point| objective.sums(&space.values(point), loss::Order::Value).total().is_finite());
            // Rounding can lead every start into one basin, so half of them get less of it.
            descend(objective, point.unwrap_or_else(|| space.inside()), &SOFTNESS[start % 2..], effort)
        };
        distinct((0..self.settings.starts).into_par_iter().map(from_start).collect())
    }

    /// The runs that a point misses by far more than it misses the rest, in ascending order.
    fn outliers(&self, point: &[f64], runs: &Selection) -> Vec<usize> {
        // With few runs to spare, a fit passes through most and the rest would look like outliers.
        if self.settings.loss != Loss::Robust || runs.len() < 2 * point.len() + 3 {
            return Vec::new();
        }
        let mut residuals = self.predict(&self.space().values(point), runs);
        residuals
            .par_iter_mut()
            .zip(&runs.0)
            .for_each(|(value, member)| *value = super::kernel::ln(*value / self.data.times[member.run as usize]));
        let limit = (OUTLIER_SIGMAS * stats::robust_spread(&residuals)).max(libm::log(EXCLUDED_FACTOR));
        runs.runs().zip(residuals).filter(|(_, residual)| residual.abs() > limit).map(|(run, _)| run).collect()
    }
}

/// Minimises at each softness in turn.
pub(crate) fn descend(objective: Objective, start: Vec<f64>, softness: &[f64], effort: Effort) -> Minimum {
    let stages = softness.iter().filter(|&&softness| softness == 0.0 || objective.program.has_corners);
    let first = Minimum { point: start, value: f64::INFINITY, stop: Stop::NotFinite };
    stages.fold(first, |minimum, &softness| minimise(Objective { softness, ..objective }, minimum.point, effort, None))
}

/// The roundings for a start that is near its minimum already.
pub(crate) const WARM: &[f64] = SOFTNESS.split_at(1).1;

fn distinct(mut minima: Vec<Minimum>) -> Vec<Minimum> {
    minima.sort_by(|a, b| a.value.total_cmp(&b.value));
    minima.dedup_by(|worse, better| worse.value - better.value < SAME_MINIMUM);
    minima
}
