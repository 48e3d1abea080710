//! Decides which number of a line is the time, where no `--time` says.

use super::run_file::Record;
use super::scan::{Found, quantities_in};
use crate::read::number::is_failure_word;
use crate::read::units::Unit;
use crate::runs::roles::hints::{self, has_word_of};
use crate::text::{self, same_name};

/// What a program calls a time, beside its units.
const TIME_WORDS: [&str; 11] =
    ["time", "took", "elapsed", "latency", "duration", "runtime", "real", "wall", "ticks", "clocks", "cost"];
/// What it says when something is wrong, beside the words for a failed run.
const TROUBLE_WORDS: [&str; 10] =
    ["fatal", "fault", "abort", "aborted", "panic", "panicked", "warning", "cannot", "unable", "signal"];
/// What shows that a number with no unit is a code, as in `no such device: 3`.
const CODE_WORDS: [&str; 12] =
    ["no", "not", "code", "status", "errno", "exit", "line", "denied", "refused", "lost", "unknown", "unsupported"];

/// What it calls other results, beside those that a table's column would be taken for.
const OTHER_RESULTS: &str = "checksum hash sum accuracy loss error errors memory bytes size count iters iterations";
/// So many lines above the last are searched for a time, where that line has only some named number.
const LINES_ABOVE: usize = 20;

/// Why the time is not sure, and an expression for `--time` that may find it.
pub(super) struct Doubt {
    pub why: String,
    pub expression: String,
    /// The number that this takes, if the output has one for it.
    pub taken: Option<String>,
}

impl Doubt {
    fn about(line: &str, found: &Found, why: String) -> Self {
        Self { why, expression: expression_for(line, found), taken: Some(found.text.to_owned()) }
    }
}

/// What is known of a run, apart from its output.
#[derive(Clone, Copy)]
pub(super) struct Context<'c> {
    /// The column that the time goes to, and the unit that this states.
    pub column: &'c str,
    pub unit: Option<Unit>,
    pub settings: &'c Record,
}

impl Context<'_> {
    fn is_time_word(self, word: &str) -> bool {
        let is_listed = |part: &str| TIME_WORDS.iter().any(|known| part.eq_ignore_ascii_case(known));
        let is_setting = self.settings.iter().any(|(name, _)| same_name(name, word));
        let has_unit = word.len() > 1 && Unit::in_name(word).is_some();
        !is_setting && (same_name(word, self.column) || has_unit || word.split(['_', ' ', '(', '[']).any(is_listed))
    }

    fn is_labelled_as_time(self, found: &Found) -> bool {
        found.label.is_some_and(|(label, _)| self.is_time_word(label))
    }

    /// Whether its unit or a word beside it says that it is a time. A clock may also give the time of day.
    fn is_marked(self, found: &Found) -> bool {
        match found.quantity.and_then(|quantity| quantity.unit).filter(|unit| !unit.base.is_empty()) {
            Some(unit) if unit.measures_time() => !found.text.contains(':') || self.is_labelled_as_time(found),
            Some(_) => found.label.is_some_and(|(label, _)| same_name(label, self.column)),
            None => self.is_labelled_as_time(found) || found.next_word.is_some_and(|word| self.is_time_word(word)),
        }
    }

    /// Whether a word is in one of the candidate's cells.
    fn is_in_cell(self, word: &str) -> bool {
        self.settings.iter().any(|(_, cell)| text::holds(cell, word.as_bytes()))
    }

    /// For each text, whether it repeats a cell of the candidate that no earlier one does.
    pub fn echoes<'t>(self, texts: impl Iterator<Item = &'t str>) -> Vec<bool> {
        let mut cells: Vec<_> = self.settings.iter().map(|(_, cell)| &cell[..]).collect();
        let is_echo = |text: &str| {
            let number = text::number(text.as_bytes());
            let place = cells
                .iter()
                .position(|&cell| cell == text.as_bytes() || number.is_some() && text::number(cell) == number);
            place.map(|place| cells.swap_remove(place)).is_some()
        };
        texts.map(is_echo).collect()
    }
}

