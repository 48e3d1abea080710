//! What each choice would lose on each problem, as far as the runs of some problems show.

use super::grid::{Grid, Outcome};
use super::split::Feature;
use super::tree::{Grower, Tree};
use crate::progress::Monitor;
use crate::{parallel, stats};

/// A region where a choice does not run must have this log likelihood ratio, which chance gives to hardly one of the
/// thousands that are tried.
const LEAST_EVIDENCE: f64 = 10.0;
/// The most leaves of the tree that marks such regions.
const MOST_REGIONS: usize = 8;
/// The rate of accidental failures is the typical choice's, within these bounds. In a failing region, half of the runs fail.
const ACCIDENTS: [f64; 2] = [0.01, 0.25];
/// In a region where a choice is never tried, a run of it is this log factor less likely than elsewhere.
const STRAY_RUN: f64 = 6.0;
/// A choice is rare if it is surely tried under this share as often as some other.
const RARE: f64 = 0.25;

/// For learning, a regret counts up to this, and a choice that cannot run costs more than any that can.
pub(super) const MOST_REGRET: f32 = 10.0;
pub(super) const CANNOT_RUN: f32 = 2.0 * MOST_REGRET;
/// Trying one that is not known to run costs as much as taking twice the time, on top of its fallback.
pub(super) const DOUBT: f32 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Regret {
    /// Its time over the best one's, less 1. A failure that was an accident has its predicted time, as problems like it would.
    Of(f64),
    /// It cannot run on problems like this one.
    Barred,
    /// It was not tried here, and that was no chance.
    Doubted,
    /// The source's own `valid` skips it, or the card has no time for it.
    Skipped,
}

impl Regret {
    pub fn value(self) -> Option<f64> {
        if let Self::Of(regret) = self { Some(regret) } else { None }
    }
}

/// For each problem, each choice's.
pub(super) struct Regrets(pub Vec<Vec<Regret>>);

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
        let regions = Regions { grid, training, monitor };
        let (failing, untried) = (regions.failing(), (!reading.extrapolates).then(|| regions.untried()));
        let of_problem = |(problem, outcomes): (usize, &Vec<Outcome>)| {
            let scale = |times: &[f64]| {
                let ratios = outcomes.iter().zip(times).filter_map(|(outcome, time)| Some(outcome.time()? / time));
                stats::median(ratios.filter(|ratio| ratio.is_finite())).unwrap_or(f64::NAN)
            };
            let scaled: Vec<_> = predicted.iter().map(|card| (&card[problem], scale(&card[problem]))).collect();
            let is_in = |region: &Tree<usize>| *region.leaf(&grid.features, problem) == 1;
            let time = |(choice, &outcome): (usize, &Outcome)| match outcome {
                Outcome::Ran(time) => Ok(time),
                Outcome::Invalid if reading.skips_invalid => Err(Regret::Skipped),
                _ if outcome == Outcome::Invalid || is_in(&failing[choice]) => Err(Regret::Barred),
                Outcome::Absent if untried.as_ref().is_some_and(|all| is_in(&all[choice])) => Err(Regret::Doubted),
                _ => scaled
                    .iter()
                    .map(|(times, scale)| times[choice] * scale)
                    .find(|time| !time.is_nan())
                    .ok_or(Regret::Skipped),
            };
            let times: Vec<_> = outcomes.iter().enumerate().map(time).collect();
            let possible = times.iter().zip(outcomes).filter(|(_, outcome)| !outcome.cannot_run());
            let best = possible.filter_map(|(time, _)| time.ok()).fold(f64::INFINITY, f64::min);
            times
                .iter()
                .map(|time| time.map_or_else(|other| other, |time| Regret::Of((time / best - 1.0).max(0.0))))
                .collect()
        };
        Self(grid.outcomes.iter().enumerate().map(of_problem).collect())
    }

    /// A regret as learning counts it; `None` where the choice is skipped or doubted.
    pub fn cost(&self, problem: usize, choice: usize) -> Option<f32> {
        match self.0[problem][choice] {
            Regret::Of(regret) => Some((regret as f32).min(MOST_REGRET)),
            Regret::Barred => Some(CANNOT_RUN),
            Regret::Doubted | Regret::Skipped => None,
        }
    }

    /// The regret of a choice that can be scored on this very problem.
    pub fn of_run(&self, grid: &Grid, problem: usize, choice: usize) -> Option<f64> {
        self.0[problem][choice].value().filter(|_| !grid.outcomes[problem][choice].cannot_run())
    }
}

