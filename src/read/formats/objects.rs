//! JSON objects as the rows of a table, whether they are the lines of a file or lie inside a document.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::converted::Converted;
use super::json::content;
use crate::error::{Error, Result, json_reason};
use crate::read::delimited::{Delimited, Form};
use crate::read::lines::{line_too_long, range_in, too_many_columns, too_many_lines};
use crate::runs::dropped::DropReason;
use crate::{limits, memory};

pub(crate) type Fields = Map<String, Value>;

/// The column for the key of a row that is one of an object's values.
const KEY: &str = "key";
const BATCH_ROWS: usize = 512;

#[derive(Clone, Debug)]
pub(crate) struct Objects {
    text: Arc<String>,
    rows: Vec<Row>,
    /// The fields that rows take from the objects around them.
    surroundings: Vec<Fields>,
    is_document: bool,
    /// A byte of the text and its line, from which the next row's is counted.
    counted: (usize, u32),
    /// The keys whose objects are also cells, as their JSON.
    kept_whole: Vec<String>,
}

/// A row's fields as cells.
#[derive(Default)]
struct FlatRow {
    cells: Vec<(String, String)>,
    /// The keys of the objects that have no cell of their own.
    split_keys: Vec<String>,
}

#[derive(Clone, Debug)]
struct Row {
    line: u32,
    bytes: Range<u32>,
    /// Empty unless it is an object's value.
    key: Range<u32>,
    surroundings: u32,
}

impl Objects {
    pub(super) fn new(text: Arc<String>, is_document: bool) -> Self {
        Self {
            text,
            rows: Vec::new(),
            surroundings: vec![Fields::new()],
            is_document,
            counted: (0, 1),
            kept_whole: Vec::new(),
        }
    }

    /// Those of JSON Lines.
    pub(in crate::read) fn of_lines(text: Arc<String>) -> Result<Self> {
        let mut objects = Self::new(text.clone(), false);
        content(text.as_bytes()).try_for_each(|line| objects.push(line, None, &Fields::new()))?;
        Ok(objects)
    }

    /// The same rows, in which an object at one of these keys is a cell too.
    pub(in crate::read) fn keeping_whole(&self, keys: Vec<String>) -> Self {
        Self { kept_whole: keys, ..self.clone() }
    }

