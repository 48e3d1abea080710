//! Finds products and ratios of features that the residuals follow. A tree cuts along one feature at a time, and
//! hardware changes its behaviour where a product, such as an operand's size, passes a limit.

use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::feature::Feature;

/// The runs that a search looks at.
const MOST_RUNS: usize = 1024;
/// It tries as many pairs, drawn at random, as take this many steps in all.
const BUDGET: usize = 1_000_000;
/// A product is judged by the residuals' means in this many bands of equal width, in logarithms.
const BANDS: usize = 8;
/// A product that varies by less than this log ratio is a constant.
const LEAST_RANGE: f32 = 0.01;

pub(super) struct ProductSearch {
    /// The runs that it looks at.
    runs: Vec<usize>,
    /// Each positive feature's index, and its logarithms in those runs.
    factors: Vec<(usize, Vec<f32>)>,
    found: Vec<Feature>,
}

impl ProductSearch {
    pub fn new(runs: usize, rng: &mut impl Rng) -> Self {
        let runs = rand::seq::index::sample(rng, runs, runs.min(MOST_RUNS)).into_vec();
        Self { runs, factors: Vec::new(), found: Vec::new() }
    }

    /// Lets the feature at `index` be a factor, if it is positive and varies.
    pub fn offer(&mut self, index: usize, values: &[f64]) {
        if values.iter().all(|&value| value > 0.0) && values.iter().any(|&value| value != values[0]) {
            self.factors.push((index, self.runs.iter().map(|&run| libm::log(values[run]) as f32).collect()));
        }
    }

    /// The new product or ratio that best explains the runs' weighted residuals and weights.
    pub fn best(&mut self, moments: &[[f32; 2]], rng: &mut impl Rng) -> Option<Feature> {
        let moments: Vec<_> = self.runs.iter().map(|&run| moments[run]).collect();
        let feature = |&(a, b, sign): &(usize, usize, f32)| {
            let parts = [self.factors[a].0, self.factors[b].0];
            if sign > 0.0 { Feature::Product(parts) } else { Feature::Ratio(parts) }
        };
        let pairs = (0..self.factors.len()).flat_map(|b| (0..b).flat_map(move |a| [(a, b, 1.0), (a, b, -1.0)]));
        let mut pairs: Vec<_> = pairs.filter(|pair| !self.found.contains(&feature(pair))).collect();
        let (tried, _) = pairs.partial_shuffle(rng, BUDGET / self.runs.len().max(1));
        let score =
            |&(a, b, sign): &(usize, usize, f32)| explained(&self.factors[a].1, &self.factors[b].1, sign, &moments);
        let scores: Vec<_> = tried.par_iter().with_min_len(64).map(score).collect();
        let (best, _) =
            tried.iter().zip(scores).filter(|(_, score)| *score > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
        self.found.push(feature(best));
        self.found.last().cloned()
    }
}

/// The sum of squares that bands of `a + sign * b` explain.
fn explained(a: &[f32], b: &[f32], sign: f32, moments: &[[f32; 2]]) -> f32 {
    let logs = || a.iter().zip(b).map(|(a, b)| a + sign * b);
    let (least, most) = logs().fold((f32::MAX, f32::MIN), |(least, most), log| {
        (if log < least { log } else { least }, if log > most { log } else { most })
    });
    if most - least < LEAST_RANGE {
        return 0.0;
    }
    let (mut bands, scale) = ([[0.0, 1.0]; BANDS], BANDS as f32 / (most - least));
    for (log, [residual, weight]) in logs().zip(moments) {
        let band = &mut bands[(((log - least) * scale) as u32 as usize).min(BANDS - 1)];
        *band = [band[0] + residual, band[1] + weight];
    }
    bands.iter().map(|[residual, weight]| residual * residual / weight).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats;

    #[test]
    fn a_step_at_a_ratio_is_found_once() {
        let mut rng = stats::rng(0, "test", 0);
        let columns: Vec<Vec<f64>> =
            (0..4).map(|_| (0..500).map(|_| stats::normal(&mut rng).exp()).collect()).collect();
        let step = |run: usize| [if columns[1][run] / columns[3][run] > 1.0 { 1.0 } else { -1.0 }, 1.0];
        let (mut search, moments) = (ProductSearch::new(500, &mut rng), (0..500).map(step).collect::<Vec<_>>());
        columns.iter().enumerate().for_each(|(index, values)| search.offer(index, values));
        assert_eq!(search.best(&moments, &mut rng), Some(Feature::Ratio([1, 3])));
        assert_ne!(search.best(&moments, &mut rng), Some(Feature::Ratio([1, 3])));
    }
}
