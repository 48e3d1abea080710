//! Selected runs laid out for the loss: in blocks, with the rows' own arithmetic done.
//!
//! Pairs are formed within *panels* of at most [`PANEL`] runs. A small group is one panel. A larger
//! one is sorted by time and split into `k` panels that each take every `k`-th run. So each panel spans
//! the group's whole range, its pairs are a fair sample of all the group's, and the work stays linear.

use rayon::prelude::*;

use super::logarithm::ln;
use super::program::Program;
use super::selection::Selection;
use crate::engine::vector::{Block, LANES, Machine};
use crate::runs::fit_input::FitInput;

pub(super) const PANEL: usize = 16;
/// Runs in one parallel job. Jobs are summed in order, so the thread count changes no bit.
const JOB_RUNS: usize = 4096;

/// What the loss needs of a block's runs, beside the tape's inputs.
pub(super) struct Targets {
    pub time: Block,
    pub log_time: Block,
    /// Lanes past this repeat the last run, and count for nothing.
    pub length: usize,
    pub panels: Vec<Panel>,
}

#[derive(Clone, Copy)]
pub(super) struct Panel {
    pub start: usize,
    pub length: usize,
    /// One over the number of untied pairs in the group's panels, so that groups weigh the same.
    pub weight: f64,
}

#[derive(Default)]
pub(super) struct Job {
    pub inputs: Vec<Block>,
    pub targets: Vec<Targets>,
}

pub(crate) struct PackedRuns {
    pub(super) jobs: Vec<Job>,
    pub runs: usize,
    /// The groups that have an untied pair.
    pub(super) ranked_groups: usize,
    /// The log ratio within which two times tie.
    pub(super) tie: f64,
    pub(super) mean_square_time: f64,
}

/// The members `first`, `first + step`, ... of a selection.
#[derive(Clone, Copy)]
struct StridedRange {
    first: usize,
    step: usize,
    length: usize,
    /// Its [`Panel::weight`], or 0 where it has no pairs.
    weight: f64,
}

impl PackedRuns {
    /// With a `tie`, runs are laid out to be ranked too.
    pub fn new(input: &FitInput, program: &Program, runs: &Selection, tie: Option<f64>) -> Self {
        let time = |member: usize| input.runs.times[runs.0[member].run as usize];
        let (ranges, ranked_groups) = match tie {
            Some(tie) => partition_groups(runs, &time, tie),
            None => {
                let range = |first| StridedRange { first, step: 1, length: LANES.min(runs.len() - first), weight: 0.0 };
                ((0..runs.len()).step_by(LANES).map(range).collect(), 0)
            }
        };
        let ranges_in_job = (JOB_RUNS * ranges.len()).div_ceil(runs.len().max(1)).max(1);
        let jobs: Vec<_> =
            ranges.par_chunks(ranges_in_job).map(|ranges| Job::new(input, program, runs, ranges)).collect();
        let squares = jobs
            .iter()
            .flat_map(|job| &job.targets)
            .map(|targets| targets.time[..targets.length].iter().map(|time| time * time).sum::<f64>());
        let mean_square_time = squares.sum::<f64>() / runs.len() as f64;
        Self { jobs, runs: runs.len(), ranked_groups, tie: libm::log1p(tie.unwrap_or(0.0)), mean_square_time }
    }
}

/// The panels of every group, and the number of groups that can be ranked.
fn partition_groups(runs: &Selection, time: &impl Fn(usize) -> f64, tie: f64) -> (Vec<StridedRange>, usize) {
    let mut ranges = Vec::new();
    let (mut start, mut ranked_groups) = (0, 0);
    for group in runs.groups() {
        let step = group.len().div_ceil(PANEL);
        let mut pairs = 0;
        for offset in 0..step {
            let (first, length) = (start + offset, (group.len() - offset).div_ceil(step));
            let mut faster = 0;
            for slower in 0..length {
                while time(first + faster * step) * (1.0 + tie) < time(first + slower * step) {
                    faster += 1;
                }
                pairs += faster;
            }
            ranges.push(StridedRange { first, step, length, weight: 0.0 });
        }
        if pairs > 0 {
            ranked_groups += 1;
            ranges.iter_mut().rev().take(step).for_each(|range| range.weight = 1.0 / pairs as f64);
        }
        start += group.len();
    }
    (ranges, ranked_groups)
}

impl Job {
    fn new(input: &FitInput, program: &Program, runs: &Selection, mut ranges: &[StridedRange]) -> Self {
        let mut job = Self::default();
        let mut machine = Machine::new(&program.fold, &[]);
        let mut columns = vec![Block::ZERO; program.fold.inputs().len()];
        let blocks = ranges.iter().map(|range| range.length).sum::<usize>().div_ceil(LANES - PANEL + 1);
        job.inputs.reserve_exact(blocks * program.fold.output_count());
        while !ranges.is_empty() {
            let (mut rows, mut length, mut panels) = ([0; LANES], 0, Vec::new());
            while let Some((range, rest)) = ranges.split_first().filter(|(range, _)| length + range.length <= LANES) {
                for index in 0..range.length {
                    rows[length + index] = runs.0[range.first + index * range.step].run as usize;
                }
                panels.extend((range.weight > 0.0).then_some(Panel {
                    start: length,
                    length: range.length,
                    weight: range.weight,
                }));
                (length, ranges) = (length + range.length, rest);
            }
            let last = rows[length - 1];
            rows[length..].fill(last);
            program.fold.load(&input.runs.frame.values, &rows, &mut columns);
            let folded = machine.run(&columns);
            job.inputs.extend((0..program.fold.output_count()).map(|index| *folded.get(index)));
            let time = Block(rows.map(|row| input.runs.times[row]));
            job.targets.push(Targets { time, log_time: Block(time.map(ln)), length, panels });
        }
        job
    }
}
