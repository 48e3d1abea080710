//! Reverse-mode differentiation. The backward sweep is written into the graph as more nodes, so
//! it is simplified and compiled like the forward one, and each row gets its own gradient.

use super::graph::{Graph, Id, Node};
use super::operation::Binary::*;
use super::operation::{Binary, Unary};

impl Graph {
    /// The slope of `output` in each of the parameters `0..count`.
    pub fn gradient(&mut self, output: Id, count: usize) -> Vec<Id> {
        let zero = self.constant(0.0);
        let mut slopes = vec![zero; count];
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
                    for (level, slope) in slopes[first..first + count].iter_mut().enumerate() {
                        let level = self.constant(level as f64);
                        let chosen = self.binary(Equal, code, level);
                        let share = self.select(chosen, adjoint, zero);
                        *slope = self.binary(Add, *slope, share);
                    }
                }
                node => {
                    for (operand, share) in node.operands().zip(self.shares(id, adjoint)) {
                        adjoints[operand] = self.binary(Add, adjoints[operand], share);
                    }
                }
            }
        }
        slopes
    }

    /// What each operand of a node gets of the node's adjoint.
    fn shares(&mut self, id: Id, adjoint: Id) -> Vec<Id> {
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
                // The opposite of `Max`, so that on a tie each side of an overlap gets one share.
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
