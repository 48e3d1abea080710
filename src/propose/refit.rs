//! The model with some additions, fitted by the same engine and loss as any other.

use rayon::prelude::*;

use super::addition::{Addition, Gate, Side, coefficient_of, threshold_of};
use super::columns::Pool;
use crate::fit::{CLOSE, Fitter, Order, ROUGH, Selection, WARM, descend, minimise};
use crate::model::{self, Frame};
use crate::{DataSet, Model, Result, Settings, stats};

/// The runs to fit and the runs held out.
pub(super) type Fold = (Selection, Selection);

#[derive(Clone)]
pub(super) struct Fitted {
    pub additions: Vec<Addition>,
    pub data: DataSet,
    pub values: Vec<f64>,
    settings: Settings,
}

impl Fitted {
    /// The model with `additions`, at its priors.
    pub fn new(pool: &Pool, additions: Vec<Addition>, settings: &Settings) -> Result<Self> {
        let (wide, manifest) = (&pool.data, &pool.data.manifest);
        let model = manifest.apply_keys(&Model::parse(&pool.edited(&additions)?.0, "the proposed model")?)?;
        let column = |column: &model::Column| {
            let index = wide.model.column(&column.name).expect("the pool has every column that is offered");
            // A flag that a coefficient is split by gains levels, with the codes that it had.
            let levels = Some(column.declared_levels()).filter(|levels| !levels.is_empty());
            (wide.frame.values[index].clone(), levels.unwrap_or_else(|| wide.frame.levels[index].clone()))
        };
        let (values, levels) = model.columns.iter().map(column).unzip();
        let mut data = wide.clone();
        data.frame = Frame { values, levels, rows: wide.len() };
        data.coefficients = model.coefficients(&data.frame.levels)?;
        model::amend(&mut data.coefficients, &manifest.coefficients, &manifest.fix)?;
        data.model = model;
        Ok(Self { additions, values: data.priors(), data, settings: settings.clone() })
    }

    /// `None` where the priors give some run no time.
    pub fn fitter(&self) -> Option<Fitter<'_>> {
        Fitter::new(&self.data, &self.settings).ok()
    }

    /// A coefficient's value; a level's is its family's, where this model has not split it.
    pub fn value(&self, name: &str) -> Option<f64> {
        let find = |name: &str| self.data.coefficients.iter().position(|coefficient| coefficient.name == name);
        Some(self.values[find(name).or_else(|| find(name.split_once('[')?.0))?])
    }

    /// The model with other additions, fitted to `runs` from this one's values.
    pub fn changed(&self, pool: &Pool, additions: Vec<Addition>, runs: &Selection) -> Option<Self> {
        let mut next = Self::new(pool, additions, &self.settings).ok()?;
        let start = next.data.coefficients.iter().map(|new| self.value(&new.name).unwrap_or(new.prior));
        let fitter = next.fitter()?;
        let (batch, start) = (fitter.batch(runs), fitter.space().point(&start.collect::<Vec<_>>()));
        let minimum = descend(fitter.objective(&batch), start, WARM, ROUGH);
        next.values = minimum.value.is_finite().then(|| fitter.space().values(&minimum.point))?;
        Some(next)
    }

    /// Moves to the better of the minimum that is near and the one that a fit from the priors finds.
    pub fn settle(&mut self, runs: &Selection) {
        let Some(fitter) = self.fitter() else { return };
        let batch = fitter.batch(runs);
        let polish = |values: &[f64]| minimise(fitter.objective(&batch), fitter.space().point(values), CLOSE, None);
        let (near, afresh) = (polish(&self.values), polish(&fitter.fit(runs).values));
        self.values = fitter.space().values(if afresh.value < near.value { &afresh.point } else { &near.point });
    }

    /// Each run's prediction.
    pub fn predicted(&self) -> Vec<f64> {
        self.data.model.predict(&self.values, &self.data.frame)
    }

    /// The mean size of the log errors of `runs`.
    pub fn error(&self, runs: &Selection) -> f64 {
        let predicted = self.predicted();
        stats::mean(runs.runs().map(|run| log_error(predicted[run], self.data.times[run]))).unwrap_or(0.0)
    }

    /// The loss's ranking term on `runs`.
    pub fn misranking(&self, runs: &Selection) -> f64 {
        self.fitter().map_or(0.0, |fitter| fitter.objective(&fitter.batch(runs)).sums(&self.values, Order::Value).rank)
    }

    /// Each run's prediction by a fit from the priors without its fold, as a card's validation makes it.
    pub fn validated(&self, folds: &[Fold]) -> Vec<f64> {
        self.by_fold(folds, |fitter, runs| fitter.fit(runs).values)
    }

    /// The same more cheaply, by refits from these values to about `most` runs.
    pub fn revalidated(&self, folds: &[Fold], most: usize) -> Vec<f64> {
        self.by_fold(folds, |fitter, runs| {
            let batch = fitter.batch(&runs.sample(most, self.settings.seed));
            let minimum = minimise(fitter.objective(&batch), fitter.space().point(&self.values), ROUGH, None);
            fitter.space().values(&minimum.point)
        })
    }

    fn by_fold(&self, folds: &[Fold], fit: impl Fn(&Fitter, &Selection) -> Vec<f64> + Sync) -> Vec<f64> {
        let mut pooled = vec![f64::NAN; self.data.len()];
        let Some(fitter) = self.fitter() else { return pooled };
        let predicted: Vec<_> =
            folds.par_iter().map(|(runs, held)| fitter.predict(&fit(&fitter, runs), held)).collect();
        for ((_, held), predicted) in folds.iter().zip(predicted) {
            held.runs().zip(predicted).for_each(|(run, time)| pooled[run] = time);
        }
        pooled
    }

    /// The additions as they are written: numbered in order, with priors at the values found.
    pub fn finished(&self, pool: &Pool) -> Vec<Addition> {
        let (mut additions, mut names) = (self.additions.clone(), pool.free_names());
        for addition in &mut additions {
            let Addition::Term { name, shape, prior, .. } = addition else { continue };
            let found = |name: String| self.value(&name).filter(|value| value.is_normal());
            *prior = found(coefficient_of(name)).unwrap_or(*prior);
            if let Some(Gate::Threshold { at, side: Side::Excess, .. }) = &mut shape.gate {
                *at = found(threshold_of(name)).unwrap_or(*at);
            }
            *name = names.next().unwrap_or_default();
        }
        additions
    }
}

/// A prediction this many times off, or none, is simply wrong.
pub(super) const GROSS_FACTOR: f64 = 30.0;

/// The size of a log error, up to that of [`GROSS_FACTOR`].
pub(super) fn log_error(predicted: f64, measured: f64) -> f64 {
    libm::log(predicted / measured).abs().min(libm::log(GROSS_FACTOR))
}
