//! Learns which rows fail, by Bayesian logistic regression.
//!
//! The log odds of failing are a sum of three kinds of term: the logarithm of each size, since limits on memory are
//! mostly limits on products; single values of a column; and bumps around failed runs. Each kind's prior variance is
//! the one that makes the runs most likely (MacKay, 1992), so a kind that explains nothing shrinks away.

use indexmap::IndexMap;

use super::cholesky;
use super::space::{Quantity, centre_and_spread, least_size};
use crate::failures::risk::{Risk, Size, logarithmic, logistic};
use crate::linear::{times, unrolled_dot};
use crate::stats;

/// The most failed runs, and the most others, that are learned from.
const MOST_RUNS: usize = 512;
const MOST_VALUES: usize = 32;
const MOST_BUMPS: usize = 32;
/// A column of numbers has terms for single values only if it has at most this many.
const FEW_VALUES: usize = 16;
/// The first guess at the variance of each kind's weights, which then counts as one more weight.
const FIRST_VARIANCES: [f64; 3] = [4.0, 0.5, 1.0];
/// Each round is a step of Newton's method, and then an update of the variances.
const ROUNDS: usize = 25;
/// The prior variance of the constant, which leaves it to the runs.
const CONSTANT_VARIANCE: f64 = 100.0;

/// Learns from rows that `failed` and rows that `ran`, each in no meaningful order.
pub fn learn(columns: &[Quantity], failed: &[usize], ran: &[usize]) -> Risk {
    let [some_failed, some_ran] = [failed, ran].map(|rows| &rows[..rows.len().min(MOST_RUNS)]);
    let rows = [some_failed, some_ran].concat();
    let mut risk =
        Risk { sizes: sizes(columns, &rows), values: values(columns, some_failed, some_ran), ..Risk::default() };
    let centre = |&row: &usize| risk.coordinates(|column| columns[column].values[row]).map(stats::rounded).collect();
    risk.bumps = some_failed.iter().take(if risk.sizes.is_empty() { 0 } else { MOST_BUMPS }).map(centre).collect();
    let terms: Vec<_> = rows.iter().map(|&row| risk.terms(|column| columns[column].values[row])).collect();
    let mut weights = regress(&terms, some_failed.len(), [risk.sizes.len(), risk.values.len(), risk.bumps.len()]);
    // Sampling the two outcomes at different rates moves only the constant (Prentice and Pyke, 1979).
    let thinning = |all: &[usize], some: &[usize]| libm::log(all.len().max(1) as f64 / some.len().max(1) as f64);
    weights[0] += thinning(failed, some_failed) - thinning(ran, some_ran);
    Risk { weights: weights.into_iter().map(stats::rounded).collect(), ..risk }
}

fn sizes(columns: &[Quantity], rows: &[usize]) -> Vec<Size> {
    let size = |(column, quantity): (usize, &Quantity)| {
        let values = || rows.iter().map(|&row| quantity.values[row]);
        let least = least_size(values());
        let (centre, spread) = centre_and_spread(&values().map(|value| logarithmic(value, least)).collect::<Vec<_>>())?;
        Some(Size { column, least, centre: stats::rounded(centre), spread: stats::rounded(spread) })
    };
    columns.iter().enumerate().filter(|(_, quantity)| !quantity.is_label).filter_map(size).collect()
}

/// The values whose failures are furthest from the usual rate, in standard errors.
fn values(columns: &[Quantity], failed: &[usize], ran: &[usize]) -> Vec<(usize, f64)> {
    let (mut scored, usual) = (Vec::new(), failed.len() as f64 / (failed.len() + ran.len()) as f64);
    for (column, quantity) in columns.iter().enumerate() {
        let mut counts = IndexMap::<u64, [f64; 2]>::new();
        for (outcome, rows) in [failed, ran].into_iter().enumerate() {
            rows.iter().for_each(|&row| counts.entry(quantity.values[row].to_bits()).or_default()[outcome] += 1.0);
        }
        // The logarithm of a column of two numbers already tells them apart.
        if quantity.is_label || (3..=FEW_VALUES).contains(&counts.len()) {
            let excess = |[failed, ran]: [f64; 2]| (failed - usual * (failed + ran)) / (failed + ran).sqrt();
            scored.extend(counts.into_iter().map(|(bits, counts)| (excess(counts), column, f64::from_bits(bits))));
        }
    }
    stats::sorted_by(scored, |own| -own.0.abs())
        .into_iter()
        .take(MOST_VALUES)
        .map(|(_, column, value)| (column, value))
        .collect()
}

