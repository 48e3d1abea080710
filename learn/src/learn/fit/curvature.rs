//! A Gauss-Newton matrix, and the linear systems that give a step.
//!
//! A run reads one level of each `per` coefficient, so with many levels most of the matrix is zero.
//! Only the rest is stored, and a large system is solved by conjugate gradients, whose work follows
//! the number of entries and not the cube of the size.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use crate::linear::unrolled_dot;

/// Up to this many unknowns, a dense factorisation is cheaper than iterating.
const MOST_DENSE: usize = 100;
/// Conjugate gradients stop once the squared residual has fallen to this share, or at the limit on
/// iterations. A solution that is cut short still points downhill.
const RESIDUAL_SHARE: f64 = 1e-6;
const MOST_ITERATIONS: usize = 300;

/// A symmetric matrix.
#[derive(Clone, Debug)]
pub struct Curvature {
    pub diagonal: DVector<f64>,
    /// The entries below the diagonal that are not zero.
    values: Vec<f64>,
    /// The row, first column and length of each stretch of them that lie side by side.
    stretches: Vec<[u32; 3]>,
}

impl Curvature {
    /// From the row, column and value of entries on or below the diagonal, each given at most once.
    pub fn new(size: usize, lower: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        let values = Vec::with_capacity(size * size.min(MOST_DENSE) / 2);
        let mut matrix = Self { diagonal: DVector::zeros(size), values, stretches: Vec::with_capacity(size) };
        lower.into_iter().for_each(|(row, column, value)| {
            if row == column {
                matrix.diagonal[row] = value;
            } else if value != 0.0 {
                matrix.values.push(value);
                match matrix.stretches.last_mut() {
                    Some([own, first, length]) if (*own, *first + *length) == (row as u32, column as u32) => {
                        *length += 1
                    }
                    _ => matrix.stretches.push([row as u32, column as u32, 1]),
                }
            }
        });
        matrix
    }

    /// Each stretch's row, first column and entries.
    fn stretches(&self) -> impl Iterator<Item = (usize, usize, &[f64])> {
        let mut rest = &self.values[..];
        self.stretches.iter().map(move |&[row, first, length]| {
            (row as usize, first as usize, rest.split_off(..length as usize).expect("a value for each place"))
        })
    }

    fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.stretches()
            .flat_map(|(row, first, values)| (first..).zip(values).map(move |(at, &value)| (row, at, value)))
    }

    pub fn from_dense(dense: &DMatrix<f64>) -> Self {
        let lower = (0..dense.nrows()).flat_map(|row| (0..=row).map(move |column| (row, column, dense[(row, column)])));
        Self::new(dense.nrows(), lower)
    }

    pub fn to_dense(&self) -> DMatrix<f64> {
        let mut dense = DMatrix::from_diagonal(&self.diagonal);
        for (row, column, value) in self.entries() {
            (dense[(row, column)], dense[(column, row)]) = (value, value);
        }
        dense
    }

    /// Multiplies each row and each column by its factor, as a change of coordinates does.
    pub fn scale(&mut self, factors: &[f64]) {
        self.diagonal.iter_mut().zip(factors).for_each(|(value, factor)| *value = *value * factor * factor);
        let mut rest = &mut self.values[..];
        for &[row, first, length] in &self.stretches {
            let values = rest.split_off_mut(..length as usize).expect("a value for each place");
            values
                .iter_mut()
                .zip(&factors[first as usize..])
                .for_each(|(value, by)| *value = *value * factors[row as usize] * by);
        }
    }

    pub fn times(&self, vector: &DVector<f64>) -> DVector<f64> {
        let mut product = self.diagonal.component_mul(vector);
        let (sums, vector) = (product.as_mut_slice(), vector.as_slice());
        for (row, first, values) in self.stretches() {
            if let [value] = values {
                sums[row] += value * vector[first];
                sums[first] += value * vector[row];
            } else {
                sums[row] += unrolled_dot(values, &vector[first..]);
                sums[first..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value * vector[row]);
            }
        }
        product
    }

    /// The system among the `free` axes, which ascend, with `damped` applied to each diagonal entry.
    /// `None` if it is found not to be positive definite.
    pub fn system(&self, free: &[usize], damped: impl Fn(f64) -> f64) -> Option<System> {
        let mut places = vec![None; self.diagonal.len()];
        free.iter().zip(0..).for_each(|(&axis, place)| places[axis] = Some(place));
        let kept = |(row, column, value): (usize, usize, f64)| Some((places[row]?, places[column]?, value));
        let (diagonal, entries) = (self.diagonal.select_rows(free).map(damped), self.entries().filter_map(kept));
        if free.len() > MOST_DENSE {
            return Some(System::Sparse(Self { diagonal, ..Self::new(free.len(), entries) }));
        }
        // The factorisation reads only the lower triangle.
        let mut lower = DMatrix::from_diagonal(&diagonal);
        entries.for_each(|(row, column, value)| lower[(row, column)] = value);
        lower.cholesky().map(System::Dense)
    }

    /// Conjugate gradients, preconditioned by the diagonal.
    fn solve_iteratively(&self, right_side: &DVector<f64>) -> DVector<f64> {
        let (mut solution, mut residual) = (DVector::zeros(right_side.len()), right_side.clone());
        let mut direction = residual.component_div(&self.diagonal);
        let mut square = residual.dot(&direction);
        let small = RESIDUAL_SHARE * square;
        for _ in 0..MOST_ITERATIONS {
            let product = self.times(&direction);
            let length = square / direction.dot(&product);
            if square <= small || !length.is_finite() || length <= 0.0 {
                break;
            }
            solution.axpy(length, &direction, 1.0);
            residual.axpy(-length, &product, 1.0);
            let preconditioned = residual.component_div(&self.diagonal);
            let next_square = residual.dot(&preconditioned);
            direction.axpy(1.0, &preconditioned, next_square / square);
            square = next_square;
        }
        solution
    }
}

/// A positive definite matrix, ready to solve with.
pub enum System {
    Dense(Cholesky<f64, Dyn>),
    Sparse(Curvature),
}

impl System {
    pub fn solve(&self, right_side: &DVector<f64>) -> DVector<f64> {
        match self {
            Self::Dense(factor) => factor.solve(right_side),
            Self::Sparse(matrix) => matrix.solve_iteratively(right_side),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_system_solve_a_chain_of_springs() {
        // With 2 on the diagonal and -1 beside it, a unit load on n unknowns gives i (n + 1 - i) / 2.
        for unknowns in [1, MOST_DENSE, MOST_DENSE + 1, 250] {
            let entries = (1..=unknowns).flat_map(|row| [(row, row, 1.0), (row, row - 1, -1.0)]);
            let free: Vec<_> = (1..=unknowns).collect();
            let system = Curvature::new(unknowns + 1, entries).system(&free, |entry| entry + 1.0).unwrap();
            let solved = system.solve(&DVector::repeat(unknowns, 1.0));
            for (found, at) in solved.iter().zip(1..) {
                let expected = (at * (unknowns + 1 - at)) as f64 / 2.0;
                assert!((found / expected - 1.0).abs() < 1e-4, "{found} is not {expected} of {unknowns}");
            }
        }
    }
}
