//! Finds the quantities in a line of output.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::read::number::{Decimal, Numbers};
use crate::read::quantity::{Quantity, compiled};
use crate::read::units::Unit;

/// How a command writes numbers.
pub(super) const NUMBERS: Numbers = Numbers::declared(Decimal::Point);
/// No quantity has more bytes.
const LONGEST: usize = 64;

static START: LazyLock<Regex> = LazyLock::new(|| compiled(r"-?\.?[0-9]|(?i:-?\b(?:nan|inf)\b)|\bP(?:[0-9]+D)?T[0-9]"));
static DATE: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}\S*)?"));
static WORD: LazyLock<Regex> = LazyLock::new(|| compiled(r"^[-.]*(?:\w|[.:][0-9])*"));
static JOINED_BY_COMMAS: LazyLock<Regex> = LazyLock::new(|| compiled(r"^-?(?:[0-9]|[.,][0-9])+"));
static GROUPED: LazyLock<Regex> = LazyLock::new(|| compiled(r"^-?[0-9.]+[ ,][0-9]"));
/// What shows that a number or a word is not over.
static GOES_ON: LazyLock<Regex> = LazyLock::new(|| compiled(r"^(?:\w|[.:'’][0-9])"));
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| compiled(r#"([\w&&\D]\w*(?: ?[(\[]\w+[)\]])?)(?: (?:is|was|of|taken))?(["']?[\s:=>.~-]*)$"#));
static NEXT_WORD: LazyLock<Regex> = LazyLock::new(|| compiled(r"^ ?(%|[\w&&\D]\w*)(\s*[:=])?"));

/// Something in a line that starts as a number does.
pub(super) struct Found<'l> {
    pub range: Range<usize>,
    pub text: &'l str,
    /// `None` for such as `1.2.3`, `4x4` or `2:03`.
    pub quantity: Option<Quantity>,
    /// The word before it, and what stands between the two.
    pub label: Option<(&'l str, &'l str)>,
    /// The word after it, unless that labels another number.
    pub next_word: Option<&'l str>,
}

impl Found<'_> {
    /// Whether it may also be several numbers, as `12,345` and `8 125` may.
    pub fn may_be_several(&self) -> bool {
        GROUPED.is_match(self.text) && Quantity::duration(self.text).is_none()
    }

    /// The unit that its label states, as in `time_ms=3`. A single letter names a size.
    pub fn label_unit(&self) -> Option<Unit> {
        self.label.filter(|(label, _)| label.len() > 1).and_then(|(label, _)| Unit::in_name(label))
    }

    /// Its text, with its label's unit of time if it has none of its own.
    pub fn cell(&self) -> String {
        let is_bare = self.quantity.is_some_and(|quantity| quantity.unit.is_none());
        match self.label_unit().filter(|unit| is_bare && unit.is_time()) {
            Some(unit) => format!("{} {}", self.text, unit.name()),
            None => self.text.to_owned(),
        }
    }
}

/// All of them, from left to right. Dates and the digits of a word such as `fp32` or `run-3` are passed over.
pub(super) fn quantities_in(line: &str) -> Vec<Found<'_>> {
    let (mut all, mut at) = (Vec::<Found>::new(), 0);
    while let Some(first) = START.find_at(line, at) {
        let before = &line[..first.start()];
        // The hyphen of a range and the last of a row of dots are no part of a number.
        let is_apart = (first.as_str().starts_with('-') && before.ends_with(|c: char| c.is_ascii_digit() || c == '-'))
            || (first.as_str().starts_with('.') && before.ends_with('.'));
        let start = first.start() + usize::from(is_apart);
        let word_end = start + WORD.find(&line[start..]).map_or(1, |word| word.len());
        if !is_apart && before.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
            at = word_end;
        } else if let Some(date) = DATE.find(&line[start..]) {
            at = start + date.len();
        } else {
            let read = longest_at(line, start);
            at = read.map_or(word_end, |(end, _)| end);
            let previous_end = all.last().map_or(0, |previous| previous.range.end);
            all.push(Found {
                range: start..at,
                text: &line[start..at],
                quantity: read.map(|(_, quantity)| quantity),
                label: label_before(&line[..start], previous_end),
                next_word: NEXT_WORD
                    .captures(&line[at..])
                    .filter(|next| next.get(2).is_none())
                    .and_then(|next| Some(next.get(1)?.as_str())),
            });
        }
    }
    // In `size 64 time 3.5`, each word goes with the number after it.
    for at in 1..all.len() {
        let (before, own) = (&all[at - 1], &all[at]);
        let is_whole = own.next_word.is_none() || own.quantity.is_some_and(|quantity| quantity.unit.is_some());
        if is_whole && before.label.is_some() && own.label.is_some_and(|(label, _)| Some(label) == before.next_word) {
            all[at - 1].next_word = None;
        }
    }
    all
}

/// The unit of the quantity before, which ends at `previous_end`, labels nothing unless a colon says so.
fn label_before(text: &str, previous_end: usize) -> Option<(&str, &str)> {
    let from = text.floor_char_boundary(text.len().saturating_sub(LONGEST));
    let found = LABEL.captures(&text[from..])?;
    let (label, gap) = (found.get(1)?, found.get(2)?.as_str());
    (from + label.start() >= previous_end || gap.contains([':', '='])).then_some((label.as_str(), gap))
}

/// The longest quantity that starts at `start`, and its end.
pub(super) fn longest_at(line: &str, start: usize) -> Option<(usize, Quantity)> {
    let (before, rest) = line.split_at(start);
    let joined = JOINED_BY_COMMAS.find(rest).map_or("", |joined| joined.as_str());
    let is_in_list = before.ends_with(',') || NUMBERS.parse(joined.as_bytes()).is_err();
    let most = joined.find(',').filter(|_| is_in_list).unwrap_or(rest.len().min(LONGEST));
    let is_labelled = before.trim_end().ends_with([':', '=']);
    (1..=most).rev().filter(|&length| rest.is_char_boundary(length)).find_map(|length| {
        let (text, after) = rest.split_at(length);
        // In `tile=4 ms=12.5` and `12 min 10 max 14`, the word belongs to the next number.
        let is_before_number = after.trim_start_matches([':', ' ']).starts_with(|c: char| c.is_ascii_digit());
        let ends_in_label = text.ends_with(char::is_alphabetic)
            && (after.trim_start().starts_with('=')
                || is_before_number && (text.ends_with(" min") || is_labelled && after.starts_with(':')));
        if ends_in_label || GOES_ON.is_match(after) || text.ends_with([' ', '\t', ',', '.']) {
            return None;
        }
        Some((start + length, Quantity::parse(text.as_bytes(), NUMBERS).ok()?))
    })
}
