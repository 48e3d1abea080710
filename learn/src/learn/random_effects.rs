//! How far some groups truly differ, given a noisy estimate for each: DerSimonian and Laird (1986).

use super::fit::noise::ROBUST_SCALE;

const ITERATIONS: usize = 100;

/// One group's estimate. The variance is infinite where nothing is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Effect {
    pub value: f64,
    pub variance: f64,
}

/// The centre of the groups' true values, and the standard deviation of a further group about it, which is at least `least`.
pub(super) fn centre_and_spread(effects: &[Effect], least: f64) -> (f64, f64) {
    let known: Vec<_> = effects.iter().filter(|effect| effect.variance.is_finite()).collect();
    let sum = |part: &dyn Fn(&Effect) -> f64| known.iter().map(|&effect| part(effect)).sum::<f64>();
    let mean = |between: f64| {
        let weight = sum(&|own| (own.variance + between).recip());
        (sum(&|own| own.value / (own.variance + between)) / weight, weight)
    };
    let (pooled, weight) = mean(0.0);
    let excess = sum(&|own| (own.value - pooled).powi(2) / own.variance) - (known.len() as f64 - 1.0);
    let between = excess / (weight - sum(&|own| own.variance.powi(-2)) / weight);
    let between = if known.len() > 1 && between.is_finite() { between.max(least * least) } else { least * least };
    let (mean, weight) = mean(between);
    // The centre is that of the fit's own robust loss, so that one odd group does not move it far.
    let reweighted = |centre: f64| {
        let weight = |own: &Effect| ((own.variance + between) * libm::hypot(own.value - centre, ROBUST_SCALE)).recip();
        sum(&|own| weight(own) * own.value) / sum(&weight)
    };
    let centre = (0..ITERATIONS).fold(mean, |centre, _| reweighted(centre));
    (centre, (between + weight.recip() + (centre - mean).powi(2)).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equally_precise_groups_give_their_sample_variance_less_their_noise() {
        let effects = [-0.3, 0.1, 0.5].map(|value| Effect { value, variance: 0.01 });
        let (centre, spread) = centre_and_spread(&effects, 0.0);
        // The sample variance is 0.16, so the groups' own is 0.15, and that of their mean is 0.16 / 3.
        assert!((centre - 0.1).abs() < 1e-12 && (spread.powi(2) - (0.15 + 0.16 / 3.0)).abs() < 1e-12);
    }

    #[test]
    fn one_odd_group_widens_the_spread_and_leaves_the_centre() {
        let effects = [0.0, 0.0, 0.0, 0.0, 1.5].map(|value| Effect { value, variance: 1e-4 });
        let (centre, spread) = centre_and_spread(&effects, 0.0);
        assert!(centre < 0.02 && spread > 0.6, "{centre} {spread}");
    }

    #[test]
    fn a_group_that_is_hardly_known_hardly_counts() {
        let effects = [(0.0, 1e-4), (0.0, 1e-4), (2.0, 100.0), (9.0, f64::INFINITY)];
        let (centre, spread) = centre_and_spread(&effects.map(|(value, variance)| Effect { value, variance }), 0.02);
        assert!(centre.abs() < 1e-4 && (0.02..0.03).contains(&spread), "{centre} {spread}");
    }
}
