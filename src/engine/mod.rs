//! Arithmetic over blocks of rows: a graph of operations, its derivatives, and the flat tape
//! that runs them. It knows nothing of models or tables.

mod derive;
mod graph;
mod operation;
mod rewrite;
mod scalar;
mod tape;
mod vector;

pub(crate) use graph::{Graph, Id, Node};
pub(crate) use operation::{Binary, Unary};
pub(crate) use scalar::ScalarMachine;
pub(crate) use tape::Tape;
pub(crate) use vector::{Block, LANES, Machine, Outputs};
