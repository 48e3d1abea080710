//! The loss and its derivatives, summed over some runs.

use super::curvature::Curvature;
use super::program::Layout;

/// The data loss `L` and its derivatives with respect to the free coefficients.
#[derive(Clone, Debug)]
pub struct Sums {
    pub error: f64,
    /// The ranking loss, times its weight.
    pub rank: f64,
    /// By axis.
    pub gradient: Vec<f64>,
    /// The lower triangle of the Gauss-Newton matrix among [`Layout::dense`], by rows; empty if it is not wanted.
    pub(super) dense: Vec<f64>,
    /// The row, column and value of each other entry of the whole triangle that is not zero.
    pub(super) sparse: Vec<(u32, u32, f64)>,
}

/// Where a row starts in a lower triangle that is stored by rows, with its diagonal.
#[inline(always)]
pub(super) fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

impl Sums {
    /// The sums over no runs.
    pub(super) fn zero(layout: &Layout) -> Self {
        let (gradient, dense) = (vec![0.0; layout.axes], vec![0.0; row_start(layout.dense.len())]);
        Self { error: 0.0, rank: 0.0, gradient, dense, sparse: Vec::new() }
    }

    /// The sum of `parts`, in their order.
    pub(super) fn of_parts(layout: &Layout, parts: Vec<Self>) -> Self {
        let (mut whole, mut sparse) = (Self::zero(layout), SparseTriangle::new(layout));
        for part in parts {
            whole.error += part.error;
            whole.rank += part.rank;
            let sums = whole.gradient.iter_mut().chain(&mut whole.dense);
            sums.zip(part.gradient.iter().chain(&part.dense)).for_each(|(sum, more)| *sum += more);
            part.sparse.into_iter().for_each(|(row, column, more)| sparse.add(row as usize, column as usize, more));
        }
        Self { sparse: sparse.take(), ..whole }
    }

    pub(super) fn times(&self, weight: f64) -> Self {
        let scaled = |values: &[f64]| values.iter().map(|value| value * weight).collect();
        Self {
            error: self.error * weight,
            rank: self.rank * weight,
            gradient: scaled(&self.gradient),
            dense: scaled(&self.dense),
            sparse: self.sparse.iter().map(|&(row, column, value)| (row, column, value * weight)).collect(),
        }
    }

    pub fn total(&self) -> f64 {
        self.error + self.rank
    }

    /// The Gauss-Newton matrix.
    pub fn curvature(&self, layout: &Layout) -> Curvature {
        let places = layout.dense.iter().enumerate();
        let places = places.flat_map(|(index, &row)| layout.dense[..=index].iter().map(move |&column| (row, column)));
        let dense = places.zip(&self.dense).map(|((row, column), &value)| (row, column, value));
        let sparse = self.sparse.iter().map(|&(row, column, value)| (row as usize, column as usize, value));
        Curvature::new(layout.axes, dense.chain(sparse))
    }
}

/// Sums the entries of a symmetric matrix that is mostly zero.
pub(super) struct SparseTriangle {
    /// For each place in the lower triangle, its position in `entries` from 1, or 0 if it has none.
    positions: Vec<u32>,
    entries: Vec<(u32, u32, f64)>,
}

impl SparseTriangle {
    pub fn new(layout: &Layout) -> Self {
        let size = if layout.sparse.is_empty() { 0 } else { layout.axes };
        Self { positions: vec![0; row_start(size)], entries: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, a: usize, b: usize, more: f64) {
        let (row, column) = (a.max(b), a.min(b));
        let position = &mut self.positions[row_start(row) + column];
        if *position == 0 {
            self.entries.push((row as u32, column as u32, 0.0));
            *position = self.entries.len() as u32;
        }
        self.entries[*position as usize - 1].2 += more;
    }

    /// The entries in the order first met. It leaves the matrix zero.
    pub fn take(&mut self) -> Vec<(u32, u32, f64)> {
        self.entries.iter().for_each(|&(row, column, _)| self.positions[row_start(row as usize) + column as usize] = 0);
        std::mem::take(&mut self.entries)
    }
}
