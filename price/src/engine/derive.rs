//! Reverse-mode differentiation. The backward sweep is written into the graph as more nodes, so
//! it is simplified and compiled like the forward one, and each row gets its own gradient.

use std::ops::Range;

use super::graph::{Graph, Id, Node};
use super::operation::Binary::*;
use super::operation::{Binary, Unary};

/// Parameters of which each row reads one.
pub struct Gathered {
    pub params: Range<usize>,
    /// Which of them a row reads, from 0.
    pub code: Id,
    /// The derivative with respect to that one.
    pub slope: Id,
}

impl Graph {
    /// The derivative of `output` with respect to each of the parameters `0..count`.
    pub fn gradient(&mut self, output: Id, count: usize) -> Vec<Id> {
        self.gradient_and_gathered(output, count).0
    }

    /// The same, and the derivatives with respect to gathered parameters again, in a sparse form.
    pub fn gradient_and_gathered(&mut self, output: Id, count: usize) -> (Vec<Id>, Vec<Gathered>) {
        let zero = self.constant(0.0);
        let (mut slopes, mut gathered) = (vec![zero; count], Vec::new());
        let mut adjoints = vec![zero; output + 1];
        adjoints[output] = self.constant(1.0);
        for id in (0..=output).rev() {
            let adjoint = adjoints[id];
            if adjoint == zero || !self.reads_params(id) {
                continue;
            }
            match self.nodes[id] {
                Node::Param(index) if index < count => slopes[index] = self.binary(Add, slopes[index], adjoint),
                Node::Gather { first, count, code } => {
                    gathered.push(Gathered { params: first..first + count, code, slope: adjoint });
                    for (level, slope) in slopes[first..first + count].iter_mut().enumerate() {
                        let level = self.constant(level as f64);
                        let chosen = self.binary(Equal, code, level);
                        let contribution = self.select(chosen, adjoint, zero);
                        *slope = self.binary(Add, *slope, contribution);
                    }
                }
                node => {
                    for (operand, contribution) in node.operands().zip(self.operand_adjoints(id, adjoint)) {
                        adjoints[operand] = self.binary(Add, adjoints[operand], contribution);
                    }
                }
            }
        }
        (slopes, gathered)
    }

    /// A node's contribution to the adjoint of each of its operands.
    fn operand_adjoints(&mut self, id: Id, adjoint: Id) -> Vec<Id> {
        match self.nodes[id] {
            Node::Unary(op, a) => {
                let slope = self.unary_slope(op, a, id);
                vec![self.binary(Chain, adjoint, slope)]
            }
            Node::Binary(Max, a, b) => {
                let first_wins = self.binary(GreaterOrEqual, a, b);
                self.routed(first_wins, adjoint).into()
            }
            Node::Binary(Min, a, b) => {
                // The opposite of `Max`, so that on a tie `max + min` has the gradient of a sum.
                let second_wins = self.binary(GreaterOrEqual, a, b);
                self.routed(second_wins, adjoint).into_iter().rev().collect()
            }
            Node::Binary(op, a, b) => {
                self.binary_slopes(op, a, b, id).map(|slope| self.binary(Chain, adjoint, slope)).into()
            }
            Node::Select(condition, ..) => {
                let [then, otherwise] = self.routed(condition, adjoint);
                vec![self.constant(0.0), then, otherwise]
            }
            _ => Vec::new(),
        }
    }

    /// The adjoints of the two branches of a choice: the one not taken gets zero.
    fn routed(&mut self, condition: Id, adjoint: Id) -> [Id; 2] {
        let zero = self.constant(0.0);
        [self.select(condition, adjoint, zero), self.select(condition, zero, adjoint)]
    }

    fn unary_slope(&mut self, op: Unary, a: Id, result: Id) -> Id {
        let mut over = |numerator: f64, denominator: Id| {
            let numerator = self.constant(numerator);
            self.binary(Div, numerator, denominator)
        };
        match op {
            Unary::Sqrt => over(0.5, result),
            Unary::Ln => over(1.0, a),
            Unary::Log2 => over(std::f64::consts::LOG2_E, a),
            Unary::Exp => result,
            Unary::Neg => self.constant(-1.0),
            Unary::Abs => {
                let [zero, down, up] = [0.0, -1.0, 1.0].map(|value| self.constant(value));
                let negative = self.binary(Less, a, zero);
                self.select(negative, down, up)
            }
            Unary::Not | Unary::Ceil | Unary::Floor => self.constant(0.0),
        }
    }

