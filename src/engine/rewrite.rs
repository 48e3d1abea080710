//! Copies of a graph, changed for a fit: with the rows' own arithmetic taken out, or with the
//! corners of `max` and `min` rounded.

use super::graph::{Graph, Id, Node};
use super::operation::Binary::*;
use super::operation::Unary;

/// A graph whose inputs stand for the parts of another that no parameter affects.
pub(crate) struct Folded {
    pub graph: Graph,
    pub output: Id,
    /// For each input, the node of the original graph that computes it.
    pub inputs: Vec<Id>,
}

impl Graph {
    /// Splits off what depends on rows alone, so that a fit computes it once.
    pub fn folded(&self, output: Id) -> Folded {
        let mut graph = Graph::default();
        let mut inputs = Vec::new();
        let mut copies = vec![0; self.nodes.len()];
        let is_folded = |id: Id| self.reads_rows(id) && !self.reads_params(id);
        let mut input_for = |graph: &mut Graph, id: Id| {
            let index = inputs.iter().position(|&input| input == id).unwrap_or(inputs.len());
            if index == inputs.len() {
                inputs.push(id);
            }
            graph.push(Node::Input(index))
        };
        for id in self.needed_by(&[output]).into_iter().filter(|&id| !is_folded(id)) {
            for operand in self.nodes[id].operands().filter(|&operand| is_folded(operand)) {
                copies[operand] = input_for(&mut graph, operand);
            }
            copies[id] = graph.push(self.nodes[id].map_operands(|operand| copies[operand]));
        }
        let output = if is_folded(output) { input_for(&mut graph, output) } else { copies[output] };
        Folded { graph, output, inputs }
    }

    /// A copy of `output` in which `max(a, b)` is `(a + b + sqrt((a - b)² + 4 s max(ab, 0))) / 2`,
    /// with the softness `s` as a parameter, and `min` likewise.
    ///
    /// It is exact at `s = 0` and the plain sum at `s = 1`, has no units, and gives the loser a
    /// slope of about `s` however far behind it is, so that a search can revive it.
    pub fn smoothed(&mut self, output: Id, softness: usize) -> Id {
        let [zero, half, four] = [0.0, 0.5, 4.0].map(|value| self.constant(value));
        let softness = self.push(Node::Param(softness));
        let softness = self.binary(Mul, four, softness);
        let mut copies = vec![0; self.nodes.len()];
        for id in self.needed_by(&[output]) {
            copies[id] = match self.nodes[id].map_operands(|operand| copies[operand]) {
                Node::Binary(op @ (Max | Min), a, b) if self.reads_params(id) => {
                    let gap = self.binary(Sub, a, b);
                    let square = self.binary(Mul, gap, gap);
                    let product = self.binary(Mul, a, b);
                    let product = self.binary(Max, product, zero);
                    let rounding = self.binary(Mul, softness, product);
                    let widened = self.binary(Add, square, rounding);
                    let distance = self.unary(Unary::Sqrt, widened);
                    let sum = self.binary(Add, a, b);
                    let doubled = self.binary(if op == Max { Add } else { Sub }, sum, distance);
                    self.binary(Mul, half, doubled)
                }
                node => self.push(node),
            };
        }
        copies[output]
    }
}
