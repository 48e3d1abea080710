//! Columns that a log gives once, in the title above a run of rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::delimited::Delimited;
use super::lines::range_in;
use super::pattern::Pattern;
use crate::error::{Error, Result};

/// One of a manifest's `[sections]`, found in a table.
#[derive(Clone, Debug)]
pub(super) struct Section {
    pub name: String,
    /// Where each title starts, and the bytes of its value.
    titles: Arc<[(u32, Range<usize>)]>,
}

pub(super) fn pattern(name: &str, source: &str) -> Result<Pattern> {
    Pattern::new(source)
        .map_err(|reason| Error::usage(format!("in the section `{name}`, {reason}")).with_remedy(Pattern::REMEDY))
}

impl Section {
    /// Those of the `declared` ones that have a title in the text.
    pub fn all_in(table: &Delimited, declared: &BTreeMap<String, String>) -> Result<Vec<Self>> {
        let mut sections = Vec::new();
        for (name, source) in declared {
            let pattern = pattern(name, source)?;
            let title = |&start: &u32| {
                let value = pattern.captured(table.line_from(start as usize))?;
                Some((start, range_in(&table.text, value)))
            };
            let titles: Arc<[_]> = table.line_starts.iter().filter_map(title).collect();
            sections.extend((!titles.is_empty()).then(|| Self { name: name.clone(), titles }));
        }
        Ok(sections)
    }

    /// The value of the last title at or above `offset`, which is empty if there is none.
    pub fn value_at<'t>(&self, text: &'t [u8], offset: u32) -> &'t [u8] {
        let above = &self.titles[..self.titles.partition_point(|(start, _)| *start <= offset)];
        above.last().map_or(&[], |(_, value)| &text[value.clone()])
    }

    pub fn values<'t>(&'t self, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        self.titles.iter().map(|(_, value)| &text[value.clone()])
    }

    pub fn has_title_at(&self, offset: u32) -> bool {
        self.titles.binary_search_by_key(&offset, |(start, _)| *start).is_ok()
    }
}
