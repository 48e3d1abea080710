//! Selected runs laid out for the loss: in blocks, with the rows' own arithmetic done.
//!
//! Pairs are formed within *panels* of at most `PANEL` runs. A small group is one panel. A larger
//! one is sorted by time and split into `k` panels that each take every `k`-th run. So each panel spans
//! the group's whole range, its pairs are a fair sample of all the group's, and the work stays linear.

use std::ops::Range;

use super::logarithm::ln;
use super::noise::{LEAST_CLASS_NOISE, loss_of_error, noise_by_chance};
use super::program::Program;
use super::total_outputs::Part;
use crate::engine::vector::{Block, LANES, Machine};
use crate::parallel;
use crate::runs::fit_input::FitInput;
use crate::runs::origin::Repeat;
use crate::runs::selection::{Member, Selection};
use crate::settings::{Loss, Settings};

pub(super) const PANEL: usize = 16;
/// Runs in one parallel job. Jobs are summed in order, so the thread count changes no bit.
const JOB_RUNS: usize = 4096;

/// What the loss needs of a block's runs, beside the tape's inputs.
pub(super) struct Targets {
    /// What each prediction is compared with: a log time or, for plain least squares, a time.
    pub target: Block,
    /// The observations that each lane stands for.
    pub observations: Block,
    /// Lanes past this repeat the last run, and stand for none.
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
    /// One for each block of `inputs` or, for a job of totals, one for them all.
    pub targets: Vec<Targets>,
    /// For a job of totals, which rows make up each.
    pub parts: Vec<Part>,
    /// For plain least squares, the sum of the squares of the rows' times.
    squares: f64,
    /// And of their distances from the mean of their repeats.
    scatter: f64,
}

pub struct PackedRuns {
    pub(super) jobs: Vec<Job>,
    pub(super) classes: Vec<NoiseClass>,
    /// The runs or, for plain least squares, their rows.
    pub observations: usize,
    /// The scale τ of the ranking term, if there is one.
    pub pair_scale: Option<f64>,
    /// What each class's loss is multiplied by, where these runs are a part of a larger fit that decides that.
    pub(super) class_weights: Option<Vec<f64>>,
}

/// The runs that have one noise level.
pub(super) struct NoiseClass {
    pub id: u32,
    pub jobs: Range<usize>,
    pub totals: Totals,
    /// The sum of the squared distances of rows from the mean of their repeats, which plain least
    /// squares counts and no coefficient changes.
    pub scatter: f64,
    /// The loss that it is taken to have at least, beside other classes.
    pub least_loss: f64,
    /// The share of its runs that are left to show their noise, once its coefficients are fitted.
    pub spare_share: f64,
    /// The loss beyond which it is being outvoted.
    pub ceiling: f64,
}

/// What the loss's sums are divided by.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    /// The runs or, for plain least squares, their rows.
    pub observations: usize,
    /// The groups that have an untied pair.
    pub ranked_groups: usize,
    /// Only for plain least squares.
    pub mean_square_time: f64,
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

impl StridedRange {
    fn members(self) -> impl Iterator<Item = usize> {
        (self.first..).step_by(self.step).take(self.length)
    }
}

impl PackedRuns {
    /// With a `pair_scale`, runs are laid out to be ranked too.
    pub fn new(
        input: &FitInput,
        program: &Program,
        settings: &Settings,
        runs: &Selection,
        pair_scale: Option<f64>,
    ) -> Self {
        let mut packed =
            Self { jobs: Vec::new(), classes: Vec::new(), observations: 0, pair_scale, class_weights: None };
        runs.by_noise_class(&input.runs)
            .iter()
            .for_each(|(id, runs)| packed.add_class(input, program, settings, *id, runs));
        packed
    }

