//! Numbers with more digits than an `f64` holds, such as nanoseconds since 1970, whose differences must keep them.

use crate::runs::array::EXACT_INTEGERS;

/// Digits kept after the point.
const PLACES: usize = 12;
const ONE: i128 = 10i128.pow(PLACES as u32);
/// A program that prints an `f64` needs at most this many digits.
const FLOAT_DIGITS: usize = 17;
/// A number with too many digits is at least this large, given [`PLACES`].
pub(super) const LEAST: f64 = 1e5;

/// A number in fixed point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exact {
    pub scaled: i128,
    /// Whether an `f64` would have lost some of what it was made of.
    pub is_long: bool,
}

impl Exact {
    /// Takes plain digits, with or without a sign and a point.
    pub fn parse(cell: &str) -> Option<Self> {
        let (whole, fraction) = cell.split_once('.').unwrap_or((cell, ""));
        if fraction.len() > PLACES {
            return None;
        }
        let scaled: i128 = format!("{whole}{fraction:0<PLACES$}").parse().ok()?;
        let is_long =
            whole.len() + fraction.len() > FLOAT_DIGITS || (scaled / ONE).unsigned_abs() >= EXACT_INTEGERS as u128;
        Some(Self { scaled, is_long })
    }

    pub fn value(self) -> f64 {
        format!("{}e-{PLACES}", self.scaled).parse().expect("these are digits")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_keeps_every_digit() {
        let difference = |a: &str, b: &str| {
            let [a, b] = [a, b].map(|cell| Exact::parse(cell).unwrap());
            (a.is_long, Exact { scaled: a.scaled - b.scaled, ..a }.value())
        };
        assert_eq!(difference("1766682000123457709", "1766682000123456789"), (true, 920.0));
        assert_eq!(difference("1766682000.123457709", "1766682000.123456789"), (true, 9.2e-7));
        assert_eq!(difference("-1.5", "2"), (false, -3.5));
        assert!(Exact::parse("1e9").is_none() && Exact::parse(&"9".repeat(40)).is_none());
    }
}
