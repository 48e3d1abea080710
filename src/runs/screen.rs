//! Tells the columns that are known before a run from those that were measured with it. A model that read one of
//! the latter would score well, and could price nothing new.

use super::leaks;
use crate::linear::{dot, orthonormal, remove};
use crate::model::frame::Level;
use crate::{stats, text};

/// A column with up to this many values, each of which recurs, is a setting.
const FEW_VALUES: usize = 64;
const LEAST_RECURRENCE: usize = 3;
/// A column depends on others if, in logarithms, they leave under this share of its variance.
const DEPENDENT: f64 = 0.5;
/// And it was computed from them if they leave under this share.
const EXACT: f64 = 1e-9;
/// A column whose ranks correlate with the time's by more than this is the time on another scale.
const SAME_ORDER: f64 = 0.99;
/// The same clock in another unit keeps its ratio to the time to within this typical log error.
const SAME_CLOCK: f64 = 1e-3;
/// Words in the names of results, and of columns that number or date the rows.
const RESULT_WORDS: &str = "time times latency duration elapsed runtime ns us ms s sec secs seconds std stddev stdev \
    variance throughput bandwidth bw gbps flops gflops tflops tops util utilization utilisation efficiency speedup \
    power energy temperature rank score";
/// Words in the names of columns that judge a run, however few values they have.
const VERDICT_WORDS: &str = "best winner fastest slowest outlier status disposition outcome";
const COUNTER_WORDS: &str = "id idx index row run unnamed seq trial timestamp date";
/// Words in the names of columns that say when a run was. The runs of several devices may share a value.
const CLOCK_WORDS: &str = "ts start end begin stop call";

/// Why a column is left out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Suspicion {
    FollowsTime,
    LooksMeasured,
    NumbersRows,
}

/// A column under suspicion.
pub(crate) struct Suspect<'s> {
    pub name: &'s str,
    pub values: &'s [f64],
    /// The words that `values` are the codes of; none for a column of numbers.
    pub levels: &'s [Level],
}

/// For each of the `suspects`, what is held against it. `trusted` columns are known before a run.
pub(crate) fn screen(times: &[f64], trusted: &[Vec<f64>], suspects: &[Suspect]) -> Vec<Option<Suspicion>> {
    let bands: Vec<_> = suspects.iter().map(|suspect| bands_of_time(suspect.values, times)).collect();
    let is_plain = |index: &usize| !suspects[*index].is_label() && bands[*index].is_none();
    let plain = || (0..suspects.len()).filter(is_plain).map(|index| &suspects[index]);
    let settings = plain().filter(|suspect| suspect.is_setting(times)).map(|suspect| suspect.values.to_vec());
    let known: Vec<_> = trusted.iter().cloned().chain(settings).collect();
    // The digits in a name are no count, and so no evidence against a column of numbers.
    let [follows, quotes_time] = [false, true].map(|reads_labels| {
        let numbers = |suspect: &Suspect| match suspect.is_label() && !reads_labels {
            true => vec![f64::NAN; times.len()],
            false => suspect.numbers(),
        };
        leaks::find(times, &known, &suspects.iter().map(numbers).collect::<Vec<_>>())
    });
    let is_clock: Vec<_> = suspects.iter().map(|suspect| suspect.is_same_clock(times)).collect();
    let time_ranks = ranks(times);
    let judge = |(index, suspect): (usize, &Suspect)| {
        // A size that was swept can set the time's order alone, but it is free of the other columns, or made of them.
        let is_effect = |band_times: &Vec<f64>| {
            let others = || trusted.iter().map(Vec::as_slice).chain(plain().map(|other| other.values));
            unexplained(band_times, others()) < DEPENDENT && unexplained(suspect.values, others()) > EXACT
        };
        if is_clock[index] || suspect.is_label() && quotes_time[index] || bands[index].as_ref().is_some_and(is_effect) {
            return Some(Suspicion::FollowsTime);
        }
        if suspect.has_word_of(VERDICT_WORDS) {
            return Some(Suspicion::LooksMeasured);
        }
        if suspect.is_label() || suspect.is_setting(times) {
            return None;
        }
        let order = correlation(&ranks(suspect.values), &time_ranks);
        if suspect.numbers_rows(order) {
            return Some(Suspicion::NumbersRows);
        }
        // Counts are whole numbers. Other fractions may be results themselves, so they explain nothing.
        let is_other_count = |&(other, count): &(usize, &Suspect)| {
            other != index && is_plain(&other) && !is_clock[other] && count.is_whole()
        };
        let counts = suspects.iter().enumerate().filter(is_other_count).map(|(_, count)| count.values);
        let left = unexplained(suspect.values, known.iter().map(Vec::as_slice).chain(counts));
        let is_named_as_result = suspect.has_word_of(RESULT_WORDS);
        if left < EXACT {
            None
        } else if follows[index] || order.abs() > SAME_ORDER {
            // A size that was chosen freely may set the time alone. What falls as the time rises may be a rate.
            let is_cause = (order > 0.0 || suspect.is_evenly_swept()) && left > DEPENDENT && !is_named_as_result;
            (!is_cause).then_some(Suspicion::FollowsTime)
        } else {
            let is_dependent = left < DEPENDENT;
            let is_result = if suspect.is_whole() {
                is_named_as_result && is_dependent
            } else {
                is_named_as_result || is_dependent
            };
            is_result.then_some(Suspicion::LooksMeasured)
        }
    };
    suspects.iter().enumerate().map(judge).collect()
}

