//! How much of a card's error is common to like problems, and so does not cancel in a sum of their times.
//!
//! A network's layers are alike, and a formula that misses one misses its neighbours the same way. So each held-out
//! pick is paired with the most like pick of its fold, which the same fit priced. The mean product of their log errors
//! is the variance that they share, with any bias.

use rayon::prelude::*;

use super::score::ranking_key;
use super::validate::{Fold, Trial};
use crate::fit::selection::Member;
use crate::model::definition::Model;
use crate::runs::run_set::RunSet;
use crate::stats;

/// Of a fold with more groups, this many are paired.
const MOST_PAIRED: usize = 200;
/// And their neighbours are sought among this many.
const MOST_SEARCHED: usize = 2000;
/// With fewer pairs in a split, all of the error counts as shared.
const LEAST_PAIRS: usize = 8;

/// The shared part of `noise`, which is the log ratio that 95% of held-out runs are within.
pub(crate) fn shared_noise(trial: &Trial, model: &Model, runs: &RunSet, noise: f64) -> f64 {
    let of_split = |(folds, predicted): (&Vec<Fold>, &Vec<f64>)| {
        let products: Vec<_> = folds.iter().flat_map(|fold| error_products(fold, predicted, model, runs)).collect();
        upper_covariance(&products).unwrap_or(f64::INFINITY)
    };
    let covariances: Vec<_> = trial.splits.par_iter().zip(&trial.predicted).map(of_split).collect();
    let covariance = stats::mean(covariances).unwrap_or(f64::INFINITY);
    (stats::Z95 * covariance.max(0.0).sqrt()).min(noise)
}

/// The most that the products' mean plausibly is. Two picks are often each other's neighbour, so half are independent.
fn upper_covariance(products: &[f64]) -> Option<f64> {
    let (mean, error) = stats::mean_and_standard_error(products).filter(|_| products.len() >= LEAST_PAIRS)?;
    Some(mean + stats::ONE_SIDED_Z95 * std::f64::consts::SQRT_2 * error)
}

fn error_products(fold: &Fold, predicted: &[f64], model: &Model, runs: &RunSet) -> Vec<f64> {
    let error = |run: usize| libm::log(runs.times[run] / predicted[run]);
    // Runs are in order of their times, so the middle one of a tie flatters the pick least and wrongs it least.
    let pick = |group: &[Member]| {
        let key = |run: &usize| ranking_key(predicted[*run]);
        let members = group.iter().map(|member| member.run as usize);
        let least = members.clone().map(|run| key(&run)).fold(f64::INFINITY, f64::min);
        let tied: Vec<_> = members.filter(|run| key(run) == least).collect();
        tied.get(tied.len() / 2).copied().filter(|&run| error(run).is_finite())
    };
    let picks: Vec<_> = fold.held.groups().filter_map(pick).take(MOST_SEARCHED).collect();
    let priced: Vec<_> = (0..model.columns.len()).filter(|&column| model.columns[column].priced).collect();
    let place = |&run: &usize| priced.iter().map(|&column| runs.frame.values[column][run]).collect::<Vec<_>>();
    let places: Vec<_> = picks.iter().map(place).collect();
    let is_text: Vec<_> = priced.iter().map(|&column| model.columns[column].has_levels()).collect();
    let product = |at: usize| {
        let others = (0..picks.len()).filter(|&other| other != at);
        let distances = others.map(|other| (distance(&places[at], &places[other], &is_text), other));
        let (_, nearest) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(error(picks[at]) * error(picks[nearest]))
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
    fn a_column_adds_its_relative_difference_and_a_word_all_or_nothing() {
        assert_eq!(distance(&[1.0, 0.0, 0.0, 4.0], &[3.0, 0.0, 9.0, 5.0], &[false, false, false, true]), 2.5);
    }
}
