//! Writes the rows of another format as CSV, one to a line, and remembers where each came from.

use super::decode::too_large;
use crate::error::Result;
use crate::read::delimited::{Delimited, Form};
use crate::read::lines::{line_too_long, too_many_lines};
use crate::runs::dropped::DropReason;
use crate::{limits, memory};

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
        self.passed_over.push((self.text.len() as u32, reason));
        self.end_line(line)
    }

    fn end_line(&mut self, line: u64) -> Result<()> {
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
