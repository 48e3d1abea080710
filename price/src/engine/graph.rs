//! A graph of operations in which equal subexpressions are one node and constants are folded.

use foldhash::HashMap;

use super::operation::{Binary, Unary, look_up, position};

/// A node's position. Operands always come before the nodes that use them.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A number, as its bits.
    Const(u64),
    /// A number that is the same for every row and may change between evaluations.
    Param(usize),
    /// A number that each row has.
    Input(usize),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Select(Id, Id, Id),
    /// One of `count` constants of the graph's tables, chosen by a level's code.
    Lookup {
        first: usize,
        count: usize,
        code: Id,
    },
    /// The position of a number among `count` sorted constants of the graph's tables, or else `count`.
    Position {
        first: usize,
        count: usize,
        key: Id,
    },
    /// One of `count` parameters, chosen by a level's code.
    Gather {
        first: usize,
        count: usize,
        code: Id,
    },
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Id> {
        let (ids, count) = match self {
            Self::Const(_) | Self::Param(_) | Self::Input(_) => ([0; 3], 0),
            Self::Unary(_, a) | Self::Lookup { code: a, .. } | Self::Gather { code: a, .. } => ([a, 0, 0], 1),
            Self::Position { key, .. } => ([key, 0, 0], 1),
            Self::Binary(_, a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) => ([a, b, c], 3),
        };
        ids.into_iter().take(count)
    }

    pub(super) fn map_operands(self, map: impl Fn(Id) -> Id) -> Self {
        match self {
            Self::Const(_) | Self::Param(_) | Self::Input(_) => self,
            Self::Unary(op, a) => Self::Unary(op, map(a)),
            Self::Binary(op, a, b) => Self::Binary(op, map(a), map(b)),
            Self::Select(a, b, c) => Self::Select(map(a), map(b), map(c)),
            Self::Lookup { first, count, code } => Self::Lookup { first, count, code: map(code) },
            Self::Position { first, count, key } => Self::Position { first, count, key: map(key) },
            Self::Gather { first, count, code } => Self::Gather { first, count, code: map(code) },
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) tables: Vec<f64>,
    reads_params: Vec<bool>,
    reads_rows: Vec<bool>,
    known: HashMap<Node, Id>,
}

