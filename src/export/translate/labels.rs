//! Tests of a label in source, which match the cells that `predict` takes for it.
//!
//! Source compares text only by ASCII case and kind of space, so each other spelling that `predict` accepts is listed.

use calibrate_price::mappings::cell::{self, EXACT_INTEGERS};
use indexmap::IndexSet;

use super::{Translator, compared};
use crate::export::code::{Code, Function};
use crate::export::listing::Input;
use crate::model::label::keeps_digits;
use crate::text;

/// How a cell may write a word that is no number: composed or decomposed.
pub(super) fn encodings(word: &str) -> IndexSet<String> {
    let composed = String::from_utf8_lossy(&text::normal(word.as_bytes())).into_owned();
    [word.to_owned(), text::decomposed(&composed), composed].into_iter().collect()
}

impl Translator<'_> {
    /// Whether `cell` is one of the spellings of `word` that `accepts` holds for. `function` compares text.
    pub fn is_spelled(&mut self, cell: &Code, word: &str, function: Function, accepts: impl Fn(&str) -> bool) -> Code {
        let number = text::number(word.as_bytes()).filter(|number| number.abs() < EXACT_INTEGERS);
        let numeral = number.map(|number| (number + 0.0).to_string());
        let mut spellings = match &numeral {
            Some(numeral) => [word.to_owned(), format!("{numeral}0"), format!("{numeral}00")].into_iter().collect(),
            None => encodings(word),
        };
        spellings.retain(|spelling| (numeral.is_none() || keeps_digits(spelling.as_bytes())) && accepts(spelling));
        let mut parts: Vec<_> = spellings.iter().map(|spelling| self.with_text(function, cell, spelling)).collect();
        if let Some(number) = number.filter(|_| numeral.as_deref().is_some_and(accepts)) {
            parts.push(compared(
                &self.call(Function::Numeral, std::slice::from_ref(cell)),
                "==",
                &self.literal(number),
            ));
        }
        self.joined(false, parts)
    }

    /// Whether `cell`, as a value of the input's column, is this level.
    pub fn has_level(&mut self, input: &Input, cell: &Code, level: &str) -> Code {
        // Only a declared word may be qualified.
        let function = if input.column.words().is_empty() { Function::Same } else { Function::Spells };
        self.is_spelled(cell, level, function, |spelling| {
            cell::level(&input.column, spelling, &input.known)
                .is_some_and(|own| own.eq_ignore_ascii_case(level.as_bytes()))
        })
    }

    /// Whether `cell` holds `part`.
    pub fn holds(&mut self, cell: &Code, part: &str) -> Code {
        let spaced = |part: String| [" ", "\u{a0}", "\u{202f}"].map(|space| part.replace(' ', space));
        let parts: IndexSet<_> = encodings(part).into_iter().flat_map(spaced).collect();
        let parts = parts.iter().map(|part| self.with_text(Function::Has, cell, part)).collect();
        self.joined(false, parts)
    }
}
