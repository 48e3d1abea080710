//! Turns any text into an identifier or a comment.

use foldhash::HashSet;

/// The ASCII letters and digits of a name, in runs.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// `Tile MACs [k]` as `tile_macs_k`.
pub(super) fn snake(name: &str) -> String {
    let joined = words(name).collect::<Vec<_>>().join("_").to_ascii_lowercase();
    if joined.starts_with(|c: char| c.is_ascii_alphabetic()) { joined } else { format!("x{joined}") }
}

/// `row-major` as `RowMajor`.
pub(super) fn camel(name: &str) -> String {
    let joined: String = words(name).map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    if joined.starts_with(|c: char| c.is_ascii_alphabetic()) { joined } else { format!("V{joined}") }
}

/// Hands out identifiers that differ from each other and from a language's own.
pub(super) struct Scope(HashSet<String>);

impl Scope {
    /// `reserved` is separated by white space.
    pub fn new(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(str::to_owned).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// `wanted` if it is free, and otherwise `wanted_`, `wanted_2` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        self.first_free([wanted.to_owned(), format!("{wanted}_")].into_iter().chain(numbered))
    }

    /// The same without underscores, for a type or a variant.
    pub fn claim_camel(&mut self, wanted: &str) -> String {
        self.first_free(std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}{number}"))))
    }

    fn first_free(&mut self, mut offers: impl Iterator<Item = String>) -> String {
        offers.find(|offer| self.0.insert(offer.clone())).expect("the offers never end")
    }
}

/// Text on one line, with nothing in it that could end a comment or reorder what a reader sees.
pub(super) fn comment(text: &str) -> String {
    let mut safe = String::new();
    for c in text.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        // C would read these pairs as the end of a comment, a nested one, or a trigraph.
        if matches!((safe.chars().next_back(), c), (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')) {
            safe.push(' ');
        }
        if c.is_ascii_graphic() { safe.push(c) } else { safe.extend(c.escape_debug()) }
    }
    safe
}

/// The parts that there are, as one comment.
pub(super) fn remark(parts: impl IntoIterator<Item = Option<String>>) -> String {
    comment(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

/// The model's own name for something, where the identifier does not show it.
pub(super) fn original(name: &str, identifier: &str) -> Option<String> {
    (!identifier.trim_end_matches('_').eq_ignore_ascii_case(name)).then(|| format!("`{name}`"))
}
