//! Numbers as spreadsheets write them: with either decimal mark, and with thousands separators.

use std::borrow::Cow;

pub(crate) use calibrate_price::mappings::cell::parse_flag;
use serde::{Deserialize, Serialize};

use crate::runs::array::Cell;
use crate::text;

/// The mark before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NumberFault {
    Empty,
    /// A word for no value, such as `N/A`.
    NotAvailable,
    Text,
    /// Such as `1,234` in a table that does not show which mark it uses.
    Ambiguous,
}

/// How one table writes numbers: what a cell means that could be read both ways.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numbers {
    /// For `1.234`.
    pub(super) with_point: Option<Decimal>,
    /// For `1,234`.
    pub(super) with_comma: Option<Decimal>,
    /// Whether its numbers are known to hold commas. If not, `16,384` may be a pair.
    pub(super) has_commas: bool,
}

/// What autotuners and harnesses write for a run that failed.
const FAILED: [&str; 15] = [
    "fail",
    "failed",
    "failure",
    "error",
    "crash",
    "crashed",
    "killed",
    "timeout",
    "timedout",
    "oom",
    "outofmemory",
    "invalid",
    "invalidconfig",
    "compilationfailedconfig",
    "runtimefailedconfig",
];

/// What programs write for no value, which may or may not be a failure. Visual C++ prints `-nan(ind)`, `1.#IND`,
/// `1.#QNAN` and `1.#INF`.
const NO_VALUE: [&str; 13] =
    ["", "na", "null", "none", "nil", "missing", "skipped", "div0", "value", "nanind", "1ind", "1qnan", "1inf"];

fn is_among(words: &[&str], cell: &[u8]) -> bool {
    words.contains(&&*text::squash(&String::from_utf8_lossy(cell)))
}

/// Whether a cell says that its run failed.
pub(crate) fn is_failure_word(cell: &[u8]) -> bool {
    is_among(&FAILED, cell)
}

/// Whether a cell stands where a number would, had the run given one.
pub(super) fn is_no_value(cell: &[u8]) -> bool {
    is_among(&NO_VALUE, cell) || is_failure_word(cell)
}

/// Whether a cell is a number in any of the ways that tables write them.
pub(super) fn is_number(cell: &[u8]) -> bool {
    Numbers::declared(Decimal::Point).parse(cell).is_ok()
}

/// Whether a cell starts as a number does, as `4.2us` does too.
pub(super) fn starts_with_number(cell: &[u8]) -> bool {
    cell.iter().find(|byte| !b"+-.".contains(byte)).is_some_and(u8::is_ascii_digit)
}

impl Numbers {
    pub const fn declared(decimal: Decimal) -> Self {
        Self { with_point: Some(decimal), with_comma: Some(decimal), has_commas: true }
    }

    pub fn of_cell(self, cell: Cell) -> Result<f64, NumberFault> {
        match cell {
            Cell::Number(number) => Ok(number),
            Cell::Text(text) => self.parse(text),
        }
    }

    /// The number in a trimmed cell, which may be NaN or infinite.
    #[inline]
    pub fn parse(self, cell: &[u8]) -> Result<f64, NumberFault> {
        match fast_float2::parse(cell) {
            Ok(value) if self.with_point == Some(Decimal::Point) || !cell.contains(&b'.') => Ok(value),
            _ => self.parse_formatted(cell),
        }
    }

    /// The number at `index` in a cell such as `32[19]` or `1.024x512`, if it has that many, and `count` in all.
    pub fn nth_in(self, cell: &[u8], index: usize, count: Option<usize>) -> Option<Result<f64, NumberFault>> {
        let has_marks = memchr::memchr2(b'.', b',', cell).is_some();
        // No pair is written `1,024`, and none `1 024` or `1.048.576`.
        let is_one = || match cell.contains(&b',') {
            true => {
                has_padded_group(cell)
                    || (self.has_commas && self.with_comma.is_none_or(|by| read_as(cell, by).is_some()))
            }
            false => has_marks || cell.windows(2).any(|pair| pair == b" 0") || !cell.is_ascii(),
        };
        if count.is_none() && is_one() && is_number(cell) {
            return (index == 0).then(|| self.parse(cell));
        }
        let is_whole = count.is_none_or(|count| text::numbers_in(cell).count() == count);
        let number = text::numbers_in(cell).nth(index).filter(|_| is_whole)?;
        if !has_marks || self.with_point == Some(Decimal::Point) {
            return Some(Ok(number));
        }
        let mut numerals = cell.split(|byte| !byte.is_ascii_digit() && *byte != b'.');
        let numeral =
            numerals.find(|numeral| numeral.contains(&b'.') && read_as(numeral, Decimal::Point) == Some(number.abs()));
        Some(numeral.map_or(Ok(number), |numeral| self.parse(numeral).map(|value| value.copysign(number))))
    }

