//! Turns measurements into runs: drops failures, merges repeats, and puts the runs in an order that
//! the input's own order cannot affect.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::chunk::Chunk;
use super::dropped::{DropReason, Dropped};
use super::failed;
use super::labels::RowNames;
use super::levels::Spellings;
use super::origin::Repeat;
use super::run_set::RunSet;
use super::summands::{Matched, Summed};
use super::totals::Totals;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::frame::hash_of;
use crate::{digest, parallel, stats};

/// A row, as it is sorted.
#[derive(Clone, Copy)]
struct Record {
    group: u64,
    quantities: u64,
    id: u64,
    time: f64,
    chunk: u32,
    row: u32,
}

/// A run: the range of records that repeat it, and their median time.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    count: u32,
    time: f64,
}

impl RunSet {
    /// The memory that merging takes even if every row is a repeat.
    pub fn least_bytes_to_merge(chunks: &[Chunk]) -> usize {
        chunks.iter().map(|chunk| chunk.rows.len()).sum::<usize>() * (size_of::<Record>() + size_of::<Repeat>())
    }

    /// Merges measurements into runs. `time_scale` is the factor by which the input's own times were
    /// multiplied. Where no run is left, the error is the rows that were dropped.
    pub fn merge(model: &Model, chunks: &[Chunk], time_scale: f64, names: Arc<dyn RowNames>) -> Result<Self, Dropped> {
        Self::merge_with_totals(model, chunks, Matched::default(), time_scale, names)
    }

    /// The same with totals too, each of which is a group and a problem of its own.
    pub fn merge_with_totals(
        model: &Model,
        chunks: &[Chunk],
        Matched { totals, mut dropped }: Matched,
        time_scale: f64,
        names: Arc<dyn RowNames>,
    ) -> Result<Self, Dropped> {
        let times = chunks.par_iter().flat_map(|chunk| chunk.rows.par_iter().map(|repeat| repeat.time));
        let least = failed::least_real_time(times.clone());
        let real = least..failed::failure_threshold(times.filter(|&time| time >= least), time_scale);
        let mut spellings = Spellings::default();
        for chunk in chunks {
            dropped.absorb(&chunk.dropped);
            for repeat in chunk.rows.iter().filter(|repeat| !real.contains(&repeat.time)) {
                let reason = if repeat.time < least { DropReason::TinyTime } else { DropReason::HugeTime };
                dropped.add(reason, 1, &[repeat.origin]);
            }
            spellings.absorb(&chunk.spellings);
        }
        let records = sorted_records(model, chunks, &real);
        if records.is_empty() && totals.is_empty() {
            return Err(dropped);
        }
        let (runs, group_starts) = merged_runs(&records, !model.group.is_empty());

        let width = model.columns.len();
        let summands: Vec<_> = totals.iter().flat_map(|total| &total.rows).map(|&(values, _)| values).collect();
        let rows = runs.len() + summands.len();
        let row = |index: usize| {
            let Some(run) = runs.get(index) else { return summands[index - runs.len()] };
            let Record { chunk, row, .. } = records[run.first as usize];
            &chunks[chunk as usize].values[row as usize * width..][..width]
        };
        let (values, digest) = rayon::join(|| transposed(width, rows, row), || digest_of(&records, &totals));
        let problem_keys = group_starts[..group_starts.len() - 1]
            .iter()
            .map(|&run| hash_of(&model.problem, |column| values[column][run as usize]));
        let keys: BTreeSet<_> =
            chunks.iter().filter(|chunk| !chunk.rows.is_empty()).map(|chunk| chunk.noise_key).collect();
        let class =
            |run: &Run| keys.range(..chunks[records[run.first as usize].chunk as usize].noise_key).count() as u32;
        let noise_classes = if keys.len() > 1 { runs.iter().map(class).collect() } else { Vec::new() };
        let singles = Self {
            problems: problems(model, &values, &group_starts, problem_keys.collect()),
            frame: spellings.into_frame(model, values, rows),
            times: runs.par_iter().map(|run| run.time).collect(),
            repeats: records.par_iter().map(|record| chunks[record.chunk as usize].rows[record.row as usize]).collect(),
            repeat_ranges: runs.par_iter().map(|run| run.first..run.first + run.count).collect(),
            group_starts,
            counters: Vec::new(),
            totals: None,
            noise_classes,
            dropped,
            digest,
            names,
        };
        Ok(if totals.is_empty() { singles } else { singles.followed_by(totals) })
    }

    /// Adds totals to single runs, whose frame has the totals' rows after their own.
    fn followed_by(mut self, totals: Vec<Summed>) -> Self {
        let (first, first_problem) = (self.len(), self.problem_count() as u32);
        let (mut weights, mut rows) = (vec![1.0; first], Vec::from_iter((0..first as u32).map(|row| row..row + 1)));
        for (total, problem) in totals.iter().zip(first_problem..) {
            rows.push(weights.len() as u32..(weights.len() + total.rows.len()) as u32);
            weights.extend(total.rows.iter().map(|(_, weight)| weight));
            self.repeat_ranges.push(self.repeats.len() as u32..(self.repeats.len() + total.repeats.len()) as u32);
            self.repeats.extend(&total.repeats);
            self.times.extend(stats::median(total.repeats.iter().map(|repeat| repeat.time)));
            self.group_starts.push(self.times.len() as u32);
            self.problems.push(problem);
        }
        // Errors cancel in a sum, so totals are less noisy than single runs.
        if first > 0 {
            self.noise_classes = (0..self.len()).map(|run| u32::from(run >= first)).collect();
        }
        let frame = self.frame.of_rows(&Vec::from_iter(rows.iter().map(|rows| rows.start as usize)));
        self.totals = Some(Totals {
            first,
            frame: std::mem::replace(&mut self.frame, frame).into(),
            weights: weights.into(),
            rows,
            rows_read: totals.iter().map(|total| total.rows_read).sum(),
            names: totals.into_iter().map(|total| total.name).collect(),
        });
        self
    }
}

