//! Runs for unit tests, from a closed form.

use rand::Rng;

use crate::model::definition::Model;
use crate::read::dataset::DataSet;
use crate::read::manifest::Manifest;
use crate::runs::columns::Columns;
use crate::runs::fit_input::FitInput;
use crate::stats;

/// One run. Models read its columns as `g`, `x`, `y` and `t`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub group: usize,
    pub x: f64,
    pub y: f64,
    pub time: f64,
}

/// Groups of the given sizes, with `x` and `y` from 1 to 10, and times with log-normal `noise`.
pub(crate) fn runs(sizes: &[usize], noise: f64, time: impl Fn(f64, f64) -> f64) -> Vec<Run> {
    let mut rng = stats::rng(0, "test runs", 0);
    let groups = sizes.iter().enumerate().flat_map(|(group, &size)| std::iter::repeat_n(group, size));
    let run = |group| {
        let (x, y) = (rng.random_range(1.0..10.0), rng.random_range(1.0..10.0));
        Run { group, x, y, time: time(x, y) * libm::exp(noise * stats::normal(&mut rng)) }
    };
    groups.map(run).collect()
}

/// The runs of a model whose file is `predict` and then `rest`.
pub(crate) fn input(predict: &str, rest: &str, runs: &[Run]) -> FitInput {
    let model = Model::parse(&format!("name = 'test'\nmeasured = 't'\npredict = '{predict}'\n{rest}"), "test").unwrap();
    let column = |value: fn(&Run) -> f64| runs.iter().map(value).collect::<Vec<_>>();
    let named = [
        ("g", column(|run| run.group as f64)),
        ("x", column(|run| run.x)),
        ("y", column(|run| run.y)),
        ("t", column(|run| run.time)),
    ];
    let columns = named.into_iter().fold(Columns::new(), |columns, (name, values)| columns.with(name, values).unwrap());
    FitInput::clone(&DataSet::from_columns("test", columns, &model, &Manifest::default()).unwrap().input)
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found} is not within {tolerance} of {expected}");
}
