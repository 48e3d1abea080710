//! What the formula says of two builds' runs. It is fitted once, to both, so it favours neither and lies midway.

use super::pairs::Pairs;
use crate::calibration::fit::learner_of;
use crate::card::fields::Card;
use crate::error::Result;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::WARM;
use crate::learn::learner::{Learner, Training};
use crate::linear::dot;
use crate::progress::Monitor;
use crate::runs::joint::sharing::KindOfRuns;
use crate::runs::joint::stack::Stack;
use crate::runs::selection::{Member, Selection};
use crate::settings::Settings;
use crate::validation::cross_validation::cross_validate;
use crate::validation::units::Units;
use crate::{parallel, stats};

/// The refits that show how well a share's size is known, and the runs that each may see.
const RESAMPLES: usize = 16;
const RESAMPLED_RUNS: usize = 2048;
/// A coefficient that was fitted to zero is taken at this share of its natural size, since it may have risen from there.
const NEARLY_ZERO: f64 = 1e-3;
/// At this softness, a `max` is the sum of its operands.
const SUMMED: f64 = 1.0;
const FOLDS: usize = 4;

/// A coefficient, and the share of each run's time that it sets.
pub(super) struct Sensitivity {
    pub name: String,
    pub shares: Vec<f64>,
    /// The same if nothing in the formula hid anything else.
    pub unhidden: Vec<f64>,
    /// The relative standard error of their common size, which is as uncertain as the coefficient's value.
    pub size_error: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Formula<'f> {
    pub start: Option<&'f Card>,
    pub settings: &'f Settings,
    pub monitor: &'f Monitor<'f>,
}

impl Formula<'_> {
    fn with_learner<T>(&self, pairs: &Pairs, further: &[String], learn: impl FnOnce(Learner) -> T) -> T {
        let (Self { start, settings, monitor }, outline) = (*self, pairs.outline.as_ref());
        let start = start.filter(|_| outline.is_none());
        let start = start.map(|card| card.of_kind(&pairs.kind).as_ref().unwrap_or(card).as_start());
        learn(Learner { outline, further, start: start.as_ref(), ..learner_of(pairs.builds[0], settings, monitor) })
    }

    /// The time of each of `runs`, given as its kind and its place there, and each coefficient that any of them exercises.
    pub fn sensitivities(&self, kinds: &[Pairs], runs: &[(usize, usize)]) -> Result<(Vec<f64>, Vec<Sensitivity>)> {
        let started = |pairs: &Pairs| {
            let (input, _) = self.with_learner(pairs, &[], |learner| learner.formula(&training(pairs)))?;
            Ok(KindOfRuns { name: pairs.kind.clone(), input })
        };
        let stack = Stack::new(&kinds.iter().map(started).collect::<Result<Vec<_>>>()?)?;
        let (input, fitter) = (&stack.input, Fitter::of_stack(&stack, self.settings, self.monitor)?);
        let row = |&(kind, run): &(usize, usize)| Member { run: (stack.parts[kind].rows.start + run) as u32, group: 0 };
        let rows = Selection(runs.iter().map(row).collect());
        let all = Selection::all(&input.runs);
        let fit = fitter.fit(&all);
        let every = Vec::from_iter(0..input.coefficients.len());
        let shares_at = |mut values: Vec<f64>, rows: &Selection, softness| {
            for axis in &fitter.space().axes {
                if values[axis.coefficient] == 0.0 {
                    values[axis.coefficient] = NEARLY_ZERO * axis.natural;
                }
            }
            fitter.shares(&values, &every, rows, softness)
        };

        let sample = all.sample_of_every_level(RESAMPLED_RUNS, self.settings.seed, input);
        let (usual, units) =
            (shares_at(fit.values.clone(), &sample, None), Units::new(&input.runs, sample.without(&fit.outliers)));
        let sizes = parallel::map(0..RESAMPLES, |draw| {
            let drawn = units.resample(units.count(), &mut stats::rng(self.settings.seed, "drift", draw));
            let values = fitter.refit(&fit, &fitter.pack(&drawn, fit.pair_scale), WARM, fitter.rough());
            let shares = shares_at(values, &sample, None).into_iter().zip(&usual);
            Vec::from_iter(shares.map(|(shares, usual)| dot(&shares, usual) / dot(usual, usual)))
        });
        self.monitor.check()?;
        let sensitivity = |(index, (mut shares, mut unhidden)): (usize, (Vec<f64>, Vec<f64>))| {
            shares.iter_mut().chain(&mut unhidden).filter(|share| !share.is_finite()).for_each(|share| *share = 0.0);
            let squares = sizes.iter().map(|sizes| (sizes[index] - 1.0).powi(2)).filter(|square| square.is_finite());
            let (name, size_error) =
                (input.coefficients[index].name.to_string(), stats::mean(squares).unwrap_or(0.0).sqrt());
            shares.iter().any(|share| share.abs() > f64::EPSILON.sqrt()).then_some(Sensitivity {
                name,
                shares,
                unhidden,
                size_error,
            })
        };
        let [shares, unhidden] = [None, Some(SUMMED)].map(|softness| shares_at(fit.values.clone(), &rows, softness));
        let found = shares.into_iter().zip(unhidden).enumerate().filter_map(sensitivity).collect();
        Ok((fitter.predict(&fit.values, &rows), found))
    }

    /// Each run's time by a draft or a correction that did not see it. One that had could learn the move itself.
    pub fn held_out(&self, pairs: &Pairs) -> Result<Vec<f64>> {
        let (runs, model) = (&pairs.input.runs, &pairs.input.model);
        let further = pairs.settings().filter(|&column| !model.columns[column].priced);
        let further = further.filter(|&column| pairs.builds[0].is_in_every_table(&model.columns[column].name));
        let further = Vec::from_iter(further.map(|column| model.columns[column].name.clone()));
        let folds =
            Units::new(runs, Selection::all(runs)).folds(FOLDS, &mut stats::rng(self.settings.seed, "split", 0));
        let learned = self.with_learner(pairs, &further, |learner| {
            cross_validate(&training(pairs), &[folds], |fold| learner.learn(&fold))
        })?;
        self.monitor.check()?;
        Ok(learned.predictions(runs.len(), |learned, held| learned.corrected(&runs.frame, held)).remove(0))
    }
}

fn training(pairs: &Pairs) -> Training {
    Training { input: pairs.input.clone(), by_start: Vec::new() }
}
