//! Chooses the covariance's lengths and variances that make the runs most likely
//! (Rasmussen and Williams, 2006, section 5.4).

use multiversion::multiversion;
use rayon::prelude::*;

use super::covariance::{Covariance, Gathered, Separation, Variances, separation};
use super::space::Space;
use super::{cholesky, rprop};
use crate::correction::process::{decay, kernel};
use crate::linear::unrolled_dot as dot;

/// Log-normal priors of a covariance.
pub struct Priors {
    /// The centre of each axis's inverse square length.
    pub relevance: f64,
    /// The centres of the variances, in the order of [`Variances`]. A part with none is left out.
    pub variances: [f64; 6],
    /// Their standard deviation, as a log ratio.
    pub spread: f64,
    /// The least variance of a row's own effect, which also keeps the matrix from being singular.
    pub least_noise: f64,
    /// The variance of a constant that all rows share. It is not tuned.
    pub constant: f64,
}

/// Rows in one parallel job.
const JOB_ROWS: usize = 32;

/// `targets` are the rows' log times, less what was expected of them.
pub fn tuned<'s>(space: &'s Space, rows: &[usize], targets: &[f64], priors: &Priors) -> Covariance<'s> {
    let centres = vec![priors.relevance; space.axes.len()].into_iter().chain(priors.variances);
    let runs = Gathered::new(space, rows);
    let slopes = |parameters: &[f64]| {
        likelihood_slopes(&covariance_at(space, parameters, priors), &runs, targets).filter(|_| rows.len() > 1)
    };
    covariance_at(space, &rprop::most_probable(&Vec::from_iter(centres.map(libm::log)), priors.spread, slopes), priors)
}

/// The parameters are the logarithms of the relevances, and then of the variances.
fn covariance_at<'s>(space: &'s Space, parameters: &[f64], priors: &Priors) -> Covariance<'s> {
    let (relevances, variances) = parameters.split_last_chunk().expect("the variances come last");
    let [joint, choices, choice_line, problem_line, group, row] = variances.map(libm::exp);
    // With one group, the two kernels would be the same.
    let choices = if space.group_count > 1 { choices } else { 0.0 };
    let variances = Variances {
        joint,
        choices,
        lines: [choice_line, problem_line],
        group,
        row,
        least_noise: priors.least_noise,
        constant: priors.constant,
    };
    Covariance { space, relevances: relevances.iter().map(|&log| libm::exp(log)).collect(), variances }
}

/// The slopes of the log marginal likelihood: half the sum of `(ααᵀ - K⁻¹)` times each slope of `K`, with `α = K⁻¹y`.
fn likelihood_slopes(covariance: &Covariance, runs: &Gathered, targets: &[f64]) -> Option<Vec<f64>> {
    let places = || (0..targets.len()).into_par_iter().with_min_len(JOB_ROWS);
    let separations: Vec<_> = places().map(|place| separation(covariance, runs.rows[place], runs, place + 1)).collect();
    let factor = cholesky::factor(&Vec::from_iter(separations.iter().map(|separation| &separation.covariances)))?;
    let (inverse, alpha) = (cholesky::inverse(&factor), cholesky::solve(&factor, targets));
    let of_row = |place: usize| {
        let mut weights: Vec<_> =
            alpha.iter().zip(&inverse[place]).map(|(other, entry)| alpha[place] * other - entry).collect();
        weights[place] /= 2.0;
        row_slopes(covariance, runs, &separations[place], &weights)
    };
    let add = |sum: Vec<f64>, row: Vec<f64>| sum.iter().zip(row).map(|(a, b)| a + b).collect();
    places().map(of_row).collect::<Vec<_>>().into_iter().reduce(add)
}

