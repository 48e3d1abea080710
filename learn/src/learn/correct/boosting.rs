//! Gradient boosting of oblivious trees.
//!
//! Each level chooses among a few random features and a few random cuts of each, as extremely randomised
//! trees do (Geurts, Ernst and Wehenkel, 2006). That makes the sum smooth where the runs are few.
//!
//! No boosting crate would do. `lightgbm3` and `xgb` need a C++ library, and `forust-ml` takes no ranking loss. `perpetual` calls
//! the system's `exp` and `ln`, so a card could differ between machines. And none of the Rust ones grows oblivious trees, which
//! price without branches.

use rand::Rng;
use rand::seq::index::sample;

use super::bins::Binned;
use super::loss::{Loss, Moments};
use super::splits::{Packed, TOGETHER, best_cuts};
use crate::correction::tree::{LEAF_UNIT, Tree};
use crate::parallel;

/// A level chooses among about this share of the features, and at most this many.
const FEATURE_SHARE: f64 = 0.3;
const MOST_FEATURES: usize = 12;
/// A level tries one cut of a feature for this many runs, within these limits.
const RUNS_FOR_EACH_CUT: usize = 128;
const CUTS: [usize; 2] = [2, 15];
/// From this many runs, features are searched in parallel.
const PARALLEL_RUNS: usize = 2000;

pub(super) struct Booster {
    pub features: Vec<Binned>,
    /// What the trees so far leave of each run's target.
    pub residuals: Vec<f64>,
    /// The trees learn from this many of the first runs.
    pub learned_runs: usize,
    loss: Loss,
    depth: usize,
    rate: f64,
}

impl Booster {
    /// `rate` is the share of each tree's step that is taken.
    pub fn new(features: Vec<Binned>, targets: Vec<f64>, loss: Loss, depth: usize, rate: f64) -> Self {
        Self { features, learned_runs: targets.len(), residuals: targets, loss, depth, rate }
    }

    /// Those of the runs that it learns from.
    pub fn moments(&self) -> Vec<Moments> {
        self.loss.moments(&self.residuals[..self.learned_runs])
    }

    /// Grows the next tree; `None` if no feature varies.
    pub fn grow(&mut self, rng: &mut impl Rng) -> Option<Tree> {
        let moments = Packed::new(&self.moments());
        let (mut leaf_of, mut tree) = (vec![0u8; self.residuals.len()], Tree::default());
        for level in 0..self.depth {
            let (feature, cut) = self.best_split(&leaf_of, 1 << level, &moments, rng)?;
            let Binned { cuts, bins } = &self.features[feature];
            leaf_of.iter_mut().zip(bins).for_each(|(leaf, &bin)| *leaf = *leaf << 1 | u8::from(bin > cut as u8));
            tree.features.push(feature);
            tree.thresholds.push(cuts[cut]);
        }
        let leaves: Vec<_> = moments.steps(&leaf_of, 1 << self.depth).map(|step| self.rate * step).collect();
        self.residuals.iter_mut().zip(&leaf_of).for_each(|(residual, &leaf)| *residual -= leaves[leaf as usize]);
        tree.leaves = leaves.iter().map(|leaf| (leaf / LEAF_UNIT).round() as i32).collect();
        Some(tree)
    }

    /// The best feature and cut of some that are drawn.
    fn best_split(
        &self,
        leaf_of: &[u8],
        leaves: usize,
        moments: &Packed,
        rng: &mut impl Rng,
    ) -> Option<(usize, usize)> {
        let varying: Vec<_> = (0..self.features.len()).filter(|&at| !self.features[at].cuts.is_empty()).collect();
        let share = ((FEATURE_SHARE * varying.len() as f64) as usize).clamp(1, MOST_FEATURES);
        let tried = share.next_multiple_of(TOGETHER);
        let cuts = (self.learned_runs / RUNS_FOR_EACH_CUT).clamp(CUTS[0], CUTS[1]);
        let drawn = sample(rng, varying.len(), tried.min(varying.len())).into_vec();
        let offer = |&at: &usize| {
            let count = self.features[varying[at]].cuts.len();
            let mut chosen = sample(rng, count, cuts.min(count)).into_vec();
            chosen.sort_unstable();
            (varying[at], chosen)
        };
        let offers: Vec<_> = drawn.iter().cycle().take(tried).map(offer).collect();
        let best_of = |offers: &[(usize, Vec<usize>); TOGETHER]| {
            let offers = offers.each_ref().map(|(feature, cuts)| (&self.features[*feature].bins[..], &cuts[..]));
            best_cuts(offers, leaf_of, leaves, moments)
        };
        let scored: Vec<_> = match self.learned_runs >= PARALLEL_RUNS {
            true => parallel::map(offers.as_chunks().0, best_of),
            false => offers.as_chunks().0.iter().map(best_of).collect(),
        };
        let best = offers.iter().zip(scored.as_flattened()).max_by(|a, b| a.1.0.total_cmp(&b.1.0));
        best.map(|(&(feature, _), &(_, cut))| (feature, cut))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::correction::tree;
    use crate::stats;

    #[test]
    fn boosting_learns_an_interaction_and_passes_over_a_wild_run() {
        let [a, b] = [1, 10].map(|step| (0..1000).map(|run| f64::from(run / step % 10)).collect::<Vec<_>>());
        let truth = |run: usize| if a[run] > 6.0 && b[run] < 3.0 { 0.5 } else { -0.1 };
        let mut targets: Vec<_> = (0..1000).map(truth).collect();
        targets[0] = 20.0;
        for depth in [6, 8] {
            let mut booster =
                Booster::new(vec![Binned::new(&a), Binned::new(&b)], targets.clone(), Loss::default(), depth, 0.2);
            let mut rng = stats::rng(0, "test", 0);
            let trees: Vec<_> = (0..200).map(|_| booster.grow(&mut rng).unwrap()).collect();
            for run in 0..1000 {
                let learned = tree::sum(&trees, &[a[run], b[run]]);
                assert!((learned - truth(run)).abs() < 0.02, "{run}: {learned}");
            }
        }
    }

    #[test]
    fn nothing_grows_on_a_constant() {
        let mut booster = Booster::new(vec![Binned::new(&[1.0; 3])], vec![0.0, 1.0, 2.0], Loss::default(), 6, 0.1);
        assert!(booster.grow(&mut stats::rng(0, "test", 0)).is_none());
    }
}
