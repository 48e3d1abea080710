//! Distinct runs as numbers, each with the input rows that it came from.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::dropped::Dropped;
use super::labels::RowNames;
use super::origin::{Origin, Repeat};
use super::totals::Totals;
use crate::engine::tape::Tape;
use crate::model::frame::Frame;
use crate::parallel;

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
    pub totals: Option<Totals>,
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

    /// The runs that are one row each. They come before any totals.
    pub fn single_count(&self) -> usize {
        self.totals.as_ref().map_or(self.len(), |totals| totals.first)
    }

    pub fn is_total(&self, run: usize) -> bool {
        run >= self.single_count()
    }

    /// The columns that [`RunSet::rows`] are in.
    pub fn row_values(&self) -> &[Vec<f64>] {
        self.totals.as_ref().map_or(&self.frame.values, |totals| &totals.frame.values)
    }

    /// The rows that a run is the sum of.
    pub fn rows(&self, run: usize) -> Range<usize> {
        let range = self.totals.as_ref().map(|totals| &totals.rows[run]);
        range.map_or(run..run + 1, |range| range.start as usize..range.end as usize)
    }

    /// How many times a row counts in its run.
    pub fn weight(&self, row: usize) -> f64 {
        self.totals.as_ref().map_or(1.0, |totals| totals.weights[row])
    }

    /// The rows of all the runs, as one frame.
    pub fn every_row(&self) -> Cow<'_, Frame> {
        let Some(totals) = &self.totals else { return Cow::Borrowed(&self.frame) };
        let rows: Vec<_> = (0..self.len()).flat_map(|run| self.rows(run)).collect();
        if rows.len() == totals.frame.rows && totals.frame.levels == self.frame.levels {
            return Cow::Borrowed(&totals.frame);
        }
        Cow::Owned(Frame { levels: self.frame.levels.clone(), ..totals.frame.of_rows(&rows) })
    }

    /// Each run's weighted sum of a figure that is given for [`RunSet::every_row`].
    pub fn sums(&self, by_row: Vec<f64>) -> Vec<f64> {
        if self.totals.is_none() {
            return by_row;
        }
        let mut by_row = by_row.into_iter();
        let sum = |run: usize| self.rows(run).zip(&mut by_row).map(|(row, value)| self.weight(row) * value).sum();
        (0..self.len()).map(sum).collect()
    }

    /// A tape's outputs for `count` runs, as columns. A total's are the weighted sums of its rows'.
    pub fn evaluate(
        &self,
        tape: &Tape,
        params: &[f64],
        count: usize,
        run: impl Fn(usize) -> usize + Sync,
    ) -> Vec<Vec<f64>> {
        let mut outputs = tape.evaluate(params, &self.frame.values, count, &run);
        let Some(totals) = &self.totals else { return outputs };
        let sums_at = |&at: &usize| -> Vec<f64> {
            let rows = self.rows(run(at));
            let weighted =
                |values: &Vec<f64>| values.iter().zip(&totals.weights[rows.clone()]).map(|(a, b)| a * b).sum();
            tape.evaluate(params, &totals.frame.values, rows.len(), |index| rows.start + index)
                .iter()
                .map(weighted)
                .collect()
        };
        let places: Vec<_> = (0..count).filter(|&at| self.is_total(run(at))).collect();
        for (&at, sums) in places.iter().zip(parallel::map(&places, sums_at)) {
            outputs.iter_mut().zip(sums).for_each(|(output, sum)| output[at] = sum);
        }
        outputs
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
            totals: self.totals.as_ref().map(|totals| totals.only(runs)),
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
