//! Adds the columns of another table, such as chips' data sheets, to the rows that agree with it on the columns that both have.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::cells::{Cells, Line};
use super::copied::CopiedRows;
use super::formats::converted::unambiguous;
use super::header::Header;
use super::manifest::Manifest;
use super::number::{Decimal, Numbers};
use super::table::Table;
use crate::error::{Error, Result};
use crate::model::label::keeps_digits;
use crate::runs::array::{Array, Cell, EXACT_INTEGERS, Scalar};
use crate::text;

impl Table {
    /// The same rows with the columns that only `side` has; `None` if there are none.
    pub(super) fn joined(&self, side: &CopiedRows, manifest: &Manifest) -> Result<Option<Self>> {
        let named = || (0..side.header.names.len()).filter(|&column| !side.header.names[column].is_empty());
        let shared = |header: &Header| named().filter(|&column| header.has(&side.header.names[column])).count();
        let header = self.headers(manifest)?.flatten().min_by_key(|header| Reverse(shared(header)));
        let Some(mut header) = header.filter(|header| shared(header) > 0) else {
            return Err(self.nothing_shared(side));
        };
        let (mut keys, mut added) = (Vec::new(), Vec::new());
        for column in named() {
            let name = &side.header.names[column];
            side.header.find(name).map_err(|error| error.in_file(side.name()))?;
            match header.find(name).map_err(|error| self.placed_at_header(error, &header))? {
                Some(own) => keys.push([own, column]),
                None => added.push(column),
            }
        }
        if added.is_empty() {
            return Ok(None);
        }
        // As without a join, a row may leave off its last cells.
        header.needed = keys.iter().map(|[own, _]| own + 1).filter(|&count| count <= header.width).max().unwrap_or(1);
        self.load(&header, keys.iter().map(|&[own, _]| own))?;
        let numbers = manifest.decimal.map_or_else(|| Numbers::infer(self, &header, &[]), Numbers::declared);
        let lookup = Lookup::new(side, keys, numbers);
        let names: Vec<_> = added.iter().map(|&column| side.header.names[column].as_str()).collect();
        let cells: Vec<Vec<_>> = lookup
            .rows
            .iter()
            .map(|row| added.iter().map(|&column| spelled_for(numbers, &row[column])).collect())
            .collect();
        let with_sources = |mut table: Self| {
            let own = names.iter().map(|&name| (name.to_owned(), side.name().to_owned()));
            table.joined_columns = self.joined_columns.iter().cloned().chain(own).collect();
            Some(table)
        };
        if self.text().is_some() {
            let (rows, added) = (self.listed_rows(&header, numbers)?, |row: Cells| Ok(&cells[lookup.find(row)?]));
            return self.widened((header, numbers), &rows, &names, added).map(with_sources);
        }
        let matches = self.scan(&header, Vec::new, |matches, _, line| {
            let Line::Cells(row) = line else { return Ok(()) };
            lookup.find(row).map(|found| matches.push(found as i32))
        })?;
        let matches = matches.concat();
        let array = |at: usize| {
            let levels = cells.iter().map(|row| Scalar::Text(String::from_utf8_lossy(&row[at]).into_owned()));
            Array::from_codes(matches.clone(), levels.collect())
        };
        self.with_arrays(names.iter().enumerate().map(|(at, &name)| (name, array(at)))).map(with_sources)
    }

    fn nothing_shared(&self, side: &CopiedRows) -> Error {
        Error::data(format!("the table has no column in common with {}, which is to be joined to it", side.name()))
            .in_file(self.name())
            .with_remedy(format!(
                "Give the column that links them one name in both. That table has {}.",
                text::names(&side.header.names)
            ))
    }
}

/// A cell with a decimal point, in digits that a table with these `numbers` reads as it is meant.
fn spelled_for(numbers: Numbers, cell: &[u8]) -> Vec<u8> {
    match Numbers::declared(Decimal::Point).parse(cell) {
        Ok(number) if numbers.parse(cell) != Ok(number) && number.is_finite() => unambiguous(number).into_bytes(),
        _ => cell.to_vec(),
    }
}

/// Finds the one row of a side table that has a key.
struct Lookup<'s> {
    side: &'s CopiedRows,
    rows: Vec<Vec<Vec<u8>>>,
    /// Each column of the key: in the table, and in the side table.
    keys: Vec<[usize; 2]>,
    /// How the table writes numbers.
    numbers: Numbers,
    by_key: HashMap<Vec<u8>, Vec<usize>>,
}

impl<'s> Lookup<'s> {
    fn new(side: &'s CopiedRows, keys: Vec<[usize; 2]>, numbers: Numbers) -> Self {
        let (rows, mut by_key) = (Vec::from_iter(side.cells(0..side.len())), HashMap::<_, Vec<_>>::default());
        for (index, row) in rows.iter().enumerate() {
            let cells = keys.iter().map(|&[_, column]| Cell::Text(&row[column]));
            by_key.entry(key_of(cells, Numbers::declared(Decimal::Point))).or_default().push(index);
        }
        Self { side, rows, keys, numbers, by_key }
    }

    fn find(&self, row: Cells) -> Result<usize> {
        let found = self.by_key.get(&key_of(self.keys.iter().map(|&[own, _]| row.get(own)), self.numbers));
        let (names, side) = (&self.side.header.names, self.side.name());
        let key = || {
            let part = |&[own, column]: &[usize; 2]| {
                format!("`{}` = `{}`", names[column], text::excerpt(&row.get(own).bytes()))
            };
            self.keys.iter().map(part).collect::<Vec<_>>().join(" and ")
        };
        let [own, column] = self.keys[0];
        let error = match found.map_or(&[][..], Vec::as_slice) {
            &[only] => return Ok(only),
            [] if self.rows.is_empty() => {
                Error::data(format!("{side} has no rows")).with_remedy(format!("Add one with {}.", key()))
            }
            [] => {
                let known = text::list(self.rows.iter().map(|row| text::excerpt(&row[column])), 8);
                Error::data(format!("no row of {side} has {}", key())).with_remedy(format!(
                    "Add that row, or correct the spelling: its `{}` has {known}. Rows are matched on every column that both tables have.",
                    names[column]
                ))
            }
            several => {
                let places = text::list(several.iter().map(|&row| self.side.place(row)), 3);
                Error::data(format!("{} rows of {side} have {}: {places}", several.len(), key()))
                    .with_remedy("Keep one of them, or give both tables a column that tells them apart.")
            }
        };
        Err(error.at_column(own + 1, Some(&names[column])))
    }
}

/// Bytes that are equal where the cells are one label: whatever their letter case, and however a number is written.
fn key_of<'c>(cells: impl Iterator<Item = Cell<'c>>, numbers: Numbers) -> Vec<u8> {
    let mut key = Vec::new();
    for cell in cells {
        let is_version = |number: f64| matches!(cell, Cell::Text(text) if keeps_digits(text) && number.fract() != 0.0);
        match numbers.of_cell(cell).ok().filter(|&number| number.abs() < EXACT_INTEGERS && !is_version(number)) {
            Some(number) => key.extend((number + 0.0).to_string().bytes()),
            None => key.extend(text::normal(&cell.bytes()).to_ascii_lowercase()),
        }
        key.push(0);
    }
    key
}
