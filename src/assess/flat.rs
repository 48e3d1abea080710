//! Finds times that do not move while the work doubles: the mark of a counter that stopped, or a
//! simulator that does not time the work.

use rayon::prelude::*;

use super::audit::Audit;
use super::finding::{Finding, FindingKind, first_few};

use crate::fit::OUTLIER_SIGMAS;
use crate::model::ColumnKind;
use crate::text::{self, counted, figure};

/// Times within this ratio have not moved.
const STILL: f64 = 1.01;
/// Three times within this ratio are too alike to be noise.
const FROZEN: f64 = 1.001;
/// The least rise that the model must expect. Where a launch cost or another term sets the pace,
/// a flat time is right.
const LEAST_RISE: f64 = 1.05;
/// A larger data set is searched in a sample of its series.
const MOST_RUNS: usize = 200_000;

const JOB_RUNS: usize = 4096;

fn hash(column: usize, value: f64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&value.to_le_bytes(), column as u64)
}

impl Audit<'_> {
    pub(super) fn flat_response(&self) -> Option<Finding> {
        let (data, model) = (self.data, &self.data.model);
        let all = 0..model.columns.len();
        let is_quantity =
            |column: &usize| matches!(model.columns[*column].kind, ColumnKind::Number | ColumnKind::NumberOrFlag);
        let is_key = |column: &usize| model.group.contains(column) || model.problem.contains(column);
        let has_keys = all.clone().any(|column| is_key(&column) && is_quantity(&column));
        // A named plan's other quantities follow from its problem. Unnamed runs must match in all.
        let named = has_keys
            && model
                .id
                .iter()
                .any(|&column| data.frame.values[column].iter().any(|&id| id != data.frame.values[column][0]));
        let is_shared = |column: &usize| !named || is_key(column) || model.id.contains(column) || !is_quantity(column);
        let shared: Vec<_> = all.clone().filter(is_shared).collect();
        // A sum of hashes, so that each axis can take its own out again.
        let mut sums = vec![0u64; data.len()];
        sums.par_chunks_mut(JOB_RUNS).enumerate().for_each(|(job, sums)| {
            for &column in &shared {
                let values = &data.frame.values[column][job * JOB_RUNS..];
                sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.wrapping_add(hash(column, value)));
            }
        });
        let axes = shared.into_iter().filter(|column| is_quantity(column) && (is_key(column) || !has_keys));
        let mut flat: Vec<_> =
            axes.flat_map(|axis| self.flat_along(axis, &sums).into_iter().map(move |runs| (axis, runs))).collect();
        flat.sort_by_key(|(_, runs)| std::cmp::Reverse(runs.len()));
        flat.first()?;
        let mut namer = data.namer();
        let describe = |(axis, runs): &(usize, Vec<usize>)| {
            let (least, most) = self.range(runs);
            let steps = text::list(runs.iter().map(|&run| data.frame.text(*axis, run)), 6);
            format!(
                "{} takes {} to {} at `{}` = {steps}",
                namer.run(runs[0]),
                figure(least),
                figure(most),
                model.columns[*axis].name
            )
        };
        let message = format!(
            "In {}, the time does not move while the work doubles: {}. Check that the timer covers the work, and leave such runs out with `where` if it does not.",
            counted(flat.len(), "sweep"),
            first_few(&flat, describe),
        );
        Some(
            Finding::new(FindingKind::FlatResponse, message)
                .at(self.places(flat.iter().flat_map(|(_, runs)| runs.iter().copied()))),
        )
    }

    fn range(&self, runs: &[usize]) -> (f64, f64) {
        runs.iter()
            .map(|&run| self.data.times[run])
            .fold((f64::INFINITY, 0.0), |(least, most), time| (least.min(time), most.max(time)))
    }

    /// The flat stretches of the series that vary `axis` and agree on all else that `sums` hashes.
    fn flat_along(&self, axis: usize, sums: &[u64]) -> Vec<Vec<usize>> {
        let (values, times) = (&self.data.frame.values, &self.data.times);
        let keep_one_in = self.data.len().div_ceil(MOST_RUNS) as u64;
        let series = (0..self.data.len())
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
                let (least, most) = self.range(stretch);
                let rise = self.predicted[last] / self.predicted[first];
                let beyond_noise = libm::log(rise) > OUTLIER_SIGMAS * std::f64::consts::SQRT_2 * self.noise
                    || length > 2 && most < FROZEN * least;
                if values[axis][last] >= 2.0 * values[axis][first] && rise > LEAST_RISE && beyond_noise {
                    flat.push(stretch.to_vec());
                }
                rest = &rest[length..];
            }
        }
        flat
    }
}
