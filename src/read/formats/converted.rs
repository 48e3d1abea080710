//! Writes the rows of another format as CSV, one to a line, and remembers where each came from.

use super::decode::too_large;
use crate::error::Result;
use crate::read::delimited::{Delimited, Form};
use crate::read::lines::{line_too_long, too_many_lines};
use crate::read::units::Unit;
use crate::runs::dropped::DropReason;
use crate::{limits, memory};

/// Between the values that one run has for one column. The cell is then no number, so only reading it fails.
pub(in crate::read) const BETWEEN_VALUES: &str = " and also ";

#[derive(Default)]
pub(in crate::read) struct Converted {
    text: Vec<u8>,
    /// The original's line for each line of the text.
    lines: Vec<u32>,
    passed_over: Vec<(u32, DropReason)>,
}

impl Converted {
    pub fn push_row(&mut self, line: u64, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
        let start = self.text.len();
        for (index, cell) in cells.into_iter().enumerate() {
            let cell = cell.as_ref();
            if self.text.len() - start + cell.len() > limits::LINE_BYTES {
                return Err(line_too_long().at_line(line));
            }
            // Enough for a cell of quotes alone, its separator and a line end.
            memory::reserve(&mut self.text, 2 * cell.len() + 4)?;
            self.text.extend((index > 0).then_some(b','));
            self.push_cell(cell);
        }
        self.end_line(line)
    }

    /// Puts a row above the others, for names that are known only once they are all written.
    pub fn put_header(&mut self, line: u64, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
        let rows_end = self.text.len();
        self.push_row(line, names)?;
        let length = self.text.len() - rows_end;
        self.text.rotate_right(length);
        self.lines.rotate_right(1);
        self.passed_over.iter_mut().for_each(|(offset, _)| *offset += length as u32);
        Ok(())
    }

    fn push_cell(&mut self, cell: &[u8]) {
        if !cell.iter().any(|byte| b",\"\n\r".contains(byte)) {
            return self.text.extend_from_slice(cell);
        }
        self.text.push(b'"');
        for &byte in cell {
            match byte {
                b'"' => self.text.extend(b"\"\""),
                b'\n' | b'\r' => self.text.push(b' '),
                _ => self.text.push(byte),
            }
        }
        self.text.push(b'"');
    }

    /// Notes a part of the original that is no row, so that it is still counted.
    pub fn pass_over(&mut self, line: u64, reason: DropReason) -> Result<()> {
        memory::reserve(&mut self.passed_over, 1)?;
        self.passed_over.push((self.text.len() as u32, reason));
        self.end_line(line)
    }

    fn end_line(&mut self, line: u64) -> Result<()> {
        memory::reserve(&mut self.text, 1)?;
        memory::reserve(&mut self.lines, 1)?;
        self.text.push(b'\n');
        self.lines.push(line as u32);
        if self.text.len() as u64 > limits::STREAM_BYTES {
            return Err(too_large("as text, the table", limits::STREAM_BYTES));
        }
        if self.lines.len() > limits::LINES { Err(too_many_lines()) } else { Ok(()) }
    }

    pub fn finish(self, form: Form) -> Result<Delimited> {
        let text = Delimited::new(self.text)?;
        Ok(Delimited { form, original_lines: self.lines, passed_over: self.passed_over, ..text })
    }
}

/// A number in digits that mean the same whichever decimal mark its table is taken to have.
pub(in crate::read) fn unambiguous(number: f64) -> String {
    let digits = number.to_string();
    let looks_grouped = digits.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3);
    if looks_grouped { digits + "0" } else { digits }
}

/// A `cell` that holds `number`, in its base unit. One that cannot be put in the `usual` unit of its column keeps its own
/// beside it, so that it is not taken for a number.
pub(in crate::read) fn in_base_unit(cell: &[u8], number: f64, spelling: &[u8], usual: &[u8]) -> Vec<u8> {
    match (Unit::parse(spelling), Unit::parse(usual)) {
        (Some(unit), Some(usual)) if unit.base == usual.base => unambiguous(unit.in_base(number)).into_bytes(),
        _ if spelling.eq_ignore_ascii_case(usual) || number <= 0.0 || !number.is_finite() => cell.to_vec(),
        _ if spelling.is_empty() => [cell, b" with no unit"].concat(),
        _ => [cell, b" ", spelling].concat(),
    }
}
