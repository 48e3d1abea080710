//! One greedy search on some runs: screen, refit the best, and accept one that holds up.

use super::addition::Addition;
use super::beam;
use super::columns::Pool;
use super::penalty::{evidence, price_of};
use super::refit::Fitted;
use super::screen::Screen;
use crate::error::Result;
use crate::parallel;
use crate::progress::Monitor;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::stats;
use crate::validation::comparison::{Comparison, VISIBLE};
use crate::validation::cross_validation::Fold;
use crate::validation::score::{GROSS_FACTOR, log_error};
use crate::validation::units::Units;

/// The runs that are screened and refitted. The test on held-out problems sees all.
pub(super) const REFIT_RUNS: usize = 2048;
/// The folds that an addition is tested on.
const FOLDS: usize = 5;
/// The best refits that are tested, until one passes. Of many runs all are, since a chance pass is then
/// unlikely, and the best few are often forms of one term that helps too few problems.
const FINALISTS: usize = 8;
/// The budget ran out, or the caller cancelled.
pub(super) struct Interrupted;

pub(super) struct Search<'p> {
    pub pool: Pool,
    units: Units,
    folds: Vec<Fold>,
    /// The runs that are screened and refitted.
    sample: Selection,
    /// The first fit, of the model with no additions.
    pub unchanged: Fitted<'p>,
    pub best: Fitted<'p>,
    /// Cancelled when the time runs out, which cuts the fits short too.
    budget: &'p Monitor<'p>,
}

impl<'p> Search<'p> {
    /// Its first fit is needed for any result, so only `monitor` stops that, and `budget` stops the rest.
    pub fn new(pool: Pool, settings: &Settings, monitor: &'p Monitor, budget: &'p Monitor) -> Result<Self> {
        let (mut best, runs) = (Fitted::new(&pool, Vec::new(), settings, monitor)?, &Selection::all(&pool.input.runs));
        let mut outliers = best.fit(runs)?;
        // What a fit leaves out as an outlier may be just what a missing term explains.
        let (unchanged, predicted, left_out) = (best.clone(), best.predicted(), outliers.len());
        outliers.retain(|&run| log_error(pool.input.runs.times[run], predicted[run]) >= libm::log(GROSS_FACTOR));
        let units = Units::to_hold_out(&pool.input.model, &pool.input.runs, runs.without(&outliers));
        let folds = units.folds(FOLDS, &mut stats::rng(settings.seed, "search", 0));
        let sample = units.runs.sample_of_every_level(REFIT_RUNS, settings.seed, &best.input);
        let best = best.followed_by(budget);
        let mut search = Self { pool, units, folds, sample, unchanged, best, budget };
        if search.is_sampled() || outliers.len() < left_out {
            search.best = search.settled(search.best.clone());
        }
        Ok(search)
    }

    /// The fit settled on the sample, or as it is if the time runs out.
    fn settled(&self, fitted: Fitted<'p>) -> Fitted<'p> {
        let mut settled = fitted.clone();
        settled.settle(&self.sample);
        if self.budget.is_cancelled() { fitted } else { settled }
    }

    /// A better model with one addition more, less any that it makes needless; `None` if none holds up.
    pub fn improved(&self) -> Result<Option<Fitted<'p>>, Interrupted> {
        let in_time = || if self.budget.is_cancelled() { Err(Interrupted) } else { Ok(()) };
        in_time()?;
        let (pool, best) = (&self.pool, &self.best);
        let Some(screen) = Screen::new(best, &self.sample) else { return Ok(None) };
        let (misfit, alike) = (self.misfit(best), self.runs_alike());
        let refit = |addition: Addition| {
            in_time().ok()?;
            let price = price_of(pool, &addition, self.sample.len());
            let next = best.changed(pool, [&best.additions[..], &[addition]].concat(), &self.sample)?;
            let surplus = self.surplus(misfit, self.misfit(&next), price);
            // Among those that pay, a longer term must win on the evidence of independent runs.
            (surplus > 0.0).then_some(((surplus + price) / alike - price, next))
        };
        let finalists =
            stats::sorted_by(parallel::filter_map(beam::shortlist(pool, best, &screen), refit), |(merit, _)| -merit);
        in_time()?;
        let before = if finalists.is_empty() { Vec::new() } else { self.held_out(best) };
        let tested = if self.is_sampled() { finalists.len() } else { FINALISTS };
        for (_, next) in finalists.into_iter().take(tested) {
            let after = self.held_out(&next);
            in_time()?;
            if self.holds_up(&before, &after) {
                return Ok(Some(self.pruned(self.settled(next), &before)));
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

    /// Each run's prediction without its fold. With few runs, a fit from scratch may miss the minimum
    /// that the search is in, and the written model would miss it too.
    fn held_out(&self, fitted: &Fitted) -> Vec<f64> {
        if self.is_sampled() {
            fitted.revalidated(&self.folds, REFIT_RUNS)
        } else {
            fitted.validated_with(&self.folds, self.best.pair_scale)
        }
    }

    /// How many runs say no more than one independent run would, since a problem's errors are alike:
    /// Kish's design effect. The evidence of a sample is discounted already, by [`evidence`].
    fn runs_alike(&self) -> f64 {
        if self.is_sampled() {
            return 1.0;
        }
        let (units, predicted) = (Units::new(&self.pool.input.runs, self.sample.clone()), self.best.predicted());
        let residual = |run: usize| libm::log(predicted[run] / self.pool.input.runs.times[run]);
        let together = (0..units.count()).map(|unit| units.runs_of(unit).map(residual).sum::<f64>().powi(2));
        (together.sum::<f64>() / self.sample.runs().map(|run| residual(run).powi(2)).sum::<f64>()).max(1.0)
    }

    /// The χ² by which a fall in misfit exceeds its price.
    fn surplus(&self, before: f64, after: f64, price: f64) -> f64 {
        // On exact runs, a longer term must not win by its rounding error.
        if before - after < VISIBLE { -price } else { evidence(self.sample.len(), before, after.max(VISIBLE)) - price }
    }

    fn holds_up(&self, before: &[f64], after: &[f64]) -> bool {
        Comparison::new(&self.pool.input.runs, &self.units, [&[after.to_vec()], &[before.to_vec()]], log_error)
            .is_better()
    }

    /// Without each addition that no longer pays its price, as when it stood in for a later one.
    fn pruned(&self, mut fitted: Fitted<'p>, before: &[f64]) -> Fitted<'p> {
        for index in (0..fitted.additions.len()).rev() {
            let mut fewer = fitted.additions.clone();
            let price = price_of(&self.pool, &fewer.remove(index), self.sample.len());
            let Some(without) = fitted.changed(&self.pool, fewer, &self.sample) else { continue };
            if self.surplus(self.misfit(&without), self.misfit(&fitted), price) < 0.0
                && self.holds_up(before, &self.held_out(&without))
                && !self.budget.is_cancelled()
            {
                fitted = without;
            }
        }
        fitted
    }
}
