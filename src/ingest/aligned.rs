//! The lines of a table whose columns are aligned with spaces.

use csv::ByteRecord;

use super::number::{is_no_value, starts_with_number};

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

/// Fills `record` with a line's words, or with its phrases if only those are as many as the header has.
pub(super) fn split(line: &[u8], width: usize, record: &mut ByteRecord) {
    record.clear();
    record.extend(words(line));
    if record.len() != width && phrases(line).count() == width {
        record.clear();
        record.extend(phrases(line));
    }
}

/// Whether the columns are padded, so that a line with only single spaces is one cell.
pub(super) fn is_padded(line: &[u8]) -> bool {
    phrases(line).nth(1).is_some()
}

/// Whether a line is a rule, a line of units or a sentence, and no run.
pub(super) fn is_note(line: &[u8], record: &ByteRecord, width: usize, is_table_padded: bool) -> bool {
    let is_rule = line.iter().all(|byte| b"-=+_*| \t".contains(byte));
    let says_failed = || record.len() == width && record.iter().any(is_no_value);
    let has_only_words = !record.iter().any(starts_with_number) && !says_failed();
    let is_sentence =
        is_table_padded && record.len() != width && !is_padded(line) && !starts_with_number(line.trim_ascii());
    is_rule || has_only_words || is_sentence
}
