//! Findings about the runs' times. Each threshold is set so that clean runs with ordinary noise
//! raise nothing.

use rayon::prelude::*;

use super::detail::{FindingDetail, SuspectRow};
use super::repeats::{Noise, disagreeing};
use super::timer::CoarseTimer;
use crate::learn::fit::outliers::{OUTLIER_SIGMAS, shows_noise};
use crate::model::frame::hash_of;
use crate::parallel;
use crate::runs::fit_input::FitInput;
use crate::runs::origin::Repeat;
use crate::runs::selection::Selection;
use crate::stats;

/// A miss under this factor is no outlier, however well the other runs fit.
const OUTLIER_FACTOR: f64 = 1.25;
/// Few runs show their noise only roughly, so the chance that it gives any row such a miss must be under this.
const FALSE_OUTLIER: f64 = 0.01;
/// Repeats or identical alternatives that differ by under this fraction never disagree.
const AGREEMENT: f64 = 0.03;
/// Identical alternatives that differ by over this always do.
const DISAGREEMENT: f64 = 0.10;
/// A reading may be a step off, and a fit to such readings about half a step more.
const ROUNDING_STEPS: f64 = 1.5;
/// Few runs exercise only a part of a large model, so no more coefficients than this count against them.
const MOST_ACTIVE_COEFFICIENTS: usize = 10;

/// Runs with a fit's predictions.
pub(super) struct Audit<'a> {
    pub input: &'a FitInput,
    /// The runs that have a time: all but those stopped at a limit.
    timed: &'a Selection,
    /// By run; NaN for those that have no time, so that no comparison with it holds.
    pub predicted: Vec<f64>,
    /// Of the log residuals.
    noise: Noise,
    /// Whether there are enough runs for that to be more than what the fit left of them.
    shows_noise: bool,
    repeated: Vec<usize>,
    repeat_noise: Noise,
    tie: f64,
    /// The step of a coarse timer; 0 without one.
    timer_step: f64,
    /// The runs that the fit left out.
    excluded: &'a [usize],
}

impl<'a> Audit<'a> {
    pub fn new(input: &'a FitInput, timed: &'a Selection, times: &[f64], excluded: &'a [usize], tie: f64) -> Self {
        let mut predicted = vec![f64::NAN; times.len()];
        timed.runs().for_each(|run| predicted[run] = times[run]);
        let residual = |run: usize| libm::log(times[run] / input.runs.times[run]);
        let residuals: Vec<_> = timed.0.par_iter().map(|member| residual(member.run as usize)).collect();
        let free = input.coefficients.iter().filter(|coefficient| coefficient.fixed.is_none()).count();
        let active = free.min(MOST_ACTIVE_COEFFICIENTS);
        let repeated: Vec<_> = timed.runs().filter(|&run| input.runs.repeats(run).len() > 1).collect();
        let (noise, repeat_noise) =
            (Noise::of_residuals(&residuals, active), Noise::of_repeats(&input.runs, &repeated));
        let shows_noise = shows_noise(timed.len(), active);
        Self { input, timed, predicted, noise, shows_noise, repeated, repeat_noise, tie, timer_step: 0.0, excluded }
    }

    /// The same audit, which blames no run for what this timer's rounding explains.
    pub fn with_timer(self, timer: Option<CoarseTimer>) -> Self {
        Self { timer_step: timer.map_or(0.0, |timer| timer.step), ..self }
    }

    pub(super) fn differ_beyond_rounding(&self, a: f64, b: f64) -> bool {
        (a - b).abs() >= ROUNDING_STEPS * self.timer_step
    }

    pub fn findings(&self) -> Vec<FindingDetail> {
        let checks =
            [Self::above_peak, Self::flat_response, Self::noisy_repeats, Self::outliers, Self::indistinguishable];
        parallel::filter_map(checks, |check| check(self))
    }

