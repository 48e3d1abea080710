//! The rows of a stack: one for each run's time, and one for each of its counters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::sharing::{Family, KindOfRuns};
use crate::model::frame::{Frame, Level};
use crate::model::label;
use crate::runs::labels::{KeyReader, RowNames};
use crate::runs::origin::{Origin, Repeat};
use crate::runs::run_set::RunSet;

/// What one row of a stack observes.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub kind: usize,
    /// Which of that kind's runs.
    pub run: usize,
    /// Which of its counters; `None` for its time.
    pub counter: Option<usize>,
}

/// Each kind's times, and then its counters. A counter is passed over where it or its term is zero, since it has no ratio there.
pub(super) fn observations(kinds: &[KindOfRuns]) -> Vec<Observation> {
    let mut all = Vec::new();
    for (kind, KindOfRuns { input, .. }) in kinds.iter().enumerate() {
        all.extend((0..input.runs.len()).map(|run| Observation { kind, run, counter: None }));
        // A prior of zero must not hide a term.
        let some_values = Vec::from_iter(input.coefficients.iter().map(|own| match own.start() {
            0.0 if own.fixed.is_none() => own.max.min(1.0) / 2.0,
            value => value,
        }));
        for (index, counter) in input.runs.counters.iter().enumerate() {
            let term = &input.model.terms[input.model.term(&counter.term).expect("checked as the counter is read")];
            let expected = input.model.evaluate(&term.formula.expr, &some_values, &input.runs.frame);
            let runs = (0..input.runs.len()).filter(|&run| counter.values[run] > 0.0 && expected[run] > 0.0);
            all.extend(runs.map(|run| Observation { kind, run, counter: Some(index) }));
        }
    }
    all
}

/// The columns that `formula::model` declares. A row has other kinds' columns too, from one of their runs, so that every
/// formula is finite in it.
pub(super) fn frame(kinds: &[KindOfRuns], families: &[Family], rows: &[Observation], outputs: Vec<f64>) -> Frame {
    let mut frame = Frame { values: Vec::new(), levels: Vec::new(), rows: rows.len() };
    for KindOfRuns { input, .. } in kinds {
        let (own, count) = (&input.runs.frame, input.model.columns.len());
        frame
            .values
            .extend(own.values.iter().map(|values| rows.iter().map(|row| values[row.run % own.rows]).collect()));
        frame.levels.extend_from_slice(&own.levels[..count]);
    }
    for family in families.iter().filter(|family| family.expression.is_none()) {
        let (mut levels, mut codes) = (Vec::<Level>::new(), vec![0.0; rows.len()]);
        let splits =
            family.members.iter().filter_map(|&(kind, at)| Some((kind, kinds[kind].input.model.split_index(at)?)));
        for (kind, split) in splits {
            let (model, own) = (&kinds[kind].input.model, &kinds[kind].input.runs.frame);
            // A kind's own levels stay apart, however alike they look.
            let earlier = levels.len();
            let code_of = |level: &Level| {
                levels[..earlier].iter().position(|known| label::is_same(known, level)).unwrap_or_else(|| {
                    levels.push(level.clone());
                    levels.len() - 1
                })
            };
            let (recoded, own_codes) =
                (Vec::from_iter(own.levels[split].iter().map(code_of)), model.level_codes(split, own));
            for (code, row) in codes.iter_mut().zip(rows).filter(|(_, row)| row.kind == kind) {
                *code = recoded[own_codes[row.run] as usize] as f64;
            }
        }
        if !levels.is_empty() {
            frame.values.push(codes);
            frame.levels.push(levels);
        }
    }
    frame.values.push(outputs);
    frame.levels.push(Vec::new());
    frame
}

/// Times keep their groups. A counter ranks nothing, and belongs to its run's problem.
pub(super) fn run_set(kinds: &[KindOfRuns], rows: &[Observation], frame: Frame) -> RunSet {
    let names = Arc::new(NamesByKind(kinds.iter().map(|kind| kind.input.runs.names.clone()).collect()));
    let mut stacked = RunSet { frame, names, ..kinds[0].input.runs.only(&[]) };
    (stacked.group_starts, stacked.counters) = (Vec::new(), Vec::new());
    let (mut problems, mut classes, mut last_group) = (BTreeMap::new(), BTreeMap::new(), None);
    for (&Observation { kind, run, counter }, row) in rows.iter().zip(0..) {
        let own = &kinds[kind].input.runs;
        let group = own.group_of(run);
        if counter.is_some() || last_group.replace((kind, group)) != Some((kind, group)) {
            let next = problems.len() as u32;
            stacked.problems.push(*problems.entry((kind, own.problems[group])).or_insert(next));
            stacked.group_starts.push(row);
        }
        let next = classes.len() as u32;
        stacked.noise_classes.push(*classes.entry((kind, own.noise_class(run), counter)).or_insert(next));
        let value = counter.map(|counter| own.counters[counter].values[run]);
        stacked.times.push(value.unwrap_or(own.times[run]));
        let first = stacked.repeats.len() as u32;
        stacked.repeats.extend(own.repeats(run).iter().take(if value.is_some() { 1 } else { usize::MAX }).map(
            |repeat| {
                let table = repeat.origin.table * kinds.len() as u32 + kind as u32;
                Repeat { time: value.unwrap_or(repeat.time), origin: Origin { table, ..repeat.origin } }
            },
        ));
        stacked.repeat_ranges.push(first..stacked.repeats.len() as u32);
    }
    stacked.group_starts.push(rows.len() as u32);
    stacked
}

/// An origin's `table` is its own times the number of kinds, plus its kind.
#[derive(Debug)]
struct NamesByKind(Vec<Arc<dyn RowNames>>);

impl RowNames for NamesByKind {
    fn place(&self, origin: Origin) -> String {
        let kinds = self.0.len() as u32;
        self.0[(origin.table % kinds) as usize].place(Origin { table: origin.table / kinds, ..origin })
    }

    /// A stack has no key columns.
    fn key_reader(&self) -> KeyReader<'_> {
        Box::new(|_, _| String::new())
    }
}
