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

pub mod apply;
mod calibration;
mod card;
pub mod chooser;
#[cfg(feature = "cli")]
pub mod cmd;
pub mod diff;
pub mod drift;
pub mod export;
pub mod external;
mod files;
mod gate;
mod judge;
mod read;

#[cfg(feature = "measure")]
pub mod measure;
mod memory;
mod models;

mod predict;
pub mod propose;

#[cfg(feature = "report")]
pub mod report;
mod saved;
#[cfg(feature = "schema")]
pub mod schema;
#[cfg(feature = "serve")]
pub mod serve;
mod spreadsheet;
pub mod suggest;
mod tabulate;

use calibrate_learn::{bands, learn, progress, runs, settings, stats, validation};
use calibrate_price::{
    correction, digest, documents, engine, error, failures, layout, linear, model, parallel, quantities, text, upgrade,
};

#[doc(inline)]
pub use calibrate_price::{Pricer, limits};
pub use calibration::fit::{audit, fit, fit_from, fit_runs};
pub use calibration::loss_function::LossFunction;
pub use calibration::outcome::Calibration;
pub use card::fields::{Card, CardVerdict};
pub use error::{Error, ErrorKind, Result};
pub use gate::{FailOn, Gate, Grade};
pub use judge::detail::{FindingDetail, SuspectRow};
pub use judge::estimate::Status;
pub use judge::finding::{Finding, FindingKind};
pub use model::definition::Model;
pub use predict::exclusion::Exclusion;
pub use predict::grid::Grid;
pub use predict::listing::Listing;
pub use predict::predictions::{Prediction, Predictions};
pub use predict::question::Question;
pub use predict::sweep::{Series, Subject, Sweep, Swept, SweptTime};
pub use predict::total::Total;
pub use predict::totals::Totals;
pub use progress::Progress;
pub use quantities::demand::{Demand, DemandRow};
pub use quantities::gemm::GemmRow;
pub use quantities::hardware::{Fact, MatrixRate, PerCycle, Provenance, Streams};
pub use quantities::plan::{Fidelity, PlanQuantities};
pub use quantities::row::Row;
pub use quantities::rowwise::{ComputeFacts, RowwiseRow, SfpuKind};
pub use read::dataset::DataSet;
pub use read::discover::Source;
pub use read::manifest::Manifest;
pub use read::side_table::SideTable;
pub use read::table::Table;
pub use runs::array::Array;
pub use runs::columns::Columns;
pub use runs::origin::InputRow;
pub use settings::{Loss, Settings};
pub use tabulate::write_csv;
pub use validation::score::Scores;

/// What the command line, the Python package and the tests need beyond the manual. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use calibrate_price::text;

    pub mod files {
        pub use crate::files::{pause_writes, replace_all};
    }

    pub mod parquet {
        pub use crate::read::formats::parquet_choice::read_parquet_with;
        pub use crate::read::formats::parquet_footer::damaged;
    }

    pub mod models {
        pub use crate::models::{built_in, names};
    }

    pub use crate::calibration::loss_function::LossEvaluation;
    pub use crate::card::correction::Correction;
    pub use crate::card::fields::Search;
    pub use crate::judge::counters::Observed;
    pub use crate::judge::estimate::Estimate;
    pub use crate::judge::hardware::Figure;
    pub use crate::judge::metrics::{Metrics, Validated};
    pub use crate::predict::table::AddedColumn;
    pub use crate::read::copied::TextColumns;
    pub use crate::read::number::Decimal;
    pub use crate::runs::array::Scalar;
    pub use crate::settings::FitOptions;
    pub use crate::suggest::inquiry::{Inquiry, RunsSoFar};
}

/// Runs the examples of the manual's guide to the library as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/guides/library.md")]
struct LibraryPage;

/// And those of its guide for compilers.
#[cfg(doctest)]
#[doc = include_str!("../docs/guides/compiler.md")]
struct CompilerPage;
