//! The loss and its derivatives, summed over some runs.

/// The data loss `L` and its derivatives with respect to the free coefficients.
#[derive(Clone, Debug)]
pub(crate) struct Sums {
    pub error: f64,
    /// The ranking loss, times its weight.
    pub rank: f64,
    pub gradient: Vec<f64>,
    /// The lower triangle of the Gauss-Newton matrix, by rows.
    pub curvature: Vec<f64>,
}

/// Where a row starts in a lower triangle that is stored by rows, with its diagonal.
#[inline(always)]
pub(super) fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

impl Sums {
    /// The sums over no runs, with derivatives for `axes` coefficients.
    pub(super) fn zero(axes: usize) -> Self {
        Self { error: 0.0, rank: 0.0, gradient: vec![0.0; axes], curvature: vec![0.0; row_start(axes)] }
    }

    pub(super) fn plus(mut self, other: Self) -> Self {
        self.error += other.error;
        self.rank += other.rank;
        let mine = self.gradient.iter_mut().chain(&mut self.curvature);
        mine.zip(other.gradient.iter().chain(&other.curvature)).for_each(|(sum, more)| *sum += more);
        self
    }

    pub fn total(&self) -> f64 {
        self.error + self.rank
    }

    /// One entry of the symmetric Gauss-Newton matrix.
    pub fn curvature_at(&self, row: usize, column: usize) -> f64 {
        self.curvature[row_start(row.max(column)) + row.min(column)]
    }
}
