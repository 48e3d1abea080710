//! Inequalities that a parameter can turn, where an output jumps.

use std::ops::Range;

use super::graph::{Graph, Id, Node};

/// A parameter, or a family of them, that some inequalities read.
pub struct Compared {
    /// The node that gives a row its parameter.
    pub node: Id,
    pub params: Range<usize>,
    /// Which of them a row reads, from 0.
    pub code: Id,
    pub inequalities: Vec<Id>,
}

impl Graph {
    /// The inequalities under `output` that read a parameter.
    pub fn inequalities(&self, output: Id) -> Vec<Id> {
        let is_inequality = |id: Id| matches!(self.nodes[id], Node::Binary(op, ..) if op.is_inequality());
        self.needed_by(&[output]).into_iter().filter(|&id| is_inequality(id) && self.reads_params(id)).collect()
    }

    /// The parameters that they read, in order.
    pub fn compared_params(&mut self, output: Id) -> Vec<Compared> {
        let mut all = Vec::<Compared>::new();
        for inequality in self.inequalities(output) {
            for node in self.needed_by(&[inequality]) {
                let (params, code) = match self.nodes[node] {
                    Node::Param(index) => (index..index + 1, self.constant(0.0)),
                    Node::Gather { first, count, code } => (first..first + count, code),
                    _ => continue,
                };
                match all.iter_mut().find(|known| known.node == node) {
                    Some(known) => known.inequalities.push(inequality),
                    None => all.push(Compared { node, params, code, inequalities: vec![inequality] }),
                }
            }
        }
        all.sort_by_key(|compared| compared.params.start);
        all
    }

    /// A copy of `output` in which each of some nodes is replaced.
    pub fn substituted(&mut self, output: Id, replacements: &[(Id, Node)]) -> Id {
        let mut copies = vec![0; self.nodes.len()];
        for id in self.needed_by(&[output]) {
            let replacement = replacements.iter().find(|(old, _)| *old == id).map(|&(_, new)| new);
            copies[id] = self.push(replacement.unwrap_or(self.nodes[id].map_operands(|operand| copies[operand])));
        }
        copies[output]
    }
}