/// Every row with a real time, with repeats side by side and groups together.
fn sorted_records(model: &Model, chunks: &[Chunk], real: &Range<f64>) -> Vec<Record> {
    let width = model.columns.len();
    let only_names = |column: &usize| {
        model.columns[*column].kind == ColumnKind::Key
            && !model.group.contains(column)
            && !model.problem.contains(column)
    };
    let (id, quantities): (Vec<_>, Vec<_>) = (0..width).partition(only_names);
    let of_chunk = |(index, chunk): (usize, &Chunk)| -> Vec<Record> {
        let mut bytes = Vec::new();
        let record = |(row, repeat): (usize, &Repeat)| {
            let value = |column: usize| chunk.values[row * width + column];
            bytes.clear();
            quantities.iter().for_each(|&column| bytes.extend(value(column).to_le_bytes()));
            let quantities = xxhash_rust::xxh3::xxh3_64(&bytes);
            let group = if model.group.is_empty() { quantities } else { hash_of(&model.group, value) };
            Record {
                group,
                quantities,
                id: hash_of(&id, value) ^ chunk.noise_key ^ u64::from(chunk.apart.binary_search(&row).is_ok()),
                time: repeat.time,
                chunk: index as u32,
                row: row as u32,
            }
        };
        chunk.rows.iter().enumerate().filter(|(_, repeat)| real.contains(&repeat.time)).map(record).collect()
    };
    let mut records: Vec<_> = chunks.par_iter().enumerate().flat_map_iter(of_chunk).collect();
    // Positive numbers sort as their bits do.
    records.par_sort_unstable_by_key(|record| {
        (record.group, record.quantities, record.id, record.time.to_bits(), record.chunk, record.row)
    });
    records
}

/// The runs, fastest first within each group, and where each group starts.
fn merged_runs(records: &[Record], grouped: bool) -> (Vec<Run>, Vec<u32>) {
    let mut runs = Vec::with_capacity(records.len());
    let mut first = 0;
    for repeats in records.chunk_by(|a, b| (a.group, a.quantities, a.id) == (b.group, b.quantities, b.id)) {
        let count = repeats.len();
        runs.push(Run {
            first,
            count: count as u32,
            time: repeats[(count - 1) / 2].time.midpoint(repeats[count / 2].time),
        });
        first += count as u32;
    }
    let together = |a: &Run, b: &Run| records[a.first as usize].group == records[b.first as usize].group;
    runs.par_chunk_by_mut(together).for_each(|group| group.sort_unstable_by_key(|run| (run.time.to_bits(), run.first)));
    let starts = (0..=runs.len())
        .into_par_iter()
        .filter(|&run| !grouped || run == 0 || run == runs.len() || !together(&runs[run - 1], &runs[run]));
    let starts = starts.map(|run| run as u32).collect();
    (runs, starts)
}

/// The columns of the given rows, which the chunks hold a row at a time.
fn transposed<'p>(width: usize, count: usize, row: impl Fn(usize) -> &'p [f64] + Sync) -> Vec<Vec<f64>> {
    const JOB_ROWS: usize = 4096;
    let mut columns: Vec<_> = (0..width).map(|_| vec![0.0; count]).collect();
    let mut jobs: Vec<Vec<&mut [f64]>> = (0..count.div_ceil(JOB_ROWS)).map(|_| Vec::new()).collect();
    for column in &mut columns {
        jobs.iter_mut().zip(column.chunks_mut(JOB_ROWS)).for_each(|(job, slice)| job.push(slice));
    }
    parallel::map(jobs.into_iter().enumerate(), |(job, mut slices)| {
        let rows: Vec<_> = (job * JOB_ROWS..count.min((job + 1) * JOB_ROWS)).map(&row).collect();
        for (column, slice) in slices.iter_mut().enumerate() {
            slice.iter_mut().zip(&rows).for_each(|(value, row)| *value = row[column]);
        }
    });
    columns
}

fn digest_of(records: &[Record], totals: &[Summed]) -> String {
    let mut hasher = Xxh3::new();
    for record in records {
        hasher.update([record.quantities, record.id, record.time.to_bits()].map(u64::to_le_bytes).as_flattened());
    }
    for total in totals {
        let rows = total.rows.iter().flat_map(|(values, weight)| values.iter().chain([weight]));
        let numbers = rows.chain(total.repeats.iter().map(|repeat| &repeat.time));
        hasher.update(&Vec::from_iter(numbers.flat_map(|number| number.to_le_bytes())));
    }
    digest::hex(&hasher)
}

/// Each group's problem, numbered from 0. Where the problem's columns vary within a group, the
/// group is the problem, since validation must not split one.
fn problems(model: &Model, values: &[Vec<f64>], group_starts: &[u32], keys: Vec<u64>) -> Vec<u32> {
    let varies = |column: &usize| {
        let varies_in = |group: &[u32]| {
            values[*column][group[0] as usize..group[1] as usize].windows(2).any(|pair| pair[0] != pair[1])
        };
        !model.group.contains(column) && group_starts.windows(2).any(varies_in)
    };
    if model.problem.is_empty() || model.problem.iter().any(varies) {
        return (0..keys.len() as u32).collect();
    }
    let mut distinct = keys.clone();
    distinct.par_sort_unstable();
    distinct.dedup();
    keys.par_iter().map(|key| distinct.partition_point(|other| other < key) as u32).collect()
}
