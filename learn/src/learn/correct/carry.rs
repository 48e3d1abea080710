//! Carries the correction of another chip's or build's card over, as far as the new runs bear it out.

use super::training::Subject;
use crate::correction::factor::Factor;
use crate::correction::feature::Feature;
use crate::correction::tree::Tree;
use crate::learn::start::StartTimes;
use crate::runs::selection::Selection;
use crate::{limits, stats};

/// A correction that is handed on from card to card keeps this many of its first trees.
const MOST_TREES: usize = 1600;

/// Another card's factor for the subject's formula, at the weight that the runs give it; `None` unless they surely
/// follow it. `by_start` is what that card predicts for each run.
pub fn weighted(factor: &Factor, by_start: &[StartTimes], subject: &Subject, runs: &Selection) -> Option<Factor> {
    if by_start.is_empty() || !factor.is_valid(subject.model) {
        return None;
    }
    let (rows, formula): (Vec<_>, _) =
        (runs.runs().collect(), subject.model.predict(subject.coefficients, &subject.runs.frame));
    let ratios = rows.iter().map(|&row| formula[row] / by_start[row].formula);
    let mut factor = rescaled(factor, stats::median(ratios.filter(|ratio| ratio.is_normal() && *ratio > 0.0))?);
    // It will fade by the new runs, and not by the old.
    factor.extents.clear();
    factor.trees.truncate(MOST_TREES);
    let applied = factor.of_rows(subject.model, subject.coefficients, &subject.runs.frame, &rows);
    let pairs =
        rows.iter().zip(applied).map(|(&row, own)| [own.factor, subject.runs.times[row] / formula[row]].map(libm::log));
    let weight = stats::rounded(sure_slope(&pairs.filter(|pair| pair[1].is_finite()).collect::<Vec<_>>())?.min(1.0));
    factor.trees.iter_mut().for_each(|tree| tree.scale(weight));
    factor.process.iter_mut().flat_map(|process| &mut process.weights).for_each(|own| *own *= weight);
    Some(Factor { carried_weight: weight, ..factor })
}

/// The least-squares slope of the second of each pair on the first, if it is surely positive.
fn sure_slope(pairs: &[[f64; 2]]) -> Option<f64> {
    let [x, y] = [0, 1].map(|side| stats::mean(pairs.iter().map(|pair| pair[side])).unwrap_or(0.0));
    let sum = |part: &dyn Fn(f64, f64) -> f64| pairs.iter().map(|pair| part(pair[0] - x, pair[1] - y)).sum::<f64>();
    let slope = sum(&|x, y| x * y) / sum(&|x, _| x * x);
    let variance = sum(&|x, y| (y - slope * x).powi(2)) / (pairs.len() as f64 - 2.0) / sum(&|x, _| x * x);
    (slope > stats::ONE_SIDED_Z95 * variance.sqrt()).then_some(slope)
}

/// The same factor for a formula whose times are `ratio` times as long.
fn rescaled(factor: &Factor, ratio: f64) -> Factor {
    let (mut factor, mut ratios) = (factor.clone(), Vec::new());
    for feature in &factor.features {
        ratios.push(match *feature {
            Feature::Formula => ratio,
            Feature::Product([a, b]) => ratios[a] * ratios[b],
            Feature::Ratio([a, b]) => ratios[a] / ratios[b],
            _ => 1.0,
        });
    }
    for Tree { features, thresholds, .. } in &mut factor.trees {
        thresholds
            .iter_mut()
            .zip(features)
            .for_each(|(threshold, feature)| *threshold = stats::rounded(*threshold * ratios[*feature]));
    }
    let axes = factor.process.iter_mut().flat_map(|process| &mut process.axes);
    axes.for_each(|axis| axis.scale = stats::rounded(axis.scale * ratios[axis.feature]));
    factor
}

/// The product of two factors, of which at most one has a process, with the extents of `own`. `None` if they read too
/// many features.
pub(super) fn product(mut own: Factor, carried: &Factor) -> Option<Factor> {
    let mut places: Vec<usize> = Vec::new();
    for feature in &carried.features {
        let feature = match feature {
            Feature::Product(parts) => Feature::Product(parts.map(|part| places[part])),
            Feature::Ratio(parts) => Feature::Ratio(parts.map(|part| places[part])),
            other => other.clone(),
        };
        places.push(own.features.iter().position(|known| *known == feature).unwrap_or(own.features.len()));
        own.features.extend((places.last() == Some(&own.features.len())).then_some(feature));
    }
    let moved =
        |tree: &Tree| Tree { features: tree.features.iter().map(|&feature| places[feature]).collect(), ..tree.clone() };
    own.trees.splice(0..0, carried.trees.iter().map(moved));
    let depth = own.trees.iter().map(Tree::depth).max()?;
    own.trees.iter_mut().for_each(|tree| deepen(tree, depth));
    if let Some(mut process) = carried.process.clone() {
        process.axes.iter_mut().for_each(|axis| axis.feature = places[axis.feature]);
        own.process = Some(process);
    }
    (own.features.len() <= limits::FEATURES).then_some(Factor { carried_weight: carried.carried_weight, ..own })
}

/// Repeats a tree's last question, which changes no answer, since a factor's trees are all of one depth.
fn deepen(tree: &mut Tree, depth: usize) {
    for level in tree.depth()..depth {
        tree.features.push(tree.features[level - 1]);
        tree.thresholds.push(tree.thresholds[level - 1]);
        tree.leaves = tree.leaves.iter().flat_map(|&leaf| [leaf; 2]).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(features: Vec<Feature>, threshold: f64, depth: usize) -> Factor {
        let tree = Tree {
            features: vec![features.len() - 1; depth],
            thresholds: vec![threshold; depth],
            leaves: (1..=1 << depth).map(|leaf| if leaf == 1 << depth { 63_000 } else { 0 }).collect(),
        };
        Factor { features, trees: vec![tree], ..Factor::default() }
    }

    #[test]
    fn a_product_multiplies_the_factors_and_a_rescaled_one_steps_at_the_same_rows() {
        let [m, k] = ["m", "k"].map(|name| Feature::Column(name.to_owned()));
        let carried = rescaled(&step(vec![Feature::Formula, k.clone(), Feature::Product([0, 1])], 10.0, 8), 2.0);
        let both = product(step(vec![k, m], 5.0, 6), &carried).unwrap();
        assert!(both.trees.iter().all(|tree| tree.depth() == 8 && tree.is_valid(4)));
        assert_eq!(both.features[2..], [Feature::Formula, Feature::Product([2, 0])]);
        for (row, steps) in [([1.0, 6.0, 21.0, 21.0], 2.0), ([1.0, 6.0, 19.0, 19.0], 1.0), ([1.0; 4], 0.0)] {
            assert!((both.of_row(&row).factor.ln() - 0.063 * steps).abs() < 1e-12);
        }
    }

    #[test]
    fn only_a_sure_positive_slope_counts() {
        assert_eq!(sure_slope(&[[0.0, 1.0], [1.0, 1.5], [2.0, 2.0]]), Some(0.5));
        for pairs in
            [&[[0.0, 0.0], [1.0, 3.0], [2.0, 0.5]][..], &[[0.0, 1.0], [1.0, 0.0], [2.0, -1.0]], &[[1.0; 2]; 3], &[]]
        {
            assert_eq!(sure_slope(pairs), None);
        }
    }
}
