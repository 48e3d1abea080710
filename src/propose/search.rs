//! One greedy search on some runs: screen, refit the best, and accept one that holds up.

use std::time::Instant;

use rayon::prelude::*;

use super::addition::{Addition, Gate, Shape};
use super::beam;
use super::columns::Pool;
use super::refit::{Fitted, Fold, GROSS_FACTOR, log_error};
use super::screen::Screen;
use crate::assess::{Units, score};
use crate::fit::{Fitter, Selection};
use crate::{Result, Settings, stats};

/// The runs that are screened and refitted. The test on held-out problems sees all.
const REFIT_RUNS: usize = 2048;
/// The folds that an addition is tested on.
const FOLDS: usize = 5;
/// The best refits that are tested, until one passes.
const FINALISTS: usize = 8;
/// The gain on held-out problems must be this many standard errors: 95%, one-sided.
const LEAST_SIGMAS: f64 = 1.645;
/// A tenth of a point of error or regret is no change that anyone would notice.
pub(super) const NOTICEABLE: f64 = 0.001;
/// Runs beyond this many add no evidence, so that a term too slight to be worth reading never pays.
const MOST_EVIDENCE: usize = 1000;
/// The χ² that any addition must gain: twice the log of about 20 places, at odds of 20 to 1.
const BASE_PRICE: f64 = 12.0;
/// The χ² of a further number to choose: twice the log of about 8 distinct thresholds, or a level's value.
const NUMBER_PRICE: f64 = 4.0;

/// The χ² that a fall in the misfit stands for.
pub(super) fn evidence(runs: usize, before: f64, after: f64) -> f64 {
    2.0 * runs.min(MOST_EVIDENCE) as f64 * libm::log(before / after)
}

/// The χ² that a term must gain. The best of `n` useless terms gains about `2 ln n` by chance, and
/// each column multiplies `n` by the choices that there were for it.
pub(super) fn price(pool: &Pool, shape: &Shape) -> f64 {
    let levels: usize = pool.categories.iter().map(|category| category.levels.len()).sum();
    let column = 2.0 * libm::log((1 + pool.quantities.len() + levels) as f64);
    let threshold = if matches!(shape.gate, Some(Gate::Threshold { .. })) { NUMBER_PRICE } else { 0.0 };
    BASE_PRICE + shape.columns() as f64 * column + threshold
}

fn price_of(pool: &Pool, addition: &Addition) -> f64 {
    match addition {
        Addition::Term { shape, .. } => price(pool, shape),
        Addition::Split { category, .. } => {
            BASE_PRICE + NUMBER_PRICE * pool.categories[*category].levels.len().saturating_sub(1) as f64
        }
    }
}

/// The budget ran out.
pub(super) struct OutOfTime;

pub(super) struct Search<'p> {
    pool: &'p Pool,
    tie: f64,
    units: Units,
    folds: Vec<Fold>,
    /// The runs that are screened and refitted.
    sample: Selection,
    pub best: Fitted,
}

impl<'p> Search<'p> {
    /// A search that learns nothing from the time of any run but `runs`.
    pub fn new(pool: &'p Pool, runs: &Selection, settings: &Settings) -> Result<Self> {
        let mut best = Fitted::new(pool, Vec::new(), settings)?;
        let mut fit = Fitter::new(&best.data, settings)?.fit(runs);
        best.values = fit.values;
        // What a fit leaves out as an outlier may be just what a missing term explains.
        let predicted = best.predicted();
        fit.outliers.retain(|&run| log_error(predicted[run], pool.data.times[run]) >= libm::log(GROSS_FACTOR));
        let units = Units::new(&pool.data, runs.without(&fit.outliers));
        let folds = units.folds(FOLDS.min(units.count()), &mut stats::rng(settings.seed, "search", 0));
        let sample = units.runs.sample(REFIT_RUNS, settings.seed);
        best.settle(&sample);
        Ok(Self { pool, tie: settings.tie, units, folds, sample, best })
    }

