//! Recognises the times that stand for a failed run.

use rayon::prelude::*;

use super::dropped::DropReason;

/// The time, or why this number is none.
pub(crate) fn checked_time(time: f64) -> Result<f64, DropReason> {
    match time {
        _ if time.is_nan() => Err(DropReason::NanTime),
        _ if time.is_infinite() => Err(DropReason::InfiniteTime),
        0.0 => Err(DropReason::ZeroTime),
        ..0.0 => Err(DropReason::NegativeTime),
        _ => Ok(time),
    }
}

/// The largest 32-bit and 64-bit numbers, which no clock reads by chance.
const TYPE_MAXIMA: [f64; 6] =
    [i32::MAX as f64, u32::MAX as f64, i64::MAX as f64, u64::MAX as f64, f32::MAX as f64, f64::MAX];
/// A round time is a marker if it stands this far above every real one: ten times the slowest
/// run that must be kept, which is 100 times its group's best.
const ROUND_GAP: f64 = 1e3;
/// A few values of any form are markers if they stand this far above all others.
const ANY_GAP: f64 = 1e6;
/// The most distinct markers that one data set is taken to use.
const MOST_MARKERS: usize = 8;

/// The least time that stands for a failure, given every positive time; infinite if none does.
/// A mapping multiplied the file's own numbers by `scale`.
pub(crate) fn failure_threshold(times: impl ParallelIterator<Item = f64> + Clone, scale: f64) -> f64 {
    let is_round = |time: f64| is_round(time) || is_round(time / scale);
    let next_below = |limit: f64| times.clone().filter(|&time| time < limit).max_by(f64::total_cmp);
    let mut threshold = f64::INFINITY;
    let mut all_round = true;
    let mut top = next_below(f64::INFINITY);
    for rank in 0..MOST_MARKERS {
        let Some((time, next)) = top.and_then(|time| Some((time, next_below(time)?))) else { break };
        all_round &= is_round(time);
        let is_maximum = TYPE_MAXIMA.contains(&time) || [32767.0, 65535.0].contains(&time) && time > 2.0 * next;
        // Among times that are all round, as in a made-up table, roundness says nothing.
        let stands_out = all_round && time >= ROUND_GAP * next && times.clone().any(|time| !is_round(time));
        if all_round && is_maximum || stands_out || rank < 3 && time >= ANY_GAP * next && next_below(next).is_some() {
            threshold = time;
        }
        if !all_round && rank >= 2 {
            break;
        }
        top = Some(next);
    }
    threshold
}

/// Whether a time is a power of ten, a row of nines or a type's maximum, in any decimal unit.
fn is_round(time: f64) -> bool {
    let digits = |value: f64| libm::log10(value).rem_euclid(1.0);
    // Programs print six significant digits at the least.
    let near = |target: f64| (digits(time) - target).abs() < 3e-6;
    near(0.0) || near(1.0) || TYPE_MAXIMA.into_iter().chain([32767.0, 65535.0]).any(|maximum| near(digits(maximum)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn threshold(times: &[f64]) -> f64 {
        failure_threshold(times.par_iter().copied(), 1.0)
    }

    #[test]
    fn too_few_times_hold_no_marker() {
        for times in [&[][..], &[1e10], &[1e10, 1e10]] {
            assert_eq!(threshold(times), f64::INFINITY);
        }
    }

    #[test]
    fn markers_are_found_in_any_unit_and_beside_each_other() {
        assert_eq!(threshold(&[4772.0, 5195.0, 1e10, 1e20, 1e10]), 1e10);
        assert_eq!(threshold(&[4.772e-6, 5.195e-6, 4.294967295]), 4.294967295);
        assert_eq!(threshold(&[4772.0, 9.1e8, 2147483647.0]), 2147483647.0);
    }

    #[test]
    fn slow_runs_and_wide_sweeps_are_kept() {
        assert_eq!(threshold(&[4772.0, 5195.0, 1e6]), f64::INFINITY);
        assert_eq!(threshold(&[1.0, 1e3, 1e6, 1e9]), f64::INFINITY);
        assert_eq!(threshold(&[1.3e-6, 2.1e-6, 0.37, 0.52]), f64::INFINITY);
    }
}
