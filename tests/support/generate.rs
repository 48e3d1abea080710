//! Generated runs with known constants, for tests and benchmarks. The times come from the formula
//! written out here, not from the engine.
#![allow(dead_code, reason = "each test and benchmark uses a part")]

use calibrate::{Card, Columns, DataSet, Fidelity, Manifest, Model, PlanQuantities, Settings};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The model file that has the same formula. Unlike `plan`, it takes a plan's quantities to be independent of each other.
pub const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/measurements/ttsim-wormhole/model.toml");

pub fn model() -> Model {
    Model::load(MODEL).unwrap()
}

/// Runs of [`MODEL`].
pub fn data_set(runs: &[(PlanQuantities, f64)], manifest: &Manifest) -> DataSet {
    let times: Vec<_> = runs.iter().map(|run| run.1).collect();
    let columns = Columns::from_rows(runs.iter().map(|run| &run.0)).unwrap().with("cycles", times).unwrap();
    DataSet::from_columns("generated", columns, &model(), manifest).unwrap()
}

pub fn fit(runs: &[(PlanQuantities, f64)], settings: &Settings) -> Card {
    calibrate::fit(&data_set(runs, &Manifest::default()), settings, &()).unwrap().card
}

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A factor whose logarithm is normal with standard deviation `spread`.
pub fn noise(rng: &mut impl Rng, spread: f64) -> f64 {
    let radius = (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt();
    (spread * radius * (std::f64::consts::TAU * rng.random::<f64>()).cos()).exp()
}

pub fn log_uniform(rng: &mut impl Rng, least: f64, most: f64) -> f64 {
    least * (most / least).powf(rng.random())
}

macro_rules! constants {
    ($($name:ident = $prior:expr),* ; $($bounded:ident = $start:literal in $range:expr),*) => {
        /// The constants of [`MODEL`].
        #[derive(Clone, Copy, Debug)]
        pub struct PlanConstants {
            $(pub $name: f64,)*
            $(pub $bounded: f64,)*
        }

        impl PlanConstants {
            pub const PRIORS: Self = Self { $($name: $prior,)* $($bounded: $start,)* };

            /// Up to ten times either side of the priors, with `c_mac` within the published peak.
            pub fn draw(rng: &mut impl Rng) -> Self {
                let drawn = Self { $($name: $prior * log_uniform(rng, 0.1, 10.0),)* $($bounded: rng.random_range($range),)* };
                Self { c_mac: log_uniform(rng, 64.0, 640.0), ..drawn }
            }

            pub fn named(&self) -> Vec<(&'static str, f64)> {
                vec![$((stringify!($name), self.$name),)* $((stringify!($bounded), self.$bounded),)*]
            }

            /// The constants that `value` gives by name.
            pub fn from_names(value: impl Fn(&str) -> f64) -> Self {
                Self { $($name: value(stringify!($name)),)* $($bounded: value(stringify!($bounded)),)* }
            }
        }
    };
}

constants! {
    c_kernel = 1250.0, c_sem_setup = 50.0, c_site_setup = 1.0, c_mac = 6.5, c_acq = 20.0, c_reload = 8.0, c_pack = 1.0,
    c_drain = 30.0, c_dram_tile = 18.0, c_dram_shared = 0.05, c_cb = 1.5, c_mcast_block = 310.0, c_noc_tile = 2.5,
    c_launch = 100.0, c_result_tile = 0.1, f_fill = 1.0, f_drain = 1.0;
    f_hifi3 = 0.8 in 0.75..1.0, f_hifi2 = 0.6 in 0.5..1.0, f_lofi = 0.4 in 0.25..1.0, f_fp32 = 1.1 in 1.0..4.0,
    pack_overlap = 1.0 in 0.0..1.0, engine_balance = 1.0 in 0.0..1.0
}

impl PlanConstants {
    #[inline]
    pub fn cycles(&self, plan: &PlanQuantities) -> f64 {
        let overlap = |a: f64, b: f64, hidden: f64| a.max(b) + (1.0 - hidden) * a.min(b);
        let by_fidelity = [self.f_lofi, self.f_hifi2, self.f_hifi3, 1.0, self.f_lofi][plan.fidelity as usize];
        let mac = self.c_mac * by_fidelity * if plan.fp32_acc { self.f_fp32 } else { 1.0 };
        let pack = plan.pack_tiles as f64 * self.c_pack + plan.acquires as f64 * self.c_acq;
        let compute =
            overlap(plan.tile_macs as f64 * mac, pack, if plan.pack_overlaps { self.pack_overlap } else { 0.0 })
                + plan.fill_macs as f64 * mac
                + plan.reload_tiles as f64 * self.c_reload
                + plan.drains as f64 * self.c_drain;
        let engine0 = plan.dram_tiles_engine.0 as f64 * self.c_dram_tile
            + plan.dram_tiles_all as f64 * self.c_dram_shared
            + plan.cb_handoffs as f64 * self.c_cb;
        let movement = overlap(engine0, plan.dram_tiles_engine.1 as f64 * self.c_dram_tile, self.engine_balance);
        let sync = plan.mcast_blocks as f64 * self.c_mcast_block + plan.mcast_tiles as f64 * self.c_noc_tile;
        let setup = plan.kernel_classes as f64 * self.c_kernel
            + plan.n_sems as f64 * self.c_sem_setup
            + plan.sites_used as f64 * self.c_site_setup;
        let host = self.c_launch + (plan.problem.0 * plan.problem.1) as f64 * self.c_result_tile;
        let fill = plan.fill_tiles_engine.0.max(plan.fill_tiles_engine.1) as f64 * self.c_dram_tile * self.f_fill;
        let drain = plan.drain_tiles as f64 * self.c_dram_tile * self.f_drain;
        host + setup + fill + compute.max(movement).max(sync) + drain
    }

    /// The plans with their times, each off by a normal log error of `spread`.
    pub fn measure(&self, plans: &[PlanQuantities], spread: f64, rng: &mut impl Rng) -> Vec<(PlanQuantities, f64)> {
        plans.iter().map(|plan| (*plan, self.cycles(plan) * noise(rng, spread))).collect()
    }
}

/// `groups` problems of `size` alternatives, whose quantities vary so widely and so independently
/// that each term is sometimes the bottleneck.
pub fn plans(groups: usize, size: usize, rng: &mut impl Rng) -> Vec<PlanQuantities> {
    let mut plans = Vec::with_capacity(groups * size);
    for group in 0..groups {
        let mut side = || log_uniform(rng, 2.0, 200.0) as usize;
        let problem = (side(), side(), group + 1);
        let (fidelity, fp32_acc) = (*Fidelity::ALL.choose(rng).unwrap(), rng.random_bool(0.3));
        let scale = log_uniform(rng, 1e-3, 1.0);
        for _ in 0..size {
            let mut count = |most: f64| (most * scale * log_uniform(rng, 0.01, 1.0)).ceil() as u64;
            let counts = PlanQuantities {
                tile_macs: count(200_000.0),
                acquires: count(100_000.0),
                reload_tiles: count(100_000.0),
                dram_tiles_engine: (count(400_000.0), count(400_000.0)),
                pack_tiles: count(400_000.0),
                fill_macs: count(5_000.0),
                drains: count(20_000.0),
                dram_tiles_all: count(2e7),
                cb_handoffs: count(400_000.0),
                mcast_blocks: count(30_000.0),
                mcast_tiles: count(1e6),
                fill_tiles_engine: (count(10_000.0), count(10_000.0)),
                drain_tiles: count(10_000.0),
                iterations: count(1_000.0),
                ..PlanQuantities::default()
            };
            let multicasts = u64::from(rng.random_bool(0.6));
            plans.push(PlanQuantities {
                problem,
                fidelity,
                fp32_acc,
                sites_used: rng.random_range(1..=64),
                kernel_classes: rng.random_range(1..=6),
                n_sems: rng.random_range(0..=8),
                pack_overlaps: rng.random(),
                mcast_blocks: counts.mcast_blocks * multicasts,
                mcast_tiles: counts.mcast_tiles * multicasts,
                dram_tiles_site: counts.dram_tiles_engine.0 + counts.dram_tiles_engine.1,
                fill_tiles: counts.fill_tiles_engine.0 + counts.fill_tiles_engine.1,
                ..counts
            });
        }
    }
    plans
}

/// Runs as the text of a CSV file.
pub fn csv<R: calibrate::Row>(runs: &[(R, f64)]) -> String {
    let mut text = Vec::new();
    calibrate::write_csv(&mut text, runs).unwrap();
    String::from_utf8(text).unwrap()
}
