//! Splits an expression into tokens.

use winnow::ascii::{digit0, digit1};
use winnow::combinator::{alt, delimited, opt};
use winnow::prelude::*;
use winnow::token::{one_of, take_till, take_while};

use super::mistake::Mistake;
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'s> {
    Number(f64),
    Word(&'s str),
    /// A name in backticks.
    Quoted(&'s str),
    Text(&'s str),
    Symbol(&'s str),
    End,
}

fn token<'s>(input: &mut &'s str) -> winnow::Result<Token<'s>> {
    let mantissa = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digit1);
    let between = |quote: char| delimited(quote, take_till(0.., quote), quote);
    let single = one_of(['+', '-', '*', '/', '^', '(', ')', ',', '<', '>']).take();
    alt((
        (mantissa, opt(exponent)).take().parse_to().map(Token::Number),
        take_while(1.., |c: char| c.is_alphanumeric() || c == '_').map(Token::Word),
        between('`').map(Token::Quoted),
        alt((between('\''), between('"'))).map(Token::Text),
        alt(("<=", ">=", "==", "!=", single)).map(Token::Symbol),
    ))
    .parse_next(input)
}

/// The tokens with their byte offsets, ending with [`Token::End`].
pub(super) fn tokens(source: &str) -> Result<Vec<(Token<'_>, usize)>, Mistake> {
    let too_long = |at, limit, unit| {
        Mistake::new(at, format!("the expression is over the limit of {limit} {unit}"), "Split it into named terms.")
    };
    if source.len() > limits::EXPRESSION_BYTES {
        return Err(too_long(0, limits::EXPRESSION_BYTES, "bytes"));
    }
    let mut tokens = Vec::new();
    let mut rest = source;
    loop {
        rest = rest.trim_start();
        let at = source.len() - rest.len();
        let Some(first) = rest.chars().next() else {
            tokens.push((Token::End, at));
            return Ok(tokens);
        };
        if tokens.len() == limits::EXPRESSION_TOKENS {
            return Err(too_long(at, limits::EXPRESSION_TOKENS, "names, numbers and operators"));
        }
        tokens.push((token(&mut rest).map_err(|_| stray(first, at))?, at));
    }
}

fn stray(found: char, at: usize) -> Mistake {
    let remedy = match found {
        '\'' | '"' | '`' => {
            return Mistake::new(at, format!("this {found} is never closed"), format!("End it with another {found}."));
        }
        '=' => "Write `==` to compare.",
        '&' => "Write `and`.",
        '|' => "Write `or`.",
        '!' => "Write `not`, or `!=` to compare.",
        '%' => "For a remainder write `mod(a, b)`.",
        '.' => "Write a function alone, as `ln(x)`. Put a column's name in backticks if it holds punctuation.",
        '[' => {
            "For one of several values write `a == 1 or a == 2`. Put a column's name in backticks if it holds brackets."
        }
        '‘' | '’' | '“' | '”' => "Put text in straight quotes: 'text'.",
        _ => "Put a column's name in backticks if it holds spaces or punctuation.",
    };
    Mistake::new(at, format!("`{}` has no meaning here", found.escape_debug()), remedy)
}
