//! Rewrites a model's expressions in a language, which unlike them tells truths from numbers.

mod labels;
mod mapping;

use std::collections::BTreeSet;

use calibrate_price::mappings::cell;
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
    pub inputs: HashMap<&'t str, &'t Input>,
    /// The code of each coefficient and term so far, and whether it is known not to be zero.
    defined: HashMap<&'t str, (Code, bool)>,
    pub called: BTreeSet<Function>,
    /// Whether the inputs are a table's cells, and the expressions a manifest's.
    reads_cells: bool,
    /// Whether one of those needed what the language lacks.
    pub is_inexpressible: bool,
    /// The variable that holds an input of text, once it is trimmed.
    trimmed: HashMap<&'t str, String>,
}

impl<'t> Translator<'t> {
    pub fn new(model: &'t Model, dialect: &'t dyn Dialect, inputs: &'t [Input]) -> Self {
        let inputs = inputs.iter().map(|input| (input.column.name.as_str(), input)).collect();
        Self {
            model,
            dialect,
            inputs,
            defined: HashMap::default(),
            called: BTreeSet::new(),
            reads_cells: false,
            is_inexpressible: false,
            trimmed: HashMap::default(),
        }
    }

    /// For a manifest's expressions.
    pub fn of_cells(model: &'t Model, dialect: &'t dyn Dialect, cells: &'t [Input]) -> Self {
        Self { reads_cells: true, ..Self::new(model, dialect, cells) }
    }

    /// The code that trims an input of text, which is read from `variable` from now on.
    pub fn trim(&mut self, input: &'t Input, variable: &str) -> Code {
        let field = self.field(input);
        self.trimmed.insert(&input.column.name, variable.to_owned());
        self.trimmed(field, input.column.default.as_deref().unwrap_or_default())
    }

    /// Reads an input from a variable of its own name from now on, and not from a row.
    pub fn take_as_argument(&mut self, input: &'t Input) {
        let name = Code::atom(&input.name);
        let code = if input.input_type == InputType::Text { self.trimmed(name, "") } else { name };
        self.trimmed.insert(&input.column.name, code.text);
    }

    pub fn trimmed(&mut self, cell: Code, default: &str) -> Code {
        self.with_text(Function::Label, &cell, default)
    }

    pub fn define(&mut self, name: &'t str, code: Code, is_nonzero: bool) {
        self.defined.insert(name, (code, is_nonzero));
    }

