//! Vectors and their projections.

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// What is left of a vector without its parts along an orthonormal basis.
pub fn remove(mut vector: Vec<f64>, basis: &[Vec<f64>]) -> Vec<f64> {
    for direction in basis {
        let part = dot(&vector, direction);
        vector.iter_mut().zip(direction).for_each(|(value, along)| *value -= part * along);
    }
    vector
}

/// Gram-Schmidt, passing over a vector that those before it span.
pub fn orthonormal(vectors: impl IntoIterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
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
pub fn are_proportional(a: &[f64], b: &[f64]) -> bool {
    let [size_a, size_b] = [a, b].map(|values| values.iter().map(|value| value.abs()).sum::<f64>());
    a.iter().zip(b).all(|(a, b)| (a / size_a - b / size_b).abs() <= 1e-9 * (a / size_a).abs())
}

/// The sum of a function of two slices' entries, in several parts, so that it vectorises in one fixed order.
#[inline]
fn unrolled_sum(a: &[f64], b: &[f64], part: impl Fn(f64, f64) -> f64) -> f64 {
    let length = a.len().min(b.len());
    let ((a, rest_of_a), (b, rest_of_b)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + part(a[lane], b[lane]));
    }
    sums.iter().sum::<f64>() + rest_of_a.iter().zip(rest_of_b).map(|(&a, &b)| part(a, b)).sum::<f64>()
}

/// The same as [`dot`] but for rounding, and several times faster.
pub fn unrolled_dot(a: &[f64], b: &[f64]) -> f64 {
    unrolled_sum(a, b, |a, b| a * b)
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    unrolled_sum(a, b, |a, b| (a - b) * (a - b))
}
