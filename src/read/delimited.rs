//! Delimited text in memory, and the lines that it is made of.

use std::sync::Arc;

use super::formats::inherited::Inherited;
use super::lines;
use super::number::Numbers;
use crate::error::{Error, Result};
use crate::runs::dropped::DropReason;

/// What some delimited text was made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    /// Nothing: it is the file's own.
    Written,
    /// A sheet, which may have titles and notes as text does.
    Sheet,
    /// JSON or a pivot: a header, and then only runs.
    Records,
}

#[derive(Debug)]
pub(crate) struct Delimited {
    pub(super) text: Vec<u8>,
    /// Where each line of `text` starts.
    pub(super) line_starts: Vec<u32>,
    pub(super) form: Form,
    /// Where `text` was converted, the original line of each of its lines.
    pub(super) original_lines: Vec<u32>,
    /// The blank lines that stand for what a conversion passed over.
    pub(super) passed_over: Vec<(u32, DropReason)>,
    /// For a sheet, the lines that are hidden, in order, and whether any formula lacks its value.
    pub(super) hidden_lines: Vec<u64>,
    pub(super) has_unsaved: bool,
    /// For JSON, the keys of the objects that were split into a column for each field.
    pub(super) split_keys: Vec<String>,
    /// For JSON, what the rows take from the objects around them.
    pub(super) inherited: Arc<Inherited>,
    /// For a pivot, each column's base unit, if it has one, and how the long table wrote numbers.
    pub(super) units: Vec<Option<&'static str>>,
    pub(super) numbers: Option<Numbers>,
    /// For a pivot, the position and column of a value that ended the long table, with no line end after it.
    pub(super) unterminated_cell: Option<(u32, usize)>,
}

impl Delimited {
    pub(super) fn new(text: Vec<u8>) -> Result<Self> {
        if text.trim_ascii().is_empty() {
            return Err(
                Error::data("the file is empty").with_remedy("Give it a header row, then one row for each run.")
            );
        }
        Ok(Self {
            line_starts: lines::starts(&text)?,
            text,
            form: Form::Written,
            original_lines: Vec::new(),
            passed_over: Vec::new(),
            hidden_lines: Vec::new(),
            has_unsaved: false,
            split_keys: Vec::new(),
            inherited: Arc::default(),
            units: Vec::new(),
            numbers: None,
            unterminated_cell: None,
        })
    }

    /// Whether a pivot made it.
    pub(super) fn is_joined(&self) -> bool {
        !self.units.is_empty()
    }

    /// The line of the user's file, from 1, that holds a byte of the text.
    pub(super) fn line_at(&self, offset: u32) -> u64 {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        self.original_lines.get(line - 1).map_or(line as u64, |&line| line.into())
    }

    /// The text from `offset` to its line's end.
    pub(super) fn line_from(&self, offset: usize) -> &[u8] {
        let rest = &self.text[offset..];
        &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())]
    }

    /// Where the first line at or after `offset` starts, or else the text's end.
    pub(super) fn line_start_from(&self, offset: usize) -> usize {
        let line = self.line_starts.partition_point(|&start| (start as usize) < offset);
        self.line_starts.get(line).map_or(self.text.len(), |&start| start as usize)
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
