//! Each group's best measured alternative.

use indexmap::IndexMap;
use serde::Serialize;

use crate::read::candidates::Candidates;
use crate::read::copied::CopiedRows;

/// What a file of runs holds at the end of a campaign.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standings {
    /// Its runs, with the failed ones.
    pub runs: usize,
    /// Those that failed.
    pub failed: usize,
    /// Each group's fastest run, as its cells by column, in the order of the groups' first runs.
    pub best: Vec<IndexMap<String, String>>,
    /// The index of each of those among the file's rows.
    #[serde(skip)]
    pub best_rows: Vec<usize>,
}

/// By group, the index among `runs` and the time of its fastest.
pub(super) fn fastest(runs: &Candidates) -> IndexMap<u64, (usize, f64)> {
    let mut best = IndexMap::<u64, (usize, f64)>::new();
    for (row, time) in runs.attempts.iter().enumerate().filter_map(|(row, attempt)| Some((row, attempt.time()?))) {
        let known = best.entry(runs.groups[row]).or_insert((row, time));
        *known = if time < known.1 { (row, time) } else { *known };
    }
    best
}

impl Standings {
    /// `rows` and `runs` are of the same table, whose column at `time` is empty for a row that is no run.
    pub(super) fn new(rows: &CopiedRows, runs: &Candidates, time: usize) -> Self {
        let text = |cell: &Vec<u8>| String::from_utf8_lossy(cell).into_owned();
        let times: Vec<_> =
            rows.cells(0..rows.len()).map(|cells| text(&cells[time])).filter(|time| !time.is_empty()).collect();
        let best_rows: Vec<_> = fastest(runs).into_values().map(|(row, _)| runs.input_row(row).row).collect();
        let best = rows.cells(best_rows.clone());
        Self {
            runs: times.len(),
            failed: times.iter().filter(|time| !time.parse().is_ok_and(|time: f64| time > 0.0)).count(),
            best: best.map(|cells| rows.header.names.iter().cloned().zip(cells.iter().map(text)).collect()).collect(),
            best_rows,
        }
    }
}
