//! Finds columns that were computed from the measured time, such as a rate, or that measure it again.
//!
//! In logarithms such a column is plus or minus the time, plus a mix of the model's quantities and
//! at most one other column: GB/s is Bytes over the time.

use crate::linear::{dot, orthonormal, remove};
use crate::stats;

/// Rounding, or a second clock, leaves a typical log error under this.
const ROUNDING: f64 = 0.02;
/// The time must also explain the column this many times better than the rest does without it.
const CLEARLY: f64 = 5.0;
/// The runs that are compared.
const MOST_RUNS: usize = 1000;

/// For each of `unread`, whether it gives the time away.
pub fn find(times: &[f64], trusted: &[Vec<f64>], unread: &[Vec<f64>]) -> Vec<bool> {
    let Some(time) = logarithms(times) else { return vec![false; unread.len()] };
    let trusted: Vec<_> = trusted.iter().filter_map(|values| logarithms(values)).collect();
    let unread: Vec<_> = unread.iter().map(|values| logarithms(values)).collect();
    let mut leaking = vec![false; unread.len()];
    // Few runs are explained by many quantities alone, so the test is also made without them.
    for known in [&trusted[..], &[]] {
        let basis = orthonormal(std::iter::once(vec![1.0; time.len()]).chain(known.iter().cloned()));
        let rest = |values: &Vec<f64>| remove(values.clone(), &basis);
        let time = rest(&time);
        let likeness = |values: &[f64]| dot(values, &time).abs() / dot(values, values).sqrt().max(f64::MIN_POSITIVE);
        let others: Vec<_> = unread.iter().flatten().map(rest).map(|values| (likeness(&values), values)).collect();
        for (leaks, column) in leaking.iter_mut().zip(&unread) {
            let Some(column) = column.as_ref().map(rest) else { continue };
            // Of a count and its rate, the count is kept only if it is under half as like the time.
            let own = likeness(&column);
            let mut counts = others.iter().filter(|(other, _)| *other < 2.0 * own && !known.is_empty());
            *leaks |= follows(&column, &time, None)
                || counts.any(|(_, count)| follows(&column, &time, Some(count.clone())))
                || trusted[known.len()..].iter().any(|count| is_rate(&column, &time, &rest(count)));
        }
    }
    leaking
}

fn typical(values: impl Iterator<Item = f64>) -> f64 {
    stats::median(values.map(f64::abs)).unwrap_or(0.0)
}

fn is_rate(column: &[f64], time: &[f64], count: &[f64]) -> bool {
    let counted: Vec<_> = column.iter().zip(count).map(|(column, count)| column - count).collect();
    typical(column.iter().copied()) > CLEARLY * ROUNDING && follows(&counted, time, None)
}

fn follows(column: &[f64], time: &[f64], count: Option<Vec<f64>>) -> bool {
    let basis = orthonormal(count);
    let [column, time] = [column, time].map(|values| remove(values.to_vec(), &basis));
    [1.0, -1.0].into_iter().any(|sign| {
        let left = typical(column.iter().zip(&time).map(|(column, time)| column - sign * time));
        left < ROUNDING && CLEARLY * left.max(1e-9) < typical(column.iter().copied())
    })
}

/// The logarithms of evenly spread runs. A rate may be rounded to zero in a few, which take the median.
fn logarithms(values: &[f64]) -> Option<Vec<f64>> {
    let logs: Vec<_> = values.iter().step_by(values.len().div_ceil(MOST_RUNS)).map(|&value| libm::log(value)).collect();
    let finite: Vec<_> = logs.iter().copied().filter(|log| log.is_finite()).collect();
    let usual = (10 * finite.len() >= 9 * logs.len()).then(|| stats::median(finite))??;
    Some(logs.into_iter().map(|log| if log.is_finite() { log } else { usual }).collect())
}
