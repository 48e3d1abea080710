//! Distinct runs as numbers, each with the input rows that it came from.

use std::ops::Range;
use std::sync::Arc;

use super::dropped::Dropped;
use super::labels::RowNames;
use super::origin::{Origin, Repeat};
use crate::model::frame::Frame;

/// Runs with failures dropped and repeats merged.
///
/// They are in an order of their own, which no input's order affects: a group at a time, fastest first.
#[derive(Clone, Debug)]
pub struct RunSet {
    pub frame: Frame,
    /// The median of each run's repeats.
    pub times: Vec<f64>,
    /// Where each group starts, and the last ends. Without groups, each run is one.
    pub(super) group_starts: Vec<u32>,
    /// The problem of each group, numbered from 0.
    pub problems: Vec<u32>,
    pub(super) repeats: Vec<Repeat>,
    /// Each run's part of `repeats`.
    pub(super) repeat_ranges: Vec<Range<u32>>,
    pub counters: Vec<Counter>,
    /// For each run, a number that it shares with those of the same noise level; empty where all have one.
    pub noise_classes: Vec<u32>,
    pub dropped: Dropped,
    pub digest: String,
    pub names: Arc<dyn RowNames>,
}

/// A further measured column, which should equal a term of the model.
#[derive(Clone, Debug)]
pub struct Counter {
    pub column: String,
    pub term: String,
    /// The median of each run's repeats; NaN where none has it.
    pub values: Vec<f64>,
}

impl RunSet {
    pub fn noise_class(&self, run: usize) -> u32 {
        self.noise_classes.get(run).copied().unwrap_or(0)
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// The rows that have a time, with every repeat counted.
    pub fn rows_timed(&self) -> usize {
        self.repeats.len()
    }

    pub fn group_count(&self) -> usize {
        self.problems.len()
    }

    pub fn group(&self, group: usize) -> Range<usize> {
        self.group_starts[group] as usize..self.group_starts[group + 1] as usize
    }

    pub fn group_of(&self, run: usize) -> usize {
        self.group_starts.partition_point(|&start| start as usize <= run) - 1
    }

    pub fn problem_count(&self) -> usize {
        self.problems.iter().max().map_or(0, |&last| last as usize + 1)
    }

    /// A run's measurements, fastest first.
    pub fn repeats(&self, run: usize) -> &[Repeat] {
        let Range { start, end } = self.repeat_ranges[run];
        &self.repeats[start as usize..end as usize]
    }

    /// A run's fastest measurement and its slowest.
    pub fn extreme_repeats(&self, run: usize) -> [Repeat; 2] {
        let repeats = self.repeats(run);
        [repeats[0], repeats[repeats.len() - 1]]
    }

    /// The least and greatest time of some runs.
    pub fn time_range(&self, runs: &[usize]) -> (f64, f64) {
        runs.iter()
            .map(|&run| self.times[run])
            .fold((f64::INFINITY, 0.0), |(least, most), time| (least.min(time), most.max(time)))
    }

    /// Adds to the times of some runs, which must be whole groups.
    pub fn shift_times(&mut self, runs: Range<usize>, shift: f64) {
        for run in runs {
            let Range { start, end } = self.repeat_ranges[run];
            self.times[run] += shift;
            self.repeats[start as usize..end as usize].iter_mut().for_each(|repeat| repeat.time += shift);
        }
    }

    /// The row that stands for a run in messages.
    pub fn origin(&self, run: usize) -> Origin {
        self.repeats(run)[0].origin
    }

    /// The file and line of that row.
    pub fn place(&self, run: usize) -> String {
        self.names.place(self.origin(run))
    }

    /// The given runs alone, which are in ascending order. It keeps the whole set's digest and problem numbers.
    pub fn only(&self, runs: &[usize]) -> Self {
        let of_runs = |Counter { column, term, values }: &Counter| Counter {
            column: column.clone(),
            term: term.clone(),
            values: runs.iter().map(|&run| values[run]).collect(),
        };
        let mut kept = Self {
            frame: self.frame.of_rows(runs),
            times: runs.iter().map(|&run| self.times[run]).collect(),
            group_starts: vec![0],
            problems: Vec::new(),
            repeats: Vec::new(),
            repeat_ranges: Vec::new(),
            counters: self.counters.iter().map(of_runs).collect(),
            noise_classes: runs.iter().filter_map(|&run| self.noise_classes.get(run).copied()).collect(),
            dropped: self.dropped.clone(),
            digest: self.digest.clone(),
            names: self.names.clone(),
        };
        for group in runs.chunk_by(|&a, &b| self.group_of(a) == self.group_of(b)) {
            for &run in group {
                let first = kept.repeats.len() as u32;
                kept.repeats.extend(self.repeats(run));
                kept.repeat_ranges.push(first..kept.repeats.len() as u32);
            }
            kept.problems.push(self.problems[self.group_of(group[0])]);
            kept.group_starts.push(kept.repeat_ranges.len() as u32);
        }
        kept
    }
}
