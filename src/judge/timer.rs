//! Finds a timer whose step is large against the shortest times, and how far that could move the fit.

use std::ops::Range;

use rayon::prelude::*;

use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::packed::PackedRuns;
use crate::learn::fit::search::{CLOSE, EXACT, Fit};
use crate::runs::selection::Selection;
use crate::stats;

/// A run is coarsely timed if it lasts no more than this many steps, so that one is 5% of its time or more.
const FEW_STEPS: f64 = 20.0;
/// The timer is coarse if at least this share of the runs are.
const LEAST_SHARE: f64 = 0.1;
/// Times are tested up to this many steps. Longer ones may be printed with too few digits.
const MOST_STEPS: f64 = 100.0;
/// A time is a whole number of steps if it is within this share of a step from one.
const OFF_GRID: f64 = 0.03;
/// It takes this many runs, at this many different numbers of steps, to show a step.
const LEAST_RUNS: usize = 8;
const LEAST_VALUES: usize = 2;
/// Rounding leaves errors of a quarter of a step on average. Under this share, the times are exact counts.
const LEAST_ERROR: f64 = 0.08;
/// It leaves none over half a step.
const MOST_ROUNDING: f64 = 0.5;
/// A table of medians has a few half steps. The step is twice as large if this share of the times are even multiples.
const MOSTLY: f64 = 0.9;
/// The refits for another rounding see about this many runs.
const SAMPLE_RUNS: usize = 20_000;

/// A timer's step, and the runs that last only a few.
#[derive(Clone, Copy)]
pub(super) struct CoarseTimer {
    pub step: f64,
    pub runs: usize,
    /// Whether those runs' errors are mostly no more than rounding makes.
    pub explains_errors: bool,
}

impl CoarseTimer {
    /// `predicted` is by run.
    pub fn find(fitter: &Fitter, timed: &Selection, predicted: &[f64]) -> Option<Self> {
        let all = &fitter.input.runs;
        // The median of an even number of repeats may lie between two steps.
        let readings: Vec<_> = timed.runs().flat_map(|run| all.repeats(run)).map(|repeat| repeat.time).collect();
        let step = common_step(&readings)?;
        let short = timed.runs().filter(|&run| all.times[run] <= FEW_STEPS * step);
        let distinct: foldhash::HashSet<_> = short.clone().map(|run| (all.times[run] / step).round() as u64).collect();
        let errors: Vec<_> = short.map(|run| (predicted[run] - all.times[run]).abs() / step).collect();
        let are_many = errors.len() as f64 >= LEAST_SHARE * timed.len() as f64;
        let are_exact = stats::mean(errors.iter().map(|error| error.min(MOST_ROUNDING)))? < LEAST_ERROR;
        let (runs, explains_errors) = (errors.len(), stats::median(errors)? <= MOST_ROUNDING);
        // An even sweep of exact times is on a grid too. A timer also makes runs tie, or errors of its own size.
        let is_timer = !are_exact && (distinct.len() < runs || explains_errors);
        (are_many && is_timer).then_some(Self { step, runs, explains_errors })
    }

    /// Every coefficient's value if the time of each of `runs` were a step longer.
    pub fn rounded_up(self, fitter: &Fitter, fit: &Fit, trusted: &Selection, runs: Range<usize>) -> Vec<f64> {
        let sample = trusted.sample_of_every_class(SAMPLE_RUNS, fitter.settings.seed, &fitter.input.runs);
        let refit = |shift: f64| {
            let mut input = fitter.input.clone();
            input.runs.shift_times(runs.clone(), shift);
            let packed = PackedRuns::new(&input, &fitter.program, &fitter.settings, &sample, fit.pair_scale);
            fitter.refit(fit, &packed, EXACT, CLOSE)
        };
        let moves = refit(self.step).into_iter().zip(refit(0.0)).map(|(moved, unmoved)| moved - unmoved);
        fit.values.iter().zip(moves).map(|(value, shift)| value + shift).collect()
    }
}

/// The largest step of which the short times are all multiples, if the least is no more than [`FEW_STEPS`].
fn common_step(times: &[f64]) -> Option<f64> {
    let least = times.par_iter().copied().min_by(f64::total_cmp)?;
    let with_steps_in_least = |count: u32| {
        let rough = least / f64::from(count);
        let short = || times.iter().copied().filter(move |&time| time <= MOST_STEPS * rough);
        let is_on_grid = |time: f64, step: f64| (time / step - (time / step).round()).abs() <= OFF_GRID;
        // Most data sets fail here at once, with no sorting.
        if short().any(|time| time <= 2.0 * least && !is_on_grid(time, rough)) {
            return None;
        }
        let mut short: Vec<_> = short().collect();
        short.sort_unstable_by(f64::total_cmp);
        // Each longer time gives the step more exactly.
        let refined = |step: f64, &time: &f64| is_on_grid(time, step).then(|| time / (time / step).round());
        let step = short.iter().try_fold(rough, refined)?;
        let runs = short.len();
        let even = short.iter().filter(|&&time| (time / step).round() % 2.0 == 0.0).count();
        short.dedup_by_key(|time| (*time / step).round());
        let whole_step =
            if even as f64 >= MOSTLY * runs as f64 && short.len() > LEAST_RUNS { 2.0 * step } else { step };
        (runs >= LEAST_RUNS && short.len() >= LEAST_VALUES).then_some(whole_step)
    };
    (1..=FEW_STEPS as u32).find_map(with_steps_in_least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_is_the_greatest_common_divisor_even_of_times_printed_to_few_digits() {
        let ticks = [2.0, 3.0, 3.0, 5.0, 8.0, 13.0, 21.0, 55.0];
        assert_eq!(common_step(&ticks.map(|ticks| 4.0 * ticks)), Some(4.0));
        let medians: Vec<_> = (2..30).map(f64::from).chain([7.5]).collect();
        assert_eq!(common_step(&medians), Some(1.0));
        let printed = ticks.map(|ticks| (ticks / 60.0 * 1e4f64).round() / 1e4);
        assert!((60.0 * common_step(&printed).unwrap() - 1.0).abs() < 1e-4);
    }

    #[test]
    fn few_equal_fine_or_irregular_times_have_no_step() {
        let irregular: Vec<_> = (2..12).map(|count| f64::from(count).sqrt()).collect();
        let fine: Vec<_> = (100..200).map(f64::from).collect();
        for times in [&[][..], &[1.0, 2.0, 3.0], &[5.0; 20], &irregular, &fine] {
            assert_eq!(common_step(times), None, "{times:?}");
        }
    }
}
