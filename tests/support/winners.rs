//! Whether `p_best` and intervals are probabilities: how often the rows of unseen groups win, and lie in their intervals.
#![allow(dead_code, reason = "the test and the benchmark each use a part")]

use std::collections::BTreeMap;
use std::path::PathBuf;

use calibrate::{Calibration, Settings};

use super::folds::Lines;
use super::totals::Totals;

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
    pub totals: Totals,
}

impl Outcomes {
    pub fn are_as_promised(&self) -> bool {
        // Networks share their layers, so their share is less exact than that of the rows.
        let totals_hold = [self.totals.random, self.totals.alike].iter().all(|networks| networks.share() >= 0.9);
        self.bands.iter().all(Band::is_calibrated) && self.covered > 0.92 && totals_hold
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
    let data = &calibration.data;
    let (lines, mut all) = (Lines::read(data, tables), [Outcomes::default(); 2]);
    for held in &calibration.folds()[0] {
        let card = lines.card_without(held, settings);
        for (outcomes, card) in all.iter_mut().zip([&card, &card.without_correction()]) {
            let mut groups = BTreeMap::<_, Vec<(f64, f64)>>::new();
            for (&run, row) in held.iter().zip(card.predict(&lines.table(held)).unwrap().rows()) {
                let time = data.times()[run];
                groups.entry(lines.key(run, group)).or_default().push((time, row.p_best.unwrap()));
                let [low, high] = row.interval.unwrap();
                outcomes.covered += f64::from((low..=high).contains(&time)) / data.times().len() as f64;
            }
            groups.values().filter(|rows| rows.len() > 1).for_each(|rows| add_group(&mut outcomes.bands, rows));
            outcomes.totals.add_fold(card, &lines, held, group);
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
