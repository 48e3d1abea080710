//! Matches the rows of whole programs with their measured totals.

use std::collections::BTreeMap;
use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::chunk::Chunk;
use super::dropped::{DropReason, Dropped};
use super::origin::{Origin, Repeat};
use crate::parallel;

/// One total as its table has it.
#[derive(Clone, Debug)]
pub struct MeasuredTotal {
    /// What its rows have for [`Summand::total`](super::chunk::Summand).
    pub key: u64,
    pub name: String,
    /// Its measurements, fastest first.
    pub times: Vec<f64>,
}

/// A total with its distinct rows.
pub(super) struct Summed<'c> {
    pub name: String,
    /// Its measurements, which take the place of its first row.
    pub repeats: Vec<Repeat>,
    /// Each row's values and weight, in an order that the input's own cannot affect.
    pub rows: Vec<(&'c [f64], f64)>,
    pub rows_read: usize,
}

/// Totals and their rows, ready to be runs.
#[derive(Default)]
pub struct Matched<'c> {
    pub(super) totals: Vec<Summed<'c>>,
    pub dropped: Dropped,
}

impl<'c> Matched<'c> {
    /// `width` is the number of the model's columns. Also gives the first row and the number of rows of each key that has
    /// no total, for the caller to name and count.
    pub fn new(chunks: &'c [Chunk], width: usize, mut measured: Vec<MeasuredTotal>) -> (Self, Vec<(Origin, usize)>) {
        let mut by_key = BTreeMap::<u64, Vec<(&Chunk, Range<usize>)>>::new();
        for chunk in chunks {
            let mut first = 0;
            for rows in chunk.summands.chunk_by(|a, b| a.total == b.total) {
                by_key.entry(rows[0].total).or_default().push((chunk, first..first + rows.len()));
                first += rows.len();
            }
        }
        let (mut dropped, mut pairs) = (Dropped::default(), Vec::new());
        measured.sort_by_key(|total| total.key);
        for total in measured {
            match by_key.remove(&total.key) {
                Some(parts) => pairs.push((total, parts)),
                None => dropped.add_named(DropReason::TotalWithoutRows, total.times.len(), [total.name]),
            }
        }
        let first_and_count = |parts: &Vec<(&Chunk, Range<usize>)>| {
            (parts[0].0.summands[parts[0].1.start].origin, parts.iter().map(|(_, rows)| rows.len()).sum())
        };
        let totals = parallel::map(pairs, |(total, parts)| Summed::new(total, &parts, width));
        (Self { totals, dropped }, by_key.values().map(first_and_count).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty()
    }

    /// The first total whose rows differ in a column, with the place of one of them.
    pub fn first_varying_in(&self, column: usize) -> Option<(&str, Origin)> {
        let varies = |total: &&Summed| total.rows.iter().any(|(values, _)| values[column] != total.rows[0].0[column]);
        self.totals.iter().find(varies).map(|total| (total.name.as_str(), total.repeats[0].origin))
    }
}

impl<'c> Summed<'c> {
    fn new(total: MeasuredTotal, parts: &[(&'c Chunk, Range<usize>)], width: usize) -> Self {
        let mut bytes = Vec::new();
        let mut row = |chunk: &'c Chunk, row: usize| {
            let values = &chunk.summand_values[row * width..][..width];
            // With the key in the hash, programs that share their rows do not all have the same one first.
            bytes.clear();
            bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            (xxh3_64_with_seed(&bytes, total.key), values, chunk.summands[row])
        };
        let mut read: Vec<_> = parts
            .iter()
            .flat_map(|(chunk, rows)| rows.clone().map(|at| (*chunk, at)))
            .map(|(chunk, at)| row(chunk, at))
            .collect();
        read.sort_unstable_by_key(|(hash, _, row)| (*hash, row.weight.to_bits(), row.origin));
        let alike = read.chunk_by(|a, b| a.1 == b.1);
        Self {
            name: total.name,
            repeats: total.times.iter().map(|&time| Repeat { time, origin: read[0].2.origin }).collect(),
            rows: alike.map(|rows| (rows[0].1, rows.iter().map(|(.., row)| row.weight).sum())).collect(),
            rows_read: read.len(),
        }
    }
}
