//! Cost models of ten constants, each as code and as a formula, with simulated runs.

#![allow(dead_code)]

use std::sync::atomic::{AtomicUsize, Ordering};

use calibrate::external::{self, Rows, Values};
use calibrate::{Card, Columns, DataSet, Manifest, Model, Settings};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const COLUMNS: [&str; 6] = ["tiles", "blocks", "read", "written", "passes", "cores"];

pub struct CostModel {
    pub name: &'static str,
    /// Each constant's name, its true value, and its upper bound.
    pub constants: [(&'static str, f64, f64); 10],
    pub formula: &'static str,
    pub code: fn([f64; 10], [f64; 6]) -> f64,
}

const ANY: f64 = f64::INFINITY;

pub const MODELS: [CostModel; 4] = [
    CostModel {
        name: "A sum of costs and rates",
        constants: [
            ("a", 910.0, ANY),
            ("b", 3.1, ANY),
            ("c", 57.0, ANY),
            ("d", 23.0, ANY),
            ("e", 11.0, ANY),
            ("f", 2.3, ANY),
            ("g", 41.0, ANY),
            ("h", 0.37, ANY),
            ("i", 170.0, ANY),
            ("j", 8.3, ANY),
        ],
        formula: "a + b * tiles + c * blocks + read / d + written / e + f * tiles * passes + g * cores + h * read / cores \
                  + i * passes + j * blocks * passes",
        code: |[a, b, c, d, e, f, g, h, i, j], [tiles, blocks, read, written, passes, cores]| {
            a + b * tiles
                + c * blocks
                + read / d
                + written / e
                + f * tiles * passes
                + g * cores
                + h * read / cores
                + i * passes
                + j * blocks * passes
        },
    },
    CostModel {
        name: "A roofline with overheads",
        constants: [
            ("a", 910.0, ANY),
            ("b", 0.11, ANY),
            ("c", 57.0, ANY),
            ("d", 9.3, ANY),
            ("e", 4.1, ANY),
            ("f", 2.3, ANY),
            ("g", 41.0, ANY),
            ("h", 37.0, ANY),
            ("i", 170.0, ANY),
            ("j", 8.3, ANY),
        ],
        formula: "a + max(tiles * passes / b + c * blocks, read / d + written / e + h * blocks) + f * tiles + g * cores \
                  + i * passes + j * blocks * passes",
        code: |[a, b, c, d, e, f, g, h, i, j], [tiles, blocks, read, written, passes, cores]| {
            a + (tiles * passes / b + c * blocks).max(read / d + written / e + h * blocks)
                + f * tiles
                + g * cores
                + i * passes
                + j * blocks * passes
        },
    },
    CostModel {
        name: "The slowest of four stages",
        constants: [
            ("a", 910.0, ANY),
            ("b", 9.1, ANY),
            ("c", 57.0, ANY),
            ("d", 7.3, ANY),
            ("e", 2.1, ANY),
            ("f", 17.0, ANY),
            ("g", 41.0, ANY),
            ("h", 37.0, ANY),
            ("i", 130.0, ANY),
            ("j", 23.0, ANY),
        ],
        formula: "a + g * cores + j * blocks + max(b * tiles * passes + c * blocks, read / d + h * blocks, written / e, \
                  f * tiles + i * blocks)",
        code: |[a, b, c, d, e, f, g, h, i, j], [tiles, blocks, read, written, passes, cores]| {
            let stages = [b * tiles * passes + c * blocks, read / d + h * blocks, written / e, f * tiles + i * blocks];
            a + g * cores + j * blocks + stages.into_iter().fold(0.0, f64::max)
        },
    },
    CostModel {
        name: "Overlap, an efficiency and a power",
        constants: [
            ("a", 910.0, ANY),
            ("b", 9.1, ANY),
            ("c", 57.0, ANY),
            ("d", 0.62, 1.0),
            ("e", 4.1, ANY),
            ("f", 0.7, 1.0),
            ("g", 41.0, ANY),
            ("h", 37.0, ANY),
            ("i", 0.45, 1.0),
            ("j", 1.6, ANY),
        ],
        formula: "a + g * cores + overlap(b * tiles * passes + c * blocks, read / (16 * d) + written / e + h * blocks ^ (1 + i), f) \
                  + j * b * tiles / blocks",
        code: |[a, b, c, d, e, f, g, h, i, j], [tiles, blocks, read, written, passes, cores]| {
            let (math, memory) =
                (b * tiles * passes + c * blocks, read / (16.0 * d) + written / e + h * blocks.powf(1.0 + i));
            a + g * cores + math.max(memory) + (1.0 - f) * math.min(memory) + j * b * tiles / blocks
        },
    },
];

/// Runs of a cost model, and priors for it.
pub struct Case<'m> {
    pub model: &'m CostModel,
    pub priors: [f64; 10],
    pub rows: Vec<[f64; 6]>,
    pub times: Vec<f64>,
}

impl<'m> Case<'m> {
    /// 30 problems of 6 plans each. Each prior is off by a factor within `off`, and each time by a log error of about `noise`.
    pub fn new(model: &'m CostModel, off: [f64; 2], noise: f64, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut between = |low: f64, high: f64| low * (high / low).powf(rng.random());
        let priors = model.constants.map(|(_, truth, max)| {
            let factor = between(off[0], off[1]);
            if between(0.5, 2.0) > 1.0 { (truth * factor).min(0.95 * max) } else { truth / factor }
        });
        let mut rows = Vec::new();
        for _ in 0..30 {
            let (tiles, written) = (between(8.0, 2000.0).round(), between(500.0, 40_000.0).round());
            let plan = |_| {
                let [blocks, read, passes, cores] = [(1.0, 64.0), (2000.0, 200_000.0), (0.7, 4.4), (1.0, 64.0)]
                    .map(|(low, high)| between(low, high).round());
                [tiles, blocks, read, written, passes, cores]
            };
            rows.extend([0; 6].map(plan));
        }
        let mut normal =
            || (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt() * (std::f64::consts::TAU * rng.random::<f64>()).cos();
        let truth = model.constants.map(|(_, truth, _)| truth);
        let times = rows.iter().map(|&row| (model.code)(truth, row) * (noise * normal()).exp()).collect();
        Self { model, priors, rows, times }
    }

    fn data(&self, predict: &str) -> DataSet {
        let declared = |(&(name, _, max), prior)| format!("{name} = {{ prior = {prior:e}, max = {max:e} }}\n");
        let coefficients: String = self.model.constants.iter().zip(self.priors).map(declared).collect();
        let text = format!(
            "name = 'm'\nmeasured = 'cycles'\ngroup = ['tiles', 'written']\n{predict}\n[coefficients]\n{coefficients}"
        );
        let mut columns = Columns::new().with("cycles", self.times.clone()).unwrap();
        for (at, name) in COLUMNS.into_iter().enumerate() {
            columns = columns.with(name, Vec::from_iter(self.rows.iter().map(|row| row[at]))).unwrap();
        }
        DataSet::from_columns("runs", columns, &Model::parse(&text, "m").unwrap(), &Manifest::default()).unwrap()
    }

    /// The card of the code, and the calls that it took.
    pub fn fit_code(&self, settings: &Settings) -> (Card, usize) {
        let calls = AtomicUsize::new(0);
        let code = |rows: &Rows, values: &Values| {
            calls.fetch_add(1, Ordering::Relaxed);
            let (columns, values) =
                (COLUMNS.map(|name| rows.numbers(name).unwrap()), std::array::from_fn(|at| values[at]));
            let time = |row: usize| (self.model.code)(values, columns.each_ref().map(|column| column[row]));
            Ok((0..columns[0].len()).map(time).collect())
        };
        (external::fit(&self.data(""), &code, 1, settings, &()).unwrap().card, calls.into_inner())
    }

    pub fn fit_formula(&self, settings: &Settings) -> Card {
        calibrate::fit(&self.data(&format!("predict = '{}'", self.model.formula)), settings, &()).unwrap().card
    }

    /// The largest relative error of a card's constants.
    pub fn worst_error(&self, card: &Card) -> f64 {
        let error = |&(name, truth, _): &(&str, f64, f64)| (card.coefficients[name].value / truth - 1.0).abs();
        self.model.constants.iter().map(error).fold(0.0, f64::max)
    }
}
