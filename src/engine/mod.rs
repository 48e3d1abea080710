//! Arithmetic over blocks of rows: a graph of operations, its derivatives, and the flat tape
//! that runs them. It knows nothing of models or tables.

pub(crate) mod derive;
pub(crate) mod graph;
pub(crate) mod inequality;
pub(crate) mod operation;
pub(crate) mod rewrite;
pub(crate) mod scalar;
pub(crate) mod tape;
#[cfg(test)]
mod testing;
pub(crate) mod vector;
