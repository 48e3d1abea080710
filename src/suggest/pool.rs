//! The runs and the candidates in one frame, so that a level means the same in both.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::goal::Goal;
use super::request::Request;
use crate::learn::surrogate::space::Quantity;
use crate::model::column::{ColumnKind, level_value};
use crate::model::definition::Model;
use crate::model::frame::{Frame, hash_of};
use crate::model::label;
use crate::parallel;
use crate::read::candidates::Candidates;
use crate::read::time::Attempt;
use crate::stats;

/// Rows are near-duplicates if no quantity differs by more than this share.
const ALIKE: f64 = 0.05;
/// The most columns that rows are compared by.
const MOST_QUANTITIES: usize = 64;
/// A candidate is put off if its chance of failing is this much above the lower quartile of them all. Failures at
/// random then put none off.
const EXCESS_RISK: f64 = 0.15;
/// A card must also hold near the limits, and a few failures leave those unsure. So while under this share of its runs
/// have failed, its candidates may have the wider excess.
const AFFORDABLE_FAILURES: f64 = 0.1;
const WIDER_EXCESS_RISK: f64 = 0.5;

pub(super) struct Pool<'m> {
    pub model: &'m Model,
    /// The candidates' rows, then the runs.
    pub frame: Frame,
    /// A hash of what tells each row apart.
    pub identities: Vec<u64>,
    /// A hash of each row's group.
    pub groups: Vec<u64>,
    /// The columns that describe a row, and whether each is a label.
    described: Vec<(Vec<f64>, bool)>,
    /// The distinct candidates to choose among, shuffled in a way that the table's order cannot affect.
    pub open: Vec<usize>,
    /// Those that are put off as likely to fail, the least likely first.
    pub risky: Vec<usize>,
    /// Each candidate's chance of failing.
    pub risks: Vec<f64>,
    /// The distinct runs, with the median of their repeats.
    pub timed: Vec<(usize, f64)>,
    /// Those that were tried, and gave no time.
    pub failed: Vec<usize>,
    pub pending: Vec<usize>,
    /// How many candidates were left out, by the reason in words.
    pub left_out: BTreeMap<&'static str, usize>,
}

impl<'m> Pool<'m> {
    /// `candidates` and `runs` were read with `model`.
    pub fn new(model: &'m Model, candidates: &Candidates, runs: &Candidates, request: &Request) -> Self {
        let (frame, offered) = (joined(model, &candidates.frame, &runs.frame), candidates.frame.rows);
        let is_key = |column: &usize| model.columns[*column].priced || model.group.contains(column);
        let tables = || candidates.bound.0.iter().chain(&runs.bound.0);
        let shared =
            (0..model.columns.len()).filter(|column| is_key(column) || tables().all(|table| table.has_column(*column)));
        let (keys, mut others): (Vec<_>, Vec<_>) =
            shared.partition(|column| is_key(column) || model.id.contains(column));
        let counts =
            parallel::map(&frame.values, |values| distinct(values[..offered].iter().map(|value| value.to_bits())));
        others.sort_by_key(|&column| counts[column]);
        let identities = identities(&frame, offered, &keys, &others);

        // A label that hardly recurs names its row, and says nothing of others.
        let is_name = |column: usize| {
            frame.is_label(model, column) && 2 * counts[column] > offered && !model.group.contains(&column)
        };
        let described = keys.iter().chain(&others).copied().filter(|&column| counts[column] > 1 && !is_name(column));
        let described =
            described.take(MOST_QUANTITIES).map(|column| (frame.portable(column), frame.is_label(model, column)));
        let mut pool = Self {
            model,
            groups: (0..frame.rows).map(|row| hash_of(&model.group, |column| frame.values[column][row])).collect(),
            described: described.collect(),
            frame,
            identities,
            open: Vec::new(),
            risky: Vec::new(),
            risks: vec![0.0; offered],
            timed: Vec::new(),
            failed: Vec::new(),
            pending: Vec::new(),
            left_out: BTreeMap::new(),
        };
        pool.add_runs(offered, &runs.attempts);
        pool.add_candidates(candidates, request);
        pool.put_off_risky(request.aim.goal);
        pool
    }

    fn add_runs(&mut self, first: usize, attempts: &[Attempt]) {
        let tried = (first..).zip(attempts).filter(|(_, attempt)| **attempt != Attempt::Untried);
        let mut tried: Vec<_> = tried.map(|(row, attempt)| (self.identities[row], row, attempt.time())).collect();
        // A column that tells no candidates apart may yet differ between repeats.
        tried.sort_by_key(|&(identity, _, time)| (identity, time.map(f64::to_bits)));
        for repeats in tried.chunk_by(|a, b| a.0 == b.0) {
            let row = repeats[repeats.len() - 1].1;
            match stats::median(repeats.iter().filter_map(|repeat| repeat.2)) {
                Some(time) => self.timed.push((row, time)),
                None => self.failed.push(row),
            }
        }
    }

    fn add_candidates(&mut self, candidates: &Candidates, request: &Request) {
        const MEASURED: &str = "measured already";
        let rows_at = |listed: &[usize]| -> Vec<_> {
            let listed: HashSet<_> = listed.iter().collect();
            let all = 0..if listed.is_empty() { 0 } else { candidates.frame.rows };
            all.filter(|&row| listed.contains(&candidates.input_row(row).row)).collect()
        };
        self.pending = rows_at(request.pending);
        let reasons = [
            (rows_at(request.taken), MEASURED),
            (self.pending.clone(), "being measured"),
            (self.failed.clone(), "tried already, and failed"),
            (self.timed.iter().map(|&(row, _)| row).collect(), MEASURED),
        ];
        let identities = &self.identities;
        let mut known: HashMap<_, _> =
            reasons.iter().flat_map(|(rows, why)| rows.iter().map(|&row| (identities[row], *why))).collect();
        for (row, &identity) in identities[..candidates.frame.rows].iter().enumerate() {
            let why = known.get(&identity).copied().or((!candidates.is_valid[row]).then_some("`valid` is false"));
            match why {
                Some(why) => *self.left_out.entry(why).or_default() += 1,
                None => {
                    known.insert(identity, "listed twice");
                    self.open.push(row);
                }
            }
        }
        self.open.sort_by_cached_key(|&row| xxh3_64_with_seed(&identities[row].to_le_bytes(), request.settings.seed));
    }