    /// An expression as a number.
    pub fn number(&mut self, expr: &Expr) -> Code {
        if let Some(truth) = self.natural_truth(expr) {
            return self.dialect.count(&truth);
        }
        if let Some(number) = self.reads_cells.then(|| self.cell_number(expr)).flatten() {
            return number;
        }
        match &expr.kind {
            Kind::Number(value) => self.literal(*value),
            Kind::Name(name) => match self.inputs.get(name.as_str()) {
                Some(&input) => self.quantity(input),
                None => self.defined[name.as_str()].0.clone(),
            },
            Kind::NumberIn(cell, index) => match self.inputs[cell.name().unwrap_or_default()] {
                input if input.input_type == InputType::Text => self.number_in(self.field(input), index + 1),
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
            Kind::If(_) => self.choice(expr, Self::number),
            Kind::Overlap(three) => {
                let arguments = three.each_ref().map(|part| self.number(part));
                self.call(Function::Overlap, &arguments)
            }
            Kind::Text(_) | Kind::Has(..) | Kind::Convert(..) | Kind::Capture(..) => {
                unreachable!("these are truths, or refused when the model is checked")
            }
        }
    }

    /// An `if`, with the `outcome` of each of its alternatives.
    pub fn choice(&mut self, expr: &Expr, outcome: impl Fn(&mut Self, &Expr) -> Code) -> Code {
        let (mut cases, mut rest) = (Vec::new(), expr);
        while let Kind::If(three) = &rest.kind {
            cases.push((self.truth(&three[0]), outcome(self, &three[1])));
            rest = &three[2];
        }
        let otherwise = outcome(self, rest);
        self.dialect.choose(&cases, &otherwise, false)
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
    pub fn truth(&mut self, expr: &Expr) -> Code {
        self.natural_truth(expr).unwrap_or_else(|| compared(&self.number(expr), "!=", &Code::atom("0.0")))
    }

    /// The condition that an expression is, unless it is a number.
    fn natural_truth(&mut self, expr: &Expr) -> Option<Code> {
        if self.reads_cells {
            if let Some(truth) = self.cell_truth(expr) {
                return Some(truth);
            }
        } else if let Some(name) = expr.text_read().filter(|_| !matches!(expr.kind, Kind::NumberIn(..))) {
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
            (Kind::Has(_, part), _) if input.input_type == InputType::Text => self.holds(&self.field(input), part),
            (_, Some((_, word))) if input.input_type == InputType::Text => {
                let spells = |cell: &str| {
                    let level = cell::level(&input.column, cell, &input.known);
                    level.is_some_and(|level| crate::text::spells(&level, word.as_bytes()))
                };
                self.is_spelled(&self.field(input), word, Function::Spells, spells)
            }
            (_, Some((_, word))) => self.is_code(input, input.column.code_of(word.as_bytes()).unwrap_or_default()),
            _ => {
                let model = self.model;
                self.has_any_word(input, |word| model.read_level(expr, word.as_bytes()) != 0.0)
            }
        };
        if matches!(expr.kind, Kind::Binary(Binary::NotEqual, ..)) { self.dialect.not(&test) } else { test }
    }

    /// Whether an input is, or as a set holds, some declared word that `accepts` holds for.
    pub fn has_any_word(&mut self, input: &Input, accepts: impl Fn(&str) -> bool) -> Code {
        let words = input.column.words().iter().enumerate().filter(|(_, word)| accepts(word));
        let parts = words.map(|(word, _)| self.has_word(input, word)).collect();
        self.joined(false, parts)
    }

    /// The conditions for an input to be a value that its column allows.
    pub fn bounds(&mut self, input: &Input) -> Vec<Code> {
        if !input.column.is_quantity() {
            return Vec::new();
        }
        let value = self.quantity(input);
        let ends = [(">=", input.column.min), ("<=", input.column.max)].into_iter().filter(|(_, end)| end.is_finite());
        let bounds: Vec<_> = ends.map(|(symbol, end)| compared(&value, symbol, &self.literal(end))).collect();
        if bounds.is_empty() { vec![self.is_finite(value)] } else { bounds }
    }

    pub fn is_finite(&mut self, value: Code) -> Code {
        compared(&self.call(Function::Abs, &[value]), "<", &Code::atom(self.dialect.words().infinity))
    }

    /// A column's value in arithmetic.
    fn quantity(&mut self, input: &Input) -> Code {
        match input.input_type {
            InputType::Text => self.call(Function::Value, &[self.field(input)]),
            InputType::OneOf | InputType::AnyOf => self.tabulated(input, level_value),
            InputType::Number | InputType::Flag => self.field(input),
        }
    }

    /// A number for each of a column's declared levels.
    pub fn tabulated(&mut self, input: &Input, value: impl Fn(&[u8]) -> f64) -> Code {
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

    /// The number that `values` list for a column's label, and `otherwise` for any other.
    pub fn by_label(&mut self, column: &str, values: Vec<(&str, f64)>, otherwise: f64) -> Code {
        let input = self.inputs[column];
        let case = |level: &str| {
            let value = values.iter().find(|(known, _)| known.eq_ignore_ascii_case(level));
            (level.to_owned(), self.literal(value.map_or(otherwise, |&(_, value)| value)))
        };
        let cases = match input.input_type {
            InputType::Text => {
                values.iter().map(|(level, _)| case(level)).chain([(String::new(), self.literal(otherwise))]).collect()
            }
            _ => input.column.declared_levels().iter().map(|level| case(&String::from_utf8_lossy(level))).collect(),
        };
        self.by_level(input, cases, true)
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
            InputType::Text => self.has_level(input, &self.field(input), level),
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
    pub fn joined(&self, all: bool, mut parts: Vec<Code>) -> Code {
        let words = self.dialect.words();
        if parts.len() < 2 {
            return parts.pop().unwrap_or_else(|| Code::atom(words.truths[usize::from(all)]));
        }
        let parts: Vec<_> = parts.iter().map(|part| part.inside(words.joins)).collect();
        Code::new(Precedence::Logic, parts.join(if all { words.and } else { words.or }))
    }

    pub fn field(&self, input: &Input) -> Code {
        let trimmed = self.trimmed.get(input.column.name.as_str()).cloned();
        Code::atom(trimmed.unwrap_or_else(|| format!("{}{}", self.dialect.words().row, input.name)))
    }

    pub fn with_text(&mut self, function: Function, cell: &Code, text: &str) -> Code {
        self.call(function, &[cell.clone(), Code::atom(self.dialect.string(text))])
    }

    pub fn number_in(&mut self, cell: Code, place: usize) -> Code {
        // No cell holds more numbers than an `int` counts.
        self.call(Function::Number, &[cell, Code::atom(place.min(i32::MAX as usize).to_string())])
    }

    pub fn call(&mut self, function: Function, arguments: &[Code]) -> Code {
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

pub(super) fn compared(a: &Code, symbol: &str, b: &Code) -> Code {
    let [a, b] = [a, b].map(|side| side.inside(Precedence::Comparison));
    Code::new(Precedence::Comparison, format!("{a} {symbol} {b}"))
}
