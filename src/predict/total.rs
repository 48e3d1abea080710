//! The time of a whole workload: the sum over each group's winner.
//!
//! Its interval has three parts. The resampled fits price the whole sum, so what is open about the coefficients moves
//! every term together. Of a row's own noise, the part that like problems share adds up in full. Only the rest cancels.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::predictions::Predictions;
use super::resampled::{Resampled, central_range, widened};
use super::write::cell_text;
use crate::error::{Error, Result};
use crate::judge::detail::FindingDetail;
use crate::judge::finding::{Finding, Words};
use crate::model::frame::{Frame, hash_of};
use crate::parallel;
use crate::spreadsheet::escaped;
use crate::tabulate::csv_writer;
use crate::text::counted;

/// Winners whose quantities all round to the same power of this are nearly one problem, and have one error.
const ALIKE_RATIO: f64 = 1.25;

/// The sum over each group's winner, times its weight.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Total {
    /// The predicted sum.
    pub total: f64,
    /// The low end of the range that 95% of such sums fall in when measured; `None` from a quick card.
    pub low: Option<f64>,
    /// Its high end.
    pub high: Option<f64>,
    /// The unit of the times.
    pub unit: String,
    /// The groups that were added up, or the rows where the model has no groups.
    pub groups: usize,
    /// How it differs from the unchanged chip's, where coefficients were set.
    #[serde(flatten)]
    pub change: Option<TotalChange>,
    /// Groups whose weight is in doubt, and rows that are in no group.
    #[serde(skip)]
    pub warnings: Vec<Finding>,
}

/// A total against that of the unchanged chip, with its own winners.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TotalChange {
    /// The sum on the unchanged chip.
    pub was: f64,
    /// `was / total`.
    pub speedup: f64,
    /// The low end of the central 95% of the resampled fits' speedups. It takes the formula's shape to be right.
    pub speedup_low: Option<f64>,
    /// The high end.
    pub speedup_high: Option<f64>,
}

impl Total {
    /// Writes it as a CSV file of one row.
    pub fn write_csv(&self, output: impl Write) -> io::Result<()> {
        let fields: serde_json::Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        let cell = |value| escaped(cell_text(value).as_bytes()).into_owned();
        let mut writer = csv_writer(output);
        writer.write_record(fields.keys())?;
        writer.write_record(fields.into_values().map(cell))?;
        writer.flush()
    }
}

impl Predictions {
    /// The sum over each group's winner, or over every row where the model has no groups. It is an error if a group
    /// that counts has no row that can run.
    pub fn total(&self) -> Result<Total> {
        let mut groups = self.workloads();
        self.check_rows_to_add()?;
        let warnings = self.doubts_about_counts(&groups);
        groups.retain(|rows| rows.iter().any(|&row| self.weight(row) > 0.0));
        let (now, was) = (|row: usize| self.rows[row].predicted, |row: usize| self.rows[row].was.unwrap_or(f64::NAN));
        let winners = self.summands(&groups, now)?;
        let total = self.weighted_sum(&winners, winners.iter().map(|&row| now(row)));
        if !total.is_finite() {
            return Err(Error::data("the total is too large for a number").with_remedy("Check the weights."));
        }
        let resampled = self.resampled.as_ref().filter(|_| total > 0.0);
        let totals = resampled.map(|fits| self.resampled_totals(&winners, &fits.values, &self.candidates.frame));
        let interval = resampled.zip(totals.as_ref()).map(|(fits, totals)| {
            widened(total, central_range(totals.iter().copied()), self.noise_of_sum(&winners, total, fits))
        });
        let change = || {
            let old = self.summands(&groups, was)?;
            let was = self.weighted_sum(&old, old.iter().map(|&row| was(row)));
            let speedup = if total > 0.0 { was / total } else { 1.0 };
            let range = resampled.zip(totals.as_ref()).and_then(|(fits, totals)| {
                let frame = self.unchanged_frame.as_ref().unwrap_or(&self.candidates.frame);
                let before = self.resampled_totals(&old, &fits.unchanged, frame);
                central_range(before.iter().zip(totals).map(|(before, after)| before / after))
            });
            let (speedup_low, speedup_high) = range.map(|[low, high]| (low.min(speedup), high.max(speedup))).unzip();
            Ok::<_, Error>(TotalChange { was, speedup, speedup_low, speedup_high })
        };
        let (low, high) = interval.map(<(f64, f64)>::from).unzip();
        let change = (!self.predictor.changes.is_empty()).then(change).transpose()?;
        Ok(Total { total, low, high, unit: self.unit().to_owned(), groups: winners.len(), change, warnings })
    }

