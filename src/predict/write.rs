//! Writes a table with its predictions, as CSV or JSON.

use std::io::{self, Write};

use serde_json::{Map, Value};

use super::predictions::Predictions;
use super::table::{AddedColumn, own_name};
use crate::read::cells::Cells;
use crate::read::typed::Types;
use crate::spreadsheet::escaped;
use crate::tabulate::csv_writer;

impl AddedColumn {
    pub(super) fn cell(&self, row: usize) -> Value {
        match self {
            Self::Numbers(numbers) => numbers[row].into(),
            Self::Ordinals(ordinals) => Some(ordinals[row]).filter(|&ordinal| ordinal > 0).into(),
            Self::Names(codes, names) => names.get(codes[row] as usize).cloned().into(),
        }
    }
}

/// A value as a CSV file has it.
pub(super) fn cell_text(cell: Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text,
        number => number.to_string(),
    }
}

/// Writes one row of CSV, in which no cell is a formula to a spreadsheet.
pub(super) fn write_record<W: Write>(
    writer: &mut csv::Writer<W>,
    cells: impl Iterator<Item = impl AsRef<[u8]>>,
) -> io::Result<()> {
    let cells: Vec<_> = cells.collect();
    writer.write_record(cells.iter().map(|cell| escaped(cell.as_ref()))).map_err(|cause| match cause.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    })
}

/// Writes a JSON array with an object on each line.
pub(super) fn write_array(mut output: impl Write, objects: impl Iterator<Item = Map<String, Value>>) -> io::Result<()> {
    output.write_all(b"[")?;
    for (row, object) in objects.enumerate() {
        writeln!(output, "{}", if row > 0 { "," } else { "" })?;
        serde_json::to_writer(&mut output, &object)?;
    }
    output.write_all(b"\n]\n")?;
    output.flush()
}

impl Predictions {
    /// Writes the table's rows as CSV, with their predictions. `best` keeps one winner of each
    /// group, and `terms` adds every term.
    pub fn write_csv(&self, output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let (table, mut writer) = (self.table(best, terms), csv_writer(output));
        write_record(&mut writer, table.own_names.iter().chain(table.added.iter().map(|(name, _)| name)))?;
        let binding = self.candidates.binding();
        let mut reader = binding.row_reader();
        for (row, &position) in table.positions.iter().enumerate() {
            let cells = reader.at(position);
            let added = table.added.iter().map(|(_, column)| cell_text(column.cell(row)).into_bytes().into());
            let own = (0..table.own_names.len()).map(|column| binding.copied(cells, column));
            write_record(&mut writer, own.chain(added))?;
        }
        writer.flush()
    }

    /// Writes the same as a JSON array of objects, in which the table's own cells are text.
    pub fn write_json(&self, output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let binding = self.candidates.binding();
        self.write_objects(output, best, terms, |_, cells| {
            let field = |(column, name): (usize, &String)| {
                (name.clone(), String::from_utf8_lossy(&binding.copied(cells, column)).into())
            };
            binding.header.names.iter().enumerate().map(field).collect()
        })
    }

    /// The same, in which the table's own values have their types: as JSON gave them, or else as the model declares
    /// them or they look. A row of `plan` then deserializes as a [`PlanQuantities`](crate::PlanQuantities).
    pub fn write_typed_json(&self, output: impl Write, best: bool, terms: bool) -> io::Result<()> {
        let types = Types::new(self.candidates.binding(), &self.predictor.model);
        self.write_objects(output, best, terms, |position, cells| types.fields(position, cells))
    }

    /// `own` gives the table's own fields of the row at a position.
    fn write_objects(
        &self,
        output: impl Write,
        best: bool,
        terms: bool,
        own: impl Fn(u32, Cells) -> Map<String, Value>,
    ) -> io::Result<()> {
        let (table, mut reader) = (self.table(best, terms), self.candidates.binding().row_reader());
        let object = |(row, &position): (usize, &u32)| {
            let own = own(position, reader.at(position))
                .into_iter()
                .map(|(name, value)| (own_name(name, &table.added), value));
            own.chain(table.added.iter().map(|(name, column)| (name.clone(), column.cell(row)))).collect()
        };
        write_array(output, table.positions.iter().enumerate().map(object))
    }
}
