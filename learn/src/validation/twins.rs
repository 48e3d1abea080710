//! Finds problems that are near twins, from their keys alone.
//!
//! A shape that was measured in four layouts is one problem: a new shape will come with none of its layouts measured. So a
//! column is dropped from the key where problems differ in it alone by design, and not by chance. Sizes that are nearly
//! equal count as equal, and so do shapes that lie close together and far from all others, as padded ones do.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::stats;

/// Sizes within this ratio are one, as 128 and 129 are.
const SAME_SIZE: f64 = 1.02;
/// Twins are merged only while this many families are left: two for each fold.
const LEAST_FAMILIES: usize = 12;
/// A column is crossed with the rest if this share of their combinations was measured. A new row then cannot be a missing
/// cell of the grid.
const COMPLETE: f64 = 0.9;
/// Or if the rest recur this many times as often as independent columns would. The constraints of a tuning space alone give
/// a few times.
const BEYOND_CHANCE: f64 = 10.0;
/// A cluster's sizes are within this log ratio of one member's, a factor of 1.5, and all others are this many times as far.
const CLUSTER_RADIUS: f64 = 0.4;
const CLUSTER_ISOLATION: f64 = 3.0;
/// Clusters are sought among up to this many families, since the work grows with their square, and must leave this many.
const CLUSTERED_FAMILIES: std::ops::RangeInclusive<usize> = 4..=1000;

/// For each problem, a number that its twins share. `key` has each column's value in every problem, and whether it is a size.
pub(super) fn families(key: &[(Vec<f64>, bool)]) -> Vec<u64> {
    let count = key.first().map_or(0, |(values, _)| values.len());
    let mut columns: Vec<_> =
        (0..).zip(key).map(|(index, (values, is_size))| KeyColumn::new(values, *is_size, index)).collect();
    // A sum of hashes, so that a column can be taken out again.
    let sum = |problem: usize| columns.iter().fold(0u64, |sum, column| sum.wrapping_add(column.hashes[problem]));
    let mut families: Vec<_> = (0..count).map(sum).collect();
    let mut kept = Vec::from_iter(0..key.len());
    if distinct(&families) < LEAST_FAMILIES {
        return clustered((0..count as u64).collect(), key, &kept);
    }
    // An option has fewer values than the sizes that it is tried on.
    columns.sort_by_key(|column| column.values);
    let mut chance_of_match: f64 = columns.iter().map(|column| libm::log(column.chance_of_match)).sum();
    for column in &columns[..columns.len() - 1] {
        let without: Vec<_> = families.iter().zip(&column.hashes).map(|(sum, own)| sum.wrapping_sub(*own)).collect();
        let [before, after] = [&families, &without].map(|hashes| distinct(hashes) as f64);
        let chance_without = chance_of_match - libm::log(column.chance_of_match);
        let is_crossed = before >= COMPLETE * after * column.values as f64;
        let is_designed = before - after > BEYOND_CHANCE * before * (before - 1.0) / 2.0 * libm::exp(chance_without);
        if after == before || (is_crossed || is_designed) && after >= LEAST_FAMILIES.max(column.values) as f64 {
            (families, chance_of_match) = (without, chance_without);
            // One that merges nothing may yet be all that keeps two clusters apart.
            if after < before {
                kept.retain(|&index| index != column.index);
            }
        }
    }
    clustered(families, key, &kept)
}

/// The larger of two values over the smaller. Unless they are sizes of one sign, any difference is infinite.
fn ratio(a: f64, b: f64, is_size: bool) -> f64 {
    match a == b {
        true => 1.0,
        false if is_size && a * b > 0.0 => (a / b).max(b / a),
        false => f64::INFINITY,
    }
}

