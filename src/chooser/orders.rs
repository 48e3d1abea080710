//! Learns the chooser's tree: its size, and the order of the choices in each leaf.

use std::collections::BTreeSet;

use super::grid::Grid;
use super::regrets::{CANNOT_RUN, DOUBT, MOST_REGRET, Regret, Regrets};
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
/// Pure noise beats this many shuffles one time in ten.
const SHUFFLES: usize = 9;

/// Each leaf has choices, the first to try first.
pub(crate) type Orders = Tree<Vec<usize>>;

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
    /// Where a choice is passed over, it costs what the others do in their overall order.
    costs: Vec<Vec<f32>>,
    monitor: &'l Monitor<'l>,
}

impl<'l> TreeLearner<'l> {
    pub fn new(grid: &'l Grid, regrets: &'l Regrets, training: &[usize], monitor: &'l Monitor<'l>) -> Self {
        let learner = Self { grid, regrets, costs: Vec::new(), monitor };
        let overall = learner.ranked(training, |_| 0.0);
        let filled = |problem: usize| {
            let otherwise = overall.iter().find_map(|&choice| regrets.cost(problem, choice)).unwrap_or(CANNOT_RUN);
            (0..grid.choices.len()).map(|choice| regrets.cost(problem, choice).unwrap_or(otherwise)).collect()
        };
        Self { costs: (0..grid.outcomes.len()).map(filled).collect(), ..learner }
    }

    /// The tree of at most `most` leaves: the smallest that no other beats by a worthwhile gain, on held-out problems.
    pub fn learn(&self, problems: &Problems, splits: &[Vec<Fold>], most: usize, seed: u64) -> Result<Orders> {
        let mut splits = splits.to_vec();
        splits.iter_mut().for_each(|folds| folds.truncate(ENOUGH_HELD_OUT.div_ceil(folds[0].held.len().max(1))));
        let learned = cross_validate(problems, &splits, |training| Ok(self.trees(&training.0, most)))?;
        self.monitor.check()?;
        let grown = learned.splits.iter().flatten().flat_map(|(_, trees)| trees);
        let sizes = BTreeSet::from_iter(grown.map(Tree::leaves));
        let held_out = |size: usize| {
            let by_split = learned.predictions(problems.0.len(), |trees, held| {
                let tree = trees.iter().rfind(|tree| tree.leaves() <= size).expect("the first has one leaf");
                held.iter().map(|&at| self.loss(problems.0[at], tree)).collect()
            });
            let means = (0..problems.0.len()).filter_map(|at| stats::mean(by_split.iter().map(|own| own[at])));
            (size, Vec::from_iter(means.filter(|mean| !mean.is_nan())))
        };
        let sizes: Vec<_> = sizes.into_iter().map(held_out).collect();
        let best = sizes.iter().map(|(_, costs)| costs).min_by(|a, b| a.iter().sum::<f64>().total_cmp(&b.iter().sum()));
        let to_best = |(size, costs): &(usize, Vec<f64>)| {
            let pairs = best?.iter().zip(costs).enumerate().map(|(problem, (&best, &own))| (problem, best, own));
            Some((*size, Difference::paired(pairs)?))
        };
        let differences: Vec<_> = sizes.iter().filter_map(to_best).collect();
        // One of many sizes looks best even on pure noise. A gain from a few problems is seldom sure, so shuffles judge that.
        let has_pattern = differences.first().is_some_and(|(_, single)| {
            single.is_gain() || single.is_worthwhile() && self.grower().beats_chance(&problems.0, SHUFFLES, seed)
        });
        let size = differences.iter().find(|(_, own)| has_pattern && !own.is_worthwhile()).map_or(1, |own| own.0);
        Ok(self.trees(&problems.0, size).pop().expect("there is a tree of one leaf"))
    }

    /// A held-out problem's regret, plus [`DOUBT`] if the first choice should have been kept from it. Trees of every size are grown to
    /// avoid those, and at their full cost one unlucky problem would decide the size.
    fn loss(&self, problem: usize, tree: &Orders) -> f64 {
        let mut regrets = tree.leaf(&self.grid.features, problem).iter().map(|&choice| self.regrets.0[problem][choice]);
        let is_barred = regrets.clone().find(|&own| own != Regret::Skipped).is_some_and(|own| own.value().is_none());
        let regret = regrets.find_map(Regret::value).unwrap_or(f64::INFINITY).min(MOST_REGRET.into());
        regret + if is_barred { DOUBT.into() } else { 0.0 }
    }

    /// Ever larger trees, from one leaf on.
    pub fn trees(&self, problems: &[usize], most: usize) -> Vec<Orders> {
        let mut order = |&best: &usize, own: &[usize]| {
            Tree::Leaf(self.listed(self.ranked(own, |problem| self.costs[problem][best]), own))
        };
        let trees = self.grower().trees(problems, most);
        trees.iter().map(|tree| tree.grafted(&self.grid.features, problems, &mut order)).collect()
    }

    fn grower(&self) -> Grower<'_> {
        Grower { features: &self.grid.features, costs: &self.costs, least_gain: VISIBLE, monitor: self.monitor }
    }

    /// All the choices, by their mean cost over `usual` on the problems where they have one.
    fn ranked(&self, problems: &[usize], usual: impl Fn(usize) -> f32) -> Vec<usize> {
        let excess = |choice: usize| {
            let known =
                problems.iter().filter_map(|&problem| Some(self.regrets.cost(problem, choice)? - usual(problem)));
            stats::mean(known.map(f64::from)).unwrap_or(MOST_REGRET.into())
        };
        stats::ascending(&Vec::from_iter((0..self.grid.choices.len()).map(excess)))
    }

    /// The first few that run, and the first that was measured on each of the leaf's `own` problems.
    fn listed(&self, mut ranked: Vec<usize>, own: &[usize]) -> Vec<usize> {
        let mut is_listed = vec![false; ranked.len()];
        let runs = |choice: &&usize| own.iter().any(|&problem| self.regrets.0[problem][**choice].value().is_some());
        let ran =
            |&problem: &usize| ranked.iter().find(|&&choice| self.grid.outcomes[problem][choice].time().is_some());
        let needed = own.iter().filter_map(ran);
        ranked.iter().filter(runs).take(LEAST_LISTED).chain(needed).for_each(|&choice| is_listed[choice] = true);
        ranked.retain(|&choice| is_listed[choice]);
        ranked
    }
}
