//! A JSON document, and the places in it that may hold runs: an array of objects, or an object whose values are.
//!
//! It is walked as raw text, so that no tree of it is ever in memory.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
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
        find_places(root, "", &mut counts)?;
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
fn find_places(value: &RawValue, path: &str, counts: &mut IndexMap<String, usize>) -> Result<()> {
    if !holds_objects(value) || (counts.len() >= MOST_FOUND && !counts.contains_key(path)) {
        return Ok(());
    }
    let (mut objects, mut all, mut is_nested) = (0, 0, false);
    each_child(value, |(_, child)| {
        (objects, all) = (objects + usize::from(is_object(child)), all + 1);
        is_nested |= holds_objects(child);
        Ok(())
    })?;
    let is_place = if is_object(value) { 2 * objects > all } else { objects > 0 };
    if is_place {
        *counts.entry(path.to_owned()).or_default() += objects;
    }
    if !is_nested {
        return Ok(());
    }
    each_child(value, |child| match child {
        (Some(key), field) => find_places(field, &joined(path, key), counts),
        // An array's item has no path of its own, so only its fields are places.
        (None, item) if is_object(item) => each_child(item, |(key, field)| {
            key.filter(|_| holds_objects(field)).map_or(Ok(()), |key| find_places(field, &joined(path, key), counts))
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
    each_child(value, |(key, child)| match key {
        None if child.get().starts_with('[') => collect(child, path, target, around, objects),
        _ if path == target => objects.push(child.get().as_bytes(), key.map(|key| key.get().as_bytes()), around),
        Some(key) if leads_on(&joined(path, key)) => collect(child, &joined(path, key), target, around, objects),
        None if is_object(child) => collect(child, path, target, &with_scalars_of(child, path, around)?, objects),
        _ => Ok(()),
    })
}

/// What sets one item of an array apart from the others also sets apart the runs under it.
fn with_scalars_of(item: &RawValue, path: &str, around: &Fields) -> Result<Fields> {
    let mut fields = around.clone();
    each_child(item, |(key, field)| {
        if let Some(key) = key.filter(|_| is_scalar(field) && fields.len() <= limits::COLUMNS) {
            fields.insert(joined(path, key), serde_json::from_str(field.get()).unwrap_or_default());
        }
        Ok(())
    })?;
    Ok(fields)
}

/// Visits the children of an array or object that is known to be valid.
fn each_child<'d>(value: &'d RawValue, visit: impl FnMut(Child<'d>) -> Result<()>) -> Result<()> {
    let mut fault = None;
    let walked = serde_json::Deserializer::from_str(value.get()).deserialize_any(Children { visit, fault: &mut fault });
    walked.map_err(|cause| {
        fault.unwrap_or_else(|| {
            Error::data(format!("the JSON is not valid: {}", json_reason(&cause))).with_remedy("Correct it.")
        })
    })
}

struct Children<'f, F> {
    visit: F,
    /// The visitor's own error, which serde cannot carry.
    fault: &'f mut Option<Error>,
}

impl<'d, F: FnMut(Child<'d>) -> Result<()>> Children<'_, F> {
    fn child<E: serde::de::Error>(&mut self, child: Child<'d>) -> Result<(), E> {
        *self.fault = (self.visit)(child).err();
        if self.fault.is_some() { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'d, F: FnMut(Child<'d>) -> Result<()>> Visitor<'d> for Children<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'d>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.child((None, item))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'d>>(mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some((key, value)) = fields.next_entry()? {
            self.child((Some(key), value))?;
        }
        Ok(())
    }
}
