//! The chosen rows, as values and as a table.

use std::io::{self, Write};
use std::sync::Arc;

use indexmap::IndexMap;

use super::target::OutOfReach;
use crate::error::Result;
use crate::read::bound_tables::BoundTables;
use crate::read::copied::TextColumns;
use crate::spreadsheet::escaped;
use crate::tabulate::csv_writer;

/// One row to measure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    /// Its index among the candidates' rows, from 0. A header, comment or blank line is not a row.
    pub row: usize,
    /// What measuring it should settle.
    pub reason: String,
    /// The constant of `--for` that it does most for.
    pub constant: Option<String>,
}

/// The rows to measure next, most valuable first.
#[derive(Clone, Debug)]
pub struct Suggestions {
    /// What the user should know, such as that there were fewer candidates than asked for.
    pub notes: Vec<String>,
    /// How many of the first of those are about the candidates, and not about this batch.
    #[cfg_attr(not(feature = "measure"), expect(dead_code))]
    pub(crate) lasting_notes: usize,
    /// How many candidates were put last, as likely to fail.
    #[cfg_attr(not(feature = "measure"), expect(dead_code))]
    pub(crate) put_off: usize,
    /// The constants of `--for` that the rows are for, and the others.
    pub(crate) constants: Vec<String>,
    pub(crate) out_of_reach: Vec<OutOfReach>,
    pub(super) rows: Vec<Suggestion>,
    /// Each row's position in the one table of `bound`.
    pub(super) positions: Vec<u32>,
    pub(super) bound: Arc<BoundTables>,
}

impl Suggestions {
    /// The chosen rows, most valuable first.
    pub fn rows(&self) -> &[Suggestion] {
        &self.rows
    }

    /// The cells of the table's own columns, for every one of its rows.
    pub fn own_cells(&self) -> Result<TextColumns> {
        self.bound.0[0].cells()
    }

    /// The columns that follow the table's own.
    fn added(&self) -> &[&str] {
        if self.constants.is_empty() && self.out_of_reach.is_empty() { &["reason"] } else { &["reason", "constant"] }
    }

    fn header(&self) -> Vec<String> {
        let own = |name: &String| if self.added().contains(&&**name) { format!("{name}_input") } else { name.clone() };
        self.bound.0[0].header.names.iter().map(own).chain(self.added().iter().map(|&name| name.to_owned())).collect()
    }

    /// Each row's own cells, then the added ones.
    fn records(&self) -> impl Iterator<Item = Vec<Vec<u8>>> {
        let (mut reader, width) = (self.bound.0[0].row_reader(), self.bound.0[0].header.names.len());
        self.rows.iter().zip(&self.positions).map(move |(row, &position)| {
            let cells = reader.at(position);
            let added = [row.reason.clone(), row.constant.clone().unwrap_or_default()];
            (0..width)
                .map(|column| self.bound.0[0].copied(cells, column).into_owned())
                .chain(added.into_iter().take(self.added().len()).map(String::into_bytes))
                .collect()
        })
    }

    /// Writes the rows as CSV, each with a `reason` and, with `--for`, its `constant`.
    pub fn write_csv(&self, mut output: impl Write) -> io::Result<()> {
        // The CSV writer would hide the kind of the output's own errors, such as a closed pipe.
        let mut writer = csv_writer(Vec::new());
        writer.write_record(self.header().iter().map(|name| escaped(name.as_bytes())))?;
        self.records().try_for_each(|row| writer.write_record(row.iter().map(|cell| escaped(cell))))?;
        writer.flush()?;
        output.write_all(writer.get_ref())?;
        output.flush()
    }

    /// Writes the same as a JSON array of objects, in which the table's own cells are text.
    pub fn write_json(&self, mut output: impl Write) -> io::Result<()> {
        let header = self.header();
        let objects = self.records().map(|row| {
            header
                .iter()
                .zip(row.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()))
                .collect::<IndexMap<_, _>>()
        });
        serde_json::to_writer_pretty(&mut output, &objects.collect::<Vec<_>>())?;
        writeln!(output)?;
        output.flush()
    }
}
