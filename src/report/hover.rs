//! What a mark says of its run.

use super::plot::shortened;
use super::study::Study;
use crate::runs::names::Namer;
use crate::text::{figure, percent};

/// The characters of a name that the page shows, which bounds its size.
const LONGEST_NAME: usize = 160;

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
        shortened(&self.namer.name(run).unwrap_or_default(), LONGEST_NAME)
    }

    pub fn group(&mut self, run: usize) -> String {
        shortened(&self.namer.group_of(run), LONGEST_NAME)
    }

    /// A run among all others.
    pub fn title(&mut self, run: usize) -> String {
        match (self.name(run), self.group(run)) {
            (name, group) if name.is_empty() || group.is_empty() => name + &group,
            (name, group) => shortened(&format!("{name} ({group})"), LONGEST_NAME),
        }
    }

    /// That, `facts` about the run, and its file and line.
    pub fn about(&mut self, run: usize, facts: &str) -> String {
        format!("{}\n{facts}\n{}", self.title(run), self.study.data.runs().place(run)).trim_start().to_owned()
    }

    /// The facts about one prediction of a run.
    pub fn times(&self, run: usize, predicted: f64) -> String {
        let measured = self.study.data.times()[run];
        format!(
            "measured {}, predicted {} ({})",
            self.study.time(measured),
            figure(predicted),
            signed(predicted / measured)
        )
    }

    pub fn prediction(&mut self, run: usize, predicted: f64) -> String {
        self.about(run, &self.times(run, predicted))
    }
}

/// A ratio of predicted to measured time, as an error.
pub(super) fn signed(ratio: f64) -> String {
    match percent((ratio - 1.0).abs()) {
        size if size == percent(0.0) => size,
        size => format!("{}{size}", if ratio < 1.0 { "-" } else { "+" }),
    }
}
