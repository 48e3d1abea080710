//! The error that a card makes in a sum of its winners' times, as held-out groups show it.
//!
//! A sum is mostly its longest winners, whose errors may be larger than the typical run's, so their size is measured with
//! each pick weighted by its time. And a network's layers are alike: a formula that misses one misses its neighbours the
//! same way. So each pick is paired with the most like pick of its fold, which the same fit priced. The mean product of
//! their log errors is the variance that they share, with any bias.

use serde::{Deserialize, Serialize};

use super::held_out_noise;
use super::validate::Trial;
use crate::model::definition::Model;
use crate::parallel;
use crate::runs::run_set::RunSet;
use crate::runs::selection::{Member, Selection};
use crate::stats;
use crate::validation::cross_validation::Subset;
use crate::validation::score::picked;

/// Of a fold with more groups, this many are paired.
const MOST_PAIRED: usize = 200;
/// And their neighbours are sought among this many.
const MOST_SEARCHED: usize = 2000;
/// With fewer pairs in a split, all of the error counts as shared.
const LEAST_PAIRS: usize = 8;

/// The error of each term in a total.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TotalNoise {
    /// The log ratio that 95% of the held-out picks' time is within, or the card's own `noise` if that is more.
    pub noise: f64,
    /// The most that the correlation between the errors of like problems plausibly is, from 0 to 1.
    pub correlation: f64,
}

impl TotalNoise {
    /// `noise` is the log ratio that 95% of the trial's runs are within.
    pub(crate) fn of_trial(trial: &Trial, model: &Model, runs: &RunSet, noise: f64) -> Self {
        let of_split = |(folds, predicted): (&Vec<Vec<usize>>, &Vec<f64>)| {
            let by_fold: Vec<_> =
                folds.iter().map(|held| picks(&trial.scored.runs.only(held), predicted, runs)).collect();
            let products: Vec<_> = by_fold.iter().flat_map(|picks| error_products(picks, model, runs)).collect();
            (upper_covariance(&products).unwrap_or(f64::INFINITY), by_fold.concat())
        };
        let (covariances, picks): (Vec<_>, Vec<_>) =
            parallel::map(trial.folds.iter().zip(&trial.predicted), of_split).into_iter().unzip();
        let covariance = stats::mean(covariances).unwrap_or(f64::INFINITY);
        // Measured totals show how much of a row's error is left in a sum.
        let left_in_totals = (held_out_noise::of_totals(runs, trial) / noise).powi(2);
        let by_picks = covariance / (noise / stats::Z95).powi(2);
        let correlation = match runs.totals {
            Some(_) if !by_picks.is_finite() => left_in_totals,
            Some(_) => by_picks.max(left_in_totals),
            None => by_picks,
        };
        Self {
            noise: error_of_most_time(picks.concat()).max(noise),
            correlation: if correlation.is_nan() { 1.0 } else { correlation.clamp(0.0, 1.0) },
        }
    }
}

/// The run that a fit picks in a group that it never saw.
#[derive(Clone, Copy)]
struct Pick {
    run: usize,
    predicted: f64,
    /// The log of measured over predicted.
    error: f64,
}

fn picks(held: &Selection, predicted: &[f64], runs: &RunSet) -> Vec<Pick> {
    let pick = |group: &[Member]| {
        let tied = picked(group.iter().map(|member| member.run as usize), predicted);
        // Runs are in order of their times, so the first of a tie would flatter the fit.
        let run = *tied.get(tied.len() / 2)?;
        let error = libm::log(runs.times[run] / predicted[run]);
        error.is_finite().then_some(Pick { run, predicted: predicted[run].abs(), error })
    };
    held.groups().filter(|group| !runs.is_total(group[0].run as usize)).filter_map(pick).collect()
}

/// The size of error that 95% of the picks' predicted time is within.
fn error_of_most_time(picks: Vec<Pick>) -> f64 {
    let picks = stats::sorted_by(picks, |pick| pick.error.abs());
    let mut left = 0.95 * picks.iter().map(|pick| pick.predicted).sum::<f64>();
    let reached = picks.iter().find(|pick| {
        left -= pick.predicted;
        left <= 0.0
    });
    reached.map_or(0.0, |pick| pick.error.abs())
}

/// The most that the products' mean plausibly is. Two picks are often each other's neighbour, so half are independent.
fn upper_covariance(products: &[f64]) -> Option<f64> {
    let (mean, error) = stats::mean_and_standard_error(products).filter(|_| products.len() >= LEAST_PAIRS)?;
    Some(mean + stats::ONE_SIDED_Z95 * std::f64::consts::SQRT_2 * error)
}

fn error_products(picks: &[Pick], model: &Model, runs: &RunSet) -> Vec<f64> {
    let picks = &picks[..picks.len().min(MOST_SEARCHED)];
    let priced: Vec<_> = (0..model.columns.len()).filter(|&column| model.columns[column].priced).collect();
    let place = |pick: &Pick| priced.iter().map(|&column| runs.frame.values[column][pick.run]).collect::<Vec<_>>();
    let places: Vec<_> = picks.iter().map(place).collect();
    let is_text: Vec<_> = priced.iter().map(|&column| model.columns[column].has_levels()).collect();
    let product = |at: usize| {
        let others = (0..picks.len()).filter(|&other| other != at);
        let distances = others.map(|other| (distance(&places[at], &places[other], &is_text), other));
        let (_, nearest) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(picks[at].error * picks[nearest].error)
    };
    (0..picks.len().min(MOST_PAIRED)).filter_map(product).collect()
}

/// The Canberra distance, which needs no scales: each column adds from 0 to 1.
fn distance(a: &[f64], b: &[f64], is_text: &[bool]) -> f64 {
    let of_column = |((a, b), &is_text): ((&f64, &f64), &bool)| match a == b {
        true => 0.0,
        false if is_text => 1.0,
        false => (a - b).abs() / (a.abs() + b.abs()),
    };
    a.iter().zip(b).zip(is_text).map(of_column).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_covariance_is_bounded_from_above_and_unknown_from_few_pairs() {
        // A mean of 2, with a standard error of 1/3.
        let products = [1.0, 3.0].repeat(5);
        assert!((upper_covariance(&products).unwrap() - (2.0 + 1.645 * 2f64.sqrt() / 3.0)).abs() < 1e-12);
        assert_eq!([&products[..7], &products[..1], &[]].map(upper_covariance), [None; 3]);
    }

    #[test]
    fn a_picks_error_counts_by_its_time() {
        let error_with = |long: f64| {
            let short = Pick { run: 0, predicted: 1.0, error: 0.01 };
            error_of_most_time([vec![Pick { run: 0, predicted: long, error: -0.3 }], vec![short; 99]].concat())
        };
        assert_eq!([error_with(1.0), error_with(10.0), error_of_most_time(Vec::new())], [0.01, 0.3, 0.0]);
    }

    #[test]
    fn a_column_adds_its_relative_difference_and_a_word_all_or_nothing() {
        assert_eq!(distance(&[1.0, 0.0, 0.0, 4.0], &[3.0, 0.0, 9.0, 5.0], &[false, false, false, true]), 2.5);
    }
}
