//! Tells the columns that are known before a run from those that were measured with it. A model that read one of
//! the latter would score well, and could price nothing new.

use super::column::{ColumnSample, distinct, has_few_values};
use super::regression::{correlation, is_sum_of, partial_share, ranks, unexplained};
use super::role::Reason;
use super::{hints, rates};
use crate::runs::distinguishing::count_combinations;
use crate::{parallel, stats};

/// A column depends on others if, in logarithms, they leave under this share of its variance. By the same measure, a
/// column decides a card if it explains this share of what the others leave of the times.
const DEPENDENT: f64 = 0.5;
/// And it was computed from them if they leave under this share.
const EXACT: f64 = 1e-9;
/// A column whose ranks correlate with the time's by more than this may be the time on another scale.
const SAME_ORDER: f64 = 0.99;
/// And one that numbers the rows of a shuffled sweep correlates by less than this.
const NO_ORDER: f64 = 0.3;
/// One that is named so, and correlates by more than this, may be a size.
const STRONG_ORDER: f64 = 0.8;

/// For each of the `columns`, why it is no setting, if it is none. `trusted` columns are known before a run.
pub fn assign(times: &[f64], trusted: &[Vec<f64>], columns: &[ColumnSample]) -> Vec<Option<Reason>> {
    let bands: Vec<_> = columns.iter().map(|column| bands_of_time(&column.values, times)).collect();
    let is_reading =
        |column: &ColumnSample| !column.is_whole() && column.is_named(hints::RESULT) && !column.is_evenly_swept();
    let is_plain =
        |&index: &usize| !columns[index].is_label() && bands[index].is_none() && !is_reading(&columns[index]);
    let plain = || (0..columns.len()).filter(is_plain).map(|index| &columns[index]);
    let listed = plain().filter(|column| column.is_listed(times)).map(|column| column.values.clone());
    let known: Vec<_> = trusted.iter().cloned().chain(listed).collect();
    // The digits in a name are no count, and so no evidence against a column of numbers.
    let [gives_time, quotes_time] = [false, true].map(|reads_labels| {
        let numbers = |column: &ColumnSample| match column.is_label() && !reads_labels {
            true => vec![f64::NAN; times.len()],
            false => column.numbers(),
        };
        rates::find(times, &known, &columns.iter().map(numbers).collect::<Vec<_>>())
    });
    let is_clock: Vec<_> = columns.iter().map(|column| column.is_same_clock(times)).collect();
    let (time_ranks, is_designed) = (ranks(times), tell_rows_apart(&known, times));

    let reason = |(index, column): (usize, &ColumnSample)| {
        // A size that was swept can set the time's order alone, but it is free of the other columns, or made of them.
        let is_effect = |band_times: &Vec<f64>| {
            let others = || trusted.iter().chain(plain().map(|other| &other.values)).map(Vec::as_slice);
            unexplained(band_times, others()) < DEPENDENT && unexplained(&column.values, others()) > EXACT
        };
        if is_clock[index] || column.is_label() && quotes_time[index] || bands[index].as_ref().is_some_and(is_effect) {
            return Some(Reason::FollowsTime);
        }
        if column.is_label() || column.is_listed(times) {
            return column.is_named(hints::VERDICT).then_some(Reason::LooksMeasured);
        }
        // Counts are whole numbers. Other fractions may be results themselves, so they explain nothing.
        let is_count =
            |&other: &usize| other != index && is_plain(&other) && !is_clock[other] && columns[other].is_whole();
        let counts = (0..columns.len()).filter(is_count).map(|other| &columns[other].values);
        let others: Vec<_> = known.iter().chain(counts).map(Vec::as_slice).collect();
        let order = correlation(&ranks(&column.values), &time_ranks);
        let (left, decides) =
            (unexplained(&column.values, others.iter().copied()), partial_share(times, &column.values, &others));
        let left = if is_sum_of(&column.values, &known) { 0.0 } else { left };
        let follows_time = gives_time[index] || order.abs() > SAME_ORDER;
        Irregular { column, order, follows_time, left, decides: decides > DEPENDENT, is_designed }.reason(times)
    };
    parallel::map(columns.iter().enumerate(), reason)
}

/// A column of numbers that were not chosen from a short list.
struct Irregular<'c> {
    column: &'c ColumnSample,
    /// The correlation of its ranks with the time's.
    order: f64,
    /// Whether the time can be read off it.
    follows_time: bool,
    /// The share of its variance that the other columns leave.
    left: f64,
    /// Whether a card would depend on it.
    decides: bool,
    /// Whether listed settings tell the runs apart without it, so that the sweep had no need to choose it.
    is_designed: bool,
}

