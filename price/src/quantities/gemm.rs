//! Rows of the `gemm` model.

use serde::{Deserialize, Serialize};

use super::row::Row;

/// One tiling of a GEMM whose operands stream in chunks.
///
/// The model charges `c_tile` for all `row_tiles * col_tiles` tiles in series, which suits one instance. Where several
/// share the tiles, give it those of the busiest, both to fit and to price:
///
/// ```
/// use calibrate_price::GemmRow;
///
/// fn of_one_instance(row: GemmRow, instances: usize) -> GemmRow {
///     GemmRow { row_tiles: (row.row_tiles * row.col_tiles).div_ceil(instances), col_tiles: 1, ..row }
/// }
///
/// let row = of_one_instance(GemmRow { row_tiles: 5, col_tiles: 2, ..GemmRow::default() }, 4);
/// assert_eq!(row.row_tiles * row.col_tiles, 3);
/// ```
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
    /// Reduction chunks that run side by side.
    pub kk: usize,
    /// Nominal cycles to load one chunk.
    pub chunk_load_cycles: usize,
    /// Nominal cycles to compute one chunk.
    pub chunk_compute_cycles: usize,
    /// Chunks that one instance runs one after another, over all the tiles that it owns.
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
