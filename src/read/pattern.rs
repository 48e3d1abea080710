//! The regular expressions of `capture` and of a manifest's `[sections]`.

use std::cell::RefCell;

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};

use crate::model::expr::{Expr, Kind};
use crate::model::mistake::Mistake;
use crate::model::parse::parse_expression;

/// Bytes in a compiled pattern. The time that a search takes grows with it.
const COMPILED_BYTES: usize = 1 << 20;
const MOST_REMEMBERED: usize = 64;

thread_local! {
    /// A mapping is parsed again for each row that might be the header, and compiling costs far more than that.
    static REMEMBERED: RefCell<HashMap<String, Regex>> = RefCell::default();
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern(Regex);

impl Pattern {
    /// What to do about one that is refused.
    pub const REMEDY: &str = "Put `\\` before a bracket that is meant as text.";

    /// The error says what is wrong, in a few words.
    pub fn new(source: &str) -> Result<Self, String> {
        REMEMBERED.with_borrow_mut(|remembered| {
            if let Some(regex) = remembered.get(source) {
                return Ok(Self(regex.clone()));
            }
            let regex = RegexBuilder::new(source).size_limit(COMPILED_BYTES).build().map_err(|cause| {
                let cause = cause.to_string();
                let reason = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("this is no regular expression: {}", reason.trim_end_matches('.'))
            })?;
            if remembered.len() == MOST_REMEMBERED {
                remembered.clear();
            }
            remembered.insert(source.to_owned(), regex.clone());
            Ok(Self(regex))
        })
    }

    /// The first group that took part in the first match, or all of the match if the pattern has no group.
    pub fn captured<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let found = match self.0.captures_len() {
            1 => self.0.find(text),
            _ => self.0.captures(text)?.iter().skip(1).flatten().next(),
        };
        found.map(|found| found.as_bytes().trim_ascii())
    }
}

/// Parses a mapping or a filter, and checks its regular expressions.
pub(super) fn parse_mapping(source: &str) -> Result<Expr, Mistake> {
    let expr = parse_expression(source)?;
    for node in expr.nodes() {
        if let Kind::Capture(_, pattern, at) = &node.kind {
            Pattern::new(pattern).map_err(|reason| Mistake::new(*at, reason, Pattern::REMEDY))?;
        }
    }
    Ok(expr)
}
