//! Finds a sum of a few monomials with positive coefficients, by stepwise least squares in the relative error.

use crate::learn::products::{Powers, ProductSearch, Step, length, multiply, raised};
use crate::linear::{dot, orthonormal, remove, unrolled_dot};
use crate::stats;

const MOST_TERMS: usize = 4;
/// The most factors in one term, with a square counted twice.
const MOST_FACTORS: i32 = 6;
/// The monomials of each length that are extended.
const BEAM: usize = 6;
/// A term must leave at most this share of the squared error.
const WORTHWHILE: f64 = 0.9;
/// And each factor at most this share, so that the formula stays short however many runs there are.
const WORTHWHILE_FACTOR: f64 = 0.97;
/// A term may grow this many times past its greatest value in the runs, when its divisors are at their least.
const FREE_GROWTH: f64 = 4.0;
/// Its repeated factors are taken this many times past their greatest, since larger problems will come.
const REACH: f64 = 8.0;
/// Each doubling beyond that is charged this much log squared error. At 64 times, a term must remove two thirds of it.
const DOUBLING_COST: f64 = 0.25;
/// A mean squared relative error below this is an exact fit.
const EXACT: f64 = 1e-12;

/// A quantity that may be a factor.
pub(super) struct Quantity {
    pub values: Vec<f64>,
    /// A quantity that may be zero cannot divide.
    pub may_divide: bool,
    /// Quantities that are made of one column share this. They would cancel, so a term has only one of them.
    pub column: usize,
}

struct Problem<'p> {
    quantities: &'p [Quantity],
    times: &'p [f64],
    /// The square root of each run's weight.
    weights: Vec<f64>,
    /// The log of the share of the squared error that one factor must remove.
    factor_cost: f64,
}

/// Each term's powers and coefficient.
pub(super) fn search(quantities: &[Quantity], times: &[f64]) -> Vec<(Powers, f64)> {
    let runs = times.len() as f64;
    // Noise alone lets the best of many candidates remove about this much (the risk inflation criterion).
    let by_chance = (2.0 * libm::log(1.0 + 2.0 * quantities.len() as f64) + 2.0) / runs;
    let factor_cost = by_chance.max(-libm::log(WORTHWHILE_FACTOR));
    let mut problem = Problem { quantities, times, weights: vec![1.0; times.len()], factor_cost };
    let constant = vec![0; quantities.len()];
    let starts = std::iter::once(vec![constant.clone()]).chain(problem.terms_for_each_kind());
    let mut terms = starts.min_by(|a, b| problem.cost(a).total_cmp(&problem.cost(b))).unwrap_or_default();
    for _ in 0..2 * MOST_TERMS {
        let before = problem.cost(&terms);
        let mut tried = terms.clone();
        if terms.iter().filter(|&term| *term != constant).count() < MOST_TERMS && 2 * terms.len() + 2 < times.len() {
            tried.extend(problem.best_addition(&terms));
        }
        // Each term was chosen to make up for those that were still missing, so it is chosen again among them.
        for index in 0..tried.len() {
            let mut others = tried.clone();
            others.remove(index);
            let replaced =
                problem.best_addition(&others).map(|term| [&others[..index], &[term], &others[index..]].concat());
            tried = replaced.filter(|replaced| problem.cost(replaced) < problem.cost(&tried)).unwrap_or(tried);
        }
        if !tried.contains(&constant) {
            tried.insert(0, constant.clone());
        }
        let tried = problem.pruned(tried);
        if problem.cost(&tried) >= before {
            break;
        }
        terms = tried;
        problem.reweigh(&terms);
    }
    problem.solve(&terms).0
}

