//! Walks JSON text that is known to be valid, or to be the start of valid text.
//!
//! One pass notes where each array and object ends. A walk then steps over any of them at once, so that it reads each byte
//! once however deep the nesting is, and copies none.

use std::borrow::Cow;

use crate::error::Result;
use crate::memory;

/// The arrays and objects of some text, in the order that they open.
#[derive(Debug, Default)]
pub(super) struct Tree {
    brackets: Vec<Bracket>,
    /// The index and offset of each that is still open, kept here to spare each row an allocation.
    open: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
struct Bracket {
    bytes: u32,
    /// How many others it holds, at any depth.
    nested: u32,
    is_closed: bool,
}

/// One value.
#[derive(Clone, Copy)]
pub(super) struct Node<'t> {
    pub text: &'t str,
    /// Its own, if it is an array or an object, and then those inside it.
    brackets: &'t [Bracket],
}

impl Tree {
    /// Forgets any other text, and gives the values that follow one another in this one.
    pub fn read<'t>(&'t mut self, text: &'t str) -> Result<Values<'t>> {
        let Self { brackets, open } = self;
        brackets.clear();
        let close = |brackets: &mut Vec<Bracket>, (index, start): (usize, usize), end: usize, is_closed| {
            brackets[index] =
                Bracket { bytes: (end - start) as u32, nested: (brackets.len() - index - 1) as u32, is_closed };
        };
        open.clear();
        for (at, mark) in marks(text) {
            if matches!(mark, b'[' | b'{') {
                open.push((brackets.len(), at));
                memory::reserve(brackets, 1)?;
                brackets.push(Bracket { bytes: 0, nested: 0, is_closed: false });
            } else if mark != b','
                && let Some(opened) = open.pop()
            {
                close(brackets, opened, at + 1, true);
            }
        }
        open.iter().for_each(|&opened| close(brackets, opened, text.len(), false));
        Ok(self.values(text))
    }

    /// The values of the text that it last read.
    pub fn values<'t>(&'t self, text: &'t str) -> Values<'t> {
        Values { rest: text, brackets: &self.brackets }
    }
}

/// The brackets and commas that are in no string, with their offsets.
fn marks(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let byte = bytes[at];
            at += if byte == b'"' { string_length(&bytes[at..]) } else { 1 };
            if matches!(byte, b'[' | b'{' | b']' | b'}' | b',') {
                return Some((at - 1, byte));
            }
        }
        None
    })
}

/// Text that was cut short, without its last key, string or number, which may be only a part of one.
pub(super) fn up_to_last_mark(text: &str) -> &str {
    &text[..marks(text).last().map_or(0, |(at, _)| at + 1)]
}

/// Of the string that starts `bytes`, with its quotes.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() && bytes[at] != b'"' {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    bytes.len().min(at + 1)
}

/// The items of an array, or the keys and values of an object in turn.
#[derive(Clone)]
pub(super) struct Values<'t> {
    rest: &'t str,
    brackets: &'t [Bracket],
}

impl<'t> Iterator for Values<'t> {
    type Item = Node<'t>;

    fn next(&mut self) -> Option<Node<'t>> {
        let is_between = |byte: &u8| matches!(byte, b',' | b':' | b' ' | b'\t' | b'\n' | b'\r');
        let rest = &self.rest[self.rest.as_bytes().iter().position(|byte| !is_between(byte))?..];
        let (bytes, brackets) = match rest.as_bytes() {
            [b'[' | b'{', ..] => (self.brackets[0].bytes as usize, self.brackets[0].nested as usize + 1),
            string @ [b'"', ..] => (string_length(string), 0),
            word => (word.iter().position(is_between).unwrap_or(word.len()), 0),
        };
        let node = Node { text: &rest[..bytes], brackets: &self.brackets[..brackets] };
        *self = Self { rest: &rest[bytes..], brackets: &self.brackets[brackets..] };
        Some(node)
    }
}

impl<'t> Node<'t> {
    pub fn is_object(self) -> bool {
        self.text.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.text.starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.text.starts_with('"')
    }

    pub fn is_scalar(self) -> bool {
        self.brackets.is_empty()
    }

    /// Whether it holds any array or object.
    pub fn is_nested(self) -> bool {
        self.brackets.len() > 1
    }

    /// Whether the text ends before it does.
    pub fn is_cut(self) -> bool {
        self.brackets.first().is_some_and(|own| !own.is_closed)
    }

    /// An array's items; none for a scalar.
    pub fn items(self) -> Values<'t> {
        match self.brackets {
            [] => Values { rest: "", brackets: &[] },
            [own, brackets @ ..] => {
                Values { rest: &self.text[1..self.text.len() - usize::from(own.is_closed)], brackets }
            }
        }
    }

    /// An object's keys, each with its value.
    pub fn fields(self) -> impl Iterator<Item = (Self, Self)> {
        let mut parts = self.items();
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    /// A scalar as a table's cell: a string's own text, a number's own digits, and nothing for `null`.
    pub fn cell(self) -> Cow<'t, str> {
        if self.text == "null" { "".into() } else { unquoted(self.text) }
    }

    /// Appends its JSON, with no spaces.
    pub fn write_compact(self, out: &mut String) {
        if self.is_scalar() {
            return out.push_str(self.text);
        }
        out.push_str(&self.text[..1]);
        for (index, part) in self.items().enumerate() {
            if index > 0 {
                out.push(if self.is_object() && index % 2 == 1 { ':' } else { ',' });
            }
            part.write_compact(out);
        }
        out.push(if self.is_object() { '}' } else { ']' });
    }
}

/// What a string stands for, or any other scalar as it is.
pub(super) fn unquoted(scalar: &str) -> Cow<'_, str> {
    let Some(inner) = scalar.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return scalar.into() };
    if !inner.as_bytes().contains(&b'\\') {
        return inner.into();
    }
    // Half of a surrogate pair is no text, and keeps its escape.
    serde_json::from_str::<String>(scalar).map_or(inner.into(), Cow::Owned)
}
