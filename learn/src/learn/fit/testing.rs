//! Runs from a closed form, for the unit tests of this crate and of `calibrate`.

use std::sync::Arc;

use rand::Rng;

use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::runs::array::Cell;
use crate::runs::chunk::Chunk;
use crate::runs::fit_input::FitInput;
use crate::runs::labels::{KeyReader, RowNames};
use crate::runs::origin::{Origin, Repeat};
use crate::runs::run_set::RunSet;
use crate::stats;

/// One run. Models read its columns as `g`, `x`, `y` and `t`.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub group: usize,
    pub x: f64,
    pub y: f64,
    pub time: f64,
}

/// Groups of the given sizes, with `x` and `y` from 1 to 10, and times with log-normal `noise`.
pub fn runs(sizes: &[usize], noise: f64, time: impl Fn(f64, f64) -> f64) -> Vec<Run> {
    let mut rng = stats::rng(0, "test runs", 0);
    let groups = sizes.iter().enumerate().flat_map(|(group, &size)| std::iter::repeat_n(group, size));
    let run = |group| {
        let (x, y) = (rng.random_range(1.0..10.0), rng.random_range(1.0..10.0));
        Run { group, x, y, time: time(x, y) * libm::exp(noise * stats::normal(&mut rng)) }
    };
    groups.map(run).collect()
}

/// The runs of a model whose file is `predict` and then `rest`.
pub fn input(predict: &str, rest: &str, runs: &[Run]) -> FitInput {
    let model = Model::parse(&format!("name = 'test'\nmeasured = 't'\npredict = '{predict}'\n{rest}"), "test").unwrap();
    let mut chunk = Chunk::default();
    for (position, run) in (0..).zip(runs) {
        for (index, column) in model.columns.iter().enumerate() {
            let value = match &*column.name {
                "x" => run.x,
                "y" => run.y,
                _ => run.group as f64,
            };
            let is_label = matches!(column.kind, ColumnKind::Key | ColumnKind::Text { .. });
            chunk.values.push(if is_label { chunk.spellings.hash(Cell::Number(value), Some(index)) } else { value });
        }
        chunk.rows.push(Repeat { time: run.time, origin: Origin { table: 0, position, block: 0 } });
    }
    let runs = RunSet::merge(&model, &[chunk], 1.0, Arc::new(Numbered)).unwrap();
    FitInput::new(model, runs, &Default::default(), &Default::default()).unwrap()
}

#[derive(Debug)]
struct Numbered;

impl RowNames for Numbered {
    fn place(&self, origin: Origin) -> String {
        format!("row {}", origin.position)
    }

    fn key_reader(&self) -> KeyReader<'_> {
        Box::new(|origin, _| origin.position.to_string())
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not within {tolerance} of {expected}");
}
