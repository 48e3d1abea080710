//! The search for the one test that best divides some problems.

use crate::learn::products::{Powers, ProductSearch, length, raised};
use crate::stats;

/// A product has at most this many factors, so that it stays readable.
const MOST_FACTORS: i32 = 4;
/// The single sizes that the search for products starts from, and the products that it keeps at each step.
const STARTS: usize = 4;
const WIDTH: usize = 2;
/// Each further factor discounts a test's gain by this, so that the shorter of two like tests wins.
const LENGTH_DISCOUNT: f64 = 0.9;
/// Tests are compared on this many problems. The winner's limit is then set on them all.
pub(super) const SAMPLE: usize = 384;
/// A side has at least this many problems, since one alone shows no rule.
const LEAST_PROBLEMS: usize = 2;
/// A loss up to about this may be noise, and hardly moves a limit from the middle of its gap.
const SLIGHT_LOSS: f64 = 0.25;

/// A column, with a value for each problem or each choice.
#[derive(Clone, Debug)]
pub(crate) struct Feature {
    pub name: String,
    pub values: Vec<f64>,
    /// The labels that `values` are the codes of; none for a column of numbers.
    pub levels: Vec<String>,
    /// Whether it varies and is always positive, and so may be a factor of a product.
    pub is_size: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// A product of columns is at most a limit.
    AtMost(Powers, f64),
    /// A column has one of these levels.
    Among(usize, Vec<usize>),
}

/// The columns that multiply a product, for a `sign` of 1, or divide it, for -1. A square is there twice.
pub(crate) fn factors(powers: &Powers, sign: i32) -> impl Iterator<Item = usize> {
    powers.iter().enumerate().flat_map(move |(column, power)| (0..sign * power).map(move |_| column))
}

impl Test {
    /// Divisors multiply the limit, as they do in source, which so never divides.
    pub fn holds(&self, features: &[Feature], problem: usize) -> bool {
        let times = |product: f64, column: usize| product * features[column].values[problem];
        match self {
            Self::AtMost(powers, limit) => {
                factors(powers, 1).fold(1.0, times) <= factors(powers, -1).fold(*limit, times)
            }
            Self::Among(column, levels) => levels.contains(&(features[*column].values[problem] as usize)),
        }
    }

    /// The problems for which it holds, and the rest.
    pub fn divide(&self, features: &[Feature], problems: &[usize]) -> [Vec<usize>; 2] {
        problems.iter().partition(|&&problem| self.holds(features, problem)).into()
    }
}

/// What a test should lower.
#[derive(Clone, Copy)]
pub(super) enum Criterion {
    /// The cost of the cheapest option on each side.
    Cost,
    /// The variance of the options' costs, which shows an edge even where the same option is cheapest on both sides.
    Variance,
}

impl Criterion {
    fn of<const N: usize>(self, sums: &[f32; N], count: usize) -> f32 {
        match self {
            Self::Cost => sums.iter().fold(f32::INFINITY, |least, &sum| if sum < least { sum } else { least }),
            Self::Variance => -sums.iter().map(|sum| sum * sum).sum::<f32>() / count as f32,
        }
    }
}

/// Some problems, in no meaningful order, with what each of `N` options costs on each.
#[derive(Clone, Copy)]
pub(super) struct Node<'n, const N: usize> {
    pub features: &'n [Feature],
    pub problems: &'n [usize],
    pub costs: &'n [[f32; N]],
    pub criterion: Criterion,
}

fn plus<const N: usize>(mut sums: [f32; N], costs: &[f32; N]) -> [f32; N] {
    (0..N).for_each(|option| sums[option] += costs[option]);
    sums
}

fn minus<const N: usize>(mut sums: [f32; N], costs: &[f32; N]) -> [f32; N] {
    (0..N).for_each(|option| sums[option] -= costs[option]);
    sums
}

/// The first of the least.
pub(super) fn cheapest(costs: impl IntoIterator<Item = f32>) -> usize {
    costs.into_iter().enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(option, _)| option)
}

/// A test, and how much it lowers the criterion.
type Found = (Test, f64);

