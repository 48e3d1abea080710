//! The chance that a row is the fastest of its group, given what is open about the coefficients and how far
//! the model's own order was off on held-out groups.

use foldhash::HashMap;
use rayon::prelude::*;

use super::predictor::Predictor;
use crate::assess::score::ranking_key;
use crate::assess::winner_noise::{WinnerNoise, odds};
use crate::card::fields::Uncertainty;
use crate::error::Result;
use crate::model::frame::{Frame, hash_of};
use crate::progress::Monitor;
use crate::stats;

/// Rows in one parallel job, at the least.
const JOB_ROWS: usize = 4096;

/// Each row's chance, as a mean over the resampled `fits`. The fits take the scales of the card's winner noise
/// in proportion to their weights, so that each needs only one.
pub(super) fn win_chances(
    uncertainty: &Uncertainty,
    predictor: &Predictor,
    fits: &[Vec<f64>],
    frame: &Frame,
    groups: &[Vec<usize>],
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let shares = shares_of_repeats(frame);
    let mut chances = vec![0.0; frame.rows];
    for (values, scale) in fits.iter().zip(scales(uncertainty, fits.len())) {
        monitor.check()?;
        let times = predictor.times_at(values, frame);
        let of_group = |group: &Vec<usize>| {
            let least = group.iter().fold(f64::INFINITY, |least, &row| least.min(ranking_key(times[row])));
            let rows = group.par_iter().with_min_len(JOB_ROWS);
            rows.map(|&row| shares[row] * odds(times[row], least, scale)).collect::<Vec<_>>()
        };
        let by_group: Vec<_> = groups.par_iter().with_min_len(JOB_ROWS / 16).map(of_group).collect();
        for (group, odds) in groups.iter().zip(by_group) {
            let total: f64 = odds.iter().sum();
            group.iter().zip(odds).for_each(|(&row, odds)| chances[row] += odds / total);
        }
    }
    // More digits would only show the order in which the rows were summed.
    let rounded = |chance: f64| format!("{:.5e}", chance / fits.len() as f64).parse().unwrap_or(chance);
    Ok(chances.into_par_iter().map(rounded).collect())
}

/// `count` scales, at even quantiles of the card's mixture.
fn scales(uncertainty: &Uncertainty, count: usize) -> impl Iterator<Item = f64> {
    let mixture = match uncertainty.winner_noise.is_empty() {
        true => WinnerNoise::of_spread(uncertainty.noise / stats::Z95),
        false => uncertainty.winner_noise.clone(),
    };
    let total: f64 = mixture.iter().map(|part| part.weight).sum();
    (0..count).map(move |draw| {
        let mut left = total * (draw as f64 + 0.5) / count as f64;
        let reached = mixture.iter().find(|part| {
            left -= part.weight;
            left <= 0.0
        });
        reached.unwrap_or(&mixture[0]).scale
    })
}

/// Rows that are alike in every column are one alternative, and share its chance: each row's part of it.
fn shares_of_repeats(frame: &Frame) -> Vec<f64> {
    let columns: Vec<_> = (0..frame.values.len()).collect();
    let identities: Vec<_> =
        (0..frame.rows).into_par_iter().map(|row| hash_of(&columns, |column| frame.values[column][row])).collect();
    let mut repeats = HashMap::<u64, f64>::default();
    identities.iter().for_each(|&identity| *repeats.entry(identity).or_default() += 1.0);
    identities.iter().map(|identity| 1.0 / repeats[identity]).collect()
}
