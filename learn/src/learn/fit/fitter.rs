//! A model compiled for its runs, with the local descents that every fit and refit is made of.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::cliffs;
use super::loss::{self, Objective};
use super::natural::natural_values;
use super::noise::CEILING;
use super::packed::PackedRuns;
use super::program::Program;
use super::solver::{Effort, Minimum};
use super::space::{Axis, Space};
use crate::error::Result;
use crate::model::coefficient::Coefficient;
use crate::model::lower::Lowered;
use crate::parallel;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::runs::joint::part::Source;
use crate::runs::joint::stack::Stack;
use crate::runs::selection::Selection;
use crate::settings::Settings;

/// The runs that basins are searched on. The polish sees them all.
pub(super) const SEARCH_RUNS: usize = 2048;
/// The smoothing of `max` and `min` that a start passes through: like p-norms of about 4 and 30, then exact.
pub(super) const SOFTNESS: [f64; 3] = [0.04, 0.0005, 0.0];
pub(super) const ROUGH: Effort = Effort { tolerance: 0.05, iterations: 60, confirms: false };

/// A model and its runs, ready to be fitted many times.
pub struct Fitter<'d> {
    pub input: &'d FitInput,
    pub settings: Settings,
    pub program: Program,
    pub monitor: &'d Monitor<'d>,
    /// The priors' coordinates.
    centres: Vec<f64>,
    /// For each noise class that is smaller than another, every coefficient's value in a rough fit to it alone.
    pub(super) alone: BTreeMap<u32, Vec<f64>>,
}

impl<'d> Fitter<'d> {
    /// Fails if the model gives some run no time before any fitting.
    pub fn new(input: &'d FitInput, settings: &Settings, monitor: &'d Monitor) -> Result<Self> {
        Self::with_natural_values(input, settings, monitor, &natural_values(input))
    }

    /// The same for a stack. Each kind gives its own natural values, since their times may be in different units.
    pub fn of_stack(stack: &'d Stack, settings: &Settings, monitor: &'d Monitor) -> Result<Self> {
        let mut natural = stack.input.priors();
        for part in stack.parts.iter().rev() {
            for (source, value) in part.sources.iter().zip(natural_values(&part.input)) {
                if let Source::Fitted(index) = *source {
                    natural[index] = value;
                }
            }
        }
        Self::with_natural_values(&stack.input, settings, monitor, &natural)
    }

    /// The same for a caller that knows the coefficients' natural values, which take a while to find.
    pub fn with_natural_values(
        input: &'d FitInput,
        settings: &Settings,
        monitor: &'d Monitor,
        natural: &[f64],
    ) -> Result<Self> {
        settings.check()?;
        let program = Program::compile(input, natural);
        let centres = program.space.centres();
        let fitter = Self { input, settings: settings.clone(), program, monitor, centres, alone: BTreeMap::new() };
        // Priors of zero may give no time, as long as the first start does.
        if let Err(error) = fitter.predict_all(&input.priors()) {
            fitter.predict_all(&fitter.space().values(&fitter.space().inside())).map_err(|_| error)?;
        }
        Ok(Self { alone: fitter.classes_alone(), ..fitter })
    }

    fn classes_alone(&self) -> BTreeMap<u32, Vec<f64>> {
        if self.input.runs.noise_classes.is_empty() {
            return BTreeMap::new();
        }
        let all = Selection::all(&self.input.runs);
        let mut classes = all.by_noise_class(&self.input.runs);
        let largest = classes.iter().map(|(_, runs)| runs.len()).max();
        classes.retain(|(_, runs)| Some(runs.len()) < largest);
        let alone = |(class, runs): (u32, Cow<Selection>)| {
            let packed =
                self.pack(&runs.sample(runs.affordable(SEARCH_RUNS, &self.input.runs), self.settings.seed), None);
            let starts = [self.space().inside(), self.space().natural_start()];
            let [a, b] = starts.map(|start| self.descend(self.objective(&packed), start, &SOFTNESS, ROUGH));
            (class, self.space().values(&if b.value < a.value { b } else { a }.point))
        };
        parallel::map(classes, alone).into_iter().collect()
    }

    /// The same with each axis's coefficient declared anew. Its prior also sets the axis's scale.
    pub fn redeclared(&self, declare: impl Fn(usize, Coefficient) -> Coefficient) -> Self {
        let mut program = self.program.clone();
        for (index, axis) in program.space.axes.iter_mut().enumerate() {
            let coefficient = Coefficient { prior: axis.prior, ..self.input.coefficients[axis.coefficient].clone() };
            *axis = Axis::new(axis.coefficient, &declare(index, coefficient), axis.natural);
        }
        let centres = program.space.centres();
        Self { settings: self.settings.clone(), program, centres, alone: self.alone.clone(), ..*self }
    }