/// Where a column's values cut the runs into abutting bands of time, as "fast" and "slow" or a rounded time do, the
/// least time in each run's band. A cause leaves gaps between its values' times, or lets them overlap.
fn bands_of_time(values: &[f64], times: &[f64]) -> Option<Vec<f64>> {
    let mut order: Vec<_> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]).then(values[a].total_cmp(&values[b])));
    let (mut between, mut within, mut least) = (Vec::new(), Vec::new(), times.to_vec());
    for pair in order.windows(2) {
        let gap = libm::log(times[pair[1]] / times[pair[0]]);
        if values[pair[0]] == values[pair[1]] {
            within.push(gap);
            least[pair[1]] = least[pair[0]];
        } else {
            between.push(gap);
        }
    }
    let is_unmixed = between.len() + 1 == distinct(values);
    (is_unmixed && stats::median(between)? <= 2.0 * stats::quantile(&mut within, 0.9)?).then_some(least)
}

fn distinct(values: &[f64]) -> usize {
    values.iter().map(|value| value.to_bits()).collect::<foldhash::HashSet<_>>().len()
}

impl Suspect<'_> {
    pub(super) fn is_label(&self) -> bool {
        !self.levels.is_empty()
    }

    /// Its values or, for text, the first number in each cell, as in `410 GB/s`.
    fn numbers(&self) -> Vec<f64> {
        let first_in = |level: &Level| text::numbers_in(level).next().unwrap_or(f64::NAN);
        self.values.iter().map(|&value| self.levels.get(value as usize).map_or(value, first_in)).collect()
    }

    /// What is computed from the time has about as many values as the time has. A coarse clock has few, but some of
    /// them are rare, as a setting's are not.
    fn is_setting(&self, times: &[f64]) -> bool {
        let mut counts = foldhash::HashMap::<u64, usize>::default();
        self.values.iter().for_each(|value| *counts.entry(value.to_bits()).or_default() += 1);
        let are_rare = |count: &usize| 4 * count * counts.len() < self.values.len();
        counts.len() <= FEW_VALUES.min(distinct(times) / LEAST_RECURRENCE)
            && !self.has_word_of("rank")
            && !(self.has_word_of(RESULT_WORDS) && !self.is_whole() && counts.values().any(are_rare))
    }

    pub(super) fn is_whole(&self) -> bool {
        self.values.iter().all(|value| value.fract() == 0.0)
    }

    fn is_same_clock(&self, times: &[f64]) -> bool {
        let ratios: Vec<_> = self.values.iter().zip(times).map(|(value, time)| libm::log(value / time)).collect();
        let usual = stats::median(ratios.iter().copied()).unwrap_or(0.0);
        let close = ratios.iter().filter(|ratio| (*ratio - usual).abs() < SAME_CLOCK);
        10 * close.count() >= 9 * ratios.len()
    }

    /// A sweep may also take every whole number in turn, but then the time follows it.
    fn numbers_rows(&self, order: f64) -> bool {
        let is_unique = 10 * distinct(self.values) >= 9 * self.values.len();
        self.has_word_of(COUNTER_WORDS) && is_unique
            || self.has_word_of(CLOCK_WORDS)
            || self.is_whole() && is_unique && self.is_dense() && order.abs() < 0.3
    }

    fn is_dense(&self) -> bool {
        let (least, most) =
            self.values.iter().fold((f64::MAX, f64::MIN), |(a, b), &value| (a.min(value), b.max(value)));
        most - least < 1.1 * self.values.len() as f64
    }

    /// Whether most of its values are a constant step, or a constant factor, from the next.
    fn is_evenly_swept(&self) -> bool {
        let mut values = self.values.to_vec();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let is_even = |three: &&[f64]| 2.0 * three[1] == three[0] + three[2] || three[1].powi(2) == three[0] * three[2];
        4 * values.windows(3).filter(is_even).count() > 3 * values.windows(3).count()
    }

    pub(super) fn has_word_of(&self, words: &str) -> bool {
        has_word_of(self.name, words)
    }
}

/// Whether a column's name holds one of the `words`, which are separated by spaces.
pub(crate) fn has_word_of(name: &str, words: &str) -> bool {
    let mut own = name.split(|c: char| !c.is_ascii_alphabetic());
    own.any(|own| words.split_whitespace().any(|word| word.eq_ignore_ascii_case(own)))
}

/// Each value's rank. Equal values share the lowest.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    values.iter().map(|value| sorted.partition_point(|other| other < value) as f64).collect()
}

