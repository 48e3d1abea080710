//! The chance that a row is the fastest of its group, given what is open about the coefficients and how far
//! the model's own order was off on held-out groups.

use std::ops::Range;

use rayon::prelude::*;

use super::predictor::Predictor;
use crate::correction::factor::Applied;
use crate::error::Result;
use crate::judge::winner_noise::{WinnerNoise, odds};
use crate::model::frame::Frame;
use crate::parallel;
use crate::progress::Monitor;
use crate::stats;
use crate::validation::score::ranking_key;

/// Rows in one parallel job, about.
const JOB_ROWS: usize = 4096;

/// Each row's chance, as a mean over the resampled `fits`. The fits take the scales of the card's winner noise
/// in proportion to their weights, so that each needs only one. The second `scales` are for where a correction fades.
pub(super) fn win_chances(
    scales: [&[f64]; 2],
    predictor: &Predictor,
    fits: &[Vec<f64>],
    frame: &Frame,
    applied: &(impl Fn(usize) -> Applied + Sync),
    groups: &[Vec<usize>],
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let mut chances = vec![0.0; frame.rows];
    let of_batch = |batch: &[Vec<usize>]| {
        let contests = Contests::new(batch, |row| frame.identity(row));
        let mut totals = vec![0.0; contests.rows.len()];
        let faded = |group: &Range<usize>| {
            stats::mean(contests.rows[group.clone()].iter().map(|&row| 1.0 - applied(row).strength))
        };
        let faded: Vec<_> = contests.groups.iter().map(|group| faded(group).unwrap_or(0.0)).collect();
        for (fit, values) in fits.iter().enumerate() {
            monitor.check()?;
            let mut times = predictor.times_of_rows_at(values, frame, &contests.rows);
            times.iter_mut().zip(&contests.rows).for_each(|(time, &row)| *time *= applied(row).factor);
            let [own, formula] = scales.map(|scales| scales[fit]);
            contests.add_chances(times, faded.iter().map(|faded| own + faded * (formula - own).max(0.0)), &mut totals);
        }
        Ok((contests.rows, totals))
    };
    let groups_in_job = (JOB_ROWS * groups.len()).div_ceil(frame.rows.max(1)).max(1);
    for (rows, totals) in parallel::try_map(groups.chunks(groups_in_job), of_batch)? {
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

    /// Adds each row's chance to its total, given one fit's `times` and each group's scale.
    fn add_chances(&self, mut times: Vec<f64>, scales: impl Iterator<Item = f64>, totals: &mut [f64]) {
        for (group, scale) in self.groups.iter().zip(scales) {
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

/// `count` scales, at even quantiles of a card's mixture. An older card has only its `noise`.
pub(super) fn scales(mixture: &[WinnerNoise], noise: f64, count: usize) -> Vec<f64> {
    let mixture = if mixture.is_empty() { WinnerNoise::of_spread(noise / stats::Z95) } else { mixture.to_vec() };
    let total: f64 = mixture.iter().map(|part| part.weight).sum();
    let scale = |draw: usize| {
        let mut left = total * (draw as f64 + 0.5) / count as f64;
        let reached = mixture.iter().find(|part| {
            left -= part.weight;
            left <= 0.0
        });
        reached.unwrap_or(&mixture[0]).scale
    };
    (0..count).map(scale).collect()
}
