//! Fits the constants of an accelerator's analytical cost model to measured runs, so that the
//! model ranks alternatives as the hardware did and predicts their times.
//!
//! Data flows one way: a [`Model`] and [`Table`]s or [`Columns`] make a [`DataSet`]; [`fit`] turns that into a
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

// The command line names the library as any other program does.
#[cfg(feature = "cli")]
extern crate self as calibrate;

mod assess;
mod calibration;
mod card;
#[cfg(feature = "cli")]
pub mod cmd;
mod correct;
pub mod diff;
mod digest;
mod draft;
mod engine;
mod error;
pub mod export;
pub mod files;
mod fit;
mod gate;
mod ingest;
mod layout;
pub mod limits;
mod linear;
#[cfg(feature = "measure")]
pub mod measure;
mod memory;
mod model;
mod predict;
mod progress;
pub mod propose;
mod quantities;
#[cfg(feature = "report")]
pub mod report;
mod runs;
mod saved;
#[cfg(feature = "schema")]
pub mod schema;
#[cfg(feature = "serve")]
pub mod serve;
mod settings;
mod spreadsheet;
mod stats;
pub mod suggest;
mod surrogate;
pub mod text;

pub use assess::detail::{ErrorPattern, FindingDetail, FlatSweep, SuspectRow};
pub use assess::estimate::{Estimate, Status};
pub use assess::finding::{Finding, FindingKind};
pub use assess::hardware::Figure;
pub use assess::score::Scores;
pub use assess::stability::{GroupStability, Stability};
pub use assess::time_limit::TimeLimit;
pub use assess::total_noise::TotalNoise;
pub use assess::units::Unit;
pub use assess::validate::{Baselines, Metrics, Validated};
pub use assess::winner_noise::WinnerNoise;
pub use calibration::fit::{Calibration, audit, audit_with_progress, fit, fit_runs};
pub use calibration::loss_function::{LossEvaluation, LossFunction};
pub use calibration::owned::OwnedCalibration;
pub use calibration::warm_start::WarmStart;
pub use card::correction::Correction;
pub use card::failures::Failures;
pub use card::fields::{Card, CardVerdict, Digests, Measured, Runs, Search, StartedFrom, Uncertainty};
pub use correct::influence::{Followed, Influence};
pub use error::{Error, ErrorKind, Result};
pub use fit::solver::Stop;
pub use gate::{FailOn, Gate, Grade};
pub use ingest::copied::TextColumns;
pub use ingest::dataset::DataSet;
pub use ingest::discover::Source;
pub use ingest::layout_keys::Pivot;
pub use ingest::manifest::{MANIFEST_NAME, Manifest, RunsBlock};
pub use ingest::number::Decimal;
pub use ingest::table::Table;
pub use model::definition::Model;
pub use model::file::CoefficientOverride;
pub use predict::contest::NamedRow;
pub use predict::exclusion::Exclusion;
pub use predict::explanation::{Choice, Contender, Explanation, TermGap};
pub use predict::predictions::{Prediction, Predictions};
pub use predict::pricer::Pricer;
pub use predict::question::Question;
pub use predict::table::{AddedColumn, PredictedTable};
pub use predict::total::{Total, TotalChange};
pub use predict::what_if::{Gain, SetCoefficient, WhatIf};
pub use progress::Progress;
pub use quantities::demand::{Demand, DemandRow};
pub use quantities::gemm::GemmRow;
pub use quantities::hardware::{Fact, MatrixRate, PerCycle, Provenance, Streams};
pub use quantities::plan::{Fidelity, PlanQuantities};
pub use quantities::row::{Row, write_csv};
pub use quantities::rowwise::{ComputeFacts, RowwiseRow, SfpuKind};
pub use runs::array::{Array, Buffer, Scalar};
pub use runs::columns::Columns;
pub use runs::origin::InputRow;
pub use settings::{FitOptions, Loss, Settings};

/// Runs the examples of the manual's page on the library as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;

/// And those of its page on asking a card.
#[cfg(doctest)]
#[doc = include_str!("../docs/asking.md")]
struct AskingPage;
