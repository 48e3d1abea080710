//! Changed copies of a graph: with the rows' own arithmetic taken out, with `max` and `min` smoothed, or with the
//! parameters known.

use indexmap::IndexSet;

use super::graph::{Graph, Id, Node};
use super::operation::Binary::*;
use super::operation::Unary;

/// A graph whose inputs stand for the parts of another that no parameter affects.
pub struct Folded {
    pub graph: Graph,
    pub output: Id,
    /// For each input, the node of the original graph that computes it.
    pub inputs: Vec<Id>,
}

impl Graph {
    /// Splits off what depends on rows alone, so that a fit computes it once.
    pub fn folded(&self, output: Id) -> Folded {
        let mut graph = Graph::default();
        let mut inputs = IndexSet::new();
        let mut copies = vec![0; self.nodes.len()];
        let is_folded = |id: Id| self.reads_rows(id) && !self.reads_params(id);
        let mut input_for = |graph: &mut Graph, id: Id| graph.push(Node::Input(inputs.insert_full(id).0));
        for id in self.needed_by(&[output]).into_iter().filter(|&id| !is_folded(id)) {
            for operand in self.nodes[id].operands().filter(|&operand| is_folded(operand)) {
                copies[operand] = input_for(&mut graph, operand);
            }
            copies[id] = graph.push(self.nodes[id].map_operands(|operand| copies[operand]));
        }
        let output = if is_folded(output) { input_for(&mut graph, output) } else { copies[output] };
        Folded { graph, output, inputs: inputs.into_iter().collect() }
    }

    /// A copy of `output` with its parameters as constants, so that what they and a level decide is one lookup.
    pub fn at_params(&mut self, output: Id, params: &[f64]) -> Id {
        let constant = |id: Id| match self.nodes[id] {
            Node::Param(index) => Some((id, Node::Const(params[index].to_bits()))),
            _ => None,
        };
        self.substituted(output, &Vec::from_iter(self.needed_by(&[output]).into_iter().filter_map(constant)))
    }

    /// A copy of `output` in which `max(a, b)` is `(a + b + sqrt((a - b)² + 4 s max(ab, 0))) / 2`,
    /// with the softness `s` as a parameter, and `min` likewise.
    ///
    /// It is exact at `s = 0` and the plain sum at `s = 1`, and has no units. The smaller operand
    /// keeps a derivative of about `s` however small it is, so a search can still move its coefficients.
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
                    let smoothing = self.binary(Mul, softness, product);
                    let widened = self.binary(Add, square, smoothing);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::operation::Binary;
    use crate::engine::tape::Tape;
    use crate::engine::testing::{Case, assert_near, value_and_gradient};

    fn smooth(op: Binary, a: f64, b: f64, softness: f64) -> [f64; 3] {
        let build = |graph: &mut Graph, a, b| {
            let exact = graph.binary(op, a, b);
            graph.smoothed(exact, 2)
        };
        value_and_gradient(build, &[a, b, softness])
    }

    #[test]
    fn a_smooth_max_runs_from_the_exact_one_to_the_sum() {
        assert_eq!(smooth(Max, 5.0, 3.0, 0.0), [5.0, 1.0, 0.0]);
        assert_eq!(smooth(Min, 5.0, 3.0, 0.0), [3.0, 0.0, 1.0]);
        assert_near(smooth(Max, 5.0, 3.0, 1.0), [8.0, 1.0, 1.0], 1e-15);
        // On a tie it is a (1 + sqrt(s)).
        assert_near(smooth(Max, 2.0, 2.0, 0.04), [2.4, 0.6, 0.6], 1e-15);
    }

    #[test]
    fn a_term_far_below_the_maximum_keeps_a_derivative_of_the_softness() {
        assert_near(smooth(Max, 1.0, 1e-9, 0.04), [1.0, 1.0, 0.04], 1e-8);
    }

    #[test]
    fn knowing_the_parameters_changes_no_value() {
        for seed in 0..500 {
            let mut case = Case::new(seed);
            let known = case.graph.at_params(case.output, &case.params);
            assert_eq!(case.evaluate(&[known]), [case.expected(&case.params)], "{:?}", case.tree);
        }
    }

    #[test]
    fn computing_the_rows_own_parts_first_changes_no_value() {
        for seed in 0..200 {
            let case = Case::new(seed);
            let folded = case.graph.folded(case.output);
            assert!(folded.inputs.iter().all(|&input| !case.graph.reads_params(input)));
            let tape = Tape::compile(&folded.graph, &[folded.output]);
            let found = tape.evaluate(&case.params, &case.evaluate(&folded.inputs), Case::ROWS, |row| row);
            assert_eq!(found, [case.expected(&case.params)], "{:?}", case.tree);
        }
    }
}
