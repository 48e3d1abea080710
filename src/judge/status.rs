//! Which coefficients the runs determine, and how closely.

use super::bias::Bias;
use super::estimate::{Estimate, Status};
use super::gap_profile::{self, GapProfile};
use super::information::{Information, Likelihood};
use super::resample::Resamples;
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::loss::{Order, equivalent_rise};
use crate::learn::fit::packed::PackedRuns;
use crate::learn::fit::search::Fit;
use crate::learn::fit::space::{Axis, MINOR_SHARE};
use crate::parallel;
use crate::runs::selection::Selection;
use crate::stats::{self, Z95};

/// A move is ruled out if it raises χ² by this: three standard deviations, since a term that
/// is the maximum in a few runs gains a little by fitting their noise.
const RULED_OUT: f64 = 9.0;
/// On a sample, it must rise by this many times as much: twice the standard deviations.
const CLEARLY: f64 = 4.0;
/// The log ratio of the move that is tried: about a thousandfold.
const FAR: f64 = 7.0;
/// A side of an interval that reaches this log ratio, about fivefold, is held by the prior alone.
pub(super) const OPEN_SIDE: f64 = 1.6;

/// A coefficient is confounded if others widen its spread this many times, and past [`OPEN_SIDE`] / 2.
const CONFOUNDING: f64 = 5.0;
/// With no bootstrap, a coefficient or a figure must still be determined if it is this many times as uncertain as it seems.
pub(super) const QUICK_MARGIN: f64 = 3.0;
/// The runs on which a move is tried first, and on which limits are traced.
const SAMPLE_RUNS: usize = 4096;
/// The most refits that finding one limit may take.
const PROFILE_REFITS: usize = 14;
/// A limit is found to within this log ratio.
const PROFILE_PRECISION: f64 = 0.005;

/// The directions in which the runs set no limit on a coefficient.
#[derive(Clone, Copy)]
struct OpenSides {
    below: bool,
    above: bool,
}

impl OpenSides {
    fn is_closed(self) -> bool {
        !self.below && !self.above
    }

    /// The sides on which an interval around `at` is too wide to say anything.
    fn of_interval(axis: &Axis, at: f64, [low, high]: [f64; 2]) -> Self {
        if low <= axis.low && high >= axis.high {
            return Self { below: true, above: true };
        }
        if axis.is_signed() {
            return Self::of_signed_interval([low, at, high].map(|at| axis.value(at)), axis.natural);
        }
        let (down, up) = (at - low.max(axis.low), high.min(axis.high) - at);
        // Each side is closed when the coefficient moves alone, so only the wider can count as open.
        let is_too_wide = |side: f64| side > OPEN_SIDE && side >= down.max(up);
        Self { below: is_too_wide(down), above: is_too_wide(up) }
    }

    /// A side is open if it has the other sign or reaches [`OPEN_SIDE`], unless it is so short that it shows
    /// that the coefficient hardly matters.
    fn of_signed_interval([low, value, high]: [f64; 3], natural: f64) -> Self {
        let is_open = |end: f64| {
            let is_short = (end - value).abs() <= MINOR_SHARE * natural.abs();
            !is_short && !(0.0..=libm::exp(OPEN_SIDE)).contains(&(end / value))
        };
        Self { below: is_open(low), above: is_open(high) }
    }
}

/// Everything that a coefficient is judged by.
pub(super) struct Evidence<'a> {
    pub fitter: &'a Fitter<'a>,
    pub fit: &'a Fit,
    pub trusted: &'a Selection,
    pub packed: &'a PackedRuns,
    pub information: &'a Information,
    pub resamples: Option<&'a Resamples>,
    pub bias: &'a Bias,
    /// Whether some kind's model misses its runs.
    pub model_misses: bool,
    /// Where one does, the information of the other kinds and the counters.
    pub sound: Option<&'a Information>,
}

