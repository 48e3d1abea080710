//! Says whether times moved between successive builds, where, and which coefficients explain that.
//!
//! Two builds' runs are read as one set, in which a run that both have is a pair (`pairs`). The formula is fitted once, to
//! both, for the share of each run's time that each coefficient sets (`formula`). If a coefficient changed by a small log
//! ratio, each run's time changed by that times its share, so the changes are regressed on the shares (`regression`,
//! `suspects`), and on regions of the columns (`regions`).
//!
//! Data sets are matched between builds by folder and model, or with no model by header. Runs that newly fail, vanish or are added
//! are counted, and are no move. A single run has moved only if it has three repeats in each build, or if most other times recur
//! exactly. Busy counters are not used, and an interval takes the formula's form as right.

mod builds;
mod compare;
mod formula;
mod observations;
mod outcome;
mod pairs;
#[cfg(feature = "report")]
mod plot;
mod regions;
mod regression;
mod render;
mod suspects;

pub use builds::Build;
pub use compare::{Options, drift};
pub use outcome::{Cause, Compared, Counts, Drift, Factor, Region, Step, Suspect, Verdict};
