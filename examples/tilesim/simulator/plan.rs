//! A matmul's plans: which are legal, how each shares the work among the cores, and what it counts.

use std::fmt;

use calibrate::{Fidelity, PlanQuantities};

use super::hardware::Hardware;

/// The sides, in tiles, that a block may have.
const BLOCK_SIDES: [usize; 5] = [1, 2, 4, 8, 16];
const SUB_BLOCK_SIDES: [usize; 3] = [1, 2, 4];

/// A matmul of `mt` x `kt` by `kt` x `nt` tiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    pub mt: usize,
    pub nt: usize,
    pub kt: usize,
    pub fidelity: Fidelity,
    pub fp32_acc: bool,
}

/// One way to run a problem. A core makes an output block in steps along `kt`, and a step in sub-blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub problem: Problem,
    /// Whether one core reads an operand for its whole row or column. Otherwise each core reads its own.
    pub multicasts: bool,
    /// Whether each engine reads one operand. Otherwise engine 0 reads both. Engine 1 always writes the result.
    pub splits_reads: bool,
    /// Whether the packer adds partial sums in place. Otherwise math reloads them.
    pub accumulates_in_place: bool,
    /// The rows and columns of an output block.
    pub block: [usize; 2],
    /// The tiles of `kt` in one step.
    pub width: usize,
    /// The rows and columns that the register file holds at once.
    pub sub_block: [usize; 2],
}

impl Problem {
    /// Every plan whose blocks divide the problem and fit the chip.
    pub fn plans(self, hardware: &Hardware) -> Vec<Plan> {
        let dividing = |sides: &'static [usize], [rows, columns]: [usize; 2]| {
            let of = move |length: usize| sides.iter().copied().filter(move |&side| length.is_multiple_of(side));
            of(rows).flat_map(move |row| of(columns).map(move |column| [row, column]))
        };
        let mut plans = Vec::new();
        for block in dividing(&BLOCK_SIDES, [self.mt, self.nt]) {
            for width in BLOCK_SIDES.into_iter().filter(|&width| self.kt.is_multiple_of(width)) {
                for sub_block in dividing(&SUB_BLOCK_SIDES, block) {
                    plans.extend((0..8).map(|choices: u8| Plan {
                        problem: self,
                        multicasts: choices & 4 != 0,
                        splits_reads: choices & 2 != 0,
                        accumulates_in_place: choices & 1 != 0,
                        block,
                        width,
                        sub_block,
                    }));
                }
            }
        }
        plans.retain(|plan| plan.is_legal(hardware));
        plans
    }
}

impl Plan {
    fn is_legal(&self, hardware: &Hardware) -> bool {
        let buffered = hardware.input_buffers * self.operand_tiles().iter().sum::<usize>() + 2 * self.block_tiles();
        buffered <= hardware.memory_tiles
            && self.sub_block_tiles() <= hardware.register_tiles(self.problem.fp32_acc)
            && hardware.matrix_rates.contains_key(&self.problem.fidelity)
            // With one step there are no partial sums, and with one core nobody to multicast to.
            && (self.steps() > 1 || !self.accumulates_in_place)
            && (self.cores(hardware) > 1 || !self.multicasts)
    }

    /// The tiles of each operand in one step.
    pub fn operand_tiles(&self) -> [usize; 2] {
        self.block.map(|side| side * self.width)
    }

    pub fn block_tiles(&self) -> usize {
        self.block[0] * self.block[1]
    }

    pub fn sub_block_tiles(&self) -> usize {
        self.sub_block[0] * self.sub_block[1]
    }

    pub fn sub_blocks(&self) -> usize {
        self.block_tiles() / self.sub_block_tiles()
    }

    /// The steps that one output block takes.
    pub fn steps(&self) -> usize {
        self.problem.kt / self.width
    }

    /// The output blocks down and across the result.
    fn blocks(&self) -> [usize; 2] {
        [self.problem.mt / self.block[0], self.problem.nt / self.block[1]]
    }

