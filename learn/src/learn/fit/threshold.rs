//! A coefficient that an inequality reads, as `capacity` in `if(bytes > capacity, 3, 1)`.

use super::space::Space;
use crate::engine::graph::{Graph, Id, Node};
use crate::engine::tape::Tape;

/// One such coefficient, with all its levels.
#[derive(Clone)]
pub struct Threshold {
    /// The axis of each level that has one.
    pub(super) axes: Vec<Option<usize>>,
    /// For each inequality: whether it holds, and the run's level. After the fit's inputs, a tape takes a
    /// value of the coefficient for each run.
    pub(super) tapes: Vec<Tape>,
    /// Whether it also moves a time between jumps, as in `if(x > t, 5 + x - t, 0)`.
    pub(super) has_slope: bool,
}

impl Threshold {
    /// The free thresholds of the prediction `output`, in a graph of this many inputs.
    pub(super) fn all(graph: &mut Graph, output: Id, inputs: usize, space: &Space) -> Vec<Self> {
        let mut all = Vec::new();
        for compared in graph.compared_params(output) {
            let axis_of = |param: usize| space.axes.iter().position(|axis| axis.coefficient == param);
            let axes: Vec<_> = compared.params.clone().map(axis_of).collect();
            if axes.iter().all(Option::is_none) {
                continue;
            }
            let (slopes, zero) = (graph.gradient(output, space.held.len()), graph.constant(0.0));
            let has_slope = slopes[compared.params].iter().any(|&slope| slope != zero);
            let tape = |&inequality: &Id| {
                let holds = graph.substituted(inequality, &[(compared.node, Node::Input(inputs))]);
                Tape::with_inputs(graph, &[holds, compared.code], (0..=inputs).collect())
            };
            all.push(Self { axes, tapes: compared.inequalities.iter().map(tape).collect(), has_slope });
        }
        all
    }
}
