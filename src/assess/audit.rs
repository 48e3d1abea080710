//! Findings about the runs' times. Each threshold is set so that clean runs with ordinary noise
//! raise nothing.

use rayon::prelude::*;

use super::detail::{FindingDetail, SuspectRow};
use crate::fit::outliers::{OUTLIER_SIGMAS, shows_noise};
use crate::model::frame::hash_of;
use crate::runs::fit_input::FitInput;
use crate::runs::origin::Repeat;
use crate::stats;

/// A miss under this factor is no outlier, however well the other runs fit.
const OUTLIER_FACTOR: f64 = 1.25;
/// Repeats or identical alternatives that differ by under this fraction never disagree.
const AGREEMENT: f64 = 0.03;
/// Repeats that differ by over this always do.
const DISAGREEMENT: f64 = 0.10;
/// Between the two, they disagree at this many times the usual spread of repeats.
const UNUSUAL: f64 = 8.0;
/// The repeated runs that it takes to know the usual spread.
const ENOUGH_REPEATS: usize = 10;
/// Few runs exercise only a part of a large model, so no more coefficients than this count against them.
const MOST_ACTIVE_COEFFICIENTS: usize = 10;

/// Runs with a fit's predictions.
pub(super) struct Audit<'a> {
    pub input: &'a FitInput,
    pub predicted: &'a [f64],
    /// The robust standard deviation of the log residuals.
    pub noise: f64,
    pub tie: f64,
    /// The runs that the fit left out.
    pub excluded: &'a [usize],
}

impl<'a> Audit<'a> {
    pub fn new(input: &'a FitInput, predicted: &'a [f64], excluded: &'a [usize], tie: f64) -> Self {
        let residuals: Vec<_> =
            predicted.par_iter().zip(&input.runs.times).map(|(predicted, time)| libm::log(predicted / time)).collect();
        Self { input, predicted, noise: stats::robust_spread(&residuals), tie, excluded }
    }

    pub fn findings(&self) -> Vec<FindingDetail> {
        let checks =
            [Self::above_peak, Self::flat_response, Self::noisy_repeats, Self::outliers, Self::indistinguishable];
        checks.par_iter().filter_map(|check| check(self)).collect()
    }

    /// The rows as read whose `severity`, given their measured and expected times, is above 1; worst first.
    fn suspect_rows(&self, expected: &[f64], severity: impl Fn(f64, f64) -> f64 + Sync) -> Vec<SuspectRow> {
        let runs = &self.input.runs;
        let rows_of = |run: usize| {
            let row = move |repeat: &Repeat| SuspectRow {
                run,
                measured: repeat.time,
                expected: expected[run],
                origin: repeat.origin,
            };
            runs.repeats(run).iter().map(row)
        };
        let severity = |row: &SuspectRow| severity(row.measured, row.expected);
        let mut rows: Vec<_> =
            (0..runs.len()).into_par_iter().flat_map_iter(rows_of).filter(|row| severity(row) > 1.0).collect();
        rows.sort_by(|a, b| severity(b).total_cmp(&severity(a)));
        rows
    }

    fn above_peak(&self) -> Option<FindingDetail> {
        let FitInput { model, runs, .. } = self.input;
        let fastest = model.evaluate(&model.hardware.fastest.as_ref()?.expr, &self.input.priors(), &runs.frame);
        // A run exactly at the peak must not pass it by rounding.
        let rows = self.suspect_rows(&fastest, |measured, fastest| fastest / measured * (1.0 - 1e-12));
        (!rows.is_empty()).then_some(FindingDetail::AbovePeak { rows })
    }

    fn outliers(&self) -> Option<FindingDetail> {
        let free = self.input.coefficients.iter().filter(|coefficient| coefficient.fixed.is_none()).count();
        if !shows_noise(self.input.runs.len(), free.min(MOST_ACTIVE_COEFFICIENTS)) {
            return None;
        }
        let limit = libm::exp(OUTLIER_SIGMAS * self.noise).max(OUTLIER_FACTOR);
        let severity = |measured: f64, predicted: f64| (measured / predicted).max(predicted / measured) / limit;
        let rows = self.suspect_rows(self.predicted, severity);
        (!rows.is_empty()).then_some(FindingDetail::Outlier { rows, left_out: self.excluded.len() })
    }

    fn noisy_repeats(&self) -> Option<FindingDetail> {
        let runs = &self.input.runs;
        let spread = |run: usize| {
            let [fastest, slowest] = runs.extreme_repeats(run);
            slowest.time / fastest.time - 1.0
        };
        let mut repeated: Vec<_> = (0..runs.len()).filter(|&run| runs.repeats(run).len() > 1).collect();
        let usual = stats::median(repeated.iter().map(|&run| spread(run)))?;
        let limit = if repeated.len() < ENOUGH_REPEATS {
            DISAGREEMENT / 2.0
        } else {
            (UNUSUAL * usual).clamp(AGREEMENT, DISAGREEMENT)
        };
        repeated.retain(|&run| spread(run) > limit.max(self.tie));
        repeated.sort_by(|&a, &b| spread(b).total_cmp(&spread(a)));
        (!repeated.is_empty()).then_some(FindingDetail::NoisyRepeats { runs: repeated })
    }

    /// The least log ratio between two runs that noise does not explain. A difference of two
    /// independent errors has √2 times the spread of one.
    pub(super) fn significant_difference(&self) -> f64 {
        OUTLIER_SIGMAS * std::f64::consts::SQRT_2 * self.noise
    }

    fn indistinguishable(&self) -> Option<FindingDetail> {
        let FitInput { model, runs, .. } = self.input;
        let priced: Vec<_> = (0..model.columns.len()).filter(|&column| model.columns[column].priced).collect();
        let quantities = |run: usize| hash_of(&priced, |column| runs.frame.values[column][run]);
        let limit = 1.0 + self.significant_difference().clamp(AGREEMENT, DISAGREEMENT).max(self.tie);
        // For each group: the least regret that any fit could have, and its identical runs whose times differ.
        let examine = |group: usize| {
            let group = Some(runs.group(group)).filter(|group| group.len() > 1)?;
            // Identical runs have the same prediction, which is cheaper to compare than their columns.
            let mut members: Vec<_> = group.clone().collect();
            members.sort_by_key(|&run| self.predicted[run].to_bits());
            let (mut least_regret, mut pairs) = (f64::INFINITY, Vec::new());
            for alike in members.chunk_by_mut(|&a, &b| self.predicted[a] == self.predicted[b]) {
                alike.sort_by_cached_key(|&run| quantities(run));
                for same in alike.chunk_by(|&a, &b| quantities(a) == quantities(b)) {
                    let mean_time = stats::mean(same.iter().map(|&run| runs.times[run]))?;
                    least_regret = least_regret.min(mean_time / runs.times[group.start] - 1.0);
                    let (fastest, slowest) = (same[0], same[same.len() - 1]);
                    if runs.times[slowest] > limit * runs.times[fastest] {
                        pairs.push([fastest, slowest]);
                    }
                }
            }
            Some((least_regret, pairs))
        };
        let (regrets, pairs): (Vec<_>, Vec<_>) = (0..runs.group_count()).into_par_iter().filter_map(examine).unzip();
        let mut pairs = pairs.concat();
        let gap = |&[fastest, slowest]: &[usize; 2]| runs.times[slowest] / runs.times[fastest];
        pairs.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        (!pairs.is_empty()).then(|| FindingDetail::Indistinguishable { pairs, least_regret: stats::mean(regrets) })
    }
}
