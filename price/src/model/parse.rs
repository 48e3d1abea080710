//! Parses an expression by precedence climbing, to a bounded depth.

use super::expr::{Dimension, Expr, Kind};
use super::lex::{Token, tokens};
use super::mistake::Mistake;

use crate::engine::operation::{Binary, Unary};
use crate::{limits, text};

/// Each function's name, how it is called, and what it gives. The manual's list is generated from this.
pub const FUNCTIONS: [(&str, &str, &str); 17] = [
    ("min", "min(a, b, ...)", "The least."),
    ("max", "max(a, b, ...)", "The greatest."),
    ("if", "if(condition, a, b)", "`a` where the condition holds, and otherwise `b`."),
    ("overlap", "overlap(a, b, hidden)", "`max(a, b) + (1 - hidden) * min(a, b)`."),
    ("ceil", "ceil(x)", "Rounds up."),
    ("floor", "floor(x)", "Rounds down."),
    ("mod", "mod(a, b)", "The remainder, with the sign of `b`. It is NaN where `b` is 0."),
    ("abs", "abs(x)", "The absolute value."),
    ("sqrt", "sqrt(x)", "The square root."),
    ("exp", "exp(x)", "The exponential."),
    ("ln", "ln(x)", "The natural logarithm."),
    ("log2", "log2(x)", "The base-2 logarithm."),
    ("has", "has(cell, 'part')", "Whether the cell holds that text, in any letter case."),
    ("number", "number(cell, 1)", "The first, or a later, number in a cell such as `32[19]` or `8,8`."),
    ("capture", "capture(cell, 'regex')", "The first match's first group, or all of it if there is no group."),
    ("to_seconds", "to_seconds(cell) or to_seconds(cell, unit)", "The seconds in `12.3 us` or `1m23s`."),
    ("to_bytes", "to_bytes(cell) or to_bytes(cell, unit)", "The bytes in `2.3 MB` or `4 KiB`."),
];

// How tightly each operator binds. A minus sign binds less than `^`, so `-2^2` is -4.
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const SIGN: u8 = 7;

fn infix(token: Token) -> Option<(Binary, u8)> {
    Some(match token {
        Token::Word(word) if word.eq_ignore_ascii_case("or") => (Binary::Or, 1),
        Token::Word(word) if word.eq_ignore_ascii_case("and") => (Binary::And, 2),
        Token::Symbol("<") => (Binary::Less, COMPARISON),
        Token::Symbol("<=") => (Binary::LessOrEqual, COMPARISON),
        Token::Symbol(">") => (Binary::Greater, COMPARISON),
        Token::Symbol(">=") => (Binary::GreaterOrEqual, COMPARISON),
        Token::Symbol("==") => (Binary::Equal, COMPARISON),
        Token::Symbol("!=") => (Binary::NotEqual, COMPARISON),
        Token::Symbol("+") => (Binary::Add, 5),
        Token::Symbol("-") => (Binary::Sub, 5),
        Token::Symbol("*") => (Binary::Mul, 6),
        Token::Symbol("/") => (Binary::Div, 6),
        Token::Symbol("^") => (Binary::Pow, 8),
        _ => return None,
    })
}

pub fn parse_expression(source: &str) -> Result<Expr, Mistake> {
    let mut parser = Parser { tokens: tokens(source)?, next: 0, depth: 0 };
    let expr = parser.expression(0)?;
    match parser.peek() {
        (Token::End, _) => Ok(expr),
        (Token::Symbol(")"), at) => Err(Mistake::new(at, "this `)` closes nothing", "Remove it, or add its `(`.")),
        (found, at) => Err(no_operator(found, at)),
    }
}

fn no_operator(found: Token, at: usize) -> Mistake {
    let remedy = match found {
        Token::Word("if") => "Write `if(condition, a, b)`.",
        Token::Word("in") => "For one of several values write `a == 1 or a == 2`. Put a name with spaces in backticks.",
        _ => "Write `*` to multiply and `.` for a decimal point, and put a name with spaces in backticks.",
    };
    Mistake::new(at, "expected an operator", remedy)
}

