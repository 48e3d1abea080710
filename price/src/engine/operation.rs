//! What each operation means for one number. Every evaluator calls these, so all agree to the bit.
//! Transcendental functions come from `libm`, which gives the same bits on every platform.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    Ceil,
    Floor,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Log2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    /// The floored remainder, which has the divisor's sign.
    Mod,
    Max,
    Min,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    /// A product of slopes, in which zero times anything is zero: a branch that was not taken
    /// may hold an infinity.
    Chain,
}

#[inline(always)]
fn truth(holds: bool) -> f64 {
    if holds { 1.0 } else { 0.0 }
}

#[inline(always)]
fn or_nan(first: f64, result: f64) -> f64 {
    if first.is_nan() { first } else { result }
}

/// As Python's `%`. Unlike `a - b * floor(a / b)`, it is exact however large the quotient is.
fn floored_mod(a: f64, b: f64) -> f64 {
    let rest = libm::fmod(a, b);
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest.copysign(b) }
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Neg => -x,
            Self::Not => truth(x == 0.0),
            Self::Ceil => x.ceil(),
            Self::Floor => x.floor(),
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => libm::exp(x),
            Self::Ln => libm::log(x),
            Self::Log2 => libm::log2(x),
        }
    }

    /// Whether the result moves only in jumps, and so has no slope.
    pub fn is_step(self) -> bool {
        matches!(self, Self::Not | Self::Ceil | Self::Floor)
    }
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => libm::pow(a, b),
            Self::Mod => floored_mod(a, b),
            // Unlike `f64::max`, these pass a NaN on, so that a broken term cannot hide.
            Self::Max => or_nan(a, if a > b { a } else { b }),
            Self::Min => or_nan(a, if a < b { a } else { b }),
            Self::Less => truth(a < b),
            Self::LessOrEqual => truth(a <= b),
            Self::Greater => truth(a > b),
            Self::GreaterOrEqual => truth(a >= b),
            Self::Equal => truth(a == b),
            Self::NotEqual => truth(a != b),
            Self::And => truth((a != 0.0) & (b != 0.0)),
            Self::Or => truth((a != 0.0) | (b != 0.0)),
            Self::Chain => select(truth((a * b).is_nan()), 0.0, a * b),
        }
    }

    /// Whether it asks which operand is the larger.
    pub fn is_inequality(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual)
    }

    pub fn is_comparison(self) -> bool {
        use Binary::*;
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual)
    }

    /// Whether the result jumps, so that no slope says where it is going.
    pub fn is_step(self) -> bool {
        self.is_comparison() || matches!(self, Self::And | Self::Or | Self::Mod)
    }
}

#[inline(always)]
pub(super) fn select(condition: f64, then: f64, otherwise: f64) -> f64 {
    std::hint::select_unpredictable(condition != 0.0, then, otherwise)
}

/// The entry of `table` for a level's code, or NaN for a level that it lacks.
#[inline(always)]
pub(super) fn look_up(table: &[f64], code: f64) -> f64 {
    table.get(code as usize).copied().unwrap_or(f64::NAN)
}

/// A number as [`position`] tells it from others: there is one zero, and one NaN.
pub fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}

/// Where `key` is in a sorted table of canonical numbers, or the table's length if it is not there.
#[inline]
pub fn position(table: &[f64], key: f64) -> f64 {
    let key = canonical(key);
    table.binary_search_by(|entry| entry.total_cmp(&key)).unwrap_or(table.len()) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remainder_is_pythons() {
        let cases = [(7.0, 3.0, 1.0), (-7.0, 3.0, 2.0), (7.0, -3.0, -2.0), (-7.0, -3.0, -1.0), (-5.5, 2.0, 0.5)];
        for (a, b, expected) in cases.into_iter().chain([(-6.0, 3.0, 0.0), (6.0, -3.0, -0.0), (1e22, 7.0, 4.0)]) {
            assert_eq!(Binary::Mod.apply(a, b).to_bits(), f64::to_bits(expected), "mod({a}, {b})");
        }
        assert!(Binary::Mod.apply(1.0, 0.0).is_nan() && Binary::Mod.apply(f64::INFINITY, 2.0).is_nan());
    }

    #[test]
    fn a_key_is_found_whatever_the_sign_of_its_zero_or_nan() {
        let table = [-2.0, 0.0, 5.0, f64::NAN];
        assert_eq!([-2.0, -0.0, 5.0, -f64::NAN, 1.0].map(|key| position(&table, key)), [0.0, 1.0, 2.0, 3.0, 4.0]);
    }

    #[test]
    fn max_and_min_pass_on_a_nan_from_either_side() {
        for op in [Binary::Max, Binary::Min] {
            assert!(op.apply(f64::NAN, 1.0).is_nan() && op.apply(1.0, f64::NAN).is_nan());
        }
    }
}
