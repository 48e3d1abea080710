//! The places in a JSON document that may hold runs: an array of objects, or an object whose values are.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;

use super::shapes::NamedValue;
use super::tree::Node;
use crate::error::Result;
use crate::{limits, memory};

/// The likeliest places that are kept, as where every run holds one under its own key.
const MOST_KEPT: usize = 1000;

/// Where its path leads through an array, a place has the rows under all the items.
#[derive(Debug)]
pub(in crate::read) struct Place {
    /// From the top, without the arrays on the way.
    pub keys: Vec<String>,
    pub kind: Kind,
}

/// The likelier to hold runs come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::read) enum Kind {
    Array,
    /// An object whose values are mostly objects.
    Entries,
    /// An array of names and values inside an item of another array, whose fields they are likely to be.
    NamedValues,
    /// An object around only one.
    Wrapper,
}

impl Place {
    /// Whether it lies in the rows of `other`.
    pub fn is_inside(&self, other: &Self) -> bool {
        self.keys.len() > other.keys.len() && self.keys.starts_with(&other.keys)
    }
}

/// A path in the document, as one key more than another.
struct Path<'t> {
    outer: usize,
    key: Cow<'t, str>,
    depth: usize,
    bytes: usize,
    rows: usize,
    kind: Kind,
}

struct Search<'t> {
    /// The document's own comes first.
    paths: Vec<Path<'t>>,
    indices: HashMap<(usize, Cow<'t, str>), usize>,
}

/// The places at or under `root`, the likeliest first.
pub(super) fn find(root: Node) -> Result<Vec<Place>> {
    let top = Path { outer: 0, key: "".into(), depth: 0, bytes: 0, rows: 0, kind: Kind::Wrapper };
    let mut search = Search { paths: vec![top], indices: HashMap::default() };
    search.visit(root, 0, false)?;
    let paths = search.paths;
    let mut found: Vec<_> = paths.iter().filter(|path| path.rows > 0).collect();
    // Of wrappers the innermost is the likeliest, and of others the outermost.
    found.sort_by_key(|path| {
        let depth = if path.kind == Kind::Wrapper { -(path.depth as isize) } else { path.depth as isize };
        (path.kind.max(Kind::Entries), Reverse(path.rows), depth)
    });
    // Their names share the limit on a line, since each repeats the keys above it.
    let mut bytes_left = limits::LINE_BYTES;
    found.retain(|path| bytes_left.checked_sub(path.bytes).map(|left| bytes_left = left).is_some());
    let place = |path: &Path| {
        let lineage = std::iter::successors(Some(path), |inner| Some(&paths[inner.outer])).take(path.depth);
        let mut keys: Vec<_> = lineage.map(|path| path.key.to_string()).collect();
        keys.reverse();
        Place { keys, kind: path.kind }
    };
    Ok(found.into_iter().take(MOST_KEPT).map(place).collect())
}

impl<'t> Search<'t> {
    fn visit(&mut self, value: Node<'t>, path: usize, is_in_array: bool) -> Result<()> {
        if value.is_array() {
            let kind = if is_in_array && NamedValue::fill(value) { Kind::NamedValues } else { Kind::Array };
            self.count(path, value.items().filter(|&item| is_whole_object(item)).count(), kind);
            // An item has no path of its own, so only its fields are places.
            return value.items().filter(|item| item.is_nested()).try_for_each(|item| match item.is_array() {
                true => self.visit(item, path, true),
                false => self.visit_fields(item, path, true),
            });
        }
        let objects = value.fields().filter(|&(_, field)| is_whole_object(field)).count();
        if 2 * objects > value.fields().filter(|(_, field)| !field.is_cut()).count() {
            self.count(path, objects, if objects == 1 { Kind::Wrapper } else { Kind::Entries });
        }
        self.visit_fields(value, path, is_in_array)
    }

    fn visit_fields(&mut self, object: Node<'t>, outer: usize, is_in_array: bool) -> Result<()> {
        for (key, field) in object.fields().filter(|(_, field)| field.is_nested()) {
            let (key, next) = (key.cell(), self.paths.len());
            memory::reserve(&mut self.paths, 1)?;
            memory::fallibly(|| self.indices.try_reserve(1)).map_err(|_| memory::exhausted())?;
            let path = *self.indices.entry((outer, key.clone())).or_insert(next);
            if path == next {
                let (depth, bytes) = (self.paths[outer].depth + 1, self.paths[outer].bytes + key.len() + 1);
                self.paths.push(Path { outer, key, depth, bytes, rows: 0, kind: Kind::Wrapper });
            }
            self.visit(field, path, is_in_array)?;
        }
        Ok(())
    }

    fn count(&mut self, path: usize, rows: usize, kind: Kind) {
        let path = &mut self.paths[path];
        if rows > 0 {
            (path.rows, path.kind) = (path.rows + rows, path.kind.min(kind));
        }
    }
}

fn is_whole_object(value: Node) -> bool {
    value.is_object() && !value.is_cut()
}
