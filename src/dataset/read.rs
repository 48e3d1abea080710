//! Reads bound tables into runs: drops what is no time, merges repeats, and puts the runs in an
//! order that the files' own order cannot affect.

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::binding::Binding;
use super::cell::{Spellings, hash_of};
use super::failed::{self, Dropped, Reason};
use super::mapping::Scope;
use super::{DataSet, Manifest, Origin, Repeat};
use crate::model::{self, ColumnKind};
use crate::table::Line;
use crate::{Error, Model, Result, digest, text};

/// What one parallel job read.
#[derive(Default)]
pub(super) struct Part {
    /// The model's columns, a row at a time.
    pub values: Vec<f64>,
    pub rows: Vec<Repeat>,
    pub spellings: Spellings,
    pub dropped: Dropped,
}

/// A row, as it is sorted.
#[derive(Clone, Copy)]
struct Record {
    group: u64,
    quantities: u64,
    id: u64,
    time: f64,
    part: u32,
    row: u32,
}

/// A run: the range of records that repeat it, and their median time.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    count: u32,
    time: f64,
}

pub(super) fn read_parts(model: &Model, bindings: &[Binding]) -> Result<Vec<Part>> {
    let read_table = |(table, binding): (usize, &Binding)| {
        binding.table.scan(&binding.header, Part::default, |part, offset, line| {
            let origin = Origin { table: table as u32, block: 0, offset };
            let reason = match line {
                Line::Cells(cells) if binding.table.is_total(cells, offset) => Reason::Total,
                Line::Cells(cells) => {
                    return read_row(model, binding, Scope { cells, numbers: binding.numbers }, origin, part);
                }
                Line::Comment => Reason::Comment,
                Line::RepeatedHeader => Reason::RepeatedHeader,
                Line::CutShort => Reason::CutShort,
            };
            part.dropped.add(reason, 1, &[origin]);
            Ok(())
        })
    };
    let tables: Vec<_> = bindings.par_iter().enumerate().map(read_table).collect();
    Ok(tables.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn read_row(model: &Model, binding: &Binding, scope: Scope, origin: Origin, part: &mut Part) -> Result<()> {
    for (index, block) in binding.blocks.iter().enumerate() {
        let origin = Origin { block: index as u32, ..origin };
        // The time comes before the quantities, which a failed run often lacks.
        let time = match &block.time {
            Some(time) if binding.keeps(block, scope)? => {
                failed::judge(scope.value(time).and_then(|value| scope.number(value)))
                    .map_err(|fault| binding.explain(fault, model.measured()))?
            }
            _ => Err(Reason::Filtered),
        };
        match time {
            Ok(time) => {
                binding.read_values(model, block, scope, &mut part.spellings, &mut part.values)?;
                part.rows.push(Repeat { time, origin });
            }
            Err(reason) => part.dropped.add(reason, 1, &[origin]),
        }
    }
    Ok(())
}

/// Every row with a real time, with repeats side by side and groups together.
fn sorted_records(model: &Model, parts: &[Part], threshold: f64) -> Vec<Record> {
    let width = model.columns.len();
    let only_names = |column: &usize| {
        model.columns[*column].kind == ColumnKind::Key
            && !model.group.contains(column)
            && !model.problem.contains(column)
    };
    let (id, quantities): (Vec<_>, Vec<_>) = (0..width).partition(only_names);
    let of_part = |(index, part): (usize, &Part)| -> Vec<Record> {
        let mut bytes = Vec::new();
        let record = |(row, repeat): (usize, &Repeat)| {
            let value = |column: usize| part.values[row * width + column];
            bytes.clear();
            quantities.iter().for_each(|&column| bytes.extend(value(column).to_le_bytes()));
            let quantities = xxhash_rust::xxh3::xxh3_64(&bytes);
            let group = if model.group.is_empty() { quantities } else { hash_of(&model.group, value) };
            Record {
                group,
                quantities,
                id: hash_of(&id, value),
                time: repeat.time,
                part: index as u32,
                row: row as u32,
            }
        };
        part.rows.iter().enumerate().filter(|(_, repeat)| repeat.time < threshold).map(record).collect()
    };
    let mut records: Vec<_> = parts.par_iter().enumerate().flat_map_iter(of_part).collect();
    // Positive numbers sort as their bits do.
    records.par_sort_unstable_by_key(|record| {
        (record.group, record.quantities, record.id, record.time.to_bits(), record.part, record.row)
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

/// The columns of the given rows, which the parts hold a row at a time.
fn transposed<'p>(width: usize, count: usize, row: impl Fn(usize) -> &'p [f64] + Sync) -> Vec<Vec<f64>> {
    const JOB_ROWS: usize = 4096;
    let mut columns: Vec<_> = (0..width).map(|_| vec![0.0; count]).collect();
    let mut jobs: Vec<Vec<&mut [f64]>> = (0..count.div_ceil(JOB_ROWS)).map(|_| Vec::new()).collect();
    for column in &mut columns {
        jobs.iter_mut().zip(column.chunks_mut(JOB_ROWS)).for_each(|(job, part)| job.push(part));
    }
    jobs.into_par_iter().enumerate().for_each(|(job, mut parts)| {
        let rows: Vec<_> = (job * JOB_ROWS..count.min((job + 1) * JOB_ROWS)).map(&row).collect();
        for (column, part) in parts.iter_mut().enumerate() {
            part.iter_mut().zip(&rows).for_each(|(value, row)| *value = row[column]);
        }
    });
    columns
}

pub(super) fn data_set(name: &str, model: Model, manifest: &Manifest, bindings: Vec<Binding>) -> Result<DataSet> {
    let parts = read_parts(&model, &bindings)?;
    let times = parts.par_iter().flat_map(|part| part.rows.par_iter().map(|repeat| repeat.time));
    let threshold = failed::failure_threshold(times, bindings.first().map_or(1.0, Binding::time_scale));
    let (mut dropped, mut spellings) = (Dropped::default(), Spellings::default());
    for part in &parts {
        part.dropped.0.iter().for_each(|(&reason, (count, origins))| dropped.add(reason, *count, origins));
        part.rows
            .iter()
            .filter(|repeat| repeat.time >= threshold)
            .for_each(|repeat| dropped.add(Reason::HugeTime, 1, &[repeat.origin]));
        spellings.absorb(&part.spellings);
    }
    let records = sorted_records(&model, &parts, threshold);
    if records.is_empty() {
        return Err(no_runs(&bindings, manifest, &dropped));
    }
    let (runs, group_starts) = merged_runs(&records, !model.group.is_empty());

    let width = model.columns.len();
    let row = |run: usize| {
        let Record { part, row, .. } = records[runs[run].first as usize];
        &parts[part as usize].values[row as usize * width..][..width]
    };
    let (values, digest) = rayon::join(|| transposed(width, runs.len(), row), || digest_of(&records));
    let problem_keys = group_starts[..group_starts.len() - 1]
        .iter()
        .map(|&run| hash_of(&model.problem, |column| values[column][run as usize]));
    let problems = problems(&model, &values, &group_starts, problem_keys.collect());
    let frame = spellings.into_frame(&model, values, runs.len());
    let mut coefficients = model.coefficients(&frame.levels)?;
    model::amend(&mut coefficients, &manifest.coefficients, &manifest.fix)?;
    let data = DataSet {
        name: name.to_owned(),
        times: runs.par_iter().map(|run| run.time).collect(),
        repeats: records.par_iter().map(|record| parts[record.part as usize].rows[record.row as usize]).collect(),
        repeat_ranges: runs.par_iter().map(|run| run.first..run.first + run.count).collect(),
        manifest: manifest.clone(),
        model,
        coefficients,
        frame,
        group_starts,
        problems,
        bindings,
        dropped,
        digest,
    };
    data.check_one_peak()?;
    Ok(data)
}

fn digest_of(records: &[Record]) -> String {
    let mut hasher = Xxh3::new();
    for record in records {
        hasher.update([record.quantities, record.id, record.time.to_bits()].map(u64::to_le_bytes).as_flattened());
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

fn no_runs(bindings: &[Binding], manifest: &Manifest, dropped: &Dropped) -> Error {
    let reasons =
        dropped.0.iter().map(|(reason, (count, _))| format!("{} ({})", text::counted(*count, "row"), reason.words().1));
    let error = match (&manifest.filter, dropped.total()) {
        (_, 0) => Error::data("the table has a header and no rows").with_remedy("Add one row for each run."),
        (Some(filter), _) if dropped.0.contains_key(&Reason::Filtered) => {
            Error::data(format!("no rows are left after the filter `{filter}`: dropped {}", text::list(reasons, 11)))
                .with_remedy("Loosen `--where`, or the manifest's `where`, and check its spelling against the cells.")
        }
        _ => Error::data(format!("no rows are left: dropped {}", text::list(reasons, 11)))
            .with_remedy("Check that the measured column holds positive times."),
    };
    error.in_file(text::list(bindings.iter().map(|binding| binding.table.name()), 3))
}
