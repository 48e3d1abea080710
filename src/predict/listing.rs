//! An answer that is a table of its own, with none of the caller's rows.

use std::io::{self, Write};

use super::table::{AddedColumn, own_name};
use super::write::{cell_text, write_array, write_record};
use crate::tabulate::csv_writer;

/// The table of a total for each program, or of a sweep.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Its columns, by name.
    #[doc(hidden)]
    pub columns: Vec<(String, AddedColumn)>,
}

impl Listing {
    pub(super) fn add_numbers(&mut self, name: &str, numbers: impl Iterator<Item = Option<f64>>) {
        self.columns.push((name.to_owned(), AddedColumn::of_numbers(numbers)));
    }

    /// Puts a column first. Its name is the caller's, so it gives way to the others.
    pub(super) fn lead_with(&mut self, name: &str, column: AddedColumn) {
        self.columns.insert(0, (own_name(name.to_owned(), &self.columns), column));
    }

    pub(super) fn lead_with_names<'n>(&mut self, name: &str, names: impl Iterator<Item = &'n str>) {
        self.lead_with(name, AddedColumn::of_names(names.map(Some)));
    }

    fn rows(&self) -> std::ops::Range<usize> {
        0..self.columns.first().map_or(0, |(_, column)| column.rows())
    }

    /// Writes it as CSV.
    pub fn write_csv(&self, output: impl Write) -> io::Result<()> {
        let mut writer = csv_writer(output);
        write_record(&mut writer, self.columns.iter().map(|(name, _)| name))?;
        for row in self.rows() {
            write_record(&mut writer, self.columns.iter().map(|(_, column)| cell_text(column.cell(row))))?;
        }
        writer.flush()
    }

    /// Writes it as a JSON array of objects.
    pub fn write_json(&self, output: impl Write) -> io::Result<()> {
        let object = |row| self.columns.iter().map(|(name, column)| (name.clone(), column.cell(row))).collect();
        write_array(output, self.rows().map(object))
    }
}
