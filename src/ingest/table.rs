//! A table of runs or candidates: delimited text as people save it, or typed columns.

use std::path::Path;

use rayon::prelude::*;

use super::cells::{Cells, Line};
use super::delimited::Delimited;
use super::header::Header;
use super::rows::RecordReader;
use super::{decode, json_lines, lines};
use crate::error::{Error, Result};
use crate::limits;
use crate::runs::array::Cell;
use crate::runs::columns::Columns;

/// Rows of typed columns in one parallel job.
const JOB_ROWS: usize = 8192;
/// Rows of typed columns that are copied out together, few enough to stay in the cache.
const TILE_ROWS: usize = 64;

/// Runs or candidates, in memory. From a file, it is CSV, TSV, JSON Lines or Parquet, gzipped or not.
#[derive(Debug)]
pub struct Table {
    name: String,
    content: Content,
    /// The number that messages give the first row, if they are not to name a file's lines, or count from 1.
    first_row: Option<u64>,
}

#[derive(Debug)]
enum Content {
    Text(Delimited),
    Typed(Columns),
}

impl Table {
    /// Reads a file; `-` is standard input.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = if path == Path::new("-") { "stdin".to_owned() } else { path.display().to_string() };
        Self::from_bytes(&name, decode::read(path).map_err(|error| error.in_file(&name))?)
    }

    /// Reads the bytes of a file, which messages call `name`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        if decode::is_parquet(&bytes) {
            #[cfg(feature = "parquet")]
            return Self::from_columns(name, super::parquet::columns(bytes).map_err(|error| error.in_file(name))?);
            #[cfg(not(feature = "parquet"))]
            return Err(Error::data("this is a Parquet file, and this build does not read Parquet")
                .in_file(name)
                .with_remedy("Build or install calibrate with `--features parquet`."));
        }
        let text = decode::text(bytes).and_then(|text| match json_lines::is_json(&text) {
            true => json_lines::convert(&text),
            false => Delimited::new(text, None),
        });
        Ok(Self {
            name: name.to_owned(),
            content: Content::Text(text.map_err(|error| error.in_file(name))?),
            first_row: None,
        })
    }

    /// A table of arrays, which messages call `name`. Every row is data: none is taken for a header,
    /// a comment or a total.
    pub fn from_columns(name: &str, columns: Columns) -> Result<Self> {
        let error = if columns.names().is_empty() {
            Error::data("the table has no columns").with_remedy("Add a column for each quantity.")
        } else if columns.names().len() > limits::COLUMNS {
            lines::too_many_columns()
        } else if columns.rows() > limits::LINES {
            Error::limit(format!("the table is over the limit of {} rows", limits::LINES))
                .with_remedy("Split it into several tables; those of one data set are pooled.")
        } else {
            return Ok(Self { name: name.to_owned(), content: Content::Typed(columns), first_row: None });
        };
        Err(error.in_file(name))
    }

    /// The same table, whose rows messages count from 0, as Python does. Text must have its header on its first line,
    /// and a row on each other.
    pub fn counted_from_zero(self) -> Self {
        Self { first_row: Some(0), ..self }
    }

    /// What messages call the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name without its folders, as a card may hold it.
    pub(crate) fn file_name(&self) -> &str {
        Path::new(&self.name).file_name().and_then(|name| name.to_str()).unwrap_or(&self.name)
    }

    /// The table's text, unless it is typed.
    pub(crate) fn text(&self) -> Option<&Delimited> {
        match &self.content {
            Content::Text(text) => Some(text),
            Content::Typed(_) => None,
        }
    }

    /// The table's arrays, if it is typed.
    pub(super) fn columns(&self) -> Option<&Columns> {
        match &self.content {
            Content::Text(_) => None,
            Content::Typed(columns) => Some(columns),
        }
    }

    /// The line of the user's file that holds the row at `position`, or its row in typed columns.
    pub(crate) fn line_at(&self, position: u32) -> u64 {
        match (self.text(), self.first_row) {
            (Some(text), None) => text.line_at(position),
            (Some(text), Some(first)) => text.line_at(position).saturating_sub(2) + first,
            (None, first) => u64::from(position) + first.unwrap_or(1),
        }
    }

    fn has_lines(&self) -> bool {
        self.text().is_some() && self.first_row.is_none()
    }

    /// What [`Table::line_at`] counts.
    pub(crate) fn line_noun(&self) -> &'static str {
        if self.has_lines() { "line" } else { "row" }
    }

    /// Where the row at `position` is, for a person to find it.
    pub(crate) fn place(&self, position: u32) -> String {
        format!("{} {} {}", self.file_name(), self.line_noun(), self.line_at(position))
    }

    /// Places an error at the row at `position`.
    pub(crate) fn placed(&self, error: Error, position: u32) -> Error {
        let (error, line) = (error.in_file(&self.name), self.line_at(position));
        if self.has_lines() { error.at_line(line) } else { error.at_row(line) }
    }

    /// Places an error at a header, which in typed columns is no row.
    pub(super) fn placed_at_header(&self, error: Error, header: &Header) -> Error {
        if self.has_lines() { self.placed(error, header.offset) } else { error.in_file(&self.name) }
    }

    /// The rows that could be the header.
    pub(super) fn headers(&self) -> Box<dyn Iterator<Item = Result<Header>> + '_> {
        match &self.content {
            Content::Text(text) => Box::new(text.headers().map(|header| header.map_err(|e| e.in_file(&self.name)))),
            Content::Typed(columns) => Box::new(std::iter::once(Ok(Header::of_names(columns.names())))),
        }
    }

    /// The header, where no model says what to look for.
    pub(crate) fn likeliest_header(&self) -> Result<Header> {
        Header::likeliest(self.headers())?.ok_or_else(|| {
            Error::data("no row near the top is a header")
                .in_file(&self.name)
                .with_remedy("Start the table with its column names.")
        })
    }

    /// Visits every row with its position, in parallel jobs that each fill a state from `start`.
    /// The states come back in the order of the table, and so does the first error.
    pub(super) fn scan<S: Send>(
        &self,
        header: &Header,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, u32, Line) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let columns = match &self.content {
            Content::Text(text) => return text.scan(header, start, visit).map_err(|error| error.in_file(&self.name)),
            Content::Typed(columns) => columns,
        };
        let job = |first: usize| {
            let (mut state, mut tile) = (start(), Vec::new());
            let end = columns.rows().min(first + JOB_ROWS);
            for top in (first..end).step_by(TILE_ROWS) {
                columns.copy_rows(top..end.min(top + TILE_ROWS), &mut tile);
                for (row, cells) in (top as u32..).zip(tile.chunks_exact(header.names.len())) {
                    visit(&mut state, row, Line::Cells(Cells::Typed(cells)))
                        .map_err(|error| self.placed(error, row))?;
                }
            }
            Ok(state)
        };
        let states: Vec<_> = (0..columns.rows()).into_par_iter().step_by(JOB_ROWS).map(job).collect();
        states.into_iter().collect()
    }

    /// Visits the rows at the start of the table, passing over any that are malformed.
    pub(super) fn glance(&self, header: &Header, mut visit: impl FnMut(Cells)) {
        match &self.content {
            Content::Text(text) => text.glance(header, visit),
            Content::Typed(columns) => {
                let mut reader = self.row_reader(header);
                (0..columns.rows().min(JOB_ROWS)).for_each(|row| visit(reader.at(row as u32)))
            }
        }
    }

    pub(crate) fn row_reader(&self, header: &Header) -> RowReader<'_> {
        match &self.content {
            Content::Text(text) => RowReader::Text(Box::new(text.record_reader(header))),
            Content::Typed(columns) => RowReader::Typed(columns, Vec::new()),
        }
    }
}

/// Reads single rows again by their positions, so that their labels need no memory of their own.
pub(crate) enum RowReader<'t> {
    Text(Box<RecordReader<'t>>),
    /// The columns, and the last row read.
    Typed(&'t Columns, Vec<Cell<'t>>),
}

impl RowReader<'_> {
    pub fn at(&mut self, position: u32) -> Cells<'_> {
        match self {
            Self::Text(reader) => Cells::Text(reader.at(position)),
            Self::Typed(columns, cells) => {
                columns.copy_rows(position as usize..position as usize + 1, cells);
                Cells::Typed(cells)
            }
        }
    }
}
