//! The row of units that some tools print under a header.

use csv::ByteRecord;

use super::aligned::{self, SPACES};
use super::cells::trimmed_field;
use super::delimited::Delimited;
use super::header::Header;
use super::number::{is_failure_word, is_no_value, starts_with_number};
use super::units::Unit;

/// One spelling of each unit that `to_seconds` or `to_bytes` converts.
const SPELLINGS: [&str; 18] =
    ["ps", "ns", "us", "ms", "s", "min", "h", "byte", "kB", "MB", "GB", "TB", "PB", "KiB", "MiB", "GiB", "TiB", "PiB"];

/// The unit of each column, if the row has one and is no run.
pub(super) fn units_in(cells: &ByteRecord) -> Option<Vec<Option<Unit>>> {
    let cells = || (0..cells.len()).map(|column| trimmed_field(cells, column));
    // A rate may be in `1/s`.
    if cells().any(|cell| (starts_with_number(cell) && !cell.starts_with(b"1/")) || is_failure_word(cell)) {
        return None;
    }
    Some(cells().map(Unit::parse).collect::<Vec<_>>()).filter(|units| units.iter().any(Option::is_some))
}

impl Delimited {
    /// The header with the units of the row below it, if there is one and a number stands under a unit.
    pub(super) fn with_units(&self, mut header: Header) -> Header {
        if header.is_given || header.width < 2 {
            return header;
        }
        let mut rows = Vec::new();
        let end = self.line_start_from(header.body + crate::limits::LINE_BYTES);
        let _ = self.each_record(&header, header.body..end, |row| {
            rows.push(row.cells.clone());
            if header.delimiter == SPACES && rows.len() == 1 {
                header.spacing.split(aligned::uncommented(row.source), header.width, &mut rows[0]);
            }
            if rows.len() < 2 && units_in(&rows[0]).is_some() { Ok(()) } else { Err(()) }
        });
        let [first, second] = &rows[..] else { return header };
        let is_over_number = |column: usize| {
            let (unit, cell) = (trimmed_field(first, column), trimmed_field(second, column));
            // A failed run has a word, or nothing, where its number would be.
            Unit::parse(unit).is_some() && (starts_with_number(cell) || is_no_value(cell))
        };
        let is_lined_up = header.delimiter != SPACES || first.len() == header.width;
        if is_lined_up && (0..first.len()).any(is_over_number) {
            let spelling = |unit| SPELLINGS.into_iter().find(|spelling| Unit::parse(spelling.as_bytes()) == unit);
            header.unit_row = units_in(first).unwrap_or_default();
            header.units = header.unit_row.iter().copied().map(spelling).collect();
        }
        header
    }
}
