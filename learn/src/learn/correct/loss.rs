//! What the trees minimise: Huber's loss on the times, and a ranking term that cares most about each group's fastest few.
//!
//! The ranking term is ListNet's (Cao et al., 2007): the cross-entropy between the runs' chances of being picked by their
//! measured and by their predicted times. It asks for small gaps to be a little wider than they were measured, since a
//! prediction's own error would swap them on a new problem. Otherwise both terms are least at the measured times.

use std::ops::Range;

use crate::{parallel, stats};

/// Residuals beyond this many times the median one count only linearly.
const HUBER_WIDTH: f64 = 5.0;
/// That width is at least this log ratio, so that runs which fit exactly do not silence the rest.
const LEAST_WIDTH: f64 = 0.01;
/// The median residual is taken over about this many runs.
const MEDIAN_RUNS: usize = 500;
/// The limits of the temperature: the log ratio behind the best at which a run's chance of being picked falls by a factor of e.
const TEMPERATURES: [f64; 2] = [0.03, 0.25];
/// A gap is small below the first residuals' width, or this log ratio if that is less. It is widened to the geometric mean of
/// the two, which adds at most a quarter of the limit.
const SMALL_GAP: f32 = 0.25;
/// The term's curvature is that of moving one run alone. A leaf moves runs of a group together, so only this share counts.
const CURVATURE_SHARE: f32 = 0.5;
/// An error that a whole group shares changes no order, so this share of it is set aside at each step.
const GROUP_DISCOUNT: f32 = 0.3;
/// Groups in one parallel job.
const JOB_GROUPS: usize = 1024;

/// The negative gradient and the curvature of the loss at a run, or their sums.
pub(super) type Moments = [f32; 2];

#[derive(Default)]
pub(super) struct Loss {
    /// The runs of each group of two or more, in ascending order.
    groups: Vec<Range<usize>>,
    /// For each run, `ln(time / best)` in its group, and its chance of being picked by that.
    gaps: Vec<f32>,
    chances: Vec<f32>,
    temperature: f32,
    /// A group's term has this weight for every two of its runs, so that it keeps its share of the loss in groups of any size.
    rank_weight: f32,
}

impl Loss {
    /// A group's `times` are in ascending order. The `targets` are the residuals before any tree.
    pub fn new(times: &[f64], targets: &[f64], groups: &[Range<usize>], rank_weight: f64) -> Self {
        let groups: Vec<_> = groups.iter().filter(|group| group.len() > 1).cloned().collect();
        let mut gaps = vec![0.0; times.len()];
        for group in &groups {
            group.clone().for_each(|run| gaps[run] = libm::log(times[run] / times[group.start]) as f32);
        }
        // The temperature spans a group's fastest few: the best, and as many more as the cube root of its size.
        let front =
            |group: &Range<usize>| f64::from(gaps[group.start + libm::cbrt(group.len() as f64) as usize].min(1.0));
        let temperature =
            stats::mean(groups.iter().map(front)).unwrap_or(0.0).clamp(TEMPERATURES[0], TEMPERATURES[1]) as f32;
        let small = width(targets).min(SMALL_GAP);
        let mut chances: Vec<_> = gaps.iter().map(|gap| gap.max((gap * small).sqrt())).collect();
        groups.iter().for_each(|group| to_chances(&mut chances[group.clone()], temperature));
        Self { groups, gaps, chances, temperature, rank_weight: rank_weight as f32 }
    }

    /// The moments of the first runs, which are whole groups. Their `residuals` are `ln(measured / predicted)`.
    pub fn moments(&self, residuals: &[f64]) -> Vec<Moments> {
        let width = width(residuals);
        let huber = |residual: f32| [residual.clamp(-width, width), (width / residual.abs()).min(1.0)];
        let mut moments: Vec<_> = residuals.iter().map(|&residual| huber(residual as f32)).collect();

        let groups = &self.groups[..self.groups.partition_point(|group| group.end <= residuals.len())];
        let (mut jobs, mut rest, mut first) = (Vec::new(), &mut moments[..], 0);
        for groups in groups.chunks(JOB_GROUPS) {
            let end = groups[groups.len() - 1].end;
            jobs.push((groups, first, rest.split_off_mut(..end - first).expect("the groups are in order")));
            first = end;
        }
        // One group has no others that its shared error could be told from.
        let discount = if groups.len() > 1 { GROUP_DISCOUNT } else { 0.0 };
        parallel::map(jobs, |(groups, first, moments)| {
            let mut chances = Vec::new();
            for group in groups {
                chances.clear();
                chances.extend(group.clone().map(|run| self.gaps[run] - residuals[run] as f32));
                to_chances(&mut chances, self.temperature);
                self.add_ranking(group, &chances, discount, &mut moments[group.start - first..group.end - first]);
            }
        });
        moments
    }