/// Finds where each choice does not run, as a tree whose leaf is 1 there.
struct Regions<'r> {
    grid: &'r Grid,
    training: &'r [usize],
    monitor: &'r Monitor<'r>,
}

impl Regions<'_> {
    /// Where it fails more often than by accident.
    fn failing(&self) -> Vec<Tree<usize>> {
        let rates = stats::sorted_by(self.shares(Outcome::Failed), |&rate| rate);
        let accidents = rates[(rates.len() - 1) / 2].clamp(ACCIDENTS[0], ACCIDENTS[1]);
        let (evidence, against) = (libm::log(0.5 / accidents), libm::log(2.0 * (1.0 - accidents)));
        parallel::map(0..rates.len(), |choice| self.tree(choice, Outcome::Failed, &|_| evidence, against))
    }

    /// Where it has no rows, though chance would have given it some. A rare choice may have been listed only where it is fast,
    /// so for that it is everywhere. Where most are rare, as in a library's list of what applies, so it is for all.
    fn untried(&self) -> Vec<Tree<usize>> {
        let absent = self.shares(Outcome::Absent);
        let tries: Vec<_> =
            absent.iter().map(|share| stats::wilson_interval(1.0 - share, self.training.len() as f64)).collect();
        let most = tries.iter().map(|own| own[0]).fold(0.0, f64::max);
        let is_rare = |choice: &usize| tries[*choice][1] < RARE * most;
        let are_most_rare = 2 * (0..absent.len()).filter(is_rare).count() > absent.len();
        let ran: Vec<_> =
            self.grid.outcomes.iter().map(|own| own.iter().filter_map(|own| own.time()).count() as f64).collect();
        let usual = stats::mean(self.training.iter().map(|&problem| ran[problem])).unwrap_or(1.0);
        parallel::map(0..absent.len(), |choice| {
            let surprise = -libm::log(absent[choice].max(ACCIDENTS[0]));
            match are_most_rare || is_rare(&choice) || self.needs_multiples(choice) {
                true => Tree::Leaf(1),
                false => self.tree(choice, Outcome::Absent, &|problem| surprise * ran[problem] / usual, STRAY_RUN),
            }
        })
    }

    /// Whether a choice ran only on the multiples of some number in a column, beyond chance, as a kernel with vector loads does.
    /// No region of the sizes holds those.
    fn needs_multiples(&self, choice: usize) -> bool {
        let ran = Vec::from_iter(self.training.iter().filter(|&&at| self.grid.outcomes[at][choice].time().is_some()));
        self.grid.features.iter().filter(|own| own.is_size).any(|Feature { values, .. }| {
            let divisor = ran.iter().fold(0.0, |divisor, &&at| greatest_common_divisor(divisor, values[at]));
            let share = stats::mean(self.training.iter().map(|&at| f64::from(values[at] % divisor == 0.0)));
            divisor >= 2.0 && -(ran.len() as f64) * libm::log(share.unwrap_or(1.0)) > LEAST_EVIDENCE
        })
    }

    /// For each choice, how often it had the `other` outcome and not a run.
    fn shares(&self, other: Outcome) -> Vec<f64> {
        let share = |choice: usize| {
            let outcomes = self.training.iter().map(|&problem| self.grid.outcomes[problem][choice]);
            stats::mean(outcomes.filter(|&own| own.time().is_some() || own == other).map(|own| f64::from(own == other)))
        };
        (0..self.grid.choices.len()).map(|choice| share(choice).unwrap_or(0.0)).collect()
    }

    /// Each `other` outcome gives its problem's `evidence` for a region, and each run gives some `against` it.
    fn tree(&self, choice: usize, other: Outcome, evidence: &dyn Fn(usize) -> f64, against: f64) -> Tree<usize> {
        let Self { grid, training, monitor } = *self;
        let costs = |(problem, own): (usize, &Vec<Outcome>)| match own[choice] {
            own if own == other => vec![evidence(problem) as f32, 0.0],
            own => vec![0.0, own.time().map_or(0.0, |_| against as f32)],
        };
        let costs: Vec<_> = grid.outcomes.iter().enumerate().map(costs).collect();
        let grower = Grower { features: &grid.features, costs: &costs, least_gain: LEAST_EVIDENCE, monitor };
        grower.trees(training, MOST_REGIONS).pop().expect("there is a tree of one leaf")
    }
}

fn greatest_common_divisor(a: f64, b: f64) -> f64 {
    if b > 0.0 { greatest_common_divisor(b, a % b) } else { a }
}
