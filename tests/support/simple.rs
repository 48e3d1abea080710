//! Two small models, with runs generated from their known constants.
#![allow(dead_code, reason = "each test and benchmark uses a part")]

use std::sync::Arc;

use calibrate::{Card, DataSet, Manifest, Model, Settings, Table};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::generate::{log_uniform, noise};

/// What a run's true time is multiplied by.
#[derive(Clone, Copy, Debug)]
pub enum Noise {
    /// A normal log error of this spread.
    Normal(f64),
    /// Student's t with three degrees of freedom, times this.
    HeavyTailed(f64),
    /// A normal log error, and for a `share` of the runs a further `factor`.
    Stragglers { spread: f64, share: f64, factor: f64 },
}

impl Noise {
    pub fn draw(self, rng: &mut impl Rng) -> f64 {
        match self {
            Self::Normal(spread) => noise(rng, spread),
            Self::HeavyTailed(scale) => {
                let squares: f64 = (0..3).map(|_| noise(rng, 1.0).ln().powi(2)).sum();
                noise(rng, scale / (squares / 3.0).sqrt())
            }
            Self::Stragglers { spread, share, factor } => {
                noise(rng, spread) * if rng.random_bool(share) { factor } else { 1.0 }
            }
        }
    }
}

pub struct Simple {
    /// The model file, without its coefficients.
    head: &'static str,
    pub truth: &'static [(&'static str, f64)],
    /// A group's runs, as `x`, `y` and the true time.
    group: fn(&mut ChaCha8Rng) -> Vec<[f64; 3]>,
}

/// Groups of four tilings of a matrix product, with `x` operations and `y` bytes.
pub const ROOFLINE: Simple = Simple {
    head: "group = ['problem']\npredict = 'launch + max(x / flops, y / bandwidth)'",
    truth: &[("launch", 8e-6), ("flops", 2e13), ("bandwidth", 3e11)],
    group: |rng| {
        let [m, n, k] = [(); 3].map(|()| log_uniform(rng, 128.0, 4096.0));
        let operations = 2.0 * m * n * k;
        let bytes = [(); 4].map(|()| 2.0 * (m * k + k * n + m * n) * log_uniform(rng, 1.0, 8.0));
        bytes.map(|bytes| [operations, bytes, 8e-6 + (operations / 2e13).max(bytes / 3e11)]).into()
    },
};

/// Single runs along a line.
pub const LINE: Simple = Simple {
    head: "predict = 'latency + cost * x'",
    truth: &[("latency", 3.0), ("cost", 0.02)],
    group: |rng| {
        let x = log_uniform(rng, 10.0, 10_000.0);
        vec![[x, 0.0, 3.0 + 0.02 * x]]
    },
};

/// Generated runs, as a table and as their times in its order.
pub struct Measured {
    pub table: Arc<Table>,
    /// The table as CSV.
    pub text: String,
    pub times: Vec<f64>,
}

impl Simple {
    pub fn measure(&self, runs: usize, noise: Noise, rng: &mut ChaCha8Rng) -> Measured {
        self.measure_with(runs, 1, rng, |[.., time], rng| time * noise.draw(rng))
    }

    /// Each run is measured `repeats` times by `clock`, which is given its `x`, `y` and true time.
    pub fn measure_with(
        &self,
        runs: usize,
        repeats: usize,
        rng: &mut ChaCha8Rng,
        clock: impl Fn([f64; 3], &mut ChaCha8Rng) -> f64,
    ) -> Measured {
        let (mut text, mut times) = ("problem,x,y,t\n".to_owned(), Vec::new());
        while times.len() < runs * repeats {
            let problem = times.len() / repeats;
            for run @ [x, y, _] in (self.group)(rng).into_iter().take(runs - problem) {
                for _ in 0..repeats {
                    let time = clock(run, rng);
                    text += &format!("{problem},{x},{y},{time:e}\n");
                    times.push(time);
                }
            }
        }
        Measured { table: Arc::new(Table::from_bytes("runs", text.clone().into_bytes()).unwrap()), text, times }
    }

    /// The model file, with priors that are the truth times `offsets`.
    pub fn file(&self, offsets: &[f64]) -> String {
        let prior = |((name, truth), offset): (&(&str, f64), &f64)| format!("{name}.prior = {:e}\n", truth * offset);
        let priors: String = self.truth.iter().zip(offsets).map(prior).collect();
        format!("name = 'simple'\nmeasured = 't'\n{}\n[coefficients]\n{priors}", self.head)
    }

    pub fn data(&self, runs: &Measured, offsets: &[f64]) -> DataSet {
        let model = Model::parse(&self.file(offsets), "simple").unwrap();
        DataSet::from_tables("runs", std::slice::from_ref(&runs.table), &model, &Manifest::default()).unwrap()
    }

    /// The card from priors that are the truth times `offsets`.
    pub fn fit(&self, runs: &Measured, offsets: &[f64], settings: &Settings) -> Card {
        calibrate::fit(&self.data(runs, offsets), settings, &()).unwrap().card
    }

    /// Priors as a user would guess them, within three times the truth.
    pub fn fair_offsets(&self, rng: &mut impl Rng) -> Vec<f64> {
        self.truth.iter().map(|_| log_uniform(rng, 1.0 / 3.0, 3.0)).collect()
    }
}

/// `count` factors for priors, of which one or all are off by 1e3 to 1e9 either way.
pub fn wrong_offsets(count: usize, all: bool, rng: &mut impl Rng) -> Vec<f64> {
    let chosen = rng.random_range(0..count);
    let mut wrong = || log_uniform(rng, 1e3, 1e9).powi(if rng.random() { 1 } else { -1 });
    (0..count).map(|index| if all || index == chosen { wrong() } else { 1.0 }).collect()
}