fn centred(values: Vec<f64>) -> Vec<f64> {
    let constant = orthonormal([vec![1.0; values.len()]]);
    remove(values, &constant)
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|values| centred(values.to_vec()));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt().max(f64::MIN_POSITIVE)
}

/// The share of a column's variance that a regression on `others` leaves, in logarithms, adjusted for their number.
fn unexplained<'o>(values: &[f64], others: impl Iterator<Item = &'o [f64]>) -> f64 {
    let logs = |values: &[f64]| {
        let is_positive = values.iter().all(|&value| value > 0.0);
        centred(values.iter().map(|&value| if is_positive { libm::log(value) } else { libm::asinh(value) }).collect())
    };
    let (own, basis) = (logs(values), orthonormal(others.map(logs)));
    let left = remove(own.clone(), &basis);
    let spare = values.len().saturating_sub(1 + basis.len());
    // With no run to spare, anything is explained, which shows nothing.
    if spare == 0 {
        DEPENDENT / 2.0
    } else {
        dot(&left, &left) / dot(&own, &own) * (values.len() - 1) as f64 / spare as f64
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::Suspicion::*;
    use super::*;

    fn judged(times: &[f64], columns: &[(&str, Vec<f64>)]) -> Vec<Option<Suspicion>> {
        let (words, rates) = (["a", "b"].map(Level::from), (0..13_000).map(|rate| format!("{rate} GB/s").into_bytes()));
        let rates: Vec<_> = rates.collect();
        let levels = |name: &str| match name {
            "label" => &words[..],
            "speed" => &rates[..],
            _ => &[],
        };
        let suspects = columns.iter().map(|(name, values)| Suspect { name, values, levels: levels(name) });
        screen(times, &[], &suspects.collect::<Vec<_>>())
    }

    #[test]
    fn sizes_and_settings_pass_and_whatever_carries_the_time_does_not() {
        let mut rng = stats::rng(0, "test", 0);
        let mut draw = |value: &dyn Fn(f64) -> f64| (0..400).map(|_| value(rng.random())).collect::<Vec<_>>();
        let [m, n] = [(); 2].map(|()| draw(&|share| (64.0 * 100f64.powf(share)).round()));
        let (cores, [noise, jitter]) =
            (draw(&|share| (1.0 + 8.0 * share).floor()), [(); 2].map(|()| draw(&|s| 0.99 + 0.02 * s)));
        let each = |value: &dyn Fn(usize) -> f64| (0..400).map(value).collect::<Vec<_>>();
        let times = each(&|run| m[run] * n[run] / cores[run] * noise[run]);
        let columns = [
            ("m", m.clone(), None),
            ("n", n.clone(), None),
            ("cores", cores, None),
            ("flops", each(&|run| 2.0 * m[run] * n[run]), None),
            ("a", each(&|run| (times[run] * 1000.0).round()), Some(FollowsTime)),
            ("b", each(&|run| m[run] / times[run]), Some(FollowsTime)),
            ("c", each(&|run| (times[run] * jitter[run] + 3.0).round()), Some(FollowsTime)),
            ("d", each(&|run| times[run].ln()), Some(FollowsTime)),
            ("e", each(&|run| times[run] * (jitter[run] - 0.985)), Some(LooksMeasured)),
            ("f", each(&|run| run as f64), Some(NumbersRows)),
            ("g", each(&|run| times[run].ln().round()), Some(FollowsTime)),
            ("label", each(&|run| f64::from(times[run] > 1e5)), Some(FollowsTime)),
            ("label", each(&|run| f64::from(m[run] > 640.0)), None),
            ("speed", each(&|run| (1e5 * m[run] / times[run]).round()), Some(FollowsTime)),
            ("is_best", each(&|run| f64::from(run % 4 == 0)), Some(LooksMeasured)),
        ];
        let (columns, expected): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|(name, values, why)| ((name, values), why)).unzip();
        assert_eq!(judged(&times, &columns), expected);
    }

    #[test]
    fn a_swept_size_may_cut_the_times_into_bands() {
        let (sizes, tiles): (Vec<_>, Vec<_>) =
            (0..32).map(|run| (f64::from(1 << (run / 4)), f64::from(run % 4))).unzip();
        let times: Vec<_> = sizes.iter().zip(&tiles).map(|(size, tile)| size * (1.0 + 0.2 * tile)).collect();
        assert_eq!(judged(&times, &[("size", sizes), ("tile", tiles)]), [None; 2]);
    }

    #[test]
    fn a_lone_size_may_set_the_time() {
        let bytes: Vec<_> = (1..=200).map(f64::from).collect();
        let times: Vec<_> = bytes.iter().map(|bytes| 2.0 + bytes).collect();
        let shared: Vec<_> = bytes.iter().map(|threads| 2.0 + 100.0 / threads).collect();
        let rate: Vec<_> = shared.iter().map(|time| (1e6 / time).round()).collect();
        assert_eq!(judged(&times, &[("bytes", bytes.clone())]), [None]);
        assert_eq!(judged(&shared, &[("threads", bytes)]), [None]);
        assert_eq!(judged(&shared, &[("a", rate)]), [Some(FollowsTime)]);
    }
}
