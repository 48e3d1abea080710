//! Inverts a symmetric positive definite matrix. A library's products may fuse their multiplications and
//! additions on some processors, and cards must not depend on that.

use crate::linear::unrolled_dot;

/// The inverse of a matrix of which the rows' entries up to the diagonal are given, in the same form; `None` if it is
/// not positive definite.
pub(super) fn inverse(mut lower: Vec<Vec<f64>>) -> Option<Vec<Vec<f64>>> {
    let size = lower.len();
    for row in 0..size {
        let (above, rest) = lower.split_at_mut(row);
        let entries = &mut rest[0];
        for (column, other) in above.iter().enumerate() {
            entries[column] = (entries[column] - unrolled_dot(&entries[..column], &other[..column])) / other[column];
        }
        let square = entries[row] - unrolled_dot(&entries[..row], &entries[..row]);
        entries[row] = (square > 0.0).then(|| square.sqrt())?;
    }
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
pub(super) fn times(lower: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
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
}
