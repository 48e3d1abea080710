//! Whole cards made from the folds of a validation, to be asked about the runs that each never saw.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use calibrate::{Calibration, Card, DataSet, Settings, Table};

/// A data set's runs as the lines of its CSV files, which share a header and have one run a line.
pub struct Lines<'d> {
    pub data: &'d DataSet,
    header: String,
    /// By run.
    lines: Vec<String>,
}

pub fn text_of(path: &PathBuf) -> String {
    let (mut text, mut file) = (String::new(), std::fs::File::open(path).unwrap());
    match path.extension().is_some_and(|ending| ending == "gz") {
        true => flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap(),
        false => file.read_to_string(&mut text).unwrap(),
    };
    text
}

/// The cheapest fit that has the folds of a first split.
#[allow(dead_code, reason = "the benchmarks keep the whole fit")]
pub fn only_for_folds(data: &DataSet) -> Calibration {
    let mut settings = data.manifest().fit.settings();
    (settings.correct, settings.starts, settings.splits, settings.resamples) = (false, 1, 1, 0);
    calibrate::fit(data, &settings, &()).unwrap()
}

pub fn cells(line: &str) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
    reader.deserialize().next().unwrap().unwrap()
}

impl<'d> Lines<'d> {
    pub fn read(data: &'d DataSet, tables: &[PathBuf]) -> Self {
        Self::of_texts(data, &tables.iter().map(text_of).collect::<Vec<_>>())
    }

    pub fn of_texts(data: &'d DataSet, texts: &[String]) -> Self {
        let all: Vec<Vec<_>> =
            texts.iter().map(|text| text.lines().filter(|line| !line.is_empty()).collect()).collect();
        let line = |run: usize| data.input_rows(run).first().map(|row| all[row.table][row.row + 1].to_owned()).unwrap();
        Self { data, header: all[0][0].to_owned(), lines: (0..data.times().len()).map(line).collect() }
    }

    /// A run's cells in some columns.
    pub fn key(&self, run: usize, columns: &[&str]) -> Vec<String> {
        let (names, own) = (cells(&self.header), cells(&self.lines[run]));
        columns.iter().map(|column| own[names.iter().position(|name| name == column).unwrap()].clone()).collect()
    }

    pub fn table(&self, runs: &[usize]) -> Arc<Table> {
        table_of(self.header.clone(), runs.iter().map(|&run| self.lines[run].clone()))
    }

    /// The same with a first column, `count`.
    pub fn counted_table(&self, runs: &[(usize, f64)]) -> Arc<Table> {
        let rows = runs.iter().map(|&(run, count)| format!("{count},{}", self.lines[run]));
        table_of(format!("count,{}", self.header), rows)
    }

    /// The card of all the runs but those that are `held`.
    pub fn card_without(&self, held: &[usize], settings: &Settings) -> Card {
        let seen: Vec<_> = (0..self.lines.len()).filter(|run| held.binary_search(run).is_err()).collect();
        let training = DataSet::from_tables("fold", &[self.table(&seen)], self.data.model(), self.data.manifest());
        calibrate::fit(&training.unwrap(), settings, &()).unwrap().card
    }
}

fn table_of(header: String, rows: impl Iterator<Item = String>) -> Arc<Table> {
    let text: String = std::iter::once(header).chain(rows).map(|line| line + "\n").collect();
    Arc::new(Table::from_bytes("fold", text.into_bytes()).unwrap())
}
