//! Splits the text below a header into cells: a range of rows in order, or one row again by its place.

use std::io::{Cursor, SeekFrom};
use std::ops::Range;

use csv::ByteRecord;

use super::aligned::SPACES;
use super::delimited::{Delimited, csv_reader};
use super::header::Header;

/// A row that is not blank.
pub(super) struct Record<'r> {
    pub offset: u32,
    /// Its text, with its quotes.
    pub source: &'r [u8],
    pub cells: &'r mut ByteRecord,
}

impl Delimited {
    /// Visits the rows in `range`, which starts where a row does, until `visit` fails.
    #[inline]
    pub(super) fn each_record<E>(
        &self,
        header: &Header,
        range: Range<usize>,
        mut visit: impl FnMut(Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let (text, mut cells) = (&self.text[range.clone()], ByteRecord::new());
        let (mut reader, mut end) = (csv_reader(header.delimiter, text), 0);
        loop {
            let start = end + text[end..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            if header.delimiter == SPACES && start < text.len() {
                end = start + self.line_from(range.start + start).len();
                header.spacing.split(&text[start..end], header.width, &mut cells);
            } else if header.delimiter != SPACES
                && reader.read_byte_record(&mut cells).expect("rows in memory cannot fail")
            {
                end = reader.position().byte() as usize;
            } else {
                return Ok(());
            }
            if !cells.as_slice().trim_ascii().is_empty() {
                visit(Record { offset: (range.start + start) as u32, source: &text[start..end], cells: &mut cells })?;
            }
        }
    }

    /// Gives a row the values of the header's sections, after its own cells.
    #[inline]
    pub(super) fn add_sections(&self, header: &Header, offset: u32, cells: &mut ByteRecord) {
        if header.sections.is_empty() {
            return;
        }
        cells.truncate(header.width);
        cells.extend(std::iter::repeat_n(b"", header.width - cells.len()));
        cells.extend(header.sections.iter().map(|section| section.value_at(&self.text, offset)));
    }

    pub(super) fn record_reader<'t>(&'t self, header: &'t Header) -> RecordReader<'t> {
        let reader = csv_reader(header.delimiter, Cursor::new(&self.text));
        RecordReader { text: self, header, reader, cells: ByteRecord::new() }
    }
}

/// Reads single rows again by their offsets.
pub(crate) struct RecordReader<'t> {
    text: &'t Delimited,
    header: &'t Header,
    reader: csv::Reader<Cursor<&'t Vec<u8>>>,
    cells: ByteRecord,
}

impl RecordReader<'_> {
    pub fn at(&mut self, offset: u32) -> &ByteRecord {
        if self.header.delimiter == SPACES {
            self.header.spacing.split(self.text.line_from(offset as usize), self.header.width, &mut self.cells);
        } else {
            let sought = self.reader.seek_raw(SeekFrom::Start(offset.into()), csv::Position::new());
            sought.and_then(|()| self.reader.read_byte_record(&mut self.cells)).expect("rows in memory cannot fail");
        }
        self.text.add_sections(self.header, offset, &mut self.cells);
        &self.cells
    }
}
