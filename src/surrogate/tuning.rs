//! Chooses the covariance's lengths and variances that make the runs most likely, under priors that a handful of
//! runs cannot overrule (Rasmussen and Williams, 2006, section 5.4).

use rayon::prelude::*;

use super::covariance::{Covariance, Gathered, Separation, Variances};
use super::space::Space;
use crate::correct::process::{decay, kernel};
use crate::correct::{cholesky, rprop};
use crate::linear::unrolled_dot as dot;

/// The priors' centre for the sum of the relevances: two rows at random then have a correlation of about 0.1.
const TOTAL_RELEVANCE: f64 = 8.0;
/// And for the variances, in the order of [`Variances`]. Choices move a time by about 20%, and mostly not in a straight
/// line, while a problem's sizes move it in proportion.
const PRIOR_VARIANCES: [f64; 6] = [0.03, 0.03, 0.0006, 0.3, 0.03, 0.0003];
/// The priors' standard deviation, as a log ratio.
const PRIOR_SPREAD: f64 = 1.0;
/// No row's time is taken to follow from its neighbours' to within less than this variance: 0.2%.
const LEAST_ROW_VARIANCE: f64 = 4e-6;
/// Rows in one parallel job.
const JOB_ROWS: usize = 32;

/// `targets` are the rows' log times, less what was expected of them.
pub(super) fn tuned<'s>(space: &'s Space, rows: &[usize], targets: &[f64]) -> Covariance<'s> {
    let relevance = TOTAL_RELEVANCE / space.axes.len().max(1) as f64;
    let priors: Vec<_> = vec![relevance; space.axes.len()].into_iter().chain(PRIOR_VARIANCES).map(libm::log).collect();
    let runs = Gathered::new(space, rows);
    let slopes = |parameters: &[f64]| {
        likelihood_slopes(&covariance_at(space, parameters), &runs, targets).filter(|_| rows.len() > 1)
    };
    covariance_at(space, &rprop::most_probable(&priors, PRIOR_SPREAD, slopes))
}

/// The parameters are the logarithms of the relevances, and then of the variances.
fn covariance_at<'s>(space: &'s Space, parameters: &[f64]) -> Covariance<'s> {
    let (relevances, variances) = parameters.split_last_chunk().expect("the variances come last");
    let [joint, choices, choice_line, problem_line, group, row] = variances.map(libm::exp);
    // With one group, the two kernels would be the same.
    let choices = if space.group_count > 1 { choices } else { 0.0 };
    let variances =
        Variances { joint, choices, lines: [choice_line, problem_line], group, row: row + LEAST_ROW_VARIANCE };
    Covariance { space, relevances: relevances.iter().map(|&log| libm::exp(log)).collect(), variances }
}

/// The slopes of the log marginal likelihood: half the sum of `(ααᵀ - K⁻¹)` times each slope of `K`, with `α = K⁻¹y`.
fn likelihood_slopes(covariance: &Covariance, runs: &Gathered, targets: &[f64]) -> Option<Vec<f64>> {
    let places = || (0..targets.len()).into_par_iter().with_min_len(JOB_ROWS);
    let separations: Vec<_> = places().map(|place| covariance.separation(runs.rows[place], runs, place + 1)).collect();
    let inverse = cholesky::inverse(separations.iter().map(|separation| separation.covariances.clone()).collect())?;
    let alpha = cholesky::times(&inverse, targets);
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
fn row_slopes(covariance: &Covariance, runs: &Gathered, separation: &Separation, weights: &[f64]) -> Vec<f64> {
    let (Covariance { space, relevances, variances }, place) = (covariance, weights.len() - 1);
    let [of_choices, of_problem] = &separation.squared_distances;
    let joint: Vec<_> = of_choices.iter().zip(of_problem).map(|(a, b)| (a + b).sqrt()).collect();
    let choices: Vec<_> = of_choices.iter().map(|square| square.sqrt()).collect();
    let mapped =
        |distances: &[f64], function: fn(f64) -> f64| distances.iter().map(|&at| function(at)).collect::<Vec<_>>();

    // The kernel's slope in the squared distance is `-exp(-distance) / 2`.
    let by_problem: Vec<_> =
        joint.iter().zip(weights).map(|(&at, weight)| -0.5 * weight * variances.joint * decay(at)).collect();
    let further = choices.iter().zip(weights).map(|(&at, weight)| -0.5 * weight * variances.choices * decay(at));
    let by_choice: Vec<_> = further.zip(&by_problem).map(|(a, b)| a + b).collect();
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
        variances.joint * dot(weights, &mapped(&joint, kernel)),
        variances.choices * dot(weights, &mapped(&choices, kernel)),
        variances.lines[0] * dot(weights, &separation.products[0]),
        variances.lines[1] * dot(weights, &separation.products[1]),
        variances.group * in_group.map(|(weight, _)| weight).sum::<f64>(),
        (variances.row - LEAST_ROW_VARIANCE) * weights[place],
    ]);
    slopes
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::super::space::Quantity;
    use super::*;
    use crate::stats;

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
            let covariance = covariance_at(&space, parameters);
            let (matrix, targets) =
                (DMatrix::from_fn(12, 12, |a, b| covariance.of_pair(a, b)), DVector::from_vec(targets.clone()));
            -0.5 * (matrix.determinant().ln() + targets.dot(&(matrix.try_inverse().unwrap() * &targets)))
        };
        let runs = Gathered::new(&space, &(0..12).collect::<Vec<_>>());
        let slopes = likelihood_slopes(&covariance_at(&space, &parameters), &runs, &targets).unwrap();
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
