//! A table's header, and finding a column in it.

use std::sync::{Arc, OnceLock};

use super::aligned::Spacing;
use super::formats::inherited::Inherited;
use super::sections::Section;
use super::units::Unit;
use crate::error::{Error, Result};
use crate::text;

/// A row read as a header, with the delimiter that it was split by.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    /// The table's own columns, and then its sections.
    pub names: Vec<String>,
    pub(super) squashed: Vec<String>,
    /// The names that start with a digit.
    pub(super) numeric_names: Vec<String>,
    /// The cells of a whole row.
    pub(super) width: usize,
    /// The cells that a row must have for all that is read to be there.
    pub(super) needed: usize,
    /// The columns that are read, once a model says which.
    pub(super) read: Option<Vec<usize>>,
    pub(super) delimiter: u8,
    /// Where the header's row starts.
    pub offset: u32,
    /// Where the row after it starts.
    pub(super) body: usize,
    /// Whether the user gave the names, and the table has no such row.
    pub(super) is_given: bool,
    /// With given names, where the first run starts. The rows above it are notes.
    pub(super) first_run: u32,
    /// How aligned columns are spaced.
    pub(super) spacing: Spacing,
    /// The sections that are not among the table's own columns.
    pub(super) sections: Vec<Section>,
    /// What JSON rows take from the objects around them.
    pub(super) inherited: Arc<Inherited>,
    /// The unit in which `to_seconds` and `to_bytes` find each column: a pivot's base unit, or that of the row of units.
    pub(super) units: Vec<Option<&'static str>>,
    /// The row of units below it, if it has one.
    pub(super) unit_row: Vec<Option<Unit>>,
    /// Found once a row's label calls for it.
    pub(super) totals: OnceLock<Totals>,
}

/// The rows below a header that are totals of others.
#[derive(Clone, Debug, Default)]
pub(super) struct Totals {
    /// Their offsets, in order.
    pub rows: Vec<u32>,
    /// The first of them that could as well be a run, and its label.
    pub doubtful: Option<(u32, Vec<u8>)>,
}

/// The first name without the counter of a header that is printed for each run, as `[3]:transA` is.
pub(super) fn without_counter(name: &[u8]) -> &[u8] {
    let Some(rest) = name.strip_prefix(b"[") else { return name };
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let after = rest[digits..].strip_prefix(b"]").map(|after| after.strip_prefix(b":").unwrap_or(after).trim_ascii());
    after.filter(|after| digits > 0 && !after.is_empty()).unwrap_or(name)
}

impl Header {
    /// A header of these names. A delimiter and offsets apply only to text.
    pub(super) fn of_names(names: &[String]) -> Self {
        let names: Vec<_> = names.iter().map(|name| name.trim_ascii().to_owned()).collect();
        let squashed = names.iter().map(|name| text::squash(name)).collect();
        let numeric_names =
            names.iter().filter(|name| name.starts_with(|c: char| c.is_ascii_digit())).cloned().collect();
        Self {
            width: names.len(),
            needed: names.len(),
            names,
            squashed,
            numeric_names,
            delimiter: b',',
            ..Self::default()
        }
    }

    pub(super) fn with_sections(mut self, sections: &[Section]) -> Self {
        self.sections = sections.iter().filter(|section| !self.has(&section.name)).cloned().collect();
        self.names.extend(self.sections.iter().map(|section| section.name.clone()));
        self.squashed.extend(self.sections.iter().map(|section| text::squash(&section.name)));
        self
    }

    /// Whether the line at `offset` is the title of one of its sections.
    pub(super) fn has_title_at(&self, offset: u32) -> bool {
        self.sections.iter().any(|section| section.has_title_at(offset))
    }

    /// Lets a row leave off the cells after the last of these columns.
    pub(super) fn needs(&mut self, columns: impl Iterator<Item = usize>) {
        let read: Vec<_> = columns.filter(|&column| column < self.width).collect();
        self.needed = read.iter().max().map_or(1, |last| last + 1);
        self.read = Some(read);
    }

    /// Those columns, or all where no model says which.
    pub(super) fn columns_read(&self) -> Vec<usize> {
        self.read.clone().unwrap_or_else(|| (0..self.width).collect())
    }

    /// The column of this name: spelled exactly, or else but for case, spaces and punctuation. `time#2` is the
    /// second that is called `time`.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let matching = |names: &[String], name: &str| -> Vec<usize> {
            (0..names.len()).filter(|&index| !name.is_empty() && names[index] == name).collect()
        };
        let mut found = matching(&self.names, name);
        if found.is_empty() {
            found = matching(&self.squashed, &text::squash(name));
        }
        if let (true, Ok(plain)) = (found.is_empty(), str::from_utf8(without_counter(name.as_bytes()))) {
            found = matching(&self.names, plain);
        }
        if let (true, Some((shared, place))) = (found.is_empty(), name.rsplit_once('#')) {
            let index = place.parse::<usize>().ok().and_then(|place| place.checked_sub(1));
            found.extend(index.and_then(|index| matching(&self.squashed, &text::squash(shared)).get(index).copied()));
        }
        match found[..] {
            [first, second, ..] => Err(Error::data(format!(
                "the column `{name}` is duplicated: both column {} and column {} have that name",
                first + 1,
                second + 1
            ))
            .at_column(second + 1, Some(&self.names[second]))
            .with_remedy(format!("Rename or remove one of them, map the first as `{name}#1` in backticks, or name every column anew with `--header A,B,C`."))),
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
        let own = &self.squashed[..self.width];
        let squashed: Vec<_> =
            cells.iter().map(|cell| text::squash(&String::from_utf8_lossy(without_counter(cell)))).collect();
        let known = squashed.iter().filter(|name| !name.is_empty() && own.contains(name)).count();
        let same = squashed.starts_with(own) && squashed[own.len()..].iter().all(String::is_empty);
        (same || 2 * known > self.width).then_some(same)
    }
}
