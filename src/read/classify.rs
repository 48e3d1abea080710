//! Decides what each row below a header is: a run, something to count and pass over, or a fault.

use std::sync::OnceLock;

use csv::ByteRecord;
use foldhash::HashSet;

use super::aligned::{self, SPACES};
use super::cells::{Cells, UNSAVED, is_value_with_hash, trimmed_field};
use super::commented::{FirstColumn, without_digits};
use super::delimited::{Delimited, Form};
use super::header::Header;
use super::number::{is_no_value, is_number, starts_with_number};
use super::records::Record;
use super::{lines, unit_row};
use crate::error::{Error, Result};
use crate::runs::dropped::DropReason;
use crate::{limits, text};

pub(super) struct Classifier<'t> {
    text: &'t Delimited,
    header: &'t Header,
    /// Where the last column is left empty, as notes are, a stray separator pushes a cell into it and looks like a
    /// trailing one. A row may then have no more cells than the first has.
    most_cells: usize,
    /// Whether the first row leaves off cells, so that a last row which does is not suspect.
    starts_short: bool,
    /// An aligned table's line of units, above its first run.
    units: Option<Vec<&'t [u8]>>,
    /// The lines above the table, without their digits. A tool that is run again prints them again.
    banner: HashSet<Vec<u8>>,
    first_column: OnceLock<FirstColumn>,
    read: Vec<usize>,
}

impl<'t> Classifier<'t> {
    pub fn new(text: &'t Delimited, header: &'t Header) -> Self {
        let rows = header.body.max(header.first_run as usize)..text.text.len();
        let first = text.each_record(header, rows, |row| Err((row.offset, row.cells.clone()))).err();
        let last = header.width.saturating_sub(1);
        let ends_empty = |(_, first): &&(u32, ByteRecord)| first.len() > last && trimmed_field(first, last).is_empty();
        let above = text.line_starts.iter().skip_while(|&&start| start < header.offset).take(limits::HEADER_ROWS);
        let above = above.filter(|&&start| !header.has_title_at(start)).map(|&start| text.line_from(start as usize));
        let banner = text.line_starts.iter().take_while(|&&start| start < header.offset.max(header.first_run));
        let banner = banner.map(|&start| outline(text.line_from(start as usize)));
        Self {
            banner: banner.filter(|line| line.iter().any(u8::is_ascii_alphabetic)).collect(),
            first_column: OnceLock::new(),
            read: header.columns_read(),
            units: above
                .take_while(|line| header.delimiter == SPACES && !aligned::may_be_run(line))
                .find_map(aligned::units_in),
            text,
            header,
            most_cells: first.as_ref().filter(ends_empty).map_or(usize::MAX, |(_, first)| first.len()),
            starts_short: first
                .is_some_and(|(at, first)| first.len() < header.width && text.unterminated_line() != Some(at)),
        }
    }

    /// Why the row is no run; `None` if it is one.
    #[inline]
    pub fn reason_to_drop(&self, row: &Record) -> Result<Option<DropReason>> {
        let (header, cells, width) = (self.header, &*row.cells, self.header.width);
        if self.text.form == Form::Records {
            return Ok(None);
        }
        if cells.as_slice().len() > limits::LINE_BYTES {
            return Err(lines::line_too_long());
        }
        if memchr::memchr(b'\n', cells.as_slice()).is_some() {
            self.check_quotes(row)?;
        }
        let is_aligned = header.delimiter == SPACES;
        let first = trimmed_field(cells, 0);
        let filled = |column: usize| !trimmed_field(cells, column).is_empty();
        let shifted =
            cells.len() > self.most_cells && filled(width.saturating_sub(1)) && self.text.form == Form::Written;
        let fits = cells.len() >= width && !shifted && !(width..cells.len()).any(filled);
        let may_be_run = fits || (cells.len() < width && self.has_what_is_read(cells));
        let has_number = cells.iter().any(|cell| starts_with_number(cell.trim_ascii_start()));
        let is_above = row.offset < header.first_run;
        let is_remark = is_above || header.has_title_at(row.offset);
        let is_comment = first.starts_with(b"#") && (is_remark || !may_be_run || self.is_comment(row)?);
        if is_aligned && !is_remark && !has_number {
            self.check_heading(row.source)?;
        }
        let remark = if is_comment { DropReason::Comment } else { DropReason::Note };
        if is_above || (is_aligned && (is_remark || is_comment)) {
            return Ok(Some(remark));
        }
        match header.repeated_by(cells) {
            Some(true) => return Ok(Some(DropReason::RepeatedHeader)),
            Some(false) => return Err(second_header("columns")),
            None => {}
        }
        if is_comment
            || is_remark
            || (!has_number && self.is_units_or_prose(row)?)
            || (is_aligned && header.spacing.is_note(row.source, cells, width))
        {
            return Ok(Some(remark));
        }
        let reason = if fits { None } else { self.misfit(row)? };
        if reason.is_none() {
            self.text.check_saved(header, cells, row.offset, &self.read)?;
        }
        Ok(reason)
    }