    /// A cell to copy to a comma-separated table, in which `1.024` and `1,024` would mean what they do not mean here.
    pub fn for_csv(self, cell: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
        if !self.has_commas || ![self.with_point, self.with_comma].contains(&Some(Decimal::Comma)) {
            return cell;
        }
        let [point, comma] = [Decimal::Point, Decimal::Comma].map(|decimal| read_as(&cell, decimal));
        match self.parse(cell.trim_ascii()) {
            Ok(number) if point.is_some() && point != comma && comma == Some(number) => {
                // A fourth decimal leaves no doubt under either mark.
                format!("{number:.0$}", if number.fract() == 0.0 { 0 } else { 4 }).into_bytes().into()
            }
            _ => cell,
        }
    }

    #[cold]
    fn parse_formatted(self, cell: &[u8]) -> Result<f64, NumberFault> {
        match (read_as(cell, Decimal::Point), read_as(cell, Decimal::Comma)) {
            (Some(point), Some(comma)) if point != comma => {
                match if cell.contains(&b',') { self.with_comma } else { self.with_point } {
                    Some(Decimal::Point) => Ok(point),
                    Some(Decimal::Comma) => Ok(comma),
                    None => Err(NumberFault::Ambiguous),
                }
            }
            (Some(value), _) | (_, Some(value)) => Ok(value),
            _ if cell.is_empty() => Err(NumberFault::Empty),
            _ if is_no_value(cell) => Err(NumberFault::NotAvailable),
            _ => Err(NumberFault::Text),
        }
    }
}

/// Whether three digits after a comma start with a zero, as no item of a list does.
pub(super) fn has_padded_group(cell: &[u8]) -> bool {
    cell.windows(4).any(|bytes| matches!(bytes, [b',', b'0', b'0'..=b'9', b'0'..=b'9']))
}

/// The cell's value if `decimal` is its mark; its separators must then group digits properly.
pub(super) fn read_as(cell: &[u8], decimal: Decimal) -> Option<f64> {
    fast_float2::parse(plain(cell, decimal)?).ok()
}

/// The cell with a decimal point, and without those separators.
pub(super) fn plain(cell: &[u8], decimal: Decimal) -> Option<String> {
    let cell = str::from_utf8(cell).ok()?.trim();
    let (sign, cell) = cell.strip_prefix(['-', '−']).map_or(("", cell), |rest| ("-", rest));
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = cell.split_once(mark).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’', '_']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        let digits = |group: &str, lengths: std::ops::RangeInclusive<usize>| {
            lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
        };
        // Indian grouping has pairs in the middle.
        let grouped = digits(first, 1..=3) && middle.iter().all(|group| digits(group, 2..=3)) && digits(last, 3..=3);
        if !grouped || first.starts_with('0') {
            return None;
        }
    }
    let point = if fraction.is_some() { "." } else { "" };
    Some(format!("{sign}{}{point}{}", groups.concat(), fraction.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_that_reads_one_way_needs_no_help() {
        let unknown = Numbers { with_point: None, with_comma: None, has_commas: false };
        for (cell, value) in [
            ("1,5", 1.5),
            ("0,123", 0.123),
            ("1.234,5", 1234.5),
            ("1,234,567", 1234567.0),
            ("1 234", 1234.0),
            ("1,2E+01", 12.0),
        ] {
            assert_eq!(unknown.parse(cell.as_bytes()), Ok(value), "{cell}");
        }
        for cell in ["1,234", "1.234"] {
            assert_eq!(unknown.parse(cell.as_bytes()), Err(NumberFault::Ambiguous));
        }
        for cell in ["4,4,4", "12 3", "1.2.3", "12ms"] {
            assert_eq!(unknown.parse(cell.as_bytes()), Err(NumberFault::Text), "{cell}");
        }
    }
}
