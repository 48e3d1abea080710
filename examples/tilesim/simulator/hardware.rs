//! The simulated chip's constants. `hardware.toml` says what each one means.

use std::collections::BTreeMap;

use calibrate::Fidelity;
use serde::Deserialize;

pub const TILE_BYTES: f64 = 2048.0;
/// The operations of one pass of a tile's matmul: 2 * 32³.
const PASS_OPERATIONS: f64 = 65536.0;
/// Every core is simulated, so a larger chip would take too long.
const MOST_CORES: usize = 1024;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardware {
    pub rows: usize,
    pub columns: usize,
    pub clock_hz: f64,
    pub memory_tiles: usize,
    pub input_buffers: usize,
    pub launch: Launch,
    pub dram: Dram,
    pub streams: Streams,
    pub engines: Engines,
    pub multicast: Multicast,
    pub matrix_rates: BTreeMap<Fidelity, f64>,
    pub compute: Compute,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    pub program: f64,
    pub kernel: f64,
    pub semaphore: f64,
    pub core: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dram {
    pub peak_bytes_per_s: f64,
    pub latency: f64,
    pub interference: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Streams {
    pub read: f64,
    pub rewrite: f64,
    pub append: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Engines {
    pub tile: f64,
    pub f_fill: f64,
    pub f_drain: f64,
    pub engine_balance: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Multicast {
    pub block: f64,
    pub tile: f64,
    pub hop: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compute {
    pub register_tiles: usize,
    pub f_fp32: f64,
    pub acquire: f64,
    pub release: f64,
    pub unpack_tile: f64,
    pub reload_tile: f64,
    pub round_trip: f64,
    pub pack_tile: f64,
    pub pack_overlap: f64,
}

impl Default for Hardware {
    fn default() -> Self {
        Self::parse(include_str!("../hardware.toml")).expect("the shipped file is valid")
    }
}

impl Hardware {
    pub fn parse(text: &str) -> Result<Self, String> {
        let hardware: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        hardware.check()?;
        Ok(hardware)
    }

    /// Refuses constants with which a run would never end, or would take less than no time.
    fn check(&self) -> Result<(), String> {
        let Self { launch, dram, streams, engines, multicast, compute, .. } = self;
        let within = |least: f64, most: f64, rule: &str, values: &[(&str, f64)]| match values
            .iter()
            .find(|(_, value)| !(least..=most).contains(value))
        {
            Some((key, value)) => Err(format!("`{key}` is {value}, and must be {rule}")),
            None => Ok(()),
        };
        let cores = self.rows as f64 * self.columns as f64;
        within(1.0, MOST_CORES as f64, &format!("from 1 to {MOST_CORES}"), &[("rows * columns", cores)])?;
        within(1.0, 64.0, "from 1 to 64", &[("input_buffers", self.input_buffers as f64)])?;
        within(2.0, 64.0, "from 2 to 64", &[("compute.register_tiles", compute.register_tiles as f64)])?;
        let overlaps =
            [("engines.engine_balance", engines.engine_balance), ("compute.pack_overlap", compute.pack_overlap)];
        within(0.0, 1.0, "from 0 to 1", &overlaps)?;
        within(0.0, 0.99, "from 0 to 0.99", &[("dram.interference", dram.interference)])?;
        let shares =
            [("streams.read", streams.read), ("streams.rewrite", streams.rewrite), ("streams.append", streams.append)];
        within(0.01, 1.0, "from 0.01 to 1", &shares)?;
        let mut speeds = vec![
            ("clock_hz", self.clock_hz),
            ("dram.peak_bytes_per_s", dram.peak_bytes_per_s),
            ("engines.tile", engines.tile),
            ("engines.f_fill", engines.f_fill),
            ("engines.f_drain", engines.f_drain),
            ("compute.f_fp32", compute.f_fp32),
        ];
        speeds.extend(self.matrix_rates.values().map(|&rate| ("matrix_rates", rate)));
        within(1e-3, 1e18, "from 0.001 to 1e18", &speeds)?;
        let costs = [
            ("launch.program", launch.program),
            ("launch.kernel", launch.kernel),
            ("launch.semaphore", launch.semaphore),
            ("launch.core", launch.core),
            ("dram.latency", dram.latency),
            ("multicast.block", multicast.block),
            ("multicast.tile", multicast.tile),
            ("multicast.hop", multicast.hop),
            ("compute.acquire", compute.acquire),
            ("compute.release", compute.release),
            ("compute.unpack_tile", compute.unpack_tile),
            ("compute.reload_tile", compute.reload_tile),
            ("compute.round_trip", compute.round_trip),
            ("compute.pack_tile", compute.pack_tile),
        ];
        within(0.0, 1e9, "from 0 to 1e9", &costs)?;
        match self.matrix_rates.is_empty() {
            true => Err("`matrix_rates` needs a rate for at least one fidelity".to_owned()),
            false => Ok(()),
        }
    }

    pub fn cores(&self) -> usize {
        self.rows * self.columns
    }

    /// The cycles that math takes for one tile-MAC, at a fidelity that the chip has.
    pub fn mac_cycles(&self, fidelity: Fidelity, fp32_acc: bool) -> f64 {
        let slowdown = if fp32_acc { self.compute.f_fp32 } else { 1.0 };
        PASS_OPERATIONS * f64::from(fidelity.passes()) / self.matrix_rates[&fidelity] * slowdown
    }

    /// The cycles for which one tile of a stream with this share occupies the whole of DRAM.
    pub fn dram_cycles(&self, share: f64) -> f64 {
        TILE_BYTES * self.clock_hz / (self.dram.peak_bytes_per_s * share)
    }

    /// The tiles of sums that the register file holds.
    pub fn register_tiles(&self, fp32_acc: bool) -> usize {
        self.compute.register_tiles / if fp32_acc { 2 } else { 1 }
    }
}
