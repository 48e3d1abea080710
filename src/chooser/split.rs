//! The search for the one test that best divides some problems.

use crate::learn::products::{Powers, ProductSearch, length, raised};
use crate::stats;

/// A product has at most this many factors, so that it stays readable.
const MOST_FACTORS: i32 = 4;
/// The single sizes that the search for products starts from, and the products that it keeps at each step.
const STARTS: usize = 4;
const WIDTH: usize = 2;
/// Products are made of this many sizes: those that gain most alone.
const MOST_SIZES: usize = 6;
/// More than there can be problems.
const PLACES: u64 = 1 << 21;
/// Each further factor discounts a test's gain by this, so that the shorter of two like tests wins.
const LENGTH_DISCOUNT: f64 = 0.9;
/// Tests are compared on this many problems. The winner's limit is then set on them all.
pub(super) const SAMPLE: usize = 256;
/// A side has at least this many problems, since one alone shows no rule.
const LEAST_PROBLEMS: usize = 2;
/// A loss well under this hardly moves a limit from the middle of its gap, as a failure does.
const SLIGHT_LOSS: f64 = 1.0;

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
    /// The product of the first columns is at most a limit times that of the second. So a ratio needs no division.
    AtMost([Vec<usize>; 2], f64),
    /// A column has one of these levels.
    Among(usize, Vec<usize>),
}

impl Test {
    fn at_most(powers: &Powers, limit: f64) -> Self {
        let factors = |sign: i32| {
            powers.iter().enumerate().flat_map(|(column, power)| (0..sign * power).map(move |_| column)).collect()
        };
        Self::AtMost([1, -1].map(factors), limit)
    }

    /// Its product's power of each of `count` columns.
    fn powers(&self, count: usize) -> Option<Powers> {
        let Self::AtMost(sides, _) = self else { return None };
        let times_in = |side: usize, column: usize| sides[side].iter().filter(|&&own| own == column).count() as i32;
        Some((0..count).map(|column| times_in(0, column) - times_in(1, column)).collect())
    }

    /// It multiplies in the order that source does.
    pub fn holds(&self, features: &[Feature], problem: usize) -> bool {
        let times = |product: f64, &column: &usize| product * features[column].values[problem];
        match self {
            Self::AtMost([left, right], limit) => left.iter().fold(1.0, times) <= right.iter().fold(*limit, times),
            Self::Among(column, levels) => levels.contains(&(features[*column].values[problem] as usize)),
        }
    }

    /// The problems for which it holds, and the rest.
    pub fn divide(&self, features: &[Feature], problems: &[usize]) -> [Vec<usize>; 2] {
        problems.iter().partition(|&&problem| self.holds(features, problem)).into()
    }
}

