//! Rows of the `plan` model.

use serde::{Deserialize, Serialize};

use super::row::Row;

/// How many passes the matrix unit makes for each multiply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Fidelity {
    /// One pass.
    LoFi,
    /// Two passes.
    HiFi2,
    /// Three passes.
    HiFi3,
    /// Four passes.
    #[default]
    HiFi4,
    /// Exact arithmetic, in one pass. It has no matrix rate of its own.
    Exact,
}

impl Fidelity {
    /// Every fidelity, in the order of the variants.
    pub const ALL: [Self; 5] = [Self::LoFi, Self::HiFi2, Self::HiFi3, Self::HiFi4, Self::Exact];

    /// The passes that it is priced at.
    pub fn passes(self) -> u32 {
        if self == Self::Exact { 1 } else { self as u32 + 1 }
    }
}

impl std::fmt::Display for Fidelity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

/// What one candidate plan asks of its busiest site, unless a field says otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlanQuantities {
    /// The matmul in tiles: `(mt, nt, kt)`.
    pub problem: (usize, usize, usize),
    /// Whether sums accumulate in fp32.
    pub fp32_acc: bool,
    /// How many passes each multiply takes.
    pub fidelity: Fidelity,
    /// The sites that the plan occupies, over the whole chip.
    pub sites_used: usize,
    /// The distinct kernels that it loads.
    pub kernel_classes: usize,
    /// The semaphores that it sets up.
    pub n_sems: usize,
    /// Tile multiply-accumulates.
    pub tile_macs: u64,
    /// Times that the register file is acquired.
    pub acquires: u64,
    /// Tiles of partial sums that are reloaded.
    pub reload_tiles: u64,
    /// Tiles moved to or from DRAM.
    pub dram_tiles_site: u64,
    /// Those tiles, for each movement engine.
    pub dram_tiles_engine: (u64, u64),
    /// Tiles packed.
    pub pack_tiles: u64,
    /// Tile-MACs before the pipeline is full.
    pub fill_macs: u64,
    /// Page round trips that the packer's in-place accumulation needs.
    pub drains: u64,
    /// Whether a sub-block fits in half the register file, so that packing overlaps the math.
    pub pack_overlaps: bool,
    /// Tiles moved to or from DRAM, over the whole chip.
    pub dram_tiles_all: u64,
    /// Circular-buffer handoffs.
    pub cb_handoffs: u64,
    /// Blocks multicast.
    pub mcast_blocks: u64,
    /// Tiles multicast.
    pub mcast_tiles: u64,
    /// Tiles that each engine loads before the first math.
    pub fill_tiles_engine: (u64, u64),
    /// Tiles loaded before the first math.
    pub fill_tiles: u64,
    /// Tiles written after the last math.
    pub drain_tiles: u64,
    /// Iterations of the steady loop.
    pub iterations: u64,
}

impl Row for PlanQuantities {
    const MODEL: &'static str = "plan";
    const MEASURED: &'static str = "cycles";
    const COLUMNS: &'static [&'static str] = &[
        "mt",
        "nt",
        "kt",
        "fp32_acc",
        "fidelity",
        "sites_used",
        "kernel_classes",
        "n_sems",
        "tile_macs",
        "acquires",
        "reload_tiles",
        "dram_tiles_site",
        "dram_tiles_engine_0",
        "dram_tiles_engine_1",
        "pack_tiles",
        "fill_macs",
        "drains",
        "pack_overlaps",
        "dram_tiles_all",
        "cb_handoffs",
        "mcast_blocks",
        "mcast_tiles",
        "fill_tiles_engine_0",
        "fill_tiles_engine_1",
        "fill_tiles",
        "drain_tiles",
        "iterations",
    ];

    #[inline(always)]
    fn values(&self) -> impl AsRef<[f64]> {
        [
            self.problem.0 as f64,
            self.problem.1 as f64,
            self.problem.2 as f64,
            f64::from(self.fp32_acc),
            f64::from(self.fidelity as u8),
            self.sites_used as f64,
            self.kernel_classes as f64,
            self.n_sems as f64,
            self.tile_macs as f64,
            self.acquires as f64,
            self.reload_tiles as f64,
            self.dram_tiles_site as f64,
            self.dram_tiles_engine.0 as f64,
            self.dram_tiles_engine.1 as f64,
            self.pack_tiles as f64,
            self.fill_macs as f64,
            self.drains as f64,
            f64::from(self.pack_overlaps),
            self.dram_tiles_all as f64,
            self.cb_handoffs as f64,
            self.mcast_blocks as f64,
            self.mcast_tiles as f64,
            self.fill_tiles_engine.0 as f64,
            self.fill_tiles_engine.1 as f64,
            self.fill_tiles as f64,
            self.drain_tiles as f64,
            self.iterations as f64,
        ]
    }

    fn levels(column: &str) -> Vec<String> {
        Fidelity::ALL.iter().filter(|_| column == "fidelity").map(Fidelity::to_string).collect()
    }
}
