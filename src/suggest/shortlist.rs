//! Cuts a large pool down to the rows that are weighed against each other, in one pass.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::posterior::{CHUNK_ROWS, CoefficientPosterior};
use super::products::column_dots;
use super::reach::Reach;
use crate::stats;

/// About `most` open rows: half a fair sample, a quarter the least sure, a quarter those nearest
/// to winning their groups, and for each of the `unexercised` axes the row that depends on it most.
/// With targets, the third part is the rows that say most about each.
pub(super) fn shortlist(
    posterior: &CoefficientPosterior,
    reach: &Reach,
    unexercised: &[usize],
    most: usize,
) -> Vec<usize> {
    let (open, groups) = (&posterior.pool.open, &posterior.pool.groups);
    if open.len() <= most {
        return open.clone();
    }
    let covariance = posterior.covariance(&posterior.fitted);
    let (mut logs, mut variances) = (Vec::new(), Vec::new());
    let shifts: Vec<_> =
        reach.targets.iter().map(|own| &covariance * own.slopes(posterior, &posterior.fitted)).collect();
    let mut covariances = vec![Vec::new(); shifts.len()];
    let mut exercisers = vec![(0.0, open[0]); unexercised.len()];
    for rows in open.chunks(CHUNK_ROWS) {
        let (fitted, exposure) = (posterior.at(&posterior.fitted, rows), posterior.exposure(rows));
        variances.extend(column_dots(&fitted.slopes, &(&covariance * &fitted.slopes)).iter().copied());
        for (covariances, shift) in covariances.iter_mut().zip(&shifts) {
            covariances.extend(fitted.slopes.tr_mul(shift).iter().copied());
        }
        logs.extend(fitted.logs);
        for (best, &axis) in exercisers.iter_mut().zip(unexercised) {
            for (&strength, &row) in exposure.row(axis).iter().zip(rows) {
                if strength > best.0 {
                    *best = (strength, row);
                }
            }
        }
    }
    let mut fastest = HashMap::<u64, f64>::default();
    for (&row, &log) in open.iter().zip(&logs) {
        fastest.entry(groups[row]).and_modify(|least| *least = least.min(log)).or_insert(log);
    }
    let least = |count: usize, key: &dyn Fn(usize) -> f64| {
        stats::ascending(&Vec::from_iter((0..open.len()).map(key))).into_iter().take(count).map(|place| open[place])
    };
    let mut kept: IndexSet<_> = open[..most / 2].iter().copied().collect();
    kept.extend(least(most / 4, &|place| -variances[place]));
    if shifts.is_empty() {
        kept.extend(least(most / 4, &|place| logs[place] - fastest[&groups[open[place]]]));
    }
    for own in &covariances {
        let gain = |place: usize| own[place] * own[place] / (posterior.noise + variances[place]);
        kept.extend(least((most / 4).div_ceil(shifts.len()), &|place| -gain(place)));
    }
    kept.extend(reach.probes.iter().map(|&(row, _)| row));
    kept.extend(exercisers.into_iter().map(|(_, row)| row));
    kept.into_iter().collect()
}
