//! Rewrites a manifest's expressions in a language. Unlike a model's, they read cells, which may be text or numbers.

use calibrate_price::mappings::cell;
use calibrate_price::mappings::evaluate::{Value, compare, outcomes};

use super::labels::encodings;
use super::{Translator, compared};
use crate::engine::operation::Binary;
use crate::export::code::{Code, Function};
use crate::export::listing::{Input, InputType};
use crate::model::expr::{Expr, Kind};

impl<'t> Translator<'t> {
    /// The number of a node that reads a cell or is text.
    pub fn cell_number(&mut self, expr: &Expr) -> Option<Code> {
        Some(match &expr.kind {
            Kind::Text(text) => self.literal(cell::value(text).unwrap_or(f64::NAN)),
            Kind::Name(_) => {
                let input = self.cell(expr).filter(|input| input.input_type == InputType::Text)?;
                let field = self.field(input);
                let cell = if self.dialect.words().is_dynamic { field } else { self.trimmed(field, "") };
                self.call(Function::Operand, &[cell])
            }
            Kind::NumberIn(cell, 0) if !self.may_be_text(cell) => self.number(cell),
            Kind::NumberIn(cell, index) => {
                let text = self.text(cell);
                self.number_in(text, index + 1)
            }
            _ => return None,
        })
    }

    /// The truth of `has`, or of a comparison in which text may take part.
    pub fn cell_truth(&mut self, expr: &Expr) -> Option<Code> {
        match &expr.kind {
            Kind::Has(cell, part) => Some(match self.cell(cell).filter(|input| !input.members.is_empty()) {
                Some(input) => self.has_any_word(input, |word| crate::text::holds(word.as_bytes(), part.as_bytes())),
                None => {
                    let text = self.text(cell);
                    self.holds(&text, part)
                }
            }),
            Kind::Binary(op @ (Binary::Equal | Binary::NotEqual), a, b)
                if self.may_be_text(a) || self.may_be_text(b) =>
            {
                let equal = self.are_equal(a, b);
                Some(if *op == Binary::Equal { equal } else { self.dialect.not(&equal) })
            }
            Kind::Binary(op, a, b) if op.is_comparison() => {
                let is_word = |side: &&Expr| matches!(&side.kind, Kind::Text(text) if cell::value(text).is_none());
                self.is_inexpressible |= outcomes(a).iter().chain(&outcomes(b)).any(is_word);
                None
            }
            _ => None,
        }
    }

    fn cell(&self, expr: &Expr) -> Option<&'t Input> {
        self.inputs.get(expr.name()?).copied()
    }

    pub fn may_be_text(&self, expr: &Expr) -> bool {
        let is_text = |input: &Input| !matches!(input.input_type, InputType::Number | InputType::Flag);
        outcomes(expr).iter().any(|own| matches!(own.kind, Kind::Text(_)) || self.cell(own).is_some_and(is_text))
    }

    fn are_equal(&mut self, a: &Expr, b: &Expr) -> Code {
        if !self.may_be_text(a) || !self.may_be_text(b) {
            let [a, b] = [a, b].map(|side| match self.may_be_text(side) && !matches!(side.kind, Kind::Text(_)) {
                true => {
                    let text = self.text(side);
                    self.call(Function::Value, &[text])
                }
                false => self.number(side),
            });
            let is_none = |side: &Code| side.text == self.dialect.words().not_a_number;
            return if is_none(&a) || is_none(&b) { self.joined(false, Vec::new()) } else { compared(&a, "==", &b) };
        }
        let (cell, word) = match (&a.kind, &b.kind) {
            (_, Kind::Text(word)) => (a, word),
            (Kind::Text(word), _) => (b, word),
            _ => {
                let both = [self.text(a), self.text(b)];
                return self.call(Function::Equal, &both);
            }
        };
        let accepts = |own: &str| compare(Binary::Equal, Value::Text(own), Value::Text(word), true) == Some(1.0);
        if let Some(input) = self.cell(cell).filter(|input| input.input_type == InputType::OneOf) {
            return self.has_any_word(input, accepts);
        }
        let text = self.text(cell);
        // A fraction may be a version, which its value does not spell.
        if cell::value(word).is_some_and(|number| number.fract() != 0.0) {
            return self.is_spelled(&text, word, Function::Same, accepts);
        }
        let parts = encodings(word).iter().map(|word| self.with_text(Function::Equal, &text, word)).collect();
        self.joined(false, parts)
    }

    /// An expression as trimmed text.
    pub fn text(&mut self, expr: &Expr) -> Code {
        let quoted = |text: &str| Code::atom(self.dialect.string(text));
        match (&expr.kind, self.cell(expr)) {
            (Kind::Text(text), _) => quoted(text),
            (Kind::Number(number), _) => quoted(&number.to_string()),
            (Kind::If(_), _) => self.choice(expr, Self::text),
            (_, Some(input)) if input.input_type == InputType::OneOf => {
                let words = input.column.words().iter().map(|word| (word.clone(), quoted(word))).collect();
                self.by_level(input, words, false)
            }
            (_, Some(input)) if input.input_type == InputType::Text => {
                let field = self.field(input);
                self.trimmed(field, "")
            }
            _ => {
                // Writing a number out takes memory, and a format that each language has its own way of.
                self.is_inexpressible |= !self.dialect.words().is_dynamic;
                let number = self.number(expr);
                self.trimmed(number, "")
            }
        }
    }

    /// An expression as whichever it is, in a language that allows that.
    pub fn any_value(&mut self, expr: &Expr) -> Code {
        match (&expr.kind, self.cell(expr)) {
            (_, Some(input)) => self.field(input),
            (Kind::Text(_), _) => self.text(expr),
            (Kind::If(_), _) => self.choice(expr, Self::any_value),
            _ => self.number(expr),
        }
    }
}
