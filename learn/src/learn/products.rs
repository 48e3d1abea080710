//! The search for products and ratios of columns: a beam search that multiplies or divides by one column at a time.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

/// The power of each factor. All zeros is the constant.
pub type Powers = Vec<i32>;

/// The factor that was added last, by index, and its power of 1 or -1.
pub type Step = (usize, i32);

pub struct ProductSearch<'a> {
    pub factors: usize,
    /// The factors that may be added to a start.
    pub steps: usize,
    /// The products that are kept after each step.
    pub width: usize,
    pub allows: &'a (dyn Fn(&Powers) -> bool + Sync),
}

impl ProductSearch<'_> {
    /// The given factors, each as a product.
    pub fn singles(&self, factors: impl Iterator<Item = usize>) -> Vec<Powers> {
        factors.map(|own| (0..self.factors).map(|other| i32::from(other == own)).collect()).collect()
    }

    /// The products that were kept after each step, the cheapest first. `cost` takes what `prepare` made of a product's
    /// parent, and the step from there.
    pub fn run<P: Sync>(
        &self,
        starts: Vec<Powers>,
        prepare: impl Fn(&Powers) -> P,
        cost: impl Fn(&P, Step, &Powers) -> Option<f64> + Sync,
    ) -> Vec<Powers> {
        let (mut seen, mut beam, mut kept) =
            (IndexSet::<_, RandomState>::from_iter(starts.clone()), starts, Vec::new());
        for _ in 0..self.steps {
            let (parents, mut children) = (beam.iter().map(&prepare).collect::<Vec<_>>(), Vec::new());
            for (parent, powers) in parents.iter().zip(&beam) {
                let mut next = powers.clone();
                for (index, sign) in (0..self.factors).flat_map(|index| [(index, 1), (index, -1)]) {
                    next[index] += sign;
                    if (self.allows)(&next) && seen.insert(next.clone()) {
                        children.push((parent, (index, sign), seen.len() - 1));
                    }
                    next[index] -= sign;
                }
            }
            let costed = |(parent, step, at): (&P, Step, usize)| Some((cost(parent, step, &seen[at])?, at));
            let mut costed: Vec<_> = children.into_par_iter().with_min_len(32).filter_map(costed).collect();
            costed.sort_by(|a, b| a.0.total_cmp(&b.0));
            // Factors that are proportional give the same product.
            costed.dedup_by(|a, b| (a.0 - b.0).abs() < 1e-9);
            beam = costed.into_iter().take(self.width).map(|(_, at)| seen[at].clone()).collect();
            kept.extend(beam.iter().cloned());
        }
        kept
    }
}

/// The number of factors, with a square counted twice.
pub fn length(powers: &Powers) -> i32 {
    powers.iter().map(|power| power.abs()).sum()
}

/// Whether the first factor multiplies, as it does in just one of a ratio and its inverse.
pub fn is_upright(powers: &Powers) -> bool {
    powers.iter().find(|&&power| power != 0).is_some_and(|&power| power > 0)
}

/// `values` times a product of the factors that `factor` gives by index.
pub fn raised<'f>(mut values: Vec<f64>, powers: &Powers, factor: impl Fn(usize) -> &'f [f64]) -> Vec<f64> {
    for (index, &power) in powers.iter().enumerate() {
        (0..power.abs()).for_each(|_| multiply(&mut values, factor(index), power.signum()));
    }
    values
}

/// Multiplies by a factor or, with a negative `sign`, divides by it.
pub fn multiply(values: &mut [f64], factor: &[f64], sign: i32) {
    let pairs = values.iter_mut().zip(factor);
    if sign > 0 { pairs.for_each(|(value, by)| *value *= by) } else { pairs.for_each(|(value, by)| *value /= by) }
}
