//! Vectors and their projections.

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(super) fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// What is left of a vector without its parts along an orthonormal basis.
pub(super) fn remove(mut vector: Vec<f64>, basis: &[Vec<f64>]) -> Vec<f64> {
    for direction in basis {
        let part = dot(&vector, direction);
        vector.iter_mut().zip(direction).for_each(|(value, along)| *value -= part * along);
    }
    vector
}

/// Gram-Schmidt, passing over a vector that those before it span.
pub(super) fn orthonormal(vectors: impl IntoIterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    let mut basis = Vec::new();
    for vector in vectors {
        let least = 1e-16 * dot(&vector, &vector).max(1.0);
        let left = remove(vector, &basis);
        let square = dot(&left, &left);
        basis.extend((square > least).then(|| left.iter().map(|value| value / square.sqrt()).collect()));
    }
    basis
}

/// Whether one is the other times a positive number, but for rounding.
pub(super) fn are_proportional(a: &[f64], b: &[f64]) -> bool {
    let [size_a, size_b] = [a, b].map(|values| values.iter().map(|value| value.abs()).sum::<f64>());
    a.iter().zip(b).all(|(a, b)| (a / size_a - b / size_b).abs() <= 1e-9 * (a / size_a).abs())
}
