//! The mean of a fitted Gaussian process, with a Matérn 3/2 kernel.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use crate::engine::vector::{Block, LANES};
use crate::limits;

/// A sum of kernels, one around each run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Process {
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
pub struct ProcessAxis {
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
#[inline(always)]
pub fn kernel(distance: f64) -> f64 {
    (1.0 + distance) * decay(distance)
}

/// `exp(-distance)`, as a power of two times a Taylor series. It has no branch or call, so loops of it are vectorised.
#[inline(always)]
pub fn decay(distance: f64) -> f64 {
    /// Adding this rounds a number, and leaves the whole number in the lowest bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    /// ln 2, in a part whose small multiples are exact, and the rest.
    const LN_2: [f64; 2] = [0.693_359_375, -2.121_944_400_546_905_8e-4];
    const SERIES: [f64; 14] = {
        let (mut series, mut power) = ([1.0; 14], 1);
        while power < series.len() {
            series[power] = series[power - 1] / power as f64;
            power += 1;
        }
        series
    };
    let exponent = if distance < 700.0 { -distance } else { -700.0 };
    let rounded = exponent * std::f64::consts::LOG2_E + ROUNDER;
    let rest = exponent - (rounded - ROUNDER) * LN_2[0] - (rounded - ROUNDER) * LN_2[1];
    let power_of_two = f64::from_bits((rounded.to_bits() + 1023) << 52);
    power_of_two * SERIES.iter().rev().fold(0.0, |sum, term| sum * rest + term)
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

    /// The mean for one row's features.
    pub fn mean(&self, feature: impl Fn(usize) -> f64) -> f64 {
        self.means::<1>(|index, _| feature(index))[0]
    }

    /// The means for several rows side by side, each exactly as it is alone. `feature` takes an index and a row.
    #[inline(always)]
    fn means<const ROWS: usize>(&self, feature: impl Fn(usize, usize) -> f64) -> [f64; ROWS] {
        let (mut points, mut sums) = ([[0.0; ROWS]; limits::FEATURES], [0.0; ROWS]);
        for (along, axis) in points.iter_mut().zip(&self.axes) {
            *along = std::array::from_fn(|row| axis.coordinate(feature(axis.feature, row)));
        }
        for (centre, weight) in self.centres.iter().zip(&self.weights) {
            let mut squares = [0.0; ROWS];
            for (along, at) in points.iter().zip(centre) {
                for row in 0..ROWS {
                    squares[row] += (along[row] - at) * (along[row] - at);
                }
            }
            for row in 0..ROWS {
                sums[row] += weight * kernel(squares[row].sqrt());
            }
        }
        sums
    }
}

/// The means for the first `width` rows of a block.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn block_means(process: &Process, features: &[&Block], width: usize) -> [f64; LANES] {
    /// The sums of this many rows stay in registers.
    const ROWS: usize = 32;
    let mut means = [0.0; LANES];
    for start in (0..width).step_by(ROWS) {
        let part = process.means::<ROWS>(|index, row| features[index][start + row]);
        means[start..start + ROWS].copy_from_slice(&part);
    }
    means
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_is_the_closed_form_to_the_last_digits() {
        for distance in (0..7000).map(|step| f64::from(step) * 0.0997) {
            let expected = (1.0 + distance) * (-distance).exp();
            assert!((kernel(distance) / expected - 1.0).abs() < 1e-15, "{distance}");
        }
        assert!(kernel(1e9) < 1e-290 && kernel(f64::NAN).is_nan());
    }
}
