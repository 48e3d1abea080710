//! Stacks several kinds of runs and their counters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::formula;
use super::part::{Part, Source};
use super::rows::{self, Observation};
use super::sharing::{Family, KindOfRuns, families, family_of};
use crate::error::{Error, Result};
use crate::model::coefficient::Coefficient;
use crate::model::coefficient_name::CoefficientName;
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::label;
use crate::model::lower::Lowered;
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;

/// Two values of an expression that differ by under this share are the same but for rounding.
const ROUNDING: f64 = 1e-9;

pub struct Stack {
    /// What the fitter takes.
    pub input: Arc<FitInput>,
    /// One for each kind.
    pub parts: Vec<Part>,
    /// One for each row; empty where the stack is just one kind's times.
    rows: Vec<Observation>,
}

impl Stack {
    pub fn new(kinds: &[KindOfRuns]) -> Result<Self> {
        if let [KindOfRuns { name, input }] = kinds
            && input.runs.counters.is_empty()
        {
            let part = Part {
                name: name.clone(),
                input: input.clone(),
                rows: 0..input.runs.len(),
                sources: (0..input.coefficients.len()).map(Source::Fitted).collect(),
                names: input.coefficients.iter().map(|own| own.name.clone()).collect(),
                kind: None,
            };
            return Ok(Self { input: input.clone(), parts: vec![part], rows: Vec::new() });
        }
        let (families, rows) = (families(kinds)?, rows::observations(kinds));
        let (mut outputs, mut choices) = (Vec::new(), Vec::new());
        for same in rows.chunk_by(|a, b| (a.kind, a.counter) == (b.kind, b.counter)) {
            let Observation { kind, counter, .. } = same[0];
            choices.extend(std::iter::repeat_n(outputs.len() as f64, same.len()));
            outputs.push((kind, counter.map(|counter| kinds[kind].input.runs.counters[counter].term.as_str())));
        }
        let model = formula::model(kinds, &families, &outputs)?;
        let frame = rows::frame(kinds, &families, &rows, choices);
        let mut coefficients = model.coefficients(&frame.levels)?;
        let part = |kind: usize| part(kinds, kind, &families, (&model, &frame, &rows), &coefficients);
        let parts: Vec<_> = (0..kinds.len()).map(part).collect();
        declare(&mut coefficients, &parts)?;
        let input = Arc::new(FitInput { model, coefficients, runs: rows::run_set(kinds, &rows, frame) });
        parts.iter().try_for_each(|part| check_derived(part, &input))?;
        Ok(Self { input, parts, rows })
    }