    pub fn space(&self) -> &Space {
        &self.program.space
    }

    /// Every run's prediction, or the error for the first that has none.
    pub fn predict_all(&self, values: &[f64]) -> Result<Vec<f64>> {
        let input = self.input;
        let predicted = input.runs.evaluate(&self.program.predict, values, input.runs.len(), |run| run).swap_remove(0);
        let faulty = (0..input.runs.len()).into_par_iter().filter(|&run| !self.settings.loss.accepts(predicted[run]));
        let Some(run) = faulty.min_by_key(|&run| input.runs.origin(run)) else { return Ok(predicted) };
        if !input.runs.is_total(run) {
            let place = format!("the row at {}", input.runs.place(run));
            return Err(input.model.blame(&input.coefficients, values, &input.runs.frame, run, &place));
        }
        let total = input.runs.only(&[run]);
        let (rows, place) = (total.every_row(), format!("a row in {}", input.namer().run(run)));
        let row = input.model.predict(values, &rows).into_iter().position(|time| !self.settings.loss.accepts(time));
        Err(input.model.blame(&input.coefficients, values, &rows, row.unwrap_or(0), &place))
    }

    /// The prediction for each selected run.
    pub fn predict(&self, values: &[f64], runs: &Selection) -> Vec<f64> {
        let run = |index: usize| runs.0[index].run as usize;
        self.input.runs.evaluate(&self.program.predict, values, runs.len(), run).swap_remove(0)
    }

    /// For each of the given coefficients, the share of each run's time that it sets: the slope of one logarithm in the
    /// other. With a `softness`, a term's share rises gradually as it comes to win a `max`.
    pub fn shares(
        &self,
        values: &[f64],
        coefficients: &[usize],
        runs: &Selection,
        softness: Option<f64>,
    ) -> Vec<Vec<f64>> {
        let mut lowered = Lowered::new(&self.input.model, &self.input.runs.frame.levels);
        let time = match softness {
            Some(_) => lowered.graph.smoothed(lowered.prediction, lowered.params),
            None => lowered.prediction,
        };
        let (tape, parameters) = (lowered.with_slopes(time, coefficients), [values, softness.as_slice()].concat());
        let mut slopes = self.input.runs.evaluate(&tape, &parameters, runs.len(), |at| runs.0[at].run as usize);
        let times = slopes.remove(0);
        for (slopes, &index) in slopes.iter_mut().zip(coefficients) {
            slopes.iter_mut().zip(&times).for_each(|(slope, time)| *slope = *slope * values[index] / time);
        }
        slopes
    }

    /// The runs laid out for the loss, which has a ranking term if there is a `pair_scale`.
    pub fn pack(&self, runs: &Selection, pair_scale: Option<f64>) -> PackedRuns {
        let pair_scale = pair_scale.filter(|_| loss::may_rank(&self.settings));
        let mut packed = PackedRuns::new(self.input, &self.program, &self.settings, runs, pair_scale);
        for index in 0..packed.classes.len() {
            let class = &packed.classes[index];
            if let Some(values) = self.alone.get(&class.id).filter(|_| packed.classes.len() > 1) {
                let own = self.objective(&packed).loss_of_class(class, values).total() + class.least_loss;
                packed.classes[index].ceiling = CEILING * own / class.spare_share;
            }
        }
        packed
    }

    pub fn objective<'a>(&'a self, packed: &'a PackedRuns) -> Objective<'a> {
        Objective { program: &self.program, packed, settings: &self.settings, centres: &self.centres, softness: 0.0 }
    }

    /// Descends from `start` to the nearest minimum, with the axis `pinned` held where it starts.
    pub fn minimise(&self, objective: Objective, start: Vec<f64>, effort: Effort, pinned: Option<usize>) -> Minimum {
        let mut bounds = self.space().bounds();
        if let Some(axis) = pinned {
            bounds[axis] = (start[axis], start[axis]);
        }
        cliffs::minimise(objective, &bounds, start, effort, self.monitor)
    }

    /// Minimises at each softness in turn, each time from the last minimum: graduated smoothing.
    pub fn descend(&self, objective: Objective, start: Vec<f64>, softness: &[f64], effort: Effort) -> Minimum {
        // Slight smoothing only lets steps pass kinks, and those of a long sum's rows are too small to stop one.
        let least = if self.program.has_long_totals { SOFTNESS[0] } else { 0.0 };
        let stages =
            softness.iter().filter(|&&softness| softness == 0.0 || (self.program.has_kinks && softness >= least));
        stages.fold(Minimum::unevaluated(start), |minimum, &softness| {
            self.minimise(Objective { softness, ..objective }, minimum.point, effort, None)
        })
    }
}
