//! Runs a tape on one row, for callers that price plans one at a time.
//!
//! Choosing each instruction's operation costs more than doing it. So every sum and product is made a multiply-add, and
//! instructions of one operation are gathered into runs, each of which is a plain loop. Results fill the slots in order, since
//! a processor may hold back every load until it knows where the stores before it go.

use std::cell::RefCell;

use super::operation::{Binary, look_up, position, select};
use super::tape::{Instruction, Op, Tape};

/// Slots that hold any model within the limit on operations.
const SLOTS: usize = (4 * crate::limits::OPERATIONS).next_power_of_two();

thread_local! {
    /// Clearing as many on the stack would take longer than a row does.
    static SCRATCH: RefCell<[f64; SLOTS]> = const { RefCell::new([0.0; SLOTS]) };
}

/// The slots of an instruction's result and of its three operands.
type Slots = [u16; 4];

/// A tape with its parameters set.
#[derive(Clone, Debug)]
pub struct ScalarMachine {
    /// The slots that follow a row's own inputs, as every row finds them.
    shared: Vec<f64>,
    /// Each operation, with the operands of its instructions.
    runs: Vec<(Op, Vec<[u16; 3]>)>,
    /// The table of each lookup.
    tables: Vec<Vec<f64>>,
    outputs: Vec<usize>,
}

impl ScalarMachine {
    /// The tape's last inputs are the same in every row: the `defaults`.
    pub fn new(tape: &Tape, params: &[f64], defaults: &[f64]) -> Self {
        assert!(tape.slots + tape.code.len() + 3 <= SLOTS, "the limit on operations bounds the slots");
        // Times 1, and plus -0, leave every number as it is.
        let shared: Vec<_> =
            defaults.iter().copied().chain(tape.pinned_values(params)).chain([1.0, -1.0, -0.0]).collect();
        let first_scratch = tape.inputs().len() - defaults.len() + shared.len();
        let [one, minus_one, zero] = [3, 2, 1].map(|back| (first_scratch - back) as u16);
        let (memory, mut tables) = (tape.memory(params), Vec::new());
        // Each result gets a slot of its own, so that the instructions can change their order.
        let mut renamed: Vec<_> = (0..tape.slots as u16).collect();
        let mut pending = Vec::new();
        for (&Instruction { op, out, a, b, c }, result) in tape.code.iter().zip(first_scratch as u16..) {
            let [x, y, z] = [a, b, c].map(|slot| renamed.get(slot as usize).copied().unwrap_or(0));
            pending.push(match op {
                Op::Binary(Binary::Mul) => (Op::MulAdd, [result, x, y, zero]),
                Op::Binary(Binary::Add) => (Op::MulAdd, [result, x, one, y]),
                Op::Binary(Binary::Sub) => (Op::MulAdd, [result, y, minus_one, x]),
                Op::Lookup | Op::Position => {
                    tables.push(memory[b as usize..c as usize].to_vec());
                    (op, [result, x, x, tables.len() as u16 - 1])
                }
                _ => (op, [result, x, y, z]),
            });
            renamed[out as usize] = result;
        }
        let (runs, mut places) = (scheduled(pending, first_scratch), Vec::from_iter(0..SLOTS as u16));
        for (&[result, ..], place) in runs.iter().flat_map(|(_, run)| run).zip(first_scratch as u16..) {
            places[usize::from(result)] = place;
        }
        let placed = |slot: u16| places[usize::from(slot)];
        let operands =
            |op: Op, [_, a, b, c]: Slots| [placed(a), placed(b), if reads_table(op) { c } else { placed(c) }];
        let runs = runs.into_iter().map(|(op, run)| (op, run.into_iter().map(|own| operands(op, own)).collect()));
        let outputs = tape.outputs.iter().map(|&slot| placed(renamed[slot as usize]).into()).collect();
        Self { shared, runs: runs.collect(), tables, outputs }
    }

