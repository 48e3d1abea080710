//! The types that a simulator shares with this crate, so that it can fit and price without files.

pub(crate) mod demand;
pub(crate) mod gemm;
pub(crate) mod hardware;
pub(crate) mod plan;
pub(crate) mod row;
pub(crate) mod rowwise;
mod sfpu_reader;
