//! The cells of one row, whether they are text or typed.

use std::borrow::Cow;

use csv::ByteRecord;

use crate::runs::array::Cell;
use crate::runs::columns::Columns;
use crate::runs::dropped::DropReason;
use crate::spreadsheet::unescaped;

/// Stands in a sheet for a formula that was saved without its value.
pub(super) const UNSAVED: &str = "#UNSAVED!";

#[derive(Clone, Copy)]
pub(crate) enum Cells<'r> {
    Text(&'r ByteRecord),
    Typed(&'r [Cell<'r>]),
    /// A row whose cells are looked up one by one.
    InColumns(&'r Columns, usize),
}

/// A row below the header that is not blank.
pub(super) enum Line<'r> {
    Cells(Cells<'r>),
    NoRun(DropReason),
}

impl<'r> Cells<'r> {
    /// A cell without the spaces around it, or the apostrophe that keeps a spreadsheet from running it.
    #[inline]
    pub fn get(self, column: usize) -> Cell<'r> {
        let typed = match self {
            Self::Text(record) => return Cell::Text(trimmed_field(record, column)),
            Self::Typed(cells) => cells[column],
            Self::InColumns(columns, row) => columns.arrays()[column].cell(row),
        };
        match typed {
            Cell::Text(text) => Cell::Text(trimmed(text)),
            // As a word, NaN equals itself in a filter or a label, as it does in a text file.
            Cell::Number(number) if number.is_nan() => Cell::Text(b"NaN"),
            number => number,
        }
    }

    /// A cell as its table has it, to copy to an output.
    pub fn raw(self, column: usize) -> Cow<'r, [u8]> {
        match self {
            Self::Text(record) => record.get(column).unwrap_or_default().into(),
            Self::Typed(cells) => cells[column].bytes(),
            Self::InColumns(columns, row) => columns.arrays()[column].cell(row).bytes(),
        }
    }
}

/// Whether a cell that starts with `#` is a run's number, a spreadsheet's error or a compiler's directive, and starts no comment.
pub(super) fn is_value_with_hash(cell: &[u8]) -> bool {
    matches!(cell, [_, b'0'..=b'9', ..] | b"#N/A" | [.., b'!' | b'?']) || cell.starts_with(b"#pragma")
}

#[inline]
pub(super) fn trimmed_field(record: &ByteRecord, column: usize) -> &[u8] {
    trimmed(record.get(column).unwrap_or_default())
}

#[inline]
fn trimmed(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        cell @ [b'\'', ..] => unescaped(cell),
        cell @ ([0x80..=0xff, ..] | [.., 0x80..=0xff]) => trim_unicode(cell),
        cell => cell,
    }
}

/// Without the no-break spaces of pasted text, or the byte-order mark of a file joined on by `cat`.
#[cold]
fn trim_unicode(cell: &[u8]) -> &[u8] {
    str::from_utf8(cell).map_or(cell, |text| calibrate_price::mappings::cell::trimmed(text).as_bytes())
}
