//! Matching names as people type them, and wording numbers and lists for people to read.

use std::borrow::Cow;
use std::fmt::Display;

use unicode_normalization::UnicodeNormalization;

/// Text in Unicode's composed form (NFC), with plain spaces for no-break ones. Text in a legacy encoding is left alone.
#[inline]
pub fn normal(text: &[u8]) -> Cow<'_, [u8]> {
    match (!text.is_ascii()).then(|| str::from_utf8(text)) {
        Some(Ok(text)) => text.replace(['\u{a0}', '\u{202f}'], " ").nfc().collect::<String>().into_bytes().into(),
        _ => text.into(),
    }
}

/// Text in Unicode's decomposed form (NFD), as macOS names files.
pub fn decomposed(text: &str) -> String {
    text.nfd().collect()
}

/// A name with case, spaces and punctuation removed, so that `Tile MACs` matches `tile_macs`.
pub fn squash(name: &str) -> String {
    let kept = |c: char| c.is_alphanumeric().then(|| c.to_lowercase()).into_iter().flatten();
    if name.is_ascii() { name.chars().flat_map(kept).collect() } else { name.nfc().flat_map(kept).collect() }
}

/// Whether a cell spells `word`: in any case, and perhaps qualified, as `MathFidelity.HiFi4` is.
pub fn spells(cell: &[u8], word: &[u8]) -> bool {
    let (cell, word) = (&*normal(cell), &*normal(word));
    let Some(split) = cell.len().checked_sub(word.len()) else {
        return false;
    };
    let (qualifier, tail) = cell.split_at(split);
    let qualified = || {
        (qualifier.ends_with(b".") || qualifier.ends_with(b"::"))
            && qualifier[0].is_ascii_alphabetic()
            && word.first().is_some_and(u8::is_ascii_alphabetic)
    };
    tail.eq_ignore_ascii_case(word) && (qualifier.is_empty() || qualified())
}

/// Whether a cell holds `part`, in any case.
pub fn holds(cell: &[u8], part: &[u8]) -> bool {
    let (cell, part) = (&*normal(cell), &*normal(part));
    part.is_empty() || cell.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part))
}

/// The number that all of a cell spells, with a decimal point. It may be NaN or infinite.
pub fn number(cell: &[u8]) -> Option<f64> {
    str::from_utf8(cell).ok()?.parse().ok()
}

/// The numbers in a cell such as `32[19]`, `(8, 8)` or `4x4x4`.
pub fn numbers_in(cell: &[u8]) -> impl Iterator<Item = f64> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + cell[at..].iter().position(u8::is_ascii_digit)?;
        let past_digits = |from: usize| from + cell[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        at = past_digits(start);
        if cell.get(at) == Some(&b'.') {
            at = past_digits(at + 1);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = cell[at..] {
            at = past_digits(at + 2);
        }
        let value = number(&cell[start..at])?;
        // A hyphen that follows a letter or digit joins words, as in `conv-3`.
        let negative = match cell[..start] {
            [.., before, b'-'] => !before.is_ascii_alphanumeric(),
            [b'-'] => true,
            _ => false,
        };
        Some(if negative { -value } else { value })
    })
}

/// How alike two names are, from 0 to 1.
pub fn likeness(a: &str, b: &str) -> f64 {
    // The comparison is quadratic, and no name differs usefully this far in.
    let head = |name: &str| squash(name).chars().take(64).collect::<String>();
    strsim::normalized_damerau_levenshtein(&head(a), &head(b))
}

/// The candidate most like `name`; the first of equals.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (likeness(name, candidate), candidate))
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

/// The first `most` items, and a count of the rest.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// The first few of `items` in words, and a count of the rest, which are never described.
pub fn first_few<T>(items: &[T], describe: impl FnMut(&T) -> String) -> String {
    const MOST: usize = 5;
    let named = items.iter().take(MOST).map(describe).collect::<Vec<_>>().join("; ");
    if items.len() > MOST { format!("{named}; and {} more", items.len() - MOST) } else { named }
}

/// Names in backticks, as [`list`] joins them.
pub fn names<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    list(items.into_iter().map(|item| format!("`{item}`")), 24)
}

/// A count with its noun: `1 run`, `2 runs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number to four significant digits, with an exponent only where it is very large or small.
pub fn figure(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".to_owned(),
        1e3..1e7 => format!("{value:.0}"),
        1e-3..1e3 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// An interval or a limit in words; empty where there is neither.
pub fn interval_or_limit(low: Option<f64>, high: Option<f64>) -> String {
    match (low.map(figure), high.map(figure)) {
        (Some(low), Some(high)) => format!("{low} to {high}"),
        (Some(low), None) => format!("at least {low}"),
        (None, Some(high)) => format!("at most {high}"),
        (None, None) => String::new(),
    }
}

/// A fraction as a percentage, or `n/a` where it is undefined.
pub fn percent(fraction: impl Into<Option<f64>>) -> String {
    match fraction.into() {
        Some(fraction) if fraction.abs() >= 100.0 => format!("{}%", figure(fraction * 100.0)),
        Some(fraction) => format!("{:.1}%", fraction * 100.0),
        None => "n/a".to_owned(),
    }
}

/// A user's text, shortened and without control characters, to quote in a message.
pub fn excerpt(text: &[u8]) -> String {
    const MOST: usize = 100;
    let text = String::from_utf8_lossy(text);
    let mut shown: String = text.chars().take(MOST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(MOST).is_some() {
        shown.push('…');
    }
    shown
}

/// Whether two names are one, as a header is found: exactly, or but for case, spaces and punctuation.
pub fn same_name(a: &str, b: &str) -> bool {
    if squash(a).is_empty() { a == b } else { squash(a) == squash(b) }
}

/// A product of powers as an expression: `m^2 * k / lanes`.
pub fn monomial<'n>(powers: impl IntoIterator<Item = (&'n str, i32)>) -> String {
    let (mut above, mut below) = (Vec::new(), Vec::new());
    for (name, power) in powers.into_iter().filter(|&(_, power)| power != 0) {
        let factor =
            if power.unsigned_abs() == 1 { name.to_owned() } else { format!("{name}^{}", power.unsigned_abs()) };
        if power > 0 { above.push(factor) } else { below.push(factor) }
    }
    let above = if above.is_empty() { "1".to_owned() } else { above.join(" * ") };
    below.iter().fold(above, |product, divisor| format!("{product} / {divisor}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_found_in_cells_as_programs_print_them() {
        let found = |cell: &str| numbers_in(cell.as_bytes()).collect::<Vec<_>>();
        assert_eq!(found("32[19]"), [32.0, 19.0]);
        assert_eq!(found("4x8x16"), [4.0, 8.0, 16.0]);
        assert_eq!(found("(1.5, -2e3)"), [1.5, -2000.0]);
        assert_eq!(found("conv-3"), [3.0]);
        assert!(found("none").is_empty());
    }

    #[test]
    fn a_qualifier_is_a_word_and_never_the_start_of_a_number() {
        assert!(spells(b"MathFidelity.HiFi4", b"hifi4"));
        assert!(spells(b"DataType::BF16", b"bf16"));
        assert!(!spells(b"xHiFi4", b"HiFi4"));
        assert!(!spells(b"v1.5", b"5"));
    }

    #[test]
    fn figures_keep_four_digits() {
        assert_eq!([0.0, 0.77312, 4095.6, 1.92771e10].map(figure), ["0", "0.7731", "4096", "1.928e10"]);
    }
}
