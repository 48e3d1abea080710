//! Recognises the times that stand for a failed run.

use std::sync::LazyLock;

use rayon::prelude::*;

use super::dropped::DropReason;
use crate::stats;

/// The time, or why this number is none.
pub fn checked_time(time: f64) -> Result<f64, DropReason> {
    match time {
        _ if time.is_nan() => Err(DropReason::NanTime),
        _ if time.is_infinite() => Err(DropReason::InfiniteTime),
        0.0 => Err(DropReason::ZeroTime),
        ..0.0 => Err(DropReason::NegativeTime),
        _ if time.is_subnormal() => Err(DropReason::TinyTime),
        _ if is_type_maximum(time) => Err(DropReason::HugeTime),
        _ => Ok(time),
    }
}

/// The largest 32-bit and 64-bit numbers, which no clock reads by chance.
const TYPE_MAXIMA: [f64; 6] =
    [i32::MAX as f64, u32::MAX as f64, i64::MAX as f64, u64::MAX as f64, f32::MAX as f64, f64::MAX];
/// The largest 16-bit numbers, which a clock may read, so they count only well above all other times.
const SHORT_MAXIMA: [f64; 2] = [i16::MAX as f64, u16::MAX as f64];
/// A round time is a marker if it stands this far above every real one: ten times the slowest
/// run that must be kept, which is 100 times its group's best.
const ROUND_GAP: f64 = 1e3;
/// Up to [`MOST_IRREGULAR`] values of any form are markers if they stand this far above all others.
const ANY_GAP: f64 = 1e6;
const MOST_IRREGULAR: usize = 3;
/// The most distinct markers that one data set is taken to use.
const MOST_MARKERS: usize = 8;

/// The fraction of a number's decimal logarithm, which is the same in any decimal unit.
fn log_mantissa(value: f64) -> f64 {
    let log = libm::log10(value);
    log - log.floor()
}

/// Whether a number has every digit of a type's largest value, as 4.294967295 has.
pub fn is_type_maximum(number: f64) -> bool {
    static MANTISSAS: LazyLock<[f64; 6]> = LazyLock::new(|| TYPE_MAXIMA.map(log_mantissa));
    let mantissa = log_mantissa(number);
    // Above the logarithm's rounding error, and a hundredth of a change in the tenth digit.
    MANTISSAS.iter().any(|maximum| (mantissa - maximum).abs() < 1e-12)
}

/// Whether a time is a power of ten, a row of nines or a type's maximum, to the six significant
/// digits that programs print at the least, in any decimal unit.
fn is_round(time: f64) -> bool {
    let maxima = TYPE_MAXIMA.into_iter().chain(SHORT_MAXIMA).map(log_mantissa);
    [0.0, 1.0].into_iter().chain(maxima).any(|target| (log_mantissa(time) - target).abs() < 3e-6)
}

/// The least time that a clock can have given, from every positive time. Memory that was never written
/// reads as such a number as 1e-45, and no sweep spans so many decades.
pub fn least_real_time(times: impl ParallelIterator<Item = f64> + Clone) -> f64 {
    const LEAST_SHARE: f64 = 1e-20;
    let (least, most) = (times.clone().min_by(f64::total_cmp), times.clone().max_by(f64::total_cmp));
    // Only then is the median worth finding.
    if least >= most.map(|most| LEAST_SHARE * most) {
        return 0.0;
    }
    LEAST_SHARE * stats::quantile(&mut times.collect::<Vec<_>>(), 0.5).unwrap_or(0.0)
}

/// The least time that stands for a failure, given every positive time; infinite if none does.
/// A mapping multiplied the file's own numbers by `scale`.
pub fn failure_threshold(times: impl ParallelIterator<Item = f64> + Clone, scale: f64) -> f64 {
    let is_round = |time: f64| is_round(time) || is_round(time / scale);
    let next_below = |limit: f64| times.clone().filter(|&time| time < limit).max_by(f64::total_cmp);
    let mut threshold = f64::INFINITY;
    let mut all_round = true;
    let mut top = next_below(f64::INFINITY);
    for rank in 1..=MOST_MARKERS {
        let Some((time, next)) = top.and_then(|time| Some((time, next_below(time)?))) else { break };
        all_round &= is_round(time);
        let is_short_maximum =
            all_round && time > 2.0 * next && SHORT_MAXIMA.iter().any(|most| (time / scale - most).abs() < 1e-6);
        // Among times that are all round, as in a made-up table, roundness says nothing.
        let is_round_and_far = all_round && time >= ROUND_GAP * next && times.clone().any(|time| !is_round(time));
        let is_very_far = rank <= MOST_IRREGULAR && time >= ANY_GAP * next && next_below(next).is_some();
        if is_short_maximum || is_round_and_far || is_very_far {
            threshold = time;
        }
        if !all_round && rank >= MOST_IRREGULAR {
            break;
        }
        top = Some(next);
    }
    threshold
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
        assert_eq!(threshold(&[4772.0, 5195.0, 65535.0]), 65535.0);
    }

    #[test]
    fn a_types_largest_value_is_known_in_any_decimal_unit_and_its_neighbours_are_not() {
        assert!(
            [4294967295.0, 4.294967295, 2147483.647, 1.8446744073709552e10, f64::MAX].into_iter().all(is_type_maximum)
        );
        assert!(![4294967296.0, 4.294967294, 2147483648.0, 65535.0, 0.0, -1.0].into_iter().any(is_type_maximum));
    }

    #[test]
    fn slow_runs_and_wide_sweeps_are_kept() {
        assert_eq!(threshold(&[4772.0, 5195.0, 1e6]), f64::INFINITY);
        assert_eq!(threshold(&[1.0, 1e3, 1e6, 1e9]), f64::INFINITY);
        assert_eq!(threshold(&[1.3e-6, 2.1e-6, 0.37, 0.52]), f64::INFINITY);
    }
}
