//! The model with some additions, fitted by the same engine and loss as any other.

use super::addition::{Addition, Gate, Side, coefficient_of, threshold_of};
use super::columns::Pool;
use super::labels::as_levels;
use crate::error::Result;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::loss::Order;
use crate::learn::fit::natural::natural_values;
use crate::learn::fit::search::{CLOSE, WARM};
use crate::model::coefficient::Coefficient;
use crate::model::coefficient_name::CoefficientName;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::stats;
use crate::validation::cross_validation::{Fold, Subset, cross_validate};
use crate::validation::score::log_error;

#[derive(Clone)]
pub(super) struct Fitted<'m> {
    pub additions: Vec<Addition>,
    pub input: FitInput,
    pub values: Vec<f64>,
    /// The scale of the ranking term that the last fit from scratch chose.
    pub pair_scale: Option<f64>,
    /// Each coefficient's natural value. A changed model inherits them, and a new term's is its prior.
    natural: Vec<f64>,
    settings: Settings,
    monitor: &'m Monitor<'m>,
}

impl<'m> Fitted<'m> {
    /// The model with `additions`, at its priors.
    pub fn new(pool: &Pool, additions: Vec<Addition>, settings: &Settings, monitor: &'m Monitor) -> Result<Self> {
        let input = Self::input_with(pool, &additions)?;
        let (values, natural) = (input.priors(), natural_values(&input));
        Ok(Self { additions, input, values, pair_scale: None, natural, settings: settings.clone(), monitor })
    }

    fn input_with(pool: &Pool, additions: &[Addition]) -> Result<FitInput> {
        let (wide, manifest) = (&pool.input, &pool.manifest);
        let model = manifest.apply_keys(&Model::parse(&pool.edited(additions)?.0, "the proposed model")?)?;
        let column = |column: &Column| {
            let index = wide.model.column(&column.name).expect("the pool has every column that is offered");
            let values = &wide.runs.frame.values[index];
            match column.kind {
                // A column of numbers or a flag gains levels when a coefficient is split by it.
                ColumnKind::Text { .. } if !wide.model.columns[index].has_levels() => as_levels(values),
                ColumnKind::OneOf(_) => (values.clone(), column.declared_levels()),
                _ => (values.clone(), wide.runs.frame.levels[index].clone()),
            }
        };
        let (values, levels) = model.columns.iter().map(column).unzip();
        let mut runs = wide.runs.clone();
        runs.frame = model.with_combinations(Frame { values, levels, rows: runs.len() });
        manifest.fit_input(model, runs)
    }

