//! The evidence for an addition, and the penalty that it must exceed, both in units of χ².

use super::addition::{Addition, Gate, Shape};
use super::columns::Pool;

/// Runs beyond this many add no evidence, so that a term too slight to be worth reading never pays.
const MOST_EVIDENCE: usize = 1000;
/// The χ² that any addition must gain: twice the log of about 20 places, at odds of 20 to 1.
const BASE_PRICE: f64 = 12.0;
/// The χ² of a further number to choose: twice the log of about 8 distinct thresholds, or a level's value.
const NUMBER_PRICE: f64 = 4.0;
/// The χ² of a level's factor: Akaike's, twice what a useless one gains.
const LEVEL_PRICE: f64 = 2.0;

/// The χ² that a fall in the misfit stands for.
pub(super) fn evidence(runs: usize, before: f64, after: f64) -> f64 {
    2.0 * runs.min(MOST_EVIDENCE) as f64 * libm::log(before / after)
}

/// The χ² that a term must gain. The best of `n` useless terms gains about `2 ln n` by chance, and
/// each column multiplies `n` by the choices that there were for it.
pub(super) fn price(pool: &Pool, shape: &Shape) -> f64 {
    let levels: usize = pool.categories.iter().map(|category| category.levels.len()).sum();
    let column = 2.0 * libm::log((1 + pool.quantities.len() + levels) as f64);
    let threshold = if matches!(shape.gate, Some(Gate::Threshold { .. })) { NUMBER_PRICE } else { 0.0 };
    BASE_PRICE + shape.columns() as f64 * column + threshold
}

/// The same for any addition, on this many runs.
pub(super) fn price_of(pool: &Pool, addition: &Addition, runs: usize) -> f64 {
    match addition {
        Addition::Term { shape, .. } => price(pool, shape),
        Addition::Split { category, .. } => {
            BASE_PRICE + NUMBER_PRICE * pool.categories[*category].levels.len().saturating_sub(1) as f64
        }
        // It is one line to read however many levels it has, so they are priced for chance alone, on all the runs.
        Addition::Factor { label, .. } => {
            let counted = runs.min(MOST_EVIDENCE) as f64 / runs as f64;
            BASE_PRICE + LEVEL_PRICE * (pool.labels[*label].levels.len() - 1) as f64 * counted
        }
    }
}
