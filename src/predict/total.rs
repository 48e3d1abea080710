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
use super::write::{cell_text, write_record};
use crate::error::{Error, Result};
use crate::judge::finding::Finding;
use crate::model::frame::hash_of;
use crate::parallel;
use crate::tabulate::csv_writer;
use crate::text;

/// Winners whose quantities all round to the same power of this are nearly one problem, and have one error.
const ALIKE_RATIO: f64 = 1.25;
/// The winners in one parallel job, about. Small totals share a job, so that they fill the engine's blocks.
const JOB_ROWS: usize = 2048;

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
    /// The term that is the bottleneck of the most of its time.
    #[serde(skip)]
    pub bottleneck: String,
    /// The share of the time in winners which that term limits.
    #[serde(skip)]
    pub bottleneck_share: f64,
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
        let mut writer = csv_writer(output);
        write_record(&mut writer, fields.keys())?;
        write_record(&mut writer, fields.into_values().map(cell_text))?;
        writer.flush()
    }
}

impl Predictions {
    /// The sum over each group's winner, or over every row where the model has no groups. It is an error if a group
    /// that counts has no row that can run, or if the table leaves open how often a group counts.
    pub fn total(&self) -> Result<Total> {
        self.check_rows_to_add()?;
        self.check_one_chip(0..self.rows.len())?;
        let mut added_up = Vec::new();
        let groups = [self.counted_workloads(self.workloads(), &mut added_up)?];
        let unchanged = (!self.predictor.changes.is_empty()).then_some(Chip::Unchanged);
        for chip in std::iter::once(Chip::AsAsked).chain(unchanged) {
            if let Some(Workload { rows, .. }) = self.without_winner(&groups[0], chip).next() {
                let (name, place) = (self.namer().workload(rows), self.candidates.place(rows[0]));
                return Err(Error::data(format!("there is no total, since nothing can run for {name}, at {place}"))
                    .with_remedy("Add an alternative that can run, or leave it out with `--where`."));
            }
        }
        let total = self.sums(&groups)?.swap_remove(0).expect("every group has a winner");
        Ok(Total { warnings: self.added_up(added_up).into_iter().chain(self.left_out()).collect(), ..total })
    }

    /// The total of each program's groups; `None` where one of those has no winner.
    pub(super) fn sums(&self, programs: &[Vec<Workload>]) -> Result<Vec<Option<Total>>> {
        let bottlenecks = self.bottlenecks();
        let of_job = |programs: &[Vec<Workload>]| {
            let (now, before) = (self.sums_on(Chip::AsAsked, programs), self.sums_on(Chip::Unchanged, programs));
            let total = |(now, before): (Option<Sum>, Option<Sum>)| Some(self.total_of(&now?, before, &bottlenecks));
            Vec::from_iter(now.into_iter().zip(before).map(total))
        };
        let groups: usize = programs.iter().map(Vec::len).sum();
        let programs_in_job = (JOB_ROWS * programs.len()).div_ceil(groups.max(1)).max(1);
        let totals = parallel::map(programs.chunks(programs_in_job), of_job).concat();
        if totals.iter().flatten().any(|total| !total.total.is_finite()) {
            return Err(Error::data("the total is too large for a number").with_remedy("Check the weights."));
        }
        Ok(totals)
    }

    fn total_of(&self, now: &Sum, before: Option<Sum>, bottlenecks: &[&str]) -> Total {
        let (total, winners) = (now.time, &now.winners);
        let resampled = self.resampled.as_ref().filter(|_| total > 0.0);
        let interval = resampled.map(|fits| {
            widened(total, central_range(now.by_fit.iter().copied()), self.noise_of_sum(winners, total, fits))
        });
        let change = before.map(|before| {
            let speedup = if total > 0.0 { before.time / total } else { 1.0 };
            let range = central_range(before.by_fit.iter().zip(&now.by_fit).map(|(before, after)| before / after));
            let (speedup_low, speedup_high) = range.map(|[low, high]| (low.min(speedup), high.max(speedup))).unzip();
            TotalChange { was: before.time, speedup, speedup_low, speedup_high }
        });
        let times =
            winners.iter().map(|&Summand { row, weight }| (bottlenecks[row], weight * self.rows[row].predicted));
        let (bottleneck, limited) = main_bottleneck(times);
        let (low, high) = interval.map(<(f64, f64)>::from).unzip();
        Total {
            total,
            low,
            high,
            unit: self.unit().to_owned(),
            groups: winners.len(),
            change,
            bottleneck: bottleneck.to_owned(),
            bottleneck_share: if total > 0.0 { limited / total } else { 0.0 },
            warnings: Vec::new(),
        }
    }

