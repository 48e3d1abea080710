//! Symmetric positive definite matrices, by nalgebra's Cholesky factor. Its products of matrices fuse multiplications and
//! additions on some processors, and cards must not depend on that, so they are not used.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use crate::linear::unrolled_dot;

/// The factor of a matrix of which each row's entries up to the diagonal are given; `None` if it is not positive definite.
pub(super) fn factor(rows: &[impl AsRef<[f64]>]) -> Option<Cholesky<f64, Dyn>> {
    DMatrix::from_fn(rows.len(), rows.len(), |row, column| *rows[row].as_ref().get(column).unwrap_or(&0.0)).cholesky()
}

/// The matrix's inverse times a vector.
pub(super) fn solve(factor: &Cholesky<f64, Dyn>, vector: &[f64]) -> Vec<f64> {
    factor.solve(&DVector::from_column_slice(vector)).data.into()
}

/// The matrix's inverse, as each row's entries up to the diagonal. `Cholesky::inverse` takes three times the steps, since
/// it does not pass over the zeros.
pub(super) fn inverse(factor: &Cholesky<f64, Dyn>) -> Vec<Vec<f64>> {
    let size = factor.l_dirty().nrows();
    // Each column of the factor's inverse, from its diagonal down.
    let column_of_inverse = |column: usize| {
        let mut entries = DVector::from_fn(size - column, |row, _| f64::from(row == 0));
        factor.l_dirty().view_range(column.., column..).solve_lower_triangular_unchecked_mut(&mut entries);
        Vec::from(entries.data)
    };
    let columns: Vec<_> = (0..size).map(column_of_inverse).collect();
    let row_of =
        |row: usize| (0..=row).map(|other| unrolled_dot(&columns[row], &columns[other][row - other..])).collect();
    (0..size).map(row_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_of_a_second_difference_is_its_closed_form() {
        let entry = |row: usize, column: usize| [2.0, -1.0].get(row - column).copied().unwrap_or(0.0);
        let rows: Vec<Vec<_>> = (0..9).map(|row| (0..=row).map(|column| entry(row, column)).collect()).collect();
        for (row, entries) in inverse(&factor(&rows).unwrap()).iter().enumerate() {
            let expected = |column: usize| ((column + 1) * (9 - row)) as f64 / 10.0;
            assert!(entries.iter().enumerate().all(|(column, entry)| (entry - expected(column)).abs() < 1e-12));
        }
        assert!(factor(&[vec![1.0], vec![2.0, 1.0]]).is_none());
    }
}
