//! Runs a tape on one row, on the stack, for callers that price plans one at a time.

use super::operation::{Binary, look_up, position, select};
use super::tape::{Instruction, Op, Slot, Tape};

/// Slots that hold any built-in model, and are cheap to set up for every row.
const FEW_SLOTS: usize = 128;
/// Slots that hold one with a correction's features.
const SOME_SLOTS: usize = 512;
/// Slots that hold any model within the limit on operations.
const MANY_SLOTS: usize = (4 * crate::limits::OPERATIONS).next_power_of_two();

/// A tape with its parameters set.
#[derive(Clone, Debug)]
pub struct ScalarMachine {
    code: Vec<Instruction>,
    /// The slots as every row finds them, with the shared values in place.
    start: Vec<f64>,
    memory: Vec<f64>,
    outputs: Vec<Slot>,
}

impl ScalarMachine {
    /// The tape's last inputs are the same in every row: the `defaults`.
    pub fn new(tape: &Tape, params: &[f64], defaults: &[f64]) -> Self {
        assert!(tape.slots <= MANY_SLOTS, "the limit on operations bounds the slots");
        let mut start = vec![0.0; tape.inputs().len() - defaults.len()];
        start.extend(defaults.iter().copied().chain(tape.pinned_values(params)));
        start.resize([FEW_SLOTS, SOME_SLOTS].into_iter().find(|&size| tape.slots <= size).unwrap_or(MANY_SLOTS), 0.0);
        Self { code: tape.code.clone(), start, memory: tape.memory(params), outputs: tape.outputs.clone() }
    }

    /// The first output for a row's inputs. Those after it are written into `rest`.
    #[inline]
    pub fn run<I: AsRef<[f64]>>(&self, inputs: impl FnOnce() -> I, rest: &mut [f64]) -> f64 {
        match self.start.len() {
            FEW_SLOTS => self.run_in::<FEW_SLOTS, I>(inputs, rest),
            SOME_SLOTS => self.run_in::<SOME_SLOTS, I>(inputs, rest),
            _ => self.run_in::<MANY_SLOTS, I>(inputs, rest),
        }
    }

    #[inline(never)]
    fn run_in<const SLOTS: usize, I: AsRef<[f64]>>(&self, inputs: impl FnOnce() -> I, rest: &mut [f64]) -> f64 {
        let mut slots: [f64; SLOTS] = self.start[..].try_into().expect("sized in `new`");
        let inputs = inputs();
        slots[..inputs.as_ref().len()].copy_from_slice(inputs.as_ref());
        // The mask changes no slot; it lets the compiler drop the bounds checks.
        let at = |slot: Slot| slot as usize & (SLOTS - 1);
        for &Instruction { op, out, a, b, c } in &self.code {
            let (x, y) = (slots[at(a)], slots[at(b)]);
            slots[at(out)] = match op {
                Op::MulAdd => x * y + slots[at(c)],
                Op::Binary(Binary::Mul) => x * y,
                Op::Binary(Binary::Add) => x + y,
                Op::Binary(Binary::Max) => Binary::Max.apply(x, y),
                Op::Binary(Binary::Min) => Binary::Min.apply(x, y),
                Op::Binary(op) => op.apply(x, y),
                Op::Unary(op) => op.apply(x),
                Op::Select => select(x, y, slots[at(c)]),
                Op::Lookup => look_up(&self.memory[b as usize..c as usize], x),
                Op::Position => position(&self.memory[b as usize..c as usize], x),
            };
        }
        rest.iter_mut().zip(&self.outputs[1..]).for_each(|(value, &slot)| *value = slots[at(slot)]);
        slots[at(self.outputs[0])]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::testing::{Case, INPUTS};

    #[test]
    fn one_row_at_a_time_gives_the_bits_of_a_plain_evaluation() {
        for seed in 0..500 {
            let case = Case::new(seed);
            let tape = Tape::with_inputs(&case.graph, &[case.output], (0..INPUTS).collect());
            let machine = ScalarMachine::new(&tape, &case.params, &[]);
            let price = |row| machine.run(|| case.row(row), &mut []);
            assert_eq!((0..Case::ROWS).map(price).collect::<Vec<_>>(), case.expected(&case.params), "{:?}", case.tree);
        }
    }
}