    /// A better model with one addition more, less any that it makes needless; `None` if none holds up.
    pub fn improved(&self, deadline: Option<Instant>) -> Result<Option<Fitted>, OutOfTime> {
        let in_time = || if deadline.is_some_and(|end| Instant::now() >= end) { Err(OutOfTime) } else { Ok(()) };
        in_time()?;
        let (pool, best) = (self.pool, &self.best);
        let Some(screen) = Screen::new(best, &self.sample) else { return Ok(None) };
        let name = pool.free_names().find(|name| best.data.model.term(name).is_none()).unwrap_or_default();
        let (misfit, alike) = (self.misfit(best), self.runs_alike());
        let refit = |addition: Addition| {
            in_time().ok()?;
            let price = price_of(pool, &addition);
            let next = best.changed(pool, [&best.additions[..], &[addition]].concat(), &self.sample)?;
            let surplus = self.surplus(misfit, self.misfit(&next), price);
            // Among those that pay, a longer term must win on the evidence of independent runs.
            (surplus > 0.0).then_some(((surplus + price) / alike - price, next))
        };
        let mut finalists: Vec<_> =
            beam::shortlist(pool, best, &screen, &name).into_par_iter().filter_map(refit).collect();
        in_time()?;
        finalists.sort_by(|a, b| b.0.total_cmp(&a.0));
        let before = if finalists.is_empty() { Vec::new() } else { self.held_out(best) };
        for (_, mut next) in finalists.into_iter().take(FINALISTS) {
            in_time()?;
            if self.holds_up(&before, &self.held_out(&next)) {
                next.settle(&self.sample);
                return Ok(Some(self.pruned(next, &before)));
            }
        }
        Ok(None)
    }

    /// Whether there are too many runs to refit them all.
    fn is_sampled(&self) -> bool {
        self.sample.len() < self.units.runs.len()
    }

    /// What an addition must lower. With few runs, terms that lower the error alone are often
    /// spurious, and show it by ranking worse.
    fn misfit(&self, fitted: &Fitted) -> f64 {
        fitted.error(&self.sample) + if self.is_sampled() { 0.0 } else { fitted.misranking(&self.sample) }
    }

    /// Each run's prediction without its fold. With few runs, a fit from the priors may miss the minimum
    /// that the search is in, and the written model would miss it too.
    fn held_out(&self, fitted: &Fitted) -> Vec<f64> {
        if self.is_sampled() { fitted.revalidated(&self.folds, REFIT_RUNS) } else { fitted.validated(&self.folds) }
    }

    /// How many runs say no more than one independent run would, since a problem's errors are alike:
    /// Kish's design effect. The evidence of a sample is discounted already, by [`MOST_EVIDENCE`].
    fn runs_alike(&self) -> f64 {
        if self.is_sampled() {
            return 1.0;
        }
        let (units, predicted) = (Units::new(&self.pool.data, self.sample.clone()), self.best.predicted());
        let residual = |run: usize| libm::log(predicted[run] / self.pool.data.times[run]);
        let together = (0..units.count()).map(|unit| units.runs_of(unit).map(residual).sum::<f64>().powi(2));
        (together.sum::<f64>() / self.sample.runs().map(|run| residual(run).powi(2)).sum::<f64>()).max(1.0)
    }

    /// The χ² by which a fall in misfit exceeds its price.
    fn surplus(&self, before: f64, after: f64, price: f64) -> f64 {
        // On exact runs, a longer term must not win by its rounding error.
        if before - after < NOTICEABLE {
            -price
        } else {
            evidence(self.sample.len(), before, after.max(NOTICEABLE)) - price
        }
    }

    /// Whether held-out predictions are clearly nearer, and choose no worse.
    fn holds_up(&self, before: &[f64], after: &[f64]) -> bool {
        let times = &self.pool.data.times;
        let gain = |run: usize| log_error(before[run], times[run]) - log_error(after[run], times[run]);
        let gains: Vec<f64> = (0..self.units.count()).map(|unit| self.units.runs_of(unit).map(gain).sum()).collect();
        let (count, mean) = (gains.len() as f64, stats::mean(gains.iter().copied()).unwrap_or(0.0));
        let variance = gains.iter().map(|gain| (gain - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let [before, after] = [before, after].map(|predicted| score(times, predicted, &self.units.runs, self.tie));
        mean > LEAST_SIGMAS * (variance / count).sqrt()
            && after.mape < before.mape
            && after.regret.unwrap_or(0.0) <= before.regret.unwrap_or(0.0) + NOTICEABLE
    }

    /// Without each addition that no longer pays its price, as when it stood in for a later one.
    fn pruned(&self, mut fitted: Fitted, before: &[f64]) -> Fitted {
        for index in (0..fitted.additions.len()).rev() {
            let mut fewer = fitted.additions.clone();
            let price = price_of(self.pool, &fewer.remove(index));
            let Some(without) = fitted.changed(self.pool, fewer, &self.sample) else { continue };
            if self.surplus(self.misfit(&without), self.misfit(&fitted), price) < 0.0
                && self.holds_up(before, &self.held_out(&without))
            {
                fitted = without;
            }
        }
        fitted
    }
}