impl Graph {
    pub fn push(&mut self, node: Node) -> Id {
        if let Some(id) =
            self.known.get(&node).copied().or_else(|| self.simplified(node)).or_else(|| self.tabulated(node))
        {
            return id;
        }
        let gathers = matches!(node, Node::Param(_) | Node::Gather { .. });
        self.reads_params.push(gathers || node.operands().any(|id| self.reads_params[id]));
        self.reads_rows.push(matches!(node, Node::Input(_)) || node.operands().any(|id| self.reads_rows[id]));
        self.nodes.push(node);
        self.known.insert(node, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    /// A node with the same value that costs less, where there is one.
    fn simplified(&mut self, node: Node) -> Option<Id> {
        use Binary::*;
        match node {
            Node::Unary(op, a) => self.value(a).map(|a| self.constant(op.apply(a))),
            Node::Binary(op, a, b) => match (op, self.value(a), self.value(b)) {
                (_, Some(a), Some(b)) => Some(self.constant(op.apply(a, b))),
                (Add, Some(0.0), _) | (Mul | Chain, Some(1.0), _) | (Chain, _, Some(0.0)) => Some(b),
                (Add | Sub, _, Some(0.0)) | (Mul | Chain | Div | Pow, _, Some(1.0)) | (Chain, Some(0.0), _) => Some(a),
                (Pow, _, Some(2.0)) => Some(self.binary(Mul, a, a)),
                _ => None,
            },
            Node::Select(condition, a, b) => match self.value(condition) {
                Some(0.0) => Some(b),
                Some(_) => Some(a),
                None => (a == b).then_some(a),
            },
            Node::Lookup { first, count, code } => {
                self.value(code).map(|code| self.constant(look_up(&self.tables[first..][..count], code)))
            }
            Node::Position { first, count, key } => {
                self.value(key).map(|key| self.constant(position(&self.tables[first..][..count], key)))
            }
            Node::Gather { first, count, code } => self.value(code).map(|code| match code as usize {
                level if level < count => self.push(Node::Param(first + level)),
                _ => self.constant(f64::NAN),
            }),
            _ => None,
        }
    }

    /// One lookup for a node whose operands are constants and lookups by the same code.
    fn tabulated(&mut self, node: Node) -> Option<Id> {
        let (count, code) = node.operands().find_map(|id| match self.nodes[id] {
            Node::Lookup { count, code, .. } if count <= crate::limits::LEVELS => Some((count, code)),
            _ => None,
        })?;
        let entry = |level: usize| {
            let at = |id: Id| match self.nodes[id] {
                Node::Lookup { first, code: by, .. } if by == code => Some(self.tables[first + level]),
                _ => self.value(id),
            };
            match node {
                Node::Unary(op, a) => Some(op.apply(at(a)?)),
                Node::Binary(op, a, b) => Some(op.apply(at(a)?, at(b)?)),
                Node::Select(a, b, c) => Some(super::operation::select(at(a)?, at(b)?, at(c)?)),
                _ => None,
            }
        };
        let table: Vec<_> = (0..count).map(entry).collect::<Option<_>>().filter(|_| count > 0)?;
        let id = self.lookup(code, table);
        self.known.insert(node, id);
        Some(id)
    }

    pub fn constant(&mut self, value: f64) -> Id {
        self.push(Node::Const(value.to_bits()))
    }

    pub fn unary(&mut self, op: Unary, a: Id) -> Id {
        self.push(Node::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.push(Node::Binary(op, a, b))
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.push(Node::Select(condition, then, otherwise))
    }

    /// The entry of `table` that `code` picks.
    pub fn lookup(&mut self, code: Id, table: impl IntoIterator<Item = f64>) -> Id {
        let first = self.tables.len();
        self.tables.extend(table);
        self.push(Node::Lookup { first, count: self.tables.len() - first, code })
    }

    /// The [`position`] of `key` in `table`.
    pub fn position(&mut self, key: Id, table: &[f64]) -> Id {
        let first = self.tables.len();
        self.tables.extend(table);
        self.push(Node::Position { first, count: table.len(), key })
    }

    fn value(&self, id: Id) -> Option<f64> {
        match self.nodes[id] {
            Node::Const(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn reads_params(&self, id: Id) -> bool {
        self.reads_params[id]
    }

    pub(super) fn reads_rows(&self, id: Id) -> bool {
        self.reads_rows[id]
    }

    /// The pairs of nodes under `output` that must have the same unit, of which at least one reads a
    /// parameter: those that are added, compared or chosen between, and each exponent with 1.
    pub fn compared_operands(&mut self, output: Id) -> Vec<(Id, Id)> {
        use Binary::*;
        let one = self.constant(1.0);
        let operands = |id: Id| match self.nodes[id] {
            Node::Binary(Add | Sub | Max | Min, a, b) | Node::Select(_, a, b) => Some((a, b)),
            Node::Binary(op, a, b) if op.is_comparison() => Some((a, b)),
            Node::Binary(Pow, _, exponent) | Node::Unary(Unary::Exp, exponent) => Some((exponent, one)),
            _ => None,
        };
        let pairs = self.needed_by(&[output]).into_iter().filter_map(operands);
        pairs.filter(|&(a, b)| self.reads_params(a) || self.reads_params(b)).collect()
    }

    /// The nodes that `outputs` need, each after its operands and close to its first use.
    pub(super) fn needed_by(&self, outputs: &[Id]) -> Vec<Id> {
        let mut seen = vec![false; self.nodes.len()];
        let mut order = Vec::new();
        let mut stack: Vec<_> = outputs.iter().rev().map(|&id| (id, false)).collect();
        while let Some((id, operands_done)) = stack.pop() {
            if operands_done {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                stack.push((id, true));
                let first = stack.len();
                stack.extend(self.nodes[id].operands().map(|operand| (operand, false)));
                stack[first..].reverse();
            }
        }
        order
    }
}
