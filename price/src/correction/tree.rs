//! Oblivious decision trees: every node of one level asks the same question, so a leaf is found without branches.

use std::ops::RangeInclusive;

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use crate::engine::vector::{Block, LANES};

/// Leaves are whole multiples of this log ratio, so that their sum is exact in any order and language.
pub const LEAF_UNIT: f64 = 1e-6;
/// A leaf's index fits in a byte.
pub const DEPTHS: RangeInclusive<usize> = 6..=8;

/// One tree. Each level adds a binary digit to the leaf's index: 1 if its feature is above its threshold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tree {
    /// The feature of each level, by index.
    pub features: Vec<usize>,
    /// The threshold of each level.
    pub thresholds: Vec<f64>,
    /// The leaves, two to the power of the levels, in millionths of a log ratio.
    pub leaves: Vec<i32>,
}

impl Tree {
    pub fn depth(&self) -> usize {
        self.features.len()
    }

    /// Multiplies every leaf by `weight`.
    pub fn scale(&mut self, weight: f64) {
        self.leaves.iter_mut().for_each(|leaf| *leaf = (weight * f64::from(*leaf)).round() as i32);
    }

    pub fn is_valid(&self, features: usize) -> bool {
        DEPTHS.contains(&self.depth())
            && self.thresholds.len() == self.depth()
            && self.leaves.len() == 1 << self.depth()
            && self.features.iter().all(|&feature| feature < features)
    }
}

/// The sum of some trees of one depth, for one row.
pub fn sum(trees: &[Tree], row: &[f64]) -> f64 {
    let sum = match trees.first().map(Tree::depth) {
        Some(6) => sum_at_depth::<6>,
        Some(7) => sum_at_depth::<7>,
        _ => sum_at_depth::<8>,
    };
    sum(trees, row) as f64 * LEAF_UNIT
}

/// With the depth known, a tree's levels need no loop.
fn sum_at_depth<const DEPTH: usize>(trees: &[Tree], row: &[f64]) -> i64 {
    let leaf = |tree: &Tree| {
        let (features, thresholds) = (&tree.features[..DEPTH], &tree.thresholds[..DEPTH]);
        let index = (0..DEPTH).fold(0, |index, at| 2 * index + usize::from(row[features[at]] > thresholds[at]));
        i64::from(tree.leaves[index])
    };
    trees.iter().map(leaf).sum()
}

/// The same for a block of rows.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub fn block_sums(trees: &[Tree], features: &[&Block]) -> [f64; LANES] {
    let mut sums = [0i64; LANES];
    for tree in trees {
        let mut indices = [0u64; LANES];
        for (&feature, &threshold) in tree.features.iter().zip(&tree.thresholds) {
            let values = features[feature];
            for lane in 0..LANES {
                indices[lane] = 2 * indices[lane] + u64::from(values[lane] > threshold);
            }
        }
        let last = tree.leaves.len().checked_sub(1).expect("a tree has leaves");
        for lane in 0..LANES {
            sums[lane] += i64::from(tree.leaves[indices[lane] as usize & last]);
        }
    }
    sums.map(|sum| sum as f64 * LEAF_UNIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_level_is_the_highest_digit_and_a_nan_is_not_above() {
        let tree = Tree {
            features: vec![1, 0, 0, 0, 0, 0],
            thresholds: vec![0.5, 9.0, 9.0, 9.0, 9.0, 2.0],
            leaves: (0..64).collect(),
        };
        for (row, leaf) in [([3.0, 1.0], 33), ([2.0, 1.0], 32), ([10.0, f64::NAN], 31)] {
            let (trees, blocks) = ([tree.clone(), tree.clone()], row.map(|value| Block([value; LANES])));
            assert_eq!(sum(&trees, &row), f64::from(2 * leaf) * LEAF_UNIT);
            assert_eq!(block_sums(&trees, &blocks.each_ref()), [sum(&trees, &row); LANES]);
        }
    }
}
