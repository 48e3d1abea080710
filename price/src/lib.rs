//! Prices plans from a card that `calibrate fit` wrote. It is all that a compiler needs to link.
//!
//! ```
//! use calibrate_price::{Card, PlanQuantities};
//!
//! fn fastest(plans: &[PlanQuantities]) -> calibrate_price::Result<usize> {
//!     Ok(Card::load("fits/my-chip.json")?.pricer()?.rank(plans)[0])
//! }
//! ```
//!
//! The modules are shared with `calibrate`, and may change in any release.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

#[doc(hidden)]
pub mod card;
#[doc(hidden)]
pub mod correction;
#[doc(hidden)]
pub mod digest;
#[doc(hidden)]
pub mod documents;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod failures;
#[doc(hidden)]
pub mod layout;
pub mod limits;
#[doc(hidden)]
pub mod linear;
#[doc(hidden)]
pub mod mappings;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod parallel;
#[doc(hidden)]
pub mod pricer;
#[doc(hidden)]
pub mod quantities;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod upgrade;

pub use card::Card;
pub use error::{Error, ErrorKind, Result};
pub use pricer::Pricer;
pub use quantities::demand::{Demand, DemandRow, StreamRates};
pub use quantities::gemm::GemmRow;
pub use quantities::hardware::{Fact, MatrixRate, PerCycle, Provenance, Streams};
pub use quantities::plan::{Fidelity, PlanQuantities};
pub use quantities::row::Row;
pub use quantities::rowwise::{ComputeFacts, RowwiseRow, SfpuKind};