impl Problem<'_> {
    /// Where flags split the runs into kinds, formulas that give each kind its own multiple of one quantity. No one of
    /// those terms need pay its way while the others are missing.
    fn terms_for_each_kind(&self) -> Vec<Vec<Powers>> {
        let (count, mut covered, mut flags) = (self.quantities.len(), vec![0.0; self.times.len()], Vec::new());
        for (index, Quantity { values, .. }) in self.quantities.iter().enumerate() {
            if values.iter().zip(&covered).all(|(&value, &taken)| value == 0.0 || value == 1.0 && taken == 0.0) {
                covered.iter_mut().zip(values).for_each(|(taken, value)| *taken += value);
                flags.push(index);
            }
        }
        if covered.contains(&0.0) || 2 * flags.len() + 2 >= self.times.len() {
            return Vec::new();
        }
        let formula = |(index, power): (usize, i32)| {
            let term =
                |&flag: &usize| (0..count).map(|at| i32::from(at == flag) + power * i32::from(at == index)).collect();
            std::iter::once(vec![0; count]).chain(flags.iter().map(term)).collect()
        };
        let others = (0..count).filter(|index| !flags.contains(index));
        let factors = others.flat_map(|index| [1, 2, -1].map(|power| (index, power)));
        factors.filter(|&(index, power)| power > 0 || self.quantities[index].may_divide).map(formula).collect()
    }

    /// A term's value over the time, weighted. A perfect formula's terms sum to the weights.
    fn column(&self, powers: &Powers) -> Vec<f64> {
        let column = self.weights.iter().zip(self.times).map(|(weight, time)| weight / time).collect();
        raised(column, powers, |index| &self.quantities[index].values)
    }

    /// What a term is charged for its factors, and for what it would do in a corner that no run reached. `m / k` may fit
    /// runs in which the two grow together, and explode for a large `m` with a small `k`. `m * k^2` may fit one run of a
    /// large `k`, and explode where `m` is large too.
    fn charge(&self, powers: &Powers) -> f64 {
        let values = |index: usize| &self.quantities[index].values[..];
        let greatest =
            |powers: &Powers| raised(vec![1.0; self.times.len()], powers, values).into_iter().fold(0.0, f64::max);
        let at_worst = |(index, &power): (usize, &i32)| match power {
            ..0 => values(index).iter().copied().fold(f64::MAX, f64::min).powi(power),
            0 | 1 => 1.0,
            _ => (REACH * values(index).iter().copied().fold(0.0, f64::max)).powi(power - 1),
        };
        let plain = greatest(&powers.iter().map(|&power| power.clamp(0, 1)).collect());
        let growth = powers.iter().enumerate().map(at_worst).product::<f64>() * plain / greatest(powers);
        f64::from(length(powers)) * self.factor_cost + DOUBLING_COST * libm::log2(growth / FREE_GROWTH).max(0.0)
    }

    /// The terms whose coefficients are positive, with those coefficients, and the mean squared error.
    fn solve(&self, terms: &[Powers]) -> (Vec<(Powers, f64)>, f64) {
        let columns: Vec<_> = terms.iter().map(|term| self.column(term)).collect();
        let units: Vec<_> = columns.iter().map(|column| normalised(column)).collect();
        // By the Frisch-Waugh-Lovell theorem, a coefficient is that of what the other terms leave of its own.
        let coefficient = |index: usize| {
            let others = orthonormal([&units[..index], &units[index + 1..]].concat());
            let own = remove(units[index].clone(), &others);
            let is_new = dot(&own, &own) > 1e-12;
            if is_new { dot(&own, &self.weights) / dot(&own, &columns[index]) } else { 0.0 }
        };
        let coefficients: Vec<_> = (0..terms.len()).map(coefficient).collect();
        if let Some(index) = coefficients.iter().rposition(|&value| !(value.is_normal() && value > 0.0)) {
            return self.solve(&[&terms[..index], &terms[index + 1..]].concat());
        }
        let left = remove(self.weights.clone(), &orthonormal(units));
        (terms.iter().cloned().zip(coefficients).collect(), dot(&left, &left) / left.len() as f64)
    }

    /// The log of the squared error, with a charge for each term and factor.
    fn cost(&self, terms: &[Powers]) -> f64 {
        let (terms, error) = self.solve(terms);
        let charge = |(powers, _): &(Powers, f64)| match length(powers) {
            0 => 0.0,
            _ => self.charge(powers) - libm::log(WORTHWHILE / WORTHWHILE_FACTOR),
        };
        libm::log(error.max(EXACT)) + terms.iter().map(charge).sum::<f64>()
    }

    /// Without the terms that do not pay their way.
    fn pruned(&self, terms: Vec<Powers>) -> Vec<Powers> {
        let terms: Vec<_> = self.solve(&terms).0.into_iter().map(|(powers, _)| powers).collect();
        let mut shorter = (0..terms.len()).map(|index| [&terms[..index], &terms[index + 1..]].concat());
        shorter
            .find(|shorter| self.cost(shorter) < self.cost(&terms))
            .map_or(terms.clone(), |shorter| self.pruned(shorter))
    }

    /// Huber's weights, so that a few runs which are far off do not choose the next term.
    fn reweigh(&mut self, terms: &[Powers]) {
        let solved = self.solve(terms).0;
        self.weights.fill(1.0);
        let mut errors = vec![-1.0; self.times.len()];
        for (powers, coefficient) in solved {
            errors.iter_mut().zip(self.column(&powers)).for_each(|(error, part)| *error += coefficient * part);
        }
        let width = (2.0 * stats::robust_spread(&errors)).max(0.01);
        self.weights = errors.iter().map(|error| (width / error.abs()).min(1.0).sqrt()).collect();
    }

    /// The monomial that best adds to `terms`.
    fn best_addition(&self, terms: &[Powers]) -> Option<Powers> {
        let basis = orthonormal(terms.iter().map(|term| normalised(&self.column(term))));
        let left = remove(self.weights.clone(), &basis);
        let (error, runs) = (dot(&left, &left), left.len() as f64);
        let misfit = |column: &[f64]| {
            let (size, along) = (unrolled_dot(column, column), unrolled_dot(column, &left));
            let new = size - basis.iter().map(|direction| unrolled_dot(column, direction).powi(2)).sum::<f64>();
            let error = ((error - along * along / new) / runs).max(EXACT);
            (along > 0.0 && new > 1e-10 * size).then(|| libm::log(error))
        };
        let allows = |powers: &Powers| {
            let used = || self.quantities.iter().zip(powers).filter(|&(_, &power)| power != 0);
            length(powers) <= MOST_FACTORS
                && used().all(|(quantity, &power)| power.abs() <= 3 && (power > 0 || quantity.may_divide))
                && used().zip(used().skip(1)).all(|((a, _), (b, _))| a.column != b.column)
        };
        let cost = |parent: &Vec<f64>, (index, sign): Step, powers: &Powers| {
            let mut column = parent.clone();
            multiply(&mut column, &self.quantities[index].values, sign);
            Some(misfit(&column)? + f64::from(length(powers)) * self.factor_cost)
        };
        // The terms at hand are starts too, since a term is often another with a factor more or less.
        let starts = std::iter::once(vec![0; self.quantities.len()]).chain(terms.iter().cloned()).collect();
        let column = |powers: &Powers| normalised(&self.column(powers));
        let search = ProductSearch {
            factors: self.quantities.len(),
            steps: MOST_FACTORS as usize,
            width: BEAM,
            allows: &allows,
        };
        let charged = |powers: Powers| Some((misfit(&column(&powers))? + self.charge(&powers), powers));
        let found = search.run(starts, column, cost).into_iter().filter_map(charged);
        found.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, powers)| powers)
    }
}

