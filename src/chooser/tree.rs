//! A decision tree whose leaves each take one option, grown to lower the total cost of those.
//!
//! Growth is best first, and looks two levels ahead, since a gain may need two splits. As the tree grows, each test is chosen
//! again for the subtrees that it now has, as in tree alternating optimisation.

use foldhash::HashMap;
use rand::seq::SliceRandom;

use super::split::{Criterion, Feature, Node, SAMPLE, Test, cheapest};
use crate::progress::Monitor;
use crate::stats;

/// The search for a test weighs this many options, which between them suit the problems best.
const SHORTLIST: usize = 8;
/// The factors that one search may add to a product.
const STEPS: usize = 2;
/// Looking ahead starts from the best test of the variance, and from this many columns' medians.
const HALVINGS: usize = 4;
/// For the variance, costs above this count alike, since none of them will be chosen.
const FAR_BEHIND: f32 = 0.5;
/// Tests are chosen again each time that the tree has grown by one leaf in this many, for at most this many rounds.
const GROWTH: usize = 4;
const ROUNDS: usize = 2;
/// Pure noise beats this many shuffles one time in twenty.
const SHUFFLES: usize = 19;

#[derive(Clone, Debug)]
pub(crate) enum Tree<L> {
    Leaf(L),
    /// The first subtree is for where the test holds.
    Split(Test, Box<[Self; 2]>),
}

impl<L> Tree<L> {
    pub fn leaves(&self) -> usize {
        match self {
            Self::Leaf(_) => 1,
            Self::Split(_, sides) => sides.iter().map(Self::leaves).sum(),
        }
    }

    pub fn leaf(&self, features: &[Feature], problem: usize) -> &L {
        match self {
            Self::Leaf(leaf) => leaf,
            Self::Split(test, sides) => sides[usize::from(!test.holds(features, problem))].leaf(features, problem),
        }
    }

    /// The same tests, with each leaf replaced by what `graft` makes of it and of those `problems` that reach it.
    pub fn grafted<M>(
        &self,
        features: &[Feature],
        problems: &[usize],
        graft: &mut impl FnMut(&L, &[usize]) -> Tree<M>,
    ) -> Tree<M> {
        match self {
            Self::Leaf(leaf) => graft(leaf, problems),
            Self::Split(test, sides) => {
                let parts = test.divide(features, problems);
                Tree::Split(test.clone(), [0, 1].map(|side| sides[side].grafted(features, &parts[side], graft)).into())
            }
        }
    }
}

impl<L: Clone> Tree<L> {
    /// The same without the tests that send all these problems one way.
    pub fn pruned(&self, features: &[Feature], problems: &[usize]) -> Self {
        let Self::Split(test, sides) = self else { return self.clone() };
        let parts = test.divide(features, problems);
        match parts.iter().position(Vec::is_empty) {
            Some(empty) => sides[1 - empty].pruned(features, problems),
            None => Self::Split(test.clone(), [0, 1].map(|side| sides[side].pruned(features, &parts[side])).into()),
        }
    }
}

/// What a tree is grown on.
pub(super) struct Grower<'g> {
    pub features: &'g [Feature],
    /// For each problem, each option's cost.
    pub costs: &'g [Vec<f32>],
    /// A leaf must lower the total cost by more than this.
    pub least_gain: f64,
    pub monitor: &'g Monitor<'g>,
}

/// A subtree that could replace a leaf, and its gain for each leaf that it adds.
type Growth = (Tree<usize>, f64);

