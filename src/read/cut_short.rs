//! Finds a last cell that a killed writer cut short, though its row has all its cells.
//!
//! A table that was typed by hand often has no last line end either, so the cell must also be unlike its column.

use std::convert::Infallible;

use csv::ByteRecord;

use super::cells::trimmed_field;
use super::delimited::Delimited;
use super::header::Header;
use super::number::Numbers;

/// The last line is compared with this many.
const LINES: usize = 200;
/// This many cells of one form show that a program printed them.
const PRINTED: usize = 8;
/// This many times show where a sweep is going.
const SWEPT: usize = 4;
/// A number that loses a digit falls to a tenth, whereas a sweep that goes down seldom steps by more than this factor.
const STEP: f64 = 4.0;

/// What follows a number's whole part.
fn ending(cell: &[u8]) -> &[u8] {
    &cell[cell.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
}

/// Whether a number lacks decimals or an exponent that all of `others` have.
fn lacks_ending(cell: &[u8], others: &[&[u8]]) -> bool {
    let has_exponent = |cell: &[u8]| matches!(cell, [.., b'e' | b'E', b'+' | b'-', _, _]);
    let (length, lengths) = (ending(cell).len(), || others.iter().map(|other| ending(other).len()));
    let is_shorter = lengths().all(|other| length < other) && (length == 0 || lengths().min() == lengths().max());
    matches!(cell, [.., b'e' | b'E' | b'+' | b'-'])
        || (others.len() > 1 && others.iter().all(|other| has_exponent(other)) && !has_exponent(cell))
        || (others.len() >= PRINTED && is_shorter)
}

/// Whether the last column falls by a step, below all of `above` or from a rising sweep, and no other column falls with it.
fn falls_unexplained(last: &ByteRecord, above: &[ByteRecord], numbers: Numbers) -> bool {
    let number = |row: &ByteRecord, column: usize| numbers.parse(trimmed_field(row, column)).unwrap_or(f64::NAN);
    let least =
        |rows: &[ByteRecord], column: usize| rows.iter().map(|row| number(row, column)).fold(f64::NAN, f64::min);
    let time = last.len() - 1;
    let falls_from = |rows: &[ByteRecord]| {
        number(last, time) * STEP < least(rows, time)
            && !(0..time).any(|column| number(last, column) < least(rows, column))
    };
    let Some(recent) = above.last_chunk::<SWEPT>().filter(|_| number(last, time) > 0.0) else { return false };
    let is_rising = recent.is_sorted_by(|a, b| number(a, time) < number(b, time));
    falls_from(above) || (is_rising && falls_from(&recent[SWEPT - 1..]))
}

impl Delimited {
    /// The offset of the last row, if it has no line end and its last cell seems to have lost its end.
    pub(super) fn row_cut_in_last_cell(&self, header: &Header, numbers: Numbers) -> Option<u32> {
        let offset = self.unterminated_line().filter(|&start| start as usize >= header.body)?;
        self.text.last().filter(|byte| byte.is_ascii_digit() || b".eE+-".contains(byte))?;
        let start = header.body.max(self.line_starts[self.line_starts.len().saturating_sub(LINES)] as usize);
        let (column, mut above, mut last) = (header.width - 1, Vec::new(), None);
        let Ok(()) = self.each_record(header, start..self.text.len(), |row| {
            if row.offset == offset {
                last = Some(row.cells.clone());
            } else if numbers.parse(trimmed_field(row.cells, column)).is_ok_and(|time| time > 0.0 && time.is_finite()) {
                above.push(row.cells.clone());
            }
            Ok::<_, Infallible>(())
        });
        let last = last.filter(|last| last.len() == header.width)?;
        let cell = Some(trimmed_field(&last, column)).filter(|cell| cell.first().is_some_and(u8::is_ascii_digit))?;
        let others: Vec<_> = above.iter().map(|row| trimmed_field(row, column)).collect();
        let is_cut =
            lacks_ending(cell, &others) || (ending(cell).is_empty() && falls_unexplained(&last, &above, numbers));
        is_cut.then_some(offset)
    }
}