    /// Makes the loss of these runs their part of the loss of `whole`, whose classes have these `weights`.
    pub fn count_as_part_of(&mut self, whole: &Self, weights: &[f64]) {
        let place = |id: u32| whole.classes.iter().position(|class| class.id == id).expect("a part has no other class");
        self.classes.iter_mut().for_each(|class| class.totals = whole.classes[place(class.id)].totals);
        self.class_weights = Some(self.classes.iter().map(|class| weights[place(class.id)]).collect());
    }

    fn add_class(&mut self, input: &FitInput, program: &Program, settings: &Settings, id: u32, runs: &Selection) {
        let time = |member: usize| input.runs.times[runs.0[member].run as usize];
        let are_totals = runs.runs().next().is_some_and(|run| input.runs.is_total(run));
        let (ranges, ranked_groups) = if are_totals {
            (Vec::new(), 0)
        } else if self.pair_scale.is_some() {
            partition_groups(runs, &time, settings.tie)
        } else {
            let range = |first| StridedRange { first, step: 1, length: LANES.min(runs.len() - first), weight: 0.0 };
            ((0..runs.len()).step_by(LANES).map(range).collect(), 0)
        };
        let ranges_in_job = (JOB_RUNS * ranges.len()).div_ceil(runs.len().max(1)).max(1);
        let job = |ranges| Job::new(input, program, settings.loss, runs, ranges);
        let jobs = if are_totals {
            let totals_in_job = (JOB_RUNS * runs.len()).div_ceil(runs.row_count(&input.runs)).min(LANES);
            parallel::map(runs.0.chunks(totals_in_job), |totals| Job::of_totals(input, program, settings.loss, totals))
        } else {
            parallel::map(ranges.chunks(ranges_in_job), job)
        };
        let observations = match settings.loss {
            Loss::Squared => runs.runs().map(|run| input.runs.repeats(run).len()).sum(),
            _ => runs.len(),
        };
        let mean_square_time = jobs.iter().map(|job| job.squares).sum::<f64>() / observations as f64;
        let scatter = jobs.iter().map(|job| job.scatter).sum();
        let (least_loss, spare_share) = program.axes_by_class.get(&id).map_or((0.0, 1.0), |axes| {
            // A resample repeats runs, which show no more for that.
            let distinct = runs.runs().take(JOB_RUNS).collect::<foldhash::HashSet<_>>().len();
            let spare = distinct.saturating_sub(axes.len());
            (loss_of_error(noise_by_chance(spare).max(LEAST_CLASS_NOISE)), spare as f64 / distinct as f64)
        });
        let (first, totals) = (self.jobs.len(), Totals { observations, ranked_groups, mean_square_time });
        self.jobs.extend(jobs);
        self.classes.push(NoiseClass {
            id,
            jobs: first..self.jobs.len(),
            totals,
            scatter,
            least_loss,
            spare_share,
            ceiling: f64::INFINITY,
        });
        self.observations += observations;
    }
}

/// The panels of the group that has these members.
fn panels_of_group(members: Range<usize>) -> impl Iterator<Item = StridedRange> {
    let (start, size) = (members.start, members.len());
    let step = size.div_ceil(PANEL);
    (0..step).map(move |offset| StridedRange {
        first: start + offset,
        step,
        length: (size - offset).div_ceil(step),
        weight: 0.0,
    })
}

/// The members of every panel, fastest first.
pub(super) fn panels(runs: &Selection) -> impl Iterator<Item = Vec<usize>> {
    runs.group_ranges().flat_map(panels_of_group).map(|panel| panel.members().collect())
}

/// The panels of every group, and the number of groups that can be ranked.
fn partition_groups(runs: &Selection, time: &impl Fn(usize) -> f64, tie: f64) -> (Vec<StridedRange>, usize) {
    let (mut ranges, mut ranked_groups) = (Vec::new(), 0);
    for members in runs.group_ranges() {
        let (first_range, mut pairs) = (ranges.len(), 0);
        for panel in panels_of_group(members) {
            let mut faster = 0;
            for slower in panel.members() {
                while time(panel.first + faster * panel.step) * (1.0 + tie) < time(slower) {
                    faster += 1;
                }
                pairs += faster;
            }
            ranges.push(panel);
        }
        if pairs > 0 {
            ranked_groups += 1;
            ranges[first_range..].iter_mut().for_each(|range| range.weight = 1.0 / pairs as f64);
        }
    }
    (ranges, ranked_groups)
}

