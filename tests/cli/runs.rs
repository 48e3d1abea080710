//! Tables to edit, and reading them through the library.

use std::io::Write;
use std::sync::Arc;

use calibrate::{Card, DataSet, Manifest, Model, Result, Settings, Table};

use crate::simple::{Noise, Simple};

pub const PLANS: &str = include_str!("../../measurements/ttsim-wormhole/plans.csv");

/// A model that reads one column, `x`, and is measured in `t`.
pub const LINE: &str = "name = 'line'\nmeasured = 't'\npredict = 'c * x'\n[coefficients]\nc = { prior = 1 }\n";

/// The cells of a table with no quotes, header first.
#[derive(Clone)]
pub struct Grid(pub Vec<Vec<String>>);

impl Grid {
    pub fn of(text: &str) -> Self {
        Self(text.lines().map(|line| line.split(',').map(str::to_owned).collect()).collect())
    }

    pub fn plans() -> Self {
        Self::of(PLANS)
    }

    pub fn column(&self, name: &str) -> usize {
        self.0[0].iter().position(|header| header == name).unwrap()
    }

    /// With one cell replaced; the header is line 1.
    pub fn with(mut self, line: usize, name: &str, cell: &str) -> Self {
        let column = self.column(name);
        self.0[line - 1][column] = cell.to_owned();
        self
    }

    /// With every cell of a column rewritten.
    pub fn map(mut self, name: &str, change: impl Fn(&str) -> String) -> Self {
        let column = self.column(name);
        self.0[1..].iter_mut().for_each(|row| row[column] = change(&row[column]));
        self
    }

    /// With every row changed, the header too, given its index.
    pub fn each(mut self, change: impl Fn(usize, &mut Vec<String>)) -> Self {
        self.0.iter_mut().enumerate().for_each(|(index, row)| change(index, row));
        self
    }

    pub fn joined(&self, separator: &str) -> String {
        self.0.iter().map(|row| row.join(separator) + "\n").collect()
    }

    pub fn csv(&self) -> String {
        self.joined(",")
    }
}

/// Reads a table for a built-in model's name or a model file's text.
pub fn read(model: &str, manifest: &str, table: impl AsRef<[u8]>) -> Result<DataSet> {
    let model = if model.contains('=') {
        Model::parse(model, "model.toml")
    } else {
        calibrate::internal::models::built_in(model)
    }?;
    let table = Arc::new(Table::from_bytes("runs.csv", table.as_ref().to_vec())?);
    DataSet::from_tables("runs", &[table], &model, &Manifest::parse(manifest)?)
}

/// The times of a table for [`LINE`], fastest first.
#[track_caller]
pub fn times(manifest: &str, table: impl AsRef<[u8]>) -> Vec<f64> {
    let mut times = read(LINE, manifest, table).unwrap().times().to_vec();
    times.sort_by(f64::total_cmp);
    times
}

#[track_caller]
pub fn refusal(model: &str, manifest: &str, table: impl AsRef<[u8]>) -> String {
    read(model, manifest, table).map(|data| data.times().to_vec()).unwrap_err().to_string()
}

/// A quick card from one start.
#[track_caller]
pub fn fitted(model: &str, manifest: &str, table: impl AsRef<[u8]>) -> Card {
    let mut settings = Settings::quick();
    settings.starts = 1;
    calibrate::fit(&read(model, manifest, table).unwrap(), &settings, &()).unwrap().card
}

pub fn values(card: &Card) -> Vec<f64> {
    card.coefficients.values().map(|estimate| estimate.value).collect()
}

pub fn json(card: &Card) -> serde_json::Value {
    serde_json::from_str(&card.to_json()).unwrap()
}

/// A card's prediction for each row of a table.
#[track_caller]
pub fn predicted(card: &Card, table: &str) -> Vec<f64> {
    let table = Arc::new(Table::from_bytes("rows.csv", table.into()).unwrap());
    card.predict(&table).unwrap().rows().iter().map(|row| row.predicted).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(2))).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A file of `tests/fixtures/formats`.
pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(crate::workdir::repo(&format!("tests/fixtures/formats/{name}"))).unwrap()
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    std::iter::once(0xfeff).chain(text.encode_utf16()).flat_map(bytes).collect()
}

/// A table of a model's runs with normal noise.
pub fn clean(model: &Simple, runs: usize, spread: f64) -> String {
    model.measure(runs, Noise::Normal(spread), &mut crate::generate::rng(1)).text
}

/// A table of [`Simple`]'s columns, with each row's time replaced by what `time` makes of its index and its cells.
pub fn retimed(table: &str, mut time: impl FnMut(usize, [f64; 4]) -> f64) -> String {
    let row = |(index, line): (usize, &str)| {
        let cells: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        format!("{},{},{},{:e}\n", cells[0], cells[1], cells[2], time(index, cells[..].try_into().unwrap()))
    };
    "problem,x,y,t\n".to_owned() + &table.lines().skip(1).enumerate().map(row).collect::<String>()
}