impl Evidence<'_> {
    /// Whether a figure with these slopes rests on a model that misses its runs: without them it would be twice as uncertain.
    pub fn misses(&self, slopes: &[f64]) -> bool {
        let is_sound = |sound: &Information| {
            let half_width = sound.half_width_of(slopes);
            half_width.is_finite() && half_width <= 2.0 * self.information.half_width_of(slopes)
        };
        self.model_misses && !self.sound.is_some_and(is_sound)
    }

    pub fn estimates(&self) -> Vec<Estimate> {
        let Self { fitter, fit, .. } = *self;
        let coefficients = &fitter.input.coefficients;
        let mut estimates: Vec<_> = coefficients
            .iter()
            .zip(&fit.values)
            .map(|(coefficient, &value)| Estimate {
                value,
                prior: coefficient.prior,
                low: None,
                high: None,
                status: if coefficient.fixed.is_some() { Status::Fixed } else { Status::Unexercised },
                model_misses: false,
                partners: Vec::new(),
                follows: Default::default(),
                unit: coefficient.unit.clone(),
            })
            .collect();
        let sample = self.trusted.sample_of_every_class(SAMPLE_RUNS, fitter.settings.seed, &fitter.input.runs);
        let sample = fitter.pack(&sample, fit.pair_scale);
        let loss_on_sample = fitter.objective(&sample).sums(&fit.values, Order::Value).total();
        let on_sample = Likelihood::new(loss_on_sample, &sample, self.information.rank());
        let axes = &fitter.space().axes;
        let mut open = parallel::map(0..axes.len(), |axis| self.open_sides(axis, &sample, &on_sample, RULED_OUT));
        let profiles = gap_profile::profiles(fitter, fit, self.packed, self.information);
        for &axis in profiles.iter().flat_map(|profile| &profile.idle) {
            open[axis] = OpenSides { below: true, above: true };
        }
        let judge = |axis: usize| {
            let estimate = estimates[axes[axis].coefficient].clone();
            // Where a threshold's jumps leave it open, its slope may yet determine it.
            let is_judged_by_gaps = |profile: &&GapProfile| !profile.has_slope || !profile.limits.contains(&None);
            match profiles.iter().find(|profile| profile.axis == axis).filter(is_judged_by_gaps) {
                Some(profile) => self.judge_threshold(profile, estimate),
                None => self.judge(axis, &open, &profiles, &sample, &on_sample, estimate),
            }
        };
        for (index, (axis, estimate)) in axes.iter().zip(parallel::map(0..axes.len(), judge)).enumerate() {
            let slopes = || Vec::from_iter((0..axes.len()).map(|other| f64::from(other == index)));
            let model_misses = self.model_misses && estimate.low.or(estimate.high).is_some() && self.misses(&slopes());
            estimates[axis.coefficient] = Estimate { model_misses, ..estimate };
        }
        // A well-determined coefficient may take part in a trade, and is not what leaves it open.
        let determined = coefficients.iter().zip(&estimates).filter(|(_, estimate)| estimate.status == Status::Fitted);
        let determined: Vec<_> = determined.map(|(coefficient, _)| coefficient.name.to_string()).collect();
        for Estimate { partners, .. } in &mut estimates {
            if partners.iter().any(|partner| !determined.contains(partner)) {
                partners.retain(|partner| !determined.contains(partner));
            }
        }
        estimates
    }

    /// The sides on which the runs allow the coefficient, moved alone, to go far.
    fn open_sides(&self, index: usize, sample: &PackedRuns, on_sample: &Likelihood, ruled_out: f64) -> OpenSides {
        let (axis, at) = self.axis_at(index);
        let is_allowed = |value: f64| {
            let mut values = self.fit.values.clone();
            values[axis.coefficient] = value;
            let rise = on_sample.rise(self.fitter, sample, &values);
            if sample.observations == self.packed.observations {
                return rise < ruled_out;
            }
            // A move that the sample clearly rules out needs no pass over all the runs.
            rise < CLEARLY * ruled_out
                && self.information.likelihood.rise(self.fitter, self.packed, &values) < ruled_out
        };
        // Not quite to zero, where a rate would divide by it.
        let far_below =
            if axis.is_signed() { axis.unbounded_value(at.min(0.0) - FAR) } else { axis.value(at) * libm::exp(-FAR) };
        OpenSides { below: is_allowed(far_below), above: is_allowed(axis.unbounded_value(at.max(0.0) + FAR)) }
    }

    /// An axis, and the fit's coordinate on it.
    fn axis_at(&self, index: usize) -> (&Axis, f64) {
        (&self.fitter.space().axes[index], self.fit.minimum.point[index])
    }

    /// Gives `estimate` its status, and its interval, limits or partners. `open` is for every axis.
    fn judge(
        &self,
        index: usize,
        open: &[OpenSides],
        profiles: &[GapProfile],
        sample: &PackedRuns,
        on_sample: &Likelihood,
        estimate: Estimate,
    ) -> Estimate {
        let (axis, at) = self.axis_at(index);
        let mut sides =
            OpenSides { below: open[index].below || at <= axis.low, above: open[index].above || at >= axis.high };
        if let Some(partners) = self.exact_partners(index, open).or_else(|| self.near_partners(index, sides)) {
            return Estimate { status: Status::Confounded, partners: self.names_of(&partners), ..estimate };
        }
        if self.information.likelihood.spare == 0 {
            return Estimate { status: Status::OneSided, ..estimate };
        }
        let bootstrap = self.resamples.map_or([at; 2], |resamples| {
            resamples
                .interval(at, resamples.values.iter().map(|values| axis.coordinate(values[axis.coefficient])).collect())
        });
        let in_other_gaps = profiles.iter().flat_map(|profile| &profile.allowed).map(|point| point[index]);
        let bootstrap = in_other_gaps.fold(bootstrap, |[low, high], at| [low.min(at), high.max(at)]);
        let figure =
            |values: &[f64], information: &Information| [values[axis.coefficient], information.half_width(index)];
        // A term that hardly matters to any run drifts in a refit for that reason, and not through a bias.
        let matters = open[index].is_closed() || self.rests_on_bound(index);
        let bias = if matters { self.bias.of(&self.fit.values, self.information, figure) } else { 0.0 };
        let unconfirmed =
            |kind| self.bias.unconfirmed(kind, estimate.value, figure) - self.information.half_width(index);
        let bias = self.bias.tied_kind(axis.coefficient).map(unconfirmed).map_or(bias, |least| bias.max(least));
        let [down, up] =
            [-bias, bias].map(|bias| if bias == 0.0 { 0.0 } else { axis.coordinate(estimate.value + bias) - at });
        let stretched = |[low, high]: [f64; 2], times: f64| [low + times * down.min(0.0), high + times * up.max(0.0)];
        if sides.is_closed() {
            let interval = stretched(self.no_narrower_than_wald(index, bootstrap), 1.0);
            sides = OpenSides::of_interval(axis, at, interval);
            let has_room_to_spare = || {
                let widest = stretched(self.beyond_any_bootstrap(index), QUICK_MARGIN);
                OpenSides::of_interval(axis, at, widest).is_closed()
                    && self.open_sides(index, sample, on_sample, QUICK_MARGIN.powi(2) * RULED_OUT).is_closed()
            };
            if sides.is_closed() && (self.resamples.is_some() || has_room_to_spare()) {
                let [low, high] = interval.map(|end| axis.value(end));
                let [low, high] = [low.min(estimate.value), high.max(estimate.value)].map(Some);
                return Estimate { status: Status::Fitted, low, high, ..estimate };
            }
        }
        if self.resamples.is_none() {
            return Estimate { status: Status::OneSided, ..estimate };
        }
        let profiled = |is_open: bool, direction: f64| {
            let limit = if is_open { None } else { self.profile_limit(index, direction, sample) };
            limit.unwrap_or(direction * f64::INFINITY)
        };
        let limits = [profiled(sides.below, -1.0).min(bootstrap[0]), profiled(sides.above, 1.0).max(bootstrap[1])];
        let [low, high] =
            stretched(limits, 1.0).map(|limit| (axis.low < limit && limit < axis.high).then(|| axis.value(limit)));
        Estimate { status: Status::OneSided, low, high, ..estimate }
    }

    /// Coordinates that a bootstrap would stay well within, for a fit that has none. A bootstrap reaches further than the
    /// curvature says, since a resample may lack the few problems that show a coefficient, or favour another minimum.
    fn beyond_any_bootstrap(&self, index: usize) -> [f64; 2] {
        let (axis, at) = self.axis_at(index);
        let to_rivals = self.fit.rivals.iter().map(|rival| (axis.value(rival[index]) - axis.value(at)).abs());
        let half_width = self.information.cautious(self.information.half_width(index), &[index]);
        let reach = QUICK_MARGIN * to_rivals.fold(half_width, f64::max);
        [-reach, reach].map(|shift| axis.coordinate(axis.value(at) + shift))
    }

    /// A threshold is fitted if runs limit it on both sides, however wide the gap between them.
    fn judge_threshold(&self, profile: &GapProfile, estimate: Estimate) -> Estimate {
        if self.information.likelihood.spare == 0 {
            return Estimate { status: Status::OneSided, ..estimate };
        }
        let (axis, at) = self.axis_at(profile.axis);
        // The refits show where the runs of a problem err together, and the curvature what a slope leaves open.
        let refits = self.resamples.iter().flat_map(|resamples| &resamples.values);
        let mut draws: Vec<_> = refits.map(|values| values[axis.coefficient]).collect();
        let half_width =
            Some(self.information.half_width(profile.axis) / axis.slope(at)).filter(|&half| half < OPEN_SIDE);
        let [low, high] = [(0.025, -1.0), (0.975, 1.0)].map(|(share, direction)| {
            let wald = half_width.map(|half_width| axis.value(at + direction * half_width));
            stats::quantile(&mut draws, share).into_iter().chain(wald)
        });
        let low = profile.limits[0].map(|limit| low.fold(limit, f64::min));
        let high = profile.limits[1].map(|limit| high.fold(limit, f64::max));
        let status = if low.is_some() && high.is_some() { Status::Fitted } else { Status::OneSided };
        Estimate { status, low, high, ..estimate }
    }

    /// The axes that can undo any move of this one exactly, unless none of them matters to the runs.
    fn exact_partners(&self, index: usize, open: &[OpenSides]) -> Option<Vec<usize>> {
        let partners = self.information.exact_partners(index);
        let some_matters = partners.iter().chain([&index]).any(|&axis| open[axis].is_closed());
        (!partners.is_empty() && some_matters).then_some(partners)
    }

    /// The axes that nearly undo a move of this one, where they are why its interval is wide.
    fn near_partners(&self, index: usize, sides: OpenSides) -> Option<Vec<usize>> {
        let (axis, at) = self.axis_at(index);
        let is_wide = Z95 * self.information.spread(index) / axis.slope(at) > OPEN_SIDE / 2.0;
        let is_collinear = self.information.inflation(index) > CONFOUNDING;
        (sides.is_closed() && is_wide && is_collinear).then(|| self.information.near_partners(index))
    }

    fn names_of(&self, axes: &[usize]) -> Vec<String> {
        let name = |&index: &usize| self.fitter.input.coefficients[self.axis_at(index).0.coefficient].name.to_string();
        axes.iter().map(name).collect()
    }

    /// A bootstrap cannot show the noise of a run that it must fit exactly, and the curvature of the likelihood can.
    fn no_narrower_than_wald(&self, index: usize, [low, high]: [f64; 2]) -> [f64; 2] {
        let (axis, at) = self.axis_at(index);
        let half_width = self.information.half_width(index) / axis.slope(at);
        // Where only the bootstrap is finite, no run's time moves smoothly with the coefficient, as with a threshold.
        let half_width = if half_width.is_infinite() && self.resamples.is_some() { 0.0 } else { half_width };
        [low.min(at - half_width), high.max(at + half_width)]
    }

    /// The 95% profile-likelihood limit: how far a coordinate can go with the others refitted. It is
    /// bracketed by doubling steps, and then bisected.
    fn profile_limit(&self, index: usize, direction: f64, packed: &PackedRuns) -> Option<f64> {
        let (objective, space) = (self.fitter.objective(packed), self.fitter.space());
        let axis = &space.axes[index];
        let refit = |mut point: Vec<f64>, at: f64| {
            point[index] = at;
            let point = self.fitter.minimise(objective, point, self.fitter.rough(), Some(index)).point;
            (objective.sums(&space.values(&point), Order::Value).total(), point)
        };
        let (least, mut inside) = refit(self.fit.minimum.point.clone(), self.fit.minimum.point[index]);
        let sampled_share = packed.observations as f64 / self.packed.observations as f64;
        let rise = self.information.quantile.powi(2) * self.information.likelihood.unit_loss / sampled_share;
        let allowed = least + equivalent_rise(self.fitter.settings.loss, least, rise);
        let (mut step, mut outside) = (0.25, None::<f64>);
        for _ in 0..PROFILE_REFITS {
            let at = outside.map_or((inside[index] + direction * step).clamp(axis.low, axis.high), |outside| {
                outside.midpoint(inside[index])
            });
            if (at - inside[index]).abs() < PROFILE_PRECISION || (at - self.fit.minimum.point[index]).abs() > 5.0 * FAR
            {
                break;
            }
            match refit(inside.clone(), at) {
                (loss, point) if loss <= allowed => (inside, step) = (point, 2.0 * step),
                _ => outside = Some(at),
            }
        }
        outside
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::resample::resample;
    use crate::learn::fit::testing::{Run, assert_close, input, runs};
    use crate::progress::UNMONITORED;
    use crate::settings::{Loss, Settings};

    const TWO: &str = "coefficients = { a.prior = 1, b.prior = 1 }";

    fn estimates<const N: usize>(predict: &str, rest: &str, runs: &[Run], settings: &Settings) -> [Estimate; N] {
        let input = input(predict, rest, runs);
        let (fitter, all) = (Fitter::new(&input, settings, &UNMONITORED).unwrap(), Selection::all(&input.runs));
        let (fit, packed) = fitter.fit_all(&all);
        let information = Information::new(&fitter, &packed, &fit.values);
        let resamples = resample(&fitter, &fit, std::slice::from_ref(&all), &information);
        let (fitter, resamples) = (&fitter, resamples.as_ref());
        let evidence = Evidence {
            fitter,
            fit: &fit,
            trusted: &all,
            packed: &packed,
            information: &information,
            resamples,
            bias: &Bias::default(),
            model_misses: false,
            sound: None,
        };
        evidence.estimates().try_into().unwrap()
    }

    #[test]
    fn the_interval_of_a_scale_is_the_t_interval_of_a_mean() {
        let runs = runs(&[101], 0.1, |x, _| 3.0 * x);
        let logs = || runs.iter().map(|run| (run.time / run.x).ln());
        let mean = logs().sum::<f64>() / 101.0;
        let standard_error = (logs().map(|log| (log - mean).powi(2)).sum::<f64>() / 100.0 / 101.0).sqrt();
        let mut settings = Settings::default();
        (settings.loss, settings.prior_weight, settings.resamples) = (Loss::Log, 0.0, 2000);
        let [a] = estimates("a * x", "coefficients.a.prior = 3", &runs, &settings);
        assert_eq!(a.status, Status::Fitted);
        // 1.984 is the tables' t for 100 degrees of freedom.
        assert_close(a.high.unwrap().ln() - mean, 1.984 * standard_error, 0.08);
        assert_close(mean - a.low.unwrap().ln(), 1.984 * standard_error, 0.08);
    }

    #[test]
    fn factors_that_only_appear_as_a_product_are_confounded() {
        let file = "coefficients = { a.prior = 1, b.prior = 1, c.prior = 1 }";
        let runs = runs(&[40], 0.02, |x, y| 6.0 * x + 2.0 * y);
        let [a, b, c] = estimates("a * b * x + c * y", file, &runs, &Settings::default());
        assert_eq!([a.status, b.status, c.status], [Status::Confounded, Status::Confounded, Status::Fitted]);
        assert_eq!((a.partners, a.low, a.high), (vec!["b".to_owned()], None, None));
    }

    #[test]
    fn a_term_that_is_never_the_maximum_has_only_an_upper_limit() {
        let runs = runs(&[60], 0.001, |x, _| 50.0 * x);
        let file = "coefficients = { a.prior = 40, b.prior = 1 }";
        let [a, b] = estimates("max(a * x, b * y)", file, &runs, &Settings::default());
        assert_eq!((a.status, b.status, b.low), (Status::Fitted, Status::OneSided, None));
        // Above this, `b * y` would exceed the time of some run.
        let largest = runs.iter().map(|run| run.time / run.y).fold(f64::INFINITY, f64::min);
        assert!((largest..5.0 * largest).contains(&b.high.unwrap()), "{b:?} for {largest}");
    }

    #[test]
    fn a_coefficient_on_its_bound_is_one_sided() {
        let file = "coefficients.a = { prior = 1, max = 2.5 }";
        let [a] = estimates("a * x", file, &runs(&[30], 0.02, |x, _| 3.0 * x), &Settings::default());
        assert_eq!((a.status, a.value, a.high), (Status::OneSided, 2.5, None));
    }

    #[test]
    fn a_coefficient_that_no_run_depends_on_stays_at_its_prior() {
        let runs = runs(&[30], 0.02, |x, _| 3.0 * x);
        let [_, b] = estimates("a * x + b * (y > 100)", TWO, &runs, &Settings::default());
        assert_eq!((b.status, b.value, b.low, b.high), (Status::Unexercised, 1.0, None, None));
    }

    #[test]
    fn no_interval_leaves_out_a_solution_that_fits_equally_well() {
        // `a` and `b` are 0.5 and 2, either way round. The second set is more runs than a resample draws.
        for (count, resamples) in [(60, 200), (80_000, 40)] {
            let runs = runs(&[count], 0.01, |x, y| 2.5 * x + y);
            let mut settings = Settings::default();
            settings.resamples = resamples;
            for estimate in estimates::<2>("(a + b) * x + a * b * y", TWO, &runs, &settings) {
                assert!(estimate.low.is_none_or(|low| low <= 0.51), "{count}: {estimate:?}");
                assert!(estimate.high.is_none_or(|high| high >= 1.96), "{count}: {estimate:?}");
            }
        }
    }
}
