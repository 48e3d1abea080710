//! Which numerals are one label. `8` and `8.0` are, and the versions `3.1` and `3.10` are not.

use super::frame::Level;
use crate::text;

/// A longer fraction is a format's, such as `%f`, and no version's.
const MOST_MINOR_DIGITS: usize = 3;

/// The number that a level spells.
pub(super) fn number(level: &[u8]) -> Option<f64> {
    text::number(level).filter(|value| value.is_finite())
}

/// A level as arithmetic sees it.
pub fn level_value(level: &[u8]) -> f64 {
    match level {
        b"true" => 1.0,
        b"false" => 0.0,
        _ => number(level).unwrap_or(f64::NAN),
    }
}

fn around_point(cell: &[u8]) -> Option<(&[u8], &[u8])> {
    let point = cell.iter().position(|&byte| byte == b'.')?;
    let (whole, fraction) = (&cell[..point], &cell[point + 1..]);
    (!whole.is_empty() && whole.iter().chain(fraction).all(u8::is_ascii_digit)).then_some((whole, fraction))
}

/// Whether a label could be a version that its number does not spell, as `3.10` is. It then stays as it is written.
pub fn keeps_digits(cell: &[u8]) -> bool {
    cell.ends_with(b"0")
        && around_point(cell).is_some_and(|(_, minor)| minor.len() <= MOST_MINOR_DIGITS && minor[0] != b'0')
}

/// Whether two labels are one, where nothing is known of the rest of their columns.
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    let is_version = |cell: &[u8]| keeps_digits(cell) && !are_padded(&[cell]);
    text::normal(a).eq_ignore_ascii_case(&text::normal(b))
        || !is_version(a) && !is_version(b) && level_value(a) == level_value(b)
}

/// Whether a column's levels are all numbers, and each another one.
pub fn are_numbers<L: AsRef<[u8]>>(levels: &[L]) -> bool {
    let mut seen = foldhash::HashSet::default();
    levels
        .iter()
        .map(|level| level_value(level.as_ref()))
        .all(|value| value.is_finite() && seen.insert(value.to_bits()))
}

/// Whether levels are numbers that a format has padded, as `0.25` and `0.50` are. Versions look so only if they start with 0.
fn are_padded<L: AsRef<[u8]>>(levels: &[L]) -> bool {
    let parts: Vec<_> = levels.iter().filter_map(|level| around_point(level.as_ref())).collect();
    levels.iter().any(|level| keeps_digits(level.as_ref()))
        && parts.iter().all(|(_, fraction)| fraction.len() == parts[0].1.len())
        && parts.iter().any(|(whole, fraction)| *whole == b"0" || fraction.starts_with(b"0"))
}

/// Spells a column's levels as the `known` levels of another table, or of a card, spell the same values.
pub fn respell<K: AsRef<[u8]>>(levels: &mut [Level], known: &[K]) {
    let is_padding = are_numbers(levels) && are_numbers(known) && (are_padded(levels) || are_padded(known));
    for level in levels.iter_mut().filter(|level| is_padding || !level.is_ascii()) {
        let is_same = |known: &&[u8]| match is_padding {
            true => level_value(known) == level_value(level),
            false => text::normal(known).eq_ignore_ascii_case(&text::normal(level)),
        };
        if let Some(known) = known.iter().map(K::as_ref).find(is_same) {
            *level = known.to_vec();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_a_version_keeps_its_digits() {
        assert!(["3.10", "0.50", "12.100"].iter().all(|cell| keeps_digits(cell.as_bytes())));
        let numbers = ["8", "80", "8.0", "8.00", "8.", "3.1", "0.050", "0.500000", "1.2E+10", "-1.50", ".50", ""];
        assert!(!numbers.iter().any(|cell| keeps_digits(cell.as_bytes())));
    }

    #[test]
    fn padding_and_encodings_are_respelled_and_versions_are_not() {
        let cases: [(&[&str], &[&str], &[&str]); 7] = [
            (&["0.50", "0.75"], &["0.25", "0.5"], &["0.5", "0.75"]),
            (&["0.5", "1"], &["0.25", "0.50", "1"], &["0.50", "1"]),
            (&["3.10"], &["3.1", "3.2"], &["3.10"]),
            (&["3.1"], &["3.10", "3.11"], &["3.1"]),
            (&["0.1"], &["0.9", "0.10"], &["0.1"]),
            (&["0.1", "0.10"], &["0.10"], &["0.1", "0.10"]),
            (&["caf\u{e9}", "th\u{e9}"], &["Cafe\u{301}"], &["Cafe\u{301}", "th\u{e9}"]),
        ];
        for (levels, known, expected) in cases {
            let mut levels: Vec<Level> = levels.iter().map(|&level| level.into()).collect();
            respell(&mut levels, known);
            assert_eq!(Vec::from_iter(levels.iter().map(|level| String::from_utf8_lossy(level))), expected);
        }
    }
}
