//! A feature's values as bins of about equal counts, between which a tree may cut.

use crate::stats;

pub(super) const MOST_BINS: usize = 256;
/// Values closer than this share differ by rounding, which another compiler or language may do otherwise.
const SAME: f64 = 1e-5;
/// A cut lies just past the middle, in logarithms, of its two values. The middle is often a round number, which
/// a new row could meet exactly.
const CUT_PLACE: f64 = 0.503;

#[derive(Clone)]
pub(super) struct Binned {
    /// In ascending order.
    pub cuts: Vec<f64>,
    /// For each run, the number of cuts that its value is above.
    pub bins: Vec<u8>,
}

impl Binned {
    /// `values` are finite.
    pub fn new(values: &[f64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let is_step = |&at: &usize| sorted[at] - sorted[at - 1] > SAME * sorted[at].abs().max(sorted[at - 1].abs());
        let mut steps: Vec<_> = (1..sorted.len()).filter(is_step).collect();
        if steps.len() >= MOST_BINS {
            steps.dedup_by_key(|at| *at * (MOST_BINS - 1) / sorted.len());
        }
        let cut = |at: usize| {
            let (below, above) = (sorted[at - 1], sorted[at]);
            stats::rounded(match below > 0.0 {
                true => libm::pow(below, 1.0 - CUT_PLACE) * libm::pow(above, CUT_PLACE),
                false => below * (1.0 - CUT_PLACE) + above * CUT_PLACE,
            })
        };
        let cuts: Vec<_> = steps.into_iter().map(cut).collect();
        Self { bins: values.iter().map(|value| cuts.partition_point(|cut| cut < value) as u8).collect(), cuts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_lie_between_distinct_values_and_never_within_rounding() {
        assert!(Binned::new(&[]).cuts.is_empty() && Binned::new(&[0.3, 0.1 + 0.2]).cuts.is_empty());
        let binned = Binned::new(&[64.0, 0.0, 16.0, 16.0]);
        assert_eq!(binned.bins, [2, 0, 1, 1]);
        assert!((32.01..33.0).contains(&binned.cuts[1]));
    }

    #[test]
    fn many_values_share_the_bins_evenly() {
        let binned = Binned::new(&(0..25_500).map(f64::from).collect::<Vec<_>>());
        assert_eq!(binned.cuts.len(), MOST_BINS - 1);
        assert_eq!(binned.bins.iter().filter(|&&bin| bin == 50).count(), 100);
    }
}
