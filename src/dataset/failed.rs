//! Rows that are not times: why each was dropped, and the huge times that stand for a failure.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Origin;
use super::mapping::{Fault, FaultKind};
use crate::table::NumberFault;

/// Why a row is not a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Filtered,
    Comment,
    RepeatedHeader,
    Total,
    CutShort,
    EmptyTime,
    MissingTime,
    NanTime,
    InfiniteTime,
    ZeroTime,
    NegativeTime,
    HugeTime,
}

impl Reason {
    /// Its key in a card, and its description.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Filtered => ("filtered", "left out by `where`"),
            Self::Comment => ("comment", "a comment"),
            Self::RepeatedHeader => ("repeated_header", "a repeated header"),
            Self::Total => ("total", "a total of the rows above"),
            Self::CutShort => ("cut_short", "a last line cut short"),
            Self::EmptyTime => ("empty_time", "an empty time"),
            Self::MissingTime => ("missing_time", "a word such as N/A for a time"),
            Self::NanTime => ("nan_time", "a NaN time"),
            Self::InfiniteTime => ("infinite_time", "an infinite time"),
            Self::ZeroTime => ("zero_time", "a zero time"),
            Self::NegativeTime => ("negative_time", "a negative time"),
            Self::HugeTime => ("huge_time", "a huge time that stands for a failure"),
        }
    }
}

/// A row's time, or why it has none. Other faults are the user's to correct.
pub(super) fn judge(time: Result<f64, Fault>) -> Result<Result<f64, Reason>, Fault> {
    Ok(match time {
        Ok(time) if time.is_nan() => Err(Reason::NanTime),
        Ok(time) if time.is_infinite() => Err(Reason::InfiniteTime),
        Ok(0.0) => Err(Reason::ZeroTime),
        Ok(..0.0) => Err(Reason::NegativeTime),
        Ok(time) => Ok(time),
        Err(Fault { kind: FaultKind::Number(NumberFault::Empty), .. }) => Err(Reason::EmptyTime),
        Err(Fault { kind: FaultKind::Number(NumberFault::NotAvailable), .. }) => Err(Reason::MissingTime),
        Err(fault) => return Err(fault),
    })
}

/// The places that are kept of each reason's rows.
const PLACES_KEPT: usize = 50;

/// The rows dropped for each reason: how many, and where the first are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dropped(pub BTreeMap<Reason, (usize, Vec<Origin>)>);

impl Dropped {
    pub(super) fn add(&mut self, reason: Reason, count: usize, origins: &[Origin]) {
        let (total, kept) = self.0.entry(reason).or_default();
        *total += count;
        kept.extend(origins.iter().take(PLACES_KEPT - kept.len()));
    }

    pub fn total(&self) -> usize {
        self.0.values().map(|(count, _)| count).sum()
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
pub(super) fn failure_threshold(times: impl ParallelIterator<Item = f64> + Clone, scale: f64) -> f64 {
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
