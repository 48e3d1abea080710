//! Fits the constants of an accelerator's analytical cost model to measured runs, so that the
//! model ranks alternatives as the hardware did and predicts their times.
//!
//! Data flows one way: a [`Model`] and [`Table`]s make a [`DataSet`]; [`fit`] turns that into a
//! [`Card`]; and a card prices tables with [`Card::predict`], or a simulator's own values with a
//! [`Pricer`]. With `default-features = false` there is no command line, report or server.
//!
//! Fit runs that a simulator holds in memory, and price a new one:
//!
//! ```
//! use calibrate::{GemmRow, Settings};
//!
//! # fn simulate(row: &GemmRow) -> f64 { 250.0 + (row.chunks_in_sequence * (3 * row.chunk_compute_cycles + 20)) as f64 }
//! let tiling = |m, chunks| GemmRow { m, chunks_in_sequence: chunks, chunk_compute_cycles: m / chunks, ..Default::default() };
//! let rows = [256, 512, 1024, 2048].into_iter().flat_map(|m| [1, 4, 16].map(|chunks| tiling(m, chunks)));
//! let runs: Vec<_> = rows.map(|row| (row, simulate(&row))).collect();
//! let card = calibrate::fit_runs("my-array", &runs, &Settings::default())?;
//! let unseen = tiling(4096, 8);
//! assert!((card.pricer()?.price(&unseen) / simulate(&unseen) - 1.0).abs() < 0.001);
//! # Ok::<(), calibrate::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod assess;
mod card;
mod dataset;
pub mod diff;
mod digest;
mod engine;
mod error;
pub mod export;
pub mod files;
mod fit;
pub mod limits;
mod model;
mod progress;
pub mod propose;
mod quantities;
#[cfg(feature = "report")]
pub mod report;
#[cfg(feature = "schema")]
pub mod schema;
#[cfg(feature = "serve")]
pub mod serve;
mod settings;
mod stats;
pub mod suggest;
mod table;
pub mod text;

pub use assess::{
    Baselines, Estimate, Figure, Finding, FindingKind, GroupStability, Metrics, Scores, Stability, Status, Unit,
    Validated, audit,
};
pub use card::{
    Calibration, Card, Digests, Measured, Prediction, Predictions, Pricer, Runs, Search, Uncertainty, fit, fit_runs,
};
pub use dataset::{DataSet, MANIFEST_NAME, Manifest, RunsBlock, Source};
pub use error::{Error, ErrorKind, Result};
pub use fit::{LossFunction, Stop};
pub use model::{CoefficientOverride, Model};
pub use progress::Progress;
pub use quantities::{
    ComputeFacts, Demand, DemandRow, Fact, Fidelity, GemmRow, MatrixRate, PerCycle, PlanQuantities, Provenance, Row,
    RowwiseRow, SfpuKind, Streams, write_csv,
};
pub use settings::{FitOptions, Loss, Settings};
pub use table::{Decimal, Table};