    /// Adds a row that lies after the others. `row` and `key` are slices of the text.
    pub(super) fn push(&mut self, row: &[u8], key: Option<&[u8]>, surroundings: &Fields) -> Result<()> {
        let range = |part: &[u8]| {
            let Range { start, end } = range_in(self.text.as_bytes(), part);
            start as u32..end as u32
        };
        let (bytes, key) = (range(row), key.map_or(0..0, range));
        let (from, line) = self.counted;
        let line = line + memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..bytes.start as usize]).count() as u32;
        self.counted = (bytes.start as usize, line);
        if self.rows.len() == limits::LINES {
            return Err(too_many_lines());
        }
        if self.surroundings.last() != Some(surroundings) {
            self.surroundings.push(surroundings.clone());
        }
        memory::reserve(&mut self.rows, 1)?;
        self.rows.push(Row { line, bytes, key, surroundings: self.surroundings.len() as u32 - 1 });
        Ok(())
    }

    /// The table, whose line after the header is the first row. Nested keys are joined by a point.
    pub(in crate::read) fn convert(&self) -> Result<Delimited> {
        // Two passes, since a later row may bring a new key and rows are not kept.
        let mut keys = IndexSet::<_, foldhash::fast::RandomState>::default();
        let mut split_keys = IndexSet::<_, foldhash::fast::RandomState>::default();
        for (line, row) in self.flattened() {
            let row = row?.unwrap_or_default();
            keys.extend(row.cells.into_iter().map(|(key, _)| key));
            // Empty objects make no columns, so the limit below does not count them.
            split_keys.extend(row.split_keys);
            split_keys.truncate(limits::COLUMNS);
            if keys.len() > limits::COLUMNS {
                return Err(too_many_columns().at_line(line));
            }
        }
        let mut converted = Converted::default();
        let first_line = self.rows.first().filter(|_| self.is_document).map_or(1, |row| row.line);
        converted.push_row(first_line.into(), &keys)?;
        for (line, row) in self.flattened() {
            let Some(FlatRow { cells, .. }) = row? else {
                converted.pass_over(line, DropReason::Note)?;
                continue;
            };
            let mut ordered = vec![""; keys.len()];
            for (key, cell) in &cells {
                ordered[keys.get_index_of(key).expect("seen in the first pass")] = cell;
            }
            converted.push_row(line, ordered)?;
        }
        Ok(Delimited { split_keys: split_keys.into_iter().collect(), ..converted.finish(Form::Records)? })
    }

    /// Each row's line and cells, in order. A few are parsed at a time, in parallel.
    fn flattened(&self) -> impl Iterator<Item = (u64, Result<Option<FlatRow>>)> {
        let flattened = |row: usize| {
            let cells = |fields| {
                let mut flat = FlatRow::default();
                flatten("", fields, &self.kept_whole, &mut flat);
                flat
            };
            (self.rows[row].line.into(), self.fields(row).map(|fields| fields.map(cells)))
        };
        (0..self.rows.len()).step_by(BATCH_ROWS).flat_map(move |first| {
            (first..self.rows.len().min(first + BATCH_ROWS)).into_par_iter().map(flattened).collect::<Vec<_>>()
        })
    }

    /// A row as it was written, and what it takes from around it. `None` for a document's value that is no object.
    pub fn fields(&self, row: usize) -> Result<Option<Fields>> {
        let row = &self.rows[row];
        let part = |bytes: &Range<u32>| &self.text[bytes.start as usize..bytes.end as usize];
        let source = part(&row.bytes);
        if self.is_document && !source.starts_with('{') {
            return Ok(None);
        }
        if source.len() > limits::LINE_BYTES {
            return Err(line_too_long().at_line(row.line.into()));
        }
        let Object(mut fields) = serde_json::from_str(source).map_err(|cause| self.refusal(row, &cause))?;
        let key =
            (!row.key.is_empty()).then(|| (KEY.to_owned(), serde_json::from_str(part(&row.key)).unwrap_or_default()));
        for (name, value) in key.into_iter().chain(self.surroundings[row.surroundings as usize].clone()) {
            fields.entry(name).or_insert(value);
        }
        Ok(Some(fields))
    }

    fn refusal(&self, row: &Row, cause: &serde_json::Error) -> Error {
        let (reason, line) = (json_reason(cause), u64::from(row.line) + cause.line().saturating_sub(1) as u64);
        if self.is_document {
            return Error::data(format!("a run cannot be read: {reason}")).at_line(line).with_remedy("Correct it.");
        }
        let what = if cause.is_eof() { "is cut short" } else { "is not a JSON object" };
        Error::data(format!("the line {what}: {reason}"))
            .at_line(line)
            .at_column(cause.column().max(1), None)
            .with_remedy("JSON Lines has one whole object on each line. Correct or remove this one.")
    }
}

/// An object's fields, refusing a key that comes twice where a map would keep the last.
struct Object(Fields);

impl<'de> serde::Deserialize<'de> for Object {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Map::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = fields.next_entry::<String, Value>()? {
            if self.0.insert(key.clone(), value).is_some() {
                return Err(serde::de::Error::custom(format!("the key `{key}` is duplicated")));
            }
        }
        Ok(self)
    }
}

fn flatten(prefix: &str, fields: Fields, kept_whole: &[String], flat: &mut FlatRow) {
    for (key, value) in fields {
        let key = if prefix.is_empty() { key } else { format!("{prefix}{key}") };
        match value {
            Value::Object(inner) => {
                let prefix = format!("{key}.");
                if kept_whole.contains(&key) {
                    flat.cells.push((key, Value::Object(inner.clone()).to_string()));
                } else {
                    flat.split_keys.push(key);
                }
                flatten(&prefix, inner, kept_whole, flat);
            }
            Value::Null => flat.cells.push((key, String::new())),
            Value::String(text) => flat.cells.push((key, text)),
            Value::Array(items) if items.iter().all(Value::is_string) => {
                flat.cells.push((key, items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("|")));
            }
            other => flat.cells.push((key, other.to_string())),
        }
    }
}
