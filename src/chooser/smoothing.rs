//! Invents problems between the measured ones, with the costs that a forest of trees gives them.
//!
//! One tree follows the accidents of a few problems, and a forest does not. A tree that is grown on the invented problems too
//! keeps much of that gain (Breiman and Shang, "Born again trees", 1996).

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::split::{Criterion, Feature, Test, between, cheapest, plus, ratio};
use crate::stats;

/// This many problems are invented for each real one, up to so many in all, and up to so many costs.
const FOR_EACH_PROBLEM: usize = 8;
pub(super) const MOST_INVENTED: usize = 1500;
const MOST_COSTS: usize = 500_000;
/// An invented problem is a real one, with this share of its columns taken from others.
const SWAPPED: f64 = 0.3;
const TREES: usize = 20;
/// A node takes the best of this many random tests, as judged on this many problems.
const TESTS: usize = 8;
const SAMPLE: usize = 64;
/// A test is judged by the costs of the options that win most often, which count alike above `FAR_BEHIND`.
const WINNERS: usize = 24;
const FAR_BEHIND: f32 = 1.0;

/// Real and invented problems, numbered anew.
pub(super) struct Smoothed {
    pub features: Vec<Feature>,
    pub costs: Vec<Vec<f32>>,
    /// All of them, in no meaningful order.
    pub problems: Vec<usize>,
}

impl Smoothed {
    /// `costs` has each option's for each problem, of which only the `real` ones are read.
    pub fn new(features: &[Feature], costs: &[Vec<f32>], real: &[usize], seed: u64) -> Self {
        let (mut rng, options) = (stats::rng(seed, "smoothing", 0), costs[0].len());
        let count = real.len() + (FOR_EACH_PROBLEM * real.len()).min(MOST_INVENTED).min(MOST_COSTS / options);
        let mut extended = |own: &Feature| {
            let value = |at: usize| {
                let is_swapped = at >= real.len() && rng.random_bool(SWAPPED);
                own.values[real[if is_swapped { rng.random_range(0..real.len()) } else { at % real.len() }]]
            };
            Feature { name: String::new(), values: (0..count).map(value).collect(), levels: own.levels.clone(), ..*own }
        };
        let features: Vec<_> = features.iter().map(&mut extended).collect();
        let mut costs: Vec<_> = real.iter().map(|&problem| costs[problem].clone()).collect();

        let (forest, mut problems) = (Forest::new(&features, &costs), Vec::from_iter(0..count));
        let mut guesses = vec![vec![0.0; options]; count - real.len()];
        for _ in 0..TREES {
            forest.grow(&problems[..real.len()], &problems[real.len()..], &mut rng, &mut |own, invented| {
                let weight = 1.0 / (TREES * own.len()) as f32;
                for (&at, &problem) in invented.iter().flat_map(|at| own.iter().map(move |problem| (at, problem))) {
                    let pairs = guesses[at - real.len()].iter_mut().zip(&costs[problem]);
                    pairs.for_each(|(guess, cost)| *guess += weight * cost);
                }
            });
        }
        costs.extend(guesses);
        problems.shuffle(&mut rng);
        Self { features, costs, problems }
    }
}

/// Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), which are used as they grow and never kept.
struct Forest<'f> {
    features: &'f [Feature],
    /// For each real problem, what tests are judged by.
    targets: Vec<[f32; WINNERS]>,
}

impl<'f> Forest<'f> {
    fn new(features: &'f [Feature], costs: &[Vec<f32>]) -> Self {
        let mut wins = vec![0.0; costs[0].len()];
        costs.iter().for_each(|own| wins[cheapest(own.iter().copied())] += 1.0);
        let winners = stats::sorted_by(0..wins.len(), |&option| -wins[option]);
        let target =
            |own: &Vec<f32>| std::array::from_fn(|at| winners.get(at).map_or(0.0, |&at| own[at].min(FAR_BEHIND)));
        Self { features, targets: costs.iter().map(target).collect() }
    }

    /// Divides the problems until no test tells the `real` ones apart, and gives each such leaf to `visit`.
    fn grow(&self, real: &[usize], invented: &[usize], rng: &mut impl Rng, visit: &mut impl FnMut(&[usize], &[usize])) {
        let mut nodes = vec![(real.to_vec(), invented.to_vec())];
        while let Some((real, invented)) = nodes.pop() {
            let sample = &real[..real.len().min(SAMPLE)];
            let tries = if real.len() > 1 && !invented.is_empty() { TESTS } else { 0 };
            let tests = (0..tries).filter_map(|_| self.random_test(sample, rng));
            match tests
                .filter_map(|test| Some((self.explained(&test, sample)?, test)))
                .max_by(|a, b| a.0.total_cmp(&b.0))
            {
                Some((_, test)) => {
                    nodes.extend(
                        test.divide(self.features, &real).into_iter().zip(test.divide(self.features, &invented)),
                    );
                }
                None => visit(&real, &invented),
            }
        }
    }

    /// Of a column in which the problems differ, or of a product or ratio of two such sizes.
    fn random_test(&self, problems: &[usize], rng: &mut impl Rng) -> Option<Test> {
        let varies = |own: &Feature| problems.iter().any(|&at| own.values[at] != own.values[problems[0]]);
        let varying: Vec<_> = (0..self.features.len()).filter(|&at| varies(&self.features[at])).collect();
        let (a, b) = (*varying.choose(rng)?, *varying.choose(rng)?);
        let [first, second] = [a, b].map(|at| &self.features[at]);
        if !first.levels.is_empty() {
            return Some(Test::Among(a, vec![first.values[*problems.choose(rng)?] as usize]));
        }
        let sides = match rng.random_range(0..3) {
            0 if first.is_size && second.is_size => [vec![a, b], Vec::new()],
            1 if first.is_size && second.is_size && a != b => [vec![a], vec![b]],
            _ => [vec![a], Vec::new()],
        };
        let values = problems.iter().map(|&problem| ratio(&sides, self.features, problem));
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        Some(Test::AtMost(sides, between(low, high, rng.random())))
    }

    /// The sum of squares that a test's two sides explain; `None` if one is empty.
    fn explained(&self, test: &Test, problems: &[usize]) -> Option<f32> {
        let mut sides = [([0.0; WINNERS], 0); 2];
        for &problem in problems {
            let (sums, count) = &mut sides[usize::from(test.holds(self.features, problem))];
            (*sums, *count) = (plus(*sums, &self.targets[problem]), *count + 1);
        }
        sides.iter().map(|(sums, count)| (*count > 0).then(|| -Criterion::Variance.of(sums, *count))).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invented_problems_take_the_costs_of_their_region_and_read_no_held_out_one() {
        let mut rng = stats::rng(0, "test", 0);
        let features = [(); 2].map(|()| Feature {
            name: String::new(),
            values: (0..200).map(|_| stats::normal(&mut rng).exp()).collect(),
            levels: Vec::new(),
            is_size: true,
        });
        let truth = |features: &[Feature], at: usize| f32::from(features[0].values[at] > features[1].values[at]);
        let mut costs: Vec<_> = (0..100).map(|at| vec![truth(&features, at), 1.0 - truth(&features, at)]).collect();
        costs.resize(200, vec![f32::NAN; 2]);
        let smoothed = Smoothed::new(&features, &costs, &Vec::from_iter(0..100), 0);
        assert_eq!((smoothed.problems.len(), &smoothed.costs[..100]), (900, &costs[..100]));
        let errors = (100..900).map(|at| f64::from((smoothed.costs[at][0] - truth(&smoothed.features, at)).abs()));
        assert!(stats::mean(errors).unwrap() < 0.08);
    }
}
