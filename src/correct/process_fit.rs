//! Fits a Gaussian process: a length for each feature, an effect for each group, and noise.
//!
//! Those are chosen to make the runs most likely (Rasmussen and Williams, 2006, section 5.4), under wide priors.

use super::process::{Process, ProcessAxis, kernel};
use super::{cholesky, rprop};
use crate::linear::squared_distance;
use crate::stats;

/// The lengths are chosen on up to this many runs. The time grows with the cube of their number.
const TUNING_RUNS: usize = 200;
/// The priors' centres, as logarithms: of a standardised feature's inverse square length, and of the variances of
/// the process, of a group's effect and of the noise, for targets of size 1.
const PRIOR_RELEVANCE: f64 = -3.0;
const PRIOR_VARIANCES: [f64; 3] = [0.0, -3.0, -3.0];
const PRIOR_SPREAD: f64 = 3.0;
/// Added to the noise, so that the matrix can always be inverted.
const JITTER: f64 = 1e-4;
/// Targets are clipped at this many robust standard deviations, since a Gaussian process follows any outlier.
const CLIPPED_AT: f64 = 6.0;

/// Runs in standardised coordinates.
struct Runs<'r> {
    points: &'r [Vec<f64>],
    groups: &'r [usize],
    targets: &'r [f64],
}

