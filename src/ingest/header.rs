//! The rows that could be a table's header, and finding a column in one.

use super::delimited::{Delimited, csv_reader};
use super::lines;
use crate::error::{Error, Result};
use crate::spreadsheet::unescaped;
use crate::{limits, text};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// A row read as a header, with the delimiter that it was split by.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub names: Vec<String>,
    squashed: Vec<String>,
    /// The names that start with a digit.
    numeric_names: Vec<String>,
    pub(super) delimiter: u8,
    /// Where the header's row starts.
    pub offset: u32,
    /// Where the row after it starts.
    pub(super) body: usize,
}

impl Delimited {
    /// Each of the first rows, split by each delimiter that it holds. A row is read from its own
    /// line, so a stray quote in a title cannot swallow the header.
    pub(super) fn headers(&self) -> impl Iterator<Item = Result<Header>> {
        let rows = if self.original_lines.is_some() { 1 } else { limits::HEADER_ROWS };
        let starts = self.line_starts.iter().take(rows).take_while(|&&start| (start as usize) < 2 * limits::LINE_BYTES);
        starts.flat_map(move |&offset| {
            let rest = &self.text[offset as usize..self.text.len().min(offset as usize + limits::LINE_BYTES)];
            let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
            let held =
                DELIMITERS.into_iter().filter(move |byte| !line.is_empty() && (*byte == b',' || line.contains(byte)));
            held.filter_map(move |delimiter| {
                let mut reader = csv_reader(delimiter, rest);
                let mut record = csv::ByteRecord::new();
                reader.read_byte_record(&mut record).ok().filter(|&read| read)?;
                if record.len() > limits::COLUMNS {
                    return Some(Err(lines::too_many_columns().at_line(self.line_at(offset))));
                }
                let mut names: Vec<_> = record
                    .iter()
                    .map(|name| String::from_utf8_lossy(unescaped(name.trim_ascii())).into_owned())
                    .collect();
                while names.pop_if(|name| name.is_empty()).is_some() {}
                let body = offset as usize + reader.position().byte() as usize;
                Some(Ok(Header { delimiter, offset, body, ..Header::of_names(&names) }))
            })
        })
    }
}

impl Header {
    /// Of the first rows that could be a header, the widest that holds no number, for a table whose columns are not known.
    pub(crate) fn likeliest(headers: impl Iterator<Item = Result<Self>>) -> Result<Option<Self>> {
        const MOST_TRIED: usize = 100;
        let is_name = |name: &String| name.is_empty() || !name.bytes().all(|byte| b"0123456789.,+-".contains(&byte));
        let headers = headers.take(MOST_TRIED).collect::<Result<Vec<_>>>()?.into_iter();
        let named = headers.filter(|header| header.names.iter().all(is_name));
        Ok(named.min_by_key(|header| std::cmp::Reverse(header.names.len())))
    }

    /// The header of typed columns. A delimiter and offsets apply only to text.
    pub(super) fn of_names(names: &[String]) -> Self {
        let names: Vec<_> = names.iter().map(|name| name.trim_ascii().to_owned()).collect();
        let squashed = names.iter().map(|name| text::squash(name)).collect();
        let numeric_names =
            names.iter().filter(|name| name.starts_with(|c: char| c.is_ascii_digit())).cloned().collect();
        Self { names, squashed, numeric_names, delimiter: b',', offset: 0, body: 0 }
    }

    /// The column of this name: spelled exactly, or else but for case, spaces and punctuation.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let matching = |names: &[String], name: &str| -> Vec<usize> {
            (0..names.len()).filter(|&index| !name.is_empty() && names[index] == name).collect()
        };
        let mut found = matching(&self.names, name);
        if found.is_empty() {
            found = matching(&self.squashed, &text::squash(name));
        }
        match found[..] {
            [first, second, ..] => Err(Error::data(format!(
                "the column `{name}` is duplicated: both column {} and column {} have that name",
                first + 1,
                second + 1
            ))
            .at_column(second + 1, Some(&self.names[second]))
            .with_remedy("Rename or remove one of them.")),
            _ => Ok(found.first().copied()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        !matches!(self.find(name), Ok(None))
    }

    /// Whether a row is a header too, and if so whether it has the same columns in the same order.
    pub(super) fn repeated_by(&self, cells: &csv::ByteRecord) -> Option<bool> {
        // A run shows itself by its first number, unless that is a column's name, such as `99th`.
        let is_name = |cell: &[u8]| self.numeric_names.iter().any(|name| name.as_bytes() == cell);
        if cells.iter().any(|cell| cell.first().is_some_and(u8::is_ascii_digit) && !is_name(cell)) {
            return None;
        }
        let squashed: Vec<_> = cells.iter().map(|cell| text::squash(&String::from_utf8_lossy(cell))).collect();
        let known = squashed.iter().filter(|name| !name.is_empty() && self.squashed.contains(name)).count();
        let same = squashed.starts_with(&self.squashed) && squashed[self.squashed.len()..].iter().all(String::is_empty);
        (same || 2 * known > self.names.len()).then_some(same)
    }
}
