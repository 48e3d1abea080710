//! Learns the chooser's tree: its size, and the order of the choices in each leaf.

use std::collections::BTreeSet;

use super::grid::Grid;
use super::regrets::{CANNOT_RUN, DOUBT, MOST_REGRET, Regret, Regrets};
use super::smoothing::{MOST_INVENTED, Smoothed};
use super::tree::{Grower, Tree};
use crate::error::Result;
use crate::progress::Monitor;
use crate::stats;
use crate::validation::comparison::{Difference, VISIBLE};
use crate::validation::cross_validation::{Fold, Subset, cross_validate};

/// A leaf lists at least this many choices, if so many run there.
const LEAST_LISTED: usize = 4;

/// Once folds have held out this many problems, the size needs no more of them.
const ENOUGH_HELD_OUT: usize = 400;

/// Each leaf has choices, the first to try first.
pub(crate) type Orders = Tree<Vec<usize>>;

/// How trees of one size do on held-out problems.
struct Trial {
    size: usize,
    /// The seed of the invented problems, if they were grown on those too.
    smoothing: Option<u64>,
    losses: Vec<f64>,
}

/// Some of the grid's problems, in ascending order.
pub(super) struct Problems(pub Vec<usize>);

impl Subset for Problems {
    fn only(&self, places: &[usize]) -> Self {
        Self(places.iter().map(|&place| self.0[place]).collect())
    }
}

pub(super) struct TreeLearner<'l> {
    grid: &'l Grid,
    regrets: &'l Regrets,
    /// Where a choice is passed over, it costs what the others do in their overall order, and [`DOUBT`] more if it is doubted.
    costs: Vec<Vec<f32>>,
    /// Each choice's mean cost where it has a rival.
    usual: Vec<f64>,
    monitor: &'l Monitor<'l>,
}

impl<'l> TreeLearner<'l> {
    pub fn new(grid: &'l Grid, regrets: &'l Regrets, training: &[usize], monitor: &'l Monitor<'l>) -> Self {
        let mut learner =
            Self { grid, regrets, costs: Vec::new(), usual: vec![MOST_REGRET.into(); grid.choices.len()], monitor };
        learner.usual = learner.mean_costs(training);
        let overall = stats::ascending(&learner.usual);
        let filled = |problem: usize| {
            let otherwise = overall.iter().find_map(|&choice| regrets.cost(problem, choice)).unwrap_or(CANNOT_RUN);
            let doubt = |choice: usize| if regrets.0[problem][choice] == Regret::Doubted { DOUBT } else { 0.0 };
            let cost = |choice| regrets.cost(problem, choice).unwrap_or(otherwise + doubt(choice));
            (0..grid.choices.len()).map(cost).collect()
        };
        Self { costs: (0..grid.outcomes.len()).map(filled).collect(), ..learner }
    }

    /// The tree of at most `most` leaves: the smallest that no other beats by a worthwhile gain on the `folds`' held-out
    /// problems, which also say whether to grow it on invented ones.
    pub fn learn(&self, problems: &Problems, mut folds: Vec<Fold>, most: usize, seed: u64) -> Result<Orders> {
        folds.truncate(ENOUGH_HELD_OUT.div_ceil(folds.first().map_or(1, |fold| fold.held.len().max(1))));
        let splits = [folds];
        // With many problems, a tree gains little from more.
        let smoothings = [None, Some(seed)].into_iter().take(1 + usize::from(problems.0.len() <= 2 * MOST_INVENTED));
        let mut trials = Vec::new();
        for smoothing in smoothings {
            let learned = cross_validate(problems, &splits, |training| Ok(self.trees(&training.0, most, smoothing)))?;
            self.monitor.check()?;
            let held_out = |size: usize| {
                let by_split = learned.predictions(problems.0.len(), |trees, held| {
                    let tree = trees.iter().rfind(|tree| tree.leaves() <= size).expect("the first has one leaf");
                    held.iter().map(|&at| self.loss(problems.0[at], tree)).collect()
                });
                Trial { size, smoothing, losses: by_split.concat().into_iter().filter(|loss| !loss.is_nan()).collect() }
            };
            let grown = learned.splits.iter().flatten().flat_map(|(_, trees)| trees).map(Tree::leaves);
            trials.extend(BTreeSet::from_iter(grown).into_iter().map(held_out));
        }
        trials.sort_by_key(|trial| trial.size);
        let (size, smoothing) = self.chosen(&trials, problems, seed).map_or((1, None), |own| (own.size, own.smoothing));
        Ok(self.trees(&problems.0, size, smoothing).pop().expect("there is a tree of one leaf"))
    }