    fn put_off_risky(&mut self, goal: Goal) {
        if self.failed.is_empty() || self.timed.is_empty() {
            return;
        }
        let (quantities, ran) = (self.quantities(), self.timed.iter().map(|&(row, _)| row).collect::<Vec<_>>());
        let risk = crate::learn::surrogate::risk::learn(&quantities, &self.failed, &ran);
        let chance = |row: usize| risk.chance(|column| quantities[column].values[row]);
        let risks: Vec<_> = (0..self.risks.len()).into_par_iter().map(chance).collect();
        let usual =
            stats::quantile(&mut self.open.iter().map(|&row| risks[row]).collect::<Vec<_>>(), 0.25).unwrap_or(0.0);
        let failed_share = self.failed.len() as f64 / (self.failed.len() + ran.len()) as f64;
        let excess =
            if goal == Goal::Card && failed_share < AFFORDABLE_FAILURES { WIDER_EXCESS_RISK } else { EXCESS_RISK };
        self.risky = stats::sorted_by(self.open.extract_if(.., |row| risks[*row] > usual + excess), |&row| risks[row]);
        if goal == Goal::Best {
            // Every group needs a winner, so one that was never tried offers its safest row.
            let rows = self.open.iter().chain(&self.pending).chain(&self.failed).chain(&ran);
            let mut covered: HashSet<_> = rows.map(|&row| self.groups[row]).collect();
            self.open.extend(self.risky.extract_if(.., |row| covered.insert(self.groups[*row])));
        }
        self.risks = risks;
    }

    pub fn quantities(&self) -> Vec<Quantity<'_>> {
        self.described.iter().map(|(values, is_label)| Quantity { values, is_label: *is_label }).collect()
    }

    /// The rows that are measured, or are being.
    pub fn runs(&self) -> impl Iterator<Item = usize> {
        self.timed.iter().map(|&(row, _)| row).chain(self.pending.iter().copied())
    }

    /// Whether the model can hardly tell two rows apart.
    pub fn are_alike(&self, a: usize, b: usize) -> bool {
        self.model.columns.iter().zip(&self.frame.values).filter(|(column, _)| column.priced).all(|(column, values)| {
            let (a, b) = (values[a], values[b]);
            if column.has_levels() { a == b } else { (a - b).abs() <= ALIKE * a.abs().max(b.abs()) }
        })
    }
}

fn distinct(values: impl Iterator<Item = u64>) -> usize {
    values.collect::<HashSet<_>>().len()
}

/// A hash of each row's `keys`, and of those `others` that tell more of the first `offered` rows apart. A note or a date
/// then cannot hide that a candidate was measured.
fn identities(frame: &Frame, offered: usize, keys: &[usize], others: &[usize]) -> Vec<u64> {
    let with_column = |hashes: &Vec<u64>, column: usize| -> Vec<_> {
        frame
            .portable(column)
            .iter()
            .zip(hashes)
            .map(|(value, &hash)| xxh3_64_with_seed(&value.to_le_bytes(), hash))
            .collect()
    };
    let mut hashes = keys.iter().fold(vec![0; frame.rows], |hashes, &column| with_column(&hashes, column));
    // Candidates that all have one value of a setting are not the runs that had another.
    let is_fixed_setting = |column: usize| {
        let values = &frame.values[column];
        values[..offered].iter().all(|&value| value == values[0])
            && !frame.levels[column].iter().any(|level| level_value(level).is_nan())
    };
    let mut count = distinct(hashes[..offered].iter().copied());
    for &column in others {
        let finer = with_column(&hashes, column);
        let finer_count = distinct(finer[..offered].iter().copied());
        if finer_count > count || is_fixed_setting(column) {
            (hashes, count) = (finer, finer_count);
        }
    }
    hashes
}

fn joined(model: &Model, offered: &Frame, runs: &Frame) -> Frame {
    let mut frame = Frame { rows: offered.rows + runs.rows, ..offered.clone() };
    for (index, column) in model.columns.iter().enumerate() {
        let (values, levels) = (&mut frame.values[index], &mut frame.levels[index]);
        if !matches!(column.kind, ColumnKind::Text { .. }) {
            values.extend(&runs.values[index]);
            continue;
        }
        label::respell(levels, &runs.levels[index]);
        let spellings = levels.iter().chain(&runs.levels[index]);
        let all: BTreeMap<_, _> = spellings.map(|level| (level.to_ascii_lowercase(), level.clone())).collect();
        let keys: Vec<_> = all.keys().collect();
        let code = |level: &Vec<u8>| keys.binary_search(&&level.to_ascii_lowercase()).unwrap_or(0) as f64;
        let [own, other] = [&*levels, &runs.levels[index]].map(|levels| levels.iter().map(code).collect::<Vec<_>>());
        values.iter_mut().for_each(|value| *value = own[*value as usize]);
        values.extend(runs.values[index].iter().map(|&value| other[value as usize]));
        *levels = all.into_values().collect();
    }
    model.with_combinations(frame)
}
