//! The rows that could be a table's header, and the header of a table that has none.

use csv::ByteRecord;

use super::aligned::{self, SPACES, Spacing};
use super::cells::is_value_with_hash;
use super::delimited::{Delimited, Form, csv_reader};
use super::header::{Header, without_counter};
use super::lines;
use super::manifest::Manifest;
use super::number::{Numbers, starts_with_number};
use super::sections::Section;
use super::table::Table;
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::spreadsheet::unescaped;
use crate::text::{counted, same_name};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The first run of an aligned table is within this many lines of its header.
const LINES_TO_FIRST_RUN: usize = 20;
/// The rows that are tried where no model says what to look for.
const MOST_TRIED: usize = 100;

impl Table {
    /// The rows that could be the header, and last the one that the manifest gives. Each has the manifest's sections.
    pub(super) fn headers<'t>(&'t self, manifest: &Manifest) -> Result<Box<dyn Iterator<Item = Result<Header>> + 't>> {
        self.headers_among(manifest, limits::HEADER_ROWS)
    }

    fn headers_among<'t>(
        &'t self,
        manifest: &Manifest,
        rows: usize,
    ) -> Result<Box<dyn Iterator<Item = Result<Header>> + 't>> {
        let Some(text) = self.text() else {
            return Ok(Box::new(self.columns().into_iter().map(|columns| Ok(Header::of_names(columns.names())))));
        };
        if text.form == Form::Records {
            let header = text
                .delimited_header(0, b',')
                .map(|header| Ok(Header { units: text.units.clone(), inherited: text.inherited.clone(), ..header? }));
            return Ok(Box::new(header.into_iter()));
        }
        let sections = Section::all_in(text, &manifest.sections)?;
        let given = manifest.header.as_ref().map(|names| text.given_header(names, &sections));
        let end = given.as_ref().and_then(|given| given.as_ref().ok()).map_or(u32::MAX, |given| given.first_run);
        let starts = text.first_lines().take(rows).take_while(|&start| start < end);
        // A header that is numbered for each run may give that number to a section.
        let is_numbered = |line: &[u8]| without_counter(line) != line;
        let may_be_header = |&start: &u32| !is_title(&sections, start) || is_numbered(text.line_from(start as usize));
        let starts: Vec<_> = starts.filter(may_be_header).collect();
        let delimited = starts
            .clone()
            .into_iter()
            .flat_map(move |start| text.delimiters_at(start).filter_map(move |by| text.delimited_header(start, by)));
        // These come second, since a title's words may well be the names of columns.
        let (written, titles) = (starts.into_iter().filter(move |_| text.form == Form::Written), sections.clone());
        let aligned = written.flat_map(move |start| text.aligned_headers(start, &titles)).map(Ok);
        Ok(Box::new(delimited.chain(aligned).chain(given).map(move |header| {
            header
                .map(|header| text.with_units(header).with_sections(&sections))
                .map_err(|error| error.in_file(self.name()))
        })))
    }

    pub(super) fn has_comment_at(&self, header: &Header) -> bool {
        self.text().is_some_and(|text| aligned::is_comment(text.line_from(header.offset as usize)))
    }

    /// The header, where no model says what to look for: the manifest's, or else the widest row that holds no number.
    pub(super) fn likeliest_header(&self, manifest: &Manifest) -> Result<Header> {
        let is_name = |name: &String| name.is_empty() || !name.bytes().all(|byte| b"0123456789.,+-".contains(&byte));
        let headers: Vec<_> = self.headers_among(manifest, MOST_TRIED)?.collect();
        let fault = headers.iter().find_map(|header| header.as_ref().err()).cloned();
        if let Some(fault) = fault.as_ref().filter(|fault| fault.kind() == ErrorKind::Limit) {
            return Err(fault.clone());
        }
        let headers = headers.into_iter().flatten();
        let named = headers.filter(|header| header.is_given || header.names.iter().all(is_name));
        let has_given_names = |header: &Header| manifest.header.iter().flatten().all(|name| header.has(name));
        let header = named
            .min_by_key(|header| std::cmp::Reverse((has_given_names(header), header.names.len())))
            .ok_or_else(|| fault.unwrap_or_else(no_header).in_file(self.name()))?;
        let numbers = manifest.decimal.map_or_else(|| Numbers::infer(self, &header, &[]), Numbers::declared);
        let is_ignored = |column: &usize| manifest.ignore.iter().any(|name| same_name(name, &header.names[*column]));
        let columns: Vec<_> = (0..header.width).filter(|column| !is_ignored(column)).collect();
        self.check_legible(&header, numbers, &columns).map(|()| header)
    }
}

