//! What a card's resampled fits say of each row: its range of times, and its chance of winning.

use super::novelty::{Novelty, PRICED_DOUBT};
use super::predictor::Predictor;
use super::winning::{scales, win_chances};
use crate::card::correction::Correction;
use crate::card::fields::Card;
use crate::correction::factor::Applied;
use crate::error::Result;
use crate::model::frame::Frame;
use crate::parallel;
use crate::progress::Monitor;
use crate::stats;

/// Rows in one parallel job, which holds their times in every resampled fit.
const JOB_ROWS: usize = 1024;

pub(super) struct Resampled {
    /// The coefficients of each fit, with any changes.
    pub values: Vec<Vec<f64>>,
    /// The same without them.
    pub unchanged: Vec<Vec<f64>>,
    corrections: Option<Vec<Applied>>,
    /// For each row, the log ratio that 95% of held-out runs like it are within.
    noise: Vec<f64>,
    /// How much more that is for a term of a total.
    further_in_total: f64,
    /// That of the errors of rows within the measured ranges.
    correlation: f64,
    is_outside: Vec<bool>,
    /// Each row's central 95% of times over the fits, where some fit gives it a time.
    ranges: Vec<Option<[f64; 2]>>,
    /// Each fit's scale of the winner noise, and the same where a correction fades.
    scales: [Vec<f64>; 2],
}

impl Resampled {
    /// `None` for a card that has no resampled fits.
    pub fn new(
        card: &Card,
        predictor: &Predictor,
        frame: &Frame,
        corrections: Option<&[Applied]>,
        novelty: &Novelty,
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        monitor.check()?;
        let unchanged = predictor.resampled_values(card);
        let Some(uncertainty) = card.uncertainty.as_ref().filter(|_| !unchanged.is_empty()) else { return Ok(None) };
        let changed = |(draw, values): (usize, &Vec<f64>)| {
            let in_fit = |name: &str| uncertainty.resamples.get(name).map(|draws| draws[draw]);
            // A change that has no value in one fit, as by dividing by zero, is taken as in the card's own.
            predictor.changed_values(card, values, in_fit).unwrap_or_else(|_| predictor.values.clone())
        };
        let fits: Vec<_> = unchanged.iter().enumerate().map(changed).collect();

        let applied = |row: usize| corrections.map_or(Applied::NONE, |corrections| corrections[row]);
        let ranges_of = |rows: &[usize]| -> Result<Vec<_>> {
            monitor.check()?;
            let by_fit: Vec<_> = fits.iter().map(|values| predictor.times_of_rows_at(values, frame, rows)).collect();
            let range = |(index, &row): (usize, &usize)| {
                central_range(by_fit.iter().map(|times| times[index] * applied(row).factor))
            };
            Ok(rows.iter().enumerate().map(range).collect())
        };
        let all: Vec<_> = (0..frame.rows).collect();
        let ranges = parallel::try_map(all.chunks(JOB_ROWS), ranges_of)?.concat();

        // Held-out errors say nothing of a correction outside the runs, where its trees stay level.
        let far_noise = |correction: &Correction| correction.noise_outside.max(correction.formula.noise);
        let further = card.correction.as_ref().map_or(0.0, |own| (far_noise(own) - uncertainty.noise).max(0.0));
        // A held-out chip's errors include those of its factors, which the fits' range has too.
        let on_new_chip = |row: usize| match uncertainty.new_chip_noise {
            _ if !novelty.is_on_new_chip[row] => 0.0,
            Some(noise) => (noise.powi(2) - half_width(ranges[row]).powi(2)).max(0.0).sqrt(),
            None => libm::hypot(uncertainty.noise, PRICED_DOUBT),
        };
        let noise = |row: usize| {
            let usual = uncertainty.noise + applied(row).outside.max(novelty.remoteness[row]) * further;
            libm::hypot(usual.max(on_new_chip(row)), novelty.doubts[row])
        };
        let formula = card.correction.as_ref().map(|correction| &correction.formula);
        let own = scales(&uncertainty.winner_noise, uncertainty.noise, fits.len());
        let faded = formula.map_or(own.clone(), |formula| scales(&formula.winner_noise, formula.noise, fits.len()));
        Ok(Some(Self {
            noise: (0..frame.rows).map(noise).collect(),
            further_in_total: uncertainty.total_noise.map_or(0.0, |total| (total.noise - uncertainty.noise).max(0.0)),
            correlation: uncertainty.total_noise.map_or(1.0, |total| total.correlation.clamp(0.0, 1.0)),
            corrections: corrections.map(<[_]>::to_vec),
            scales: [own, faded],
            values: fits,
            unchanged,
            is_outside: novelty.is_outside(),
            ranges,
        }))
    }

