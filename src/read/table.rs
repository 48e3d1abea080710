//! A table of runs or candidates: delimited text as people save it, or typed columns.

use std::path::Path;
use std::sync::Arc;

use super::cells::{Cells, Line};
use super::delimited::Delimited;
use super::formats::container::{Container, part_of};
use super::formats::decode::{self, Binary};
use super::formats::document::Document;
use super::formats::json::Json;
use super::formats::objects::{Fields, Objects};
use super::header::Header;
use super::lines;
use super::records::RecordReader;
use crate::error::{Error, Result};
use crate::runs::array::Array;
use crate::runs::columns::Columns;
use crate::{limits, parallel};

/// Rows of typed columns in one parallel job.
const JOB_ROWS: usize = 8192;
/// Rows of typed columns that are copied out together, few enough to stay in the cache.
const TILE_ROWS: usize = 64;

/// Runs or candidates, in memory. From a file, it is delimited or aligned text, JSON, xlsx or Parquet, perhaps
/// compressed. Where the file holds several tables, the model and manifest that it is read with choose one.
#[derive(Debug)]
pub struct Table {
    name: String,
    content: Content,
    /// The file's tables, if it may have several. It then has no content of its own.
    container: Option<Container>,
    /// The JSON that the content was made of, which knows its values' types.
    objects: Option<Objects>,
    /// Whether messages name rows, and not a file's lines.
    counts_rows: bool,
    is_counted_from_zero: bool,
    /// Each column that was joined to it, with the name of the table that it came from.
    pub(super) joined_columns: Vec<(String, String)>,
}

