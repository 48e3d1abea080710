//! Rows of the `demand` model.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::row::Row;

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
