//! Refits to resampled problems, whose spread is what the runs leave open.
//!
//! Each refit has priors of its own, drawn widely around the real ones. Where the runs say nothing
//! the refits then scatter, so the prior penalty cannot pass for evidence.

use std::ops::RangeInclusive;

use rand::Rng;

use super::bias::CLOSELY;
use super::information::Information;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::gaps::Gaps;
use crate::learn::fit::loss::{Objective, Order};
use crate::learn::fit::minima::are_separated;
use crate::learn::fit::noise::loss_of_error;
use crate::learn::fit::search::{Fit, WARM};
use crate::learn::fit::space::{Axis, MINOR_SHARE, PRIOR_SPREAD};
use crate::model::coefficient::Coefficient;
use crate::parallel;
use crate::runs::joint::part::Part;
use crate::runs::selection::{Member, Selection};
use crate::stats;
use crate::validation::units::Units;

/// A resample of a larger data set draws about this many runs.
const MOST_RUNS: usize = 20_000;
/// Fewer refits than this have no 95% range worth the name.
const LEAST_RESAMPLES: usize = 20;
/// Nor have fewer problems or runs.
const LEAST_UNITS: usize = 3;

/// How far a refit's priors lie from the real ones, as a log ratio: a factor of six.
const WIDE_SPREAD: f64 = 2.0 * PRIOR_SPREAD;

pub(crate) struct Resamples {
    /// Every coefficient's value in each refit.
    pub values: Vec<Vec<f64>>,
    /// The runs in each resample, about.
    pub runs: usize,
    /// What widens a percentile interval from few problems to its nominal coverage.
    pub widening: f64,
}

/// Each of the `strata` of the trusted runs is drawn from apart, so that no resample lacks a small table.
pub(super) fn resample(
    fitter: &Fitter,
    fit: &Fit,
    strata: &[Selection],
    information: &Information,
) -> Option<Resamples> {
    let (input, settings, space) = (fitter.input, &fitter.settings, fitter.space());
    let exact: Vec<_> = strata.iter().flat_map(|runs| exact_counters(fitter, fit, runs)).collect();
    let is_exact = |row: &Member| exact.iter().any(|(class, _)| *class == input.runs.noise_class(row.run as usize));
    let strata: Vec<_> = strata.iter().map(|runs| Units::new(&input.runs, runs.filter(|row| !is_exact(row)))).collect();
    let widening_of_all = widening(strata.iter().map(Units::count).max().filter(|&most| most >= LEAST_UNITS)?);
    if settings.resamples < LEAST_RESAMPLES {
        return None;
    }
    fitter.monitor.stage("resampling", settings.resamples);
    let drawn = |units: &Units| {
        (units.count() * MOST_RUNS)
            .div_ceil(units.runs.row_count(&input.runs))
            .clamp(units.count().min(units.runs.affordable(100, &input.runs)), units.count())
    };
    let share_of = |units: &Units| drawn(units) as f64 / units.count() as f64;
    // Where the strata's shares differ, the spread is left too wide for some.
    let share = strata.iter().map(share_of).fold(0.0, f64::max);
    let centres = space.centres();
    let flat_ranges = flat_ranges(fitter, fit, &strata);
    let refit = |draw: usize| {
        fitter.monitor.check().ok()?;
        let mut rng = stats::rng(settings.seed, "resample", draw);
        let of_stratum = |units: &Units| match units.count() {
            ..LEAST_UNITS => units.runs.0.clone(),
            // A stratum of fewer units needs more widening than the rest, which a smaller draw gives it.
            count => {
                let drawn = (drawn(units) as f64 * (widening_of_all / widening(count)).powi(2)).round() as usize;
                // Thinning very large groups only widens the spread.
                units.resample(drawn.max(2), &mut rng).sample(2 * MOST_RUNS, settings.seed.wrapping_add(draw as u64)).0
            }
        };
        let mut runs: Vec<_> = strata.iter().flat_map(of_stratum).collect();
        for (_, rows) in &exact {
            runs.extend((0..rows.len().min(MOST_RUNS)).map(|_| rows.0[rng.random_range(0..rows.len())]));
        }
        let packed = fitter.pack(&Selection(runs), fit.pair_scale);
        let centres = space.scatter(&centres, WIDE_SPREAD, &mut rng);
        // The penalty has the spread of the draw. Even a fit without priors needs it, to show what is open.
        let mut settings = settings.clone();
        settings.prior_weight = (PRIOR_SPREAD / WIDE_SPREAD).powi(2);
        let objective = Objective { centres: &centres, settings: &settings, ..fitter.objective(&packed) };
        // The refits take turns at trying the other minima that the runs do not rule out.
        let rival = fit.rivals[1..].get(draw % fit.rivals.len());
        let descend = |start: &Vec<f64>| fitter.descend(objective, start.clone(), WARM, fitter.rough());
        let mut start = fit.minimum.point.clone();
        flat_ranges.iter().for_each(|(axis, range)| start[*axis] = rng.random_range(range.clone()));
        let near_fit = descend(&start);
        let better = rival.map(descend).filter(|other| other.value < near_fit.value);
        let is_other_solution = better.as_ref().is_some_and(|other| are_separated(objective, other, &near_fit));
        let mut point = better.unwrap_or(near_fit).point;
        if share < 1.0 && !is_other_solution {
            rescale_to_all_runs(&mut point, &fit.minimum.point, &space.axes, share, information);
        }
        let mut values = space.values(&point);
        for (index, coefficient) in input.coefficients.iter().enumerate() {
            if coefficient.fixed.is_none() && space.axes.iter().all(|axis| axis.coefficient != index) {
                values[index] = guess(coefficient, &mut rng);
            }
        }
        fitter.monitor.step();
        Some(values)
    };
    let values = parallel::map(0..settings.resamples, refit).into_iter().collect::<Option<_>>()?;
    let runs = strata.iter().map(|units| (units.runs.len() as f64 * share_of(units)) as usize).sum();
    Some(Resamples { values, runs, widening: widening_of_all })
}