/// Does the arithmetic of a block of rows that no coefficient affects, and appends its results to a job's inputs.
fn folder(program: &Program, values: &[Vec<f64>]) -> impl FnMut(&[usize; LANES], &mut Vec<Block>) {
    let (mut machine, mut columns) = (Machine::new(&program.fold, &[]), vec![Block::ZERO; program.fold.inputs().len()]);
    move |rows, inputs| {
        program.fold.load(values, rows, &mut columns);
        let folded = machine.run(&columns);
        inputs.extend((0..program.fold.output_count()).map(|index| *folded.get(index)));
    }
}

impl Job {
    fn new(input: &FitInput, program: &Program, loss: Loss, runs: &Selection, mut ranges: &[StridedRange]) -> Self {
        let mut job = Self::default();
        let mut fold = folder(program, &input.runs.frame.values);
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
            fold(&rows, &mut job.inputs);
            job.add_targets(input, loss, &rows, length, panels);
        }
        job
    }

    /// A job of up to a block of totals.
    fn of_totals(input: &FitInput, program: &Program, loss: Loss, totals: &[Member]) -> Self {
        let (mut job, mut fold) = (Self::default(), folder(program, input.runs.row_values()));
        let run = |lane: usize| totals[lane.min(totals.len() - 1)].run as usize;
        let rows: Vec<_> =
            (0..totals.len()).flat_map(|lane| input.runs.rows(run(lane)).map(move |row| (lane, row))).collect();
        job.inputs.reserve_exact(rows.len().div_ceil(LANES) * program.fold.output_count());
        for (block, rows) in rows.chunks(LANES).enumerate() {
            fold(&std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)].1), &mut job.inputs);
            let mut lanes = 0..LANES;
            for own in rows.chunk_by(|a, b| a.0 == b.0) {
                let mut weights = Block::ZERO;
                own.iter().zip(&mut lanes).for_each(|(&(_, row), lane)| weights[lane] = input.runs.weight(row));
                job.parts.push(Part { block, total: own[0].0, weights });
            }
        }
        job.add_targets(input, loss, &std::array::from_fn(run), totals.len(), Vec::new());
        job
    }

    fn add_targets(&mut self, input: &FitInput, loss: Loss, runs: &[usize; LANES], length: usize, panels: Vec<Panel>) {
        let (mut target, mut observations) = (Block(runs.map(|run| ln(input.runs.times[run]))), Block::ZERO);
        observations[..length].fill(1.0);
        if loss == Loss::Squared {
            for lane in 0..length {
                (target[lane], observations[lane]) = self.count_every_row(input.runs.repeats(runs[lane]));
            }
        }
        self.targets.push(Targets { target, observations, length, panels });
    }

    /// The rows in each block of `inputs`. The lanes past them repeat the last.
    pub fn block_lengths(&self) -> Vec<usize> {
        match self.parts.last() {
            Some(last) => vec![LANES; last.block + 1],
            None => self.targets.iter().map(|targets| targets.length).collect(),
        }
    }

    /// The mean and number of a run's repeats. The sum of their squared residuals is that number times
    /// the mean's, plus their scatter, which is added to the job's.
    fn count_every_row(&mut self, repeats: &[Repeat]) -> (f64, f64) {
        let times = || repeats.iter().map(|repeat| repeat.time);
        let mean = times().sum::<f64>() / repeats.len() as f64;
        self.squares += times().map(|time| time * time).sum::<f64>();
        self.scatter += times().map(|time| (time - mean).powi(2)).sum::<f64>();
        (mean, repeats.len() as f64)
    }
}
