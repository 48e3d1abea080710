//! One block's share of the gradient `Jᵀ dloss_dr` and of the Gauss-Newton matrix `Jᵀ (W + L) J`.
//!
//! `J` is the Jacobian of the residuals with respect to the coefficients. The diagonal `W` is the
//! curvature of the error loss with respect to the residuals, and the Laplacian `L` is that of the
//! ranking loss.

use multiversion::multiversion;

use super::packed::{PANEL, Panel};
use super::ranking::{Padded, PanelMatrix};
use super::summation::dot;
use super::sums::{Sums, row_start};
use crate::engine::vector::{Block, LANES, Outputs};

/// Columns that meet the Laplacian together: enough independent sums to hide an addition's latency.
const COLUMNS_AT_ONCE: usize = 4;

/// One block's Jacobian. Columns that are zero throughout the block are left out, which is common:
/// the runs of a group mostly use the same level of a coefficient that has several.
pub(super) struct Jacobian {
    /// For each column that is in use, its place among the dense axes.
    places: Vec<usize>,
    /// And its axis.
    axes: Vec<usize>,
    columns: Vec<Block>,
    /// The columns of `(W + L) J`.
    weighted_jacobian: Vec<Padded>,
}

impl Jacobian {
    pub fn new(axes: usize) -> Self {
        let columns = axes.next_multiple_of(COLUMNS_AT_ONCE);
        Self {
            places: Vec::with_capacity(axes),
            axes: Vec::with_capacity(axes),
            columns: vec![Block::ZERO; columns],
            weighted_jacobian: vec![Padded::ZERO; columns],
        }
    }

    /// One run's row of `(W + L) J`, with each entry's axis.
    pub fn weighted_row(&self, lane: usize) -> impl Iterator<Item = (usize, f64)> {
        self.axes.iter().zip(&self.weighted_jacobian).map(move |(&axis, column)| (axis, column.0[lane]))
    }
}

/// Starts a block, with `J` and `W J`. `outputs` holds the prediction, and then its derivative along
/// each of `axes`. `error_curvature` is the diagonal of `W`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn load(
    jacobian: &mut Jacobian,
    outputs: Outputs,
    axes: &[usize],
    dr_dprediction: &Block,
    error_curvature: &Block,
) {
    jacobian.places.clear();
    jacobian.axes.clear();
    for (place, &axis) in axes.iter().enumerate() {
        let index = jacobian.axes.len();
        let (column, weighted) = (&mut jacobian.columns[index], &mut jacobian.weighted_jacobian[index]);
        if load_column(column, weighted, outputs.get(place + 1), dr_dprediction, error_curvature) {
            jacobian.places.push(place);
            jacobian.axes.push(axis);
        }
    }
}

/// Sets a column of `J` and of `W J`, and returns whether any of it is not zero.
#[inline(always)]
fn load_column(
    column: &mut Block,
    weighted: &mut Padded,
    of_prediction: &Block,
    dr_dprediction: &Block,
    error_curvature: &Block,
) -> bool {
    let mut bits = 0;
    for lane in 0..LANES {
        column[lane] = of_prediction[lane] * dr_dprediction[lane];
        weighted.0[lane] = column[lane] * error_curvature[lane];
        bits |= column[lane].to_bits();
    }
    f64::from_bits(bits) != 0.0
}

/// Adds one panel's rows of `L J` to the weighted Jacobian.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn apply_laplacian(jacobian: &mut Jacobian, panel: Panel, laplacian: &PanelMatrix) {
    let columns = jacobian.columns.as_chunks::<COLUMNS_AT_ONCE>().0;
    let weighted = jacobian.weighted_jacobian.as_chunks_mut::<COLUMNS_AT_ONCE>().0;
    let rows = &laplacian.0[..panel.length];
    for (columns, weighted) in columns.iter().zip(weighted).take(jacobian.axes.len().div_ceil(COLUMNS_AT_ONCE)) {
        let mut products = [[0.0; PANEL]; COLUMNS_AT_ONCE];
        for (row, lane) in rows.iter().zip(panel.start..) {
            for (product, column) in products.iter_mut().zip(columns) {
                let entry = column[lane % LANES];
                for other in 0..PANEL {
                    product[other] += row[other] * entry;
                }
            }
        }
        for (weighted, product) in weighted.iter_mut().zip(products) {
            // The product is zero past the panel's length, so all of it can be added at once.
            let lanes = &mut weighted.0[panel.start..][..PANEL];
            for other in 0..PANEL {
                lanes[other] += product[other];
            }
        }
    }
}

/// Ends a block, by adding its gradient and curvature to `sums`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
pub(super) fn accumulate(jacobian: &Jacobian, dloss_dr: &Block, sums: &mut Sums) {
    let Jacobian { places, axes, columns, weighted_jacobian } = jacobian;
    for (row, (column, &axis)) in columns.iter().zip(axes).enumerate() {
        sums.gradient[axis] += dot(column, dloss_dr);
        if !sums.dense.is_empty() {
            add_row(column, weighted_jacobian, &places[..=row], &mut sums.dense[row_start(places[row])..]);
        }
    }
}

/// Adds the dot product of `column` with each weighted column to the entry of `row` for its place.
#[inline(always)]
fn add_row(column: &Block, weighted_jacobian: &[Padded], places: &[usize], row: &mut [f64]) {
    for (weighted, &place) in weighted_jacobian.iter().zip(places) {
        row[place] += dot(column, weighted.0.first_chunk().expect("longer than a block"));
    }
}
