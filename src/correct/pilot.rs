//! Chooses which optional columns a correction reads. Every table that it prices must then have them, so one is
//! taken only where small cross-validated ensembles show that it is needed.

use rand::Rng;
use rayon::prelude::*;

use super::bins::Binned;
use super::boosting::Booster;
use super::training::Training;
use crate::stats;
use crate::stats::knob;

const MOST_RUNS: usize = 3000;
const FOLDS: u32 = 3;
const TREES: usize = 50;
const RATE: f64 = 0.4;
/// The columns that are still left out are needed if they surely remove this share of the error.
const NOTICEABLE: f64 = 0.05;
/// And surely means by this many standard errors.
const SURE: f64 = 2.5;
/// The most optional columns that are tried one at a time.
const MOST_TRIED: usize = 24;

struct Pilot {
    features: Vec<Binned>,
    targets: Vec<f64>,
    problems: Vec<u32>,
    seed: u64,
}

/// For each offer, whether to use it.
pub(super) fn choose(training: &Training, seed: u64, is_cancelled: impl Fn() -> bool) -> Vec<bool> {
    let mut chosen: Vec<_> = training.offers.iter().map(|offer| !offer.is_optional).collect();
    if !chosen.contains(&false) {
        return chosen;
    }
    let (count, mut rng) = (training.targets.len(), stats::rng(seed, "pilot", 0));
    let runs: Vec<_> = (0..count).filter(|_| rng.random_range(0..count) < MOST_RUNS).collect();
    let pilot = Pilot {
        features: training.offers.par_iter().map(|offer| Binned::new(&offer.values).only(&runs)).collect(),
        targets: runs.iter().map(|&run| training.targets[run]).collect(),
        problems: runs.iter().map(|&run| training.problems[run]).collect(),
        seed,
    };
    let ((with_all, gains), (mut errors, _)) =
        rayon::join(|| pilot.errors(&vec![true; chosen.len()]), || pilot.errors(&chosen));
    let mut optional: Vec<_> = (0..chosen.len()).filter(|&at| !chosen[at] && gains[at] > 0.0).collect();
    optional.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
    for offer in optional.into_iter().take(MOST_TRIED) {
        if is_cancelled() || !pilot.is_clearly_lower(&with_all, &errors) {
            break;
        }
        chosen[offer] = true;
        let (with_offer, _) = pilot.errors(&chosen);
        if with_offer.iter().sum::<f64>() < (1.0 - knob("ONE", 0.01)) * errors.iter().sum::<f64>() {
            errors = with_offer;
        } else {
            chosen[offer] = false;
        }
    }
    chosen
}

impl Pilot {
    /// The size of each run's held-out error with the `chosen` features, and the gain that each of those brought.
    fn errors(&self, chosen: &[bool]) -> (Vec<f64>, Vec<f64>) {
        let features: Vec<_> =
            self.features.iter().zip(chosen).filter(|(_, chosen)| **chosen).map(|(one, _)| one).collect();
        let of_fold = |fold: u32| {
            let (held, rest): (Vec<_>, Vec<_>) =
                (0..self.targets.len()).partition(|&run| self.problems[run] % FOLDS == fold);
            let binned = features.iter().map(|feature| feature.only(&rest)).collect();
            let mut booster = Booster::new(binned, rest.iter().map(|&run| self.targets[run]).collect(), &[], RATE);
            let mut rng = stats::rng(self.seed, "pilot", 1 + fold as usize);
            let trees: Vec<_> = (0..TREES).map_while(|_| booster.grow(&mut rng)).collect();
            let predicted = |run: usize| trees.iter().map(|tree| tree.value(|at| features[at].bins[run])).sum::<f64>();
            (
                held.into_iter().map(|run| (run, (self.targets[run] - predicted(run)).abs())).collect::<Vec<_>>(),
                booster.gains,
            )
        };
        let (mut errors, mut gains) = (vec![0.0; self.targets.len()], vec![0.0; features.len()]);
        for (held, of_fold) in (0..FOLDS).into_par_iter().map(of_fold).collect::<Vec<_>>() {
            held.into_iter().for_each(|(run, error)| errors[run] = error);
            gains.iter_mut().zip(of_fold).for_each(|(sum, gain)| *sum += gain);
        }
        (errors, gains)
    }

    fn is_clearly_lower(&self, errors: &[f64], others: &[f64]) -> bool {
        let mut by_problem = std::collections::BTreeMap::<u32, f64>::new();
        for (run, &problem) in self.problems.iter().enumerate() {
            *by_problem.entry(problem).or_default() += others[run] - errors[run];
        }
        let gains: Vec<_> = by_problem.into_values().collect();
        let is_sure =
            stats::mean_and_standard_error(&gains).is_some_and(|(mean, error)| mean > knob("SURE", SURE) * error);
        is_sure && gains.iter().sum::<f64>() > knob("NOT", NOTICEABLE) * others.iter().sum::<f64>()
    }
}
