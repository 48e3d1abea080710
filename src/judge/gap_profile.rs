//! Which of a threshold's gaps the runs allow: its profile likelihood.
//!
//! A jump has no curvature to give an interval, and a bootstrap of one is not consistent. So the other
//! coefficients are refitted with the threshold in other gaps, and the interval spans those that fit about as well.

use std::collections::BTreeMap;

use super::information::Information;
use crate::learn::fit::cliffs;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::gaps::Gaps;
use crate::learn::fit::loss::{Order, equivalent_rise};
use crate::learn::fit::packed::PackedRuns;
use crate::learn::fit::search::Fit;
use crate::parallel;
use crate::stats::Z95;

/// The rise in χ² that rules a gap out at 95%. For a threshold, the rise has the distribution function
/// `(1 - exp(-x / 2))²` (Hansen, 2000), so this is `-2 ln(1 - sqrt(0.95))`.
const GAP_RULED_OUT: f64 = 7.35;
/// The rise that rules out having every run on one side. Where there is no cliff, the best of `n` gaps gains
/// about `2 ln n` by chance, so this stands for a few hundred independent ones.
const NO_CLIFF_RULED_OUT: f64 = 12.0;

pub(super) struct GapProfile {
    /// The threshold's place in the space.
    pub axis: usize,
    pub has_slope: bool,
    /// The measured values below and above the allowed gaps; `None` where every run may be on the other side.
    pub limits: [Option<f64>; 2],
    /// The refit's point in each other gap that was tried and is allowed.
    pub allowed: Vec<Vec<f64>>,
    /// The axes that move no run's time if every run is on one side, where that is allowed.
    pub idle: Vec<usize>,
}

/// The profile of each threshold.
pub(super) fn profiles(fitter: &Fitter, fit: &Fit, packed: &PackedRuns, information: &Information) -> Vec<GapProfile> {
    let all = Gaps::all(fitter.objective(packed), &fit.minimum.point);
    parallel::map(&all, |gaps| profile(fitter, fit, packed, information, gaps))
}

fn profile(fitter: &Fitter, fit: &Fit, packed: &PackedRuns, information: &Information, gaps: &Gaps) -> GapProfile {
    let (objective, space, own) = (fitter.objective(packed), fitter.space(), gaps.around(&fit.minimum.point));
    let loss_at = |point: &[f64]| objective.sums(&space.values(point), Order::Value).total();
    let least = loss_at(&fit.minimum.point);
    let refit_if_allowed = |gap: usize| {
        let (mut start, mut bounds) = (fit.minimum.point.clone(), space.bounds());
        (start[gaps.index], bounds[gaps.index]) = (gaps.centre(gap), gaps.bounds(gap));
        let point = cliffs::minimise(objective, &bounds, start, fitter.rough(), fitter.monitor).point;
        let critical = if gap == 0 || gap == gaps.last() { NO_CLIFF_RULED_OUT } else { GAP_RULED_OUT };
        let rise = critical * (information.quantile / Z95).powi(2) * information.likelihood.unit_loss;
        (loss_at(&point) <= least + equivalent_rise(fitter.settings.loss, least, rise)).then_some(point)
    };

    // The profile is ragged, so a gap that is ruled out does not rule out those beyond it.
    let distances = std::iter::successors(Some(1), |&distance| (distance < gaps.last()).then(|| 1 + distance * 4 / 3));
    let spaced = distances.flat_map(|distance| [own.saturating_sub(distance), (own + distance).min(gaps.last())]);
    let mut tried = BTreeMap::from([(own, Some(fit.minimum.point.clone()))]);
    for gap in spaced.chain(fit.rivals.iter().map(|rival| gaps.around(rival))) {
        tried.entry(gap).or_insert_with(|| refit_if_allowed(gap));
    }
    let allowed = || tried.iter().filter(|(_, point)| point.is_some()).map(|(&gap, _)| gap);
    let [lowest, highest] = [allowed().min(), allowed().max()].map(|gap| gap.unwrap_or(own));
    let outermost = |mut inside: usize, outside: Option<(&usize, _)>| {
        let mut outside = outside.map_or(inside, |(&gap, _)| gap);
        while inside.abs_diff(outside) > 1 {
            let middle = inside.midpoint(outside);
            *(if refit_if_allowed(middle).is_some() { &mut inside } else { &mut outside }) = middle;
        }
        inside
    };
    let lowest = outermost(lowest, tried.range(..lowest).next_back());
    let highest = outermost(highest, tried.range(highest + 1..).next());

    let moves_a_run =
        |point: &[f64]| objective.data_loss(&space.values(point)).curvature.diagonal.map(|entry| entry > 0.0);
    let at_fit = moves_a_run(&fit.minimum.point);
    let without_cliff = [0, gaps.last()].into_iter().filter_map(|gap| tried.get(&gap)?.as_deref()).map(moves_a_run);
    let idle = without_cliff.flat_map(|moves| (0..moves.len()).filter(move |&axis| !moves[axis]));
    let idle = idle.filter(|&axis| at_fit[axis]).collect();
    tried.remove(&own);
    GapProfile {
        axis: gaps.index,
        has_slope: gaps.has_slope,
        limits: [gaps.ends(lowest)[0], gaps.ends(highest)[1]],
        allowed: tried.into_values().flatten().collect(),
        idle,
    }
}
