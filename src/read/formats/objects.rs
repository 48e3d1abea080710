//! JSON objects as the rows of a table, whether they are the lines of a file or lie inside a document.

mod writer;

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::json::{content, is_cut_short};
use super::shapes::Pair;
use super::tree::{Node, Tree, unquoted};
use crate::error::{Error, Result, json_reason};
use crate::read::lines::{range_in, too_many_lines};
use crate::{limits, memory};

pub(crate) type Fields = Map<String, Value>;

/// The column for the key of a row that is one of an object's values.
pub(in crate::read) const KEY: &str = "key";
/// The columns for the second of a pair: its middle time, and all of them.
const TIME: &str = "time";
const TIMES: &str = "times";

/// Rows, as places in valid JSON.
#[derive(Clone, Debug)]
pub(crate) struct Objects {
    text: Arc<String>,
    rows: Vec<Row>,
    parents: Vec<Parent>,
    /// The innermost of the parents whose fields are constants.
    around_all: Option<u32>,
    is_document: bool,
    /// A byte of the text and its line, from which the next row's is counted.
    counted: (usize, u32),
    /// The keys whose objects are also cells, as their JSON.
    kept_whole: Vec<String>,
    /// Whether a row has only the fields that hold no objects.
    is_bare: bool,
}

#[derive(Clone, Debug)]
struct Row {
    line: u32,
    /// Empty for a row that was cut short.
    bytes: Range<u32>,
    /// Empty unless it is an object's value.
    key: Range<u32>,
    /// Counted from 1, with 0 for none, which keeps a row small.
    parent: u32,
}

/// An object around some rows.
#[derive(Clone, Debug)]
struct Parent {
    /// Its own keys, each followed by a point.
    path: Arc<str>,
    /// The keys and values that the rows inherit.
    fields: Vec<[Range<u32>; 2]>,
    outer: Option<u32>,
}

impl Objects {
    pub(super) fn new(text: Arc<String>, is_document: bool) -> Self {
        let (rows, parents, kept_whole) = Default::default();
        Self { text, rows, parents, around_all: None, is_document, counted: (0, 1), kept_whole, is_bare: false }
    }

    /// Those of JSON Lines. A last line that has no line end may be cut short.
    pub(in crate::read) fn of_lines(text: Arc<String>) -> Result<Self> {
        let mut objects = Self::new(text.clone(), false);
        content(text.as_bytes())
            .try_for_each(|line| objects.push(&text[range_in(text.as_bytes(), line)], None, None))?;
        if let Some(last) = objects.rows.last_mut()
            && !text[last.bytes.end as usize..].contains('\n')
            && is_cut_short(&text[last.bytes.start as usize..])
        {
            last.bytes = 0..0;
        }
        let whole = objects.rows.par_iter().filter(|row| !row.bytes.is_empty());
        let refusal = whole.find_map_first(|row| Some(refusal_of(objects.part(&row.bytes))?.at_line(row.line.into())));
        refusal.map_or(Ok(objects), Err)
    }

    /// The same rows, in which an object at one of these keys is a cell too.
    pub(in crate::read) fn keeping_whole(&self, keys: Vec<String>) -> Self {
        Self { kept_whole: keys, ..self.clone() }
    }

    /// Its first row alone, without the objects inside it and around it. That shows cheaply which columns are the rows' own.
    pub(in crate::read) fn sample(&self) -> Self {
        let first = self.rows.iter().find(|row| self.part(&row.bytes).starts_with(['{', '[']));
        let rows = first.map(|row| Row { parent: 0, ..row.clone() }).into_iter().collect();
        Self { rows, is_bare: true, ..Self::new(self.text.clone(), self.is_document) }
    }

    fn range_of(&self, part: &str) -> Range<u32> {
        let Range { start, end } = range_in(self.text.as_bytes(), part.as_bytes());
        start as u32..end as u32
    }

    fn part(&self, bytes: &Range<u32>) -> &str {
        &self.text[bytes.start as usize..bytes.end as usize]
    }

