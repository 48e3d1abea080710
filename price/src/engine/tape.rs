//! Flattens a graph into instructions over as few registers as its values need, so that a block
//! of rows stays in the fastest cache.

use super::graph::{Graph, Id, Node};
use super::operation::{Binary, Unary, select};

/// Where a value is: the inputs come first, then the values that all rows share, then scratch.
pub type Slot = u32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Op {
    Unary(Unary),
    Binary(Binary),
    /// `a * b + c`, rounded twice, as the separate operations would be.
    MulAdd,
    Select,
    /// `memory[b..c][a]`.
    Lookup,
    /// Where `a` is in `memory[b..c]`.
    Position,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub op: Op,
    pub out: Slot,
    pub a: Slot,
    pub b: Slot,
    pub c: Slot,
}

#[derive(Clone, Debug)]
pub struct Tape {
    /// The graph's input that each input slot holds.
    inputs: Vec<usize>,
    /// The nodes that are the same for every row, numbered among themselves.
    shared: Vec<Node>,
    /// Which of those have a slot.
    pub(super) pinned: Vec<usize>,
    tables: Vec<f64>,
    pub(super) code: Vec<Instruction>,
    pub(super) outputs: Vec<Slot>,
    pub(super) slots: usize,
}

impl Tape {
    /// A tape that reads only the inputs that it needs; [`Tape::inputs`] lists them.
    pub fn compile(graph: &Graph, outputs: &[Id]) -> Self {
        let input = |id: Id| match graph.nodes[id] {
            Node::Input(index) => Some(index),
            _ => None,
        };
        Self::with_inputs(graph, outputs, graph.needed_by(outputs).into_iter().filter_map(input).collect())
    }

    /// A tape that takes `inputs` in the given order; they must include all that it needs.
    pub fn with_inputs(graph: &Graph, outputs: &[Id], inputs: Vec<usize>) -> Self {
        let order = graph.needed_by(outputs);
        let mut uses = vec![0usize; graph.nodes.len()];
        let row_operands = order.iter().filter(|&&id| graph.reads_rows(id)).flat_map(|&id| graph.nodes[id].operands());
        row_operands.chain(outputs.iter().copied()).for_each(|id| uses[id] += 1);

        let mut tape = Self {
            slots: inputs.len(),
            inputs,
            shared: Vec::new(),
            pinned: Vec::new(),
            tables: graph.tables.clone(),
            code: Vec::new(),
            outputs: Vec::new(),
        };
        let mut slots = vec![0; graph.nodes.len()];
        let mut among_shared = vec![0; graph.nodes.len()];
        let mut computed = Vec::new();
        for &id in &order {
            if let Node::Input(index) = graph.nodes[id] {
                slots[id] = tape.inputs.iter().position(|&input| input == index).expect("a listed input") as Slot;
            } else if graph.reads_rows(id) {
                computed.push(id);
            } else {
                among_shared[id] = tape.shared.len();
                tape.shared.push(graph.nodes[id].map_operands(|operand| among_shared[operand]));
                if uses[id] > 0 {
                    tape.pinned.push(among_shared[id]);
                    slots[id] = tape.new_slot();
                }
            }
        }
        tape.emit(graph, &computed, &mut uses, &mut slots);
        tape.outputs = outputs.iter().map(|&id| slots[id]).collect();
        tape
    }

    fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots as Slot - 1
    }

    fn emit(&mut self, graph: &Graph, computed: &[Id], uses: &mut [usize], slots: &mut [Slot]) {
        let mut fused = vec![false; graph.nodes.len()];
        let mut steps = Vec::new();
        for &id in computed {
            let lone_product = |id: Id| match graph.nodes[id] {
                Node::Binary(Binary::Mul, a, b) if uses[id] == 1 && graph.reads_rows(id) => Some((id, a, b)),
                _ => None,
            };
            let node = graph.nodes[id];
            let (op, operands) = match node {
                Node::Binary(Binary::Add, x, y) if let Some((product, a, b)) = lone_product(y).or(lone_product(x)) => {
                    fused[product] = true;
                    (Op::MulAdd, vec![a, b, if product == y { x } else { y }])
                }
                Node::Binary(op, ..) => (Op::Binary(op), node.operands().collect()),
                Node::Unary(op, _) => (Op::Unary(op), node.operands().collect()),
                Node::Select(..) => (Op::Select, node.operands().collect()),
                Node::Position { .. } => (Op::Position, node.operands().collect()),
                _ => (Op::Lookup, node.operands().collect()),
            };
            steps.push((id, op, operands));
        }

        let first_scratch = self.slots as Slot;
        let mut free = Vec::new();
        for (id, op, operands) in steps.into_iter().filter(|step| !fused[step.0]) {
            // Taken before the operands are freed, so that no instruction writes what it reads.
            slots[id] = free.pop().unwrap_or_else(|| self.new_slot());
            let [a, b, c] = [0, 1, 2].map(|index| slots[operands[index.min(operands.len() - 1)]]);
            let range = |first: usize, count: usize| (first as Slot, (first + count) as Slot);
            let (b, c) = match graph.nodes[id] {
                Node::Lookup { first, count, .. } | Node::Position { first, count, .. } => range(first, count),
                Node::Gather { first, count, .. } => range(self.tables.len() + first, count),
                _ => (b, c),
            };
            self.code.push(Instruction { op, out: slots[id], a, b, c });
            for operand in operands {
                uses[operand] -= 1;
                if uses[operand] == 0 && slots[operand] >= first_scratch {
                    free.push(slots[operand]);
                }
            }
        }
    }

    pub fn inputs(&self) -> &[usize] {
        &self.inputs
    }

    pub fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// The values of the pinned slots at `params`.
    pub(super) fn pinned_values(&self, params: &[f64]) -> impl Iterator<Item = f64> {
        let mut values: Vec<f64> = Vec::with_capacity(self.shared.len());
        for &node in &self.shared {
            values.push(match node {
                Node::Const(bits) => f64::from_bits(bits),
                Node::Param(index) => params[index],
                Node::Unary(op, a) => op.apply(values[a]),
                Node::Binary(op, a, b) => op.apply(values[a], values[b]),
                Node::Select(a, b, c) => select(values[a], values[b], values[c]),
                Node::Input(_) | Node::Lookup { .. } | Node::Position { .. } | Node::Gather { .. } => {
                    unreachable!("these read rows")
                }
            });
        }
        self.pinned.iter().map(move |&index| values[index])
    }

    /// What lookups read: the tables, then the parameters.
    pub(super) fn memory(&self, params: &[f64]) -> Vec<f64> {
        [&self.tables, params].concat()
    }
}
