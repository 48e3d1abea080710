//! A Gaussian process on log times, given the runs, and given rows that are chosen and not yet measured.

use nalgebra::{Cholesky, DVector, Dyn};
use rayon::prelude::*;

use super::cholesky;
use super::covariance::{Covariance, Gathered};
use super::space::Space;
use super::tuning::{Priors, tuned};
use crate::linear::unrolled_dot;
use crate::stats;

/// The process rests on up to this many runs, and is tuned on this many. The time grows with the cubes.
pub(super) const MOST_RUNS: usize = 400;
const TUNING_RUNS: usize = 160;
/// Rows in one parallel job.
const JOB_ROWS: usize = 128;

/// Priors that a handful of runs cannot overrule.
fn priors(space: &Space) -> Priors {
    Priors {
        // Two rows at random then have a correlation of about 0.2. What a guide leaves unexplained is rougher: about 0.1.
        relevance: if space.is_guided { 8.0 } else { 4.0 } / space.axes.len().max(1) as f64,
        // Choices move a time by about 20%, and mostly not in a straight line, while a problem's sizes move it in proportion.
        variances: [0.03, 0.03, 0.0006, 0.3, 0.03, 0.0003],
        spread: 1.0,
        // No row's time is taken to follow from its neighbours' to within less than 0.2%.
        least_noise: 4e-6,
        // Large enough to leave the constant to the runs.
        constant: 10.0,
    }
}

pub struct Posterior<'s> {
    covariance: Covariance<'s>,
    runs: Gathered,
    /// The Cholesky factor of the runs' covariance.
    factor: Cholesky<f64, Dyn>,
    weights: Vec<f64>,
    constant: f64,
}

impl<'s> Posterior<'s> {
    /// `runs` are rows with their log times, with those that matter most first.
    pub fn new(space: &'s Space, runs: &[(usize, f64)]) -> Self {
        let unexpected = runs.iter().take(MOST_RUNS).map(|&(row, log)| (row, log - space.expected[row]));
        let (mut rows, mut targets): (Vec<_>, Vec<_>) = unexpected.unzip();
        let constant = stats::mean(targets.iter().copied()).unwrap_or(0.0);
        targets.iter_mut().for_each(|target| *target -= constant);
        let tuning = rows.len().min(TUNING_RUNS);
        let covariance = tuned(space, &rows[..tuning], &targets[..tuning], &priors(space));
        // Rounding may leave a huge trend's matrix without a factor. That of no runs always has one.
        let (runs, factor) = loop {
            let runs = Gathered::new(space, &rows);
            match covariance.factor(&runs) {
                Some(factor) => break (runs, factor),
                None => rows.truncate(rows.len() / 2),
            }
        };
        let weights = cholesky::solve(&factor, &targets[..rows.len()]);
        Self { covariance, runs, factor, weights, constant }
    }

    /// The expected log time of each row.
    pub fn means(&self, rows: &[usize]) -> Vec<f64> {
        let mean = |&row: &usize| {
            let learned = unrolled_dot(&self.covariance.between(row, &self.runs), &self.weights);
            self.covariance.space.expected[row] + self.constant + learned
        };
        rows.par_iter().with_min_len(JOB_ROWS).map(mean).collect()
    }

    /// What is still open about some rows.
    pub fn doubts(&self, rows: &[usize]) -> Doubts<'_> {
        let explained = |&row: &usize| {
            let mut part = DVector::from_vec(self.covariance.between(row, &self.runs));
            self.factor.l_dirty().solve_lower_triangular_unchecked_mut(&mut part);
            let part = Vec::from(part.data);
            (self.covariance.of_pair(row, row) - unrolled_dot(&part, &part), part)
        };
        let (variances, explained) = rows.par_iter().with_min_len(JOB_ROWS).map(explained).unzip();
        Doubts { covariance: &self.covariance, rows: Gathered::new(self.covariance.space, rows), explained, variances }
    }
}

/// The posterior covariance of some rows, by their places.
pub struct Doubts<'p> {
    covariance: &'p Covariance<'p>,
    rows: Gathered,
    /// For each row, a vector whose products with the others' are the covariance that is explained.
    explained: Vec<Vec<f64>>,
    pub variances: Vec<f64>,
}

impl Doubts<'_> {
    pub fn of_pair(&self, a: usize, b: usize) -> f64 {
        self.covariance.of_pair(self.rows.rows[a], self.rows.rows[b])
            - unrolled_dot(&self.explained[a], &self.explained[b])
    }

    /// The covariance of one row with each.
    pub fn with_all(&self, place: usize) -> Vec<f64> {
        let mut all = self.covariance.between(self.rows.rows[place], &self.rows);
        all.iter_mut()
            .zip(&self.explained)
            .for_each(|(left, other)| *left -= unrolled_dot(&self.explained[place], other));
        all
    }

    /// Takes a row as measured, whatever its time turns out to be. The covariance falls by the outer square of the
    /// vector that it returns.
    pub fn observe(&mut self, place: usize) -> Vec<f64> {
        const SETTLED: f64 = 1e-9;
        let scale = if self.variances[place] > SETTLED { self.variances[place].sqrt().recip() } else { 0.0 };
        let shares: Vec<_> = self.with_all(place).into_iter().map(|covariance| scale * covariance).collect();
        for ((explained, variance), share) in self.explained.iter_mut().zip(&mut self.variances).zip(&shares) {
            explained.push(*share);
            *variance -= share * share;
        }
        shares
    }
}

#[cfg(test)]
mod tests {
    use super::super::space::Quantity;
    use super::*;

    #[test]
    fn a_smooth_curve_is_learned_and_observing_a_row_conditions_as_a_normal_does() {
        let sizes: Vec<_> = (0..60).map(|step| 1.1f64.powi(step)).collect();
        let truth = |row: usize| 3.0 + 0.3 * sizes[row].ln().sin();
        let space = Space::new(&[Quantity { values: &sizes, is_label: false }], vec![0; 60]);
        let posterior = Posterior::new(&space, &(0..40).step_by(3).map(|row| (row, truth(row))).collect::<Vec<_>>());
        for (mean, row) in posterior.means(&[4, 20]).into_iter().zip([4, 20]) {
            assert!((mean - truth(row)).abs() < 0.01, "{mean}");
        }
        let mut doubts = posterior.doubts(&[3, 50, 52]);
        assert!(doubts.variances[0].abs() < 1e-9 && doubts.variances[2] > doubts.variances[1]);
        let expected = doubts.variances[2] - doubts.of_pair(1, 2).powi(2) / doubts.variances[1];
        doubts.observe(1);
        assert!((doubts.variances[2] - expected).abs() < 1e-12 && doubts.of_pair(1, 2).abs() < 1e-9);
    }
}
