//! Delimited text in memory, and the lines that it is made of.

use super::lines;
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct Delimited {
    pub(super) text: Vec<u8>,
    /// Where each line of `text` starts.
    pub(super) line_starts: Vec<u32>,
    /// Where `text` was converted from JSON Lines, the original line of each of its lines.
    pub(super) original_lines: Option<Vec<u32>>,
}

impl Delimited {
    pub(super) fn new(text: Vec<u8>, original_lines: Option<Vec<u32>>) -> Result<Self> {
        if text.trim_ascii().is_empty() {
            return Err(
                Error::data("the file is empty").with_remedy("Give it a header row, then one row for each run.")
            );
        }
        Ok(Self { line_starts: lines::starts(&text)?, text, original_lines })
    }

    /// The line of the user's file, from 1, that holds a byte of the text.
    pub(super) fn line_at(&self, offset: u32) -> u64 {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        self.original_lines.as_ref().map_or(line as u64, |lines| u64::from(lines[line - 1]))
    }

    /// Where the last line starts, if no line end follows it.
    pub(super) fn unterminated_line(&self) -> Option<u32> {
        self.line_starts.last().copied().filter(|_| !matches!(self.text.last(), Some(b'\n' | b'\r')))
    }
}

pub(super) fn csv_reader<R: std::io::Read>(delimiter: u8, source: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1024)
        .from_reader(source)
}
