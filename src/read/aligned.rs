//! The lines of a table whose columns are aligned with spaces.
//!
//! A row is split at every space. If that gives it more or fewer cells than the header has, it is split at two spaces
//! or a tab, so that `4.2 us` stays whole. A row with a gap is refused, since nothing shows which cell is missing.

use csv::ByteRecord;

use super::lines::range_in;
use super::number::{is_no_value, starts_with_number};
use super::units::Unit;

/// Stands for any run of spaces and tabs, where a delimiter is asked for.
pub(super) const SPACES: u8 = b' ';

/// Splits at every space.
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Splits only at a tab or at two spaces, so that `4.2 us` and `Metric Name` stay whole.
pub(super) fn phrases(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = line.trim_ascii();
    std::iter::from_fn(move || {
        let gap = rest.windows(2).position(|pair| pair[0] == b'\t' || pair == b"  ").unwrap_or(rest.len());
        let (phrase, after) = rest.split_at(gap);
        rest = after.trim_ascii_start();
        (!phrase.is_empty()).then(|| phrase.trim_ascii_end())
    })
}

/// Splits at every space but that between a date and its time of day.
fn stamped(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let has_digits_between = |word: &[u8], marks: &[u8], least: usize| {
        word.first().is_some_and(u8::is_ascii_digit) && word.iter().filter(|byte| marks.contains(byte)).count() >= least
    };
    let mut words = words(line).peekable();
    std::iter::from_fn(move || {
        let word = words.next()?;
        let time = words.next_if(|next| has_digits_between(word, b"-/.", 2) && has_digits_between(next, b":", 1));
        Some(time.map_or(word, |time| &line[range_in(line, word).start..range_in(line, time).end]))
    })
}

/// How a table's first run is spaced, which the other rows are held to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Spacing {
    /// Single spaces part some cells.
    #[default]
    Tight,
    /// Two spaces part all its cells, of which the last starts at this byte.
    Padded { last_cell: usize },
    /// A cell holds a space.
    Phrases,
    /// Only a date and its time of day do.
    Stamped,
}

impl Spacing {
    /// `None` unless the line has `width` cells.
    pub fn of(line: &[u8], width: usize) -> Option<Self> {
        let last_cell = line.trim_ascii_end().len() - words(line).last()?.len();
        match (words(line).count() == width, phrases(line).count() == width) {
            (true, true) => Some(Self::Padded { last_cell }),
            (true, false) => Some(Self::Tight),
            (false, _) if stamped(line).count() == width => Some(Self::Stamped),
            (false, fits) => fits.then_some(Self::Phrases),
        }
    }

    /// Fills `record` with a line's words, or with its phrases. A short row such as `conv 3  8000` must not pass for a
    /// whole one by its number of words.
    pub fn split(self, line: &[u8], width: usize, record: &mut ByteRecord) {
        record.clear();
        if self == Self::Stamped {
            record.extend(stamped(line))
        } else {
            record.extend(words(line))
        }
        let is_by_phrases = match self {
            _ if record.len() != width => phrases(line).count() == width,
            Self::Tight | Self::Stamped => false,
            Self::Padded { last_cell } => line.trim_ascii_end().len() <= last_cell && has_gap(line),
            Self::Phrases => true,
        };
        if is_by_phrases {
            record.clear();
            record.extend(phrases(line));
        }
    }

    /// Whether a line is a rule, a line of units or a sentence, and no run.
    pub fn is_note(self, line: &[u8], record: &ByteRecord, width: usize) -> bool {
        let is_rule = line.iter().all(|byte| b"-=+_*| \t".contains(byte));
        let says_failed = || record.len() == width && record.iter().any(is_no_value);
        let has_only_words = !record.iter().any(starts_with_number) && !says_failed();
        let is_one_cell = !matches!(self, Self::Tight | Self::Stamped)
            && words(line).count() != width
            && record.len() != width
            && !has_gap(line);
        is_rule || has_only_words || (is_one_cell && !starts_with_number(line.trim_ascii()))
    }
}

fn has_gap(line: &[u8]) -> bool {
    phrases(line).nth(1).is_some()
}

pub(super) fn is_comment(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"#")
}

/// Whether a line has a number outside a comment, as a table's first run does.
pub(super) fn may_be_run(line: &[u8]) -> bool {
    !is_comment(line) && words(line).any(starts_with_number)
}

/// A line without the marks that make it a comment.
pub(super) fn uncommented(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_start();
    &line[line.iter().take_while(|&&byte| byte == b'#').count()..]
}

/// The words of a line of units, such as `(B)  (us)`.
pub(super) fn units_in(line: &[u8]) -> Option<Vec<&[u8]>> {
    let units: Vec<_> = words(uncommented(line)).collect();
    let is_bracketed = |word: &&[u8]| matches!(word, [b'(', .., b')'] | [b'[', .., b']']);
    (units.iter().all(is_bracketed) && units.iter().any(|word| Unit::parse(word).is_some())).then_some(units)
}