/// The time as a cell; `None` if the line has no number. `above` is the output before it.
pub(super) fn time_in(line: &str, above: &str, context: Context) -> Result<Option<String>, Doubt> {
    let all = quantities_in(line);
    let Some(last) = all.last() else { return Ok(None) };
    if tells_of_trouble(line, &all, context) {
        let (why, expression) = ("it may be an error message".to_owned(), r"time: ([\d.]+)".to_owned());
        return Err(Doubt { why, expression, taken: None });
    }
    let doubt = |found: &Found, why: String| Doubt::about(line, found, why);
    let echoes = context.echoes(all.iter().map(|found| found.text));
    let mut marked: Vec<_> = (0..all.len()).filter(|&at| context.is_marked(&all[at])).collect();
    let base_of = |found: &Found| Some(found.quantity?.unit.or(found.label_unit())?.base);
    let is_of_other_kind =
        |&at: &usize| context.unit.zip(base_of(&all[at])).is_some_and(|(own, base)| own.base != base);
    if !marked.iter().all(is_of_other_kind) {
        marked.retain(|at| !is_of_other_kind(at));
    }
    let time = match marked[..] {
        [at] if !has_rival(line, &all, &echoes, at) => &all[at],
        [] if is_last_alone_unexplained(&all, &echoes) => {
            let name = last.label.map(|(label, _)| label).filter(|label| !context.is_in_cell(label));
            if let Some((earlier, time)) = name.and_then(|_| last_time_in(above, context)) {
                let why = format!("`{}` may be the time, or `{}` on an earlier line", last.text, time.text);
                return Err(Doubt::about(earlier, &time, why));
            }
            let is_other_result = |name: &str| has_word_of(name, hints::RESULT) || has_word_of(name, OTHER_RESULTS);
            if !stands_alone(line, &all, context) || name.is_some_and(is_other_result) {
                return Err(doubt(last, format!("nothing says that `{}` is a time", last.text)));
            }
            last
        }
        _ => {
            // Bare numbers end in the result, and named ones start with it.
            let mut unexplained = all.iter().zip(&echoes).filter(|(_, is_echo)| !**is_echo).map(|(found, _)| found);
            let last_bare = unexplained.clone().rfind(|found| found.label.is_none() && found.next_word.is_none());
            let likeliest = marked.first().map(|&at| &all[at]).or(last_bare).or(unexplained.next()).unwrap_or(last);
            return Err(doubt(likeliest, "more than one of its numbers may be the time".to_owned()));
        }
    };
    // With two commas, or a comma and a point, it is neither a decimal comma nor, beside a word for time, a list.
    let is_surely_one = time.text.matches([',', '.']).count() > 1 && !marked.is_empty();
    // A command that groups digits with points would have its `1.234` misread.
    match time.quantity.filter(|_| time.text.split([' ', '+', '±']).all(|part| part.matches('.').count() < 2)) {
        None => Err(doubt(time, format!("`{}` can be read in more than one way", time.text))),
        Some(_) if time.may_be_several() && !is_surely_one => {
            Err(doubt(time, format!("`{}` may be one number or several", time.text)))
        }
        Some(_) => Ok(Some(time.cell())),
    }
}

/// The last quantity that some output marks as a time, with its line.
fn last_time_in<'t>(output: &'t str, context: Context) -> Option<(&'t str, Found<'t>)> {
    let marked = |line| Some((line, quantities_in(line).into_iter().rfind(|found| context.is_marked(found))?));
    output.lines().rev().take(LINES_ABOVE).find_map(marked)
}

