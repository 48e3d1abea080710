//! A table's rows as text, to pass to a command or to copy to another table.

use std::sync::Arc;

use super::header::Header;
use super::number::{Decimal, Numbers, read_as};
use super::table::Table;
use crate::error::Result;
use crate::runs::array::Cell;

/// A table's columns by name, as text. Cells have no spaces around them, and numbers have a decimal point.
pub type TextColumns = Vec<(String, Vec<String>)>;

pub(crate) struct CopiedRows {
    table: Arc<Table>,
    pub header: Header,
    positions: Vec<u32>,
    numbers: Numbers,
    /// Whether its numbers have a decimal comma, which neither a command nor a CSV file expects.
    has_decimal_comma: bool,
}

impl CopiedRows {
    /// `decimal` is the table's mark, where the user states it. Any cell may reach a command, so none may be in doubt.
    pub fn new(table: Arc<Table>, header: Header, decimal: Option<Decimal>) -> Result<Self> {
        let numbers = decimal.map_or_else(|| Numbers::infer(&table, &header, &[]), Numbers::declared);
        table.check_legible(&header, numbers, &Vec::from_iter(0..header.width))?;
        Self::with_numbers(table, header, numbers)
    }

    /// The rows of a table whose way of writing numbers is known.
    pub fn with_numbers(table: Arc<Table>, header: Header, numbers: Numbers) -> Result<Self> {
        // Elsewhere, `4,5` may be a pair.
        let has_decimal_comma = numbers.has_commas && numbers.with_comma == Some(Decimal::Comma);
        Ok(Self { positions: table.row_positions(&header)?, numbers, has_decimal_comma, table, header })
    }

    /// What messages call the table.
    pub fn name(&self) -> &str {
        self.table.name()
    }

    /// Where a row is, for a person to find it.
    pub fn place(&self, row: usize) -> String {
        self.table.place(self.positions[row])
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether the table is CSV whose text is these bytes, but for a byte-order mark.
    #[cfg(feature = "measure")]
    pub fn is_csv_of(&self, bytes: &[u8]) -> bool {
        self.header.delimiter == b','
            && self.table.text().is_some_and(|text| text.original_lines.is_empty() && bytes.ends_with(&text.text))
    }

    /// The cells of some rows, by their indices.
    pub fn cells(&self, rows: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Vec<Vec<u8>>> {
        let mut reader = self.table.row_reader(&self.header);
        rows.into_iter().map(move |row| {
            let cells = reader.at(self.positions[row]);
            (0..self.header.names.len()).map(|column| self.with_point(cells.get(column)).bytes().into_owned()).collect()
        })
    }

    /// Places an error at a row.
    #[cfg(feature = "measure")]
    pub fn placed(&self, error: crate::error::Error, row: usize) -> crate::error::Error {
        self.table.placed(error, self.positions[row])
    }

    pub fn columns(&self) -> TextColumns {
        let mut columns: TextColumns = self.header.names.iter().map(|name| (name.clone(), Vec::new())).collect();
        for cells in self.cells(0..self.len()) {
            for ((_, column), cell) in columns.iter_mut().zip(cells) {
                column.push(String::from_utf8_lossy(&cell).into_owned());
            }
        }
        columns
    }

    #[cfg(feature = "measure")]
    pub fn row(&self, row: usize) -> Vec<Vec<u8>> {
        self.cells([row]).next().unwrap_or_default()
    }

    fn with_point<'c>(&self, cell: Cell<'c>) -> Cell<'c> {
        match cell {
            Cell::Text(text) if memchr::memchr2(b'.', b',', text).is_some() => {
                let number = self.numbers.parse(text).ok();
                let is_by_comma =
                    read_as(text, Decimal::Comma) == number && (self.has_decimal_comma || text.contains(&b'.'));
                let is_grouped =
                    self.numbers.has_commas && text.contains(&b',') && read_as(text, Decimal::Point) == number;
                number.filter(|_| is_by_comma || is_grouped).map_or(cell, Cell::Number)
            }
            _ => cell,
        }
    }
}