    fn check_rows_to_add(&self) -> Result<()> {
        let table = &self.candidates.binding().table;
        if let Some(&position) = self.candidates.footers.first() {
            let error = Error::data("this row looks like a sum of the others, which the total would count again");
            return Err(table.placed(error.with_remedy("Remove it, or give it another name."), position));
        }
        if self.rows.is_empty() {
            let remedy = if self.filtered() > 0 { "Loosen `--where`." } else { "Give it a row for each problem." };
            return Err(Error::data("there are no rows to add up").in_file(table.name()).with_remedy(remedy));
        }
        Ok(())
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Each group's winner by `time`. Neither the choice in a tie nor their order depends on the order of the rows.
    fn summands(&self, groups: &[Vec<usize>], time: impl Fn(usize) -> f64) -> Result<Vec<usize>> {
        let key = |&row: &usize| (self.candidates.frame.identity(row), self.weight(row).to_bits());
        let winner = |rows: &Vec<usize>| {
            self.leaders(rows, &time).into_iter().min_by_key(key).ok_or_else(|| {
                let (name, place) = (self.namer().workload(rows), self.candidates.place(rows[0]));
                Error::data(format!("there is no total, since nothing can run for {name}, at {place}"))
                    .with_remedy("Add an alternative that can run, or leave it out with `--where`.")
            })
        };
        let mut winners = groups.iter().map(winner).collect::<Result<Vec<_>>>()?;
        winners.sort_by_cached_key(key);
        Ok(winners)
    }

    fn weighted_sum(&self, rows: &[usize], times: impl Iterator<Item = f64>) -> f64 {
        rows.iter().zip(times).fold(0.0, |sum, (&row, time)| sum + self.weight(row) * time)
    }

    /// The sum over `rows` by each of `fits`.
    fn resampled_totals(&self, rows: &[usize], fits: &[Vec<f64>], frame: &Frame) -> Vec<f64> {
        let total = |values: &Vec<f64>| {
            let times = self.predictor.times_of_rows_at(values, frame, rows);
            let corrected = times.iter().zip(rows).map(|(time, &row)| time * self.rows[row].correction.unwrap_or(1.0));
            self.weighted_sum(rows, corrected)
        };
        parallel::map(fits, total)
    }

    /// The log ratio that 95% of measured sums are within, if the coefficients are right.
    fn noise_of_sum(&self, winners: &[usize], total: f64, resampled: &Resampled) -> f64 {
        let (model, frame) = (&self.predictor.model, &self.candidates.frame);
        let priced: Vec<_> = (0..model.columns.len()).filter(|&column| model.columns[column].priced).collect();
        let rounded = |column: usize, row: usize| match frame.values[column][row] {
            code if model.columns[column].has_levels() => code,
            value => (libm::log(value.abs()) / libm::log(ALIKE_RATIO)).round() + 0.0,
        };
        let (mut shared, mut own) = (0.0, BTreeMap::<u64, f64>::new());
        for &row in winners {
            let share = self.weight(row) * self.rows[row].predicted / total;
            let [common, apart] = resampled.noise_parts(row);
            shared += share * common;
            *own.entry(hash_of(&priced, |column| rounded(column, row))).or_default() += share * apart;
        }
        own.into_values().fold(shared, libm::hypot)
    }

    /// Where the table may mean another count than the sum takes.
    fn doubts_about_counts(&self, groups: &[Vec<usize>]) -> Vec<Finding> {
        let has_several_weights = |rows: &[usize]| rows.iter().any(|&row| self.weight(row) != self.weight(rows[0]));
        let repeats_its_winner = |rows: &[usize]| {
            let leaders = self.leaders(rows, |row| self.rows[row].predicted);
            let identity = |&row: &usize| self.candidates.frame.identity(row);
            leaders.iter().map(identity).collect::<foldhash::HashSet<_>>().len() < leaders.len()
        };
        let doubt = |applies: &dyn Fn(&[usize]) -> bool, symptom: &str, remedy: &str| {
            let rows: Vec<_> = groups.iter().filter(|rows| applies(rows)).map(|rows| rows[0]).collect();
            let first = format!("first at {}", self.candidates.place(*rows.first()?));
            let words = Words::new(format!("{symptom} in {}", counted(rows.len(), "group")), first, remedy);
            Some(Finding::new(FindingDetail::UnclearCount { rows }, words, []))
        };
        let repeated = match self.weights {
            Some(_) => "A group counts by one weight, however many rows it has. Give it the sum of their counts.",
            None => "A group counts once, however many rows it has. To count it more often, use `--weight`.",
        };
        let mut doubts = Vec::from_iter(doubt(&repeats_its_winner, "The winner is listed more than once", repeated));
        let several =
            "The winner's weight is taken. Give every row of a group the number of times that it runs in all.";
        doubts.extend(doubt(&has_several_weights, "The rows have different weights", several));
        doubts.extend(self.candidates.unpriced.first().map(|&position| {
            let words = Words::new(
                format!("The total leaves out {} with no price", counted(self.candidates.unpriced.len(), "row")),
                format!("first at {}", self.candidates.binding().table.place(position)),
                "They cannot run, or no `[[runs]]` block of the card takes them.",
            );
            Finding::new(FindingDetail::UnclearCount { rows: Vec::new() }, words, [])
        }));
        doubts
    }
}