impl Grower<'_> {
    /// Ever larger trees for some problems, from one leaf to at most `most`.
    pub fn trees(&self, problems: &[usize], most: usize) -> Vec<Tree<usize>> {
        let mut tree = Tree::Leaf(self.best_option(problems));
        let (mut trees, mut known) = (vec![tree.clone()], HashMap::<Vec<usize>, Vec<Growth>>::default());
        let least: Vec<_> = self.costs.iter().map(|own| own.iter().copied().fold(f32::INFINITY, f32::min)).collect();
        // Pruning may undo a step, so they are counted.
        for _ in 0..2 * most {
            let (room, mut leaves) = (most - tree.leaves(), Vec::new());
            if room == 0 || self.monitor.is_cancelled() {
                break;
            }
            tree.grafted(self.features, problems, &mut |&option, own| {
                leaves.push((
                    own.to_vec(),
                    own.iter().map(|&at| f64::from(self.costs[at][option] - least[at])).sum::<f64>(),
                ));
                Tree::Leaf(())
            });
            let mut best = None::<(Vec<usize>, Growth)>;
            // A leaf cannot gain more than it loses to each problem's own best, so most need no search.
            for (own, loss) in stats::sorted_by(leaves, |leaf| -leaf.1) {
                let bar = best.as_ref().map_or(self.least_gain, |(_, growth)| growth.1);
                if loss > bar {
                    let growths = known.entry(own.clone()).or_insert_with(|| self.growths(&own)).iter();
                    let fitting = growths.filter(|(subtree, gain)| subtree.leaves() <= room + 1 && *gain > bar);
                    best = fitting.min_by(|a, b| b.1.total_cmp(&a.1)).map(|growth| (own, growth.clone())).or(best);
                }
            }
            let Some((at, (subtree, _))) = best else { break };
            let mut graft =
                |&option: &usize, own: &[usize]| if own == at { subtree.clone() } else { Tree::Leaf(option) };
            tree = tree.grafted(self.features, problems, &mut graft);
            let last = trees[trees.len() - 1].leaves();
            if tree.leaves() >= last + last / GROWTH {
                tree = self.refined(tree, problems);
                trees.push(tree.clone());
            }
        }
        trees.push(self.refined(tree, problems));
        trees
    }

    /// Whether one test explains more of the costs of the options that win somewhere than it does in any shuffle of those.
    pub fn beats_chance(&self, problems: &[usize], seed: u64) -> bool {
        let problems = &problems[..problems.len().min(SAMPLE)];
        let mut costs = self.shortlisted(problems);
        let wins: [_; SHORTLIST] = std::array::from_fn(|at| costs.iter().any(|own| cheapest(*own) == at));
        // The root keeps a few large losses from deciding, which any shuffle could set apart too.
        let softened = |own: &[f32; SHORTLIST], at: usize| if wins[at] { own[at].min(FAR_BEHIND).sqrt() } else { 0.0 };
        costs.iter_mut().for_each(|own| *own = std::array::from_fn(|at| softened(own, at)));
        let gain = |costs: &[[f32; SHORTLIST]]| {
            let node = Node { features: self.features, problems, costs, criterion: Criterion::Variance };
            node.best_test(1, None).and_then(|test| node.gain_of(&test)).unwrap_or(0.0)
        };
        let (own, mut rng) = (gain(&costs), stats::rng(seed, "shuffle", 0));
        (0..SHUFFLES).all(|_| {
            costs.shuffle(&mut rng);
            gain(&costs) < own
        })
    }

    /// Each option's total cost.
    fn totals(&self, problems: &[usize], cost: impl Fn(usize, f32) -> f32) -> Vec<f32> {
        let mut totals = vec![0.0; problems.first().map_or(1, |&first| self.costs[first].len())];
        for (at, &problem) in problems.iter().enumerate() {
            totals.iter_mut().zip(&self.costs[problem]).for_each(|(total, &own)| *total += cost(at, own));
        }
        totals
    }

    fn best_option(&self, problems: &[usize]) -> usize {
        cheapest(self.totals(problems, |_, cost| cost))
    }

    fn cost_of(&self, tree: &Tree<usize>, problem: usize) -> f32 {
        self.costs[problem][*tree.leaf(self.features, problem)]
    }

    fn total(&self, tree: &Tree<usize>, problems: &[usize]) -> f64 {
        problems.iter().map(|&problem| f64::from(self.cost_of(tree, problem))).sum()
    }

    /// The costs of the best option, of the one that adds most to that, and so on.
    fn shortlisted(&self, problems: &[usize]) -> Vec<[f32; SHORTLIST]> {
        let sample = &problems[..problems.len().min(SAMPLE)];
        let mut least = vec![f32::INFINITY; sample.len()];
        let options = [(); SHORTLIST].map(|()| {
            let option = cheapest(self.totals(sample, |at, cost| cost.min(least[at])));
            least.iter_mut().zip(sample).for_each(|(least, &problem)| *least = least.min(self.costs[problem][option]));
            option
        });
        problems.iter().map(|&problem| options.map(|option| self.costs[problem][option])).collect()
    }

    /// The leaf for some problems, or their best split whose product takes up to `steps` further factors.
    fn split(&self, problems: &[usize], steps: usize) -> Option<Tree<usize>> {
        let costs = &self.shortlisted(problems);
        let test =
            Node { features: self.features, problems, costs, criterion: Criterion::Cost }.best_test(steps, None)?;
        let sides = test.divide(self.features, problems).map(|side| Tree::Leaf(self.best_option(&side)));
        Some(Tree::Split(test, sides.into()))
    }

    /// The best single split of a leaf, and its best subtree of two levels.
    fn growths(&self, problems: &[usize]) -> Vec<Growth> {
        let growth = |tree: Tree<usize>, problems: &[usize], as_leaf: f64| {
            let gain = (as_leaf - self.total(&tree, problems)) / (tree.leaves() - 1) as f64;
            (tree, gain)
        };
        let as_leaf = |problems: &[usize]| self.total(&Tree::Leaf(self.best_option(problems)), problems);
        let (whole, sample) = (as_leaf(problems), &problems[..problems.len().min(SAMPLE)]);
        let costs: Vec<_> =
            self.shortlisted(sample).iter().map(|costs| costs.map(|cost| cost.min(FAR_BEHIND))).collect();
        let node = Node { features: self.features, problems: sample, costs: &costs, criterion: Criterion::Variance };
        let halvings = (0..self.features.len()).filter_map(|column| node.halving(column));
        let imbalance = |test: &Test| test.divide(self.features, sample)[0].len().abs_diff(sample.len() / 2) as f64;
        let firsts =
            node.best_test(1, None).into_iter().chain(stats::sorted_by(halvings, imbalance).into_iter().take(HALVINGS));
        let (mut deeper, of_sample) = (None::<Growth>, as_leaf(sample));
        for test in firsts {
            let [first, second] = test.divide(self.features, sample).map(|side| {
                Vec::from_iter([Tree::Leaf(self.best_option(&side))].into_iter().chain(self.split(&side, 0)))
            });
            for sides in first.iter().flat_map(|first| second.iter().map(move |second| [first.clone(), second.clone()]))
            {
                let next = growth(Tree::Split(test.clone(), sides.into()), sample, of_sample);
                deeper = deeper.filter(|best| best.1 >= next.1).or(Some(next));
            }
        }
        let trees = self.split(problems, STEPS).into_iter().chain(deeper.map(|(tree, _)| tree));
        trees.map(|tree| growth(tree, problems, whole)).collect()
    }

    fn refined(&self, mut tree: Tree<usize>, problems: &[usize]) -> Tree<usize> {
        for _ in 0..ROUNDS {
            let before = self.total(&tree, problems);
            tree = self.retested(tree, problems);
            if self.total(&tree, problems) >= before {
                break;
            }
        }
        tree
    }

    /// From the root down, sends each problem to the subtree that serves it better, as far as one test can. It drops a test
    /// that gains nothing.
    fn retested(&self, tree: Tree<usize>, problems: &[usize]) -> Tree<usize> {
        let Tree::Split(mut test, mut sides) = tree else { return Tree::Leaf(self.best_option(problems)) };
        let both = problems.iter().map(|&problem| (problem, sides.each_ref().map(|side| self.cost_of(side, problem))));
        let (concerned, costs): (Vec<_>, Vec<_>) = both.filter(|(_, costs)| costs[0] != costs[1]).unzip();
        let total = |side: &dyn Fn(usize) -> bool| -> f64 {
            concerned.iter().zip(&costs).map(|(&problem, costs)| f64::from(costs[usize::from(side(problem))])).sum()
        };
        let by_test =
            |test: &Test, is_swapped: bool| total(&|problem| test.holds(self.features, problem) == is_swapped);
        let node = Node { features: self.features, problems: &concerned, costs: &costs, criterion: Criterion::Cost };
        if let Some(other) = node.best_test(1, Some(&test)) {
            let is_swapped = by_test(&other, true) < by_test(&other, false);
            if by_test(&other, is_swapped) < by_test(&test, false) {
                test = other;
                sides.rotate_left(is_swapped.into());
                return self.below(test, *sides, problems);
            }
        }
        let (alone, [first, second]) = ([false, true].map(|side| total(&|_| side)), *sides);
        match alone[0].min(alone[1]) - by_test(&test, false) > self.least_gain {
            true => self.below(test, [first, second], problems),
            false => self.retested(if alone[0] <= alone[1] { first } else { second }, problems),
        }
    }

    fn below(&self, test: Test, [first, second]: [Tree<usize>; 2], problems: &[usize]) -> Tree<usize> {
        let [holding, rest] = test.divide(self.features, problems);
        Tree::Split(test, [self.retested(first, &holding), self.retested(second, &rest)].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::progress::UNMONITORED;

    /// The largest tree's leaves, and the problems of a 12 by 12 grid that it gives the wrong one of two options.
    fn grown(most: usize, takes_second: impl Fn(f64, f64) -> bool) -> (usize, f64) {
        let feature = |values: Vec<f64>| Feature { name: String::new(), values, levels: Vec::new(), is_size: true };
        let problems = Vec::from_iter(0..144);
        let features = [1, 12].map(|step| feature(problems.iter().map(|at| (1 + at / step % 12) as f64).collect()));
        let second = |&at: &usize| f32::from(takes_second(features[0].values[at], features[1].values[at]));
        let costs: Vec<_> = problems.iter().map(second).map(|second| vec![second, 1.0 - second]).collect();
        let grower = Grower { features: &features, costs: &costs, least_gain: 0.0, monitor: &UNMONITORED };
        let tree = grower.trees(&problems, most).pop().unwrap();
        (tree.leaves(), grower.total(&tree, &problems))
    }

    #[test]
    fn a_product_or_a_ratio_takes_one_test() {
        assert_eq!(grown(8, |m, n| m * n > 40.0), (2, 0.0));
        assert_eq!(grown(8, |m, n| m > 1.5 * n), (2, 0.0));
        assert_eq!(grown(8, |_, _| true), (1, 0.0));
    }

    #[test]
    fn a_rule_beats_chance_and_noise_seldom_does() {
        let mut rng = stats::rng(0, "test", 0);
        let features = [Feature {
            name: String::new(),
            values: (1..=40).map(f64::from).collect(),
            levels: Vec::new(),
            is_size: true,
        }];
        let mut beats_chance = |step: f64| {
            let lead = |at: usize| (0.05 * stats::normal(&mut rng) + if at < 30 { -step } else { step }) as f32;
            let costs: Vec<_> = (0..40).map(lead).map(|lead| vec![lead.max(0.0), (-lead).max(0.0)]).collect();
            let grower = Grower { features: &features, costs: &costs, least_gain: 0.0, monitor: &UNMONITORED };
            grower.beats_chance(&Vec::from_iter(0..40), 0)
        };
        let [rule, noise] = [0.06, 0.0].map(|step| (0..100).filter(|_| beats_chance(step)).count());
        assert!(rule >= 95 && noise <= 12, "{rule} {noise}");
    }

    #[test]
    fn a_gain_that_needs_two_splits_is_found() {
        assert_eq!(grown(3, |m, _| m == 8.0 || m == 9.0), (3, 0.0));
        assert_eq!(grown(4, |m, n| (m > 6.0) != (n > 6.0)), (4, 0.0));
        assert_eq!(grown(8, |m, n| (m > 5.0) != (n > 7.0)).1, 0.0);
    }
}
