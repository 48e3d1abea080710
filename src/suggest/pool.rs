//! The runs and the candidates in one frame, so that a level means the same in both.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use crate::error::{Error, Result};
use crate::ingest::candidates::Candidates;
use crate::ingest::dataset::DataSet;
use crate::ingest::table::Table;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::frame::{Frame, hash_of};
use crate::runs::dropped::DropReason;

/// Rows are near-duplicates if no quantity differs by more than this share.
const ALIKE: f64 = 0.05;

pub(super) struct Pool<'m> {
    pub model: &'m Model,
    /// The candidates' rows, then the runs.
    pub frame: Frame,
    pub first_run: usize,
    /// A hash of each row's group.
    pub groups: Vec<u64>,
    /// The distinct, unmeasured candidates, shuffled in a way that the table's order cannot affect.
    pub open: Vec<usize>,
    /// How many candidates are runs already.
    pub measured: usize,
    /// How many were tried, and failed.
    pub failed: usize,
}

impl<'m> Pool<'m> {
    /// `reread` reads one of the runs' tables as candidates are read.
    pub fn new(
        model: &'m Model,
        candidates: &Candidates,
        data: &DataSet,
        reread: impl Fn(&Arc<Table>) -> Result<Candidates>,
    ) -> Result<Self> {
        let (frame, first_run) = (joined(model, &candidates.frame, data)?, candidates.frame.rows);
        // A table that lacks a label has one value in its place, which would tell every row apart.
        let tells_apart = |&column: &usize| {
            let (offered, measured) = frame.values[column].split_at(first_run);
            let varies = |values: &[f64]| values.windows(2).any(|pair| pair[0] != pair[1]);
            let varies_in_both = || varies(offered) && varies(measured);
            model.columns[column].priced || model.group.contains(&column) || varies_in_both()
        };
        let identity: Vec<_> = (0..model.columns.len()).filter(tells_apart).collect();
        let all: Vec<_> = (0..model.columns.len()).collect();
        let hash = |columns: &[usize], row: usize| hash_of(columns, |column| frame.values[column][row]);

        let known: HashSet<_> = (first_run..frame.rows).map(|row| hash(&identity, row)).collect();
        let unmeasured = (0..first_run).filter(|&row| !known.contains(&hash(&identity, row)));
        let mut open: Vec<_> = unmeasured.map(|row| (hash(&all, row), row)).collect();
        let measured = first_run - open.len();
        let failures = failures(model, &identity, data, reread);
        open.retain(|&(_, row)| failures.is_empty() || !failures.contains(&spelled(model, &identity, &frame, row)));
        let failed = first_run - measured - open.len();
        open.sort_unstable();
        open.dedup_by_key(|(hash, _)| *hash);
        let groups = (0..frame.rows).map(|row| hash(&model.group, row)).collect();
        Ok(Self {
            model,
            frame,
            first_run,
            groups,
            open: open.into_iter().map(|(_, row)| row).collect(),
            measured,
            failed,
        })
    }

    pub fn runs(&self) -> std::ops::Range<usize> {
        self.first_run..self.frame.rows
    }

    /// Whether the model can hardly tell two rows apart.
    pub fn are_alike(&self, a: usize, b: usize) -> bool {
        self.model.columns.iter().zip(&self.frame.values).filter(|(column, _)| column.priced).all(|(column, values)| {
            let (a, b) = (values[a], values[b]);
            if column.has_levels() { a == b } else { (a - b).abs() <= ALIKE * a.abs().max(b.abs()) }
        })
    }
}

/// A hash of some of a row's columns that is the same in any frame.
fn spelled(model: &Model, columns: &[usize], frame: &Frame, row: usize) -> u64 {
    hash_of(columns, |column| match model.columns[column].kind {
        ColumnKind::Text { .. } => {
            xxhash_rust::xxh3::xxh3_64(frame.text(column, row).to_ascii_lowercase().as_bytes()) as f64
        }
        _ => frame.values[column][row],
    })
}

/// The rows of the runs' tables that were tried and gave no time. They would otherwise head every batch.
fn failures(
    model: &Model,
    identity: &[usize],
    data: &DataSet,
    reread: impl Fn(&Arc<Table>) -> Result<Candidates>,
) -> HashSet<u64> {
    use DropReason::*;
    let dropped = &data.runs().dropped.0;
    let reasons = [MissingTime, NanTime, InfiniteTime, ZeroTime, NegativeTime, HugeTime, TinyTime];
    let placed: Vec<_> =
        reasons.iter().filter_map(|reason| dropped.get(reason)).flat_map(|(_, origins)| origins).collect();
    // A blank may be a run still to make. Beside blanks, only the failures whose places were kept are known.
    let has_blanks = dropped.contains_key(&EmptyTime) || dropped.contains_key(&Filtered);
    let mut failures = HashSet::default();
    for (table, rows) in (0..).zip(data.tables()).filter(|_| !placed.is_empty()) {
        // A failed run may lack its quantities, and then matches no candidate.
        let Ok(Candidates { frame, origins, times, .. }) = reread(&rows) else { continue };
        let is_placed =
            |row: usize| placed.iter().any(|origin| (origin.table, origin.position) == (table, origins[row].position));
        let failed = (0..frame.rows).filter(|&row| times[row].is_none() && (!has_blanks || is_placed(row)));
        failures.extend(failed.map(|row| spelled(model, identity, &frame, row)));
    }
    failures
}

fn joined(model: &Model, offered: &Frame, data: &DataSet) -> Result<Frame> {
    let mut frame = Frame { rows: offered.rows + data.runs().len(), ..offered.clone() };
    for (index, column) in model.columns.iter().enumerate() {
        let (values, levels) = (&mut frame.values[index], &mut frame.levels[index]);
        match data.model().column(&column.name).filter(|&theirs| data.model().columns[theirs].kind == column.kind) {
            Some(theirs) if matches!(column.kind, ColumnKind::Text { .. }) => {
                let spellings = levels.iter().chain(&data.runs().frame.levels[theirs]);
                let all: BTreeMap<_, _> = spellings.map(|level| (level.to_ascii_lowercase(), level.clone())).collect();
                let keys: Vec<_> = all.keys().collect();
                let code = |level: &Vec<u8>| keys.binary_search(&&level.to_ascii_lowercase()).unwrap_or(0) as f64;
                let [own, other] = [&*levels, &data.runs().frame.levels[theirs]]
                    .map(|levels| levels.iter().map(code).collect::<Vec<_>>());
                values.iter_mut().for_each(|value| *value = own[*value as usize]);
                values.extend(data.runs().frame.values[theirs].iter().map(|&value| other[value as usize]));
                *levels = all.into_values().collect();
            }
            Some(theirs) => values.extend(&data.runs().frame.values[theirs]),
            None if column.priced || model.group.contains(&index) => {
                let (name, theirs) = (&column.name, data.model().name());
                let message = format!("the card needs `{name}`, which the runs' model `{theirs}` does not read alike");
                return Err(Error::usage(message).with_remedy("Read the runs with the card's own model."));
            }
            None => values.resize(frame.rows, 0.0),
        }
    }
    Ok(model.with_combinations(frame))
}