    /// Of a row that starts with `#`, and has the cells of a run.
    #[cold]
    fn is_comment(&self, row: &Record) -> Result<bool> {
        let (label, mut others) = (trimmed_field(row.cells, 0), row.cells.iter().skip(1).map(<[u8]>::trim_ascii));
        if row.source[0] == b'"' || is_value_with_hash(label) && !starts_with_number(&label[1..]) {
            return Ok(others.all(<[u8]>::is_empty));
        }
        // A run has a number in a column that is read, and a sentence hardly ever.
        let has_number =
            self.read.iter().any(|&column| column > 0 && starts_with_number(trimmed_field(row.cells, column)));
        Ok(!has_number || self.text.is_commented_out(self.header, label, &self.first_column)?)
    }

    /// Of a row with no number.
    #[cold]
    fn is_units_or_prose(&self, row: &Record) -> Result<bool> {
        let header = self.header;
        if let Some(units) = unit_row::units_in(row.cells).filter(|_| !header.unit_row.is_empty()) {
            let differs = |&column: &usize| {
                units.get(column).copied().flatten() != header.unit_row.get(column).copied().flatten()
            };
            let is_lined_up = header.delimiter != SPACES || units.len() == header.width;
            return if is_lined_up && self.read.iter().any(differs) { Err(second_header("units")) } else { Ok(true) };
        }
        let is_spaced = |line: &[u8]| line.windows(2).any(|pair| pair == [header.delimiter, b' ']);
        let is_prose = header.delimiter != SPACES
            && row.cells.iter().all(|cell| cell.trim_ascii().contains(&b' '))
            && is_spaced(row.source)
            && !is_spaced(self.text.line_from(header.offset.max(header.first_run) as usize));
        Ok(!row.cells.iter().any(is_no_value) && (is_prose || self.banner.contains(&outline(row.source))))
    }

    /// Refuses a line of words that would pass for a note, and gives the rows below other columns or units.
    #[cold]
    fn check_heading(&self, line: &[u8]) -> Result<()> {
        if self.units.as_ref().zip(aligned::units_in(line)).is_some_and(|(first, units)| *first != units) {
            return Err(second_header("units"));
        }
        let (header, mut words) = (self.header, ByteRecord::new());
        header.spacing.split(aligned::uncommented(line), header.width, &mut words);
        let (own, names) =
            (&header.squashed[..header.width], words.iter().map(|word| text::squash(&String::from_utf8_lossy(word))));
        let known = names.clone().filter(|name| !name.is_empty() && own.contains(name)).count();
        let is_like_header =
            aligned::is_comment(line) == aligned::is_comment(self.text.line_from(header.offset as usize));
        let is_header = is_like_header && !header.is_given && words.len() == header.width && 2 * known >= header.width;
        if is_header && !names.eq(own.iter().cloned()) { Err(second_header("columns")) } else { Ok(()) }
    }

    /// A row with too few or too many cells.
    fn misfit(&self, row: &Record) -> Result<Option<DropReason>> {
        let (header, cells, width) = (self.header, &*row.cells, self.header.width);
        let is_short = cells.len() < width;
        let is_last_cell_unread = self.starts_short && cells.len() > header.needed;
        if is_short && self.text.unterminated_line() == Some(row.offset) && !is_last_cell_unread {
            return Ok(Some(DropReason::CutShort));
        }
        if cells.len() == 1 && is_note(trimmed_field(cells, 0), width) {
            return Ok(Some(DropReason::Note));
        }
        if is_short && self.has_what_is_read(cells) {
            return Ok(None);
        }
        if self.banner.contains(&outline(row.source)) {
            return Ok(Some(DropReason::Note));
        }
        if is_short && self.text.is_total(header, Cells::Text(cells), row.offset) {
            return Ok(Some(DropReason::Total));
        }
        let (column, remedy) = match (is_short, header.delimiter) {
            (true, SPACES) => {
                (cells.len(), "Give the row a word for each column, such as N/A; or remove it if it is no run.")
            }
            (true, _) => (cells.len(), "Complete the row, or remove it if it was cut short or is no run."),
            (false, SPACES) => {
                (width, "Put two spaces between columns if a cell holds one, or remove the row if it is no run.")
            }
            (false, _) => {
                (width, "Quote any cell that holds the separator, or remove the row if two lines ran together.")
            }
        };
        Err(Error::data(format!("the row has {} cells, and the header has {width}", cells.len()))
            .at_column(column + 1, header.names[..width].get(column).map(String::as_str))
            .with_remedy(remedy))
    }