/// `max error 1e-6` and `0 failed` are results, and no trouble.
fn tells_of_trouble(line: &str, all: &[Found], context: Context) -> bool {
    let is_result = |word: &str| {
        all.iter().any(|found| {
            let is_beside = found.label.is_some_and(|(label, _)| label == word) || found.next_word == Some(word);
            let is_small = |number: f64| number == 0.0 || number.fract() != 0.0;
            is_beside && found.quantity.is_some_and(|quantity| quantity.unit.is_none() && is_small(quantity.number))
        })
    };
    let is_trouble = |word: &str| {
        TROUBLE_WORDS.contains(&&*word.to_lowercase()) || word.ends_with("Error") || word.ends_with("Exception")
    };
    // A failure may take up to three words, as `out of memory` does.
    let words: Vec<_> = words_in(line).collect();
    let phrases = (1..=3).flat_map(|count| words.windows(count)).map(|phrase| phrase.join(" "));
    let mut troubles = phrases.filter(|phrase| is_failure_word(phrase.as_bytes()) || is_trouble(phrase));
    troubles.any(|phrase| !context.is_in_cell(&phrase) && !is_result(&phrase))
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether each number but the last repeats a cell, or else has a name where the last has none.
fn is_last_alone_unexplained(all: &[Found], echoes: &[bool]) -> bool {
    let last = all.len() - 1;
    let is_named = |at: usize| all[at].label.is_some_and(|(_, gap)| gap.contains('=')) && all[last].label.is_none();
    !echoes[last] && (0..last).all(|at| echoes[at] || is_named(at)) || last == 0
}

/// Whether a number that nothing explains follows the one at `time`, or is listed just before it.
fn has_rival(line: &str, all: &[Found], echoes: &[bool], time: usize) -> bool {
    let is_unexplained = |at: usize| {
        let is_bare = all[at].quantity.is_some_and(|quantity| quantity.unit.is_none());
        is_bare && !echoes[at] && all[at].label.is_none() && all[at].next_word.is_none()
    };
    let between = |before: usize| &line[all[before].range.end..all[before + 1].range.start];
    let is_listed_before = |before: usize| match between(before).trim() {
        "-" | "/" | ".." | "to" => true,
        gap => ["", ",", ";"].contains(&gap) && is_unexplained(before),
    };
    time.checked_sub(1).is_some_and(is_listed_before) || (time + 1..all.len()).any(is_unexplained)
}

/// Whether the last number ends the line, after `name:` or `name=` or at most one word of the program's own.
fn stands_alone(line: &str, all: &[Found], context: Context) -> bool {
    let last = &all[all.len() - 1];
    let lead = &line[all.len().checked_sub(2).map_or(0, |before| all[before].range.end)..last.range.start];
    let words: Vec<_> = words_in(lead).filter(|word| !context.is_in_cell(word)).collect();
    let is_code = words.iter().any(|word| CODE_WORDS.contains(&&*word.to_lowercase()));
    let is_time =
        last.quantity.and_then(|quantity| quantity.unit).is_none_or(|unit| unit.is_time() || unit.base.is_empty());
    is_time
        && !is_code
        && last.next_word.is_none()
        && (lead.trim_end().ends_with([':', '=', '>', ',']) || words.len() <= 1)
}

/// The group need only take the digits, since the rest of a quantity is read with them.
fn expression_for(line: &str, found: &Found) -> String {
    let separator = found.text.chars().find(|c| [',', ' '].contains(c)).filter(|_| found.may_be_several());
    let group = format!(
        r"([\d.{}]+)",
        separator.or(found.text.contains(':').then_some(':')).map(String::from).unwrap_or_default()
    );
    let escaped = |text: &str| regex::escape(text).replace('\'', ".").replace('\t', r"\s");
    match found.label.and_then(|(label, _)| line[..found.range.start].rfind(label)) {
        Some(start) => format!("{}{group}", escaped(&line[start..found.range.start])),
        None => {
            let after = found
                .text
                .trim_start_matches(|c: char| c.is_ascii_digit() || ".,:".contains(c) || Some(c) == separator);
            match after.split_whitespace().next().or(found.next_word) {
                // The last match counts, so an earlier number is reached from the start of its line.
                Some(word) if line[found.range.end..].matches(word).count() > usize::from(after.is_empty()) => {
                    format!("^.*?{group} ?{}", escaped(word))
                }
                Some(word) => format!("{group} ?{}", escaped(word)),
                None if found.range.end == line.len() => format!("{group}$"),
                None => format!("^{group}"),
            }
        }
    }
}