    fn binary_slopes(&mut self, op: Binary, a: Id, b: Id, result: Id) -> [Id; 2] {
        let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|value| self.constant(value));
        match op {
            Add => [one, one],
            Sub => [one, minus_one],
            Mul | Chain => [b, a],
            Div => {
                let negated = self.binary(Div, minus_one, b);
                [self.binary(Div, one, b), self.binary(Chain, result, negated)]
            }
            Pow => {
                let lowered = self.binary(Sub, b, one);
                let power = self.binary(Pow, a, lowered);
                let log = self.unary(Unary::Ln, a);
                [self.binary(Chain, b, power), self.binary(Chain, result, log)]
            }
            _ => [zero, zero],
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::LN_2;

    use super::*;
    use crate::engine::testing::{Case, PARAMS, assert_near, value_and_gradient};

    #[test]
    fn every_operation_has_its_textbook_derivative() {
        let (x, y) = (2.5_f64, -1.5_f64);
        let unary = [
            (Unary::Neg, x, -x, -1.0),
            (Unary::Abs, y, -y, -1.0),
            (Unary::Abs, x, x, 1.0),
            (Unary::Sqrt, x, x.sqrt(), 0.5 / x.sqrt()),
            (Unary::Exp, y, y.exp(), y.exp()),
            (Unary::Ln, x, x.ln(), 1.0 / x),
            (Unary::Log2, x, x.log2(), 1.0 / (x * LN_2)),
            (Unary::Ceil, x, 3.0, 0.0),
            (Unary::Floor, y, -2.0, 0.0),
            (Unary::Not, x, 0.0, 0.0),
        ];
        for (op, at, value, derivative) in unary {
            assert_near(
                value_and_gradient(|graph, a, _| graph.unary(op, a), &[at, 0.0]),
                [value, derivative, 0.0],
                1e-15,
            );
        }
        let binary = [
            (Add, [x + y, 1.0, 1.0]),
            (Sub, [x - y, 1.0, -1.0]),
            (Mul, [x * y, y, x]),
            (Div, [x / y, 1.0 / y, -x / (y * y)]),
            (Pow, [x.powf(y), y * x.powf(y - 1.0), x.powf(y) * x.ln()]),
            (Max, [x, 1.0, 0.0]),
            (Min, [y, 0.0, 1.0]),
            (Greater, [1.0, 0.0, 0.0]),
        ];
        for (op, expected) in binary {
            assert_near(value_and_gradient(|graph, a, b| graph.binary(op, a, b), &[x, y]), expected, 1e-15);
        }
    }

    #[test]
    fn max_plus_min_has_the_gradient_of_a_sum_even_on_a_tie() {
        let sum = |graph: &mut Graph, a, b| {
            let [max, min] = [Max, Min].map(|op| graph.binary(op, a, b));
            graph.binary(Add, max, min)
        };
        assert_eq!(value_and_gradient(sum, &[2.0, 2.0]), [4.0, 1.0, 1.0]);
    }

    #[test]
    fn an_infinity_in_a_branch_that_is_not_taken_leaves_the_gradient_finite() {
        let guarded = |graph: &mut Graph, a, b| {
            let ratio = graph.binary(Div, a, b);
            graph.select(b, ratio, a)
        };
        assert_eq!(value_and_gradient(guarded, &[3.0, 0.0]), [3.0, 1.0, 0.0]);
    }

    #[test]
    fn gradients_of_random_expressions_match_central_differences() {
        const STEP: f64 = 1e-7;
        for seed in 0..200 {
            let mut case = Case::new(seed);
            let gradient = case.graph.gradient(case.output, PARAMS);
            for (param, derivatives) in case.evaluate(&gradient).into_iter().enumerate() {
                let [below, above] = [-STEP, STEP].map(|step| {
                    let mut params = case.params.clone();
                    params[param] += step;
                    case.expected(&params)
                });
                for (row, found) in derivatives.into_iter().enumerate() {
                    let expected = (above[row] - below[row]) / (2.0 * STEP);
                    let tolerance = 1e-6 * (above[row] + expected.abs());
                    assert!((found - expected).abs() < tolerance, "{found} is not {expected} in {:?}", case.tree);
                }
            }
        }
    }
}
