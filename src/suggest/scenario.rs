//! What each candidate would teach, if the coefficients are near one plausible point.
//!
//! This is Bayesian A-optimal design, which minimises `trace(W S)` for the coefficients' covariance `S`
//! and a weight matrix `W`. Here `W` is the slope in `S` of the expected error and regret. With `g` a
//! row's slopes and `v` the noise, measuring the row takes `S g gᵀ S / (v + gᵀ S g)` from `S`, and so
//! `gᵀ S W S g / (v + gᵀ S g)` from the trace. Both quadratic forms are updated after each choice.

use nalgebra::{DMatrix, DVector};

use super::posterior::{CoefficientPosterior, Linearised};
use crate::settings::Settings;

/// The normal density at its centre.
const PEAK_DENSITY: f64 = 0.398_942_280_401_432_7;
/// Leaving every coefficient as open as its prior counts like this much mean error, so that one
/// which the candidates hardly need is still settled in the end.
const COEFFICIENT_WEIGHT: f64 = 0.05;
/// Predictions closer than this log ratio may come out in either order, however sure they are.
const NEAR_TIE: f64 = 0.01;

pub(super) struct Scenario {
    slopes: DMatrix<f64>,
    pub covariance: DMatrix<f64>,
    /// `W`.
    weights: DMatrix<f64>,
    noise: f64,
    /// `gᵀ S g` for each row.
    variances: DVector<f64>,
    /// `gᵀ S W S g` for each row.
    trace_reductions: DVector<f64>,
    /// Whether each row is the fastest of its group here.
    pub is_fastest: Vec<bool>,
}

/// The dot product of each column of `a` with the same column of `b`.
pub(super) fn column_dots(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DVector<f64> {
    DVector::from_fn(a.ncols(), |column, _| a.column(column).dot(&b.column(column)))
}

impl Scenario {
    /// `groups` hold places in `rows`.
    pub fn new(
        posterior: &CoefficientPosterior,
        point: &[f64],
        rows: &[usize],
        groups: &[Vec<usize>],
        settings: &Settings,
    ) -> Self {
        let (Linearised { logs, slopes }, covariance) = (posterior.at(point, rows), posterior.covariance(point));
        let spread = &covariance * &slopes;
        let variances = column_dots(&slopes, &spread);

        // `W` is a sum of slopes of an expected loss in a variance: first of the mean absolute error.
        let mut weighted = slopes.clone();
        for (mut column, variance) in weighted.column_iter_mut().zip(&variances) {
            column *= (PEAK_DENSITY / (variance + posterior.noise).sqrt() / rows.len() as f64).sqrt();
        }
        let mut weights = &weighted * weighted.transpose();

        // Then of the regret, through the gap between each row and its group's leader.
        let mut is_fastest = vec![false; rows.len()];
        weighted.fill(0.0);
        for group in groups {
            let Some(&leader) = group.iter().min_by(|&&a, &&b| logs[a].total_cmp(&logs[b])) else { continue };
            is_fastest[leader] = true;
            let contest = |&row: &usize| {
                let variance =
                    variances[row] + variances[leader] - 2.0 * slopes.column(row).dot(&spread.column(leader));
                let gap_spread = (variance.max(0.0) + NEAR_TIE * NEAR_TIE).sqrt();
                let closeness = libm::exp(-0.5 * ((logs[row] - logs[leader]) / gap_spread).powi(2));
                (if closeness.is_nan() || row == leader { 0.0 } else { closeness }, gap_spread)
            };
            let contests: Vec<_> = group.iter().map(contest).collect();
            // Only one rival can win, so many close ones share one weight.
            let rivals = contests.iter().map(|contest| contest.0).sum::<f64>().max(1.0);
            for (&row, (closeness, gap_spread)) in group.iter().zip(contests) {
                let weight = settings.rank_weight * PEAK_DENSITY * closeness / (2.0 * gap_spread * rivals);
                let gap = slopes.column(row) - slopes.column(leader);
                weighted.set_column(row, &(gap * (weight / groups.len() as f64).sqrt()));
            }
        }
        weights += &weighted * weighted.transpose();

        for (axis, prior) in posterior.prior().iter().enumerate() {
            weights[(axis, axis)] +=
                COEFFICIENT_WEIGHT / (2.0 * (covariance[(axis, axis)] * prior).sqrt() * point.len() as f64);
        }
        let trace_reductions = column_dots(&spread, &(&weights * &spread));
        Self { slopes, covariance, weights, noise: posterior.noise, variances, trace_reductions, is_fastest }
    }

    /// The fall in expected error and regret from measuring a row.
    pub fn gain(&self, row: usize) -> f64 {
        (self.trace_reductions[row] / (self.noise + self.variances[row].max(0.0))).max(0.0)
    }

    /// Takes the row as measured, whatever its time turns out to be.
    pub fn observe(&mut self, row: usize) {
        let shift = &self.covariance * self.slopes.column(row) / (self.noise + self.variances[row].max(0.0)).sqrt();
        let weighted_shift = &self.weights * &shift;
        let (along, across) = (self.slopes.tr_mul(&shift), self.slopes.tr_mul(&(&self.covariance * &weighted_shift)));
        let trace_reduction = shift.dot(&weighted_shift);
        self.variances -= along.component_mul(&along);
        self.trace_reductions +=
            along.zip_map(&across, |along, across| along * (along * trace_reduction - 2.0 * across));
        self.covariance.ger(-1.0, &shift, &shift, 1.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gain_after_updates_is_the_fall_in_the_weighted_variance_of_a_fresh_inverse() {
        let slopes = DMatrix::from_column_slice(2, 3, &[1.0, 0.0, 0.6, 0.4, 0.1, 0.9]);
        let weights = DMatrix::from_column_slice(2, 2, &[2.0, 0.5, 0.5, 1.0]);
        let weighted_variance = |measured: usize| {
            let seen = slopes.columns(0, measured);
            (&weights * (DMatrix::identity(2, 2) + seen * seen.transpose() / 0.04).try_inverse().unwrap()).trace()
        };
        let mut scenario = Scenario {
            variances: column_dots(&slopes, &slopes),
            trace_reductions: column_dots(&slopes, &(&weights * &slopes)),
            slopes: slopes.clone(),
            covariance: DMatrix::identity(2, 2),
            weights: weights.clone(),
            noise: 0.04,
            is_fastest: Vec::new(),
        };
        for row in 0..3 {
            assert!((scenario.gain(row) - (weighted_variance(row) - weighted_variance(row + 1))).abs() < 1e-12);
            scenario.observe(row);
        }
    }
}
