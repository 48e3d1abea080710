//! Rows of the `gemm` model.

use serde::{Deserialize, Serialize};

use super::row::Row;

/// One tiling of a GEMM whose operands stream in chunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GemmRow {
    /// Rows of the result.
    pub m: usize,
    /// Columns of the result.
    pub n: usize,
    /// The length of each dot product.
    pub k: usize,
    /// Rows of one output tile.
    pub tile_m: usize,
    /// Columns of one output tile.
    pub tile_n: usize,
    /// Tiles across the result.
    pub col_tiles: usize,
    /// Tiles down the result.
    pub row_tiles: usize,
    /// Chunks that `k` is split into.
    pub k_chunks: usize,
    /// Iterations for one tile.
    pub iters_per_tile: usize,
    /// Words loaded a cycle, for each operand.
    pub lanes: usize,
    /// The length of `k` in one chunk.
    pub k_tile: usize,
    /// The length of `k` in one iteration.
    pub kk: usize,
    /// Nominal cycles to load one chunk.
    pub chunk_load_cycles: usize,
    /// Nominal cycles to compute one chunk.
    pub chunk_compute_cycles: usize,
    /// Chunks that run one after another.
    pub chunks_in_sequence: usize,
}

impl Row for GemmRow {
    const MODEL: &'static str = "gemm";
    const MEASURED: &'static str = "cycles";
    const COLUMNS: &'static [&'static str] = &[
        "m",
        "n",
        "k",
        "tile_m",
        "tile_n",
        "col_tiles",
        "row_tiles",
        "k_chunks",
        "iters_per_tile",
        "lanes",
        "k_tile",
        "kk",
        "chunk_load_cycles",
        "chunk_compute_cycles",
        "chunks_in_sequence",
    ];

    #[inline(always)]
    fn values(&self) -> impl AsRef<[f64]> {
        [
            self.m,
            self.n,
            self.k,
            self.tile_m,
            self.tile_n,
            self.col_tiles,
            self.row_tiles,
            self.k_chunks,
            self.iters_per_tile,
            self.lanes,
            self.k_tile,
            self.kk,
            self.chunk_load_cycles,
            self.chunk_compute_cycles,
            self.chunks_in_sequence,
        ]
        .map(|count| count as f64)
    }
}