/// The weighted sum of each parameter's slopes in one row of `K`, up to its diagonal.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn row_slopes(covariance: &Covariance, runs: &Gathered, separation: &Separation, weights: &[f64]) -> Vec<f64> {
    let (Covariance { space, relevances, variances }, place) = (covariance, weights.len() - 1);
    let [of_choices, of_problem] = &separation.squared_distances;
    // A kernel in each pair, and its weighted slope in the squared distance, which is `-exp(-distance) / 2`.
    let zeros = || vec![0.0; weights.len()];
    let (mut joint, mut choices, mut by_problem) = (zeros(), zeros(), zeros());
    for (((own, slope), (a, b)), weight) in
        joint.iter_mut().zip(&mut by_problem).zip(of_choices.iter().zip(of_problem)).zip(weights)
    {
        let distance = (a + b).sqrt();
        (*own, *slope) = (kernel(distance), -0.5 * weight * variances.joint * decay(distance));
    }
    let mut by_choice = by_problem.clone();
    if variances.choices > 0.0 {
        for (((own, slope), square), weight) in choices.iter_mut().zip(&mut by_choice).zip(of_choices).zip(weights) {
            *own = kernel(square.sqrt());
            *slope -= 0.5 * weight * variances.choices * decay(square.sqrt());
        }
    }
    let (mut slopes, mut squares) = (Vec::new(), Vec::new());
    for ((axis, values), relevance) in space.axes.iter().zip(&runs.axes).zip(relevances) {
        let own = values[place];
        squares.clear();
        match axis.is_label {
            true => squares.extend(values[..place].iter().map(|&other| if own == other { 0.0 } else { 4.0 })),
            false => squares.extend(values[..place].iter().map(|other| (own - other) * (own - other))),
        }
        slopes.push(relevance * dot(&squares, if axis.is_choice { &by_choice } else { &by_problem }));
    }
    let in_group = weights.iter().zip(&runs.groups).filter(|&(_, &group)| group == runs.groups[place]);
    slopes.extend([
        variances.joint * dot(weights, &joint),
        variances.choices * dot(weights, &choices),
        variances.lines[0] * dot(weights, &separation.products[0]),
        variances.lines[1] * dot(weights, &separation.products[1]),
        variances.group * in_group.map(|(weight, _)| weight).sum::<f64>(),
        variances.row * weights[place],
    ]);
    slopes
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::super::space::Quantity;
    use super::*;
    use crate::stats;

    const PRIORS: Priors =
        Priors { relevance: 1.0, variances: [1.0; 6], spread: 1.0, least_noise: 4e-6, constant: 10.0 };

    #[test]
    fn the_slopes_are_those_of_the_likelihood() {
        let mut rng = stats::rng(0, "test", 0);
        let mut draws = |count: usize| (0..count).map(|_| stats::normal(&mut rng)).collect::<Vec<_>>();
        let [problem, label] =
            [|row| row / 4, |row| row % 3].map(|of: fn(u8) -> u8| (0..12).map(of).map(f64::from).collect::<Vec<_>>());
        let (size, targets, parameters) = (draws(12), draws(12), draws(9));
        let columns =
            [(&size, false), (&problem, false), (&label, true)].map(|(values, is_label)| Quantity { values, is_label });
        let space = Space::new(&columns, (0..12).map(|row| row / 4).collect());
        let likelihood = |parameters: &[f64]| {
            let covariance = covariance_at(&space, parameters, &PRIORS);
            let (matrix, targets) =
                (DMatrix::from_fn(12, 12, |a, b| covariance.of_pair(a, b)), DVector::from_vec(targets.clone()));
            -0.5 * (matrix.determinant().ln() + targets.dot(&(matrix.try_inverse().unwrap() * &targets)))
        };
        let runs = Gathered::new(&space, &(0..12).collect::<Vec<_>>());
        let slopes = likelihood_slopes(&covariance_at(&space, &parameters, &PRIORS), &runs, &targets).unwrap();
        assert_eq!(slopes.len(), parameters.len());
        for (index, slope) in slopes.into_iter().enumerate() {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = parameters.clone();
                moved[index] += step;
                likelihood(&moved)
            });
            assert!((slope - (above - below) / 2e-5).abs() < 1e-6, "{index}");
        }
    }
}