    /// Adds a row that lies after the others. `row` and `key` are slices of the text; an empty row was cut short.
    pub(super) fn push(&mut self, row: &str, key: Option<&str>, parent: Option<u32>) -> Result<()> {
        let (bytes, key) = (self.range_of(row), key.map_or(0..0, |key| self.range_of(key)));
        let (from, line) = self.counted;
        let line = line + memchr::memchr_iter(b'\n', &self.text.as_bytes()[from..bytes.start as usize]).count() as u32;
        self.counted = (bytes.start as usize, line);
        if self.rows.len() == limits::LINES {
            return Err(too_many_lines());
        }
        memory::reserve(&mut self.rows, 1)?;
        self.rows.push(Row { line, bytes, key, parent: parent.map_or(0, |parent| parent + 1) });
        Ok(())
    }

    /// Whether the last row was cut short.
    pub(super) fn ends_cut(&self) -> bool {
        self.rows.last().is_some_and(|row| row.bytes.is_empty())
    }

    /// Adds an object around the rows to come, and gives its index.
    pub(super) fn push_parent<'t>(
        &mut self,
        path: Arc<str>,
        fields: impl Iterator<Item = (Node<'t>, Node<'t>)>,
        outer: Option<u32>,
    ) -> Result<u32> {
        let fields = fields.map(|(key, value)| [key.text, value.text].map(|part| self.range_of(part))).collect();
        memory::reserve(&mut self.parents, 1)?;
        self.parents.push(Parent { path, fields, outer });
        Ok(self.parents.len() as u32 - 1)
    }

    /// The same for an object that is in no array, and so lies around all the rows.
    pub(super) fn push_constants<'t>(
        &mut self,
        path: Arc<str>,
        fields: impl Iterator<Item = (Node<'t>, Node<'t>)>,
    ) -> Result<()> {
        self.around_all = Some(self.push_parent(path, fields, self.around_all)?);
        Ok(())
    }

    /// A parent and those around it, the nearest first, with their indices.
    fn lineage(&self, parent: Option<u32>) -> impl Iterator<Item = (u32, &Parent)> {
        let indices = std::iter::successors(parent, |&index| self.parents[index as usize].outer);
        indices.map(|index| (index, &self.parents[index as usize]))
    }

    /// A row as it was written, and what it takes from around it. `None` for a document's value that is no row.
    pub fn fields(&self, row: usize) -> Result<Option<Fields>> {
        let (row, mut tree) = (&self.rows[row], Tree::default());
        let Some(value) = tree.read(self.part(&row.bytes))?.next() else { return Ok(None) };
        let (parsed, pair) = (|text: &str| serde_json::from_str::<Value>(text).ok(), Pair::of(value));
        let Some(Value::Object(mut fields)) = parsed(pair.as_ref().map_or(value, |pair| pair.configuration).text)
        else {
            return Ok(None);
        };
        let mut add = |name: String, text: &str| _ = fields.entry(name).or_insert(parsed(text).unwrap_or_default());
        pair.iter().flat_map(timings).for_each(|(name, value)| add(name.to_owned(), value.text));
        if !row.key.is_empty() {
            add(KEY.to_owned(), self.part(&row.key));
        }
        for (_, parent) in self.lineage(row.parent.checked_sub(1)) {
            for [key, value] in &parent.fields {
                add(format!("{}{}", parent.path, unquoted(self.part(key))), self.part(value));
            }
        }
        Ok(Some(fields))
    }
}

pub(in crate::read) fn no_rows() -> Error {
    Error::data("the file holds no rows").with_remedy("Give it an array with an object for each run.")
}

/// Why a line is no row of JSON Lines.
fn refusal_of(line: &str) -> Option<Error> {
    let error = match serde_json::from_str::<IgnoredAny>(line) {
        Ok(_) if line.starts_with('{') => return None,
        Ok(_) => Error::data("the line is not a JSON object"),
        Err(cause) => {
            let what = if cause.is_eof() { "is cut short" } else { "is not a JSON object" };
            Error::data(format!("the line {what}: {}", json_reason(&cause))).at_column(cause.column().max(1), None)
        }
    };
    Some(error.with_remedy("JSON Lines has one whole object on each line. Correct or remove this one."))
}

/// The fields that the second of a pair stands for.
fn timings<'t>(pair: &Pair<'t>) -> impl Iterator<Item = (&'static str, Node<'t>)> + use<'t> {
    pair.time().map(|time| (TIME, time)).into_iter().chain(pair.times.is_array().then_some((TIMES, pair.times)))
}
