//! What a card's resampled fits say of each row: its range of times, and its chance of winning.

use rayon::prelude::*;

use super::predictor::Predictor;
use super::winning::{scales, win_chances};
use crate::card::correction::Correction;
use crate::card::fields::Card;
use crate::correct::factor::Applied;
use crate::error::Result;
use crate::model::frame::Frame;
use crate::progress::Monitor;
use crate::stats;

/// Rows in one parallel job, which holds their times in every resampled fit.
const JOB_ROWS: usize = 1024;

pub(super) struct Resampled {
    /// For each row, the log ratio that 95% of held-out runs like it are within.
    noise: Vec<f64>,
    /// Each row's central 95% of times over the fits, where some fit gives it a time.
    ranges: Vec<Option<[f64; 2]>>,
    /// The chance that each row is the fastest of its group.
    pub win_chances: Vec<f64>,
}

impl Resampled {
    /// `None` for a card that has no resampled fits.
    pub fn new(
        card: &Card,
        predictor: &Predictor,
        frame: &Frame,
        corrections: Option<&[Applied]>,
        groups: &[Vec<usize>],
        monitor: &Monitor,
    ) -> Result<Option<Self>> {
        monitor.check()?;
        let fits = predictor.resampled_values(card);
        let Some(uncertainty) = card.uncertainty.as_ref().filter(|_| !fits.is_empty()) else { return Ok(None) };

        let applied = |row: usize| corrections.map_or(Applied::NONE, |corrections| corrections[row]);
        let ranges_of = |rows: &[usize]| {
            monitor.check()?;
            let by_fit: Vec<_> = fits.iter().map(|values| predictor.times_of_rows_at(values, frame, rows)).collect();
            let range = |(index, &row): (usize, &usize)| {
                central_range(by_fit.iter().map(|times| times[index] * applied(row).factor))
            };
            Ok(rows.iter().enumerate().map(range).collect())
        };
        let all: Vec<_> = (0..frame.rows).collect();
        let ranges = all.par_chunks(JOB_ROWS).map(ranges_of).collect::<Result<Vec<Vec<_>>>>()?.concat();

        // Held-out errors say nothing of a correction outside the runs, where its trees stay level.
        let outside = |correction: &Correction| correction.noise_outside.max(correction.formula.noise);
        let further = card.correction.as_ref().map_or(0.0, |own| (outside(own) - uncertainty.noise).max(0.0));
        let noise = (0..frame.rows).map(|row| uncertainty.noise + applied(row).outside * further).collect();
        let formula = card.correction.as_ref().map(|correction| &correction.formula);
        let own = scales(&uncertainty.winner_noise, uncertainty.noise, fits.len());
        let faded = formula.map_or(own.clone(), |formula| scales(&formula.winner_noise, formula.noise, fits.len()));
        let win_chances = win_chances([&own, &faded], predictor, &fits, frame, &applied, groups, monitor)?;
        Ok(Some(Self { noise, ranges, win_chances }))
    }

    /// Half the width of a row's range, as a log ratio.
    pub fn spread(&self, row: usize) -> f64 {
        self.ranges[row].map_or(0.0, |[low, high]| 0.5 * libm::log(high / low))
    }

    /// The range that 95% of new runs fall in. Each side adds the noise, in quadrature, to the fits'
    /// own extent on that side, which may be much wider than on the other.
    pub fn interval(&self, row: usize, predicted: f64) -> [f64; 2] {
        let [low, high] = self.ranges[row].unwrap_or([predicted; 2]);
        let with_noise = |ratio: f64| libm::exp(libm::hypot(self.noise[row], libm::log(ratio).max(0.0)));
        [predicted / with_noise(predicted / low), predicted * with_noise(high / predicted)]
    }
}

fn central_range(times: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let mut times: Vec<_> = times.filter(|time| time.is_normal() && *time > 0.0).collect();
    Some([stats::quantile(&mut times, 0.025)?, stats::quantile(&mut times, 0.975)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::testing::assert_close;

    fn interval(noise: f64, range: Option<[f64; 2]>) -> [f64; 2] {
        Resampled { noise: vec![noise], ranges: vec![range], win_chances: Vec::new() }.interval(0, 10.0)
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