    /// The rows as read that are suspect, given each run's `expected` time; the furthest from it first.
    fn suspect_rows(
        &self,
        expected: &[f64],
        is_suspect: impl Fn(&SuspectRow) -> bool + Sync + Send,
    ) -> Vec<SuspectRow> {
        let rows_of = |run: usize| {
            let row = move |repeat: &Repeat| SuspectRow {
                run,
                measured: repeat.time,
                expected: expected[run],
                origin: repeat.origin,
            };
            self.input.runs.repeats(run).iter().map(row)
        };
        let rows = self.timed.0.par_iter().flat_map_iter(|member| rows_of(member.run as usize));
        let rows = rows.filter(|row| self.differ_beyond_rounding(row.measured, row.expected) && is_suspect(row));
        stats::sorted_by(rows.collect::<Vec<_>>(), |row| -row.factor())
    }

    fn above_peak(&self) -> Option<FindingDetail> {
        let FitInput { model, runs, .. } = self.input;
        let fastest = self.input.at_priors(&model.hardware.fastest.as_ref()?.expr);
        // A run exactly at the peak must not pass it by rounding.
        let is_under = |time: f64, least: f64| time < least * (1.0 - 1e-12);
        // Nor must one of many repeats by noise.
        let allowance = libm::exp(OUTLIER_SIGMAS * self.repeat_noise.spread);
        let is_too_fast = |row: &SuspectRow| {
            let run_is_too_fast = is_under(runs.times[row.run], row.expected);
            is_under(row.measured * if run_is_too_fast { 1.0 } else { allowance }, row.expected)
        };
        let rows = self.suspect_rows(&fastest, is_too_fast);
        (!rows.is_empty()).then_some(FindingDetail::AbovePeak { rows })
    }

    fn outliers(&self) -> Option<FindingDetail> {
        if !self.shows_noise {
            return None;
        }
        // A residual is of a run's median, which a single row departs from by the noise of repeats.
        let noise = Noise { spread: libm::hypot(self.noise.spread, self.repeat_noise.spread), ..self.noise };
        let limit = libm::exp(OUTLIER_SIGMAS * noise.spread).max(OUTLIER_FACTOR);
        let is_left_out = |run: usize| self.excluded.binary_search(&run).is_ok();
        let is_outlier = |row: &SuspectRow| {
            let is_beyond_chance =
                || noise.chance_of(libm::log(row.factor())) * (self.timed.len() as f64) < FALSE_OUTLIER;
            (row.factor() > OUTLIER_FACTOR && is_left_out(row.run)) || (row.factor() > limit && is_beyond_chance())
        };
        // Once there is a finding, it names every run that the fit left out.
        self.suspect_rows(&self.predicted, is_outlier).first()?;
        let rows = self.suspect_rows(&self.predicted, |row| is_left_out(row.run) || is_outlier(row));
        Some(FindingDetail::Outlier { rows, left_out: self.excluded.len() })
    }

    fn noisy_repeats(&self) -> Option<FindingDetail> {
        let residual = if self.shows_noise { self.noise } else { Noise::default() };
        let mut runs =
            disagreeing(&self.input.runs, &self.repeated, self.repeat_noise, residual, AGREEMENT.max(self.tie));
        runs.retain(|&run| {
            let [fastest, slowest] = self.input.runs.extreme_repeats(run);
            self.differ_beyond_rounding(fastest.time, slowest.time)
        });
        (!runs.is_empty()).then_some(FindingDetail::NoisyRepeats { runs })
    }

    /// The least log ratio between two runs that noise does not explain. A difference of two
    /// independent errors has √2 times the spread of one.
    pub(super) fn significant_difference(&self) -> f64 {
        OUTLIER_SIGMAS * std::f64::consts::SQRT_2 * self.noise.spread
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
                    let [least, most] = [runs.times[fastest], runs.times[slowest]];
                    if most > limit * least && self.differ_beyond_rounding(least, most) {
                        pairs.push([fastest, slowest]);
                    }
                }
            }
            Some((least_regret, pairs))
        };
        let (regrets, pairs): (Vec<_>, Vec<_>) = (0..runs.group_count()).into_par_iter().filter_map(examine).unzip();
        let pairs = stats::sorted_by(pairs.concat(), |&[fastest, slowest]| -runs.times[slowest] / runs.times[fastest]);
        (!pairs.is_empty()).then(|| FindingDetail::Indistinguishable { pairs, least_regret: stats::mean(regrets) })
    }
}