    /// The rows and columns of cores that a multicasting plan uses: the most that share the blocks evenly.
    pub fn grid(&self, hardware: &Hardware) -> [usize; 2] {
        let most = |blocks: usize, cores: usize| (1..=cores).rfind(|&used| blocks.is_multiple_of(used)).unwrap_or(1);
        [most(self.blocks()[0], hardware.rows), most(self.blocks()[1], hardware.columns)]
    }

    pub fn cores(&self, hardware: &Hardware) -> usize {
        match self.multicasts {
            true => self.grid(hardware).iter().product(),
            false => hardware.cores().min(self.blocks().iter().product()),
        }
    }

    /// The output blocks that a core makes. They are dealt out in turn, so core 0 has the most.
    pub fn blocks_of(&self, core: usize, hardware: &Hardware) -> usize {
        (self.blocks().iter().product::<usize>() - core).div_ceil(self.cores(hardware))
    }

    /// Whether a sub-block fits in half the register file, so that the packer can empty the other half meanwhile.
    pub fn pack_overlaps(&self, hardware: &Hardware) -> bool {
        2 * self.sub_block_tiles() <= hardware.register_tiles(self.problem.fp32_acc)
    }

    /// What the plan asks of core 0, which reads both operands and makes the most blocks.
    pub fn quantities(&self, hardware: &Hardware) -> PlanQuantities {
        let Problem { mt, nt, kt, fidelity, fp32_acc } = self.problem;
        let (blocks, [left, right]) = (self.blocks_of(0, hardware), self.operand_tiles());
        let (iterations, written) = (blocks * self.steps(), blocks * self.block_tiles());
        let fill = if self.splits_reads { [left, right] } else { [left + right, 0] };
        let read_by_chip = match (self.multicasts, self.grid(hardware)) {
            (true, [rows, columns]) => iterations * (rows * left + columns * right),
            (false, _) => self.blocks().iter().product::<usize>() * self.steps() * (left + right),
        };
        let (later_steps, multicasts) = (iterations - blocks, usize::from(self.multicasts));
        let [drains, reloads] = if self.accumulates_in_place { [later_steps, 0] } else { [0, later_steps] };
        let count = |count: usize| count as u64;
        PlanQuantities {
            problem: (mt, nt, kt),
            fp32_acc,
            fidelity,
            sites_used: self.cores(hardware),
            kernel_classes: 3 + multicasts,
            n_sems: 4 * multicasts,
            tile_macs: count(written * kt),
            acquires: count(iterations * self.sub_blocks()),
            reload_tiles: count(reloads * self.block_tiles()),
            dram_tiles_site: count(iterations * (left + right) + written),
            dram_tiles_engine: (count(iterations * fill[0]), count(iterations * fill[1] + written)),
            pack_tiles: count(iterations * self.block_tiles()),
            fill_macs: count(self.sub_block_tiles() * self.width),
            drains: count(drains),
            pack_overlaps: self.pack_overlaps(hardware),
            dram_tiles_all: count(read_by_chip + mt * nt),
            cb_handoffs: count(2 * iterations + blocks),
            mcast_blocks: count(multicasts * 2 * iterations),
            mcast_tiles: count(multicasts * iterations * (left + right)),
            fill_tiles_engine: (count(fill[0]), count(fill[1])),
            fill_tiles: count(left + right),
            drain_tiles: count(self.block_tiles()),
            iterations: count(iterations),
        }
    }
}

/// Its label, which tells it from the problem's other plans.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { block: [rows, columns], width, sub_block: [sub_rows, sub_columns], .. } = self;
        let sharing = if self.multicasts { "multicast" } else { "blocked" };
        let engines = if self.splits_reads { "split" } else { "single" };
        let sums = if self.accumulates_in_place { "inplace" } else { "reload" };
        write!(f, "{sharing}-{engines}-{sums} {rows}x{columns} w{width} sub{sub_rows}x{sub_columns}")
    }
}
