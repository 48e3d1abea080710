//! Reads when each run was made, where a column says so.

use super::dataset::DataSet;
use crate::error::Result;
use crate::model::column::level_value;
use crate::runs::roles::column::ColumnSample;
use crate::runs::roles::hints;
use crate::text;

const SECONDS_A_DAY: f64 = 86_400.0;
/// The seconds from 1970 to 2010 and to 2100.
const EPOCH: std::ops::Range<f64> = 1.26e9..4.1e9;
/// A sweep that counts from 1970 spans under this share of its values, which is half a year. A size spans far more.
const EPOCH_SPAN: f64 = 0.01;
/// Where a date has its year, month and day: as in ISO 8601, and as spreadsheets write it.
const DATE_ORDERS: [[usize; 3]; 3] = [[0, 1, 2], [2, 1, 0], [2, 0, 1]];

/// The seconds, from any origin, at a time such as `2026-01-05T09:00:07.5` or `05/01/2026 9:00 PM`.
fn seconds_at(cell: &[u8], order: [usize; 3]) -> Option<f64> {
    let (date, time) = str::from_utf8(cell).ok()?.split_once([' ', 'T']).filter(|(_, time)| time.contains(':'))?;
    let date: Vec<f64> = date.split(['-', '/', '.']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [year, month, day] = order.map(|place| date.get(place).copied().unwrap_or_default());
    let mut parts = text::numbers_in(time.split(['+', '-']).next()?.as_bytes());
    let [hour, minute, second] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let hour = if time.ends_with('M') { hour % 12.0 + 12.0 * f64::from(time.ends_with("PM")) } else { hour };
    let is_date = year >= 1970.0 && (1.0..=12.0).contains(&month) && (1.0..=31.0).contains(&day);
    // In a year that starts in March, the leap day comes last.
    let (year, month) = if month < 3.0 { (year - 1.0, month + 9.0) } else { (year, month - 3.0) };
    let days = (365.25 * year).floor() + (30.6 * month + 0.5).floor() + day;
    is_date.then_some(days * SECONDS_A_DAY + 3600.0 * hour + 60.0 * minute + second)
}

fn span(moments: &[f64]) -> f64 {
    moments.iter().fold(f64::MIN, |most, &at| most.max(at)) - moments.iter().fold(f64::MAX, |least, &at| least.min(at))
}

/// The moment at each of a column's levels, if it is a clock. Of the ways to read its dates, the right one makes the shortest sweep.
fn moments(column: &ColumnSample) -> Option<Vec<f64>> {
    let as_dates = |order| column.levels.iter().map(|level| seconds_at(level, order)).collect::<Option<Vec<_>>>();
    DATE_ORDERS.into_iter().filter_map(as_dates).min_by(|a, b| span(a).total_cmp(&span(b))).or_else(|| {
        let numbers: Vec<_> = column.levels.iter().map(|level| level_value(level)).collect();
        let first = *numbers.first().filter(|_| numbers.iter().all(|number| number.is_finite()))?;
        let is_since_1970 = [1.0, 1e3, 1e6, 1e9].iter().any(|ticks| EPOCH.contains(&(first / ticks)));
        (column.is_named(hints::CLOCK) || is_since_1970 && span(&numbers) < EPOCH_SPAN * first).then_some(numbers)
    })
}

impl DataSet {
    /// The first column that dates the runs and is not ignored, with its value for the median repeat of each of `runs`.
    pub(crate) fn clock(&self, runs: &[usize]) -> Result<Option<(String, Vec<f64>)>> {
        let manifest = self.manifest();
        let mut names = self.unpriced_names()?;
        names.retain(|name| {
            ![&manifest.ignore, &manifest.allow].iter().any(|listed| self.is_among(name, listed))
                && self.is_in_every_table(name)
                && self.is_apart_from_time(name)
        });
        let median_repeat = |&run: &usize| self.runs().repeats(run)[self.runs().repeats(run).len() / 2];
        let rows: Vec<_> = runs.iter().map(median_repeat).collect();
        let as_clock = |column: ColumnSample| {
            let by_level = moments(&column)?;
            let values: Vec<_> = column.values.iter().map(|&code| by_level[code as usize]).collect();
            Some((column.name, values))
        };
        // One row shows which columns are worth reading in the others.
        let dated = self.sampled(&names, &rows[..rows.len().min(1)]).into_iter().filter_map(as_clock);
        let dated: Vec<_> = dated.map(|(name, _)| name).collect();
        let varies = |(_, values): &(String, Vec<f64>)| values.iter().any(|&value| value != values[0]);
        Ok(self.sampled(&dated, &rows).into_iter().filter_map(as_clock).find(varies))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_runs_on_over_the_end_of_a_month_and_a_year() {
        let between = |from: &str, to: &str| {
            span(
                &moments(&ColumnSample {
                    name: "a".to_owned(),
                    values: Vec::new(),
                    levels: vec![from.into(), to.into()],
                })
                .unwrap(),
            )
        };
        assert_eq!(between("03/01/2026 11:40 PM", "04/01/2026 12:10 AM"), 1800.0);
        assert_eq!(between("01/03/2026 23:40", "01/04/2026 00:10"), 1800.0);
        assert_eq!(between("1800000000123", "1800000000456"), 333.0);
        assert_eq!(between("2026-12-31T23:59:58.5Z", "2027-01-01 00:00:01+00:00"), 2.5);
        assert_eq!(between("2028-02-28 12:00:00", "2028/03/01 12:00:00"), 2.0 * SECONDS_A_DAY);
        assert_eq!(between("2027-02-28 12:00:00", "2027-08-01 12:00:00"), 154.0 * SECONDS_A_DAY);
        assert_eq!(seconds_at(b"(1024, 2, 3, 4, 5, 6)", DATE_ORDERS[0]), None);
    }
}