    fn add_ranking(&self, group: &Range<usize>, predicted: &[f32], discount: f32, moments: &mut [Moments]) {
        let [slopes, curvatures] = [0, 1].map(|part| moments.iter().map(|own| own[part]).sum::<f32>());
        let (shared, weight) = (discount * slopes / curvatures, self.rank_weight * group.len() as f32 / 2.0);
        for (([slope, curvature], predicted), measured) in
            moments.iter_mut().zip(predicted).zip(&self.chances[group.clone()])
        {
            *slope += weight * self.temperature * (predicted - measured) - shared * *curvature;
            // A confident mistake has hardly any curvature, so its slope counts too, which bounds the step.
            *curvature += weight * CURVATURE_SHARE * (predicted * (1.0 - predicted) + (predicted - measured).abs());
        }
    }
}

/// The width of Huber's loss for some residuals.
fn width(residuals: &[f64]) -> f32 {
    let sizes = residuals.iter().step_by(residuals.len().div_ceil(MEDIAN_RUNS) | 1).map(|residual| residual.abs());
    (HUBER_WIDTH * stats::median(sizes).unwrap_or(0.0)).max(LEAST_WIDTH) as f32
}

/// Turns a group's log times into chances of being picked: their softmin, with `(1 - x / 32)^32` for `exp(-x)`.
fn to_chances(logs: &mut [f32], temperature: f32) {
    let least = logs.iter().copied().fold(f32::MAX, f32::min);
    // The floor keeps the powers clear of subnormal numbers, which are slow.
    let root = |log: f32| (1.0 - (log - least) / (32.0 * temperature)).max(0.5);
    logs.iter_mut().for_each(|log| *log = (0..5).fold(root(*log), |power, _| power * power));
    let scale = 1.0 / logs.iter().sum::<f32>();
    logs.iter_mut().for_each(|weight| *weight *= scale);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run's slope from the ranking term alone.
    fn ranking_slopes(times: &[f64], residuals: &[f64]) -> Vec<f32> {
        let group = 0..times.len();
        let [with, without] = [2.0, 0.0]
            .map(|weight| Loss::new(times, residuals, std::slice::from_ref(&group), weight).moments(residuals));
        with.iter().zip(without).map(|(with, without)| with[0] - without[0]).collect()
    }

    #[test]
    fn chances_are_close_to_the_softmin() {
        let mut chances = [1.2, 1.0, 9.0];
        to_chances(&mut chances, 0.2);
        let second = 1.0 / (1.0 + std::f32::consts::E);
        assert!((chances[0] - second).abs() < 0.005 && (chances[1] + chances[0] - 1.0).abs() < 1e-6, "{chances:?}");
    }

    #[test]
    fn a_small_gap_is_widened_only_where_the_residuals_are_larger() {
        let times = [1.0, libm::exp(0.04)];
        assert!(ranking_slopes(&times, &[0.001; 2]).iter().all(|slope| slope.abs() < 1e-6));
        assert!(ranking_slopes(&times, &[0.3; 2])[1] > 0.001);
        // The geometric mean of 0.04 and 0.25 is 0.1.
        assert!(ranking_slopes(&times, &[0.3, 0.24]).iter().all(|slope| slope.abs() < 1e-6));
    }

    #[test]
    fn a_confident_mistake_takes_a_bounded_step_at_any_weight() {
        let (residuals, group) = ([-2.0, 2.0], 0..2);
        let moments = Loss::new(&[1.0, 3.0], &residuals, std::slice::from_ref(&group), 1e6).moments(&residuals);
        assert!(moments.iter().all(|[slope, curvature]| (slope / curvature).abs() < 0.51), "{moments:?}");
    }

    #[test]
    fn ranking_asks_nothing_of_the_right_gaps_and_most_of_a_swap_at_the_front() {
        let times = [1.0, 1.3, 8.0, 10.4];
        assert!(ranking_slopes(&times, &[0.3; 4]).iter().all(|slope| slope.abs() < 1e-6));
        let front = ranking_slopes(&times, &[-0.1, 0.1, 0.0, 0.0]);
        let back = ranking_slopes(&times, &[0.0, 0.0, -0.1, 0.1]);
        assert!(front[0] < 0.0 && back.iter().all(|slope| front[1] > 100.0 * slope.abs()), "{front:?} {back:?}");
    }
}
