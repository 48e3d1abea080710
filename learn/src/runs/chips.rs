//! The chips that runs were made on, and the figures that describe a chip and not a run.

use std::collections::BTreeMap;

use super::run_set::RunSet;
use super::selection::Selection;
use crate::model::definition::Model;

/// Values within this ratio of each other differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// The selected runs of each chip, by the code of its name. It is empty where no column names the chips.
pub fn by_chip(model: &Model, all: &RunSet, runs: &Selection) -> BTreeMap<usize, Selection> {
    let mut chips = BTreeMap::<_, Selection>::new();
    if let Some(column) = model.chip {
        let codes = &all.frame.values[column];
        runs.0.iter().for_each(|&member| chips.entry(codes[member.run as usize] as usize).or_default().0.push(member));
    }
    chips
}

/// About `most` of the selected runs, shared evenly among the chips, so that one with few runs keeps them all. `sample` draws a
/// number of some runs.
pub fn sample_of_every_chip(
    model: &Model,
    all: &RunSet,
    runs: &Selection,
    most: usize,
    sample: impl Fn(&Selection, usize) -> Selection,
) -> Selection {
    if model.chip.is_none() {
        return sample(runs, most);
    }
    let (mut chips, mut members) = (Vec::from_iter(by_chip(model, all, runs).into_values()), Vec::new());
    chips.sort_by_key(Selection::len);
    for (index, own) in chips.iter().enumerate() {
        members.extend(sample(own, most.saturating_sub(members.len()).div_ceil(chips.len() - index).max(1)).0);
    }
    members.sort_by_key(|member| (member.group, member.run));
    Selection(members)
}

/// The name that has a code in [`by_chip`].
pub fn chip_name(model: &Model, runs: &RunSet, code: usize) -> String {
    model.chip.map(|column| String::from_utf8_lossy(&runs.frame.levels[column][code]).into_owned()).unwrap_or_default()
}

/// Whether a figure has one value on each chip, and differs between them, as a data sheet's do. `chips` has each row's.
pub fn describes_chip(values: &[f64], chips: &[f64]) -> bool {
    let are_equal = |a: f64, b: f64| (a - b).abs() <= ROUNDING * a.abs();
    let mut firsts = foldhash::HashMap::default();
    let is_its_chips = |(&value, chip): (&f64, &f64)| are_equal(*firsts.entry(chip.to_bits()).or_insert(value), value);
    !chips.is_empty()
        && values.iter().zip(chips).all(is_its_chips)
        && !values.iter().all(|&own| are_equal(values[0], own))
}

/// The columns of numbers that the formula reads, and that describe a chip.
pub fn data_sheet_columns(model: &Model, runs: &RunSet) -> Vec<usize> {
    let (Some(chip), values) = (model.chip, runs.row_values()) else { return Vec::new() };
    let is_figure = |&at: &usize| model.columns[at].priced && !model.columns[at].has_levels();
    (0..model.columns.len()).filter(is_figure).filter(|&at| describes_chip(&values[at], &values[chip])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_describes_a_chip_only_if_it_varies_between_chips_alone() {
        let chips = [0.0, 0.0, 1.0, 1.0];
        assert!(describes_chip(&[0.3, 0.1 + 0.2, 5.0, 5.0], &chips));
        assert!(!describes_chip(&[1.0, 2.0, 5.0, 5.0], &chips));
        assert!(!describes_chip(&[5.0; 4], &chips));
        assert!(!describes_chip(&[1.0, 2.0], &[]));
    }
}
