//! The one learner: it drafts a formula or starts from a card, fits, and corrects.
//!
//! A card and each fold of its validation are made by the same steps. A fold's are given its training runs alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chip_factors::with_chip_factors;
use super::correct::carry;
use super::correct::learn::{Subject, learn};
use super::draft::formula::draft;
use super::fit::fitter::Fitter;
use super::start;
use super::start::{Start, StartTimes};
use crate::correction::factor::Factor;
use crate::engine::tape::Tape;
use crate::error::Result;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::file::CoefficientOverride;
use crate::model::frame::{Frame, Level};
use crate::model::lower::Lowered;
use crate::progress::Monitor;
use crate::runs::fit_input::FitInput;
use crate::runs::joint::sharing::KindOfRuns;
use crate::runs::joint::stack::Stack;
use crate::runs::outline::Outline;
use crate::runs::run_set::RunSet;
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::validation::cross_validation::Subset;

/// All that decides a predictor, beside its runs.
#[derive(Clone, Copy)]
pub struct Learner<'l> {
    /// Where the formula is to be drafted.
    pub outline: Option<&'l Outline>,
    /// A manifest's `[coefficients]` and `[fix]`.
    pub overrides: &'l BTreeMap<String, CoefficientOverride>,
    pub fixes: &'l BTreeMap<String, f64>,
    /// The columns that a correction may read beside the formula's.
    pub further: &'l [String],
    pub start: Option<&'l Start>,
    /// The kinds of runs that are fitted with these: those before them, and those after.
    pub other_kinds: [&'l [KindOfRuns]; 2],
    pub settings: &'l Settings,
    pub monitor: &'l Monitor<'l>,
}

/// Runs to learn from.
pub struct Training {
    pub input: Arc<FitInput>,
    /// What the starting card predicts for each; empty without one, or if it cannot price them.
    pub by_start: Vec<StartTimes>,
}

impl Subset for Training {
    fn only(&self, runs: &[usize]) -> Self {
        let by_start = runs.iter().filter_map(|&run| self.by_start.get(run).copied()).collect();
        Self { input: self.input.only(runs).into(), by_start }
    }
}

/// What a fold has learned.
pub struct Learned {
    model: Model,
    levels: Vec<Vec<Level>>,
    pub values: Vec<f64>,
    /// The coefficients before the fit, and those of a fit with no ranking term.
    pub priors: Vec<f64>,
    pub error_only: Vec<f64>,
    factor: Option<Factor>,
}

