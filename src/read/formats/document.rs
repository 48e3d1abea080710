//! A JSON document, which may have been cut short, and the rows at each of its places.

use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::allowance::Allowance;
use super::decode::too_large;
use super::json::{Json, content, is_cut_short};
use super::objects::Objects;
use super::places::{self, Place};
use super::shapes::Pair;
use super::tree::{Node, Tree, Values, up_to_last_mark};
use crate::error::{Error, Result, json_reason};
use crate::limits;
use crate::read::lines::range_in;

/// The path of the document itself.
pub(in crate::read) const ROOT: &str = ".";
/// Rows inherit an array or an object of up to this many bytes. A larger one is other data, and describes no run.
const MOST_INHERITED_BYTES: usize = 16 << 10;
/// About what it takes to keep an object that lies around rows.
const PARENT_BYTES: usize = 64;

#[derive(Debug)]
pub(in crate::read) struct Document {
    text: Arc<String>,
    /// The bytes of its values, without the comments around them, or what a cut left of the last.
    values: Range<usize>,
    tree: Tree,
    /// Each place's keys, joined by points; the likeliest first.
    pub places: Vec<String>,
    /// What else is known of each.
    pub details: Vec<Place>,
    /// Whether it is also JSON Lines of one row.
    pub is_one_line: bool,
    /// If it was cut short, the error for when that leaves no rows to trust.
    pub cut: Option<Error>,
}

impl Document {
    pub fn new(json: Json, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() as u64 > limits::STREAM_BYTES {
            return Err(too_large("the JSON document", limits::STREAM_BYTES));
        }
        let text = Arc::new(json.prepared(bytes)?);
        let lines = || content(text.as_bytes()).map(|line| range_in(text.as_bytes(), line));
        let mut values = lines().next().zip(lines().next_back()).map_or(0..0, |(first, last)| first.start..last.end);
        let refusal = |what: &str, cause: &serde_json::Error| {
            Error::data(format!("the JSON {what}: {}", json_reason(cause)))
                .at_line((text[..values.start].matches('\n').count() + cause.line()) as u64)
                .at_column(cause.column().max(1), None)
                .with_remedy(
                    "Correct it, or have its program write it again. JSON Lines has one whole object on each line.",
                )
        };
        let source = &text[values.clone()];
        let cut = match serde_json::Deserializer::from_str(source).into_iter::<IgnoredAny>().find_map(Result::err) {
            Some(cause) if is_cut_short(source) => Some(refusal("is cut short", &cause)),
            Some(cause) => return Err(refusal("is not valid", &cause)),
            None => None,
        };
        let (source, mut tree) = (if cut.is_some() { up_to_last_mark(source) } else { source }, Tree::default());
        let mut roots = tree.read(source)?;
        let details = match (roots.clone().next(), roots.clone().nth(1)) {
            (Some(root), None) => places::find(root)?,
            _ if roots.all(|root| is_row(root) || root.is_cut()) => Vec::new(),
            _ => {
                let cause = serde_json::from_str::<IgnoredAny>(source).expect_err("it is several values");
                return Err(refusal("is not valid", &cause));
            }
        };
        values.end = values.start + source.len();
        let name = |place: &Place| if place.keys.is_empty() { ROOT.to_owned() } else { place.keys.join(".") };
        let (places, is_one_line) = (details.iter().map(name).collect(), json == Json::OneLine);
        let document = Self { text, values, tree, places, details, is_one_line, cut };
        match &document.cut {
            Some(error) if document.places.is_empty() && !document.roots().any(is_row) => Err(error.clone()),
            _ => Ok(document),
        }
    }

