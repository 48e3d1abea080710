//! Finds a last cell that a killed writer cut short, though its row has all its cells.
//!
//! A table that was typed by hand often has no last line end either, so the cell must also be unlike its column.

use std::convert::Infallible;

use super::cells::trimmed_field;
use super::delimited::Delimited;
use super::header::Header;
use super::number::Numbers;

/// This many cells of one form show that a program printed them.
const PRINTED: usize = 8;
/// A number that loses a digit falls to a tenth, whereas a sweep that goes down seldom steps by more than this factor.
const STEP: f64 = 4.0;
/// The last line is compared with this many.
const LINES: usize = 1000;

/// What follows a number's whole part: its length, and whether it has a whole exponent of two digits.
fn ending(cell: &[u8]) -> (usize, bool) {
    let whole = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (cell.len() - whole, matches!(cell, [.., b'e' | b'E', b'+' | b'-', _, _]))
}

impl Delimited {
    /// The offset of the last row, if it has no line end and its last cell seems to have lost its end.
    pub(super) fn row_cut_in_last_cell(&self, header: &Header, numbers: Numbers) -> Option<u32> {
        let last_row = self.unterminated_line().filter(|&start| start as usize >= header.body)?;
        if !self.text.last().is_some_and(|byte| byte.is_ascii_digit() || b".eE+-".contains(byte)) {
            return None;
        }
        let (mut last, mut others, mut least) = (None, 0, f64::INFINITY);
        let (mut shortest, mut longest, mut all_have_exponents) = (usize::MAX, 0, true);
        let (mut least_settings, mut is_smallest_run) = (vec![f64::INFINITY; header.width - 1], false);
        let start = header.body.max(self.line_starts[self.line_starts.len().saturating_sub(LINES)] as usize);
        let Ok(()) = self.each_record(header, start..self.text.len(), |row| {
            let cell = trimmed_field(row.cells, header.width - 1);
            is_smallest_run = false;
            for (setting, least) in row.cells.iter().zip(&mut least_settings) {
                let Ok(setting) = numbers.parse(setting.trim_ascii()) else { continue };
                is_smallest_run |= least.is_finite() && setting * STEP.sqrt() < *least;
                *least = least.min(setting);
            }
            if row.offset == last_row && row.cells.len() == header.width && cell.first().is_some_and(u8::is_ascii_digit)
            {
                last = Some((numbers.parse(cell).ok(), ending(cell), matches!(cell, [.., b'e' | b'E' | b'+' | b'-'])));
            } else if let Some(value) = numbers.parse(cell).ok().filter(|value| *value > 0.0 && value.is_finite()) {
                let (length, has_exponent) = ending(cell);
                (others, least) = (others + 1, least.min(value));
                (shortest, longest) = (shortest.min(length), longest.max(length));
                all_have_exponents &= has_exponent;
            }
            Ok::<_, Infallible>(())
        });
        let (value, (length, has_exponent), ends_in_exponent) = last?;
        let is_too_small = others >= PRINTED / 2
            && !is_smallest_run
            && length == 0
            && value.is_some_and(|value| value > 0.0 && value * STEP < least);
        let is_too_short = others >= PRINTED && length < shortest && (length == 0 || shortest == longest);
        let lacks_exponent = ends_in_exponent || (others > 1 && all_have_exponents && !has_exponent);
        (is_too_small || is_too_short || lacks_exponent).then_some(last_row)
    }
}
