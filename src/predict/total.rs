//! The time of a whole workload: the sum over each group's winner.
//!
//! Its interval has three parts. The resampled fits price the whole sum, so what is open about the coefficients moves
//! every term together. Of a row's own noise, the part that like problems share adds up in full. Only the rest cancels.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::contest::Chip;
use super::counts::Workload;
use super::predictions::Predictions;
use super::resampled::{Resampled, central_range, widened};
use super::write::cell_text;
use crate::error::{Error, Result};
use crate::judge::finding::Finding;
use crate::model::frame::{Frame, hash_of};
use crate::parallel;
use crate::spreadsheet::escaped;
use crate::tabulate::csv_writer;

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
    /// Groups whose rows' weights were added up, and rows that are in no group.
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
    /// that counts has no row that can run, or if the table leaves open how often a group counts.
    pub fn total(&self) -> Result<Total> {
        self.check_rows_to_add()?;
        let (mut groups, warnings) = self.counted_workloads()?;
        groups.retain(|group| group.weight > 0.0);
        let sum_on =
            |winners: &[Summand], chip| weighted_sum(winners, winners.iter().map(|own| self.time(own.row, chip)));
        let winners = self.summands(&groups, Chip::AsAsked)?;
        let total = sum_on(&winners, Chip::AsAsked);
        if !total.is_finite() {
            return Err(Error::data("the total is too large for a number").with_remedy("Check the weights."));
        }
        let resampled = self.resampled.as_ref().filter(|_| total > 0.0);
        let totals = resampled.map(|fits| self.resampled_totals(&winners, &fits.values, &self.candidates.frame));
        let interval = resampled.zip(totals.as_ref()).map(|(fits, totals)| {
            widened(total, central_range(totals.iter().copied()), self.noise_of_sum(&winners, total, fits))
        });
        let change = || {
            let old = self.summands(&groups, Chip::Unchanged)?;
            let was = sum_on(&old, Chip::Unchanged);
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
            let remedy = match (self.filtered(), self.candidates.out_of_scope.len()) {
                (0, 0) => "Give it a row for each problem.",
                (_, 0) => "Loosen `--where`.",
                _ => "The card's `where` leaves them out. To price them all the same, add --where true.",
            };
            return Err(Error::data("there are no rows to add up").in_file(table.name()).with_remedy(remedy));
        }
        Ok(())
    }

    /// Each group's winner. Neither the choice in a tie nor their order depends on the order of the rows.
    fn summands(&self, groups: &[Workload], chip: Chip) -> Result<Vec<Summand>> {
        let identity = |row: usize| self.candidates.frame.identity(row);
        let winner = |Workload { rows, weight }: &Workload| {
            let row = self.leaders(rows, chip).into_iter().min_by_key(|&row| identity(row)).ok_or_else(|| {
                let (name, place) = (self.namer().workload(rows), self.candidates.place(rows[0]));
                Error::data(format!("there is no total, since nothing can run for {name}, at {place}"))
                    .with_remedy("Add an alternative that can run, or leave it out with `--where`.")
            });
            Ok(Summand { row: row?, weight: *weight })
        };
        let mut winners = groups.iter().map(winner).collect::<Result<Vec<_>>>()?;
        winners.sort_by_cached_key(|winner| (identity(winner.row), winner.weight.to_bits()));
        Ok(winners)
    }

    /// The sum over `winners` by each of `fits`.
    fn resampled_totals(&self, winners: &[Summand], fits: &[Vec<f64>], frame: &Frame) -> Vec<f64> {
        let rows: Vec<_> = winners.iter().map(|winner| winner.row).collect();
        let total = |values: &Vec<f64>| {
            let times = self.predictor.times_of_rows_at(values, frame, &rows);
            let corrected = times.iter().zip(&rows).map(|(time, &row)| time * self.rows[row].correction.unwrap_or(1.0));
            weighted_sum(winners, corrected)
        };
        parallel::map(fits, total)
    }

    /// The log ratio that 95% of measured sums are within, if the coefficients are right.
    fn noise_of_sum(&self, winners: &[Summand], total: f64, resampled: &Resampled) -> f64 {
        let (model, frame) = (&self.predictor.model, &self.candidates.frame);
        let priced: Vec<_> = (0..model.columns.len()).filter(|&column| model.columns[column].priced).collect();
        let rounded = |column: usize, row: usize| match frame.values[column][row] {
            code if model.columns[column].has_levels() => code,
            value => (libm::log(value.abs()) / libm::log(ALIKE_RATIO)).round() + 0.0,
        };
        let (mut shared, mut own) = (0.0, BTreeMap::<u64, f64>::new());
        for &Summand { row, weight } in winners {
            let share = weight * self.rows[row].predicted / total;
            let [common, apart] = resampled.noise_parts(row);
            shared += share * common;
            *own.entry(hash_of(&priced, |column| rounded(column, row))).or_default() += share * apart;
        }
        own.into_values().fold(shared, libm::hypot)
    }
}

/// A group's winner, and how often it runs.
struct Summand {
    row: usize,
    weight: f64,
}

fn weighted_sum(winners: &[Summand], times: impl Iterator<Item = f64>) -> f64 {
    winners.iter().zip(times).fold(0.0, |sum, (winner, time)| sum + winner.weight * time)
}
