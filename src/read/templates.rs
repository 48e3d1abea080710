//! Adds a manifest's `[templates]` to a table: what is left of a run's name or command without the values that were swept.

use foldhash::HashMap;

use super::cells::Cells;
use super::header::Header;
use super::layout_keys::Template;
use super::manifest::Manifest;
use super::number::Numbers;
use super::pattern::Pattern;
use super::table::Table;
use crate::error::{Error, Result};
use crate::text;

/// A value such as `1` may be in a command several times, and each may or may not be where it was put. At most this many
/// readings of one command are tried.
const MOST_READINGS: usize = 64;
/// The values that are looked for, and the letters of a name that stands for one. They bound the work on each byte of text.
const MOST_VALUES: usize = 32;
const NAME_LETTERS: usize = 32;

impl Table {
    /// The same rows with one more column. `None` for a table that has that column, or lacks the text to make it of.
    pub(super) fn with_template(&self, name: &str, template: &Template, manifest: &Manifest) -> Result<Option<Self>> {
        let source = |header: &Header| template.of.iter().find_map(|of| header.find(of).ok().flatten());
        let found = self.headers(manifest)?.flatten().find_map(|header| Some((source(&header)?, header)));
        let Some((source, header)) = found.filter(|(_, header)| !header.has(name)) else { return Ok(None) };
        let all = Vec::from_iter(0..header.names.len());
        self.load(&header, all.iter().copied())?;
        let numbers = Numbers::infer(self, &header, &all);
        let (rows, maker) = (self.listed_rows(&header, numbers)?, Maker::new(template, &header, source)?);
        let (mut shared, mut reader) = (HashMap::<u64, usize>::default(), self.row_reader(&header));
        for &(position, _) in rows.iter().filter(|(_, reason)| reason.is_none()) {
            maker.readings(reader.at(position)).iter().for_each(|text| *shared.entry(hash(text)).or_default() += 1);
        }
        // The true one is in every row of its command, and any other only where the values happen to fit.
        let likeliest =
            |cells: Cells| Ok(maker.readings(cells).into_iter().min_by_key(|text| usize::MAX - shared[&hash(text)]));
        self.widened((header.clone(), numbers), &rows, &[name], likeliest).map(Some)
    }
}

fn hash(text: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text)
}

struct Maker {
    source: usize,
    without: Option<Pattern>,
    /// The columns whose values were put into the text, each with what stands for it.
    values: Vec<(usize, String)>,
}

impl Maker {
    fn new(template: &Template, header: &Header, source: usize) -> Result<Self> {
        let without = template.without.as_deref().map(Pattern::new).transpose().map_err(Error::usage)?;
        let value = |(column, name): (usize, &String)| {
            let start =
                template.values.as_deref().filter(|start| text::squash(name).starts_with(&text::squash(start)))?;
            let own =
                name.get(start.len()..).and_then(|rest| rest.split_once(['.', '_'])).map_or(&**name, |(_, own)| own);
            (column != source).then(|| (column, format!("{{{own:.NAME_LETTERS$}}}")))
        };
        let mut values: Vec<_> = header.names.iter().enumerate().filter_map(value).collect();
        values.sort_by(|a, b| a.1.cmp(&b.1));
        values.truncate(MOST_VALUES);
        Ok(Self { source, without, values })
    }

    /// The templates that would give a row's text, that with most values taken out first.
    fn readings(&self, cells: Cells) -> Vec<Vec<u8>> {
        let mut text = cells.get(self.source).bytes().into_owned();
        if let Some(part) = self.without.as_ref().and_then(|pattern| pattern.captured(&text)) {
            text.drain(super::lines::range_in(&text, part));
        }
        let values = self.values.iter().map(|(column, mark)| (cells.get(*column).bytes(), mark));
        let values: Vec<_> = values.filter(|(value, _)| !value.is_empty()).collect();
        let (mut readings, mut pending) = (Vec::new(), vec![(Vec::new(), &text[..])]);
        while let Some((mut done, mut rest)) = pending.pop().filter(|_| readings.len() < MOST_READINGS) {
            while !rest.is_empty() {
                let mut here = values.iter().filter(|(value, _)| rest.starts_with(value));
                let Some((value, mark)) = here.next() else {
                    done.push(rest[0]);
                    rest = &rest[1..];
                    continue;
                };
                let others = here.map(|(value, mark)| (mark.as_bytes(), value.len()));
                for (part, length) in [(&rest[..1], 1)].into_iter().chain(others) {
                    if readings.len() + pending.len() < MOST_READINGS {
                        pending.push(([&done, part].concat(), &rest[length..]));
                    }
                }
                done.extend(mark.bytes());
                rest = &rest[value.len()..];
            }
            readings.push(done);
        }
        readings
    }
}