impl Irregular<'_> {
    fn reason(&self, times: &[f64]) -> Option<Reason> {
        let Self { column, follows_time, .. } = *self;
        let (is_dependent, is_named_as_result) = (self.left < DEPENDENT, column.is_named(hints::RESULT));
        let is_swept = column.is_evenly_swept() && !is_dependent;
        if self.numbers_rows() {
            // A size may be called an index, and a count of the rows may show a drift.
            let is_followed = self.decides && self.order.abs() > STRONG_ORDER && !column.is_named(hints::CLOCK);
            return Some(if is_followed { Reason::Unclear } else { Reason::NumbersRows });
        } else if self.left < EXACT || is_swept && !is_named_as_result {
            return None;
        }
        // A fraction that other columns explain is a reading. A whole number may be a count that was computed from them.
        let signs =
            [!column.is_whole(), is_dependent, is_named_as_result, follows_time && column.is_on_scale_of(times)];
        // What falls as the time rises is a rate.
        if signs.into_iter().filter(|&sign| sign).count() > 1
            || follows_time && (is_named_as_result || self.order < 0.0)
        {
            return Some(if follows_time { Reason::FollowsTime } else { Reason::LooksMeasured });
        }
        let could_be_measured =
            self.is_designed && column.is_unique() || is_named_as_result || follows_time && is_dependent;
        (could_be_measured && self.decides && !column.is_aligned()).then_some(Reason::Unclear)
    }

    /// A sweep may also take every whole number in turn, but then the time follows it.
    fn numbers_rows(&self) -> bool {
        let column = self.column;
        let is_counter = column.is_unique() && column.is_whole() && column.is_dense();
        let is_named = column.is_named(hints::CLOCK) || column.is_unique() && column.is_named(hints::COUNTER);
        is_counter && is_named || !self.decides && (is_named || is_counter && self.order.abs() < NO_ORDER)
    }
}

/// Whether the columns of few values among these give nearly every row a combination of its own.
fn tell_rows_apart(columns: &[Vec<f64>], times: &[f64]) -> bool {
    let listed: Vec<_> = (0..columns.len()).filter(|&at| has_few_values(&columns[at], times)).collect();
    10 * count_combinations(columns, &listed, 0..times.len()) >= 9 * times.len()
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

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::Reason::*;
    use super::*;
    use crate::model::frame::Level;

    fn judged(times: &[f64], columns: &[(&str, Vec<f64>)]) -> Vec<Option<Reason>> {
        let (words, rates) = (["a", "b"].map(Level::from), (0..13_000).map(|rate| format!("{rate} GB/s").into_bytes()));
        let rates: Vec<_> = rates.collect();
        let levels = |name: &str| match name {
            "label" => &words[..],
            "speed" => &rates[..],
            _ => &[],
        };
        let suspects = columns.iter().map(|(name, values)| ColumnSample {
            name: name.to_string(),
            values: values.clone(),
            levels: levels(name).to_vec(),
        });
        assign(times, &[], &suspects.collect::<Vec<_>>())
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
    fn a_sum_of_the_formulas_columns_is_a_setting_though_it_sets_the_time() {
        let mut rng = stats::rng(0, "test", 0);
        let parts = [(); 2].map(|()| Vec::from_iter((0..100).map(|_| (300.0 * stats::normal(&mut rng).exp()).round())));
        let values = Vec::from_iter((0..100).map(|run| parts[0][run] + parts[1][run]));
        let times: Vec<_> = values.iter().map(|sum| 900.0 + 60.0 * sum).collect();
        assert_eq!(
            assign(&times, &parts, &[ColumnSample { name: "tiles".to_owned(), values, levels: Vec::new() }]),
            [None]
        );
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

    #[test]
    fn an_irregular_column_that_sets_the_time_is_a_size_unless_the_settings_tell_the_runs_apart_without_it() {
        let mut rng = stats::rng(0, "test", 0);
        let mut draws = |most: u32| (0..100).map(|_| f64::from(rng.random_range(100..most))).collect::<Vec<_>>();
        let (count, [m, tile]) = (
            draws(9000),
            [(10, 1), (1, 10)].map(|(step, _)| Vec::from_iter((0..100).map(|run| f64::from(8 << (run / step % 10))))),
        );
        let times: Vec<_> = count.iter().zip(&tile).map(|(count, tile)| 1e-3 * count * tile.powf(0.2)).collect();
        assert_eq!(judged(&times, &[("tile", tile.clone()), ("seq_len", count.clone())]), [None; 2]);
        assert_eq!(judged(&times, &[("tile", tile), ("m", m), ("x", count)]), [None, None, Some(Unclear)]);
    }
}