    /// For every row, the chance that it is the fastest of its own among `groups`.
    pub fn chances_in(
        &self,
        groups: &[Vec<usize>],
        predictor: &Predictor,
        frame: &Frame,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let applied = |row: usize| self.corrections.as_ref().map_or(Applied::NONE, |corrections| corrections[row]);
        win_chances([&self.scales[0], &self.scales[1]], predictor, &self.values, frame, &applied, groups, monitor)
    }

    /// The parts of a row's noise in a total, in quadrature, that it shares with other rows and that are its own. Nothing shows
    /// that errors cancel outside the measured ranges.
    pub fn noise_parts(&self, row: usize) -> [f64; 2] {
        let correlation = if self.is_outside[row] { 1.0 } else { self.correlation };
        [correlation, 1.0 - correlation].map(|share| (self.noise[row] + self.further_in_total) * share.sqrt())
    }

    /// Half the width of a row's range, as a log ratio.
    pub fn spread(&self, row: usize) -> f64 {
        half_width(self.ranges[row])
    }

    /// The range that 95% of new runs fall in.
    pub fn interval(&self, row: usize, predicted: f64) -> [f64; 2] {
        widened(predicted, self.ranges[row], self.noise[row])
    }
}

fn half_width(range: Option<[f64; 2]>) -> f64 {
    range.map_or(0.0, |[low, high]| 0.5 * libm::log(high / low))
}

/// Each side adds the `noise`, in quadrature, to the fits' own extent on that side, which may be much wider than on
/// the other.
pub(super) fn widened(predicted: f64, range: Option<[f64; 2]>, noise: f64) -> [f64; 2] {
    let [low, high] = range.unwrap_or([predicted; 2]);
    let with_noise = |ratio: f64| libm::exp(libm::hypot(noise, libm::log(ratio).max(0.0)));
    [predicted / with_noise(predicted / low), predicted * with_noise(high / predicted)]
}

pub(super) fn central_range(times: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let mut times: Vec<_> = times.filter(|time| time.is_normal() && *time > 0.0).collect();
    Some([stats::quantile(&mut times, 0.025)?, stats::quantile(&mut times, 0.975)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::testing::assert_close;

    fn interval(noise: f64, range: Option<[f64; 2]>) -> [f64; 2] {
        widened(10.0, range, noise)
    }

    #[test]
    fn without_noise_the_interval_is_the_fits_range_however_skewed() {
        let [low, high] = interval(0.0, Some([9.5, 80.0]));
        assert_close(low, 9.5, 1e-12);
        assert_close(high, 80.0, 1e-12);
    }

    #[test]
    fn noise_widens_each_side_in_quadrature() {
        let [low, high] = interval(0.3, Some([11.0, 10.0 * 0.4f64.exp()]));
        assert_close(low, 10.0 / 0.3f64.exp(), 1e-12);
        assert_close(high, 10.0 * 0.5f64.exp(), 1e-12);
        assert_close(interval(0.3, None)[1], 10.0 * 0.3f64.exp(), 1e-12);
    }
}
