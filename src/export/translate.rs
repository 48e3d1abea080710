//! Rewrites a model's expressions in a language, which unlike them tells truths from numbers.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::code::{Code, Function, Precedence, float};
use super::dialect::Dialect;
use super::listing::{Input, InputType};
use crate::engine::operation::{Binary, Unary};
use crate::model::coefficient_name::CoefficientName;
use crate::model::column::level_value;
use crate::model::combination::number_of;
use crate::model::definition::Model;
use crate::model::expr::{Expr, Kind};

pub(super) struct Translator<'t> {
    model: &'t Model,
    pub dialect: &'t dyn Dialect,
    pub inputs: HashMap<&'t str, &'t Input<'t>>,
    /// The code of each coefficient and term so far, and whether it is known not to be zero.
    defined: HashMap<&'t str, (Code, bool)>,
    pub called: BTreeSet<Function>,
    pub reads_row: bool,
}

impl<'t> Translator<'t> {
    pub fn new(model: &'t Model, dialect: &'t dyn Dialect, inputs: &'t [Input<'t>]) -> Self {
        let inputs = inputs.iter().map(|input| (input.column.name.as_str(), input)).collect();
        Self { model, dialect, inputs, defined: HashMap::default(), called: BTreeSet::new(), reads_row: false }
    }

    pub fn define(&mut self, name: &'t str, code: Code, is_nonzero: bool) {
        self.defined.insert(name, (code, is_nonzero));
    }

    /// An expression as a number.
    pub fn number(&mut self, expr: &Expr) -> Code {
        if let Some(truth) = self.natural_truth(expr) {
            return self.dialect.count(&truth);
        }
        match &expr.kind {
            Kind::Number(value) => self.literal(*value),
            Kind::Name(name) => match self.inputs.get(name.as_str()) {
                Some(&input) => self.quantity(input),
                None => self.defined[name.as_str()].0.clone(),
            },
            Kind::NumberIn(cell, index) => match self.inputs[cell.name().unwrap_or_default()] {
                input if input.input_type == InputType::Text => self.number_in(input, index + 1),
                input => {
                    let model = self.model;
                    self.tabulated(input, |level| model.read_level(expr, level))
                }
            },
            Kind::Unary(op, a) => {
                let a = self.number(a);
                let function = match op {
                    Unary::Ceil => Function::Ceil,
                    Unary::Floor => Function::Floor,
                    Unary::Abs => Function::Abs,
                    Unary::Sqrt => Function::Sqrt,
                    Unary::Exp => Function::Exp,
                    Unary::Ln => Function::Ln,
                    Unary::Log2 => Function::Log2,
                    Unary::Neg | Unary::Not => {
                        return Code::new(Precedence::Prefix, format!("-{}", a.inside(Precedence::Prefix)));
                    }
                };
                self.call(function, &[a])
            }
            Kind::Binary(op, a, b) => {
                let operands = [self.number(a), self.number(b)];
                self.arithmetic(*op, operands, self.is_nonzero(b))
            }
            Kind::If(_) => {
                let (mut cases, mut rest) = (Vec::new(), expr);
                while let Kind::If(three) = &rest.kind {
                    cases.push((self.truth(&three[0]), self.number(&three[1])));
                    rest = &three[2];
                }
                let otherwise = self.number(rest);
                self.dialect.choose(&cases, &otherwise, false)
            }
            Kind::Overlap(three) => {
                let arguments = three.each_ref().map(|part| self.number(part));
                self.call(Function::Overlap, &arguments)
            }
            Kind::Text(_) | Kind::Has(..) | Kind::Convert(..) | Kind::Capture(..) => {
                unreachable!("these are truths, or refused when the model is checked")
            }
        }
    }

    /// `is_nonzero` says whether the second operand is known not to be zero.
    pub fn arithmetic(&mut self, op: Binary, [a, b]: [Code; 2], is_nonzero: bool) -> Code {
        let may_fail = self.dialect.words().division_fails && !is_nonzero;
        let (precedence, symbol) = match op {
            Binary::Max => return self.call(Function::Max, &[a, b]),
            Binary::Min => return self.call(Function::Min, &[a, b]),
            Binary::Pow => return self.call(Function::Power, &[a, b]),
            Binary::Mod => return self.call(Function::Mod, &[a, b]),
            Binary::Div if may_fail => return self.call(Function::Divide, &[a, b]),
            Binary::Div => (Precedence::Product, "/"),
            Binary::Add => (Precedence::Sum, "+"),
            Binary::Sub => (Precedence::Sum, "-"),
            _ => (Precedence::Product, "*"),
        };
        let left = if a.precedence == precedence { a.text } else { a.inside(precedence) };
        Code::new(precedence, format!("{left} {symbol} {}", b.inside(precedence)))
    }

    fn is_nonzero(&self, expr: &Expr) -> bool {
        match &expr.kind {
            Kind::Number(value) => *value != 0.0,
            Kind::Name(name) => match self.inputs.get(name.as_str()) {
                Some(input) => input.column.min > 0.0,
                None => self.defined[name.as_str()].1,
            },
            _ => false,
        }
    }

    /// An expression as a condition.
    fn truth(&mut self, expr: &Expr) -> Code {
        self.natural_truth(expr).unwrap_or_else(|| compared(&self.number(expr), "!=", &Code::atom("0.0")))
    }

    /// The condition that an expression is, unless it is a number.
    fn natural_truth(&mut self, expr: &Expr) -> Option<Code> {
        if let Some(name) = expr.text_read().filter(|_| !matches!(expr.kind, Kind::NumberIn(..))) {
            return Some(self.text_test(self.inputs[name], expr));
        }
        match &expr.kind {
            Kind::Name(name) => {
                let input = *self.inputs.get(name.as_str()).filter(|input| input.input_type == InputType::Flag)?;
                Some(self.field(input))
            }
            Kind::Unary(Unary::Not, a) => {
                let a = self.truth(a);
                Some(self.dialect.not(&a))
            }
            Kind::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let parts = vec![self.truth(a), self.truth(b)];
                Some(self.joined(*op == Binary::And, parts))
            }
            Kind::Binary(op, a, b) if op.is_comparison() => {
                let symbol = match op {
                    Binary::Less => "<",
                    Binary::LessOrEqual => "<=",
                    Binary::Greater => ">",
                    Binary::GreaterOrEqual => ">=",
                    Binary::Equal => "==",
                    _ => "!=",
                };
                Some(compared(&self.number(a), symbol, &self.number(b)))
            }
            _ => None,
        }
    }

    /// `has(input, 'part')`, `input == 'word'` or `input != 'word'`.
    fn text_test(&mut self, input: &Input, expr: &Expr) -> Code {
        let test = match (&expr.kind, expr.text_comparison()) {
            (Kind::Has(_, part), _) if input.input_type == InputType::Text => {
                self.with_text(Function::Has, input, part)
            }
            (_, Some((_, word))) if input.input_type == InputType::Text => {
                self.with_text(Function::Spells, input, word)
            }
            (_, Some((_, word))) => self.is_code(input, input.column.code_of(word.as_bytes()).unwrap_or_default()),
            _ => {
                let words = input.column.words().iter().enumerate();
                let holding = words.filter(|(_, word)| self.model.read_level(expr, word.as_bytes()) != 0.0);
                let holding: Vec<_> = holding.map(|(word, _)| word).collect();
                let parts = holding.into_iter().map(|word| self.has_word(input, word)).collect();
                self.joined(false, parts)
            }
        };
        if matches!(expr.kind, Kind::Binary(Binary::NotEqual, ..)) { self.dialect.not(&test) } else { test }
    }

    /// A column's value in arithmetic.
    fn quantity(&mut self, input: &Input) -> Code {
        match input.input_type {
            InputType::Text => {
                let flags = [("true", 1.0), ("false", 0.0)];
                let cases =
                    flags.map(|(word, value)| (self.with_text(Function::Same, input, word), self.literal(value)));
                let otherwise = self.number_in(input, 1);
                self.dialect.choose(&cases, &otherwise, false)
            }
            InputType::OneOf | InputType::AnyOf => self.tabulated(input, level_value),
            InputType::Number | InputType::Flag => self.field(input),
        }
    }

    /// A number for each of a column's declared levels.
    fn tabulated(&mut self, input: &Input, value: impl Fn(&[u8]) -> f64) -> Code {
        let case = |level: Vec<u8>| (String::from_utf8_lossy(&level).into_owned(), self.literal(value(&level)));
        self.by_level(input, input.column.declared_levels().into_iter().map(case).collect(), false)
    }

    /// The code for the level that an input has; the last is for any other. A column with declared
    /// levels has them all here, in order.
    pub fn by_level(&mut self, input: &Input, mut levels: Vec<(String, Code)>, stacked: bool) -> Code {
        let (_, otherwise) = levels.pop().expect("a column has a level");
        let case = |(code, (level, value)): (usize, (String, Code))| (self.is_level(input, &level, code), value);
        let cases: Vec<_> = levels.into_iter().enumerate().map(case).collect();
        if cases.is_empty() { otherwise } else { self.dialect.choose(&cases, &otherwise, stacked) }
    }

    /// The code for the level of `family` that a row's columns and terms combine to; the last is for any other.
    pub fn by_combination(&mut self, family: &str, mut levels: Vec<(String, Code)>) -> Code {
        let (model, (_, otherwise)) = (self.model, levels.pop().expect("there is a level for any other"));
        let case = |(level, value): (String, Code)| {
            let values = model.values_in(&CoefficientName::new(family, Some(&level)));
            let parts = values.iter().map(|(part, value)| self.has_value(part, value)).collect();
            (self.joined(true, parts), value)
        };
        let cases: Vec<_> = levels.into_iter().map(case).collect();
        if cases.is_empty() { otherwise } else { self.dialect.choose(&cases, &otherwise, true) }
    }

    /// Whether a column or term has the value that a level spells.
    fn has_value(&mut self, name: &str, value: &str) -> Code {
        if let Some(&input) = self.inputs.get(name) {
            return self.is_level(input, value, input.column.code_of(value.as_bytes()).unwrap_or_default());
        }
        let term = &self.defined[name].0;
        match number_of(value.as_bytes()) {
            f64::INFINITY => compared(term, ">", &self.literal(f64::MAX)),
            f64::NEG_INFINITY => compared(term, "<", &self.literal(f64::MIN)),
            number if number.is_nan() => compared(term, "!=", term),
            number => compared(term, "==", &self.literal(number)),
        }
    }

    /// Whether an input has a level, whose `code` counts only if it is declared.
    fn is_level(&mut self, input: &Input, level: &str, code: usize) -> Code {
        match input.input_type {
            InputType::Number => compared(&self.field(input), "==", &self.literal(level_value(level.as_bytes()))),
            InputType::Text => self.with_text(Function::Same, input, level),
            _ => self.is_code(input, code),
        }
    }

    /// Whether an input is the declared level with this code.
    fn is_code(&mut self, input: &Input, code: usize) -> Code {
        if input.input_type != InputType::AnyOf {
            return self.has_word(input, code);
        }
        let part = |word: usize| {
            let holds = self.has_word(input, word);
            if code >> word & 1 == 1 { holds } else { self.dialect.not(&holds) }
        };
        let parts = (0..input.members.len()).map(part).collect();
        self.joined(true, parts)
    }

    fn has_word(&mut self, input: &Input, word: usize) -> Code {
        let field = self.field(input);
        match (input.input_type, word) {
            (InputType::Flag, 0) => self.dialect.not(&field),
            (InputType::Flag, _) => field,
            _ => self.dialect.has_word(input, word),
        }
    }

    /// Whether `all` of the truths hold, or else any.
    fn joined(&self, all: bool, mut parts: Vec<Code>) -> Code {
        let words = self.dialect.words();
        if parts.len() < 2 {
            return parts.pop().unwrap_or_else(|| Code::atom(words.truths[usize::from(all)]));
        }
        let parts: Vec<_> = parts.iter().map(|part| part.inside(words.joins)).collect();
        Code::new(Precedence::Logic, parts.join(if all { words.and } else { words.or }))
    }

    fn field(&mut self, input: &Input) -> Code {
        self.reads_row = true;
        Code::atom(format!("{}{}", self.dialect.words().row, input.name))
    }

    fn with_text(&mut self, function: Function, input: &Input, text: &str) -> Code {
        let arguments = [self.field(input), Code::atom(self.dialect.string(text))];
        self.call(function, &arguments)
    }

    fn number_in(&mut self, input: &Input, place: usize) -> Code {
        // No cell holds more numbers than an `int` counts.
        let arguments = [self.field(input), Code::atom(place.min(i32::MAX as usize).to_string())];
        self.call(Function::Number, &arguments)
    }

    fn call(&mut self, function: Function, arguments: &[Code]) -> Code {
        self.called.insert(function);
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        Code::atom(format!("{}({})", self.dialect.function(function).0, arguments.join(", ")))
    }

    pub fn literal(&self, value: f64) -> Code {
        match value {
            _ if !value.is_finite() => Code::atom(self.dialect.words().not_a_number),
            _ if value.is_sign_negative() => Code::new(Precedence::Prefix, float(value)),
            _ => Code::atom(float(value)),
        }
    }
}

fn compared(a: &Code, symbol: &str, b: &Code) -> Code {
    let [a, b] = [a, b].map(|side| side.inside(Precedence::Comparison));
    Code::new(Precedence::Comparison, format!("{a} {symbol} {b}"))
}
