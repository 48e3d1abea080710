//! The mean of a fitted Gaussian process, with a Matérn 3/2 kernel.

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::linear::squared_distance;

/// A sum of kernels, one around each run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Process {
    /// The coordinates that distances are measured in.
    pub axes: Vec<ProcessAxis>,
    /// Each run's coordinates.
    #[serde(serialize_with = "crate::layout::an_item_a_line")]
    pub centres: Vec<Vec<f64>>,
    /// Each run's weight.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    pub weights: Vec<f64>,
}

/// A coordinate: `asinh(feature / scale) / length`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct ProcessAxis {
    /// The feature, by index.
    pub feature: usize,
    /// Well above this size, the coordinate is logarithmic.
    pub scale: f64,
    /// The kernel's length along it.
    pub length: f64,
}

impl ProcessAxis {
    pub fn coordinate(&self, value: f64) -> f64 {
        libm::asinh(value / self.scale) / self.length
    }
}

/// The Matérn 3/2 kernel, with its usual factor of √3 taken into the lengths.
pub(super) fn kernel(distance: f64) -> f64 {
    (1.0 + distance) * libm::exp(-distance)
}

impl Process {
    pub fn is_valid(&self, features: usize) -> bool {
        let is_valid = |axis: &ProcessAxis| axis.feature < features && axis.scale > 0.0 && axis.length > 0.0;
        (1..=limits::FEATURES).contains(&self.axes.len())
            && self.axes.iter().all(is_valid)
            && !self.centres.is_empty()
            && self.centres.len() == self.weights.len()
            && self.centres.iter().all(|centre| centre.len() == self.axes.len())
    }

    pub(super) fn mean(&self, feature: impl Fn(usize) -> f64) -> f64 {
        let mut point = [0.0; limits::FEATURES];
        let point = &mut point[..self.axes.len()];
        point.iter_mut().zip(&self.axes).for_each(|(at, axis)| *at = axis.coordinate(feature(axis.feature)));
        let part = |(centre, weight): (&Vec<f64>, &f64)| weight * kernel(squared_distance(point, centre).sqrt());
        self.centres.iter().zip(&self.weights).map(part).sum()
    }
}
