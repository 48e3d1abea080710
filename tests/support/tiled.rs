//! Generated runs of a chip with effects that its model lacks.
#![allow(dead_code, reason = "each test and benchmark uses a part")]

use rand::Rng;

use super::generate::{log_uniform, noise};

/// It knows neither that large operands spill, nor that kernels differ.
pub const MODEL: &str = "name = 'tiled'\nmeasured = 'us'\ngroup = ['m', 'n']\npredict = 'launch + work + edges'\n\
    [coefficients]\nlaunch.prior = 10\nc_work.prior = 1e-3\nc_edge.prior = 1e-2\n\
    [terms]\nwork = 'c_work * m * n'\nedges = 'c_edge * m * n / tile'\n";
pub const HEADER: &str = "m,n,tile,kernel";
/// Each kernel, and its factor on the time.
pub const KERNELS: [(&str, f64); 3] = [("plain", 1.0), ("fused", 0.7), ("strided", 1.3)];

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub m: f64,
    pub n: f64,
    pub tile: f64,
    /// Its position in [`KERNELS`].
    pub kernel: usize,
}

impl Run {
    pub fn formula(&self) -> f64 {
        8.0 + self.m * self.n * (2e-3 + 1e-2 / self.tile)
    }

    pub fn time(&self) -> f64 {
        self.formula() * KERNELS[self.kernel].1 * if self.m * self.tile > 16_000.0 { 1.6 } else { 1.0 }
    }

    pub fn cells(&self) -> String {
        format!("{},{},{},{}", self.m, self.n, self.tile, KERNELS[self.kernel].0)
    }
}

/// Four tiles for each problem, each with a kernel drawn at random.
pub fn runs(problems: usize, rng: &mut impl Rng) -> Vec<Run> {
    let mut of_problem = |_| {
        let [m, n] = [(); 2].map(|()| log_uniform(rng, 64.0, 2048.0).round());
        [8.0, 16.0, 32.0, 64.0].map(|tile| Run { m, n, tile, kernel: rng.random_range(0..KERNELS.len()) })
    };
    (0..problems).flat_map(&mut of_problem).collect()
}

/// The runs as CSV, each with its `time` and 2% of noise.
pub fn table(runs: &[Run], time: fn(&Run) -> f64, rng: &mut impl Rng) -> String {
    let row = |run: &Run| format!("{},{}\n", run.cells(), time(run) * noise(rng, 0.02));
    format!("{HEADER},us\n{}", runs.iter().map(row).collect::<String>())
}
