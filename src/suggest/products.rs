//! Products of matrices of slopes, which are most of the work of a choice. nalgebra's own are not vectorised.

use nalgebra::{DMatrix, DVector};

use crate::linear::unrolled_dot;

/// The dot product of each column of `a` with the same column of `b`.
pub(super) fn column_dots(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DVector<f64> {
    DVector::from_iterator(a.ncols(), columns(a).zip(columns(b)).map(|(a, b)| unrolled_dot(a, b)))
}

/// `aᵀ b`.
pub(super) fn column_products(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    let (mut products, left) = (Vec::with_capacity(a.ncols() * b.ncols()), Vec::from_iter(columns(a)));
    for right in columns(b) {
        for left in &left {
            products.push(unrolled_dot(left, right));
        }
    }
    DMatrix::from_vec(a.ncols(), b.ncols(), products)
}

/// `a aᵀ`.
pub(super) fn outer_products(a: DMatrix<f64>) -> DMatrix<f64> {
    let transposed = a.transpose();
    column_products(&transposed, &transposed)
}

/// The dot product of each column of `a` with one vector.
pub(super) fn along(a: &DMatrix<f64>, vector: &DVector<f64>) -> DVector<f64> {
    DVector::from_iterator(a.ncols(), columns(a).map(|column| unrolled_dot(column, vector.as_slice())))
}

fn columns(matrix: &DMatrix<f64>) -> impl Iterator<Item = &[f64]> {
    (0..matrix.ncols()).map(|column| &matrix.as_slice()[column * matrix.nrows()..][..matrix.nrows()])
}
