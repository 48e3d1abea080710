//! Reads when each run was made, where a column says so.

use super::dataset::DataSet;
use crate::error::Result;
use crate::model::column::level_value;
use crate::runs::roles::column::ColumnSample;
use crate::runs::roles::hints;
use crate::text;

const SECONDS_A_DAY: f64 = 86_400.0;

/// The seconds, from any origin, at a time such as `2026-01-05T09:00:07.5`.
fn seconds_at(cell: &[u8]) -> Option<f64> {
    let is_date = matches!(cell, [b'1' | b'2', _, _, _, b'-' | b'/', ..]);
    let [year, month, day, hour, minute, second] = *text::numbers_in(cell).take(6).collect::<Vec<_>>().first_chunk()?;
    // In a year that starts in March, the leap day comes last.
    let (year, month) = if month < 3.0 { (year - 1.0, month + 9.0) } else { (year, month - 3.0) };
    let days = (365.25 * year).floor() + (30.6 * month + 0.5).floor() + day;
    is_date.then_some(days * SECONDS_A_DAY + 3600.0 * hour + 60.0 * minute + second)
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
            let number =
                |level: &[u8]| Some(level_value(level)).filter(|at| at.is_finite() && column.is_named(hints::CLOCK));
            let by_level = column.levels.iter().map(|level| seconds_at(level).or_else(|| number(level)));
            let by_level: Vec<_> = by_level.collect::<Option<_>>()?;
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
        let between = |from: &str, to: &str| seconds_at(to.as_bytes()).unwrap() - seconds_at(from.as_bytes()).unwrap();
        assert_eq!(between("2026-12-31T23:59:58.5Z", "2027-01-01 00:00:01+00:00"), 2.5);
        assert_eq!(between("2028-02-28 12:00:00", "2028/03/01 12:00:00"), 2.0 * SECONDS_A_DAY);
        assert_eq!(between("2027-02-28 12:00:00", "2027-08-01 12:00:00"), 154.0 * SECONDS_A_DAY);
        assert_eq!(seconds_at(b"(1024, 2, 3, 4, 5, 6)"), None);
    }
}
