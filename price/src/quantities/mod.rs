//! The types that a simulator shares with this crate, so that it can fit and price without files.

pub mod demand;
pub mod gemm;
pub mod hardware;
pub mod plan;
pub mod row;
pub mod rowwise;
mod sfpu_reader;
