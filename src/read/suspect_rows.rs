//! Finds tables that were read without a fault, and probably not as they were meant.

use std::collections::{BTreeMap, BTreeSet};

use super::binding::{Binding, Block};
use super::dataset::DataSet;
use super::mapping::Mapping;
use super::units::{Unit, split_unit};
use crate::model::parse::quote_name;
use crate::runs::origin::Origin;

/// What benchmark tools call a row that gives the spread of some runs, and not a time.
const SPREADS: [&str; 10] = ["stddev", "stdev", "std", "sd", "cv", "variance", "var", "mad", "sem", "iqr"];
/// A run is searched for such rows if its repeats differ by this factor.
const WIDE: f64 = 2.0;
const MOST_RUNS: usize = 100;
const MOST_REPEATS: usize = 100;

/// A column whose unit `number` drops, though it changes from row to row.
pub(crate) struct MixedUnits {
    pub column: String,
    pub units: Vec<String>,
    /// The mapping that reads it properly.
    pub mapping: String,
}

/// A column that marks some rows as the spread of the others.
pub(crate) struct SummaryRows {
    pub column: String,
    /// The filter that leaves them out.
    pub filter: String,
}

/// The columns that only `number` reads. Where anything else does too, it may well deal with the unit.
fn read_by_number_alone(binding: &Binding) -> Vec<usize> {
    let mut other_reads = BTreeMap::<usize, isize>::new();
    for mapping in binding.blocks.iter().flat_map(Block::mappings) {
        mapping.visit(&mut |part| match part {
            Mapping::Cell(column) => *other_reads.entry(*column).or_default() += 1,
            Mapping::NumberIn { cell, index: 0, count: None } if let Mapping::Cell(column) = **cell => {
                *other_reads.entry(column).or_default() -= 1;
            }
            _ => {}
        });
    }
    other_reads.into_iter().filter(|&(_, reads)| reads == 0).map(|(column, _)| column).collect()
}

/// The last word of a cell with the mark before it, such as `_stddev`, if that word is a spread.
fn spread_in(cell: &[u8]) -> Option<String> {
    let cell = String::from_utf8_lossy(cell).to_ascii_lowercase();
    let before = cell.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let mark = before.chars().next_back().filter(|mark| "_-./:".contains(*mark));
    let word = &cell[before.len()..];
    SPREADS.contains(&word).then(|| mark.into_iter().chain(word.chars()).collect())
}

impl DataSet {
    pub(crate) fn mixed_units(&self) -> Option<MixedUnits> {
        let columns: Vec<_> = self.bound.0.iter().map(read_by_number_alone).collect();
        if columns.iter().all(Vec::is_empty) {
            return None;
        }
        let (mut reader, mut spellings) = (self.bound.cell_reader(), BTreeMap::<&str, BTreeSet<Vec<u8>>>::new());
        for origin in (0..self.runs().len()).flat_map(|run| self.runs().repeats(run)).map(|row| row.origin) {
            let cells = reader.at(origin);
            for &column in &columns[origin.table as usize] {
                let (cell, found) = (
                    cells.get(column).bytes(),
                    spellings.entry(&self.bound.of(origin).header.names[column]).or_default(),
                );
                let unit = split_unit(&cell).1.trim_ascii();
                if !found.contains(unit) && Unit::parse(unit).is_some() {
                    found.insert(unit.to_vec());
                }
            }
        }
        spellings.into_iter().find_map(|(column, spellings)| {
            let units: Vec<_> = spellings.iter().filter_map(|spelling| Unit::parse(spelling)).collect();
            let first = units.first().filter(|first| units.iter().any(|other| other != *first))?;
            Some(MixedUnits {
                column: column.to_owned(),
                units: spellings.iter().map(|unit| String::from_utf8_lossy(unit).trim().to_owned()).collect(),
                mapping: format!("{}({})", first.dimension()?.function(), quote_name(column)),
            })
        })
    }

    /// Rows of statistics that were merged with the times that they summarise, as repeats of one run.
    pub(crate) fn summary_rows(&self) -> Option<SummaryRows> {
        let is_wide = |&run: &usize| {
            let [fastest, slowest] = self.runs().extreme_repeats(run);
            slowest.time > WIDE * fastest.time
        };
        let mut reader = self.bound.cell_reader();
        let mut spreads_at = |origin: Origin| {
            let (names, cells) = (&self.bound.of(origin).header.names, reader.at(origin));
            let spread = |column: usize| Some((names[column].as_str(), spread_in(&cells.get(column).bytes())?));
            (0..names.len()).filter_map(spread).collect::<BTreeSet<_>>()
        };
        let mut found = BTreeMap::<&str, BTreeSet<String>>::new();
        for run in (0..self.runs().len()).filter(is_wide).take(MOST_RUNS) {
            let repeats = self.runs().repeats(run);
            let rows: Vec<_> = repeats.iter().take(MOST_REPEATS).map(|row| spreads_at(row.origin)).collect();
            // A kernel may be called `std`, and then all its repeats are.
            let marks_some = |column: &str| rows.iter().any(|row| row.iter().all(|(other, _)| *other != column));
            for (column, word) in rows.iter().flatten().filter(|(column, _)| marks_some(column)) {
                found.entry(column).or_default().insert(word.clone());
            }
        }
        let (column, words) = found.pop_first()?;
        let name = quote_name(column);
        let tests: Vec<_> = words.iter().map(|word| format!("not has({name}, '{word}')")).collect();
        Some(SummaryRows { column: column.to_owned(), filter: tests.join(" and ") })
    }
}
