//! Runs a tape on a block of rows, an instruction at a time, with the widest vector instructions
//! that the processor has. Nothing is fused or reordered, so every width gives the same bits.

use std::ops::{Deref, DerefMut};

use multiversion::multiversion;

use super::operation::{Binary, Unary, look_up, position, select};
use super::tape::{Op, Slot, Tape};
use crate::parallel;

/// Rows in a block: enough to hide the cost of decoding an instruction, and few enough that a
/// tape's registers fit the first-level cache.
pub const LANES: usize = 64;

/// Rows in one parallel job.
const JOB_ROWS: usize = 128 * LANES;

/// One value for each row of a block.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Block(pub [f64; LANES]);

impl Block {
    pub const ZERO: Self = Self([0.0; LANES]);
}

impl Deref for Block {
    type Target = [f64; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Block {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// A tape with its parameters set, and the registers to run it in.
pub struct Machine<'t> {
    tape: &'t Tape,
    registers: Vec<Block>,
    memory: Vec<f64>,
}

impl<'t> Machine<'t> {
    pub fn new(tape: &'t Tape, params: &[f64]) -> Self {
        let count = tape.slots - tape.inputs().len();
        let mut registers = Vec::with_capacity(count);
        registers.extend(tape.pinned_values(params).map(|value| Block([value; LANES])));
        registers.resize(count, Block::ZERO);
        Self { tape, registers, memory: tape.memory(params) }
    }

    /// Runs one block, given one `Block` for each of the tape's inputs.
    pub fn run<'a>(&'a mut self, inputs: &'a [Block]) -> Outputs<'a> {
        execute(self.tape, inputs, &mut self.registers, &self.memory);
        Outputs { slots: &self.tape.outputs, inputs, registers: &self.registers }
    }
}

/// The results of a tape for one block.
#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    slots: &'a [Slot],
    inputs: &'a [Block],
    registers: &'a [Block],
}

impl<'a> Outputs<'a> {
    /// Results that were worked out from a tape's, one block for each output. `slots` counts from 0.
    pub fn of_blocks(blocks: &'a [Block], slots: &'a [Slot]) -> Self {
        Self { slots, inputs: blocks, registers: &[] }
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> &'a Block {
        let slot = self.slots[index] as usize;
        self.inputs.get(slot).unwrap_or_else(|| &self.registers[slot - self.inputs.len()])
    }
}

#[inline(always)]
fn each(out: &mut Block, a: &Block, b: &Block, c: &Block, apply: impl Fn(f64, f64, f64) -> f64) {
    for lane in 0..LANES {
        out[lane] = apply(a[lane], b[lane], c[lane]);
    }
}

/// A `match` with one loop for each listed operation, so that each is compiled for just that one.
macro_rules! specialised {
    ($op:ident: $kind:ident [$($name:ident)*] => $body:expr) => {
        match $op {
            $($kind::$name => {
                let $op = $kind::$name;
                $body
            })*
            _ => $body,
        }
    };
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn execute(tape: &Tape, inputs: &[Block], registers: &mut [Block], memory: &[f64]) {
    for instruction in &tape.code {
        let (before, rest) = registers.split_at_mut(instruction.out as usize - inputs.len());
        let (out, after) = rest.split_first_mut().expect("a register for every slot");
        let read = |slot: Slot| match (slot as usize).checked_sub(inputs.len()) {
            None => &inputs[slot as usize],
            Some(register) if register < before.len() => &before[register],
            Some(register) => &after[register - before.len() - 1],
        };
        let (a, b, c) = (read(instruction.a), instruction.b, instruction.c);
        match instruction.op {
            Op::MulAdd => each(out, a, read(b), read(c), |a, b, c| a * b + c),
            Op::Select => each(out, a, read(b), read(c), select),
            Op::Unary(op) => specialised!(op: Unary [Neg Not Ceil Floor Abs Sqrt] => {
                each(out, a, a, a, |a, _, _| op.apply(a))
            }),
            Op::Binary(op) => specialised!(op: Binary [
                Add Sub Mul Div Max Min Less LessOrEqual Greater GreaterOrEqual Equal NotEqual And Or Chain
            ] => each(out, a, read(b), a, |a, b, _| op.apply(a, b))),
            Op::Lookup => {
                let table = &memory[b as usize..c as usize];
                each(out, a, a, a, |code, _, _| look_up(table, code));
            }
            Op::Position => {
                let table = &memory[b as usize..c as usize];
                each(out, a, a, a, |key, _, _| position(table, key));
            }
        }
    }
}

impl Tape {
    /// Every output for `count` rows, as columns. `row` gives each one's position in `columns`.
    pub fn evaluate(
        &self,
        params: &[f64],
        columns: &[Vec<f64>],
        count: usize,
        row: impl Fn(usize) -> usize + Sync,
    ) -> Vec<Vec<f64>> {
        let mut results: Vec<_> = self.outputs.iter().map(|_| vec![0.0; count]).collect();
        let mut jobs: Vec<Vec<&mut [f64]>> = (0..count.div_ceil(JOB_ROWS)).map(|_| Vec::new()).collect();
        for result in &mut results {
            jobs.iter_mut().zip(result.chunks_mut(JOB_ROWS)).for_each(|(job, part)| job.push(part));
        }
        parallel::map(jobs.into_iter().enumerate(), |(job, mut parts)| {
            let mut machine = Machine::new(self, params);
            let mut inputs = vec![Block::ZERO; self.inputs().len()];
            let length = parts.first().map_or(0, |part| part.len());
            for start in (0..length).step_by(LANES) {
                let width = LANES.min(length - start);
                let rows = std::array::from_fn(|lane| row(job * JOB_ROWS + start + lane.min(width - 1)));
                self.load(columns, &rows, &mut inputs);
                let outputs = machine.run(&inputs);
                for (index, part) in parts.iter_mut().enumerate() {
                    part[start..start + width].copy_from_slice(&outputs.get(index)[..width]);
                }
            }
        });
        results
    }

    /// Copies the given rows of the columns that the tape reads into its input blocks.
    pub fn load(&self, columns: &[Vec<f64>], rows: &[usize; LANES], inputs: &mut [Block]) {
        for (block, &column) in inputs.iter_mut().zip(self.inputs()) {
            let column = columns[column].as_slice();
            block.iter_mut().zip(rows).for_each(|(lane, &row)| *lane = column[row]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::Case;

    #[test]
    fn compiled_expressions_give_the_bits_of_a_plain_evaluation() {
        for seed in 0..500 {
            let case = Case::new(seed);
            assert_eq!(case.evaluate(&[case.output]), [case.expected(&case.params)], "{:?}", case.tree);
        }
    }

    #[test]
    fn any_number_of_rows_is_evaluated_in_the_order_asked_for() {
        let case = (0..).map(Case::new).find(|case| case.graph.reads_rows(case.output)).unwrap();
        let (tape, expected) = (Tape::compile(&case.graph, &[case.output]), case.expected(&case.params));
        for count in [0, 1, LANES, LANES + 1, 2 * JOB_ROWS + 1] {
            let row = |index: usize| index * 7 % Case::ROWS;
            let expected: Vec<_> = (0..count).map(|index| expected[row(index)]).collect();
            assert_eq!(tape.evaluate(&case.params, &case.columns, count, row), [expected]);
        }
    }
}
