//! The rows of delimited text below a header: all of them in parallel, or one again by its place.

use std::io::{Cursor, SeekFrom};
use std::ops::Range;

use csv::ByteRecord;
use rayon::prelude::*;

use super::cells::{Cells, Line, trimmed_field};
use super::delimited::{Delimited, csv_reader};
use super::header::Header;
use super::lines;
use crate::error::{Error, Result};
use crate::limits;
use crate::runs::array::Cell;

/// Bytes in one parallel job. Jobs do not depend on the thread count, so no message does.
const JOB_BYTES: usize = 1 << 20;

impl Delimited {
    /// Visits every row with its offset, in parallel jobs that each fill a state from `start`.
    /// The states come back in the order of the file, and so does the first error.
    pub(super) fn scan<S: Send>(
        &self,
        header: &Header,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, u32, Line) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let usual = self.usual_cells(header);
        let job = |range| {
            let mut state = start();
            self.scan_range(header, usual, range, |offset, line| visit(&mut state, offset, line))?;
            Ok(state)
        };
        let states: Vec<_> = self.jobs(header).into_par_iter().map(job).collect();
        states.into_iter().collect()
    }

    /// Visits the rows at the start of the table, passing over any that are malformed.
    pub(super) fn glance(&self, header: &Header, mut visit: impl FnMut(Cells)) {
        let end = self.line_start_from(header.body + JOB_BYTES);
        let mut reader = csv_reader(header.delimiter, &self.text[header.body..end]);
        reader.byte_records().flatten().for_each(|record| visit(Cells::Text(&record)));
    }

    /// Where the last column is left empty, as notes are, a stray separator pushes a cell into it
    /// and looks like a trailing one. A row may then have no more cells than the first has.
    fn usual_cells(&self, header: &Header) -> usize {
        let first = csv_reader(header.delimiter, &self.text[header.body..])
            .into_byte_records()
            .flatten()
            .find(|row| !row.as_slice().trim_ascii().is_empty());
        let last = header.names.len().saturating_sub(1);
        let ends_empty = |first: &ByteRecord| first.len() > last && trimmed_field(first, last).is_empty();
        first.filter(ends_empty).map_or(usize::MAX, |first| first.len())
    }

    /// Whether a row is a spreadsheet's sum of those above it.
    #[inline]
    pub(super) fn is_total(&self, cells: Cells, offset: u32) -> bool {
        const WORDS: [&[u8]; 4] = [b"total", b"totals", b"grand total", b"average"];
        let is_last = || !self.text[self.line_start_from(offset as usize + 1)..].iter().any(u8::is_ascii_digit);
        let is_label = |cell: &[u8]| WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word));
        matches!(cells.get(0), Cell::Text(first) if is_label(first)) && is_last()
    }

    fn line_start_from(&self, offset: usize) -> usize {
        let line = self.line_starts.partition_point(|&start| (start as usize) < offset);
        self.line_starts.get(line).map_or(self.text.len(), |&start| start as usize)
    }

    fn jobs(&self, header: &Header) -> Vec<Range<usize>> {
        let leaves_a_quote_open =
            |line: &[u32]| memchr::memchr_iter(b'"', &self.text[line[0] as usize..line[1] as usize]).count() % 2 == 1;
        let quoted = memchr::memchr(b'"', &self.text[header.body..]).is_some();
        // A cell may then span lines, and only a reader from the top knows where rows start.
        let step = if quoted && self.line_starts.par_windows(2).any(leaves_a_quote_open) {
            self.text.len()
        } else {
            JOB_BYTES
        };
        let mut jobs = Vec::new();
        let mut start = header.body;
        while start < self.text.len() {
            let end = self.line_start_from(start + step);
            jobs.push(start..end);
            start = end;
        }
        jobs
    }

    fn scan_range(
        &self,
        header: &Header,
        usual: usize,
        range: Range<usize>,
        mut visit: impl FnMut(u32, Line) -> Result<()>,
    ) -> Result<()> {
        let text = &self.text[range.clone()];
        let mut reader = csv_reader(header.delimiter, text);
        let mut record = ByteRecord::new();
        loop {
            let start = reader.position().byte() as usize;
            if !reader.read_byte_record(&mut record).expect("flexible rows in memory cannot fail") {
                return Ok(());
            }
            let source = &text[start..reader.position().byte() as usize];
            let line_ends = source.iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            let offset = (range.start + start + line_ends) as u32;
            if !record.as_slice().trim_ascii().is_empty() {
                self.classify(header, usual, &record, offset)
                    .and_then(|line| visit(offset, line))
                    .map_err(|error| error.at_line(self.line_at(offset)))?;
            }
        }
    }

    fn classify<'r>(&self, header: &Header, usual: usize, record: &'r ByteRecord, offset: u32) -> Result<Line<'r>> {
        let width = header.names.len();
        if record.as_slice().len() > limits::LINE_BYTES {
            return Err(lines::line_too_long());
        }
        if memchr::memchr(b'\n', record.as_slice()).is_some() {
            let is_row = |line: &[u8]| memchr::memchr_iter(header.delimiter, line).count() + 1 >= width;
            if let Some(column) = record.iter().position(|cell| cell.split(|&byte| byte == b'\n').skip(1).any(is_row)) {
                return Err(Error::data("a quote opens here and is not closed, so the cell swallows the rows below")
                    .at_column(column + 1, header.names.get(column).map(String::as_str))
                    .with_remedy("Close the quote, or remove it."));
            }
        }
        match header.repeated_by(record) {
            Some(true) => return Ok(Line::RepeatedHeader),
            Some(false) => {
                return Err(Error::data("this is a second header, and its columns differ from the first's")
                    .with_remedy("Keep the two tables as separate files; the tables of one directory are pooled."));
            }
            None => {}
        }
        let first = trimmed_field(record, 0);
        let filled = |column: &usize| !trimmed_field(record, *column).is_empty();
        let shifted = record.len() > usual && filled(&width.saturating_sub(1));
        let fits = record.len() >= width && !shifted && !(width..record.len()).any(|column| filled(&column));
        // A whole row may be commented out too, but not by a run's number, a spreadsheet's error or a quoted `#`.
        let is_value = || {
            matches!(first, [_, b'0'..=b'9', ..] | b"#N/A" | [.., b'!' | b'?']) || self.text[offset as usize] == b'"'
        };
        let is_run = || fits && is_value() && (1..width).any(|column| filled(&column));
        if first.starts_with(b"#") && !is_run() {
            Ok(Line::Comment)
        } else if fits {
            Ok(Line::Cells(Cells::Text(record)))
        } else if record.len() < width && self.unterminated_line() == Some(offset) {
            Ok(Line::CutShort)
        } else {
            let column = record.len().min(width);
            let remedy = if record.len() < width {
                "Complete the row, or remove it if it was cut short or is no run."
            } else {
                "Quote any cell that holds the separator, or remove the row if two lines ran together."
            };
            Err(Error::data(format!("the row has {} cells, and the header has {width}", record.len()))
                .at_column(column + 1, header.names.get(column).map(String::as_str))
                .with_remedy(remedy))
        }
    }

    pub(super) fn record_reader(&self, header: &Header) -> RecordReader<'_> {
        RecordReader { reader: csv_reader(header.delimiter, Cursor::new(&self.text)), record: ByteRecord::new() }
    }
}

/// Reads single rows again by their offsets.
pub(crate) struct RecordReader<'t> {
    reader: csv::Reader<Cursor<&'t Vec<u8>>>,
    record: ByteRecord,
}

impl RecordReader<'_> {
    pub fn at(&mut self, offset: u32) -> &ByteRecord {
        let sought = self.reader.seek_raw(SeekFrom::Start(offset.into()), csv::Position::new());
        sought.and_then(|()| self.reader.read_byte_record(&mut self.record)).expect("rows in memory cannot fail");
        &self.record
    }
}
