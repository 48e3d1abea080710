//! The outside check: cards are fitted to part of a data set's problems, and meet the rest.
//!
//! The problems are split here, by their sizes in the files, so nothing rests on the card's own folds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use calibrate::{DataSet, Manifest, Source, Table};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::folds::{cells, text_of};
use super::suite::Entry;

const PARTS: usize = 3;

/// Means over the parts, of what the cards claimed and of what they met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outside {
    pub claimed: f64,
    /// The high end of the claim's interval.
    pub claimed_at_most: f64,
    pub error: f64,
    /// The share of the rows that lay in their 95% intervals.
    pub covered: f64,
    /// Its standard error, with the rows of a problem as one cluster.
    pub covered_error: f64,
}

impl Outside {
    pub fn faults(&self) -> Vec<&'static str> {
        let rules = [
            (
                self.error > (1.5 * self.claimed).max(self.claimed_at_most),
                "its error on other problems is well over its claim",
            ),
            (self.covered + 2.0 * self.covered_error < 0.90, "its intervals are too narrow"),
            (self.covered - 2.0 * self.covered_error > 0.98, "its intervals are too wide"),
        ];
        rules.into_iter().filter(|&(is_broken, _)| is_broken).map(|(_, fault)| fault).collect()
    }
}

/// A table's header, and its lines with their problems.
struct Keyed {
    header: String,
    lines: Vec<(String, String)>,
}

impl Keyed {
    /// Where the entry's `size` reads no column, there is one problem, and each line is held out alone.
    fn read(entry: &Entry, path: &PathBuf) -> Self {
        let text = text_of(path);
        let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let header = lines.next().unwrap().to_owned();
        let sizes: Vec<_> = entry.size.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        let is_size: Vec<_> = cells(&header).iter().map(|name| sizes.contains(&name.as_str())).collect();
        assert_eq!(is_size.contains(&true), entry.size != "1", "{}", entry.name);
        let problem = |line: &str| match is_size.contains(&true) {
            true => cells(line)
                .into_iter()
                .zip(&is_size)
                .filter(|(_, is_size)| **is_size)
                .map(|(cell, _)| cell + " ")
                .collect(),
            false => line.to_owned(),
        };
        Self { lines: lines.map(|line| (problem(line), line.to_owned())).collect(), header }
    }

    /// The text of the lines whose problems are kept, and those problems.
    fn only(&self, keeps: impl Fn(&String) -> bool) -> (String, Vec<&String>) {
        let kept = self.lines.iter().filter(|(problem, _)| keeps(problem));
        let text = kept.clone().fold(format!("{}\n", self.header), |text, (_, line)| text + line + "\n");
        (text, kept.map(|(problem, _)| problem).collect())
    }
}

/// `None` if the entry is in the corpus, and there is none.
pub fn check(entry: &Entry, seed: u64) -> Option<Outside> {
    let (source, flags) = entry.source()?;
    let tables: Vec<_> = source.tables.iter().map(|path| Keyed::read(entry, path)).collect();
    let problems: BTreeSet<_> = tables.iter().flat_map(|table| &table.lines).map(|(problem, _)| problem).collect();
    let mut problems = Vec::from_iter(problems);
    problems.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(seed));
    let part_of: HashMap<_, _> = problems.into_iter().zip((0..PARTS).cycle()).collect();

    // For each problem: its runs, those in their intervals, and the sum of their errors.
    let (mut outside, mut by_problem) = (Outside::default(), BTreeMap::<&String, [f64; 3]>::new());
    for part in 0..PARTS {
        let data = load(&source, &flags, tables.iter().map(|table| table.only(|problem| part_of[problem] != part).0));
        let mut settings = data.manifest().fit.settings();
        (settings.seed, settings.splits, settings.resamples) = (seed, 1, 20);
        let card = calibrate::fit(&data, &settings, &()).unwrap().card;
        let claim = card.metrics.held_out.as_ref().unwrap();
        outside.claimed += claim.scores.mape.unwrap() / PARTS as f64;
        outside.claimed_at_most += claim.intervals["mape"][1] / PARTS as f64;
        for (text, problems) in tables.iter().map(|table| table.only(|problem| part_of[problem] == part)) {
            let table = Arc::new(Table::from_bytes("unseen", text.into_bytes()).unwrap());
            let unseen = card.runs_of("unseen", std::slice::from_ref(&table), None, &Manifest::default()).unwrap();
            let predictions = card.predict(&table).unwrap();
            let by_row: HashMap<_, _> = predictions.input_rows().into_iter().zip(predictions.rows()).collect();
            for (run, &time) in unseen.times().iter().enumerate() {
                let row = unseen.input_rows(run)[0];
                let (sums, [low, high]) =
                    (by_problem.entry(problems[row.row]).or_default(), by_row[&row].interval.unwrap());
                let error = (by_row[&row].predicted / time - 1.0).abs();
                *sums = [sums[0] + 1.0, sums[1] + f64::from((low..=high).contains(&time)), sums[2] + error];
            }
        }
    }
    let [runs, inside, errors] = [0, 1, 2].map(|at| by_problem.values().map(|sums| sums[at]).sum::<f64>());
    let (covered, clusters) = (inside / runs, by_problem.len() as f64);
    let squares: f64 = by_problem.values().map(|[runs, inside, _]| (inside - covered * runs).powi(2)).sum();
    // Where few rows miss, the misses cannot show their own spread. Independent rows give the least.
    let covered_error = ((squares * clusters / (clusters - 1.0)).sqrt() / runs).max((0.95 * 0.05 / runs).sqrt());
    Some(Outside { error: errors / runs, covered, covered_error, ..outside })
}

/// The source's data set, with these texts for its tables.
fn load(source: &Source, flags: &Manifest, texts: impl Iterator<Item = String>) -> DataSet {
    let (folder, mut source) = (tempfile::tempdir().unwrap(), source.clone());
    for (index, (path, text)) in source.tables.iter_mut().zip(texts).enumerate() {
        *path = folder.path().join(format!("{index}.csv"));
        std::fs::write(path, text).unwrap();
    }
    source.load(flags).unwrap().swap_remove(0).unwrap()
}
