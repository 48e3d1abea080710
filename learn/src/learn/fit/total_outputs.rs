//! A tape's outputs for a block of totals. A sum's slopes are the sums of its rows' slopes, so the loss then takes the totals
//! for ordinary runs.

use multiversion::multiversion;

use super::summation::dot;
use crate::engine::tape::{Slot, Tape};
use crate::engine::vector::{Block, LANES, Machine, Outputs};

/// The rows that one total has in one block of rows.
pub(super) struct Part {
    pub block: usize,
    /// The total's lane.
    pub total: usize,
    /// Zero for the rows of other totals.
    pub weights: Block,
}

pub(super) struct TotalOutputs {
    sums: Vec<Block>,
    slots: Vec<Slot>,
}

impl TotalOutputs {
    /// `inputs` has the tape's for each block of rows, and `parts` are in the order of those.
    pub fn new(tape: &Tape, machine: &mut Machine, inputs: &[Block], parts: &[Part]) -> Self {
        let (width, mut sums) = (tape.inputs().len(), vec![Block::ZERO; tape.output_count()]);
        for parts in parts.chunk_by(|a, b| a.block == b.block) {
            add_parts(machine.run(&inputs[parts[0].block * width..][..width]), parts, &mut sums);
        }
        // The lanes that stand for no total still need a time.
        let last = parts.last().map_or(0, |part| part.total);
        for sum in &mut sums {
            let value = sum[last];
            sum[last..LANES].fill(value);
        }
        Self { slots: (0..sums.len() as Slot).collect(), sums }
    }

    pub fn outputs(&self) -> Outputs<'_> {
        Outputs::of_blocks(&self.sums, &self.slots)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn add_parts(rows: Outputs, parts: &[Part], sums: &mut [Block]) {
    for part in parts {
        for (output, sum) in sums.iter_mut().enumerate() {
            sum[part.total] += dot(rows.get(output), &part.weights);
        }
    }
}