/// The product of the first columns over that of the second, for one problem.
pub(super) fn ratio(sides: &[Vec<usize>; 2], features: &[Feature], problem: usize) -> f64 {
    let [above, below] =
        sides.each_ref().map(|side| side.iter().map(|&at| features[at].values[problem]).product::<f64>());
    above / below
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
    pub fn of<const N: usize>(self, sums: &[f32; N], count: usize) -> f32 {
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

pub(super) fn plus<const N: usize>(mut sums: [f32; N], costs: &[f32; N]) -> [f32; N] {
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
        let (count, width) = (self.problems.len().min(SAMPLE), self.features.len());
        let sample = Self { problems: &self.problems[..count], costs: &self.costs[..count], ..*self };
        let columns: Vec<_> = (0..width).map(|column| sample.column(column)).collect();
        let by_product = |powers: &Powers| {
            let found = sample.best_limit(powers, raised(vec![1.0; count], powers, |column| &columns[column]));
            found.map(|(test, gain)| (test, gain * LENGTH_DISCOUNT.powi(length(powers) - 1)))
        };
        let loss = |found: &Option<Found>| -found.as_ref().map_or(0.0, |found| found.1);
        let by_column = |column: usize| match self.features[column].levels.is_empty() {
            true => by_product(&self.single(column)),
            false => sample.best_levels(column),
        };
        let singles = stats::sorted_by((0..width).map(|column| (column, by_column(column))), |own| loss(&own.1));

        let own = from.and_then(|test| test.powers(width));
        let varies = |column: usize| columns[column].iter().any(|&value| value != columns[column][0]);
        let sizes = singles.iter().map(|own| own.0).filter(|&column| self.features[column].is_size && varies(column));
        let sizes: Vec<_> = sizes.take(MOST_SIZES).collect();
        let may_be_factor = |column: usize| {
            sizes.contains(&column) || self.features[column].is_size && own.as_ref().is_some_and(|own| own[column] != 0)
        };
        let allows = |powers: &Powers| {
            (2..=MOST_FACTORS).contains(&length(powers))
                && powers.iter().any(|&power| power > 0)
                && (0..width).all(|column| powers[column] == 0 || may_be_factor(column))
        };
        let search = ProductSearch { factors: width, steps, width: WIDTH, allows: &allows };
        let starts = sizes.iter().take(STARTS).map(|&column| self.single(column)).chain(own.clone()).collect();
        let products = search.run(starts, |_| (), |(), _, powers| Some(loss(&by_product(powers))));

        let found = [singles.into_iter().next()?.1].into_iter().chain(own.iter().chain(&products).map(by_product));
        let (test, _) = found.min_by(|a, b| loss(a).total_cmp(&loss(b)))??;
        let on_all = match &test {
            _ if count == self.problems.len() => return Some(test),
            &Test::Among(column, _) => self.best_levels(column),
            Test::AtMost(sides, _) => {
                let values = self.problems.iter().map(|&problem| ratio(sides, self.features, problem));
                self.best_limit(&test.powers(width)?, values.collect())
            }
        };
        on_all.map(|(test, _)| test)
    }

    /// How much a test lowers the criterion, if at all.
    pub fn gain_of(&self, test: &Test) -> Option<f64> {
        let holding = self.problems.iter().zip(self.costs).filter(|&(&problem, _)| test.holds(self.features, problem));
        let (sums, count) = holding.fold(([0.0; N], 0), |(sums, count), (_, costs)| (plus(sums, costs), count + 1));
        let total = self.costs.iter().fold([0.0; N], plus);
        self.gain(&total, self.divided(total, &sums, count))
    }

    /// The product of one column.
    fn single(&self, column: usize) -> Powers {
        (0..self.features.len()).map(|other| i32::from(other == column)).collect()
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
        Some(Test::at_most(&self.single(column), round_between(values[at - 1], values[at], 0.5)))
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
        // Whole numbers sort fastest, so each is a value's leading bits and then its place. Those also hide a product's rounding.
        let key = |(at, value): (usize, &f64)| {
            let bits = if *value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 };
            bits.saturating_add(PLACES / 2) / PLACES * PLACES + at as u64
        };
        let mut sorted: Vec<_> = values.iter().enumerate().map(key).collect();
        sorted.sort_unstable();
        let nth = |at: usize| (sorted[at] % PLACES) as usize;
        let total = self.costs.iter().fold([0.0; N], plus);
        let (mut below, mut best) = ([0.0; N], (f32::INFINITY, 0, total));
        for at in 1..sorted.len() {
            below = plus(below, &self.costs[nth(at - 1)]);
            if sorted[at] / PLACES > sorted[at - 1] / PLACES {
                let divided = self.divided(total, &below, at);
                if divided < best.0 {
                    best = (divided, at, below);
                }
            }
        }
        let (gain, (_, at, below)) = (self.gain(&total, best.0)?, best);
        // A new problem may fall in the gap, so the limit stays away from a neighbour that would lose much on the other side.
        let (first, second) = (cheapest(below), cheapest(minus(total, &below)));
        let [low, high] = [at - 1, at].map(|at| (values[nth(at)], self.costs[nth(at)]));
        let losses = [low.1[second] - low.1[first], high.1[first] - high.1[second]];
        let [of_low, of_high] = losses.map(|loss| f64::from(loss.max(0.0)) + SLIGHT_LOSS);
        Some((Test::at_most(powers, round_between(low.0, high.0, of_low / (of_low + of_high))), gain))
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

/// The number this `share` of the way from `low` to `high`: in ratio, if both are positive.
pub(super) fn between(low: f64, high: f64, share: f64) -> f64 {
    if low > 0.0 { low * libm::pow(high / low, share) } else { low + share * (high - low) }
}

/// A number of few digits near that.
fn round_between(low: f64, high: f64, share: f64) -> f64 {
    let at = |share: f64| between(low, high, share);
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