struct Parser<'s> {
    tokens: Vec<(Token<'s>, usize)>,
    next: usize,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> (Token<'s>, usize) {
        self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.peek().0 == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Expr, Mistake> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            let message = format!("the nesting is over the limit of {} levels", limits::NESTING);
            return Err(Mistake::new(self.peek().1, message, "Split it into named terms."));
        }
        let mut left = self.operand()?;
        let mut compared = false;
        while let Some((op, power)) = infix(self.peek().0).filter(|&(_, power)| power > floor) {
            let at = self.peek().1;
            if power == COMPARISON && compared {
                return Err(Mistake::new(at, "comparisons do not chain", "Write `a < b and b < c`."));
            }
            compared = power == COMPARISON;
            self.next += 1;
            let right = self.expression(if op == Binary::Pow { SIGN } else { power })?;
            left = Expr { kind: Kind::Binary(op, Box::new(left), Box::new(right)), at };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr, Mistake> {
        let (token, at) = self.peek();
        self.next += 1;
        let is = |keyword: &str| matches!(token, Token::Word(word) if word.eq_ignore_ascii_case(keyword));
        let kind = match token {
            Token::Number(value) if value.is_finite() => Kind::Number(value),
            Token::Number(_) => return Err(Mistake::new(at, "this number is too large", "Keep it under 1e308.")),
            Token::Text(text) => Kind::Text(text.to_owned()),
            Token::Quoted(name) => Kind::Name(name.to_owned()),
            Token::Symbol("-") => Kind::Unary(Unary::Neg, Box::new(self.expression(SIGN)?)),
            Token::Symbol("+") => return self.expression(SIGN),
            Token::Symbol("(") => {
                let inner = self.expression(0)?;
                return self.close(at).map(|()| inner);
            }
            _ if is("not") => Kind::Unary(Unary::Not, Box::new(self.expression(NOT)?)),
            _ if is("true") || is("false") => Kind::Number(f64::from(is("true"))),
            Token::Word(word) if infix(token).is_none() && self.take("(") => return self.call(word, at),
            Token::Word(word) if infix(token).is_none() => Kind::Name(word.to_owned()),
            Token::Symbol("*") if matches!(self.tokens[..self.next], [.., (Token::Symbol("*"), _), _]) => {
                return Err(Mistake::new(at, "expected a value", "Write `^` for a power."));
            }
            Token::Symbol("/") if matches!(self.tokens[..self.next], [.., (Token::Symbol("/"), _), _]) => {
                return Err(Mistake::new(at, "expected a value", "Write `floor(a / b)` to divide and round down."));
            }
            _ => return Err(Mistake::new(at, "expected a value", "Put a number, a name or a bracket here.")),
        };
        Ok(Expr { kind, at })
    }

    fn close(&mut self, opened_at: usize) -> Result<(), Mistake> {
        match self.peek() {
            _ if self.take(")") => Ok(()),
            (Token::End, _) => Err(Mistake::new(opened_at, "this bracket is never closed", "Add its `)`.")),
            (found, at) => Err(no_operator(found, at)),
        }
    }

    fn call(&mut self, name: &str, at: usize) -> Result<Expr, Mistake> {
        let mut arguments = vec![self.expression(0)?];
        while self.take(",") {
            arguments.push(self.expression(0)?);
        }
        self.close(at)?;
        let name = name.to_ascii_lowercase();
        let Some(&(_, usage, _)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) else {
            let known = text::names(FUNCTIONS.map(|(name, ..)| name));
            return Err(Mistake::new(
                at,
                format!("there is no function `{name}`"),
                format!("The functions are {known}. Put a header that holds brackets in backticks."),
            ));
        };
        if let ("capture", [cell, Expr { kind: Kind::Text(source), at: pattern_at }]) = (&*name, &arguments[..]) {
            return Ok(Expr { kind: Kind::Capture(Box::new(cell.clone()), source.clone(), *pattern_at), at });
        }
        applied(&name, arguments, at).map(|kind| Expr { kind, at }).ok_or_else(|| {
            Mistake::new(at, format!("these are not the arguments of `{name}`"), format!("Write `{usage}`."))
        })
    }
}

fn applied(function: &str, arguments: Vec<Expr>, at: usize) -> Option<Kind> {
    let unary =
        |op, arguments: Vec<Expr>| <[Expr; 1]>::try_from(arguments).ok().map(|[a]| Kind::Unary(op, Box::new(a)));
    let folded = |op, arguments: Vec<Expr>| {
        let pair = |a, b| Expr { kind: Kind::Binary(op, Box::new(a), Box::new(b)), at };
        arguments.into_iter().reduce(pair).map(|expr| expr.kind)
    };
    let converted = |dimension, arguments: Vec<Expr>| {
        let mut arguments = arguments.into_iter().map(Box::new);
        let kind = Kind::Convert(dimension, arguments.next()?, arguments.next());
        arguments.next().is_none().then_some(kind)
    };
    match function {
        "to_seconds" => converted(Dimension::Time, arguments),
        "to_bytes" => converted(Dimension::Size, arguments),
        "min" => folded(Binary::Min, arguments),
        "max" => folded(Binary::Max, arguments),
        "if" => arguments.try_into().ok().map(Kind::If),
        "overlap" => arguments.try_into().ok().map(Kind::Overlap),
        "ceil" => unary(Unary::Ceil, arguments),
        "floor" => unary(Unary::Floor, arguments),
        "mod" if arguments.len() == 2 => folded(Binary::Mod, arguments),
        "abs" => unary(Unary::Abs, arguments),
        "sqrt" => unary(Unary::Sqrt, arguments),
        "exp" => unary(Unary::Exp, arguments),
        "ln" => unary(Unary::Ln, arguments),
        "log2" => unary(Unary::Log2, arguments),
        _ => {
            let [cell, second] = arguments.try_into().ok()?;
            match (function, second.kind) {
                ("has", Kind::Text(part)) => Some(Kind::Has(Box::new(cell), part)),
                ("number", Kind::Number(index)) if index >= 1.0 && index.fract() == 0.0 => {
                    Some(Kind::NumberIn(Box::new(cell), index as usize - 1))
                }
                _ => None,
            }
        }
    }
}

/// A name as an expression must spell it: in backticks unless it is a plain word.
pub fn quote_name(name: &str) -> String {
    match parse_expression(name) {
        Ok(expr) if expr.name() == Some(name) => name.to_owned(),
        _ => format!("`{name}`"),
    }
}

/// Whether an expression can name it.
pub fn can_spell(name: &str) -> bool {
    parse_expression(&quote_name(name)).is_ok_and(|expr| expr.name() == Some(name))
}
