//! What each candidate would teach, if the coefficients are near one plausible point.
//!
//! This is Bayesian A-optimal design, which minimises `trace(W S)` for the coefficients' covariance `S`
//! and a weight matrix `W`. Here `W` is the slope in `S` of the expected error and regret, or with `--for`, of the sum
//! of those constants' standard deviations. With `g` a row's slopes and `v` the noise, measuring the row takes `S g gᵀ S / (v + gᵀ S g)` from `S`, and so
//! `gᵀ S W S g / (v + gᵀ S g)` from the trace. Both quadratic forms are updated after each choice.

use nalgebra::{DMatrix, DVector};

use super::posterior::{CoefficientPosterior, Linearised};
use super::products::{self, column_dots, column_products, outer_products};
use super::target::Target;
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
    covariance: DMatrix<f64>,
    /// The slopes of each constant of `--for`.
    targets: Vec<DVector<f64>>,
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

impl Scenario {
    /// `groups` hold places in `rows`.
    pub fn new(
        posterior: &CoefficientPosterior,
        point: &[f64],
        rows: &[usize],
        groups: &[Vec<usize>],
        targets: &[Target],
        settings: &Settings,
    ) -> Self {
        let (Linearised { logs, slopes }, covariance) = (posterior.at(point, rows), posterior.covariance(point));
        let spread = column_products(&covariance, &slopes);
        let variances = column_dots(&slopes, &spread);

        let targets: Vec<_> = targets.iter().map(|target| target.slopes(posterior, point)).collect();
        let mut this = Self {
            weights: DMatrix::zeros(point.len(), point.len()),
            noise: posterior.noise,
            trace_reductions: DVector::zeros(0),
            is_fastest: vec![false; rows.len()],
            targets,
            slopes,
            covariance,
            variances,
        };
        if this.targets.is_empty() {
            this.weigh_for_card(&logs, &spread, groups, settings.rank_weight, &posterior.prior());
        }
        for (target, deviation) in this.targets.iter().zip(this.deviations()) {
            this.weights.ger(0.5 / deviation.max(f64::MIN_POSITIVE), target, target, 1.0);
        }
        this.trace_reductions = column_dots(&spread, &column_products(&this.weights, &spread));
        this
    }

    /// Sets `W` for a better card. `spread` is `S g` for each row.
    fn weigh_for_card(
        &mut self,
        logs: &[f64],
        spread: &DMatrix<f64>,
        groups: &[Vec<usize>],
        rank_weight: f64,
        prior: &DVector<f64>,
    ) {
        let Self { slopes, covariance, weights, noise, variances, is_fastest, .. } = self;
        // `W` is a sum of slopes of an expected loss in a variance: first of the mean absolute error.
        let mut weighted = slopes.clone();
        for (mut column, variance) in weighted.column_iter_mut().zip(variances.iter()) {
            column *= (PEAK_DENSITY / (variance + *noise).sqrt() / logs.len() as f64).sqrt();
        }
        *weights = outer_products(weighted.clone());

        // Then of the regret, through the gap between each row and its group's leader.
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
                let weight = rank_weight * PEAK_DENSITY * closeness / (2.0 * gap_spread * rivals);
                let gap = slopes.column(row) - slopes.column(leader);
                weighted.set_column(row, &(gap * (weight / groups.len() as f64).sqrt()));
            }
        }
        *weights += outer_products(weighted);

        for (axis, prior) in prior.iter().enumerate() {
            weights[(axis, axis)] +=
                COEFFICIENT_WEIGHT / (2.0 * (covariance[(axis, axis)] * prior).sqrt() * covariance.nrows() as f64);
        }
    }

    /// The standard deviation of each target, with the other coefficients unknown; or with no targets, of each axis.
    pub fn deviations(&self) -> Vec<f64> {
        let variances: Vec<_> = match self.targets.is_empty() {
            true => self.covariance.diagonal().iter().copied().collect(),
            false => self.targets.iter().map(|target| target.dot(&(&self.covariance * target))).collect(),
        };
        variances.into_iter().map(|variance| variance.max(0.0).sqrt()).collect()
    }

    /// The part of a row's gain that is in one target.
    pub fn gain_in(&self, target: usize, row: usize) -> f64 {
        let shift = &self.covariance * &self.targets[target];
        let deviation = shift.dot(&self.targets[target]).max(f64::MIN_POSITIVE).sqrt();
        shift.dot(&self.slopes.column(row)).powi(2) / (2.0 * deviation * (self.noise + self.variances[row].max(0.0)))
    }

    /// The fall in expected error and regret from measuring a row.
    pub fn gain(&self, row: usize) -> f64 {
        (self.trace_reductions[row] / (self.noise + self.variances[row].max(0.0))).max(0.0)
    }

    /// Takes the row as measured, whatever its time turns out to be.
    pub fn observe(&mut self, row: usize) {
        let shift = &self.covariance * self.slopes.column(row) / (self.noise + self.variances[row].max(0.0)).sqrt();
        let weighted_shift = &self.weights * &shift;
        let (along, across) = (
            products::along(&self.slopes, &shift),
            products::along(&self.slopes, &(&self.covariance * &weighted_shift)),
        );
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
            targets: Vec::new(),
        };
        for row in 0..3 {
            assert!((scenario.gain(row) - (weighted_variance(row) - weighted_variance(row + 1))).abs() < 1e-12);
            scenario.observe(row);
        }
    }
}
