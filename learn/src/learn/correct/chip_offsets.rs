//! Takes each chip's constant factor out of a correction's targets. Trees would otherwise piece it together from whatever gives
//! a chip away, and then take a new chip for one of the old.

use std::collections::BTreeMap;

use super::new_chip::is_chip;
use super::training::Examples;
use crate::correction::feature::Feature;
use crate::correction::tree::{LEAF_UNIT, Tree};
use crate::learn::random_effects::{Effect, centre_and_spread};
use crate::stats;

/// No chips are taken to be more alike than this log ratio, which also keeps their numbers apart.
const LEAST_SPREAD: f64 = 0.005;

/// Subtracts each chip's offset from its targets, and makes that the chip's number in its label, whose place it returns. The offset
/// is the chip's median target, drawn towards the others' as far as its runs are few.
pub(super) fn take_out(examples: &mut Examples, chip: Option<&str>) -> Option<usize> {
    let Examples { features, targets, groups, .. } = examples;
    let place = features.iter().position(|own| is_chip(&own.feature, chip))?;
    let label = &mut features[place];
    let mut by_number = BTreeMap::<u64, (Vec<f64>, f64)>::new();
    for group in groups.iter() {
        let (own, count) = by_number.entry(label.values[group.start].to_bits()).or_default();
        own.extend(&targets[group.clone()]);
        *count += 1.0;
    }
    let median = |own: &[f64]| stats::median(own.iter().copied()).unwrap_or(0.0);
    let about_median =
        |own: &[f64]| Vec::from_iter(own.iter().scan(median(own), |median, target| Some(target - *median)));
    let deviations: Vec<_> = by_number.values().flat_map(|(own, _)| about_median(own)).collect();
    let noise = stats::robust_spread(&deviations).max(LEAST_SPREAD);
    let effects: Vec<_> = by_number
        .values()
        .map(|(own, groups)| Effect { value: median(own), variance: noise * noise / groups })
        .collect();
    let (centre, spread) = centre_and_spread(&effects, LEAST_SPREAD);
    let offset =
        |own: &Effect| stats::rounded(centre + (own.value - centre) / (1.0 + own.variance / (spread * spread)));
    let offsets: BTreeMap<_, _> = by_number.into_keys().zip(effects.iter().map(offset)).collect();

    let Feature::Label { values, .. } = &mut label.feature else { return None };
    values.values_mut().chain(&mut label.values).for_each(|number| *number = offsets[&number.to_bits()]);
    targets.iter_mut().zip(&label.values).for_each(|(target, offset)| *target -= offset);
    Some(place)
}

/// Trees whose sum is the number of the label at `place`: a staircase, with a step for each level of a tree.
pub(super) fn trees(features: &[Feature], place: usize, depth: usize) -> Vec<Tree> {
    let Feature::Label { values, .. } = &features[place] else { return Vec::new() };
    let numbers = stats::sorted_by(values.values().copied(), |&number| number);
    let units = |number: f64| (number / LEAF_UNIT).round() as i32;
    let steps = numbers.windows(2).map(|pair| (pair[0].midpoint(pair[1]), units(pair[1]) - units(pair[0])));
    let mut steps: Vec<_> = steps.collect();
    steps.resize(steps.len().max(1).next_multiple_of(depth), (numbers[0], 0));
    let tree = |(index, steps): (usize, &[(f64, i32)])| {
        let taken = |leaf: usize| (0..depth).filter(move |level| leaf >> (depth - 1 - level) & 1 == 1);
        let base = if index == 0 { units(numbers[0]) } else { 0 };
        Tree {
            features: vec![place; depth],
            thresholds: steps.iter().map(|step| step.0).collect(),
            leaves: (0..1 << depth).map(|leaf| base + taken(leaf).map(|level| steps[level].1).sum::<i32>()).collect(),
        }
    };
    steps.chunks(depth).enumerate().map(tree).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::correction::tree::sum;

    #[test]
    fn the_trees_give_each_chip_its_offset() {
        for count in [1, 2, 7, 8, 20] {
            let numbers: Vec<_> = (0..count).map(|chip| f64::from(chip * 7 % 11) / 8.0 - 0.5).collect();
            let values = numbers.iter().enumerate().map(|(chip, &number)| (chip.to_string(), number)).collect();
            let trees = trees(&[Feature::Label { column: "chip".to_owned(), values }], 0, 6);
            numbers.iter().for_each(|&number| assert!((sum(&trees, &[number]) - number).abs() < 1e-9));
        }
    }
}
