//! Order statistics and seeded random numbers.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The half-width of a normal distribution's central 95%, in standard deviations.
pub const Z95: f64 = 1.959_963_984_540_054;
/// The standard errors that a gain must exceed in a one-sided test at 95%.
pub const ONE_SIDED_Z95: f64 = 1.645;
/// Student's t is within 0.012% of the normal here. Far beyond it, statrs's quantile may never return.
pub const MOST_FREEDOM: usize = 10_000;
/// The median size of a standard normal draw, which is the distribution's upper quartile.
const MEDIAN_NORMAL_SIZE: f64 = 0.6745;

/// The `share` quantile, interpolated; `None` of no values. Reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let position = share.clamp(0.0, 1.0) * values.len().checked_sub(1)? as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = rest.iter().copied().reduce(f64::min).filter(|_| position.fract() > 0.0);
    Some(above.map_or(below, |above| below + (above - below) * position.fract()))
}

/// The positions of the values, from that of the least up. Equal ones keep their order.
pub fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<_> = values.iter().copied().zip(0..).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    order.into_iter().map(|(_, position)| position).collect()
}

/// The items in that order of their keys.
pub fn sorted_by<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> f64) -> Vec<T> {
    let (keys, mut items): (Vec<_>, Vec<_>) = items.into_iter().map(|item| (key(&item), Some(item))).unzip();
    ascending(&keys).into_iter().filter_map(|position| items[position].take()).collect()
}

/// The median; `None` of no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(&mut values.into_iter().collect::<Vec<_>>(), 0.5)
}

/// The mean; `None` of no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The mean and its standard error; `None` of under two values.
pub fn mean_and_standard_error(values: &[f64]) -> Option<(f64, f64)> {
    let (count, mean) = (values.len() as f64, mean(values.iter().copied())?);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() > 1).then(|| (mean, (squares / (count - 1.0) / count).sqrt()))
}

/// The half-width of the central 95% of Student's t; infinite with no degrees of freedom.
pub fn t95(freedom: usize) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.min(MOST_FREEDOM) as f64).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

/// The chance that Student's t is further from zero than `size`; 1 with no degrees of freedom.
pub fn t_tail(size: f64, freedom: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, freedom.min(MOST_FREEDOM as f64)) {
        Ok(t) if !size.is_nan() => 2.0 * t.sf(size.abs()),
        _ => 1.0,
    }
}

/// Wilson's 95% interval of a share that was seen in `trials` independent trials.
pub fn wilson_interval(share: f64, trials: f64) -> [f64; 2] {
    let weight = Z95 * Z95 / trials;
    let half_width = (weight * share * (1.0 - share) + weight * weight / 4.0).sqrt();
    [-half_width, half_width].map(|side| ((share + weight / 2.0 + side) / (1.0 + weight)).clamp(0.0, 1.0))
}

/// The standard deviation about zero that the smaller half of the residuals implies.
pub fn robust_spread(residuals: &[f64]) -> f64 {
    median(residuals.iter().map(|residual| residual.abs())).unwrap_or(0.0) / MEDIAN_NORMAL_SIZE
}

/// The random numbers of one job, which depend on no other job and on no thread count.
pub fn rng(seed: u64, purpose: &str, job: usize) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(xxhash_rust::xxh3::xxh3_64_with_seed(purpose.as_bytes(), seed));
    rng.set_stream(job as u64);
    rng
}

/// A standard normal draw, by Box and Muller's method.
pub fn normal(rng: &mut impl Rng) -> f64 {
    let radius = (-2.0 * libm::log(1.0 - rng.random::<f64>())).sqrt();
    radius * libm::cos(std::f64::consts::TAU * rng.random::<f64>())
}

/// The number to seven significant digits, which are finer than any interval and keep a card short.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.6e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_with_equal_keys_keep_their_order() {
        assert_eq!(sorted_by(["bb", "a", "ccc", "aa"], |word| -(word.len() as f64)), ["ccc", "bb", "aa", "a"]);
    }

    #[test]
    fn tails_and_wilson_intervals_follow_the_tables() {
        assert!((t_tail(2.228, 10.0) - 0.05).abs() < 1e-4);
        assert_eq!([t_tail(3.0, 0.0), t_tail(f64::NAN, 5.0), t_tail(f64::INFINITY, 5.0)], [1.0, 1.0, 0.0]);
        // Newcombe (1998), examples of 81 in 263 and 0 in 20.
        for ((share, trials), expected) in [((81.0 / 263.0, 263.0), [0.2553, 0.3662]), ((0.0, 20.0), [0.0, 0.1611])] {
            let found = wilson_interval(share, trials);
            assert!((found[0] - expected[0]).abs() < 1e-4 && (found[1] - expected[1]).abs() < 1e-4, "{found:?}");
        }
    }

    #[test]
    fn medians_of_none_one_two_and_three() {
        assert_eq!(median([]), None);
        assert_eq!(median([4.0]), Some(4.0));
        assert_eq!(median([4.0, 2.0]), Some(3.0));
        assert_eq!(median([9.0, 2.0, 4.0]), Some(4.0));
    }
}