/// The families, with those of each cluster in the `kept` columns of the key as one.
fn clustered(families: Vec<u64>, key: &[(Vec<f64>, bool)], kept: &[usize]) -> Vec<u64> {
    let firsts: BTreeMap<_, _> = families.iter().copied().zip(0..families.len()).rev().collect();
    if !CLUSTERED_FAMILIES.contains(&firsts.len()) {
        return families;
    }
    let greatest_ratio = |a: usize, b: usize| {
        let columns = kept.iter().map(|&index| &key[index]);
        columns.map(|(values, is_size)| ratio(values[a], values[b], *is_size)).fold(1.0, f64::max)
    };
    let (problems, reach) = (Vec::from_iter(firsts.values().copied()), libm::exp(CLUSTER_ISOLATION * CLUSTER_RADIUS));
    let mut merged: Vec<_> = firsts.keys().copied().collect();
    for (centre, &own) in problems.iter().enumerate() {
        let ratios = problems.iter().map(|&other| greatest_ratio(own, other));
        let near = ratios.zip(0..).filter(|near| near.0 < reach).map(|(ratio, at)| (libm::log(ratio), at));
        let near = stats::sorted_by(near, |near| near.0);
        let is_last = |&at: &usize| {
            near[at].0 <= CLUSTER_RADIUS && near.get(at + 1).is_none_or(|next| next.0 >= CLUSTER_ISOLATION * near[at].0)
        };
        let (members, family) = (&near[..=(0..near.len()).rfind(is_last).unwrap_or(0)], merged[centre]);
        let joined: Vec<_> = members.iter().map(|&(_, at): &(f64, usize)| merged[at]).collect();
        merged.iter_mut().filter(|own| joined.contains(own)).for_each(|own| *own = family);
    }
    if !CLUSTERED_FAMILIES.contains(&distinct(&merged)) {
        return families;
    }
    let merged: HashMap<_, _> = firsts.into_keys().zip(merged).collect();
    families.iter().map(|family| merged[family]).collect()
}

struct KeyColumn {
    /// Its place in the key.
    index: usize,
    hashes: Vec<u64>,
    /// How many are distinct.
    values: usize,
    /// The chance that two problems have the same.
    chance_of_match: f64,
}

impl KeyColumn {
    fn new(values: &[f64], is_size: bool, index: usize) -> Self {
        let mut sizes = values.to_vec();
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.dedup_by(|next, kept| next == kept || is_size && *kept > 0.0 && *next <= *kept * SAME_SIZE);
        let places: Vec<_> = values.iter().map(|value| sizes.partition_point(|size| size <= value)).collect();
        let mut counts = HashMap::<usize, usize>::default();
        places.iter().for_each(|&place| *counts.entry(place).or_default() += 1);
        Self {
            hashes: places
                .iter()
                .map(|&place| xxh3_64_with_seed(&(place as u64).to_le_bytes(), index as u64))
                .collect(),
            index,
            values: sizes.len(),
            chance_of_match: counts.values().map(|count| count * count).sum::<usize>() as f64
                / (values.len() as f64).powi(2),
        }
    }
}

fn distinct(hashes: &[u64]) -> usize {
    hashes.iter().collect::<HashSet<_>>().len()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::stats;

    fn count<const N: usize>(problems: impl Iterator<Item = [f64; N]> + Clone) -> usize {
        distinct(&families(&Vec::from_iter((0..N).map(|at| (problems.clone().map(|key| key[at]).collect(), true)))))
    }

    #[test]
    fn a_shapes_layouts_are_one_family_whether_or_not_each_has_them_all() {
        let shapes = (0..30).map(|shape| [1.2f64.powi(shape), 1.2f64.powi(shape * 7 % 30)]);
        for layouts in [4, 2] {
            let of_shape = move |(shape, [m, n]): (usize, [f64; 2])| {
                (0..layouts).map(move |layout| [m, n, ((shape + layout) % 4) as f64])
            };
            assert_eq!(count(shapes.clone().enumerate().flat_map(of_shape)), 30);
        }
    }

    #[test]
    fn sizes_one_apart_are_twins() {
        assert_eq!(count((7..21).flat_map(|power| [0, 1].map(|step| [f64::from((1 << power) + step)]))), 14);
    }

    #[test]
    fn a_shapes_padded_copies_are_one_family_even_among_few_shapes_and_a_dense_sweep_has_none() {
        for shapes in [6, 24] {
            let padded = |shape: i32| {
                let [m, n] = [shape % 6, shape / 6].map(|step| 200.0 * 2f64.powi(step));
                [0.0, 8.0, 16.0, 32.0].map(|padding| [m + padding, n + padding])
            };
            assert_eq!(count((0..shapes).flat_map(padded)), shapes as usize);
        }
        assert_eq!(count((0..60).map(|step| [1.05f64.powi(step)])), 60);
    }

    #[test]
    fn a_random_part_of_a_grid_has_no_twins() {
        let mut rng = stats::rng(0, "test", 0);
        let cells = (0..1024).filter(|_| rng.random_bool(0.6));
        let cells: Vec<_> =
            cells.map(|cell| [0, 2, 4, 6, 8].map(|shift| f64::from(1 << (cell >> shift & 3)))).collect();
        assert_eq!(count(cells.iter().copied()), cells.len());
    }
}
