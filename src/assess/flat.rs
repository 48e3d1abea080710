//! Finds times that do not move while the work doubles: the mark of a counter that stopped, or a
//! simulator that does not time the work.

use rayon::prelude::*;

use super::audit::Audit;
use super::finding::{Finding, FindingKind, first_few};
use crate::dataset::hash_of;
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
        let mut flat = Vec::new();
        for axis in all.clone().filter(|column| is_quantity(column) && (is_key(column) || !has_keys)) {
            let shared = |column: &usize| {
                *column != axis && (!named || is_key(column) || model.id.contains(column) || !is_quantity(column))
            };
            flat.extend(
                self.flat_along(axis, &all.clone().filter(shared).collect::<Vec<_>>())
                    .into_iter()
                    .map(|runs| (axis, runs)),
            );
        }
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

    /// The flat stretches of the series that vary `axis` and agree on `shared`.
    fn flat_along(&self, axis: usize, shared: &[usize]) -> Vec<Vec<usize>> {
        let (values, times) = (&self.data.frame.values, &self.data.times);
        let keep_one_in = self.data.len().div_ceil(MOST_RUNS) as u64;
        let series =
            (0..self.data.len()).into_par_iter().map(|run| (hash_of(shared, |column| values[column][run]), run));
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
