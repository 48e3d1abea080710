//! The gradient and curvature for `per` coefficients of many levels.
//!
//! A run has a slope in one level of each, so the tape gives that slope and the level's code, and not a
//! column for every level. The work then follows the runs, whatever the number of levels.

use super::gauss_newton::Jacobian;
use super::packed::{PANEL, Panel};
use super::program::Layout;
use super::ranking::PanelMatrix;
use super::sums::{SparseTriangle, Sums};
use crate::engine::vector::{Block, Outputs};

/// One block's part of the Jacobian `J` for those coefficients.
pub(super) struct LevelJacobian {
    /// The entries that are not zero, in the order of their lanes.
    entries: Vec<Entry>,
    /// The curvature of the blocks so far.
    pub curvature: SparseTriangle,
}

#[derive(Clone, Copy)]
struct Entry {
    lane: usize,
    axis: usize,
    slope: f64,
}

impl LevelJacobian {
    pub fn new(layout: &Layout) -> Self {
        Self { entries: Vec::new(), curvature: SparseTriangle::new(layout) }
    }

    /// Starts a block of `length` runs.
    pub fn load(&mut self, layout: &Layout, outputs: Outputs, length: usize, dr_dprediction: &Block) {
        self.entries.clear();
        for lane in 0..length {
            for (family, axes) in layout.sparse.iter().enumerate() {
                let first = layout.first_output_of(family);
                let (slope, code) = (outputs.get(first)[lane] * dr_dprediction[lane], outputs.get(first + 1)[lane]);
                self.entries.extend(axes[code as usize].filter(|_| slope != 0.0).map(|axis| Entry {
                    lane,
                    axis,
                    slope,
                }));
            }
        }
    }

    /// Adds the ranking loss's curvature among the levels that one panel's runs read.
    pub fn add_panel(&mut self, panel: Panel, laplacian: &PanelMatrix) {
        let [first, end] = [panel.start, panel.start + panel.length]
            .map(|lane| self.entries.partition_point(|entry| entry.lane < lane));
        let mut entries = self.entries[first..end].to_vec();
        entries.sort_by_key(|entry| entry.axis);
        let columns: Vec<_> = entries.chunk_by(|a, b| a.axis == b.axis).collect();
        for (index, column) in columns.iter().enumerate() {
            let mut weighted = [0.0; PANEL];
            for entry in *column {
                let row = &laplacian.0[entry.lane - panel.start];
                weighted.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight * entry.slope);
            }
            for other in &columns[..=index] {
                let product = other.iter().map(|entry| entry.slope * weighted[entry.lane - panel.start]).sum();
                self.curvature.add(column[0].axis, other[0].axis, product);
            }
        }
    }

    /// Ends a block, by adding the gradient, the error loss's curvature among the levels, and the
    /// whole curvature between them and the coefficients of `dense`.
    pub fn accumulate(&mut self, dense: &Jacobian, dloss_dr: &Block, error_curvature: &Block, sums: &mut Sums) {
        for run in self.entries.chunk_by(|a, b| a.lane == b.lane) {
            for (index, &Entry { lane, axis, slope }) in run.iter().enumerate() {
                sums.gradient[axis] += slope * dloss_dr[lane];
                for other in &run[..=index] {
                    self.curvature.add(axis, other.axis, slope * error_curvature[lane] * other.slope);
                }
                dense
                    .weighted_row(lane)
                    .for_each(|(other, weighted)| self.curvature.add(axis, other, slope * weighted));
            }
        }
    }
}
