//! Chooses which optional columns a correction reads. Every table that it prices must then have them, so one is
//! taken only where small cross-validated ensembles do worse with its values shuffled (Breiman, 2001), alone or
//! with those of all the other columns that are in doubt.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::bins::Binned;
use super::boosting::{Booster, Grown};
use super::training::Training;
use crate::stats;

const MOST_RUNS: usize = 3000;
const FOLDS: u32 = 4;
const TREES: usize = 100;
const RATE: f64 = 0.2;
/// Shuffling a column must raise the error by this many standard errors, and by this share.
const SURE: f64 = 1.0;
const NOTICEABLE: f64 = 0.002;
const SHUFFLES: usize = 3;

struct Pilot {
    features: Vec<Binned>,
    targets: Vec<f64>,
    problems: Vec<u32>,
}

/// For each offer, whether to use it.
pub(super) fn choose(training: &Training, seed: u64) -> Vec<bool> {
    if !training.offers.iter().any(|offer| offer.is_optional) {
        return vec![true; training.offers.len()];
    }
    let (count, mut rng) = (training.targets.len(), stats::rng(seed, "pilot", 0));
    let runs: Vec<_> = (0..count).filter(|_| rng.random_range(0..count) < MOST_RUNS).collect();
    let pilot = Pilot {
        features: training.offers.par_iter().map(|offer| Binned::new(&offer.values).only(&runs)).collect(),
        targets: runs.iter().map(|&run| training.targets[run]).collect(),
        problems: runs.iter().map(|&run| training.problems[run]).collect(),
    };
    let ensembles: Vec<_> = (0..FOLDS).into_par_iter().map(|fold| pilot.trees_without(fold, seed)).collect();
    let mut shuffled = || {
        let mut order: Vec<_> = (0..runs.len()).collect();
        order.shuffle(&mut rng);
        order
    };
    let orders = [(); SHUFFLES].map(|()| shuffled());
    let trees_for = |run: usize| ensembles[(pilot.problems[run] % FOLDS) as usize].iter();
    let residual = |run: usize| pilot.targets[run] - pilot.sum(trees_for(run), |_| run);
    let residuals: Vec<_> = (0..runs.len()).map(residual).collect();
    let are_needed = |features: &[usize]| {
        let rise = |run: usize| {
            let sum_with = |other: usize| {
                let trees = trees_for(run).filter(|tree| features.iter().any(|&feature| tree.reads(feature)));
                pilot.sum(trees, |at| if features.contains(&at) { other } else { run })
            };
            let without = residuals[run] + sum_with(run);
            let errors = orders.iter().map(|order| (without - sum_with(order[run])).abs());
            stats::mean(errors).unwrap_or(0.0) - residuals[run].abs()
        };
        pilot.is_clear((0..runs.len()).map(rise), residuals.iter().map(|residual| residual.abs()).sum())
    };
    let is_in_doubt = |&at: &usize| training.offers[at].is_optional && !are_needed(&[at]);
    let in_doubt: Vec<_> = (0..training.offers.len()).into_par_iter().filter(is_in_doubt).collect();
    // Columns that stand in for each other, or that each add a little, show their worth only together.
    let unused = if are_needed(&in_doubt) { Vec::new() } else { in_doubt };
    (0..training.offers.len()).map(|at| !unused.contains(&at)).collect()
}

impl Pilot {
    fn trees_without(&self, fold: u32, seed: u64) -> Vec<Grown> {
        let rest: Vec<_> = (0..self.targets.len()).filter(|&run| self.problems[run] % FOLDS != fold).collect();
        let binned = self.features.iter().map(|feature| feature.only(&rest)).collect();
        let mut booster = Booster::new(binned, rest.iter().map(|&run| self.targets[run]).collect(), &[], RATE);
        let mut rng = stats::rng(seed, "pilot", 1 + fold as usize);
        (0..TREES).map_while(|_| booster.grow(&mut rng)).collect()
    }

    /// The sum of some trees, with each feature taken from the run that `run_for` gives.
    fn sum<'t>(&self, trees: impl Iterator<Item = &'t Grown>, run_for: impl Fn(usize) -> usize) -> f64 {
        trees.map(|tree| tree.value(|at| self.features[at].bins[run_for(at)])).sum()
    }

    /// Whether each run's rise in error adds up to more than chance gives, and to a noticeable share of `error`.
    fn is_clear(&self, rises: impl Iterator<Item = f64>, error: f64) -> bool {
        let mut by_problem = BTreeMap::<u32, f64>::new();
        self.problems.iter().zip(rises).for_each(|(&problem, rise)| *by_problem.entry(problem).or_default() += rise);
        let rises: Vec<_> = by_problem.into_values().collect();
        stats::mean_and_standard_error(&rises).is_some_and(|(mean, spread)| mean > SURE * spread)
            && rises.iter().sum::<f64>() > NOTICEABLE * error
    }
}
