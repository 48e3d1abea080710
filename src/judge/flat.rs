//! Finds times that do not move while the work doubles: the mark of a counter that stopped, or a
//! simulator that does not time the work.

use rayon::prelude::*;

use super::audit::Audit;
use super::detail::{FindingDetail, FlatSweep};
use crate::model::column::ColumnKind;

/// Times within this ratio have not moved.
const STILL: f64 = 1.01;
/// Three times within this ratio are too alike to be noise.
const FROZEN: f64 = 1.001;
/// The least rise that the model must expect. Where a launch cost or another term is the bottleneck,
/// a flat time is right.
const LEAST_RISE: f64 = 1.05;
/// A larger data set is searched in a sample of its series.
const MOST_RUNS: usize = 200_000;

const JOB_RUNS: usize = 4096;

fn hash(column: usize, value: f64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&value.to_le_bytes(), column as u64)
}

impl Audit<'_> {
    pub(super) fn flat_response(&self) -> Option<FindingDetail> {
        let (input, model) = (self.input, &self.input.model);
        let all = 0..model.columns.len();
        let is_quantity =
            |column: &usize| matches!(model.columns[*column].kind, ColumnKind::Number | ColumnKind::NumberOrFlag);
        let is_key = |column: &usize| model.group.contains(column) || model.problem.contains(column);
        let has_keys = all.clone().any(|column| is_key(&column) && is_quantity(&column));
        // A named plan's other quantities follow from its problem. Unnamed runs must match in all.
        let named = has_keys
            && model.id.iter().any(|&column| {
                input.runs.frame.values[column].iter().any(|&id| id != input.runs.frame.values[column][0])
            });
        let is_shared = |column: &usize| !named || is_key(column) || model.id.contains(column) || !is_quantity(column);
        let shared: Vec<_> = all.clone().filter(is_shared).collect();
        // A sum of hashes, so that each axis can take its own out again.
        let mut sums = vec![0u64; input.runs.len()];
        sums.par_chunks_mut(JOB_RUNS).enumerate().for_each(|(job, sums)| {
            for &column in &shared {
                let values = &input.runs.frame.values[column][job * JOB_RUNS..];
                sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.wrapping_add(hash(column, value)));
            }
        });
        let axes = shared.into_iter().filter(|column| is_quantity(column) && (is_key(column) || !has_keys));
        let sweeps_along = |axis: usize| {
            let sweep = move |runs| FlatSweep { column: model.columns[axis].name.clone(), runs };
            self.flat_along(axis, &sums).into_iter().map(sweep)
        };
        let mut sweeps: Vec<_> = axes.flat_map(sweeps_along).collect();
        sweeps.sort_by_key(|sweep| std::cmp::Reverse(sweep.runs.len()));
        (!sweeps.is_empty()).then_some(FindingDetail::FlatResponse { sweeps })
    }

    /// The flat stretches of the series that vary `axis` and agree on all else that `sums` hashes.
    fn flat_along(&self, axis: usize, sums: &[u64]) -> Vec<Vec<usize>> {
        let (values, times) = (&self.input.runs.frame.values, &self.input.runs.times);
        let keep_one_in = self.input.runs.len().div_ceil(MOST_RUNS) as u64;
        let series = (0..self.input.runs.single_count())
            .into_par_iter()
            .map(|run| (sums[run].wrapping_sub(hash(axis, values[axis][run])), run));
        let mut series: Vec<_> =
            series.filter(|&(key, run)| key % keep_one_in == 0 && values[axis][run] > 0.0).collect();
        series.par_sort_unstable_by_key(|&(key, run)| (key, values[axis][run].to_bits(), run));
        let mut flat = Vec::new();
        for series in series.chunk_by(|a, b| a.0 == b.0).filter(|series| series.len() > 1) {
            let mut rest = &series.iter().map(|&(_, run)| run).collect::<Vec<_>>()[..];
            while let Some(&first) = rest.first() {
                let length = rest
                    .iter()
                    .take_while(|&&run| (1.0 / STILL..=STILL).contains(&(times[run] / times[first])))
                    .count();
                let (stretch, last) = (&rest[..length], rest[length - 1]);
                let (least, most) = self.input.runs.time_range(stretch);
                let rise = self.predicted[last] / self.predicted[first];
                let work_doubles = values[axis][last] >= 2.0 * values[axis][first];
                let rise_is_significant = libm::log(rise) > self.significant_difference();
                let is_frozen = length > 2 && most < FROZEN * least;
                let rise_would_show =
                    rise > LEAST_RISE && self.differ_beyond_rounding(self.predicted[first], self.predicted[last]);
                if work_doubles && rise_would_show && (rise_is_significant || is_frozen) {
                    flat.push(stretch.to_vec());
                }
                rest = &rest[length..];
            }
        }
        flat
    }
}
