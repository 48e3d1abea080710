//! Finds tables that were read without a fault, and probably not as they were meant.

use std::collections::{BTreeMap, BTreeSet};

use super::binding::{Binding, Block};
use super::bound_tables::BoundTables;
use super::dataset::DataSet;
use super::mapping::Mapping;
use super::number::is_number;
use super::units::{Unit, split_unit};
use crate::error::{Error, Result};
use crate::model::parse::quote_name;
use crate::runs::origin::Origin;
use crate::text::{excerpt, same_name};

/// What benchmark tools call a row that gives the spread of some runs, and not a time.
const SPREADS: [&str; 10] = ["stddev", "stdev", "std", "sd", "cv", "variance", "var", "mad", "sem", "iqr"];
/// A run is searched for such rows if its repeats differ by this factor.
const WIDE: f64 = 2.0;
const MOST_RUNS: usize = 100;
const MOST_REPEATS: usize = 100;

/// A column that marks some rows as the spread of the others.
pub(crate) struct SummaryRows {
    pub column: String,
    /// The filter that leaves them out.
    pub filter: String,
}

/// The columns that are read, by how many more times plainly than as the argument that `inner` finds.
fn plain_reads(binding: &Binding, inner: impl Fn(&Mapping) -> Option<&Mapping>) -> BTreeMap<usize, isize> {
    let mut reads = BTreeMap::<usize, isize>::new();
    for mapping in binding.blocks.iter().flat_map(Block::mappings) {
        mapping.visit(&mut |part| match (part, inner(part)) {
            (Mapping::Cell(column), _) => *reads.entry(*column).or_default() += 1,
            (_, Some(Mapping::Cell(column))) => *reads.entry(*column).or_default() -= 1,
            _ => {}
        });
    }
    reads
}

/// The columns that only `number` reads. Where anything else does too, it may well deal with the unit.
fn read_by_number_alone(binding: &Binding) -> Vec<usize> {
    let reads = plain_reads(binding, |part| match part {
        Mapping::NumberIn { cell, index: 0, count: None } => Some(cell),
        _ => None,
    });
    reads.into_iter().filter(|&(_, reads)| reads == 0).map(|(column, _)| column).collect()
}

/// The columns that neither `to_seconds` nor `to_bytes` reads.
fn unconverted(binding: &Binding) -> impl Iterator<Item = usize> {
    let reads = plain_reads(binding, |part| if let Mapping::Convert(_, two) = part { Some(&two[0]) } else { None });
    reads.into_iter().filter(|&(_, reads)| reads > 0).map(|(column, _)| column)
}

fn mixed_units(column: &str, unit: Unit, message: String) -> Error {
    let remedy = match unit.dimension() {
        Some(dimension) => format!("Map it as {}({}), which reads its unit.", dimension.function(), quote_name(column)),
        None => "Write it in one unit throughout.".to_owned(),
    };
    Error::data(message).with_remedy(remedy)
}

/// The last word of a cell with the mark before it, such as `_stddev`, if that word is a spread.
fn spread_in(cell: &[u8]) -> Option<String> {
    let cell = String::from_utf8_lossy(cell).to_ascii_lowercase();
    let before = cell.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let mark = before.chars().next_back().filter(|mark| "_-./:".contains(*mark));
    let word = &cell[before.len()..];
    SPREADS.contains(&word).then(|| mark.into_iter().chain(word.chars()).collect())
}

impl BoundTables {
    /// `number` drops a unit, which must then be the same in every row.
    pub(super) fn check_dropped_units(&self, origins: impl Iterator<Item = Origin>) -> Result<()> {
        let columns: Vec<_> = self.0.iter().map(read_by_number_alone).collect();
        if columns.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let (mut reader, mut first) = (self.cell_reader(), BTreeMap::<&str, (Unit, Vec<u8>)>::new());
        let mut origins: Vec<_> = origins.collect();
        origins.sort_unstable();
        for origin in origins {
            let (cells, binding) = (reader.at(origin), self.of(origin));
            for &column in &columns[origin.table as usize] {
                let (cell, name) = (cells.get(column).bytes(), &binding.header.names[column]);
                let (numeral, spelling) = split_unit(&cell);
                let unit = str::from_utf8(spelling).ok().filter(|_| is_number(numeral)).and_then(Unit::after_number);
                let Some(unit) = unit else { continue };
                let (usual, example) = first.entry(name).or_insert_with(|| (unit, cell.to_vec()));
                if unit != *usual {
                    let [own, other] = [&cell[..], example].map(excerpt);
                    let error = mixed_units(
                        name,
                        unit,
                        format!("`number` drops the unit of `{own}`, which is not that of `{other}`"),
                    );
                    return Err(binding.table.placed(error.at_column(column + 1, Some(name)), origin.position));
                }
            }
        }
        Ok(())
    }
}