    pub(super) fn check_rows_to_add(&self) -> Result<()> {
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

    /// Refuses the rows of one total if they are on several of a family's chips, which are alternatives and no parts of it.
    pub(super) fn check_one_chip(&self, mut rows: impl Iterator<Item = usize>) -> Result<()> {
        let (model, frame) = (&self.predictor.model, &self.candidates.frame);
        let Some((chip, first)) = model.chip.zip(rows.next()) else { return Ok(()) };
        let Some(other) = rows.find(|&row| frame.values[chip][row] != frame.values[chip][first]) else { return Ok(()) };
        let (column, [a, b]) =
            (&model.columns[chip].name, [first, other].map(|row| text::excerpt(frame.text(chip, row).as_bytes())));
        let error = Error::data(format!("a total would add up rows on the chips `{a}` and `{b}`")).with_remedy(
            format!("Ask for a total on each chip with `--by {column}`, or keep one chip with `--where`."),
        );
        Err(self.candidates.binding().table.placed(error, self.candidates.origins[other].position))
    }

    /// Those of `groups` in which nothing can run on this `chip`.
    pub(super) fn without_winner<'g>(&self, groups: &'g [Workload], chip: Chip) -> impl Iterator<Item = &'g Workload> {
        groups.iter().filter(move |group| self.contenders(&group.rows, chip).is_empty())
    }

    /// Each group's winner, if all have one. Neither the choice in a tie nor their order depends on the order of the rows.
    fn summands(&self, groups: &[Workload], chip: Chip) -> Option<Vec<Summand>> {
        let winner = |Workload { rows, weight }: &Workload| {
            let leaders = self.leaders(rows, chip).into_iter();
            let (identity, row) = leaders.map(|row| (self.candidates.frame.identity(row), row)).min()?;
            Some((identity, Summand { row, weight: *weight }))
        };
        let mut winners = groups.iter().map(winner).collect::<Option<Vec<_>>>()?;
        winners.sort_by_key(|(identity, winner)| (*identity, winner.weight.to_bits()));
        Some(winners.into_iter().map(|(_, winner)| winner).collect())
    }

    /// Each program's sum on a `chip`. There is none on the unchanged one where nothing was set.
    fn sums_on(&self, chip: Chip, programs: &[Vec<Workload>]) -> Vec<Option<Sum>> {
        let is_wanted = chip == Chip::AsAsked || !self.predictor.changes.is_empty();
        let sum = |groups: &Vec<Workload>| {
            let winners = is_wanted.then(|| self.summands(groups, chip))??;
            let time = weighted_sum(&winners, winners.iter().map(|winner| self.time(winner.row, chip)));
            Some(Sum { winners, time, by_fit: Vec::new() })
        };
        let mut sums: Vec<_> = programs.iter().map(sum).collect();
        let Some(resampled) = self.resampled.as_ref().filter(|_| is_wanted) else { return sums };
        let fits = if chip == Chip::Unchanged { &resampled.unchanged } else { &resampled.values };
        let rows: Vec<_> = sums.iter().flatten().flat_map(|sum| &sum.winners).map(|winner| winner.row).collect();
        // Every fit reads these, so they are gathered once.
        let frame = self.frame_on(chip).of_rows(&rows);
        let factors: Vec<_> = rows.iter().map(|&row| self.rows[row].correction.unwrap_or(1.0)).collect();
        let by_fit = parallel::map(fits, |values| {
            let times = self.predictor.times_at(values, &frame);
            let mut times = times.iter().zip(&factors).map(|(time, factor)| time * factor);
            Vec::from_iter(sums.iter().flatten().map(|sum| weighted_sum(&sum.winners, &mut times)))
        });
        for (index, sum) in sums.iter_mut().flatten().enumerate() {
            sum.by_fit = by_fit.iter().map(|totals| totals[index]).collect();
        }
        sums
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

/// A program on one chip.
struct Sum {
    winners: Vec<Summand>,
    time: f64,
    /// Its time by each resampled fit.
    by_fit: Vec<f64>,
}

/// The term that limits the most of a sum's time, and how much, given each part's bottleneck and time.
pub(crate) fn main_bottleneck<'n>(parts: impl Iterator<Item = (&'n str, f64)>) -> (&'n str, f64) {
    let mut by_term = BTreeMap::<&str, f64>::new();
    parts.for_each(|(term, time)| *by_term.entry(term).or_default() += time);
    by_term.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

/// It takes no more `times` than there are `winners`.
fn weighted_sum(winners: &[Summand], times: impl Iterator<Item = f64>) -> f64 {
    winners.iter().zip(times).fold(0.0, |sum, (winner, time)| sum + winner.weight * time)
}
