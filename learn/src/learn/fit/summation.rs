//! Pairwise sums in a fixed order, so that vector instructions of any width give the same bits.

use crate::engine::vector::LANES;

/// The sum of 16 numbers.
#[inline(always)]
pub(super) fn total(parts: [f64; 16]) -> f64 {
    let four: [f64; 4] = std::array::from_fn(|i| (parts[i] + parts[i + 4]) + (parts[i + 8] + parts[i + 12]));
    (four[0] + four[2]) + (four[1] + four[3])
}

/// The dot product of two blocks.
#[inline(always)]
pub(super) fn dot(a: &[f64; LANES], b: &[f64; LANES]) -> f64 {
    let mut parts = [0.0; 16];
    for i in 0..16 {
        parts[i] = (a[i] * b[i] + a[i + 16] * b[i + 16]) + (a[i + 32] * b[i + 32] + a[i + 48] * b[i + 48]);
    }
    total(parts)
}
