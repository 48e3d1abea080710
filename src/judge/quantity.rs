//! A number that follows from the fitted coefficients, such as a matrix rate.

use crate::engine::graph::{Id, Node};
use crate::engine::tape::Tape;
use crate::learn::fit::space::Axis;
use crate::model::expr::Expr;
use crate::model::lower::Lowered;
use crate::runs::joint::part::Part;

/// It is written in one kind's coefficients, and takes those of the stack.
pub(super) struct Quantity<'p> {
    pub part: &'p Part,
    /// A run of that kind at which to read it.
    run: usize,
    value: Tape,
    with_slopes: Tape,
}

impl<'p> Quantity<'p> {
    pub fn of_expression(part: &'p Part, expr: &Expr, run: usize) -> Self {
        Self::new(part, run, |lowered| lowered.expr(expr))
    }

    pub fn of_coefficient(part: &'p Part, index: usize) -> Self {
        Self::new(part, 0, |lowered| lowered.graph.push(Node::Param(index)))
    }

    fn new(part: &'p Part, run: usize, node: impl FnOnce(&mut Lowered) -> Id) -> Self {
        let mut lowered = Lowered::new(&part.input.model, &part.input.runs.frame.levels);
        let node = node(&mut lowered);
        let with_slopes = lowered.with_slopes(node, &Vec::from_iter(0..part.sources.len()));
        Self { part, run, value: Tape::compile(&lowered.graph, &[node]), with_slopes }
    }

    fn outputs(&self, tape: &Tape, own_values: &[f64]) -> Vec<f64> {
        tape.evaluate(own_values, &self.part.input.runs.frame.values, 1, |_| self.run).concat()
    }

    /// JSON has no infinity, which a rate is when its cost is zero.
    pub fn at(&self, values: &[f64]) -> f64 {
        self.outputs(&self.value, &self.part.values(values))[0].min(f64::MAX)
    }

    /// Its slope in each coefficient.
    pub fn slopes(&self, values: &[f64]) -> Vec<f64> {
        self.part.slopes(values, &self.outputs(&self.with_slopes, &self.part.values(values))[1..])
    }

    pub fn slopes_on(&self, axes: &[Axis], values: &[f64]) -> Vec<f64> {
        let slopes = self.slopes(values);
        axes.iter().map(|axis| slopes[axis.coefficient]).collect()
    }
}

/// The axes in which some slopes are not zero.
pub(super) fn moving_axes(slopes: &[f64]) -> Vec<usize> {
    (0..slopes.len()).filter(|&axis| slopes[axis] != 0.0).collect()
}
