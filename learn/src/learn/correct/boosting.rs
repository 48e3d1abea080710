//! Gradient boosting of oblivious trees, with Huber's loss.
//!
//! Each level chooses among a random share of the features and a few random cuts of each, as extremely
//! randomised trees do (Geurts, Ernst and Wehenkel, 2006). That makes the sum smooth where the runs are few.

use std::ops::Range;

use rand::Rng;
use rand::seq::index::sample;

use super::bins::Binned;
use crate::correction::tree::{DEPTH, LEAF_UNIT, LEAVES, Tree};
use crate::{parallel, stats};

/// The share of the features that a level chooses among, and the least number.
const FEATURE_SHARE: f64 = 0.3;
const LEAST_FEATURES: usize = 3;
/// A level tries one cut of a feature for this many runs, within these limits.
const RUNS_FOR_EACH_CUT: usize = 128;
const CUTS: [usize; 2] = [2, 31];
/// A leaf is drawn towards zero as if it had this many more runs, with no residual.
const RIDGE: f32 = 2.0;
/// Residuals beyond this many times the median one count only linearly.
const HUBER_WIDTH: f64 = 5.0;
/// That width is at least this log ratio, so that runs which fit exactly do not silence the rest.
const LEAST_WIDTH: f64 = 0.01;
/// An error that a whole group shares changes no order, so this share of it is set aside at each step.
const GROUP_DISCOUNT: f32 = 0.5;
/// From this many runs, features are searched in parallel.
const PARALLEL_RUNS: usize = 2000;
/// The median residual is taken over about this many runs.
const MEDIAN_RUNS: usize = 500;

/// A weighted residual and its weight, or their sums.
type Moments = [f32; 2];

fn add(sum: &mut Moments, part: Moments) {
    *sum = [sum[0] + part[0], sum[1] + part[1]];
}

pub(super) struct Booster<'g> {
    pub features: Vec<Binned>,
    /// What the trees so far leave of each run's target.
    residuals: Vec<f64>,
    /// The runs of each group of alternatives.
    groups: &'g [Range<usize>],
    rate: f64,
}

impl<'g> Booster<'g> {
    /// `rate` is the share of each tree's step that is taken.
    pub fn new(features: Vec<Binned>, targets: Vec<f64>, groups: &'g [Range<usize>], rate: f64) -> Self {
        Self { features, residuals: targets, groups, rate }
    }

    /// Each run's weighted residual and weight, as iteratively reweighted least squares has them.
    pub fn moments(&self) -> Vec<Moments> {
        let sizes = self.residuals.iter().step_by(self.residuals.len().div_ceil(MEDIAN_RUNS) | 1).map(|r| r.abs());
        let width = (HUBER_WIDTH * stats::median(sizes).unwrap_or(0.0)).max(LEAST_WIDTH);
        let mut moments: Vec<_> = self
            .residuals
            .iter()
            .map(|residual| [residual.clamp(-width, width) as f32, (width / residual.abs()).min(1.0) as f32])
            .collect();
        for group in self.groups.iter().filter(|group| group.len() > 1 && self.groups.len() > 1) {
            let mut total = [0.0; 2];
            moments[group.clone()].iter().for_each(|&part| add(&mut total, part));
            let shared = GROUP_DISCOUNT * total[0] / total[1];
            moments[group.clone()].iter_mut().for_each(|[residual, weight]| *residual -= shared * *weight);
        }
        moments
    }

    /// Grows the next tree, and gives it with its leaves times `weight`; `None` if no feature varies.
    pub fn grow(&mut self, weight: f64, rng: &mut impl Rng) -> Option<Tree> {
        let (runs, moments) = (self.residuals.len(), self.moments());
        let varying: Vec<_> = (0..self.features.len()).filter(|&at| !self.features[at].cuts.is_empty()).collect();
        let tried = ((FEATURE_SHARE * varying.len() as f64) as usize).max(LEAST_FEATURES).min(varying.len());
        let cuts = (runs / RUNS_FOR_EACH_CUT).clamp(CUTS[0], CUTS[1]);
        let (mut leaf_of, mut levels) = (vec![0u8; runs], [(0, 0); DEPTH]);
        for (depth, level) in levels.iter_mut().enumerate() {
            let drawn = sample(rng, varying.len(), tried);
            let offer = |at: usize| {
                let count = self.features[varying[at]].cuts.len();
                let mut chosen = sample(rng, count, cuts.min(count)).into_vec();
                chosen.sort_unstable();
                (varying[at], chosen)
            };
            let features: Vec<_> = drawn.into_iter().map(offer).collect();
            let best_of = |(feature, cuts): &(usize, Vec<usize>)| {
                let (score, cut) = best_cut(&self.features[*feature].bins, cuts, &leaf_of, 1 << depth, &moments);
                (score, *feature, cut)
            };
            let scored: Vec<_> = match runs >= PARALLEL_RUNS {
                true => parallel::map(&features, best_of),
                false => features.iter().map(best_of).collect(),
            };
            let (_, feature, cut) = scored.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
            let bins = &self.features[feature].bins;
            leaf_of.iter_mut().zip(bins).for_each(|(leaf, &bin)| *leaf = 2 * *leaf + u8::from(bin > cut as u8));
            *level = (feature, cut);
        }
        let mut totals = [[0.0; 2]; LEAVES];
        leaf_of.iter().zip(&moments).for_each(|(&leaf, &part)| add(&mut totals[leaf as usize], part));
        let leaves = totals.map(|[residual, total]| self.rate * f64::from(residual / (total + RIDGE)));
        self.residuals.iter_mut().zip(&leaf_of).for_each(|(residual, &leaf)| *residual -= leaves[leaf as usize]);
        Some(Tree {
            features: levels.map(|(feature, _)| feature),
            thresholds: levels.map(|(feature, cut)| self.features[feature].cuts[cut]),
            leaves: leaves.iter().map(|leaf| (weight * leaf / LEAF_UNIT).round() as i32).collect(),
        })
    }
}