    fn roots(&self) -> Values<'_> {
        self.tree.values(&self.text[self.values.clone()])
    }

    /// What each table that is made of it may cost.
    pub fn allowance(&self) -> Allowance {
        Allowance::for_text(&self.text)
    }

    /// The rows at a place, by its index. A cut counts as one more, which is no run.
    pub fn rows_at(&self, place: usize, allowance: &mut Allowance) -> Result<Objects> {
        let keys = &self.details[place].keys;
        let path = |depth: usize| keys[..depth].iter().map(|key| format!("{key}.")).collect::<String>().into();
        allowance.spend(keys.len() * self.places[place].len(), 0)?;
        let (objects, paths) = (Objects::new(self.text.clone(), true), (0..keys.len()).map(path).collect());
        let mut walk = Walk { keys, paths, objects, allowance, meets_cut: false };
        self.roots().try_for_each(|root| walk.visit(root, 0, Around::default()))?;
        match &self.cut {
            // The rows that were meant may be in the part that is lost.
            Some(error) if !walk.meets_cut => Err(error.clone()),
            _ => self.with_cut(walk.objects),
        }
    }

    /// The document as one row if it is an object, or as several if they follow one another, as `jq` prints them.
    pub fn as_rows(&self) -> Option<Result<Objects>> {
        let mut objects = Objects::new(self.text.clone(), !self.is_one_line);
        let mut rows = self.roots().filter(|&root| is_row(root)).peekable();
        rows.peek()?;
        Some(rows.try_for_each(|row| objects.push(row.text, None, None)).and_then(|()| self.with_cut(objects)))
    }

    fn with_cut(&self, mut objects: Objects) -> Result<Objects> {
        if self.cut.is_some() && !objects.ends_cut() {
            objects.push(&self.text[self.values.end..self.values.end], None, None)?;
        }
        Ok(objects)
    }
}

fn is_row(value: Node) -> bool {
    (value.is_object() && !value.is_cut()) || Pair::of(value).is_some()
}

/// Gathers the rows at one place.
struct Walk<'w> {
    keys: &'w [String],
    /// For each depth, the keys above it, each followed by a point.
    paths: Vec<Arc<str>>,
    objects: Objects,
    allowance: &'w mut Allowance,
    /// Whether the document ends among the rows, or in an array that holds them.
    meets_cut: bool,
}

/// What lies around a value.
#[derive(Clone, Copy, Default)]
struct Around {
    parent: Option<u32>,
    is_in_array: bool,
    /// Whether it is in an item that was cut short, and so may lack what tells its rows from the others.
    is_cut: bool,
}

impl Walk<'_> {
    /// `depth` is the number of keys that lead to `value`.
    fn visit(&mut self, value: Node, depth: usize, around: Around) -> Result<()> {
        let is_place = depth == self.keys.len();
        self.meets_cut |= value.is_cut() && (is_place || value.is_array());
        if is_place && Pair::of(value).is_some() {
            self.row(value, None, around)
        } else if value.is_array() {
            value.items().try_for_each(|item| {
                self.pass(item)?;
                let inside = Around { is_in_array: true, is_cut: around.is_cut || item.is_cut(), ..around };
                if is_place && !item.is_array() {
                    self.row(item, None, around)
                } else {
                    self.visit(item, depth, inside)
                }
            })
        } else if is_place {
            value.fields().try_for_each(|(key, field)| self.pass(key).and_then(|()| self.row(field, Some(key), around)))
        } else {
            self.visit_parent(value, depth, around)
        }
    }

    fn visit_parent(&mut self, object: Node, depth: usize, mut around: Around) -> Result<()> {
        object.items().try_for_each(|part| self.pass(part))?;
        let wanted = &self.keys[depth];
        let mut inner = object.fields().filter(|(key, field)| !field.is_scalar() && key.cell() == **wanted).peekable();
        if inner.peek().is_none() {
            return Ok(());
        }
        let is_inherited = |&(key, field): &(Node, Node)| {
            field.is_scalar() || (field.text.len() <= MOST_INHERITED_BYTES && !field.is_cut() && key.cell() != **wanted)
        };
        let (path, fields) = (self.paths[depth].clone(), object.fields().filter(is_inherited));
        self.allowance.spend(PARENT_BYTES, 0)?;
        if around.is_in_array {
            around.parent = Some(self.objects.push_parent(path, fields, around.parent)?);
        } else {
            self.objects.push_constants(path, fields)?;
        }
        inner.try_for_each(|(_, field)| self.visit(field, depth + 1, around))
    }

    fn row(&mut self, value: Node, key: Option<Node>, around: Around) -> Result<()> {
        let text = if around.is_cut || value.is_cut() { &value.text[..0] } else { value.text };
        self.objects.push(text, key.map(|key| key.text), around.parent)
    }

    /// Counts a step over a value.
    fn pass(&mut self, value: Node) -> Result<()> {
        self.allowance.spend(1 + if value.is_scalar() { value.text.len() } else { 0 }, 0)
    }
}
