//! Tables as people save them: bytes in, rows of cells out. Every format becomes delimited text
//! first, so there is one reader of rows.

mod header;
mod json_lines;
mod lines;
mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod source;

use std::path::Path;

pub(crate) use header::Header;
pub use number::Decimal;
pub(crate) use number::{NumberFault, Numbers, flag};
pub(crate) use rows::{Cells, Line, RowReader};

use crate::{Error, Result};

/// One file of runs or candidates, in memory: CSV, TSV, JSON Lines or Parquet, gzipped or not.
#[derive(Debug)]
pub struct Table {
    name: String,
    text: Vec<u8>,
    /// Where each line of `text` starts.
    line_starts: Vec<u32>,
    /// Where `text` was converted from another format, the original line of each of its lines.
    original_lines: Option<Vec<u32>>,
}

impl Table {
    /// Reads a file; `-` is standard input.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = if path == Path::new("-") { "stdin".to_owned() } else { path.display().to_string() };
        Self::from_bytes(&name, source::read(path).map_err(|error| error.in_file(&name))?)
    }

    /// Reads the bytes of a file, which messages call `name`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::decoded(name, bytes).map_err(|error| error.in_file(name))
    }

    fn decoded(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let (text, original_lines) = match source::decode(bytes)? {
            source::Decoded::Converted(converted) => (converted.text, Some(converted.lines)),
            source::Decoded::Text(text) => (text, None),
        };
        if text.trim_ascii().is_empty() {
            return Err(
                Error::data("the file is empty").with_remedy("Give it a header row, then one row for each run.")
            );
        }
        let line_starts = lines::starts(&text)?;
        Ok(Self { name: name.to_owned(), text, line_starts, original_lines })
    }

    /// What messages call the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name without its folders, as a card may hold it.
    pub(crate) fn file_name(&self) -> &str {
        Path::new(&self.name).file_name().and_then(|name| name.to_str()).unwrap_or(&self.name)
    }

    /// The line of the user's file, from 1, that holds a byte of the text.
    pub(crate) fn line_at(&self, offset: u32) -> u64 {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        self.original_lines.as_ref().map_or(line as u64, |lines| u64::from(lines[line - 1]))
    }

    /// Places an error at the row that starts at `offset`.
    pub(crate) fn placed(&self, error: Error, offset: u32) -> Error {
        error.in_file(&self.name).at_line(self.line_at(offset))
    }

    /// Where the last line starts, if no line end follows it.
    pub(crate) fn unterminated_line(&self) -> Option<u32> {
        self.line_starts.last().copied().filter(|_| !matches!(self.text.last(), Some(b'\n' | b'\r')))
    }
}

/// The name of a table file without its format's endings; `None` for a file that is no table.
pub(crate) fn table_stem(file_name: &str) -> Option<&str> {
    fn without<'n>(name: &'n str, ending: &str) -> Option<&'n str> {
        name.rsplit_once('.').filter(|(_, found)| found.eq_ignore_ascii_case(ending)).map(|(stem, _)| stem)
    }
    let name = without(file_name, "gz").unwrap_or(file_name);
    ["csv", "tsv", "jsonl", "ndjson", "parquet"].into_iter().find_map(|ending| without(name, ending))
}
