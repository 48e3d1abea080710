//! Inverts a correlation matrix that may be singular, by Goodnight's sweep operator.
//!
//! Sweeping a set of axes leaves minus the inverse among them, and each other axis's regression on
//! them. An axis with no variance left is a combination of the swept ones, which gives a null vector.
//! Zeros are skipped, so levels that share no run cost little.

use multiversion::multiversion;
use nalgebra::DMatrix;

use crate::linear::orthonormal;

/// An axis with less of its variance left than this is rounding error: some combination of
/// coefficients changes no prediction.
const SINGULAR: f64 = 1e-11;
/// Each pass sweeps the axes with at least this much left, so that small pivots come last.
const PIVOT_THRESHOLDS: [f64; 6] = [1e-2, 1e-4, 1e-6, 1e-8, 1e-10, SINGULAR];

#[derive(Clone)]
pub(super) struct Inverse {
    /// A generalised inverse, which gives the right variance for whatever is orthogonal to `null`.
    pub matrix: DMatrix<f64>,
    /// An orthonormal basis of the null space, a vector to a row. It leaves out axes whose diagonal is zero.
    pub null: DMatrix<f64>,
    pub rank: usize,
}

impl Inverse {
    pub fn new(mut matrix: DMatrix<f64>) -> Self {
        let size = matrix.nrows();
        let mut unswept: Vec<_> = (0..size).filter(|&axis| matrix[(axis, axis)] > 0.0).collect();
        // An axis that meets all the others would fill in the zeros, so it goes last.
        unswept.sort_by_cached_key(|&axis| matrix.column(axis).iter().filter(|&&entry| entry != 0.0).count());
        let mut is_swept = vec![false; size];
        for threshold in PIVOT_THRESHOLDS {
            for &axis in &unswept {
                if matrix[(axis, axis)] >= threshold {
                    sweep(&mut matrix, axis);
                    is_swept[axis] = true;
                }
            }
            unswept.retain(|&axis| !is_swept[axis]);
        }
        matrix.fill_upper_triangle_with_lower_triangle();
        let minus_swept = |row: usize, column: usize| if is_swept[row] { -matrix[(row, column)] } else { 0.0 };
        let null_vector =
            |&axis: &usize| (0..size).map(|row| if row == axis { 1.0 } else { minus_swept(row, axis) }).collect();
        let null = orthonormal(unswept.iter().map(null_vector));
        Self {
            matrix: DMatrix::from_fn(size, size, |row, at| if is_swept[at] { minus_swept(row, at) } else { 0.0 }),
            null: DMatrix::from_fn(null.len(), size, |vector, axis| null[vector][axis]),
            rank: is_swept.iter().filter(|&&is_swept| is_swept).count(),
        }
    }
}

/// Sweeps one axis of a symmetric matrix, of which only the lower triangle is kept.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn sweep(matrix: &mut DMatrix<f64>, axis: usize) {
    let (size, pivot) = (matrix.nrows(), matrix[(axis, axis)]);
    let place = |other: usize| (other.max(axis), other.min(axis));
    let entries: Vec<_> = (0..size).map(|other| matrix[place(other)]).collect();
    for (index, column) in matrix.as_mut_slice().chunks_exact_mut(size).enumerate() {
        let factor = entries[index] / pivot;
        if factor != 0.0 {
            for (entry, along) in column[index..].iter_mut().zip(&entries[index..]) {
                *entry -= factor * along;
            }
        }
    }
    (0..size).for_each(|other| matrix[place(other)] = entries[other] / pivot);
    matrix[(axis, axis)] = -1.0 / pivot;
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn the_inverse_and_null_space_satisfy_their_definitions() {
        let mut rng = crate::stats::rng(0, "inverse", 0);
        for (size, rank) in [(0, 0), (1, 1), (2, 1), (6, 6), (9, 4), (40, 37)] {
            let factors = DMatrix::from_fn(rank, size, |_, _| rng.random_range(-1.0..1.0));
            let matrix = factors.tr_mul(&factors);
            let inverse = Inverse::new(matrix.clone());
            assert_eq!((inverse.rank, inverse.null.nrows()), (rank, size - rank));
            assert!((&matrix * &inverse.matrix * &matrix - &matrix).norm() < 1e-8);
            assert!((&inverse.null * &matrix).norm() < 1e-8);
            let products = &inverse.null * inverse.null.transpose();
            assert!((products - DMatrix::identity(size - rank, size - rank)).norm() < 1e-8);
        }
    }
}
