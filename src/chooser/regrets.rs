//! What each choice would lose on each problem, as far as the runs of some problems show.

use super::grid::{Grid, Outcome};
use super::tree::{Grower, Tree};
use crate::progress::Monitor;
use crate::{parallel, stats};

/// A region where a choice does not run must have this log likelihood ratio, which chance gives to hardly one of the
/// thousands that are tried.
const LEAST_EVIDENCE: f64 = 10.0;
/// The most leaves of the tree that marks such regions.
const MOST_REGIONS: usize = 8;
/// The rate of accidental failures is the typical choice's, within these bounds. In such a region, half of the runs fail.
const ACCIDENTS: [f64; 2] = [0.01, 0.25];
/// In a region where a choice is never tried, a run of it is this log factor less likely than elsewhere.
const STRAY_RUN: f64 = 6.0;

/// For learning, a regret counts up to this. A choice that cannot run costs twice as much.
pub(super) const MOST_REGRET: f32 = 10.0;
pub(super) const CANNOT_RUN: f32 = 2.0 * MOST_REGRET;

/// For each problem, each choice's time over the best one's, less 1. It is infinite where the choice should be kept from problems
/// like this one. A failure that was an accident has its predicted time, which is what it says of them. It is NaN where the
/// choice is passed over: the source's own `valid` skips it, or the card has no time for it.
pub(super) struct Regrets(pub Vec<Vec<f64>>);

/// How to read what has no time.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    /// Whether the source tests `valid` itself.
    pub skips_invalid: bool,
    /// Whether a formula of the user's vouches for a choice where it was never tried. A draft does not.
    pub extrapolates: bool,
}

impl Regrets {
    /// `predicted` has each card's times. A problem's measurements set their scale.
    pub fn new(
        grid: &Grid,
        training: &[usize],
        predicted: &[Vec<Vec<f64>>],
        reading: Reading,
        monitor: &Monitor,
    ) -> Self {
        let barred = barred_regions(grid, training, reading, monitor);
        let of_problem = |(problem, outcomes): (usize, &Vec<Outcome>)| {
            let scale = |times: &[f64]| {
                let ratios = outcomes.iter().zip(times).filter_map(|(outcome, time)| Some(outcome.time()? / time));
                stats::median(ratios.filter(|ratio| ratio.is_finite())).unwrap_or(f64::NAN)
            };
            let scaled: Vec<_> = predicted.iter().map(|card| (&card[problem], scale(&card[problem]))).collect();
            let time = |(choice, &outcome): (usize, &Outcome)| match outcome {
                Outcome::Ran(time) => time,
                Outcome::Invalid if reading.skips_invalid => f64::NAN,
                Outcome::Invalid => f64::INFINITY,
                _ if barred[choice].iter().any(|tree| *tree.leaf(&grid.features, problem) == 1) => f64::INFINITY,
                _ => scaled
                    .iter()
                    .map(|(times, scale)| times[choice] * scale)
                    .find(|time| !time.is_nan())
                    .unwrap_or(f64::NAN),
            };
            let times: Vec<_> = outcomes.iter().enumerate().map(time).collect();
            let possible = times.iter().zip(outcomes).filter(|(_, outcome)| !outcome.cannot_run());
            let best = possible.map(|(&time, _)| time).fold(f64::INFINITY, f64::min);
            times.iter().map(|time| (time / best).clamp(1.0, f64::INFINITY) - 1.0).collect()
        };
        Self(grid.outcomes.iter().enumerate().map(of_problem).collect())
    }

    /// A regret as learning counts it; `None` where it says nothing.
    pub fn cost(&self, problem: usize, choice: usize) -> Option<f32> {
        let regret = self.0[problem][choice] as f32;
        (!regret.is_nan()).then(|| if regret.is_finite() { regret.min(MOST_REGRET) } else { CANNOT_RUN })
    }

    /// The regret of a choice that can be scored on this very problem.
    pub fn of_run(&self, grid: &Grid, problem: usize, choice: usize) -> Option<f64> {
        Some(self.0[problem][choice])
            .filter(|regret| regret.is_finite() && !grid.outcomes[problem][choice].cannot_run())
    }

    /// The cost of the first choice in an order that has one.
    pub fn cost_of_first(&self, problem: usize, order: &[usize]) -> f32 {
        order.iter().find_map(|&choice| self.cost(problem, choice)).unwrap_or(CANNOT_RUN)
    }
}

/// For each choice, trees whose leaf is 1 where it does not run: it fails there, or is never tried there, more than by chance.
fn barred_regions(grid: &Grid, training: &[usize], reading: Reading, monitor: &Monitor) -> Vec<Vec<Tree<usize>>> {
    let ran = |outcome: Outcome| outcome.time().is_some();
    let share = |choice: usize, other: Outcome| {
        let outcomes = training.iter().map(|&problem| grid.outcomes[problem][choice]);
        stats::mean(outcomes.filter(|&own| ran(own) || own == other).map(|own| f64::from(own == other))).unwrap_or(0.0)
    };
    let rates = stats::sorted_by((0..grid.choices.len()).map(|choice| share(choice, Outcome::Failed)), |&rate| rate);
    let accidents = rates[(rates.len() - 1) / 2].clamp(ACCIDENTS[0], ACCIDENTS[1]);
    let tried: Vec<_> = grid.outcomes.iter().map(|own| own.iter().filter(|&&own| ran(own)).count() as f64).collect();
    let usually_tried = stats::mean(training.iter().map(|&problem| tried[problem])).unwrap_or(1.0);

    parallel::map(0..grid.choices.len(), |choice| {
        // The evidence that each `other` outcome gives for such a region, and that a run gives against it.
        let tree = |other: Outcome, evidence: &dyn Fn(usize) -> f64, against: f64| {
            let costs = |(problem, own): (usize, &Vec<Outcome>)| match own[choice] {
                own if own == other => vec![evidence(problem) as f32, 0.0],
                own => vec![0.0, if ran(own) { against as f32 } else { 0.0 }],
            };
            let costs: Vec<_> = grid.outcomes.iter().enumerate().map(costs).collect();
            let grower = Grower { features: &grid.features, costs: &costs, least_gain: LEAST_EVIDENCE, monitor };
            grower.trees(training, MOST_REGIONS).pop()
        };
        let failing = tree(Outcome::Failed, &|_| libm::log(0.5 / accidents), libm::log(2.0 * (1.0 - accidents)));
        let surprise = -libm::log(share(choice, Outcome::Absent).max(ACCIDENTS[0]));
        let untried = || tree(Outcome::Absent, &|problem| surprise * tried[problem] / usually_tried, STRAY_RUN);
        failing.into_iter().chain((!reading.extrapolates).then(untried).flatten()).collect()
    })
}
