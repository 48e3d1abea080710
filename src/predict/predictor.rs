//! The one way from a card to times. Whatever prices rows goes through it.

use rayon::prelude::*;

use super::change::Changes;
use crate::card::fields::{Card, Uncertainty};
use crate::correction::factor::{Applied, Factor};
use crate::engine::tape::Tape;
use crate::engine::vector::{Block, LANES, Machine};
use crate::error::{Error, Result};
use crate::judge::estimate::Status;
use crate::judge::resample::guess;
use crate::model::coefficient::Coefficient;
use crate::model::coefficient_name::CoefficientName;
use crate::model::definition::Model;
use crate::model::frame::{Frame, Level, UNSEEN};
use crate::model::lower::Lowered;
use crate::model::stored::Assignment;
use crate::progress::Monitor;
use crate::read::candidates::Candidates;
use crate::settings::Loss;
use crate::stats;

/// [`Predictor::write_times`] reads this many rows of one column before the next. Fewer would defeat the processor's
/// prefetching, and more would leave its cache.
const STRETCH_ROWS: usize = 16 * LANES;

/// A card's cost function for frames with given levels, which the card may not all have seen.
pub(crate) struct Predictor {
    pub model: Model,
    levels: Vec<Vec<Level>>,
    /// One for each of those levels, with the card's value or, for a level that it lacks, the prior.
    pub coefficients: Vec<Coefficient>,
    pub values: Vec<f64>,
    /// The same before any `changes`.
    pub fitted: Vec<f64>,
    pub changes: Changes,
    /// A level that the card lacks is unexercised.
    pub statuses: Vec<Status>,
    /// Each coefficient's name in the card, whose levels may be in another letter case.
    card_names: Vec<Option<String>>,
    tape: Tape,
    factor: Option<Factor>,
}

impl Predictor {
    /// `model` is the card's own, with whatever keys its frames were read by, and with its correction's columns.
    pub fn new(card: &Card, model: &Model, levels: &[Vec<Level>]) -> Result<Self> {
        let factor = card.correction.as_ref().map(|correction| correction.factor.clone());
        Ok(Self { factor, ..Self::of_formula(card, model, levels)? })
    }

    /// The same without the correction, whose columns `model` may then lack.
    pub fn of_formula(card: &Card, model: &Model, levels: &[Vec<Level>]) -> Result<Self> {
        model.check_prices()?;
        let (names, manifest) = (card.coefficients.keys(), &card.manifest);
        let assigned = Assignment::new(model, levels, names, &manifest.coefficients, &manifest.fix)?;
        let values = assigned.values(|place| card.coefficients[place].value);
        let in_card = || assigned.places.iter().map(|&place| card.coefficients.get_index(place?));
        Ok(Self {
            fitted: values.clone(),
            values,
            statuses: in_card().map(|known| known.map_or(Status::Unexercised, |(_, known)| known.status)).collect(),
            card_names: in_card().map(|known| known.map(|(name, _)| name.clone())).collect(),
            ..Self::unfitted(model, &assigned.levels, assigned.coefficients.clone())
        })
    }

    /// A model before any run, with a coefficient for each of those that the levels give it.
    pub fn unfitted(model: &Model, levels: &[Vec<Level>], coefficients: Vec<Coefficient>) -> Self {
        let lowered = Lowered::new(model, levels);
        Self {
            model: model.clone(),
            levels: levels.to_vec(),
            values: coefficients.iter().map(Coefficient::start).collect(),
            fitted: coefficients.iter().map(Coefficient::start).collect(),
            changes: Changes::default(),
            statuses: vec![Status::Unexercised; coefficients.len()],
            card_names: vec![None; coefficients.len()],
            coefficients,
            tape: Tape::compile(&lowered.graph, &[lowered.prediction]),
            factor: None,
        }
    }

    /// The same with some of the card's coefficients set.
    pub(super) fn with_changes(mut self, card: &Card, changes: Changes) -> Result<Self> {
        self.changes = changes;
        self.values = self.changed_values(card, &self.fitted, |name| Some(card.coefficients[name].value))?;
        Ok(self)
    }

