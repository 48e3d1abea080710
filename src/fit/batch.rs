//! Selected runs laid out for the loss: in blocks, with the rows' own arithmetic done.
//!
//! Pairs are formed within *panels* of at most [`PANEL`] runs. A small group is one panel. A larger
//! one is dealt into panels in order of time, like cards, so each panel spans the group's whole
//! range, its pairs are a fair sample of all the group's, and the work stays linear.

use rayon::prelude::*;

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

pub(crate) struct Batch {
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
struct Hand {
    first: usize,
    step: usize,
    length: usize,
    weight: f64,
}

impl Batch {
    /// With a `tie`, runs are laid out to be ranked too.
    pub fn new(input: &FitInput, program: &Program, runs: &Selection, tie: Option<f64>) -> Self {
        let time = |member: usize| input.runs.times[runs.0[member].run as usize];
        let (hands, ranked_groups) = match tie {
            Some(tie) => deal(runs, &time, tie),
            None => {
                let hand = |first| Hand { first, step: 1, length: LANES.min(runs.len() - first), weight: 0.0 };
                ((0..runs.len()).step_by(LANES).map(hand).collect(), 0)
            }
        };
        let hands_in_job = (JOB_RUNS * hands.len()).div_ceil(runs.len().max(1)).max(1);
        let jobs: Vec<_> = hands.par_chunks(hands_in_job).map(|hands| Job::new(input, program, runs, hands)).collect();
        let squares = jobs
            .iter()
            .flat_map(|job| &job.targets)
            .map(|targets| targets.time[..targets.length].iter().map(|time| time * time).sum::<f64>());
        let mean_square_time = squares.sum::<f64>() / runs.len() as f64;
        Self { jobs, runs: runs.len(), ranked_groups, tie: libm::log1p(tie.unwrap_or(0.0)), mean_square_time }
    }
}

/// The panels of every group, and the number of groups that can be ranked.
fn deal(runs: &Selection, time: &impl Fn(usize) -> f64, tie: f64) -> (Vec<Hand>, usize) {
    let mut hands = Vec::new();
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
            hands.push(Hand { first, step, length, weight: 0.0 });
        }
        if pairs > 0 {
            ranked_groups += 1;
            hands.iter_mut().rev().take(step).for_each(|hand| hand.weight = 1.0 / pairs as f64);
        }
        start += group.len();
    }
    (hands, ranked_groups)
}

impl Job {
    fn new(input: &FitInput, program: &Program, runs: &Selection, mut hands: &[Hand]) -> Self {
        let mut job = Self::default();
        let mut machine = Machine::new(&program.fold, &[]);
        let mut columns = vec![Block::ZERO; program.fold.inputs().len()];
        let blocks = hands.iter().map(|hand| hand.length).sum::<usize>().div_ceil(LANES - PANEL + 1);
        job.inputs.reserve_exact(blocks * program.fold.output_count());
        while !hands.is_empty() {
            let (mut rows, mut length, mut panels) = ([0; LANES], 0, Vec::new());
            while let Some((hand, rest)) = hands.split_first().filter(|(hand, _)| length + hand.length <= LANES) {
                for index in 0..hand.length {
                    rows[length + index] = runs.0[hand.first + index * hand.step].run as usize;
                }
                panels.extend((hand.weight > 0.0).then_some(Panel {
                    start: length,
                    length: hand.length,
                    weight: hand.weight,
                }));
                (length, hands) = (length + hand.length, rest);
            }
            let last = rows[length - 1];
            rows[length..].fill(last);
            program.fold.load(&input.runs.frame.values, &rows, &mut columns);
            let folded = machine.run(&columns);
            job.inputs.extend((0..program.fold.output_count()).map(|index| *folded.get(index)));
            let time = Block(rows.map(|row| input.runs.times[row]));
            job.targets.push(Targets { time, log_time: Block(time.map(super::kernel::ln)), length, panels });
        }
        job
    }
}
