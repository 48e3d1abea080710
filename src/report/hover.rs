//! What a mark says of its run.

use super::plot::shortened;
use super::prediction::Prediction;
use super::study::Study;
use crate::runs::names::Namer;
use crate::text::{figure, percent};

/// The bytes that a name may take in the page, which bounds its size.
const NAME_BYTES: usize = 160;
/// Markup is written as an entity of up to this many: `&quot;`.
const ENTITY_BYTES: usize = 6;

pub(super) fn fitted(name: &str) -> String {
    let sizes = name.chars().map(|c| if "&<>\"".contains(c) { ENTITY_BYTES } else { c.len_utf8() });
    let totals = sizes.scan(0, |total, size| {
        *total += size;
        Some(*total)
    });
    shortened(name, totals.take_while(|&total| total <= NAME_BYTES).count().max(1))
}

/// Names many runs; make one for each plot.
pub(super) struct Hovers<'s> {
    study: &'s Study<'s>,
    namer: Namer<'s>,
}

impl<'s> Hovers<'s> {
    pub fn new(study: &'s Study) -> Self {
        Self { study, namer: study.data.input.namer() }
    }

    /// A run among its alternatives.
    pub fn name(&mut self, run: usize) -> String {
        fitted(&self.namer.name(run).unwrap_or_default())
    }

    pub fn group(&mut self, run: usize) -> String {
        fitted(&self.namer.group_of(run))
    }

    /// A run among all others.
    pub fn title(&mut self, run: usize) -> String {
        match (self.name(run), self.group(run)) {
            (name, group) if name.is_empty() || group.is_empty() => name + &group,
            (name, group) => fitted(&format!("{name} ({group})")),
        }
    }

    /// That, `facts` about the run, and its file and line.
    pub fn about(&mut self, run: usize, facts: &str) -> String {
        format!("{}\n{facts}\n{}", self.title(run), self.study.data.runs().place(run)).trim_start().to_owned()
    }

    /// The facts about one prediction of a run.
    pub fn times(&self, run: usize, by: Prediction) -> String {
        let study = self.study;
        let (measured, predicted) = (study.time(study.data.times()[run]), figure(study.predicted(by)[run]));
        format!("measured {measured}, predicted {} {predicted} ({})", by.whose(), signed(study.error(run, by)))
    }

    pub fn prediction(&mut self, run: usize, by: Prediction) -> String {
        self.about(run, &self.times(run, by))
    }
}

/// An error with its sign.
pub(super) fn signed(error: f64) -> String {
    match percent(error.abs()) {
        size if size == percent(0.0) => size,
        size => format!("{}{size}", if error < 0.0 { "-" } else { "+" }),
    }
}
