//! Joins the rows of a long table, one metric each, into runs.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::cells::{Cells, Line};
use super::delimited::{Delimited, Form};
pub(super) use super::formats::converted::BETWEEN_VALUES;
use super::formats::converted::{Converted, in_base_unit};
use super::formats::inherited::Inherited;
use super::header::Header;
use super::layout_keys::Pivot;
use super::lines::too_many_columns;
use super::manifest::Manifest;
use super::number::Numbers;
use super::table::Table;
use super::units::Unit;
use crate::error::{Error, Result};
use crate::runs::dropped::DropReason;
use crate::{limits, text};

type Hasher = foldhash::fast::RandomState;

/// A long table, with the columns that its `[pivot]` names.
struct Long<'t> {
    table: &'t Table,
    header: Header,
    by: Vec<usize>,
    name: Vec<usize>,
    value: usize,
    unit: Option<usize>,
    numbers: Numbers,
}

/// The rows of a long table, sorted into runs and metrics.
#[derive(Default)]
struct Sorted {
    /// Each run's rows: their positions, and the indices of their metrics.
    runs: IndexMap<Vec<u8>, Vec<(u32, u32)>, Hasher>,
    metrics: IndexSet<Vec<u8>, Hasher>,
    /// Each metric's first unit.
    units: Vec<Vec<u8>>,
    /// The other columns that have one value in all the rows of each run.
    shared: Vec<usize>,
    passed_over: Vec<(u32, DropReason)>,
}

impl Table {
    /// A row for each run, with a column for each metric and for whatever else its rows agree on. `None` for a table
    /// that has none of the pivot's own columns, and so is wide already.
    pub(super) fn pivoted(&self, pivot: &Pivot, manifest: &Manifest) -> Result<Option<Self>> {
        let Some(long) = Long::find(self, pivot, manifest)? else { return Ok(None) };
        let sorted = long.sort()?;
        let mut text = long
            .join(&sorted)
            .and_then(|joined| joined.finish(Form::Records))
            .map_err(|error| error.in_file(self.name()))?;
        let bases = sorted.units.iter().map(|unit| Unit::parse(unit).map(|unit| unit.base));
        text.units = sorted.shared.iter().map(|_| None).chain(bases).collect();
        text.numbers = Some(long.numbers);
        text.inherited =
            Arc::new(Inherited { constants: long.header.inherited.constants.clone(), ..Inherited::default() });
        text.unterminated_cell = long.unterminated(&sorted).map(|(run, column)| (text.line_starts[run + 1], column));
        Ok(Some(self.with_text(text, None)))
    }
}

impl<'t> Long<'t> {
    fn find(table: &'t Table, pivot: &Pivot, manifest: &Manifest) -> Result<Option<Self>> {
        if table.text().is_some_and(Delimited::is_joined) {
            return Ok(None);
        }
        let is_long = |header: &Header| pivot.name.iter().chain([&pivot.value]).all(|name| header.has(name));
        let Some(mut header) = table.headers(manifest)?.flatten().find(is_long) else { return Ok(None) };
        let column = |name: &String| {
            let lacking = || {
                let nearest = text::nearest(name, header.names.iter().map(String::as_str)).unwrap_or_default();
                Error::data(format!("the table lacks the column `{name}`, which `[pivot]` names")).with_remedy(format!(
                    "Correct the manifest; the nearest header is `{}`.",
                    text::excerpt(nearest.as_bytes())
                ))
            };
            header
                .find(name)
                .and_then(|found| found.ok_or_else(lacking))
                .map_err(|error| table.placed_at_header(error, &header))
        };
        let [by, name] = [&pivot.by, &pivot.name].map(|names| names.iter().map(column).collect::<Result<Vec<_>>>());
        let (by, name, value, unit) = (by?, name?, column(&pivot.value)?, pivot.unit.as_ref().map(column).transpose()?);
        header.needs(by.iter().chain(&name).chain([&value]).chain(&unit).copied());
        table.load(&header, 0..header.names.len())?;
        let numbers = manifest.decimal.map_or_else(|| Numbers::infer(table, &header, &[value]), Numbers::declared);
        Ok(Some(Self { table, header, by, name, value, unit, numbers }))
    }