/// The weights of rows of `terms`, of which the first `failed` failed. After the constant come `kinds` of each kind.
fn regress(terms: &[Vec<f64>], failed: usize, kinds: [usize; 3]) -> Vec<f64> {
    let kind_of: Vec<_> = (0..kinds.len()).flat_map(|kind| vec![kind; kinds[kind]]).collect();
    let (mut weights, mut variances, mut moderation) = (vec![0.0; 1 + kind_of.len()], FIRST_VARIANCES, 1.0);
    let by_term: Vec<Vec<f64>> = (0..weights.len()).map(|term| terms.iter().map(|row| row[term]).collect()).collect();
    for _ in 0..ROUNDS {
        let priors: Vec<_> =
            std::iter::once(CONSTANT_VARIANCE).chain(kind_of.iter().map(|&kind| variances[kind])).collect();
        let chances: Vec<_> = terms.iter().map(|row| logistic(unrolled_dot(row, &weights))).collect();
        let errors: Vec<_> = chances.iter().enumerate().map(|(row, chance)| f64::from(row < failed) - chance).collect();
        let curvatures: Vec<_> = chances.iter().map(|chance| chance * (1.0 - chance)).collect();
        let hessian_row = |term: usize| {
            let weighted = times(&by_term[term], &curvatures);
            let mut row: Vec<_> = by_term[..=term].iter().map(|other| unrolled_dot(&weighted, other)).collect();
            row[term] += priors[term].recip();
            row
        };
        let Some(factor) = cholesky::factor(&Vec::from_iter((0..weights.len()).map(hessian_row))) else { break };
        let covariance = cholesky::inverse(&factor);
        let slope = |term: usize| unrolled_dot(&by_term[term], &errors) - weights[term] / priors[term];
        let step = cholesky::solve(&factor, &(0..weights.len()).map(slope).collect::<Vec<_>>());
        let cost = |weights: &[f64]| {
            let miss = |(row, terms): (usize, &Vec<f64>)| {
                let against = unrolled_dot(terms, weights) * if row < failed { -1.0 } else { 1.0 };
                against.max(0.0) + libm::log1p(libm::exp(-against.abs()))
            };
            let penalties = weights.iter().zip(&priors).map(|(weight, prior)| 0.5 * weight * weight / prior);
            terms.iter().enumerate().map(miss).chain(penalties).sum::<f64>()
        };
        let moved = |halvings: i32| {
            weights.iter().zip(&step).map(|(at, step)| at + step * 0.5f64.powi(halvings)).collect::<Vec<_>>()
        };
        let before = cost(&weights);
        weights = (0..10).map(moved).find(|moved| cost(moved) <= before).unwrap_or(weights);

        // How many weights the runs determine, in all and of each kind.
        let determined = |term: usize| 1.0 - covariance[term][term] / priors[term];
        for (kind, variance) in variances.iter_mut().enumerate() {
            let of_kind = || (1..weights.len()).filter(|&term| kind_of[term - 1] == kind);
            let squares: f64 = of_kind().map(|term| weights[term].powi(2)).sum();
            *variance = (squares + FIRST_VARIANCES[kind]) / (of_kind().map(determined).sum::<f64>() + 1.0);
        }
        // Log odds that are unsure give chances nearer a half. This is their mean variance where they matter.
        let doubt = (0..weights.len()).map(determined).sum::<f64>() / curvatures.iter().sum::<f64>().max(1e-9);
        moderation = (1.0 + std::f64::consts::PI * doubt / 8.0).sqrt().recip();
    }
    weights.into_iter().map(|weight| moderation * weight).collect()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    /// The chances of 4,000 rows of three sizes, from the outcomes of the first `runs`.
    fn learned(runs: usize, mut fails: impl FnMut([f64; 3]) -> bool) -> Vec<(bool, f64)> {
        let mut rng = stats::rng(0, "test", 0);
        let values = [(); 3].map(|()| (0..4000).map(|_| f64::from(rng.random_range(1..=8))).collect::<Vec<_>>());
        let outcomes: Vec<_> = (0..4000).map(|row| fails([0, 1, 2].map(|column| values[column][row]))).collect();
        let (failed, ran): (Vec<_>, Vec<_>) = (0..runs).partition(|&row| outcomes[row]);
        let risk = learn(&values.each_ref().map(|values| Quantity { values, is_label: false }), &failed, &ran);
        assert!(risk.is_valid(3) && !risk.is_valid(2));
        (0..4000).map(|row| (outcomes[row], risk.chance(|column| values[column][row]))).collect()
    }

    #[test]
    fn a_limit_on_a_product_and_a_single_bad_value_are_learned() {
        for rule in [|[a, b, _]: [f64; 3]| a * b > 28.0, |[.., c]: [f64; 3]| c == 3.0] {
            let wrong = learned(150, rule).into_iter().filter(|&(fails, chance)| fails != (chance > 0.5)).count();
            assert!(wrong < 200, "{wrong}");
        }
    }

    #[test]
    fn failures_at_random_get_their_rate_even_from_a_sample() {
        let mut rng = stats::rng(1, "test", 0);
        let chances = learned(4000, |_| rng.random_bool(0.1));
        assert!(stats::mean(chances.iter().map(|(_, chance)| (chance - 0.1).abs())).unwrap() < 0.03);
    }
}