impl DataSet {
    /// Refuses runs that were read without a fault, and cannot all be what was meant.
    pub(super) fn check_reading(&self) -> Result<()> {
        self.bound.check_dropped_units(self.origins())?;
        self.check_rows_of_units()?;
        self.check_hidden_rows()
    }

    /// Refuses cells of columns that no model declares, if a draft or a correction would misread them.
    pub(super) fn check_further_columns(&self) -> Result<()> {
        let (manifest, is_among) =
            (self.manifest(), |name: &str, names: &[String]| names.iter().any(|own| same_name(own, name)));
        let may_be_read = |name: &str| {
            let is_listed =
                manifest.inputs.as_ref().is_none_or(|inputs| is_among(name, inputs) || is_among(name, &manifest.allow));
            is_listed && !is_among(name, &manifest.ignore)
        };
        self.bound.0.iter().try_for_each(|Binding { table, header, numbers, read, .. }| {
            let further =
                (0..header.width).filter(|column| !read.contains(column) && may_be_read(&header.names[*column]));
            table.check_legible(header, *numbers, &further.collect::<Vec<_>>())
        })
    }

    fn origins(&self) -> impl Iterator<Item = Origin> {
        (0..self.runs().len()).flat_map(|run| self.runs().repeats(run)).map(|row| row.origin)
    }

    /// A column that is read as it stands must have one unit in all tables, which beside a pivot is its base unit.
    fn check_rows_of_units(&self) -> Result<()> {
        let is_in_base = self.manifest().pivot.as_ref().is_some_and(|pivot| pivot.unit.is_some());
        let mut first = BTreeMap::<&str, (Unit, &str)>::new();
        for binding @ Binding { table, header, .. } in
            self.bound.0.iter().filter(|binding| !binding.header.unit_row.is_empty())
        {
            for column in unconverted(binding) {
                let (Some(&Some(unit)), name) = (header.unit_row.get(column), &header.names[column]) else { continue };
                let (usual, other) = *first.entry(&header.squashed[column]).or_insert((unit, table.file_name()));
                let message = match unit {
                    _ if unit != usual => format!("`{name}` has another unit here than in {other}"),
                    _ if is_in_base && unit.in_base(1.0) != 1.0 => {
                        format!("`{name}` is not in the base unit that `[pivot]` would give it")
                    }
                    _ => continue,
                };
                return Err(
                    table.placed_at_header(mixed_units(name, unit, message).at_column(column + 1, Some(name)), header)
                );
            }
        }
        Ok(())
    }

    /// Rows are hidden to discard them, and also only to look at the others.
    fn check_hidden_rows(&self) -> Result<()> {
        let hides_rows = |binding: &Binding| binding.table.text().is_some_and(|text| !text.hidden_lines.is_empty());
        if self.manifest().rows.is_some() || !self.bound.0.iter().any(hides_rows) {
            return Ok(());
        }
        let is_hidden = |origin: &Origin| {
            let text = self.bound.of(*origin).table.text();
            text.is_some_and(|text| text.hidden_lines.binary_search(&text.line_at(origin.position)).is_ok())
        };
        let Some(origin) = self.origins().filter(is_hidden).min() else { return Ok(()) };
        let error = Error::data("the row is hidden or filtered out, so it may or may not be meant to count").with_remedy(
            "To fit the hidden rows too, show them, or name the sheet with `--rows`. If not, delete them, or leave them out with `--where`.",
        );
        Err(self.bound.placed(error, origin))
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
