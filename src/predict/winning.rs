//! The chance that a row is the fastest of its group, given what is open about the coefficients and how far
//! the model's own order was off on held-out groups.

use std::ops::Range;

use rayon::prelude::*;

use super::predictor::Predictor;
use crate::assess::score::ranking_key;
use crate::assess::winner_noise::{WinnerNoise, odds};
use crate::card::fields::Uncertainty;
use crate::error::Result;
use crate::model::frame::{Frame, hash_of};
use crate::progress::Monitor;
use crate::stats;

/// Rows in one parallel job, about.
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
    let columns: Vec<_> = (0..frame.values.len()).collect();
    let identity = |row: usize| hash_of(&columns, |column| frame.values[column][row]);
    let (scales, mut chances) = (scales(uncertainty, fits.len()).collect::<Vec<_>>(), vec![0.0; frame.rows]);
    let of_batch = |batch: &[Vec<usize>]| {
        let contests = Contests::new(batch, identity);
        let mut totals = vec![0.0; contests.rows.len()];
        for (values, &scale) in fits.iter().zip(&scales) {
            monitor.check()?;
            contests.add_chances(predictor.times_of_rows_at(values, frame, &contests.rows), scale, &mut totals);
        }
        Ok((contests.rows, totals))
    };
    let groups_in_job = (JOB_ROWS * groups.len()).div_ceil(frame.rows.max(1)).max(1);
    for (rows, totals) in groups.par_chunks(groups_in_job).map(of_batch).collect::<Result<Vec<_>>>()? {
        rows.into_iter().zip(totals).for_each(|(row, total)| chances[row] = total / fits.len() as f64);
    }
    Ok(chances)
}

/// The rows of some groups, in an order that the table's cannot affect, so that sums do not depend on it.
struct Contests {
    rows: Vec<usize>,
    groups: Vec<Range<usize>>,
    /// Rows that are alike in every column are one alternative, and each has this share of its chance.
    shares: Vec<f64>,
}

impl Contests {
    fn new(groups: &[Vec<usize>], identity: impl Fn(usize) -> u64) -> Self {
        let mut contests = Self { rows: Vec::new(), groups: Vec::new(), shares: Vec::new() };
        for group in groups {
            let mut rows: Vec<_> = group.iter().map(|&row| (identity(row), row)).collect();
            rows.sort_unstable();
            contests.groups.push(contests.rows.len()..contests.rows.len() + rows.len());
            for alike in rows.chunk_by(|a, b| a.0 == b.0) {
                contests.rows.extend(alike.iter().map(|&(_, row)| row));
                contests.shares.extend(std::iter::repeat_n(1.0 / alike.len() as f64, alike.len()));
            }
        }
        contests
    }

    /// Adds each row's chance to its total, given one fit's `times`.
    fn add_chances(&self, mut times: Vec<f64>, scale: f64, totals: &mut [f64]) {
        for group in &self.groups {
            let (times, shares) = (&mut times[group.clone()], &self.shares[group.clone()]);
            let least = times.iter().fold(f64::INFINITY, |least, &time| least.min(ranking_key(time)));
            let to_odds = |(time, share): (&mut f64, &f64)| *time = share * odds(*time, least, scale);
            match times.len() > JOB_ROWS {
                true => times.par_iter_mut().zip(shares).with_min_len(JOB_ROWS).for_each(to_odds),
                false => times.iter_mut().zip(shares).for_each(to_odds),
            }
            let sum: f64 = times.iter().sum();
            totals[group.clone()].iter_mut().zip(times).for_each(|(total, odds)| *total += *odds / sum);
        }
    }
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
