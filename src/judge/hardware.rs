//! What a card says of a matrix rate or a stream's share.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::quantities::hardware::{MatrixRate, Provenance, Streams};

/// A figure's term must limit this many runs, which is to give over half of their time.
pub(crate) const LEAST_RUNS: usize = 3;
/// And its interval must be within this fraction of it.
pub(super) const WIDEST: f64 = 0.15;

/// The doubt about a figure that would be determined if the model fitted.
pub(crate) const MODEL_MISSES: &str = "the model misses the runs";
/// The doubt about a figure that is too near the limit to be judged without resampling.
pub(crate) const NEEDS_BOOTSTRAP: &str = "only a bootstrap could show that it is certain enough";
/// The start of the doubt about a figure that a bound holds.
pub(crate) const HELD_BY: &str = "it is held by";

/// What the runs say of a matrix rate or a stream's share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Figure {
    /// The value at the fitted coefficients, which predictions use.
    pub fitted: f64,
    /// The low end of its 95% interval, where it is determined.
    pub low: Option<f64>,
    /// The high end.
    pub high: Option<f64>,
    /// The published peak.
    pub peak: Option<f64>,
    /// The runs in which its term gives over half the time.
    pub dominant_runs: usize,
    /// Why the runs do not determine it; empty if they do.
    pub doubts: Vec<String>,
}

impl Figure {
    /// Whether the card gives the fitted value, with the data set's provenance.
    pub fn is_determined(&self) -> bool {
        self.doubts.is_empty()
    }
}

/// What a figure that the runs determine is credited to.
pub(crate) struct Attribution {
    pub provenance: Provenance,
    pub cite: String,
}

pub(crate) type LimitedRuns = IndexMap<String, Vec<usize>>;

#[derive(Clone, Default)]
pub(crate) struct HardwareFigures {
    /// By `matrix_rates.LEVEL` or `streams.NAME`.
    pub figures: IndexMap<String, Figure>,
    /// For each of those, the kinds whose models declare it.
    pub kinds: Vec<Vec<usize>>,
    /// For each kind, its runs in which a figure's term gives over half the time, by the figure's name.
    pub limited_runs: Vec<LimitedRuns>,
    pub matrix_rates: IndexMap<String, MatrixRate>,
    pub streams: Option<Streams>,
}