    fn sort(&self) -> Result<Sorted> {
        let jobs = self.table.scan(&self.header, Vec::new, |rows, position, line| {
            rows.push((position, if let Line::NoRun(reason) = line { Some(reason) } else { None }));
            Ok(())
        })?;
        let is_own = |column: &usize| self.name.contains(column) || *column == self.value || Some(*column) == self.unit;
        let mut sorted = Sorted {
            shared: (0..self.header.names.len()).filter(|column| !is_own(column)).collect(),
            ..Sorted::default()
        };
        let (mut reader, mut first_reader) = (self.table.row_reader(&self.header), self.table.row_reader(&self.header));
        for (position, reason) in jobs.into_iter().flatten() {
            let cells = reader.at(position);
            // A profiler's advice comes in rows with no metric.
            let is_metric = || self.name.last().is_some_and(|&column| !cells.get(column).bytes().is_empty());
            if let Some(reason) = reason.or_else(|| (!is_metric()).then_some(DropReason::Note)) {
                sorted.passed_over.push((position, reason));
                continue;
            }
            let (metric, is_new) = sorted.metrics.insert_full(joined(cells, &self.name, b'.'));
            if is_new {
                sorted.units.push(self.unit_of(cells).into_owned());
            } else if sorted.units[metric].is_empty() {
                sorted.units[metric] = self.unit_of(cells).into_owned();
            }
            if sorted.metrics.len() + sorted.shared.len() > limits::COLUMNS {
                return Err(self.table.placed(too_many_columns(), position));
            }
            let rows = sorted.runs.entry(joined(cells, &self.by, 0).to_ascii_lowercase()).or_default();
            if let Some(&(first, _)) = rows.first() {
                let first = first_reader.at(first);
                sorted.shared.retain(|&column| first.get(column) == cells.get(column));
            }
            rows.push((position, metric as u32));
        }
        // A metric takes the place of a column of its name.
        sorted.shared.retain(|&column| !sorted.metrics.contains(self.header.names[column].as_bytes()));
        Ok(sorted)
    }

    /// The run and the joined column of a last line that has no line end, if its value or unit may be cut short.
    fn unterminated(&self, sorted: &Sorted) -> Option<(usize, usize)> {
        let last = self.header.width - 1;
        let position =
            self.table.text()?.unterminated_line().filter(|_| self.value == last || self.unit == Some(last))?;
        let last_rows = sorted.runs.values().map(|rows| rows[rows.len() - 1]);
        let (run, (_, metric)) = last_rows.enumerate().find(|(_, (at, _))| *at == position)?;
        Some((run, sorted.shared.len() + metric as usize))
    }

    fn unit_of<'r>(&self, cells: Cells<'r>) -> Cow<'r, [u8]> {
        self.unit.map(|column| cells.get(column).bytes()).unwrap_or_default()
    }

    fn join(&self, sorted: &Sorted) -> Result<Converted> {
        let (mut joined, mut reader) = (Converted::default(), self.table.row_reader(&self.header));
        let shared_names = sorted.shared.iter().map(|&column| self.header.names[column].as_bytes());
        joined.push_row(
            self.table.line_at(self.header.offset),
            shared_names.chain(sorted.metrics.iter().map(Vec::as_slice)),
        )?;
        for rows in sorted.runs.values() {
            let first = reader.at(rows[0].0);
            let mut row: Vec<_> = sorted.shared.iter().map(|&column| first.get(column).bytes().into_owned()).collect();
            row.resize(row.len() + sorted.metrics.len(), Vec::new());
            for &(position, metric) in rows {
                let value = self.value_of(reader.at(position), &sorted.units[metric as usize]);
                let cell = &mut row[sorted.shared.len() + metric as usize];
                if cell.is_empty() {
                    *cell = value;
                } else if *cell != value && !value.is_empty() {
                    cell.extend(BETWEEN_VALUES.bytes().chain(value));
                }
            }
            joined.push_row(self.table.line_at(rows[0].0), row)?;
        }
        sorted
            .passed_over
            .iter()
            .try_for_each(|&(position, reason)| joined.pass_over(self.table.line_at(position), reason))?;
        Ok(joined)
    }

    fn value_of(&self, cells: Cells, usual: &[u8]) -> Vec<u8> {
        let value = cells.get(self.value);
        let Ok(number) = self.numbers.of_cell(value) else { return value.bytes().into_owned() };
        in_base_unit(&value.bytes(), number, &self.unit_of(cells), usual)
    }
}

fn joined(cells: Cells, columns: &[usize], separator: u8) -> Vec<u8> {
    columns.iter().map(|&column| cells.get(column).bytes()).collect::<Vec<_>>().join(&separator)
}