pub(super) fn no_header() -> Error {
    Error::data("the table has no header: no row near the top names its columns")
        .with_remedy("Start the table with its column names, or give them in order with `--header A,B,C`.")
}

fn is_title(sections: &[Section], offset: u32) -> bool {
    sections.iter().any(|section| section.has_title_at(offset))
}

fn without_empty_end(record: &ByteRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

impl Delimited {
    fn first_lines(&self) -> impl Iterator<Item = u32> {
        let starts = self.line_starts.iter().copied().take(limits::HEADER_ROWS);
        starts.take_while(|&start| (start as usize) < 2 * limits::LINE_BYTES)
    }

    fn delimiters_at(&self, start: u32) -> impl Iterator<Item = u8> {
        let line = self.line_from(start as usize);
        let may_split = move |byte: &u8| *byte == b',' || (self.form == Form::Written && line.contains(byte));
        DELIMITERS.into_iter().filter(move |byte| !line.is_empty() && may_split(byte))
    }

    /// A row and its length. It is read from its own line, so a stray quote in a title cannot swallow the header.
    fn record_at(&self, start: u32, delimiter: u8) -> Option<(ByteRecord, usize)> {
        let rest = &self.text[start as usize..self.text.len().min(start as usize + limits::LINE_BYTES)];
        let (mut reader, mut record) = (csv_reader(delimiter, rest), ByteRecord::new());
        reader.read_byte_record(&mut record).ok().filter(|&read| read)?;
        Some((record, reader.position().byte() as usize))
    }

    fn delimited_header(&self, offset: u32, delimiter: u8) -> Option<Result<Header>> {
        let (record, length) = self.record_at(offset, delimiter)?;
        if record.len() > limits::COLUMNS {
            return Some(Err(lines::too_many_columns().at_line(self.line_at(offset))));
        }
        let names = names_of(record.iter().take(without_empty_end(&record)));
        Some(Ok(Header { delimiter, offset, body: offset as usize + length, ..Header::of_names(&names) }))
    }

    /// A line's words and its phrases, perhaps in a comment, where the first run below has as many cells.
    fn aligned_headers(&self, offset: u32, sections: &[Section]) -> Vec<Header> {
        let line = self.line_from(offset as usize);
        let body = self.line_start_from(offset as usize + 1);
        let below = self.line_starts[self.line_starts.partition_point(|&start| start <= offset)..].iter();
        let below =
            below.take(limits::HEADER_ROWS).filter(|&&start| !is_title(sections, start)).take(LINES_TO_FIRST_RUN);
        let first_run = below.map(|&start| self.line_from(start as usize)).find(|line| aligned::may_be_run(line));
        let Some(first_run) = first_run.filter(|_| !line.iter().any(|byte| b",;|".contains(byte))) else {
            return Vec::new();
        };
        let names = aligned::uncommented(line);
        let mut splits = vec![names_of(aligned::phrases(names)), names_of(aligned::words(names))];
        splits.dedup();
        // A data frame is printed with an index, which has no name above it.
        let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
        if aligned::words(first_run).next().is_some_and(|index| indent(first_run) + index.len() < indent(line)) {
            splits.extend(splits.clone().into_iter().map(|names| [vec![String::new()], names].concat()));
        }
        let header = |names: &Vec<String>| {
            let spacing =
                Spacing::of(first_run, names.len()).filter(|_| (2..=limits::COLUMNS).contains(&names.len()))?;
            Some(Header { delimiter: SPACES, offset, body, spacing, ..Header::of_names(names) })
        };
        splits.iter().filter_map(header).collect()
    }

    /// The first run is the first row that has a number, and a cell for each name. It shows the delimiter.
    fn given_header(&self, names: &[String], sections: &[Section]) -> Result<Header> {
        let mut nearest: Option<(u32, usize)> = None;
        for start in self.first_lines() {
            let (line, mut spaced) = (self.line_from(start as usize), ByteRecord::new());
            let first = line.split(|byte| DELIMITERS.contains(byte)).next().unwrap_or_default().trim_ascii();
            if (aligned::is_comment(line) && !is_value_with_hash(first)) || is_title(sections, start) {
                continue;
            }
            let spacing = Spacing::of(line, names.len()).unwrap_or_default();
            spacing.split(line, names.len(), &mut spaced);
            let is_spaced =
                self.form == Form::Written && !spaced.iter().any(|cell| matches!(cell, [.., b',' | b';' | b'|']));
            let delimited = self.delimiters_at(start).filter_map(|by| Some((by, self.record_at(start, by)?.0)));
            // In `64;4,28` the comma is a decimal mark, so it is tried after the others.
            let mut splits: Vec<_> = delimited.collect();
            splits.reverse();
            for (delimiter, record) in splits.into_iter().chain(is_spaced.then_some((SPACES, spaced))) {
                if !record.iter().any(|cell| starts_with_number(cell.trim_ascii())) {
                    continue;
                }
                let filled = without_empty_end(&record);
                if (filled..=record.len()).contains(&names.len()) {
                    self.check_order(names, start, delimiter)?;
                    return Ok(Header {
                        delimiter,
                        is_given: true,
                        first_run: start,
                        spacing,
                        ..Header::of_names(names)
                    });
                }
                nearest = nearest.filter(|&(_, most)| most >= filled).or(Some((start, filled)));
            }
        }
        let given = format!("`--header` names {}", counted(names.len(), "column"));
        let error = match nearest {
            Some((start, cells)) => {
                Error::data(format!("{given}, and the row has {}", counted(cells, "cell"))).at_line(self.line_at(start))
            }
            None => Error::data(format!("{given}, and no row near the top holds a number")),
        };
        Err(error.with_remedy("Name every column, in order, even those that nothing reads."))
    }

    /// Refuses names that would replace a header which has one of them in another column.
    fn check_order(&self, names: &[String], first_run: u32, delimiter: u8) -> Result<()> {
        let rows = Header { delimiter, ..Header::of_names(names) };
        self.each_record(&rows, 0..first_run as usize, |row| {
            let own = Header::of_names(&names_of(row.cells.iter()));
            let is_moved =
                |&(column, name): &(usize, &String)| own.find(name).is_ok_and(|at| at.is_some_and(|at| at != column));
            let is_header = own.width == names.len() && !aligned::is_comment(row.source);
            let Some((_, name)) = names.iter().enumerate().find(is_moved).filter(|_| is_header) else { return Ok(()) };
            Err(Error::data(format!("the table has a header, in which `{name}` is not where `--header` puts it"))
                .at_line(self.line_at(row.offset))
                .with_remedy("Give the names in the table's order, or give its header every column that is read."))
        })
    }
}

fn names_of<'c>(cells: impl Iterator<Item = &'c [u8]>) -> Vec<String> {
    let name = |(column, cell): (usize, &'c [u8])| {
        let name = unescaped(cell.trim_ascii());
        String::from_utf8_lossy(if column == 0 { without_counter(name) } else { name }).into_owned()
    };
    cells.enumerate().map(name).collect()
}