impl Learner<'_> {
    /// Learns for a validation, in which a starting card cannot vouch for runs that it may have seen.
    pub fn learn(&self, training: &Training) -> Result<Learned> {
        let start = self.start.filter(|start| !start.may_have_seen(&training.by_start, &training.input.runs.times));
        let learner = Self { start, ..*self };
        let (input, _) = learner.formula(training)?;
        let ([before, after], own) =
            (self.other_kinds, KindOfRuns { name: input.model.name().to_owned(), input: input.clone() });
        let stack = Stack::new(&[before, &[own], after].concat())?;
        let (fitter, all) = (Fitter::of_stack(&stack, self.settings, self.monitor)?, Selection::all(&stack.input.runs));
        let (fit, part) = (fitter.fit(&all), &stack.parts[before.len()]);
        let values = part.values(&fit.values);
        let correction = || learner.correction(&input, &values, &Selection::all(&input.runs), &training.by_start);
        let factor = self.settings.correct.then(correction).flatten();
        self.monitor.step();
        Ok(Learned {
            model: input.model.clone(),
            levels: input.runs.frame.levels.clone(),
            priors: input.priors(),
            error_only: part.values(&fitter.error_only(&fit, &all)),
            values,
            factor,
        })
    }

    /// The formula to fit, and the coefficients whose priors it took from the starting card.
    pub fn formula(&self, training: &Training) -> Result<(Arc<FitInput>, Vec<String>)> {
        let (shared, taken) = self.shared_formula(training)?;
        // A draft's terms are no constants of a chip, and its correction differs by chip.
        let is_corrected_draft = self.settings.correct && self.outline.is_some();
        Ok((if is_corrected_draft { shared } else { with_chip_factors(shared, self.settings, self.monitor)? }, taken))
    }

    /// The same before any coefficient differs by chip. It takes no priors if quick fits with and without them show that the runs
    /// contradict them.
    fn shared_formula(&self, training: &Training) -> Result<(Arc<FitInput>, Vec<String>)> {
        let own = || match self.outline {
            Some(outline) => self.with_draft(draft(outline, &training.input)?, &training.input).map(Arc::new),
            None => Ok(training.input.clone()),
        };
        let Some((start, (warm, taken))) =
            self.start.and_then(|start| Some((start, self.started(start, &training.input)?)))
        else {
            return Ok((own()?, Vec::new()));
        };
        // A draft is only a part of its card, and may lose to one that follows a few runs closely.
        if self.outline.is_some() && start::explains_most(&training.by_start, &warm.runs.times) {
            return Ok((warm.into(), taken));
        }
        let own = own()?;
        let is_contradicted =
            start.is_contradicted([&warm, &own], self.outline.is_some(), self.settings, self.monitor)?;
        Ok(if is_contradicted { (own, Vec::new()) } else { (warm.into(), taken) })
    }

    /// The starting card's draft, or else its constants as priors; `None` if it has nothing for these runs.
    fn started(&self, start: &Start, input: &FitInput) -> Option<(FitInput, Vec<String>)> {
        if let Some(outline) = self.outline {
            let (constant, terms) = start.draft.as_ref()?;
            let (model, blank) = (outline.model(*constant, terms).ok()?, outline.constant().ok()?);
            let names = model.file.coefficients.keys().cloned().collect();
            let has_same_columns =
                model.columns.iter().map(|own| &own.kind).eq(blank.columns.iter().map(|own| &own.kind));
            return has_same_columns.then(|| Some((self.with_draft(model, input).ok()?, names)))?;
        }
        let mut runs = input.runs.clone();
        // The card may know a level that the new runs lack.
        start.names.iter().for_each(|name| input.model.add_level_of(name, &mut runs.frame.levels));
        let mut warm = FitInput::new(input.model.clone(), runs, self.overrides, self.fixes).ok()?;
        let taken = start.lend_priors(&mut warm.coefficients, self.overrides);
        (!taken.is_empty()).then_some((warm, taken))
    }

    /// The runs of `input` with a drafted model. It may be shorter than the one whose coefficients the manifest names.
    fn with_draft(&self, drafted: Model, input: &FitInput) -> Result<FitInput> {
        let read = input.model.columns.iter().filter(|column| column.kind != ColumnKind::Key);
        let drafted = drafted.with_chip(input.model.file.chip.as_deref())?;
        let model = drafted.with_columns(read.map(|column| (column.name.as_str(), column.has_levels())));
        let (mut overrides, mut fixes) = (self.overrides.clone(), self.fixes.clone());
        overrides.retain(|name, _| model.coefficient_name(name).is_some());
        fixes.retain(|name, _| model.coefficient_name(name).is_some());
        FitInput::new(model, input.runs.clone(), &overrides, &fixes)
    }

    /// The factor on a fitted formula that some runs show; `None` if they are too few, or do not differ.
    pub fn correction(
        &self,
        input: &FitInput,
        values: &[f64],
        runs: &Selection,
        by_start: &[StartTimes],
    ) -> Option<Factor> {
        let further: Vec<_> = self.further.iter().filter_map(|name| input.model.column(name)).collect();
        let subject = Subject { model: &input.model, coefficients: values, runs: &input.runs, further: &further };
        let carried = self.start.and_then(|start| carry::weighted(start.factor.as_ref()?, by_start, &subject, runs));
        learn(&subject, runs, carried, self.settings, self.monitor)
    }
}

impl Learned {
    /// The formula's time for some of the runs, at one of its sets of coefficients.
    pub fn formula(&self, values: &[f64], all: &RunSet, runs: &[usize]) -> Vec<f64> {
        let lowered = Lowered::new(&self.model, &self.levels);
        let tape = Tape::compile(&lowered.graph, &[lowered.prediction]);
        all.evaluate(&tape, values, runs.len(), |at| runs[at]).swap_remove(0)
    }

    /// The time of some rows of a frame at the fitted ones, times any correction.
    pub fn corrected(&self, frame: &Frame, rows: &[usize]) -> Vec<f64> {
        let (frame, all) =
            (Frame { levels: self.levels.clone(), ..frame.of_rows(rows) }, Vec::from_iter(0..rows.len()));
        let mut times = self.model.predict(&self.values, &frame);
        let applied = self.factor.iter().flat_map(|factor| factor.of_rows(&self.model, &self.values, &frame, &all));
        times.iter_mut().zip(applied).for_each(|(time, row)| *time *= row.factor);
        times
    }
}
