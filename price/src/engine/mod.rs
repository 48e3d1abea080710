//! Arithmetic over blocks of rows: a graph of operations, its derivatives, and the flat tape
//! that runs them. It knows nothing of models or tables.

pub mod derive;
pub mod graph;
pub mod inequality;
pub mod operation;
pub mod rewrite;
pub mod scalar;
pub mod tape;
#[cfg(test)]
mod testing;
pub mod vector;
