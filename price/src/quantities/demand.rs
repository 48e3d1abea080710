//! Rows of the `demand` model.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::row::Row;
use crate::error::{Error, Result};

/// The work that one command asks of each unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Demand {
    /// Bytes that are only read.
    pub weights: f64,
    /// Bytes of state that is read and written back, both directions counted.
    pub rewritten: f64,
    /// Bytes moved for a buffer that is read and appended to.
    pub appended: f64,
    /// 4-bit MACs on the array.
    pub array: f64,
    /// Cycles of the block-scale lanes.
    pub lanes: f64,
    /// f32 operations on the vector unit.
    pub vector: f64,
}

impl Demand {
    /// The row for this demand on a memory whose peak is `peak_bytes_per_s`.
    pub fn at_peak(self, peak_bytes_per_s: f64) -> DemandRow {
        DemandRow { demand: self, peak_bytes_per_s }
    }
}

impl AddAssign for Demand {
    fn add_assign(&mut self, other: Self) {
        self.weights += other.weights;
        self.rewritten += other.rewritten;
        self.appended += other.appended;
        self.array += other.array;
        self.lanes += other.lanes;
        self.vector += other.vector;
    }
}

/// A [`Demand`] with the peak that its streams are shares of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DemandRow {
    /// The work.
    #[serde(flatten)]
    pub demand: Demand,
    /// The memory's peak bandwidth.
    pub peak_bytes_per_s: f64,
}

impl Row for DemandRow {
    const MODEL: &'static str = "demand";
    const MEASURED: &'static str = "seconds";
    const COLUMNS: &'static [&'static str] =
        &["weights", "rewritten", "appended", "array", "lanes", "vector", "peak_bytes_per_s"];

    #[inline(always)]
    fn values(&self) -> impl AsRef<[f64]> {
        let Demand { weights, rewritten, appended, array, lanes, vector } = self.demand;
        [weights, rewritten, appended, array, lanes, vector, self.peak_bytes_per_s]
    }
}

impl Demand {
    /// The seconds that the card's memory takes for this demand's `rewritten` and `appended` bytes
    /// and for `weights` bytes of weights, each at its stream's fitted share of the peak.
    ///
    /// The fitted shares are those that predictions use. They differ from the card's `streams` where those are
    /// undetermined, since `streams` then holds the published share or the prior.
    ///
    /// Fails for a card whose model lacks any of the three streams.
    pub fn memory_s(&self, card: &impl StreamRates, weights: f64) -> Result<f64> {
        let streams =
            [(weights, "streams.read"), (self.rewritten, "streams.rewrite"), (self.appended, "streams.append")];
        let seconds = streams.into_iter().map(|(bytes, stream)| Some(bytes / card.bytes_per_s(stream)?));
        seconds.sum::<Option<f64>>().ok_or_else(|| {
            Error::card("the card has no streams with all three shares fitted")
                .with_remedy("Load a card of the `demand` model.")
        })
    }
}

/// A card, as [`Demand::memory_s`] reads it.
pub trait StreamRates {
    /// The fitted rate of a stream such as `streams.read`.
    fn bytes_per_s(&self, stream: &str) -> Option<f64>;
}
