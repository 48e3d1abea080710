//! A JSON document, and the places in it that may hold runs: an array of objects, or an object whose values are.
//!
//! It is walked as raw text, so that no tree of it is ever in memory.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::decode::too_large;
use super::json::{Json, content};
use super::objects::{Fields, Objects};
use crate::error::{Error, Result, json_reason};
use crate::limits;
use crate::read::lines::range_in;

/// The path of the document itself.
pub(in crate::read) const ROOT: &str = ".";
/// The search for places stops at this many, as where every run holds one under its own key.
const MOST_FOUND: usize = 1000;

#[derive(Debug)]
pub(in crate::read) struct Document {
    text: Arc<String>,
    /// The bytes of the value, without the comments around it.
    value: std::ops::Range<usize>,
    /// Each place's keys, joined by points; the one with most objects first.
    pub places: Vec<String>,
    /// Whether it is also JSON Lines of one row.
    pub is_one_line: bool,
}

/// An item of an array or a field of an object, with the field's key in its quotes.
type Child<'d> = (Option<&'d RawValue>, &'d RawValue);

impl Document {
    pub fn new(json: Json, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() as u64 > limits::STREAM_BYTES {
            return Err(too_large("the JSON document", limits::STREAM_BYTES));
        }
        let text = Arc::new(json.prepared(bytes)?);
        let lines = || content(text.as_bytes()).map(|line| range_in(text.as_bytes(), line));
        let value = lines().next().zip(lines().next_back()).map_or(0..0, |(first, last)| first.start..last.end);
        let mut document = Self { text, value, places: Vec::new(), is_one_line: json == Json::OneLine };
        let root = match document.root() {
            Err(_) if document.sequence().is_some() => return Ok(document),
            root => root?,
        };
        let mut counts = IndexMap::new();
        find_places(root, "", &mut counts);
        // Of equals the deepest comes first, since the others are likely to be wrappers around it.
        counts.sort_by_cached_key(|path, &count| std::cmp::Reverse((count, path.matches('.').count())));
        document.places = counts.into_keys().map(|path| if path.is_empty() { ROOT.to_owned() } else { path }).collect();
        Ok(document)
    }

    fn root(&self) -> Result<&RawValue> {
        serde_json::from_str(&self.text[self.value.clone()]).map_err(|cause| {
            let what = if cause.is_eof() { "is cut short" } else { "is not valid" };
            let lines_above = self.text[..self.value.start].matches('\n').count();
            Error::data(format!("the JSON {what}: {}", json_reason(&cause)))
                .at_line((lines_above + cause.line()) as u64)
                .at_column(cause.column().max(1), None)
                .with_remedy(
                    "Correct it, or have its program write it again. JSON Lines has one whole object on each line.",
                )
        })
    }

    /// Its objects, if it is several of them one after another, as `jq` prints them.
    fn sequence(&self) -> Option<Vec<&RawValue>> {
        let values = serde_json::Deserializer::from_str(&self.text[self.value.clone()]).into_iter::<&RawValue>();
        values.map(|value| value.ok().filter(|value| is_object(value))).collect()
    }

    /// The rows at a path. Where that leads through an array, they are those under all its items.
    pub fn rows_at(&self, path: &str) -> Result<Objects> {
        let mut objects = Objects::new(self.text.clone(), true);
        collect(self.root()?, "", if path == ROOT { "" } else { path }, &Fields::new(), &mut objects)?;
        Ok(objects)
    }

    /// The document as one row if it is an object, or as several if it is a sequence of them.
    pub fn as_rows(&self) -> Option<Result<Objects>> {
        let (values, mut objects) = (self.sequence()?, Objects::new(self.text.clone(), !self.is_one_line));
        let pushed = values.iter().try_for_each(|value| objects.push(value.get().as_bytes(), None, &Fields::new()));
        Some(pushed.map(|()| objects))
    }
}

fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

fn is_scalar(value: &RawValue) -> bool {
    !value.get().starts_with(['{', '['])
}

fn holds_objects(value: &RawValue) -> bool {
    !is_scalar(value) && value.get()[1..].contains('{')
}

fn joined(path: &str, key: &RawValue) -> String {
    let key: String = serde_json::from_str(key.get()).unwrap_or_default();
    if path.is_empty() { key } else { format!("{path}.{key}") }
}

/// Counts the objects of each place at or under `value`.
fn find_places(value: &RawValue, path: &str, counts: &mut IndexMap<String, usize>) {
    if !holds_objects(value) || (counts.len() >= MOST_FOUND && !counts.contains_key(path)) {
        return;
    }
    let (mut objects, mut all, mut is_nested) = (0, 0, false);
    for (_, child) in children(value) {
        (objects, all) = (objects + usize::from(is_object(child)), all + 1);
        is_nested |= holds_objects(child);
    }
    let is_place = if is_object(value) { 2 * objects > all } else { objects > 0 };
    if is_place {
        *counts.entry(path.to_owned()).or_default() += objects;
    }
    if !is_nested {
        return;
    }
    children(value).for_each(|child| match child {
        (Some(key), field) => find_places(field, &joined(path, key), counts),
        // An array's item has no path of its own, so only its fields are places.
        (None, item) if is_object(item) => children(item).for_each(|(key, field)| {
            if let Some(key) = key.filter(|_| holds_objects(field)) {
                find_places(field, &joined(path, key), counts);
            }
        }),
        (None, item) => find_places(item, path, counts),
    })
}

/// Adds the rows at `target` that lie at or under `value`.
fn collect(value: &RawValue, path: &str, target: &str, around: &Fields, objects: &mut Objects) -> Result<()> {
    let leads_on = |path: &str| target.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    if is_scalar(value) {
        return Ok(());
    }
    children(value).try_for_each(|(key, child)| match key {
        None if child.get().starts_with('[') => collect(child, path, target, around, objects),
        _ if path == target => objects.push(child.get().as_bytes(), key.map(|key| key.get().as_bytes()), around),
        Some(key) if leads_on(&joined(path, key)) => collect(child, &joined(path, key), target, around, objects),
        None if is_object(child) => collect(child, path, target, &with_scalars_of(child, path, around), objects),
        _ => Ok(()),
    })
}

/// What sets one item of an array apart from the others also sets apart the runs under it.
fn with_scalars_of(item: &RawValue, path: &str, around: &Fields) -> Fields {
    let mut fields = around.clone();
    for (key, field) in children(item) {
        if let Some(key) = key.filter(|_| is_scalar(field) && fields.len() <= limits::COLUMNS) {
            fields.insert(joined(path, key), serde_json::from_str(field.get()).unwrap_or_default());
        }
    }
    fields
}

/// The children of an array or object. A raw value is valid, so only spaces and separators lie between them.
fn children(value: &RawValue) -> impl Iterator<Item = Child<'_>> {
    let mut rest = &value.get()[1..value.get().len() - 1];
    let mut next = move || {
        rest = rest.trim_start_matches([',', ':', ' ', '\t', '\n', '\r']);
        if rest.is_empty() {
            return None;
        }
        let part = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()?;
        rest = &rest[part.get().len()..];
        Some(part)
    };
    std::iter::from_fn(move || Some((if is_object(value) { next() } else { None }, next()?)))
}
