//! An answer that is a table of its own.

use std::io::{self, Write};
use std::ops::Range;

use super::table::{AddedColumn, own_name};
use super::total::TotalChange;
use super::write::{cell_text, write_array, write_record};
use crate::tabulate::csv_writer;

/// The table of a total for each program, or of a sweep.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Its columns, by name.
    #[doc(hidden)]
    pub columns: Vec<(String, AddedColumn)>,
    /// Those that hold the text of the caller's cells. They follow the swept values, and come before the figures.
    #[doc(hidden)]
    pub copied: Range<usize>,
}

impl Listing {
    pub(super) fn add(&mut self, name: &str, column: AddedColumn) {
        self.columns.push((name.to_owned(), column));
    }

    pub(super) fn add_numbers(&mut self, name: &str, numbers: impl Iterator<Item = Option<f64>>) {
        self.add(name, AddedColumn::of_numbers(numbers));
    }

    /// Adds the comparison with the unchanged chip. Only totals have ranges for their speedups.
    pub(super) fn add_changes(&mut self, changes: &[Option<TotalChange>], with_ranges: bool) {
        self.add_numbers("was", changes.iter().map(|change| Some((*change)?.was)));
        self.add_numbers("speedup", changes.iter().map(|change| Some((*change)?.speedup)));
        if with_ranges {
            self.add_numbers("speedup_low", changes.iter().map(|change| (*change)?.speedup_low));
            self.add_numbers("speedup_high", changes.iter().map(|change| (*change)?.speedup_high));
        }
    }

    /// Adds a swept name's column, once the figures are in.
    pub(super) fn add_swept(&mut self, name: &str, column: AddedColumn) {
        self.insert(self.copied.start, name, column);
        self.copied = self.copied.start + 1..self.copied.end + 1;
    }

    /// Adds one of the caller's columns, last of all.
    pub(super) fn add_copied<'c>(&mut self, name: &str, cells: impl Iterator<Item = Option<&'c str>>) {
        self.insert(self.copied.end, name, AddedColumn::of_names(cells));
        self.copied.end += 1;
    }

    /// The name is the caller's, so it gives way to those that are there.
    fn insert(&mut self, at: usize, name: &str, column: AddedColumn) {
        self.columns.insert(at, (own_name(name.to_owned(), &self.columns), column));
    }

    fn rows(&self) -> Range<usize> {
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
