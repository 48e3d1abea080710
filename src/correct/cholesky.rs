//! Factors and inverts a symmetric positive definite matrix. A library's products may fuse their multiplications and
//! additions on some processors, and cards must not depend on that.

use crate::linear::unrolled_dot;

/// The Cholesky factor of a matrix of which the rows' entries up to the diagonal are given, in the same form; `None` if
/// it is not positive definite.
pub(crate) fn factor(mut lower: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    for row in 0..lower.len() {
        let (above, rest) = lower.split_at_mut(row);
        let entries = &mut rest[0];
        solve(above, &mut entries[..row]);
        let square = entries[row] - unrolled_dot(&entries[..row], &entries[..row]);
        entries[row] = (square > 0.0).then(|| square.sqrt())?;
    }
    Some(lower)
}

/// Multiplies a vector by the inverse of a factor.
pub(crate) fn solve(factor: &[Vec<f64>], vector: &mut [f64]) {
    for (row, entries) in factor.iter().enumerate() {
        vector[row] = (vector[row] - unrolled_dot(&vector[..row], &entries[..row])) / entries[row];
    }
}

/// Multiplies a vector by the inverse of a factor's transpose.
pub(crate) fn solve_transposed(factor: &[Vec<f64>], vector: &mut [f64]) {
    for (row, entries) in factor.iter().enumerate().rev() {
        let solved = vector[row] / entries[row];
        vector[row] = solved;
        vector[..row].iter_mut().zip(entries).for_each(|(value, entry)| *value -= entry * solved);
    }
}

/// The inverse of a matrix that is given as for [`factor`], in the same form.
pub(crate) fn inverse(lower: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    let (size, lower) = (lower.len(), factor(lower)?);
    // Each column of the factor's inverse, from its diagonal down.
    let column_of_inverse = |column: usize| {
        let mut entries = vec![1.0 / lower[column][column]];
        for (row, factors) in lower.iter().enumerate().skip(column + 1) {
            entries.push(-unrolled_dot(&factors[column..row], &entries) / factors[row]);
        }
        entries
    };
    let columns: Vec<_> = (0..size).map(column_of_inverse).collect();
    let row_of =
        |row: usize| (0..=row).map(|other| unrolled_dot(&columns[row], &columns[other][row - other..])).collect();
    Some((0..size).map(row_of).collect())
}

/// The product of such a matrix and a vector.
pub(crate) fn times(lower: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; vector.len()];
    for (row, entries) in lower.iter().enumerate() {
        product[row] += unrolled_dot(entries, &vector[..=row]);
        product[..row].iter_mut().zip(entries).for_each(|(sum, entry)| *sum += entry * vector[row]);
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hilbert_matrix_has_its_known_inverse() {
        let hilbert = (0..3).map(|row| (0..=row).map(|column| 1.0 / f64::from(row + column + 1)).collect()).collect();
        let found = inverse(hilbert).unwrap();
        for (found, expected) in found.concat().into_iter().zip([9.0, -36.0, 192.0, 30.0, -180.0, 180.0]) {
            assert!((found - expected).abs() < 1e-9);
        }
        assert!((times(&found, &[1.0, 1.0, 1.0])[0] - 3.0).abs() < 1e-9);
        assert_eq!(inverse(vec![vec![1.0], vec![2.0, 1.0]]), None);
    }

    #[test]
    fn two_solves_with_the_factor_solve_the_system() {
        let (factor, mut vector) = (factor(vec![vec![4.0], vec![2.0, 10.0]]).unwrap(), [8.0, 22.0]);
        solve(&factor, &mut vector);
        solve_transposed(&factor, &mut vector);
        assert_eq!(vector, [1.0, 2.0]);
    }
}