impl<const N: usize> Node<'_, N> {
    /// The best test, if any gains. A product takes up to `steps` further factors than a single size, or than `from` has.
    pub fn best_test(&self, steps: usize, from: Option<&Test>) -> Option<Test> {
        let count = self.problems.len().min(SAMPLE);
        let sample = Self { problems: &self.problems[..count], costs: &self.costs[..count], ..*self };
        let are_sizes =
            |powers: &Powers| powers.iter().zip(self.features).all(|(&power, own)| power == 0 || own.is_size);
        let allows = |powers: &Powers| {
            (2..=MOST_FACTORS).contains(&length(powers)) && are_sizes(powers) && factors(powers, 1).next().is_some()
        };
        let search = ProductSearch { factors: self.features.len(), steps, width: WIDTH, allows: &allows };
        let columns: Vec<Vec<_>> = (0..self.features.len()).map(|column| sample.column(column)).collect();
        let gain = |powers: &Powers| {
            let found = sample.best_limit(powers, raised(vec![1.0; count], powers, |column| &columns[column]));
            found.map(|(test, gain)| (test, gain * LENGTH_DISCOUNT.powi(length(powers) - 1)))
        };
        let loss = |powers: &Powers| -gain(powers).map_or(0.0, |found| found.1);

        let (numbers, labels): (Vec<_>, Vec<_>) =
            (0..self.features.len()).partition(|&column| self.features[column].levels.is_empty());
        let singles = search.singles(numbers.into_iter()).into_iter().map(|powers| (loss(&powers), powers));
        let singles: Vec<_> = stats::sorted_by(singles, |single| single.0).into_iter().map(|single| single.1).collect();
        let own = from.and_then(|test| if let Test::AtMost(powers, _) = test { Some(powers) } else { None });
        let starts = singles.iter().filter(|powers| are_sizes(powers)).take(STARTS).chain(own).cloned().collect();
        let products = search.run(starts, |_| (), |(), _, powers| Some(loss(powers)));

        let by_numbers = singles.first().into_iter().chain(own).chain(&products).filter_map(gain);
        let found = labels.into_iter().filter_map(|column| sample.best_levels(column)).chain(by_numbers);
        let found = match found.reduce(|best, next| if next.1 > best.1 { next } else { best })? {
            found if count == self.problems.len() => Some(found),
            (Test::Among(column, _), _) => self.best_levels(column),
            (Test::AtMost(powers, _), _) => {
                let columns: Vec<_> = (0..self.features.len()).map(|column| self.column(column)).collect();
                self.best_limit(&powers, raised(vec![1.0; self.problems.len()], &powers, |column| &columns[column]))
            }
        };
        found.map(|(test, _)| test)
    }

    /// The test that comes nearest to halving the problems by one column, if they differ in it.
    pub fn halving(&self, column: usize) -> Option<Test> {
        let values = stats::sorted_by(self.column(column), |&value| value);
        if !self.features[column].levels.is_empty() {
            let commonest = values.chunk_by(|a, b| a == b).max_by_key(|same| same.len())?;
            return (commonest.len() < values.len()).then(|| Test::Among(column, vec![commonest[0] as usize]));
        }
        let edges = (1..values.len()).filter(|&at| values[at - 1] < values[at]);
        let at = edges.min_by_key(|at| at.abs_diff(values.len() / 2))?;
        let powers = (0..self.features.len()).map(|other| i32::from(other == column)).collect();
        Some(Test::AtMost(powers, round_between(values[at - 1], values[at], 0.5)))
    }

    fn column(&self, column: usize) -> Vec<f64> {
        self.problems.iter().map(|&problem| self.features[column].values[problem]).collect()
    }

    /// What the criterion comes to when the problems are divided, given one side's sums and count.
    fn divided(&self, total: [f32; N], sums: &[f32; N], count: usize) -> f32 {
        match self.costs.len() - count {
            rest if rest.min(count) < LEAST_PROBLEMS => f32::INFINITY,
            rest => self.criterion.of(sums, count) + self.criterion.of(&minus(total, sums), rest),
        }
    }

    /// `None` where the gain may be the sums' rounding.
    fn gain(&self, total: &[f32; N], divided: f32) -> Option<f64> {
        let whole = self.criterion.of(total, self.costs.len());
        (whole - divided > 1e-4 * whole.abs().max(1.0)).then_some((whole - divided).into())
    }

    /// `values` are the product's.
    fn best_limit(&self, powers: &Powers, values: Vec<f64>) -> Option<Found> {
        let mut sorted: Vec<_> = values.into_iter().zip(self.costs).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total = self.costs.iter().fold([0.0; N], plus);
        let (mut below, mut best) = ([0.0; N], (f32::INFINITY, 0, total));
        for at in 1..sorted.len() {
            below = plus(below, sorted[at - 1].1);
            // Equal products may differ in their rounding.
            if sorted[at].0 - sorted[at - 1].0 > 1e-12 * sorted[at].0.abs() {
                let divided = self.divided(total, &below, at);
                if divided < best.0 {
                    best = (divided, at, below);
                }
            }
        }
        let (gain, (_, at, below)) = (self.gain(&total, best.0)?, best);
        // A new problem may fall in the gap, so the limit stays away from a neighbour that would lose much on the other side.
        let (first, second, (low, high)) =
            (cheapest(below), cheapest(minus(total, &below)), (sorted[at - 1], sorted[at]));
        let losses = [low.1[second] - low.1[first], high.1[first] - high.1[second]];
        let [of_low, of_high] = losses.map(|loss| f64::from(loss.max(0.0)) + SLIGHT_LOSS);
        Some((Test::AtMost(powers.clone(), round_between(low.0, high.0, of_low / (of_low + of_high))), gain))
    }

    /// For each two options, it tries the levels on which the first is cheaper. The smaller side is the one that is listed.
    fn best_levels(&self, column: usize) -> Option<Found> {
        let mut by_level = std::collections::BTreeMap::new();
        for (level, costs) in self.column(column).into_iter().zip(self.costs) {
            let (sums, count) = by_level.entry(level as usize).or_insert(([0.0; N], 0));
            (*sums, *count) = (plus(*sums, costs), *count + 1);
        }
        by_level.retain(|_, (_, count)| *count >= LEAST_PROBLEMS);
        let total = self.costs.iter().fold([0.0; N], plus);
        let side = |(a, b): (usize, usize)| by_level.iter().filter(move |(_, (sums, _))| sums[a] < sums[b]);
        let scored = |pair| {
            let add = |(sums, count), (_, own): (_, &(_, usize))| (plus(sums, &own.0), count + own.1);
            let (sums, count) = side(pair).fold(([0.0; N], 0), add);
            // The order of the sums must not decide between a side and its complement.
            Some((
                pair,
                self.gain(&total, self.divided(total, &sums, count))?
                    * (1.0 - 1e-3 * f64::from(2 * count > self.costs.len())),
            ))
        };
        let pairs = (0..N * N).map(|pair| (pair / N, pair % N)).filter_map(scored);
        let (pair, gain) = pairs.reduce(|best, next| if next.1 > best.1 { next } else { best })?;
        Some((Test::Among(column, side(pair).map(|(&level, _)| level).collect()), gain))
    }
}

/// A number of few digits, about this `share` of the way from `low` to `high`: in ratio, if both are positive.
fn round_between(low: f64, high: f64, share: f64) -> f64 {
    let at = |share: f64| if low > 0.0 { low * libm::pow(high / low, share) } else { low + share * (high - low) };
    let slack = share.min(1.0 - share) / 2.0;
    let rounded = (0..17).filter_map(|digits| format!("{:.digits$e}", at(share)).parse::<f64>().ok());
    rounded.into_iter().find(|limit| (at(share - slack)..=at(share + slack)).contains(limit)).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_a_round_number_inside_its_gap() {
        assert_eq!(round_between(1024.0, 4096.0, 0.5), 2000.0);
        assert_eq!(round_between(4096.0, 4097.0, 0.5), 4096.5);
        assert_eq!(round_between(-1.0, 1.0, 0.5), 0.0);
        assert!((4096.0..4200.0).contains(&round_between(4096.0, 8192.0, 0.01)));
    }
}
