//! A small event-driven simulator of a tiled many-core chip. It shares no formula with any cost model.
#![allow(dead_code, reason = "the command, the tests and the benchmarks each use a part")]

pub mod events;
pub mod gemm;
pub mod hardware;
pub mod kernels;
pub mod plan;
pub mod sample;
pub mod stream;