    /// Of a short row. A sheet stores no empty cells, and between spaces nothing shows which cell is missing.
    fn has_what_is_read(&self, cells: &ByteRecord) -> bool {
        self.text.form == Form::Sheet || (cells.len() >= self.header.needed && self.header.delimiter != SPACES)
    }

    /// Refuses a row of several lines whose quotes are not valid, and which seems to have taken in other rows.
    #[cold]
    fn check_quotes(&self, row: &Record) -> Result<()> {
        let header = self.header;
        let is_row = |line: &[u8]| {
            memchr::memchr_iter(header.delimiter, line).count() + 1 >= header.needed.max(2).min(header.width)
        };
        let swallowing = row.cells.iter().position(|cell| cell.split(|&byte| byte == b'\n').skip(1).any(is_row));
        match swallowing.filter(|_| !has_valid_quotes(row.source, header.delimiter)) {
            Some(column) => {
                Err(Error::data("a quote opens here and is not closed, so the cell swallows the rows below")
                    .at_column(column + 1, header.names.get(column).map(String::as_str))
                    .with_remedy("Close the quote, or remove it."))
            }
            None => Ok(()),
        }
    }
}

impl Delimited {
    /// Refuses a row of a sheet in which one of `columns` is a formula without its value. A total's is never needed.
    #[inline]
    pub(super) fn check_saved(
        &self,
        header: &Header,
        cells: &ByteRecord,
        offset: u32,
        columns: &[usize],
    ) -> Result<()> {
        let is_unsaved = |&&column: &&usize| cells.get(column) == Some(UNSAVED.as_bytes());
        let Some(&column) = self.has_unsaved.then(|| columns.iter().find(is_unsaved)).flatten() else { return Ok(()) };
        if self.is_total(header, Cells::Text(cells), offset) {
            return Ok(());
        }
        let steps = std::iter::successors(Some(column), |&step| (step / 26).checked_sub(1));
        let letters =
            steps.fold(String::new(), |letters, step| format!("{}{letters}", char::from(b'A' + (step % 26) as u8)));
        Err(Error::data(format!(
            "the cell {letters}{} has a formula, and its value was not saved",
            self.line_at(offset)
        ))
        .at_column(column + 1, Some(&header.names[column]))
        .with_remedy(
            "Open the workbook in a spreadsheet, recalculate it and save it; or write values in place of formulas.",
        ))
    }
}

/// What a line keeps from one printing to the next.
fn outline(line: &[u8]) -> Vec<u8> {
    let mut kept = without_digits(line);
    kept.retain(|byte| !byte.is_ascii_whitespace());
    kept
}

fn second_header(what: &str) -> Error {
    Error::data(format!("this is a second header, and its {what} differ from the first's"))
        .with_remedy("Keep the two tables as separate files; the tables of one directory are pooled.")
}

/// Whether a line's only cell is a remark. A number is not, and nor is a run with another separator.
fn is_note(cell: &[u8], width: usize) -> bool {
    let parts = || cell.split(|byte| b",;\t|".contains(byte)).map(<[u8]>::trim_ascii);
    let is_other_row = parts().count() == width && parts().any(starts_with_number);
    !is_other_row && !is_number(cell) && !aligned::words(cell).all(is_number)
}

/// Whether each quoted cell is closed, and ends there, as RFC 4180 has it. The `csv` crate takes any other too.
fn has_valid_quotes(mut rest: &[u8], delimiter: u8) -> bool {
    loop {
        if let Some(quoted) = rest.strip_prefix(b"\"") {
            let mut is_open = true;
            let end = quoted.iter().position(|&byte| {
                is_open ^= byte == b'"';
                !is_open && byte != b'"'
            });
            rest = &quoted[end.unwrap_or(quoted.len())..];
            if is_open || rest.first().is_some_and(|&next| next != delimiter && !rest.trim_ascii().is_empty()) {
                return false;
            }
        }
        match memchr::memchr(delimiter, rest) {
            Some(end) => rest = &rest[end + 1..],
            None => return true,
        }
    }
}
