//! Resilient propagation (Blum and Riedmiller, 2013), which tunes a Gaussian process with no line search.

const STEPS: usize = 25;
/// The first step of each parameter, and the factors by which it grows while its slope keeps its sign, and shrinks.
const FIRST_STEP: f64 = 0.3;
const GROWTH: [f64; 2] = [1.2, 0.5];

/// The most probable parameters, under normal priors of one `spread`. It stops early where the log likelihood
/// has no `slopes`.
pub fn most_probable(priors: &[f64], spread: f64, slopes: impl Fn(&[f64]) -> Option<Vec<f64>>) -> Vec<f64> {
    let (mut parameters, mut steps, mut last) =
        (priors.to_vec(), vec![FIRST_STEP; priors.len()], vec![0.0; priors.len()]);
    for _ in 0..STEPS {
        let Some(slopes) = slopes(&parameters) else { break };
        for (index, slope) in slopes.into_iter().enumerate() {
            // A part that is left out has a variance of zero, which stays.
            if priors[index].is_infinite() {
                continue;
            }
            let slope = slope - (parameters[index] - priors[index]) / spread.powi(2);
            if slope * last[index] < 0.0 {
                (steps[index], last[index]) = (steps[index] * GROWTH[1], 0.0);
            } else {
                steps[index] *= if last[index] == 0.0 { 1.0 } else { GROWTH[0] };
                (parameters[index], last[index]) = (parameters[index] + steps[index].copysign(slope), slope);
            }
        }
    }
    parameters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_normal_likelihood_and_prior_meet_halfway() {
        let found = most_probable(&[0.0], 1.0, |at| Some(vec![3.0 - at[0]]));
        assert!((found[0] - 1.5).abs() < 0.01, "{found:?}");
    }
}
