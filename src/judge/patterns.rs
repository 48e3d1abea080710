//! Finds what a fit's errors follow, and whether they form two clusters.

use crate::bands::{Variance, bands};
use crate::stats;

/// A quantity is cut into at most this many bands of equal count, each of at least so many runs.
const MOST_BANDS: usize = 6;
const LEAST_IN_BAND: usize = 6;
/// Errors count up to this many robust standard deviations, so that a few wild ones make no pattern.
const CLIPPED_SIGMAS: f64 = 4.0;
/// A cluster holds at least this share of the runs, and a band's worth.
const LEAST_IN_CLUSTER: f64 = 0.1;

/// How the errors differ between the bands of one quantity.
pub(super) struct Pattern {
    /// The chance of so large a difference if they followed nothing.
    pub chance: f64,
    /// The share of their variance that the bands explain.
    pub explained: f64,
    /// The least and greatest of the bands' mean errors.
    pub range: [f64; 2],
    /// For each run, whether its band's mean error is above the mean of all.
    pub is_above: Vec<bool>,
}

pub(super) fn clipped(errors: &[f64]) -> Vec<f64> {
    let limit = CLIPPED_SIGMAS * stats::robust_spread(errors);
    errors.iter().map(|error| error.max(-limit).min(limit)).collect()
}

impl Pattern {
    /// `None` where `values` do not make two bands.
    pub fn along(values: &[f64], errors: &[f64]) -> Option<Self> {
        let bands = bands(values, MOST_BANDS, LEAST_IN_BAND);
        let variance = Variance::new(&bands, errors)?;
        let mean_of = |runs: &[usize]| stats::mean(runs.iter().map(|&run| errors[run])).unwrap_or(0.0);
        let overall = stats::mean(errors.iter().copied())?;
        let (mut is_above, mut range) = (vec![false; errors.len()], [f64::MAX, f64::MIN]);
        for band in &bands {
            let mean = mean_of(band);
            band.iter().for_each(|&run| is_above[run] = mean > overall);
            range = [range[0].min(mean), range[1].max(mean)];
        }
        Some(Self { chance: variance.chance(), explained: variance.explained(), range, is_above })
    }
}

/// The best division of errors into a lower and an upper cluster.
pub(super) struct Clusters {
    /// The greatest error of the lower one.
    pub boundary: f64,
    /// The distance between their medians, in robust standard deviations within them.
    pub separation: f64,
}

impl Clusters {
    /// By Otsu's method: the division with the most variance between the two. `None` of too few errors.
    pub fn of(errors: &[f64]) -> Option<Self> {
        let mut sorted = errors.to_vec();
        sorted.sort_by(f64::total_cmp);
        let (count, least) = (sorted.len(), LEAST_IN_BAND.max((LEAST_IN_CLUSTER * sorted.len() as f64) as usize));
        // Whatever is too rare to be a cluster must not decide where they part.
        let (low, high) = (*sorted.get(least - 1)?, sorted[count - least]);
        let sums: Vec<_> = sorted
            .iter()
            .scan(0.0, |sum, error| {
                *sum += error.max(low).min(high);
                Some(*sum)
            })
            .collect();
        let variance_between = |lower: usize| {
            let (below, above) = (lower as f64, (count - lower) as f64);
            below * above * ((sums[count - 1] - sums[lower - 1]) / above - sums[lower - 1] / below).powi(2)
        };
        let lower = (least..=count - least).max_by(|&a, &b| variance_between(a).total_cmp(&variance_between(b)))?;
        let clusters = <[_; 2]>::from(sorted.split_at(lower)).map(|cluster| (cluster, cluster[cluster.len() / 2]));
        let deviations = clusters.iter().flat_map(|&(cluster, median)| cluster.iter().map(move |error| error - median));
        let separation = (clusters[1].1 - clusters[0].1) / stats::robust_spread(&deviations.collect::<Vec<_>>());
        Some(Self { boundary: sorted[lower - 1], separation })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_levels_give_the_textbook_analysis_of_variance() {
        // Sums of squares of 84 between and 68 within make F(2, 15) = 9.26, whose tail is (1 + 84 / 68)^-7.5.
        let errors = [6, 8, 4, 5, 3, 4, 8, 12, 9, 11, 6, 8, 13, 9, 11, 8, 7, 12].map(f64::from);
        let levels: Vec<_> = (0..18).map(|run| f64::from(run / 6)).collect();
        let pattern = Pattern::along(&levels, &errors).unwrap();
        assert!((pattern.chance / (152.0f64 / 68.0).powf(-7.5) - 1.0).abs() < 1e-9);
        assert_eq!((pattern.range, pattern.is_above.iter().filter(|&&above| above).count()), ([5.0, 10.0], 12));
    }

    #[test]
    fn two_clusters_are_parted_at_their_gap_whatever_one_wild_error_does() {
        let spread = |centre: f64, count: u32| (0..count).map(move |at| centre + 0.01 * f64::from(at % 3));
        let errors: Vec<_> = spread(0.0, 9).chain(spread(0.5, 21)).chain([40.0]).collect();
        let clusters = Clusters::of(&errors).unwrap();
        assert_eq!(clusters.boundary, 0.02);
        assert!((clusters.separation - 0.5 / (0.01 / 0.6745)).abs() < 1e-6);
        assert!(Clusters::of(&errors[..11]).is_none() && Clusters::of(&[]).is_none());
    }

    #[test]
    fn no_runs_one_value_or_no_errors_make_no_pattern() {
        let rising: Vec<_> = (0..20).map(f64::from).collect();
        assert!(Pattern::along(&[], &[]).is_none());
        assert!(Pattern::along(&[1.0; 20], &rising).is_none());
        assert!(Pattern::along(&rising, &[0.0; 20]).is_none());
    }
}
