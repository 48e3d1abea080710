//! Finds products and ratios of features that the residuals follow. A tree cuts along one feature at a time, and
//! hardware changes its behaviour where a product, such as an operand's size, passes a limit.

use foldhash::HashSet;
use multiversion::multiversion;
use rand::Rng;

use super::training::FeatureValues;
use crate::correction::feature::Feature;
use crate::learn::products::{Powers, ProductSearch, Step, is_upright};

/// The runs that a search looks at.
const MOST_RUNS: usize = 1024;
/// It starts from as many features, drawn at random, as take about this many steps in all.
const BUDGET: usize = 1_000_000;
/// A product is judged by the residuals' means in this many bands of equal width, in logarithms.
const BANDS: usize = 8;
/// A product that varies by less than this log ratio is a constant.
const LEAST_RANGE: f32 = 0.01;

pub(super) struct DerivedFeatures {
    /// The runs that it looks at.
    runs: Vec<usize>,
    /// Each positive feature's index, and its logarithms in those runs.
    factors: Vec<(usize, Vec<f32>)>,
    /// The two features of each that was found, and whether it is their product.
    found: HashSet<([usize; 2], bool)>,
}

impl DerivedFeatures {
    pub fn new(runs: usize, rng: &mut impl Rng) -> Self {
        let runs = rand::seq::index::sample(rng, runs, runs.min(MOST_RUNS)).into_vec();
        Self { runs, factors: Vec::new(), found: HashSet::default() }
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
        let parts = |powers: &Powers| {
            let mut used = powers.iter().zip(&self.factors).filter(|&(&power, _)| power != 0);
            let ((_, (a, _)), (&sign, (b, _))) = (used.next()?, used.next()?);
            Some(([*a, *b], sign > 0))
        };
        let allows =
            |powers: &Powers| is_upright(powers) && parts(powers).is_some_and(|new| !self.found.contains(&new));
        let count = self.factors.len();
        let search = ProductSearch { factors: count, steps: 1, width: 1, allows: &allows };
        let starts = rand::seq::index::sample(
            rng,
            count,
            (BUDGET / (self.runs.len() * count).max(1)).clamp(count.min(1), count),
        );
        let logs = |powers: &Powers| &self.factors[powers.iter().position(|&power| power > 0).unwrap_or(0)].1;
        let cost = |parent: &&Vec<f32>, (index, sign): Step, _: &Powers| {
            Some(-f64::from(explained(parent, &self.factors[index].1, sign as f32, &moments)))
                .filter(|&cost| cost < 0.0)
        };
        let (best, is_product) = parts(search.run(search.singles(starts.into_iter()), logs, cost).first()?)?;
        self.found.insert((best, is_product));
        Some(if is_product { Feature::Product(best) } else { Feature::Ratio(best) })
    }
}

/// A product or ratio of the features, unless it overflows.
pub(super) fn derived(feature: Feature, features: &[FeatureValues]) -> Option<FeatureValues> {
    let ([a, b], combine): (_, fn(f64, f64) -> f64) = match feature {
        Feature::Product(parts) => (parts, |a, b| a * b),
        Feature::Ratio(parts) => (parts, |a, b| a / b),
        _ => return None,
    };
    let values: Vec<_> = features[a].values.iter().zip(&features[b].values).map(|(&a, &b)| combine(a, b)).collect();
    values.iter().all(|value| value.is_normal()).then_some(FeatureValues { feature, values })
}

/// The sum of squares that bands of `a + sign * b` explain.
#[multiversion(targets("x86_64+avx2"))]
fn explained(a: &[f32], b: &[f32], sign: f32, moments: &[[f32; 2]]) -> f32 {
    let logs = || a.iter().zip(b).map(|(a, b)| a + sign * b);
    let (least, most) = logs().fold((f32::MAX, f32::MIN), |(least, most), log| (least.min(log), most.max(log)));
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
        let (mut search, moments) = (DerivedFeatures::new(500, &mut rng), (0..500).map(step).collect::<Vec<_>>());
        columns.iter().enumerate().for_each(|(index, values)| search.offer(index, values));
        assert_eq!(search.best(&moments, &mut rng), Some(Feature::Ratio([1, 3])));
        assert_ne!(search.best(&moments, &mut rng), Some(Feature::Ratio([1, 3])));
    }
}