    /// The first output for a row's inputs. Those after it are written into `rest`.
    #[inline]
    pub fn run(&self, inputs: &[f64], rest: &mut [f64]) -> f64 {
        SCRATCH.with_borrow_mut(|slots| {
            slots[..inputs.len()].copy_from_slice(inputs);
            slots[inputs.len()..][..self.shared.len()].copy_from_slice(&self.shared);
            self.execute(slots, inputs.len() + self.shared.len());
            rest.iter_mut().zip(&self.outputs[1..]).for_each(|(value, &slot)| *value = slots[slot]);
            slots[self.outputs[0]]
        })
    }

    fn execute(&self, slots: &mut [f64; SLOTS], mut next: usize) {
        #[inline(always)]
        fn each(
            (slots, first): (&mut [f64; SLOTS], usize),
            run: &[[u16; 3]],
            apply: impl Fn(f64, f64, f64, usize) -> f64,
        ) {
            // The mask changes no slot; it lets the compiler drop the bounds checks.
            let at = |slot: u16| usize::from(slot) & (SLOTS - 1);
            for (&[a, b, c], out) in run.iter().zip(first..) {
                slots[out & (SLOTS - 1)] = apply(slots[at(a)], slots[at(b)], slots[at(c)], c.into());
            }
        }
        for (op, run) in &self.runs {
            let slots = (&mut *slots, next);
            next += run.len();
            match *op {
                Op::MulAdd => each(slots, run, |x, y, z, _| x * y + z),
                Op::Binary(Binary::Max) => each(slots, run, |x, y, _, _| Binary::Max.apply(x, y)),
                Op::Binary(Binary::Min) => each(slots, run, |x, y, _, _| Binary::Min.apply(x, y)),
                Op::Binary(Binary::Div) => each(slots, run, |x, y, _, _| x / y),
                Op::Binary(op) => each(slots, run, |x, y, _, _| op.apply(x, y)),
                Op::Unary(op) => each(slots, run, |x, _, _, _| op.apply(x)),
                Op::Select => each(slots, run, |x, y, z, _| select(x, y, z)),
                Op::Lookup => each(slots, run, |x, _, _, table| look_up(&self.tables[table], x)),
                Op::Position => each(slots, run, |x, _, _, table| position(&self.tables[table], x)),
            }
        }
    }
}

/// Whether its third operand numbers a table, and not a slot.
fn reads_table(op: Op) -> bool {
    matches!(op, Op::Lookup | Op::Position)
}

/// The instructions in runs of one operation. A run takes all of them that are ready, and then those that it has made ready.
fn scheduled(mut pending: Vec<(Op, Slots)>, first_scratch: usize) -> Vec<(Op, Vec<Slots>)> {
    let mut is_known: Vec<_> = (0..first_scratch + pending.len()).map(|slot| slot < first_scratch).collect();
    let is_ready = |is_known: &[bool], (op, [_, a, b, c]): &(Op, Slots)| {
        [a, b].iter().all(|&&slot| is_known[usize::from(slot)]) && (reads_table(*op) || is_known[usize::from(*c)])
    };
    let mut runs = Vec::new();
    while !pending.is_empty() {
        // Multiply-adds are the most common, and wait so that their runs are long.
        let ready = pending.iter().filter(|step| is_ready(&is_known, step));
        let (op, mut run) =
            (ready.map(|step| step.0).min_by_key(|&op| op == Op::MulAdd).expect("the first is ready"), Vec::new());
        loop {
            let (first, ready) = (run.len(), pending.extract_if(.., |step| step.0 == op && is_ready(&is_known, step)));
            run.extend(ready.map(|(_, slots)| slots));
            run[first..].iter().for_each(|slots: &Slots| is_known[usize::from(slots[0])] = true);
            if run.len() == first {
                break;
            }
        }
        runs.push((op, run));
    }
    runs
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
            let price = |row| machine.run(&case.row(row), &mut []);
            assert_eq!((0..Case::ROWS).map(price).collect::<Vec<_>>(), case.expected(&case.params), "{:?}", case.tree);
        }
    }
}