    /// The `unchanged` values of one fit, after the changes. `in_fit` gives that fit's value of a name in the card.
    pub(super) fn changed_values(
        &self,
        card: &Card,
        unchanged: &[f64],
        in_fit: impl Fn(&str) -> Option<f64>,
    ) -> Result<Vec<f64>> {
        let others = |written: &str| {
            let wanted = card.model.coefficient_name(written)?;
            in_fit(&card.named_estimates().find(|(name, _)| name.matches(&wanted))?.0.to_string())
        };
        let values = self.coefficients.iter().zip(unchanged);
        values.map(|(coefficient, &own)| self.changes.value(&coefficient.name, own, &others)).collect()
    }

    /// The coefficients that are set, by index.
    pub(super) fn changed(&self) -> impl Iterator<Item = usize> {
        let is_set = |name: &CoefficientName| name.level.as_deref() != Some(UNSEEN) && self.changes.sets(name);
        (0..self.coefficients.len()).filter(move |&index| is_set(&self.coefficients[index].name))
    }

    /// The time of every row.
    pub fn times(&self, frame: &Frame) -> Vec<f64> {
        corrected(self.times_at(&self.values, frame), self.corrections(frame).as_deref())
    }

    /// The same for rows that are in no frame, into `times`, with NaN for a row that breaks the model's `valid` and for
    /// a time that `loss` does not accept. `load` writes a column's values from a row on, and returns whether they are allowed. False if some were not, or if the
    /// call was cancelled.
    pub fn write_times(
        &self,
        times: &mut [f64],
        loss: Loss,
        load: impl Fn(usize, usize, &mut [f64]) -> bool + Sync,
        monitor: &Monitor,
    ) -> bool {
        let mut lowered = self.lowered();
        let mut outputs =
            self.factor.as_ref().map_or(vec![lowered.prediction], |own| own.outputs(&self.model, &mut lowered));
        outputs[0] = lowered.valid_prediction();
        let tape = &Tape::compile(&lowered.graph, &outputs);
        let columns = tape.inputs();
        let scratch =
            || (Machine::new(tape, &self.values), vec![vec![Block::ZERO; columns.len()]; STRETCH_ROWS / LANES]);
        let stretch = |(machine, blocks): &mut (Machine, Vec<Vec<Block>>), (index, times): (usize, &mut [f64])| {
            for (slot, &column) in columns.iter().enumerate() {
                let firsts = (index * STRETCH_ROWS..).step_by(LANES);
                let mut parts = blocks.iter_mut().zip(firsts).zip(times.chunks(LANES));
                if !parts.all(|((inputs, first), part)| load(column, first, &mut inputs[slot][..part.len()])) {
                    return false;
                }
            }
            for (inputs, times) in blocks.iter().zip(times.chunks_mut(LANES)) {
                let (width, outputs) = (times.len(), machine.run(inputs));
                times.copy_from_slice(&outputs.get(0)[..width]);
                if let Some(factor) = &self.factor {
                    times.iter_mut().zip(factor.of_block(outputs, width)).for_each(|(time, row)| *time *= row.factor);
                }
                times.iter_mut().for_each(|time| *time = if loss.accepts(*time) { *time } else { f64::NAN });
            }
            !monitor.is_cancelled()
        };
        times.par_chunks_mut(STRETCH_ROWS).enumerate().map_init(scratch, stretch).all(|is_done| is_done)
    }

    /// For every row, how many of its levels no run had. Such a level has only its prior for a price, unless it was set.
    pub fn unseen_levels(&self, card: &Card, frame: &Frame) -> Vec<usize> {
        self.unseen_levels_but(card, frame, |name| self.changes.replaces(name))
    }