    /// One of the `trials`, which are in order of size; `None` where a single leaf will do.
    fn chosen<'t>(&self, trials: &'t [Trial], problems: &Problems, seed: u64) -> Option<&'t Trial> {
        let mut split = trials.iter().filter(|trial| trial.size > 1);
        let total = |trial: &Trial| trial.losses.iter().sum::<f64>();
        let best = split.clone().min_by(|a, b| total(a).total_cmp(&total(b)))?;
        let best_against = |other: &Trial| {
            Difference::paired(best.losses.iter().zip(&other.losses).enumerate().map(|(at, (&a, &b))| (at, a, b)))
        };
        // One of many sizes looks best even on pure noise, so its gain must be twice what would be sure of one alone. And where a few
        // problems hold the gain, a fold that holds them out has little to learn from. So there, shuffles decide whether to split.
        let single = best_against(&trials[0])?;
        let is_sure = single.is_gain() && single.interval.is_some_and(|[low, high]| 2.0 * high + (high - low) < 0.0);
        let is_open = single.theirs > VISIBLE && !single.is_loss();
        let has_pattern = is_sure || is_open && self.grower().beats_chance(&problems.0, seed);
        split.find(|trial| has_pattern && best_against(trial).is_some_and(|gain| !gain.is_worthwhile()))
    }

    /// A held-out problem's regret, plus [`DOUBT`] if the first choice should have been kept from it. Trees of every size are grown to
    /// avoid those, and at their full cost one unlucky problem would decide the size.
    fn loss(&self, problem: usize, tree: &Orders) -> f64 {
        let mut regrets = tree.leaf(&self.grid.features, problem).iter().map(|&choice| self.regrets.0[problem][choice]);
        let is_barred = regrets.clone().find(|&own| own != Regret::Skipped).is_some_and(|own| own.value().is_none());
        let regret = regrets.find_map(Regret::value).unwrap_or(f64::INFINITY).min(MOST_REGRET.into());
        regret + if is_barred { DOUBT.into() } else { 0.0 }
    }

    /// Ever larger trees, from one leaf on. `smoothing` is the seed of any invented problems.
    pub fn trees(&self, problems: &[usize], most: usize, smoothing: Option<u64>) -> Vec<Orders> {
        let mut order = |&best: &usize, own: &[usize]| Tree::Leaf(self.order(best, own));
        let (grower, features) = (self.grower(), &self.grid.features);
        let trees = match smoothing.map(|seed| Smoothed::new(features, &self.costs, problems, seed)) {
            Some(own) => Grower { features: &own.features, costs: &own.costs, ..grower }.trees(&own.problems, most),
            None => grower.trees(problems, most),
        };
        trees.iter().map(|tree| tree.pruned(features, problems).grafted(features, problems, &mut order)).collect()
    }

    fn grower(&self) -> Grower<'_> {
        Grower { features: &self.grid.features, costs: &self.costs, least_gain: VISIBLE, monitor: self.monitor }
    }

    /// Each choice's mean cost on those problems where it has one and a rival has too. Its usual cost counts as one more.
    /// A regret counts in full here, since a fallback must not be one that is at times a thousand times slower.
    fn mean_costs(&self, problems: &[usize]) -> Vec<f64> {
        let mut sums: Vec<_> = self.usual.iter().map(|&usual| (usual, 1.0)).collect();
        for &problem in problems {
            let cost = |choice: usize| {
                self.regrets.0[problem][choice].value().or(self.regrets.cost(problem, choice).map(f64::from))
            };
            let costs = Vec::from_iter((0..sums.len()).filter_map(|choice| Some((choice, cost(choice)?))));
            for &(choice, cost) in costs.iter().filter(|_| costs.len() > 1) {
                sums[choice] = (sums[choice].0 + cost, sums[choice].1 + 1.0);
            }
        }
        sums.into_iter().map(|(sum, count)| sum / count).collect()
    }

    /// A leaf's `first` choice, and its fallbacks by their cost where they can be used: the first few that run, and the first
    /// that was measured on each of its `own` problems.
    fn order(&self, first: usize, own: &[usize]) -> Vec<usize> {
        let mut costs = self.mean_costs(own);
        costs[first] = f64::NEG_INFINITY;
        let (mut ranked, mut is_listed) = (stats::ascending(&costs), vec![false; costs.len()]);
        let runs = |choice: &&usize| own.iter().any(|&problem| self.regrets.0[problem][**choice].value().is_some());
        let ran =
            |&problem: &usize| ranked.iter().find(|&&choice| self.grid.outcomes[problem][choice].time().is_some());
        let needed = own.iter().filter_map(ran);
        ranked.iter().filter(runs).take(LEAST_LISTED).chain(needed).for_each(|&choice| is_listed[choice] = true);
        ranked.retain(|&choice| is_listed[choice]);
        ranked
    }
}
