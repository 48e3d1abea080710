//! A family of chips that tilesim simulates, and programs of its plans, as the tables that a user would have.
#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

use std::fmt::Write;
use std::sync::Arc;

use calibrate::{Card, DataSet, Manifest, PlanQuantities, Settings, SideTable, Table};

use super::simulated::tilesim::hardware::Hardware;

/// Each chip's name, its rows and columns of cores, its clock and its bandwidth.
pub const DATA_SHEETS: [(&str, usize, usize, f64, f64); 4] = [
    ("small", 4, 4, 0.9e9, 1.28e11),
    ("lean", 6, 6, 1.5e9, 2.0e11),
    ("base", 8, 8, 1.2e9, 3.84e11),
    ("wide", 8, 12, 1.35e9, 7.68e11),
];

/// The shipped design at each of those sizes.
pub fn chips() -> Vec<(&'static str, Hardware)> {
    let chip = |(name, rows, columns, clock_hz, peak_bytes_per_s)| {
        let mut chip = Hardware { rows, columns, clock_hz, ..Hardware::default() };
        chip.dram.peak_bytes_per_s = peak_bytes_per_s;
        (name, chip)
    };
    DATA_SHEETS.map(chip).into()
}

pub fn data_sheets() -> String {
    let row = |(name, rows, columns, clock, peak): (&str, usize, usize, f64, f64)| {
        format!("{name},{},{clock},{peak}\n", rows * columns)
    };
    "chip,cores,clock_hz,peak_bytes_per_s\n".to_owned() + &DATA_SHEETS.map(row).concat()
}

/// The runs as CSV, with a first column `name` that holds each one's `label`.
pub fn labelled(runs: &[(PlanQuantities, f64)], name: &str, label: impl Fn(usize) -> String) -> String {
    let (mut csv, mut text) = (Vec::new(), String::new());
    calibrate::write_csv(&mut csv, runs).unwrap();
    for (line, cells) in String::from_utf8(csv).unwrap().lines().enumerate() {
        writeln!(text, "{},{cells}", line.checked_sub(1).map_or(name.to_owned(), &label)).unwrap();
    }
    text
}

/// The runs of several chips in one table, which names each run's chip and says no more of it.
pub fn of_chips(runs: &[(&str, Vec<(PlanQuantities, f64)>)]) -> String {
    let names: Vec<_> = runs.iter().flat_map(|(name, runs)| std::iter::repeat_n(*name, runs.len())).collect();
    labelled(&Vec::from_iter(runs.iter().flat_map(|(_, runs)| runs.clone())), "chip", |run| names[run].to_owned())
}

/// The plans without their times, as programs of `size` plans each, and the table of those programs' totals.
pub fn programs(runs: &[(PlanQuantities, f64)], size: usize) -> [String; 2] {
    let rows = labelled(runs, "program", |run| format!("p{}", run / size));
    let rows = rows.lines().map(|line| line.rsplit_once(',').unwrap().0.to_owned() + "\n").collect();
    let total = |(index, runs): (usize, &[(PlanQuantities, f64)])| {
        format!("p{index},{}\n", runs.iter().map(|run| run.1).sum::<f64>())
    };
    [rows, "program,cycles\n".to_owned() + &String::from_iter(runs.chunks(size).enumerate().map(total))]
}

pub fn table(name: &str, csv: &str) -> Arc<Table> {
    Table::from_bytes(name, csv.into()).unwrap().into()
}

/// What `--join chips.csv` says.
pub fn joining_data_sheets() -> Manifest {
    let mut flags = Manifest::default();
    flags.join.push(SideTable::in_memory(table("chips.csv", &data_sheets())));
    flags
}

/// The card of a table from [`of_chips`], with one split for its scores.
pub fn fit_family(csv: &str) -> Card {
    let (mut manifest, mut settings) = (joining_data_sheets(), Settings::default());
    (manifest.chip, settings.splits) = (Some("chip".to_owned()), 1);
    calibrate::fit(&DataSet::from_table("family", &table("runs.csv", csv), &manifest).unwrap(), &settings, &())
        .unwrap()
        .card
}

/// The card of the tables from [`programs`].
pub fn fit_totals([rows, totals]: &[String; 2], settings: &Settings) -> Card {
    let mut manifest = Manifest::default();
    (manifest.totals, manifest.by) =
        (Some(SideTable::in_memory(table("totals.csv", totals))), Some("program".to_owned()));
    calibrate::fit(&DataSet::from_table("programs", &table("rows.csv", rows), &manifest).unwrap(), settings, &())
        .unwrap()
        .card
}

/// A card's mean error on the rows of `csv`, which are these `runs`, and the share of them that its intervals hold.
pub fn error_and_coverage(card: &Card, csv: &str, flags: &Manifest, runs: &[(PlanQuantities, f64)]) -> (f64, f64) {
    let predictions = card.ask(&table("new.csv", csv), flags, &Default::default(), &()).unwrap();
    let pairs = || predictions.rows().iter().zip(runs).map(|(row, &(_, time))| (row, time));
    let error: f64 = pairs().map(|(row, time)| (row.predicted / time - 1.0).abs()).sum();
    let held =
        pairs().filter(|(row, time)| row.interval.is_some_and(|[low, high]| (low..=high).contains(time))).count();
    (error / runs.len() as f64, held as f64 / runs.len() as f64)
}
