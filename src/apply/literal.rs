//! A number as a file spells it, and another value in the same spelling.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result};
use crate::read::quantity::compiled;
use crate::text::{excerpt, figure};

/// The significant digits of a float: about what an `f32` holds, and more than any runs determine.
const DIGITS: usize = 7;
/// Rounding to an integer may move a value by this fraction, so any value from 10 up may be rounded.
const MOST_ROUNDING: f64 = 0.05;
/// A float of this size is written without an exponent, unless it had one.
const PLAIN: std::ops::Range<f64> = 1e-4..1e15;

static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    let digits = |digit: &str| format!("{digit}(?:[_']?{digit})*");
    let (hexadecimal, decimal) = (digits("[0-9a-fA-F]"), digits("[0-9]"));
    let pattern = format!(
        r"^(?<sign>[+-]?) *(?:(?<prefix>0[xXoObB]_?)(?<coded>{hexadecimal})|(?<whole>{decimal})?(?<fraction>\.(?:{decimal})?)?(?<exponent>[eE][+-]?[0-9]+)?)(?<suffix>_?[uif][0-9]+|[_A-Za-z]*)$"
    );
    compiled(&pattern)
});

pub(super) struct Literal<'t> {
    text: &'t str,
    value: f64,
    sign: &'t str,
    /// Such as `0x`.
    prefix: &'t str,
    radix: u32,
    /// The digits before any point, with their separators.
    whole: &'t str,
    is_float: bool,
    /// The `e` or `E` of an exponent.
    exponent: Option<char>,
    /// A type or a unit, such as `_f32`, `ULL` or `ns`.
    suffix: &'t str,
}

impl<'t> Literal<'t> {
    pub fn parse(text: &'t str) -> Result<Self> {
        Self::parts_of(text).ok_or_else(|| {
            Error::usage(format!(
                "`{}`, before the comment, is no number that can be rewritten",
                excerpt(text.as_bytes())
            ))
            .with_remedy("Give the marked number a line of its own, as a plain integer or float.")
        })
    }

    fn parts_of(text: &'t str) -> Option<Self> {
        let parts = LITERAL.captures(text)?;
        let [sign, prefix, coded, whole, fraction, exponent, suffix] =
            ["sign", "prefix", "coded", "whole", "fraction", "exponent", "suffix"]
                .map(|name| parts.name(name).map_or("", |part| part.as_str()));
        let radix = match prefix.as_bytes().get(1).map(u8::to_ascii_lowercase) {
            Some(b'x') => 16,
            Some(b'o') => 8,
            Some(_) => 2,
            None => 10,
        };
        let digits = [coded, whole, fraction, exponent].concat().replace(['_', '\''], "");
        let size = if radix == 10 { digits.parse().ok()? } else { u128::from_str_radix(&digits, radix).ok()? as f64 };
        let has_float_type = matches!(suffix.trim_start_matches('_'), "f" | "F" | "f32" | "f64");
        Some(Self {
            text,
            value: if sign == "-" { -size } else { size },
            sign,
            prefix,
            radix,
            whole: if radix == 10 { whole } else { coded },
            is_float: !fraction.is_empty() || !exponent.is_empty() || has_float_type,
            exponent: exponent.chars().next(),
            suffix,
        })
    }

    /// The literal for a finite value. One that has the value already keeps its text.
    pub fn with_value(&self, value: f64) -> Result<String> {
        let rounded = |value: f64| match self.is_float {
            true => format!("{value:.*e}", DIGITS - 1).parse().unwrap_or(value),
            false => value.round(),
        };
        let new = rounded(value);
        let refusal = |why: &str, remedy: &str| {
            Err(Error::usage(format!("the value {} {why} `{}`", figure(value), self.text)).with_remedy(remedy))
        };
        let is_fraction = value != 0.0 && value.abs() < 1.0;
        if !self.is_float && (is_fraction || (new - value).abs() > MOST_ROUNDING * value.abs()) {
            let remedy = "Write the number with a point, as in `1.0`, or scale the expression, or round it with `floor` or `ceil`.";
            return refusal("would be lost in rounding it to an integer such as", remedy);
        }
        if !self.range().contains(&new) {
            return refusal("does not fit the type of", "Give the number a wider type, or scale the expression.");
        }
        if new == rounded(self.value) {
            return Ok(self.text.to_owned());
        }
        let sign = if new < 0.0 { "-" } else { self.sign.trim_start_matches('-') };
        let digits = if self.is_float { self.float(new.abs()) } else { self.integer(new.abs() as u128) };
        Ok([sign, self.prefix, &digits, self.suffix].concat())
    }

    /// The values that its type holds. An integer with no width has 64 bits, as in TOML.
    fn range(&self) -> std::ops::Range<f64> {
        let suffix = self.suffix.trim_start_matches('_').to_ascii_lowercase();
        if self.is_float {
            let most = if suffix == "f" || suffix == "f32" { f32::MAX.into() } else { f64::MAX };
            return -most..most;
        }
        let width = suffix.get(1..).and_then(|width| width.parse::<f64>().ok());
        let end = width.unwrap_or(64.0).exp2();
        let is_unsigned =
            (suffix.starts_with('u') && width.is_some()) || matches!(suffix.trim_matches(['l', 'z']), "u" | "usize");
        if is_unsigned { 0.0..end } else { -end / 2.0..end / 2.0 }
    }

    /// Always with a point, and with a sign in any exponent, without which YAML 1.1 would read it as text.
    fn float(&self, size: f64) -> String {
        let is_plain = self.exponent.is_none() && (size == 0.0 || PLAIN.contains(&size));
        let text = if is_plain { size.to_string() } else { format!("{size:e}") };
        let (digits, power) = text.split_once('e').unwrap_or((&text, ""));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
        let exponent = power.parse().map(|power: i32| format!("{}{power:+}", self.exponent.unwrap_or('e')));
        format!("{}.{fraction}{}", self.grouped(whole), exponent.unwrap_or_default())
    }

    fn integer(&self, size: u128) -> String {
        let width = self.whole.chars().filter(char::is_ascii_hexdigit).count();
        self.grouped(&match self.radix {
            16 if self.whole.contains(|digit: char| digit.is_ascii_lowercase()) => format!("{size:0width$x}"),
            16 => format!("{size:0width$X}"),
            8 => format!("{size:0width$o}"),
            2 => format!("{size:0width$b}"),
            _ => size.to_string(),
        })
    }

    /// Digits with its separator, if it has one.
    fn grouped(&self, digits: &str) -> String {
        let (mut digits, group) = (digits.to_owned(), if self.radix == 10 { 3 } else { 4 });
        if let Some(separator) = self.whole.chars().find(|letter| !letter.is_ascii_hexdigit()) {
            (1..digits.len()).rev().skip(group - 1).step_by(group).for_each(|at| digits.insert(at, separator));
        }
        digits
    }
}