/// `features` holds each one's index, scale and values. `groups` numbers each run's group. The process predicts
/// `weight` times the target; `None` if nothing varies.
pub(super) fn fit<'v>(
    features: &[(usize, f64, &'v [f64])],
    groups: &[usize],
    targets: &[f64],
    weight: f64,
) -> Option<Process> {
    let standardised = |&(feature, scale, values): &(usize, f64, &'v [f64])| {
        let axis = ProcessAxis { feature, scale, length: 1.0 };
        let coordinates: Vec<_> = values.iter().map(|&value| axis.coordinate(value)).collect();
        let spread = stats::mean_and_standard_error(&coordinates)?.1 * (values.len() as f64).sqrt();
        (spread > 1e-6).then_some((ProcessAxis { length: spread, ..axis }, values))
    };
    let (mut axes, values): (Vec<_>, Vec<_>) = features.iter().filter_map(standardised).unzip();
    let points = |axes: &[ProcessAxis]| -> Vec<Vec<f64>> {
        let point = |run: usize| {
            axes.iter().zip(&values).map(move |(axis, values)| stats::rounded(axis.coordinate(values[run])))
        };
        (0..targets.len()).map(|run| point(run).collect()).collect()
    };
    let limit = CLIPPED_AT * stats::robust_spread(targets);
    let clipped = || targets.iter().map(|target| target.clamp(-limit, limit));
    let size = stats::mean(clipped().map(|target| target * target))?.sqrt();
    if axes.is_empty() || !size.is_normal() {
        return None;
    }
    let targets: Vec<_> = clipped().map(|target| target / size).collect();

    // Groups are in no meaningful order, so the first runs are a sample of whole groups. One group is in order of time.
    let step = if groups[0] == groups[groups.len() / 4] { groups.len().div_ceil(TUNING_RUNS) } else { 1 };
    let tuning = || (0..groups.len()).step_by(step).take(TUNING_RUNS);
    let all_points = points(&axes);
    let parameters = most_likely(&Runs {
        points: &tuning().map(|run| all_points[run].clone()).collect::<Vec<_>>(),
        groups: &tuning().map(|run| groups[run]).collect::<Vec<_>>(),
        targets: &tuning().map(|run| targets[run]).collect::<Vec<_>>(),
    });
    let (relevances, variances) = split(&parameters);
    axes.iter_mut()
        .zip(relevances)
        .for_each(|(axis, relevance)| axis.length = stats::rounded(axis.length / relevance.sqrt()));
    let centres = points(&axes);
    let inverse = cholesky::inverse(covariances(&distances(&centres), groups, variances))?;
    let weights = cholesky::times(&inverse, &targets).into_iter().map(|part| weight * size * variances[0] * part);
    Some(Process { axes, centres, weights: weights.collect() })
}

/// The inverse square lengths and the three variances, from their logarithms.
fn split(parameters: &[f64]) -> (Vec<f64>, [f64; 3]) {
    let (relevances, variances) = parameters.split_last_chunk().expect("the variances come last");
    (relevances.iter().map(|&log| libm::exp(log)).collect(), variances.map(libm::exp))
}

fn distances(points: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let row = |row: usize| points[..=row].iter().map(|other| squared_distance(&points[row], other).sqrt()).collect();
    (0..points.len()).map(row).collect()
}

/// A run that is alone in its group has that group's effect as further noise.
fn covariances(distances: &[Vec<f64>], groups: &[usize], [signal, group, noise]: [f64; 3]) -> Vec<Vec<f64>> {
    let entry = |row: usize, other: usize| {
        signal * kernel(distances[row][other])
            + group * f64::from(groups[row] == groups[other])
            + (noise + JITTER) * f64::from(row == other)
    };
    (0..groups.len()).map(|row| (0..=row).map(|other| entry(row, other)).collect()).collect()
}

fn most_likely(runs: &Runs) -> Vec<f64> {
    let priors = [vec![PRIOR_RELEVANCE; runs.points[0].len()], PRIOR_VARIANCES.to_vec()].concat();
    rprop::most_probable(&priors, PRIOR_SPREAD, |parameters| likelihood_slopes(runs, parameters))
}

/// The slopes of the log marginal likelihood: half the sum of `(ααᵀ - K⁻¹)` times each slope of `K`, with `α = K⁻¹y`.
fn likelihood_slopes(runs: &Runs, parameters: &[f64]) -> Option<Vec<f64>> {
    let (relevances, variances @ [signal, group, noise]) = split(parameters);
    let scaled =
        |point: &Vec<f64>| point.iter().zip(&relevances).map(|(at, relevance)| at * relevance.sqrt()).collect();
    let points: Vec<Vec<f64>> = runs.points.iter().map(scaled).collect();
    let distances = distances(&points);
    let inverse = cholesky::inverse(covariances(&distances, runs.groups, variances))?;
    let alpha = cholesky::times(&inverse, runs.targets);
    let (mut by_length, mut by_variance) = (vec![0.0; relevances.len()], [0.0; 3]);
    for row in 0..points.len() {
        for other in 0..=row {
            let share = (alpha[row] * alpha[other] - inverse[row][other]) * if row == other { 0.5 } else { 1.0 };
            let decayed = share * signal * libm::exp(-distances[row][other]);
            by_variance[0] += decayed * (1.0 + distances[row][other]);
            by_variance[1] += share * group * f64::from(runs.groups[row] == runs.groups[other]);
            by_variance[2] += share * noise * f64::from(row == other);
            for ((slope, a), b) in by_length.iter_mut().zip(&points[row]).zip(&points[other]) {
                *slope -= 0.5 * decayed * (a - b) * (a - b);
            }
        }
    }
    Some([by_length, by_variance.to_vec()].concat())
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;

    #[test]
    fn the_slopes_are_those_of_the_likelihood() {
        let mut rng = stats::rng(0, "test", 0);
        let mut draws = |count: usize| (0..count).map(|_| stats::normal(&mut rng)).collect::<Vec<_>>();
        let (points, groups): (Vec<_>, Vec<_>) = (0..12).map(|run| (draws(2), run / 3)).unzip();
        let (targets, parameters) = (draws(12), draws(5));
        let likelihood = |parameters: &[f64]| {
            let [a, b, signal, group, noise] = [0, 1, 2, 3, 4].map(|index| parameters[index].exp());
            let matrix = DMatrix::from_fn(12, 12, |i, j| {
                let r = (a * (points[i][0] - points[j][0]).powi(2) + b * (points[i][1] - points[j][1]).powi(2)).sqrt();
                signal * (1.0 + r) * (-r).exp()
                    + group * f64::from(i / 3 == j / 3)
                    + (noise + JITTER) * f64::from(i == j)
            });
            let targets = DVector::from_vec(targets.clone());
            -0.5 * (matrix.determinant().ln() + targets.dot(&(matrix.try_inverse().unwrap() * &targets)))
        };
        let slopes = likelihood_slopes(&Runs { points: &points, groups: &groups, targets: &targets }, &parameters);
        for (index, slope) in slopes.unwrap().into_iter().enumerate() {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = parameters.clone();
                moved[index] += step;
                likelihood(&moved)
            });
            assert!((slope - (above - below) / 2e-5).abs() < 1e-6, "{index}");
        }
    }

    #[test]
    fn a_smooth_curve_is_learned_along_the_feature_that_matters() {
        let mut rng = stats::rng(0, "test", 0);
        let [sizes, idle] = [(); 2].map(|()| (0..60).map(|_| stats::normal(&mut rng).exp()).collect::<Vec<_>>());
        let targets: Vec<_> = sizes.iter().map(|size| 0.3 * (2.0 * size.ln()).sin()).collect();
        let features = [(0, 1e-3, &sizes[..]), (1, 1e-3, &idle[..])];
        let process = fit(&features, &(0..60).collect::<Vec<_>>(), &targets, 1.0).unwrap();
        assert!(process.axes[1].length > 10.0 * process.axes[0].length);
        for size in [0.5f64, 1.1, 2.3] {
            assert!((process.mean(|index| [size, 1.0][index]) - 0.3 * (2.0 * size.ln()).sin()).abs() < 0.01);
        }
    }
}
