//! Each group's best measured alternative.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Serialize;

use super::look::Constant;
use super::origin::Agreeing;
use super::repeats::Repeats;
use super::stored::StoredRun;
use crate::read::candidates::Candidates;
use crate::read::copied::CopiedRows;

/// What a file of runs holds at the end of a campaign.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standings {
    /// Its runs, with the failed ones and the repeats.
    pub runs: usize,
    /// Those that failed.
    pub failed: usize,
    /// Each group's best plan, as the cells of its median run by column, in the order of the groups' first runs.
    pub best: Vec<IndexMap<String, String>>,
    /// Whether repeats bear each of those out, or show the command to be exact.
    pub confirmed: Vec<bool>,
    /// What the runs' card says of each constant of `--for`, once a campaign is concluded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<Constant>,
    /// Whether they all meet `--precision`, if that was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled: Option<bool>,
    /// How many plans of its group each was the best of.
    #[serde(skip)]
    pub compared: Vec<usize>,
    /// The index of each among the file's rows.
    #[serde(skip)]
    pub best_rows: Vec<usize>,
}

impl Standings {
    /// All are of the same table.
    pub(super) fn new(rows: &CopiedRows, runs: &Candidates, stored: &[StoredRun], agreeing: &[Agreeing]) -> Self {
        let text = |cell: &Vec<u8>| String::from_utf8_lossy(cell).into_owned();
        let repeats = Repeats::new(runs, stored, agreeing);
        let (best_rows, confirmed): (Vec<_>, _) =
            repeats.best().map(|(_, best, is_sure)| (best.typical().1, is_sure)).unzip();
        let best = rows.cells(best_rows.clone());
        let mut has_time = HashMap::<usize, bool>::default();
        for (run, attempt) in runs.attempts.iter().enumerate() {
            *has_time.entry(runs.input_row(run).row).or_default() |= attempt.time().is_some();
        }
        // A row that `where` leaves out is judged by its own cell.
        let ran = |row: usize| has_time.get(&row).copied().unwrap_or(stored[row].number.is_some());
        let all = (0..stored.len()).filter(|&row| stored[row].is_run);
        Self {
            runs: all.clone().count(),
            failed: all.filter(|&row| !ran(row)).count(),
            best: best.map(|cells| rows.header.names.iter().cloned().zip(cells.iter().map(text)).collect()).collect(),
            confirmed,
            constants: Vec::new(),
            settled: None,
            compared: repeats.best().map(|(group, ..)| repeats.plans_in(group)).collect(),
            best_rows,
        }
    }
}