/// With its largest value at 1, which keeps sums of squares finite.
fn normalised(column: &[f64]) -> Vec<f64> {
    let largest = column.iter().fold(f64::MIN_POSITIVE, |largest, &value| largest.max(value));
    column.iter().map(|value| value / largest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantities(count: usize, runs: usize) -> Vec<Quantity> {
        let mut rng = stats::rng(0, "test", 0);
        let mut values = || (0..runs).map(|_| 100.0 * stats::normal(&mut rng).exp()).collect();
        (0..count).map(|column| Quantity { values: values(), may_divide: true, column }).collect()
    }

    #[test]
    fn each_kind_of_run_gets_its_own_slope() {
        let (slopes, size) = ([0.02, 0.003, 0.1], |run: usize| f64::from(1 << (run / 3)));
        let quantity = |column: usize| {
            let value = |run: usize| if column == 3 { size(run) } else { f64::from(run % 3 == column) };
            Quantity { values: (0..18).map(value).collect(), may_divide: column == 3, column }
        };
        let times: Vec<_> = (0..18).map(|run| 0.002 + slopes[run % 3] * size(run)).collect();
        let found = search(&(0..4).map(quantity).collect::<Vec<_>>(), &times);
        for (kind, slope) in slopes.into_iter().enumerate() {
            let own = found.iter().filter(|(powers, _)| powers[3] == 1 && (powers[kind] == 1 || length(powers) == 1));
            assert!((own.map(|(_, value)| value).sum::<f64>() / slope - 1.0).abs() < 1e-6, "{found:?}");
        }
    }

    #[test]
    fn the_terms_behind_noisy_runs_are_recovered() {
        let (quantities, mut rng) = (quantities(6, 400), stats::rng(1, "test", 0));
        let time = |run: usize| {
            let [m, n, k, cores] = [0, 1, 2, 3].map(|index| quantities[index].values[run]);
            (500.0 + 0.2 * m * n * k / cores + 0.1 * m * k) * (0.02 * stats::normal(&mut rng)).exp()
        };
        let mut found = search(&quantities, &(0..400).map(time).collect::<Vec<_>>());
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let expected = [([0; 6], 500.0), ([1, 0, 1, 0, 0, 0], 0.1), ([1, 1, 1, -1, 0, 0], 0.2)];
        assert_eq!(found.len(), 3, "{found:?}");
        for ((powers, value), (expected_powers, expected)) in found.into_iter().zip(expected) {
            assert_eq!(powers, expected_powers);
            assert!((value / expected - 1.0).abs() < 0.02);
        }
    }

    #[test]
    fn noise_alone_gets_a_constant() {
        let mut rng = stats::rng(1, "test", 0);
        for runs in [1, 2, 50] {
            let times: Vec<_> = (0..runs).map(|_| 7.0 * (0.05 * stats::normal(&mut rng)).exp()).collect();
            let found = search(&quantities(10, runs), &times);
            assert!(found.len() == 1 && found[0].0 == [0; 10] && (found[0].1 - 7.0).abs() < 1.0, "{found:?}");
        }
    }
}