    /// `None` where the priors give some run no time.
    pub fn fitter(&self) -> Option<Fitter<'_>> {
        self.try_fitter().ok()
    }

    /// The same, with the error that names that run.
    pub fn try_fitter(&self) -> Result<Fitter<'_>> {
        Fitter::with_natural_values(&self.input, &self.settings, self.monitor, &self.natural)
    }

    /// A coefficient's index; a level's is its family's, where this model has not split it.
    fn index_of(&self, name: &CoefficientName) -> Option<usize> {
        let find = |name: &CoefficientName| self.input.coefficients.iter().position(|known| known.name == *name);
        find(name).or_else(|| find(&CoefficientName::new(&name.family, None)))
    }

    pub fn value(&self, name: &CoefficientName) -> Option<f64> {
        Some(self.values[self.index_of(name)?])
    }

    /// The model with other additions, fitted to `runs` from this one's values.
    pub fn changed(&self, pool: &Pool, additions: Vec<Addition>, runs: &Selection) -> Option<Self> {
        let input = Self::input_with(pool, &additions).ok()?;
        let inherited = |new: &Coefficient| {
            self.index_of(&new.name).map_or((new.prior, new.prior), |at| (self.values[at], self.natural[at]))
        };
        let (values, natural) = input.coefficients.iter().map(inherited).unzip();
        let mut next = Self { additions, input, values, natural, settings: self.settings.clone(), ..*self };
        let fitter = next.fitter()?;
        let (packed, start) = (fitter.pack(runs, self.pair_scale), fitter.space().point(&next.values));
        let minimum = fitter.descend(fitter.objective(&packed), start, WARM, fitter.rough());
        next.values = minimum.value.is_finite().then(|| fitter.space().values(&minimum.point))?;
        Some(next)
    }

    /// Takes the values and the ranking term of a fit from scratch, and returns its outliers.
    pub fn fit(&mut self, runs: &Selection) -> Result<Vec<usize>> {
        let fit = self.try_fitter()?.fit(runs);
        (self.values, self.pair_scale) = (fit.values, fit.pair_scale);
        Ok(fit.outliers)
    }

    /// Moves to the better of the minimum that is near and the one that a fit from scratch finds.
    pub fn settle(&mut self, runs: &Selection) {
        let Some(fitter) = self.fitter() else { return };
        let fit = fitter.fit(runs);
        let packed = fitter.pack(runs, fit.pair_scale);
        let polish =
            |values: &[f64]| fitter.minimise(fitter.objective(&packed), fitter.space().point(values), CLOSE, None);
        let (near, afresh) = (polish(&self.values), polish(&fit.values));
        self.values = fitter.space().values(if afresh.value < near.value { &afresh.point } else { &near.point });
        self.pair_scale = fit.pair_scale;
    }

    /// The same, with its later fits followed by another monitor.
    pub fn followed_by(self, monitor: &'m Monitor) -> Self {
        Self { monitor, ..self }
    }

    /// Each run's prediction.
    pub fn predicted(&self) -> Vec<f64> {
        self.input.model.predict(&self.values, &self.input.runs.frame)
    }

    /// The mean size of the log errors of `runs`.
    pub fn error(&self, runs: &Selection) -> f64 {
        let predicted = self.predicted();
        stats::mean(runs.runs().map(|run| log_error(self.input.runs.times[run], predicted[run]))).unwrap_or(0.0)
    }

    /// The loss's ranking term on `runs`.
    pub fn misranking(&self, runs: &Selection) -> f64 {
        let Some(fitter) = self.pair_scale.and_then(|_| self.fitter()) else { return 0.0 };
        fitter.objective(&fitter.pack(runs, self.pair_scale)).sums(&self.values, Order::Value).rank
    }

    /// Each run's prediction by a fit from scratch without its fold, as a card's validation makes it.
    pub fn validated(&self, folds: &[Fold]) -> Vec<f64> {
        self.by_fold(folds, |fitter, runs| fitter.fit(runs).values)
    }

    /// The same with the ranking term as given.
    pub fn validated_with(&self, folds: &[Fold], pair_scale: Option<f64>) -> Vec<f64> {
        self.by_fold(folds, |fitter, runs| fitter.fit_with(runs, pair_scale).values)
    }

    /// The same more cheaply, by refits from these values to about `most` runs.
    pub fn revalidated(&self, folds: &[Fold], most: usize) -> Vec<f64> {
        self.by_fold(folds, |fitter, runs| {
            let packed =
                fitter.pack(&runs.sample_of_every_level(most, self.settings.seed, &self.input), self.pair_scale);
            let minimum =
                fitter.minimise(fitter.objective(&packed), fitter.space().point(&self.values), fitter.rough(), None);
            fitter.space().values(&minimum.point)
        })
    }

    fn by_fold(&self, folds: &[Fold], fit: impl Fn(&Fitter, &Selection) -> Vec<f64> + Sync) -> Vec<f64> {
        let (count, all) = (self.input.runs.len(), Selection::all(&self.input.runs));
        let Some(fitter) = self.fitter() else { return vec![f64::NAN; count] };
        let fits =
            cross_validate(&all, &[folds.to_vec()], |training| Ok(fit(&fitter, &training))).expect("a fit cannot fail");
        fits.predictions(count, |values, held| fitter.predict(values, &all.only(held))).swap_remove(0)
    }

    /// Its prediction for every run of a pool, which may hold others than its own.
    pub fn predicted_in(&self, pool: &Pool) -> Vec<f64> {
        let Ok(input) = Self::input_with(pool, &self.additions) else { return vec![f64::NAN; pool.input.runs.len()] };
        let values: Vec<_> =
            input.coefficients.iter().map(|own| self.value(&own.name).unwrap_or(own.start())).collect();
        input.model.predict(&values, &input.runs.frame)
    }

    /// The additions as they are written: with priors at the values found.
    pub fn finished(&self, pool: &Pool) -> Vec<Addition> {
        let mut additions = self.additions.clone();
        for addition in &mut additions {
            let Addition::Term { name, shape, prior, .. } = addition else { continue };
            let found = |name: String| self.value(&CoefficientName::new(&name, None)).filter(|value| value.is_normal());
            *prior = found(coefficient_of(name)).unwrap_or(*prior);
            if let Some(Gate::Threshold { at, side: Side::Excess, .. }) = &mut shape.gate {
                *at = found(threshold_of(name)).unwrap_or(*at);
            }
        }
        // One that was dropped may have left a gap in the numbers of their names.
        for index in 0..additions.len() {
            additions[index] = pool.named(additions[index].clone(), &additions[..index]);
        }
        additions
    }
}