    /// Whether it is just one kind's times, with that kind's own model.
    pub fn is_plain(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn observation(&self, row: usize) -> Observation {
        self.rows.get(row).copied().unwrap_or(Observation { kind: 0, run: row, counter: None })
    }

    /// The rows whose observations pass a test.
    pub fn select(&self, rows: &Selection, keep: impl Fn(Observation) -> bool) -> Selection {
        rows.filter(|member| keep(self.observation(member.run as usize)))
    }

    /// The rows of each table that has a noise level of its own, with their counters. A resample draws from each apart.
    pub fn strata(&self, rows: &Selection) -> Vec<Selection> {
        let mut strata = BTreeMap::<_, Selection>::new();
        for &member in &rows.0 {
            let Observation { kind, run, .. } = self.observation(member.run as usize);
            strata.entry((kind, self.parts[kind].input.runs.noise_class(run))).or_default().0.push(member);
        }
        strata.into_values().collect()
    }

    /// What the rows of one noise class are, in words.
    pub fn describe(&self, class: &Selection) -> String {
        let Observation { kind, run, counter } = self.observation(class.0[0].run as usize);
        let Part { name, input, .. } = &self.parts[kind];
        let what = counter
            .map_or("the times".to_owned(), |index| format!("the counts of `{}`", input.runs.counters[index].column));
        match input.runs.noise_classes.is_empty() {
            true if self.parts.len() == 1 => what,
            true => format!("{what} of `{name}`"),
            false => format!("{what} in {}", input.runs.names.table(input.runs.origin(run))),
        }
    }
}

fn part(
    kinds: &[KindOfRuns],
    kind: usize,
    families: &[Family],
    (model, frame, rows): (&Model, &Frame, &[Observation]),
    stacked: &[Coefficient],
) -> Part {
    let KindOfRuns { name, input } = kinds[kind].clone();
    let rows = rows.partition_point(|row| row.kind < kind)..rows.partition_point(|row| row.kind <= kind);
    let first_column: usize = kinds[..kind].iter().map(|earlier| earlier.input.model.columns.len()).sum();
    let (mut sources, mut names) = (Vec::new(), Vec::new());
    for own in input.coefficients.chunk_by(|a, b| a.name.family == b.name.family) {
        let index = input.model.file.coefficients.get_index_of(&own[0].name.family).expect("it is declared");
        let family = family_of(families, (kind, index));
        let first = names.len();
        names.extend(own.iter().map(|own| CoefficientName { family: family.name.clone(), ..own.name.clone() }));
        let Some(term) = model.term(&family.name) else {
            let place = |name: &CoefficientName| {
                let exact = stacked.iter().position(|other| other.name == *name);
                exact
                    .or_else(|| stacked.iter().position(|other| other.name.matches(name)))
                    .expect("every level is listed")
            };
            sources.extend(names[first..].iter().map(|name| Source::Fitted(place(name))));
            continue;
        };
        let mut lowered = Lowered::new(model, &frame.levels);
        let tape = Arc::new(lowered.with_slopes(lowered.terms[term], &Vec::from_iter(0..stacked.len())));
        let codes = input.model.split_index(index).map(|split| input.model.level_codes(split, &input.runs.frame));
        for (level, coefficient) in own.iter().enumerate() {
            let run = codes.as_ref().map_or(Some(0), |codes| codes.iter().position(|&code| code == level as f64));
            let mut row = frame.of_rows(&[rows.start + run.unwrap_or(0)]).values;
            let is_run = |&column: &usize| {
                kinds.iter().any(|other| {
                    has_level(&other.input, &input.model.columns[column].name, &input.runs.frame.levels[column][level])
                })
            };
            let column = input.model.split_column(index).filter(is_run);
            column.inspect(|column| row[first_column + column][0] = level as f64);
            sources.push(match run.or(column) {
                Some(_) => Source::Derived { tape: tape.clone(), row },
                None => Source::Prior(coefficient.prior),
            });
        }
    }
    Part { name, input, rows, sources, names, kind: Some(kind) }
}

fn has_level(FitInput { model, runs, .. }: &FitInput, column: &str, level: &[u8]) -> bool {
    model.column(column).is_some_and(|column| {
        let code = runs.frame.levels[column].iter().position(|own| label::is_same(own, level));
        code.is_some_and(|code| runs.frame.values[column].contains(&(code as f64)))
    })
}

/// A shared coefficient has the first kind's prior, every kind's bounds, and the value at which any kind fixes it.
fn declare(stacked: &mut [Coefficient], parts: &[Part]) -> Result<()> {
    let mut is_declared = vec![false; stacked.len()];
    for (source, own) in parts.iter().flat_map(|part| part.sources.iter().zip(&part.input.coefficients)) {
        let &Source::Fitted(index) = source else { continue };
        let shared = &mut stacked[index];
        if !std::mem::replace(&mut is_declared[index], true) {
            *shared = Coefficient { name: shared.name.clone(), ..own.clone() };
        }
        (shared.min, shared.max, shared.fixed) =
            (shared.min.max(own.min), shared.max.min(own.max), shared.fixed.or(own.fixed));
        shared.prior = shared.prior.max(shared.min).min(shared.max);
        if !(shared.min..=shared.max).contains(&shared.start())
            || own.fixed.is_some_and(|fixed| fixed != shared.start())
        {
            return Err(Error::usage(format!(
                "no value of `{}` meets the bounds and fixed values of every kind of runs",
                own.name
            ))
            .with_remedy("Correct one of them. If it is two things, rename one or give it `shared = false`."));
        }
        shared.fixed = shared.fixed.or((shared.min == shared.max).then_some(shared.min));
    }
    Ok(())
}

/// A kind's card has one value for each coefficient, so its expression may not vary from row to row.
fn check_derived(part: &Part, stacked: &FitInput) -> Result<()> {
    if part.sources.iter().all(|source| matches!(source, Source::Fitted(_))) {
        return Ok(());
    }
    let (own, priors) = (&part.input, stacked.priors());
    let in_stack = stacked
        .model
        .predict(&priors, &stacked.runs.frame.of_rows(&Vec::from_iter(part.rows.clone().take(own.runs.len()))));
    let by_card = own.model.predict(&part.values(&priors), &own.runs.frame);
    match in_stack.iter().zip(by_card).position(|(a, b)| (a / b - 1.0).abs() > ROUNDING) {
        Some(run) => {
            Err(Error::model(format!("a `shared` expression has another value for the row at {}", own.runs.place(run)))
                .in_file(own.model.origin())
                .with_remedy("It may read only coefficients, columns that have one value, and what its `per` names."))
        }
        None => Ok(()),
    }
}
