//! Whole matmuls as a benchmark of the matrix units runs them: on every core, with nothing read from DRAM or written to it.

use calibrate::Fidelity;

use super::events::Timing;
use super::hardware::Hardware;
use super::kernels;
use super::plan::{Plan, Problem};

/// The side of a tile, in elements.
const TILE_SIDE: usize = 32;
/// Of a table of the `matmul` model.
pub const HEADER: &str = "m,n,k,sites,fidelity,clock_hz,element_bytes,seconds";

/// Each core makes `blocks` sub-blocks of the result, and sums all `kt` tiles of each in its registers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gemm {
    pub blocks: [usize; 2],
    pub kt: usize,
    pub fidelity: Fidelity,
}

impl Gemm {
    const SUB_BLOCK: [usize; 2] = [2, 2];

    pub fn problem(&self, hardware: &Hardware) -> Problem {
        let [mt, nt] =
            [0, 1].map(|side| self.blocks[side] * Self::SUB_BLOCK[side] * [hardware.rows, hardware.columns][side]);
        Problem { mt, nt, kt: self.kt, fidelity: self.fidelity, fp32_acc: false }
    }

    /// Its row of that table.
    pub fn row(&self, hardware: &Hardware) -> String {
        let (Problem { mt, nt, kt, fidelity, .. }, clock) = (self.problem(hardware), hardware.clock_hz);
        let [m, n, k] = [mt, nt, kt].map(|tiles| tiles * TILE_SIDE);
        format!("{m},{n},{k},{},{fidelity},{clock},2,{:e}", hardware.cores(), self.time(hardware).cycles / clock)
    }

    pub fn time(&self, hardware: &Hardware) -> Timing {
        let plan = Plan {
            problem: self.problem(hardware),
            multicasts: false,
            splits_reads: false,
            accumulates_in_place: false,
            block: Self::SUB_BLOCK,
            width: self.kt,
            sub_block: Self::SUB_BLOCK,
        };
        kernels::time_without_dram(&plan, hardware)
    }
}
