//! What a family's correction does for a chip that it never saw: in each tree, the median of what it does for those that it did.
//! A mean would pass on a part of one odd chip's faults to every new one.
//!
//! The chip's label takes up what is particular to each chip. A new one has no number there, and so is above no threshold.

use crate::correction::factor::{Extent, Factor};
use crate::correction::feature::Feature;
use crate::correction::tree::Tree;
use crate::stats;

/// Whether a feature is the label in the column of chips.
pub(super) fn is_chip(feature: &Feature, chip: Option<&str>) -> bool {
    matches!(feature, Feature::Label { column, .. } if Some(column.as_str()) == chip)
}

/// For each tree that asks for the chip, one that adds nothing on a known chip, and brings a new one to the median.
pub(super) fn trees_for_new_chips(trees: &[Tree], features: &[Feature], chip: Option<&str>) -> Vec<Tree> {
    let for_new_chips = |tree: &Tree| {
        let numbers = |level: usize| match &features[tree.features[level]] {
            feature @ Feature::Label { values, .. } if is_chip(feature, chip) => Some((level, values)),
            _ => None,
        };
        let levels: Vec<_> = (0..tree.depth()).filter_map(numbers).collect();
        let (&(gate, chips), digit) = (levels.first()?, |level: usize| 1 << (tree.depth() - 1 - level));
        // Every order of the label lists the chips alike.
        let digits_of = |chip: usize| -> usize {
            let above = levels.iter().filter(|(level, numbers)| numbers[chip] > tree.thresholds[*level]);
            above.map(|&(level, _)| digit(level)).sum()
        };
        let leaf = |index: usize| {
            if levels.iter().any(|&(level, _)| index & digit(level) != 0) {
                return 0;
            }
            let of_chips = (0..chips.len()).map(|chip| f64::from(tree.leaves[index | digits_of(chip)]));
            stats::median(of_chips).unwrap_or(0.0).round() as i32 - tree.leaves[index]
        };
        let mut thresholds = tree.thresholds.clone();
        thresholds[gate] = chips.values().fold(0.0, |least: f64, &number| least.min(number)).floor() - 1.0;
        Some(Tree { features: tree.features.clone(), thresholds, leaves: (0..tree.leaves.len()).map(leaf).collect() })
    };
    trees.iter().filter_map(for_new_chips).collect()
}

/// Makes a factor 1 for a chip that it never saw. False if it does not read the chip, and so cannot tell.
pub fn confine_to_known_chips(factor: &mut Factor, chip: Option<&str>) -> bool {
    let Some(feature) = factor.features.iter().position(|feature| is_chip(feature, chip)) else { return false };
    let Feature::Label { values, .. } = &factor.features[feature] else { return false };
    let (least, most) =
        values.values().fold((f64::MAX, f64::MIN), |(least, most), &own| (least.min(own), most.max(own)));
    factor.extents.push(Extent { feature, least, most, scale: 1.0 });
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::correction::tree::{LEAF_UNIT, sum};

    #[test]
    fn a_new_chip_gets_the_median_of_the_known_ones_and_they_are_unchanged() {
        let numbers = [-0.2, 0.1, 0.4];
        let values = ["a", "b", "c"].map(str::to_owned).into_iter().zip(numbers).collect();
        let features = [Feature::Formula, Feature::Label { column: "gpu".to_owned(), values }];
        let leaves = (0..64).map(|leaf| leaf * leaf * 37 % 1009 * 300).collect();
        let own = [Tree { features: vec![0, 1, 0, 1, 0, 0], thresholds: vec![1.0, 0.3, 2.0, 0.0, 3.0, 4.0], leaves }];
        let both = [&own[..], &trees_for_new_chips(&own, &features, Some("gpu"))].concat();
        for size in [0.5, 1.5, 2.5, 3.5, 4.5] {
            let known = numbers.map(|chip| sum(&own, &[size, chip]));
            assert_eq!(numbers.map(|chip| sum(&both, &[size, chip])), known);
            assert!((sum(&both, &[size, f64::NAN]) - stats::median(known).unwrap()).abs() <= LEAF_UNIT);
        }
    }
}
