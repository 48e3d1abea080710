//! Noise levels as losses. Combines the losses of classes of observations that each have a noise level of their own.
//!
//! Minus twice the log-likelihood is then the sum of `n_k ln(L_k)`, which is `n ln(L)` for the geometric mean `L` of the
//! classes' losses. So all that takes one loss takes that mean, and a class counts for more the better it is fitted.
//!
//! By that alone, many rough runs could still outvote a few exact ones, by having those taken for noisy. So a class has a ceiling
//! a little above the loss that it reaches alone, and beyond that it counts as much as the largest class.

/// δ of the pseudo-Huber loss `sqrt(r² + δ²) - δ`: errors under 5% count by their square, and larger
/// ones by their size. A chosen default.
pub const ROBUST_SCALE: f64 = 0.05;
/// The log error that is assumed where there are no runs to spare for measuring it.
pub const UNKNOWN_NOISE: f64 = 0.2;
/// No class is taken to be more exact than this, which keeps the others within reach of the arithmetic.
pub(super) const LEAST_CLASS_NOISE: f64 = 1e-4;

/// A class's ceiling is this many times its own loss: errors twice as large as it has alone.
pub(super) const CEILING: f64 = 4.0;

/// The least log error that runs are taken to have. A few may agree closely by chance, so each spare one only halves it.
pub fn noise_by_chance(spare: usize) -> f64 {
    UNKNOWN_NOISE * libm::exp2(-(spare as f64))
}

/// The loss of runs that are all off by `error`.
pub fn loss_of_error(error: f64) -> f64 {
    error * error / (2.0 * ROBUST_SCALE)
}

/// One class's part in the mean.
pub(super) struct ClassLoss {
    /// Of all the observations.
    pub share: f64,
    pub loss: f64,
    pub ceiling: f64,
}

/// The mean of the classes' losses, and its slope in each.
pub(super) fn mean_loss(classes: &[ClassLoss]) -> (f64, Vec<f64>) {
    let largest = classes.iter().map(|class| class.share).fold(0.0, f64::max);
    // A class's part in the mean's logarithm, and that part's slope in its own loss's logarithm.
    let part = |&ClassLoss { share, loss, ceiling }: &ClassLoss| {
        let excess = libm::log(loss / ceiling).max(0.0);
        let hypotenuse = libm::hypot(1.0, excess);
        (
            share * libm::log(loss) + (largest - share) * (hypotenuse - 1.0),
            share + (largest - share) * excess / hypotenuse,
        )
    };
    let mean = libm::exp(classes.iter().map(|class| part(class).0).sum());
    (mean, classes.iter().map(|class| part(class).1 * mean / class.loss).collect())
}

#[cfg(test)]
mod tests {
    use crate::learn::fit::fitter::Fitter;
    use crate::learn::fit::loss::Order;
    use crate::learn::fit::testing::{Run, assert_close, input, runs};
    use crate::progress::UNMONITORED;
    use crate::runs::fit_input::FitInput;
    use crate::runs::selection::Selection;
    use crate::settings::{Loss, Settings};

    /// Many runs of `3.1 x` with 10% noise, and a few of `3 x` with 1%.
    fn two_classes() -> FitInput {
        let (rough, exact) = (runs(&[200], 0.1, |x, _| 3.1 * x), runs(&[20], 0.01, |x, _| 3.0 * x));
        let mut input = input(
            "a * x",
            "id = ['g']\ncoefficients.a.prior = 1",
            &[rough, exact.into_iter().map(|run| Run { group: 1, ..run }).collect()].concat(),
        );
        input.runs.noise_classes = (0..220).map(|run| u32::from(input.runs.origin(run).position >= 200)).collect();
        input
    }

    #[test]
    fn each_class_weighs_by_its_own_noise() {
        let (input, settings) = (two_classes(), Settings { loss: Loss::Log, prior_weight: 0.0, ..Settings::default() });
        let fit = Fitter::new(&input, &settings, &UNMONITORED).unwrap().fit_all(&Selection::all(&input.runs)).0;
        // The maximum-likelihood mean is that of the logarithms, each weighted by one over its class's mean square about it.
        let logs = |class: u32| -> Vec<f64> {
            let runs = (0..220).filter(|&run| input.runs.noise_class(run) == class);
            runs.map(|run| (input.runs.times[run] / input.runs.frame.values[0][run] / fit.values[0]).ln()).collect()
        };
        let pull = |logs: Vec<f64>| {
            logs.len() as f64 * logs.iter().sum::<f64>() / logs.iter().map(|log| log * log).sum::<f64>()
        };
        assert_close(pull(logs(0)), -pull(logs(1)), 0.01);
        assert_close(fit.values[0], 3.0, 0.01);
    }

    #[test]
    fn the_gradient_of_the_mean_loss_matches_central_differences() {
        let input = two_classes();
        let fitter = Fitter::new(&input, &Settings::default(), &UNMONITORED).unwrap();
        let packed = fitter.pack(&Selection::all(&input.runs), None);
        let loss = |a: f64| fitter.objective(&packed).sums(&[a], Order::Gradient);
        // The second is far beyond the exact runs' ceiling.
        for a in [3.01, 3.4] {
            assert_close(loss(a).gradient[0], (loss(a + 1e-6).total() - loss(a - 1e-6).total()) / 2e-6, 1e-6);
        }
    }
}