/// The best of a feature's `cuts` for splitting all the `leaves` at once, after its score: the loss that it removes.
fn best_cut(bins: &[u8], cuts: &[usize], leaf_of: &[u8], leaves: usize, moments: &[Moments]) -> (f64, usize) {
    const MOST_CELLS: usize = (CUTS[1] + 1) * LEAVES / 2;
    let mut first_cell = [0u16; 256];
    for (band, &cut) in cuts.iter().enumerate() {
        let end = cuts.get(band + 1).map_or(first_cell.len(), |next| next + 1);
        first_cell[cut + 1..end].fill(((band + 1) * leaves) as u16);
    }
    let mut cells = [[0.0; 2]; MOST_CELLS];
    for ((&bin, &leaf), &part) in bins.iter().zip(leaf_of).zip(moments) {
        add(&mut cells[(first_cell[bin as usize] as usize + leaf as usize) % MOST_CELLS], part);
    }
    // From here, each band's cells hold the sums up to that band.
    for cell in leaves..(cuts.len() + 1) * leaves {
        let below = cells[cell - leaves];
        add(&mut cells[cell], below);
    }
    let totals = &cells[cuts.len() * leaves..][..leaves];
    let removed = |residual: f32, weight: f32| residual * residual / (weight + RIDGE);
    let score = |(band, &cut): (usize, &usize)| {
        let sides = cells[band * leaves..].iter().zip(totals);
        let scores = sides.map(|(low, all)| removed(low[0], low[1]) + removed(all[0] - low[0], all[1] - low[1]));
        (f64::from(scores.sum::<f32>()), cut)
    };
    cuts.iter().enumerate().map(score).max_by(|a, b| a.0.total_cmp(&b.0)).expect("a varying feature has a cut")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_cut_is_at_the_step_and_scores_its_sums_of_squares() {
        let moments = [-1.0, -1.0, 2.0, 2.0].map(|residual| [residual, 1.0]);
        assert_eq!(best_cut(&[0, 1, 2, 3], &[0, 1, 2], &[0; 4], 1, &moments), (4.0 / 4.0 + 16.0 / 4.0, 1));
    }

    #[test]
    fn boosting_learns_an_interaction_and_passes_over_a_wild_run() {
        let [a, b] = [1, 10].map(|step| (0..1000).map(|run| f64::from(run / step % 10)).collect::<Vec<_>>());
        let truth = |run: usize| if a[run] > 6.0 && b[run] < 3.0 { 0.5 } else { -0.1 };
        let mut targets: Vec<_> = (0..1000).map(truth).collect();
        targets[0] = 20.0;
        let mut booster = Booster::new(vec![Binned::new(&a), Binned::new(&b)], targets, &[], 0.2);
        let mut rng = stats::rng(0, "test", 0);
        let trees: Vec<_> = (0..200).map(|_| booster.grow(1.0, &mut rng).unwrap()).collect();
        for run in 0..1000 {
            let learned = crate::correction::tree::sum(&trees, &[a[run], b[run]]);
            assert!((learned - truth(run)).abs() < 0.02, "{run}: {learned}");
        }
    }

    #[test]
    fn nothing_grows_on_a_constant() {
        let mut booster = Booster::new(vec![Binned::new(&[1.0; 3])], vec![0.0, 1.0, 2.0], &[], 0.1);
        assert!(booster.grow(1.0, &mut stats::rng(0, "test", 0)).is_none());
    }
}
