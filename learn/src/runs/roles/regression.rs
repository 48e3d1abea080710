//! How far columns explain each other, in logarithms or in ranks.

use crate::linear::{dot, orthonormal, remove};

/// Each value's rank. Equal values share the lowest.
pub(super) fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    values.iter().map(|value| sorted.partition_point(|other| other < value) as f64).collect()
}

fn centred(values: Vec<f64>) -> Vec<f64> {
    let constant = orthonormal([vec![1.0; values.len()]]);
    remove(values, &constant)
}

pub(super) fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|values| centred(values.to_vec()));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt().max(f64::MIN_POSITIVE)
}

/// The share of a column's variance that a regression on `others` leaves, in logarithms, adjusted for their number.
pub(super) fn unexplained<'o>(values: &[f64], others: impl Iterator<Item = &'o [f64]>) -> f64 {
    let logs = |values: &[f64]| {
        let is_positive = values.iter().all(|&value| value > 0.0);
        centred(values.iter().map(|&value| if is_positive { libm::log(value) } else { libm::asinh(value) }).collect())
    };
    let (own, basis) = (logs(values), orthonormal(others.map(logs)));
    let left = remove(own.clone(), &basis);
    let spare = values.len().saturating_sub(1 + basis.len());
    // With no run to spare, anything is explained, which shows nothing.
    if spare == 0 { 0.25 } else { dot(&left, &left) / dot(&own, &own) * (values.len() - 1) as f64 / spare as f64 }
}

/// Whether a column is a weighted sum of `others`, but for rounding.
pub(super) fn is_sum_of(values: &[f64], others: &[Vec<f64>]) -> bool {
    let (own, basis) = (centred(values.to_vec()), orthonormal(others.iter().cloned().map(centred)));
    let left = remove(own.clone(), &basis);
    2 * basis.len() < values.len() && dot(&left, &left) < 1e-16 * dot(&own, &own)
}

/// The share that a column explains of what the `others` leave of the times.
pub fn partial_share(times: &[f64], values: &[f64], others: &[&[f64]]) -> f64 {
    let before = unexplained(times, others.iter().copied());
    let after = unexplained(times, others.iter().copied().chain([values]));
    // What is left of exact times is rounding error.
    if before > 1e-9 { 1.0 - after / before } else { 0.0 }
}