    pub(super) fn unseen_levels_but(
        &self,
        card: &Card,
        frame: &Frame,
        known: impl Fn(&CoefficientName) -> bool,
    ) -> Vec<usize> {
        let mut lowered = self.lowered();
        let Some(count) = card.for_pricing().unseen_levels(&self.model, &self.coefficients, &mut lowered, known) else {
            return vec![0; frame.rows];
        };
        lowered.evaluate(&[count], &self.values, frame).swap_remove(0).into_iter().map(|count| count as usize).collect()
    }

    pub fn is_corrected(&self) -> bool {
        self.factor.is_some()
    }

    /// The correction of every row, if the card has one. It is that of the unchanged chip, on which it was learned.
    pub fn corrections(&self, frame: &Frame) -> Option<Vec<Applied>> {
        let factor = self.factor.as_ref()?;
        Some(factor.of_rows(&self.model, &self.fitted, frame, &(0..frame.rows).collect::<Vec<_>>()))
    }

    /// The formula's time for every row, with any coefficients.
    pub fn times_at(&self, values: &[f64], frame: &Frame) -> Vec<f64> {
        self.tape.evaluate(values, &frame.values, frame.rows, |row| row).swap_remove(0)
    }

    /// The same for some rows.
    pub fn times_of_rows_at(&self, values: &[f64], frame: &Frame, rows: &[usize]) -> Vec<f64> {
        self.tape.evaluate(values, &frame.values, rows.len(), |index| rows[index]).swap_remove(0)
    }

    /// The time of every candidate, or the error for the first whose time `accepts` refuses.
    pub fn checked_times(&self, candidates: &Candidates, accepts: impl Fn(f64) -> bool) -> Result<Vec<f64>> {
        let times = self.times(&candidates.frame);
        times.iter().position(|&time| !accepts(time)).map_or(Ok(times), |row| Err(self.blame(candidates, row)))
    }

    /// The error for a candidate that has no time.
    pub fn blame(&self, candidates: &Candidates, row: usize) -> Error {
        let place = format!("the row at {}", candidates.place(row));
        self.model.blame(&self.coefficients, &self.values, &candidates.frame, row, &place)
    }

    /// The formula as a graph over [`Predictor::values`], for a tape of other inputs or of derivatives.
    pub fn lowered(&self) -> Lowered<'_> {
        Lowered::new(&self.model, &self.levels)
    }

    /// The name of the largest competing term in every row.
    pub fn bottlenecks(&self, frame: &Frame) -> Vec<&str> {
        self.model.bottlenecks(&self.values, frame)
    }

    /// Every term's value in every row, in the order of the model's file.
    pub fn terms(&self, frame: &Frame) -> Vec<(&str, Vec<f64>)> {
        self.model.term_values(&self.values, frame)
    }

    /// Every row's time split by term.
    pub fn split(&self, frame: &Frame) -> Vec<(String, Vec<f64>)> {
        self.model.split(&self.values, frame)
    }

    /// The coefficients of each of the card's resampled fits. A level that it lacks is drawn from its prior.
    pub fn resampled_values(&self, card: &Card) -> Vec<Vec<f64>> {
        let Some(Uncertainty { resamples, .. }) = &card.uncertainty else { return Vec::new() };
        let stored: Vec<_> = self.card_names.iter().map(|name| resamples.get(name.as_ref()?)).collect();
        let value = |index: usize, draw: usize| match (stored[index], &self.coefficients[index]) {
            (Some(draws), _) => draws[draw],
            (None, unseen) => unseen
                .fixed
                .unwrap_or_else(|| guess(unseen, &mut stats::rng(card.settings.seed, &unseen.name.to_string(), draw))),
        };
        let count = resamples.values().map(Vec::len).min().unwrap_or(0);
        (0..count).map(|draw| (0..stored.len()).map(|index| value(index, draw)).collect()).collect()
    }
}

/// The formula's times with any corrections.
pub(super) fn corrected(mut times: Vec<f64>, corrections: Option<&[Applied]>) -> Vec<f64> {
    times.iter_mut().zip(corrections.unwrap_or_default()).for_each(|(time, applied)| *time *= applied.factor);
    times
}
