//! Whether `p_best` and intervals are probabilities: how often the rows of unseen groups win, and lie in their intervals.
#![allow(dead_code, reason = "the test and the benchmark each use a part")]

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use calibrate::{Calibration, DataSet, Settings, Table};

/// The bands of `p_best`, each up to its end: little, about 0.2, about 0.5, about 0.9, and nearly sure.
pub const BANDS: [f64; 5] = [0.1, 0.35, 0.7, 0.97, 1.0];

/// The rows in one band.
#[derive(Clone, Copy, Debug, Default)]
pub struct Band {
    pub rows: usize,
    /// The sum of their chances.
    pub expected: f64,
    /// How many were the fastest. Equal times share a win.
    pub won: f64,
}

impl Band {
    /// Whether they won within a tenth of their chance, or within 2.5 standard errors and one win.
    pub fn is_calibrated(&self) -> bool {
        let rows = self.rows as f64;
        let allowed = 2.5 * (self.expected * (1.0 - self.expected / rows)).sqrt() + 1.0;
        self.rows == 0 || (self.won - self.expected).abs() <= allowed.max(0.1 * self.expected)
    }
}

/// What became of the rows of unseen groups.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcomes {
    pub bands: [Band; BANDS.len()],
    /// The share of the rows that lay in their 95% intervals.
    pub covered: f64,
}

impl Outcomes {
    pub fn are_as_promised(&self) -> bool {
        self.bands.iter().all(Band::is_calibrated) && self.covered > 0.92
    }
}

/// Makes a whole card from each fold of the calibration's first split, and asks it about the groups that the fold
/// held out. `tables` are the data set's plain CSV files, which share a header, and `group` its keys. The outcomes
/// are those of the card, and then of its formula alone.
pub fn held_out_outcomes(
    calibration: &Calibration,
    tables: &[PathBuf],
    group: &[&str],
    settings: &Settings,
) -> [Outcomes; 2] {
    let data = calibration.data;
    let texts: Vec<_> = tables.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let lines: Vec<Vec<_>> = texts.iter().map(|text| text.lines().filter(|line| !line.is_empty()).collect()).collect();
    let line_of = |run: usize| data.input_rows(run).first().map(|row| lines[row.table][row.row + 1]).unwrap();
    let key_columns: Vec<_> =
        group.iter().map(|key| lines[0][0].split(',').position(|name| name == *key).unwrap()).collect();
    let table_of = |runs: &[usize]| {
        let rows = runs.iter().map(|&run| line_of(run));
        let text: String = std::iter::once(lines[0][0]).chain(rows).map(|line| format!("{line}\n")).collect();
        Arc::new(Table::from_bytes("fold", text.into_bytes()).unwrap())
    };
    let mut all = [Outcomes::default(); 2];
    for held in &calibration.folds()[0] {
        let seen: Vec<_> = (0..data.times().len()).filter(|run| held.binary_search(run).is_err()).collect();
        let training = DataSet::from_tables("fold", &[table_of(&seen)], data.model(), data.manifest()).unwrap();
        let card = calibrate::fit(&training, settings, &()).unwrap().card;
        for (outcomes, card) in all.iter_mut().zip([&card, &card.without_correction()]) {
            let mut groups = BTreeMap::<Vec<&str>, Vec<(f64, f64)>>::new();
            for (&run, row) in held.iter().zip(card.predict(&table_of(held)).unwrap().rows()) {
                let (cells, time) = (line_of(run).split(',').collect::<Vec<_>>(), data.times()[run]);
                let key = key_columns.iter().map(|&column| cells[column]).collect();
                groups.entry(key).or_default().push((time, row.p_best.unwrap()));
                let [low, high] = row.interval.unwrap();
                outcomes.covered += f64::from((low..=high).contains(&time)) / data.times().len() as f64;
            }
            groups.values().filter(|rows| rows.len() > 1).for_each(|rows| add_group(&mut outcomes.bands, rows));
        }
    }
    all
}

/// `rows` holds each run's time and chance, fastest first.
fn add_group(bands: &mut [Band], rows: &[(f64, f64)]) {
    let winners = rows.iter().filter(|row| row.0 == rows[0].0).count();
    for (place, &(_, chance)) in rows.iter().enumerate() {
        let band = &mut bands[BANDS.partition_point(|&end| end < chance)];
        band.rows += 1;
        band.expected += chance;
        band.won += if place < winners { 1.0 / winners as f64 } else { 0.0 };
    }
}
