//! A logarithm that vectorises. A library's is a call, which stops a loop from vectorising, and
//! the system's differs between platforms.

/// The natural logarithm of a positive normal number, to rounding error. It is NaN for zero, a
/// negative number or an infinity.
#[inline(always)]
pub(super) fn ln(x: f64) -> f64 {
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    // x = 2^exponent * m, with m between the square roots of a half and of two.
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - ROOT_HALF);
    let exponent = f64::from_bits(shifted >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let m = f64::from_bits((shifted & ((1 << 52) - 1)) + ROOT_HALF);
    // ln m = 2 atanh s, whose series is s + s^3/3 + ..., and |s| < 0.172. The first term left
    // out is s^21/21, which is under 2^-55 s.
    let s = (m - 1.0) / (m + 1.0);
    let (s2, s4) = (s * s, s * s * (s * s));
    let even = 1.0 + s4 * (1.0 / 5.0 + s4 * (1.0 / 9.0 + s4 * (1.0 / 13.0 + s4 * (1.0 / 17.0))));
    let odd = 1.0 / 3.0 + s4 * (1.0 / 7.0 + s4 * (1.0 / 11.0 + s4 * (1.0 / 15.0 + s4 * (1.0 / 19.0))));
    let log = exponent * std::f64::consts::LN_2 + 2.0 * s * (even + s2 * odd);
    if (x > 0.0) & (x < f64::INFINITY) { log } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::ln;

    #[test]
    fn the_logarithm_matches_the_standard_one_to_rounding() {
        let mut rng = crate::stats::rng(0, "ln", 0);
        for draw in 0..10_000 {
            let reach: f64 = if draw % 2 == 0 { 700.0 } else { 0.5 };
            let x = rng.random_range(-reach..reach).exp();
            assert!((ln(x) - x.ln()).abs() <= 4.0 * f64::EPSILON * x.ln().abs(), "{x}");
        }
        assert!([0.0, -1.0, f64::INFINITY, f64::NAN].map(ln).iter().all(|log| log.is_nan()));
    }
}