/// The noise classes of the counters that equal their terms closely. They have no error for a problem's runs to share, so they are
/// drawn a run at a time, and a fidelity of few problems is in every resample. A stratum's first class is its times.
fn exact_counters(fitter: &Fitter, fit: &Fit, stratum: &Selection) -> Vec<(u32, Selection)> {
    let classes = stratum.by_noise_class(&fitter.input.runs).into_iter().skip(1);
    let is_exact = |rows: &Selection| {
        fitter.objective(&fitter.pack(rows, None)).sums(&fit.values, Order::Value).total() <= loss_of_error(CLOSELY)
    };
    classes.map(|(class, rows)| (class, rows.into_owned())).filter(|(_, rows)| is_exact(rows)).collect()
}

/// The coordinates over which each threshold changes no run's time, as far as the refits' priors reach. A refit
/// starts anywhere in them, and stays unless its runs favour another gap.
fn flat_ranges(fitter: &Fitter, fit: &Fit, strata: &[Units]) -> Vec<(usize, RangeInclusive<f64>)> {
    if fitter.program.thresholds.is_empty() {
        return Vec::new();
    }
    let trusted = Selection(strata.iter().flat_map(|units| units.runs.0.clone()).collect());
    let (packed, point) = (fitter.pack(&trusted, None), &fit.minimum.point);
    let range = |gaps: &Gaps| {
        let ((low, high), at) = (gaps.bounds(gaps.around(point)), point[gaps.index]);
        let reach = stats::Z95 * WIDE_SPREAD;
        (gaps.index, low.clamp(at - reach, at)..=high.clamp(at, at + reach))
    };
    Gaps::all(fitter.objective(&packed), point).iter().filter(|gaps| !gaps.has_slope).map(range).collect()
}

/// A refit to a `share` of the runs scatters more than one to all, by `1 / sqrt(share)`, and is moved
/// back towards the fit by that: the m-out-of-n bootstrap. The scatter that the priors cause does not
/// fall with more runs, so an axis on which the refit's own is not far below theirs is left alone.
fn rescale_to_all_runs(refit: &mut [f64], fit: &[f64], axes: &[Axis], share: f64, information: &Information) {
    for (axis, (at, best)) in refit.iter_mut().zip(fit).enumerate() {
        if information.spread(axis) / axes[axis].slope(*best) < 0.1 * PRIOR_SPREAD * share.sqrt() {
            *at = best + (*at - best) * share.sqrt();
        }
    }
}

/// A value that a coefficient might have when no run says anything of it.
pub(crate) fn guess(coefficient: &Coefficient, rng: &mut impl Rng) -> f64 {
    let natural = if coefficient.prior == 0.0 { 1.0 / MINOR_SHARE } else { coefficient.prior };
    let axis = Axis::new(0, coefficient, natural);
    axis.value(axis.scatter(axis.centre, coefficient.spread.unwrap_or(WIDE_SPREAD), rng))
}

/// Student's t over the normal quantile, times `sqrt(n / (n - 1))` for the variance that the bootstrap
/// misses: the correction of Hesterberg's expanded percentile interval.
fn widening(units: usize) -> f64 {
    stats::t95(units - 1) / stats::Z95 * (units as f64 / (units - 1) as f64).sqrt()
}

impl Resamples {
    /// The same in one kind's own coefficients.
    pub fn of_part(&self, part: &Part) -> Self {
        Self { values: self.values.iter().map(|values| part.values(values)).collect(), ..*self }
    }

    /// The 95% interval of a figure that is `value` in the fit and `draws` in the refits.
    pub fn interval(&self, value: f64, mut draws: Vec<f64>) -> [f64; 2] {
        let [low, high] = [0.025, 0.975]
            .map(|share| value + (stats::quantile(&mut draws, share).unwrap_or(value) - value) * self.widening);
        [low.min(value), high.max(value)]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn widening_follows_the_tables_of_students_t() {
        for (units, t) in
            [(3, 4.303), (5, 2.776), (11, 2.228), (31, 2.042), (1001, 1.962), (1_000_000, 1.96), (50_000_000, 1.96)]
        {
            let expected = t / 1.96 * (units as f64 / (units - 1) as f64).sqrt();
            assert!((super::widening(units) / expected - 1.0).abs() < 0.0003, "{units}");
        }
    }

    #[test]
    fn widening_falls_with_every_further_unit() {
        let all: Vec<_> = (3..crate::stats::MOST_FREEDOM + 10).map(super::widening).collect();
        assert!(all.windows(2).all(|pair| pair[0] > pair[1] && pair[1] > 1.0));
    }
}