#[derive(Debug)]
enum Content {
    Text(Arc<Delimited>),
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
        Self::of_format(name, bytes).map_err(|error| error.in_file(name))
    }

    fn of_format(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let bytes = decode::unpacked(bytes)?;
        let empty = || Self::of_content(name, Content::Typed(Columns::new()));
        let holding = |container| Self { container: Some(container), ..empty() };
        match Binary::of(&bytes) {
            Some(Binary::Parquet) => return Self::from_columns(name, super::formats::parquet_choice::columns(bytes)?),
            #[cfg(feature = "xlsx")]
            Some(Binary::Zip) => {
                return Ok(holding(Container::Workbook(Box::new(super::formats::workbook::Workbook::new(bytes)?))));
            }
            #[cfg(not(feature = "xlsx"))]
            Some(Binary::Zip) => return Err(decode::not_built("zip or xlsx", "xlsx")),
            _ => {}
        }
        let text = decode::text(bytes)?;
        let (text, objects) = match Json::of(&text) {
            None => (Delimited::new(text)?, None),
            Some(Json::Lines) => part_of(Objects::of_lines(Arc::new(Json::Lines.prepared(text)?))?)?,
            Some(json) => return Ok(holding(Container::Document(Document::new(json, text)?))),
        };
        Ok(empty().with_text(text, objects))
    }

    fn of_content(name: &str, content: Content) -> Self {
        Self {
            name: name.to_owned(),
            content,
            container: None,
            objects: None,
            counts_rows: false,
            is_counted_from_zero: false,
            joined_columns: Vec::new(),
        }
    }

    /// A table that was made of this one, and whose `original_lines` are this one's.
    pub(super) fn with_text(&self, text: Delimited, objects: Option<Objects>) -> Self {
        Self { objects, counts_rows: self.counts_rows, ..Self::of_content(&self.name, Content::Text(Arc::new(text))) }
    }

    /// A table of typed columns with further ones.
    pub(super) fn with_arrays<'n>(&self, mut added: impl Iterator<Item = (&'n str, Array)>) -> Result<Self> {
        let own = self.columns().cloned().unwrap_or_default();
        let columns = added.try_fold(own, |columns, (name, array)| columns.with(name, array))?;
        Ok(Self { is_counted_from_zero: self.is_counted_from_zero, ..Self::from_columns(&self.name, columns)? })
    }

    /// The same table with a cell for each JSON object whose key is wanted, beside the columns of its fields.
    pub(super) fn with_whole_objects(self: Arc<Self>, is_wanted: impl Fn(&str) -> bool) -> Result<Arc<Self>> {
        let Some((text, objects)) = self.text().zip(self.objects.as_ref()) else { return Ok(self) };
        let keys: Vec<_> = text.split_keys.iter().filter(|key| is_wanted(key)).cloned().collect();
        if keys.is_empty() {
            return Ok(self);
        }
        let (text, objects) = part_of(objects.keeping_whole(keys)).map_err(|error| error.in_file(&self.name))?;
        Ok(Arc::new(Self { is_counted_from_zero: self.is_counted_from_zero, ..self.with_text(text, objects) }))
    }

    /// The same table without its JSON, which a fit has no use for, and which is larger than the rest.
    pub(super) fn without_objects(self: Arc<Self>) -> Arc<Self> {
        match (&self.content, &self.objects) {
            (Content::Text(text), Some(_)) => Arc::new(Self::of_content(&self.name, Content::Text(text.clone()))),
            _ => self,
        }
    }

    pub(super) fn container(&self) -> Option<&Container> {
        self.container.as_ref()
    }

    /// The object that the row at `position` was made of, if the table is JSON.
    pub(super) fn object_at(&self, position: u32) -> Option<Fields> {
        let line = self.text()?.line_starts.binary_search(&position).ok()?;
        self.objects.as_ref()?.fields(line.checked_sub(1)?).ok()?
    }

    /// Whether a caller holds its rows, and knows them by their indices.
    pub(super) fn is_counted_from_zero(&self) -> bool {
        self.is_counted_from_zero
    }

    /// Decodes some columns of a Parquet file. A scan sees no others.
    pub(crate) fn load(&self, header: &Header, columns: impl Iterator<Item = usize>) -> Result<()> {
        let Some(typed) = self.columns() else { return Ok(()) };
        let deferred: Vec<_> = columns.filter(|&column| typed.arrays()[column].is_deferred()).collect();
        // Checked from the footer, before a small file can unpack into a huge table.
        if typed.rows().saturating_mul(size_of::<f64>() * deferred.len()) as u64 > limits::STREAM_BYTES {
            return Err(
                decode::too_large("unpacked, what is read of the table", limits::STREAM_BYTES).in_file(&self.name)
            );
        }
        let load = |&column: &usize| {
            let placed = |error: Error| error.in_file(&self.name).at_column(column + 1, Some(&header.names[column]));
            typed.arrays()[column].load().map_err(placed)
        };
        parallel::map(deferred.iter(), load).into_iter().collect()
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
            return Ok(Self { counts_rows: true, ..Self::of_content(name, Content::Typed(columns)) });
        };
        Err(error.in_file(name))
    }

    /// The same table, whose rows messages count from 0, as Python does. Text must have its header on its first line,
    /// and a row on each other.
    pub fn counted_from_zero(self) -> Self {
        Self { counts_rows: true, is_counted_from_zero: true, ..self }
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
        match (self.text(), self.is_counted_from_zero) {
            (Some(text), false) => text.line_at(position),
            (Some(text), true) => text.line_at(position).saturating_sub(2),
            (None, from_zero) => u64::from(position) + u64::from(!from_zero),
        }
    }

    /// What [`Table::line_at`] counts.
    pub(crate) fn line_noun(&self) -> &'static str {
        if self.counts_rows { "row" } else { "line" }
    }

    /// Where the row at `position` is, for a person to find it.
    pub(crate) fn place(&self, position: u32) -> String {
        format!("{} {} {}", self.file_name(), self.line_noun(), self.line_at(position))
    }

    /// Places an error at the row at `position`.
    pub(crate) fn placed(&self, error: Error, position: u32) -> Error {
        let (error, line) = (self.in_this_table(error), self.line_at(position));
        if self.counts_rows { error.at_row(line) } else { error.at_line(line) }
    }

    /// Names the table in an error about a row, and the other table if the cell was joined from one.
    fn in_this_table(&self, error: Error) -> Error {
        let joined = self.joined_columns.iter().find(|(column, _)| error.column_name() == Some(column));
        let Some((_, side)) = joined else { return error.in_file(&self.name) };
        let remedy = format!("The cell comes from this row's match in {side}. {}", error.remedy().unwrap_or_default());
        error.in_file(&self.name).with_remedy(remedy.trim_end())
    }

    /// Places an error at a header, which in typed columns is no row.
    pub(super) fn placed_at_header(&self, error: Error, header: &Header) -> Error {
        if self.counts_rows { error.in_file(&self.name) } else { self.placed(error, header.offset) }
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
            Content::Text(text) => return text.scan(header, start, visit).map_err(|error| self.in_this_table(error)),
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
        parallel::try_map((0..columns.rows()).step_by(JOB_ROWS), job)
    }

    /// The position of every row that has cells.
    pub(super) fn row_positions(&self, header: &Header) -> Result<Vec<u32>> {
        let jobs = self.scan(header, Vec::new, |positions, position, line| {
            positions.extend(matches!(line, Line::Cells(_)).then_some(position));
            Ok(())
        });
        Ok(jobs?.concat())
    }

    /// Visits the rows at the start of the table, passing over any that are malformed.
    pub(super) fn glance(&self, header: &Header, mut visit: impl FnMut(Cells)) {
        match &self.content {
            Content::Text(text) => text.glance(header, visit),
            Content::Typed(columns) => {
                (0..columns.rows().min(JOB_ROWS)).for_each(|row| visit(Cells::InColumns(columns, row)))
            }
        }
    }

    pub(crate) fn row_reader<'t>(&'t self, header: &'t Header) -> RowReader<'t> {
        match &self.content {
            Content::Text(text) => RowReader::Text(Box::new(text.record_reader(header))),
            Content::Typed(columns) => RowReader::Typed(columns),
        }
    }
}

/// Reads single rows again by their positions, so that their labels need no memory of their own.
pub(crate) enum RowReader<'t> {
    Text(Box<RecordReader<'t>>),
    Typed(&'t Columns),
}

impl RowReader<'_> {
    pub fn at(&mut self, position: u32) -> Cells<'_> {
        match self {
            Self::Text(reader) => Cells::Text(reader.at(position)),
            Self::Typed(columns) => Cells::InColumns(columns, position as usize),
        }
    }
}
