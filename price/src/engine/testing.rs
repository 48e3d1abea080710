//! Random expressions, with a plain recursive evaluation that shares no code with the engine's.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::graph::{Graph, Id, Node};
use super::operation::{Binary, Unary};
use super::tape::Tape;

pub(super) const PARAMS: usize = 4;
/// Two numbers, then the code of one of two levels.
pub(super) const INPUTS: usize = 3;
const TABLE: [f64; 2] = [0.75, 1.5];

#[derive(Debug)]
pub(super) enum Tree {
    Number(f64),
    Param(usize),
    Input(usize),
    /// One of the last two parameters, by the level.
    ParamOfLevel,
    /// An entry of [`TABLE`], by the level.
    NumberOfLevel,
    Unary(Unary, Box<Tree>),
    Binary(Binary, Box<[Tree; 2]>),
    IfLess(Box<[Tree; 4]>),
}

impl Tree {
    /// An expression that is positive for positive parameters and inputs.
    pub fn random(rng: &mut impl Rng, depth: usize) -> Self {
        use Binary::*;
        let kind = if depth == 0 { rng.random_range(0..5) } else { rng.random_range(4..12) };
        match kind {
            0 => Self::Number(*[0.5, 1.0, 2.0].choose(rng).unwrap()),
            1 => Self::Input(rng.random_range(0..2)),
            2 => Self::ParamOfLevel,
            3 => Self::NumberOfLevel,
            4 => Self::Param(rng.random_range(0..PARAMS)),
            5 => Self::Unary(Unary::Sqrt, Self::random(rng, depth - 1).into()),
            6 => Self::IfLess(std::array::from_fn(|_| Self::random(rng, depth - 1)).into()),
            _ => {
                let op = *[Add, Add, Mul, Mul, Div, Max, Min].choose(rng).unwrap();
                Self::Binary(op, std::array::from_fn(|_| Self::random(rng, depth - 1)).into())
            }
        }
    }

    pub fn value(&self, params: &[f64], row: &[f64]) -> f64 {
        let of = |tree: &Self| tree.value(params, row);
        match self {
            Self::Number(number) => *number,
            Self::Param(index) => params[*index],
            Self::Input(index) => row[*index],
            Self::ParamOfLevel => params[2 + row[2] as usize],
            Self::NumberOfLevel => TABLE[row[2] as usize],
            Self::Unary(_, a) => of(a).sqrt(),
            Self::Binary(Binary::Add, two) => of(&two[0]) + of(&two[1]),
            Self::Binary(Binary::Mul, two) => of(&two[0]) * of(&two[1]),
            Self::Binary(Binary::Div, two) => of(&two[0]) / of(&two[1]),
            Self::Binary(Binary::Max, two) => of(&two[0]).max(of(&two[1])),
            Self::Binary(_, two) => of(&two[0]).min(of(&two[1])),
            Self::IfLess(four) => of(&four[if of(&four[0]) < of(&four[1]) { 2 } else { 3 }]),
        }
    }

    pub fn add_to(&self, graph: &mut Graph) -> Id {
        let level = graph.push(Node::Input(2));
        match self {
            Self::Number(number) => graph.constant(*number),
            Self::Param(index) => graph.push(Node::Param(*index)),
            Self::Input(index) => graph.push(Node::Input(*index)),
            Self::ParamOfLevel => graph.push(Node::Gather { first: 2, count: 2, code: level }),
            Self::NumberOfLevel => graph.lookup(level, TABLE),
            Self::Unary(op, a) => {
                let a = a.add_to(graph);
                graph.unary(*op, a)
            }
            Self::Binary(op, two) => {
                let [a, b] = two.each_ref().map(|tree| tree.add_to(graph));
                graph.binary(*op, a, b)
            }
            Self::IfLess(four) => {
                let [a, b, then, otherwise] = four.each_ref().map(|tree| tree.add_to(graph));
                let is_less = graph.binary(Binary::Less, a, b);
                graph.select(is_less, then, otherwise)
            }
        }
    }
}

/// A random expression in a graph, with parameters and rows to evaluate it at.
pub(super) struct Case {
    pub tree: Tree,
    pub graph: Graph,
    pub output: Id,
    pub params: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
}

impl Case {
    /// Two blocks and part of a third.
    pub const ROWS: usize = 150;

    pub fn new(seed: usize) -> Self {
        let mut rng = <rand_chacha::ChaCha8Rng as rand::SeedableRng>::seed_from_u64(seed as u64);
        let (tree, mut graph) = (Tree::random(&mut rng, 4), Graph::default());
        let output = tree.add_to(&mut graph);
        let mut numbers = |count: usize| (0..count).map(|_| rng.random_range(0.5..2.0)).collect::<Vec<f64>>();
        let levels = (0..Self::ROWS).map(|row| f64::from(row % 3 == 0)).collect();
        let columns = vec![numbers(Self::ROWS), numbers(Self::ROWS), levels];
        Self { tree, graph, output, params: numbers(PARAMS), columns }
    }

    pub fn row(&self, row: usize) -> [f64; INPUTS] {
        std::array::from_fn(|input| self.columns[input][row])
    }

    /// Every row's value by the plain evaluation.
    pub fn expected(&self, params: &[f64]) -> Vec<f64> {
        (0..Self::ROWS).map(|row| self.tree.value(params, &self.row(row))).collect()
    }

    /// Every row's value of some nodes, by the engine.
    pub fn evaluate(&self, nodes: &[Id]) -> Vec<Vec<f64>> {
        Tape::compile(&self.graph, nodes).evaluate(&self.params, &self.columns, Self::ROWS, |row| row)
    }
}

/// The value of a function of two parameters, and then its derivative in each.
/// `params` may hold more, which are not differentiated.
pub(super) fn value_and_gradient(build: impl FnOnce(&mut Graph, Id, Id) -> Id, params: &[f64]) -> [f64; 3] {
    let mut graph = Graph::default();
    let [a, b] = [0, 1].map(|index| graph.push(Node::Param(index)));
    let output = build(&mut graph, a, b);
    let gradient = graph.gradient(output, 2);
    let results = Tape::compile(&graph, &[output, gradient[0], gradient[1]]).evaluate(params, &[], 1, |row| row);
    std::array::from_fn(|index| results[index][0])
}

#[track_caller]
pub(super) fn assert_near(found: [f64; 3], expected: [f64; 3], tolerance: f64) {
    let is_near = |index: usize| (found[index] - expected[index]).abs() <= tolerance * (1.0 + expected[index].abs());
    assert!((0..3).all(is_near), "{found:?} is not {expected:?}");
}
