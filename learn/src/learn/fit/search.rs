//! Finds the best minimum from several starts, leaves outliers out, and refines it on all the runs.
//!
//! 1. One start is at the priors, the others are drawn around them, and a quarter as many lie around the natural values. Each
//!    is minimised without the ranking term. `max` and `min` are smoothed at first, so that a losing term still has a gradient.
//! 2. Outliers are left out, and step 1 is repeated.
//! 3. The best distinct minima are minimised again with the ranking term, to see whether it helps.
//! 4. The best is refined to a tight tolerance, with the exact `max` and `min`.
//!
//! With many runs, steps 1 to 3 use a sample that is drawn by group, and step 4 uses all the runs but the outliers.

use super::fitter::{Fitter, ROUGH, SEARCH_RUNS, SOFTNESS};
use super::loss::{self, Objective, Order};
use super::minima::{distinct, fit_equally, not_ruled_out, roughness, rules_out};
use super::packed::PackedRuns;
use super::pair_scale::{PAIR_SCALES, Quality};
use super::solver::{Effort, Minimum, Stop};
use super::space::Space;
use super::{bundle, cliffs};
use crate::parallel;
use crate::runs::selection::Selection;
use crate::settings::Loss;
use crate::stats;

/// The smoothing for a start that is near its minimum already.
pub const WARM: &[f64] = SOFTNESS.split_at(1).1;
/// No smoothing, for a start that other runs move only a little.
pub const EXACT: &[f64] = SOFTNESS.split_at(2).1;
/// The smoothing of the last descent.
const FINE_SOFTNESS: [f64; 4] = [1e-4, 1e-6, 1e-8, 0.0];
/// How far starts lie from the priors or the natural values, as a log ratio: most are within a factor of ten.
const START_SPREAD: f64 = 1.2;
/// For this many starts around the priors, there is one around the natural values.
const STARTS_FOR_EACH_NATURAL: usize = 4;
/// Long totals are searched from this many times fewer starts.
const FEWER_STARTS: usize = 4;
/// The minima of the error that go on to descend on the whole loss. All that tie with the best count as one.
const REFINED_MINIMA: usize = 3;

pub const CLOSE: Effort = Effort { tolerance: 1e-3, iterations: 100, confirms: true };
const FINAL: Effort = Effort { tolerance: 1e-6, iterations: 500, confirms: true };
/// Plain least squares is taken to the limit of the arithmetic, as other solvers take it.
const EXHAUSTIVE: Effort = Effort { tolerance: 1e-11, iterations: 3000, confirms: true };
/// Above this many runs or coefficients, the last descent stops at [`LARGE`].
const LARGE_RUNS: usize = 10 * SEARCH_RUNS;
const LARGE_AXES: usize = 100;
/// A tenth of a unit of χ² is a third of a standard error, which in so large a fit is very little.
const LARGE: Effort = Effort { tolerance: 0.1, ..FINAL };

/// Where a search gets the scale of its ranking term.
enum Ranking {
    Chosen,
    Given(Option<f64>),
}

#[derive(Clone, Debug)]
pub struct Fit {
    pub minimum: Minimum,
    /// Every coefficient's value.
    pub values: Vec<f64>,
    /// The runs that were left out, in ascending order.
    pub outliers: Vec<usize>,
    /// The scale of the ranking term; `None` where the fit has none.
    pub pair_scale: Option<f64>,
    /// The best point for the error alone.
    error_only: Vec<f64>,
    /// The distinct minima that the runs do not rule out, best first.
    pub rivals: Vec<Vec<f64>>,
}

impl Fit {
    /// The same fit in the coordinates of another space.
    pub fn moved(&self, from: &Space, to: &Space) -> Self {
        let moved = |point: &Vec<f64>| to.point(&from.values(point));
        Self {
            minimum: Minimum { point: moved(&self.minimum.point), ..self.minimum },
            error_only: moved(&self.error_only),
            rivals: self.rivals.iter().map(moved).collect(),
            ..self.clone()
        }
    }
}

impl Fitter<'_> {
    /// Fits `runs` afresh, knowing nothing of any other fit.
    pub fn fit(&self, runs: &Selection) -> Fit {
        self.search(runs, CLOSE, Ranking::Chosen).0
    }

    /// The same with the ranking term as given, and not as the runs would choose it.
    pub fn fit_with(&self, runs: &Selection, pair_scale: Option<f64>) -> Fit {
        self.search(runs, CLOSE, Ranking::Given(pair_scale)).0
    }

    /// Every coefficient's value at the minimum on other runs that is nearest to `fit`.
    pub fn refit(&self, fit: &Fit, packed: &PackedRuns, softness: &[f64], effort: Effort) -> Vec<f64> {
        self.space().values(&self.descend(self.objective(packed), fit.minimum.point.clone(), softness, effort).point)
    }

    /// The effort that tells minima apart, and that is enough for a refit.
    pub fn rough(&self) -> Effort {
        Effort { tolerance: ROUGH.tolerance * roughness(self.space().axes.len()), ..ROUGH }
    }

    /// The fit that a card reports, taken as far as it will go, with the runs that it was fitted on.
    pub fn fit_all(&self, all: &Selection) -> (Fit, PackedRuns) {
        let (mut fit, packed) =
            self.search(all, if self.settings.loss == Loss::Squared { EXHAUSTIVE } else { FINAL }, Ranking::Chosen);
        if fit.minimum.stop == Stop::Stalled {
            let objective = self.objective(&packed);
            let bounds = cliffs::within_gaps(objective, &self.space().bounds(), &fit.minimum.point);
            fit.minimum = bundle::finish(&|point| objective.at(point), &bounds, fit.minimum, self.monitor);
            fit.values = self.space().values(&fit.minimum.point);
        }
        (fit, packed)
    }

    fn search(&self, runs: &Selection, effort: Effort, ranking: Ranking) -> (Fit, PackedRuns) {
        let sample = runs.sample_of_every_level(SEARCH_RUNS, self.settings.seed, self.input);
        let (minima, inliers) = self.error_minima_and_inliers(&sample);
        let error_only = minima[0].point.clone();
        let ranked = match ranking {
            Ranking::Given(pair_scale) => {
                pair_scale.map(|scale| (scale, self.refined_by_ranking(&minima, &self.pack(&inliers, pair_scale))))
            }
            Ranking::Chosen => self.ranked_minima(&minima, &inliers),
        };
        let (pair_scale, minima) = match ranked {
            Some((pair_scale, ranked)) => (Some(pair_scale), ranked),
            None => (None, minima),
        };
        let rivals = not_ruled_out(minima);

        let outliers = if sample.len() < runs.len() {
            self.outliers(&self.with_thresholds_placed(error_only.clone(), runs), runs)
        } else {
            runs.without(&inliers.runs().collect::<Vec<_>>()).runs().collect()
        };
        let packed = self.pack(&runs.without(&outliers), pair_scale);
        let minimum = self.polished(rivals[0].clone(), &packed, runs.len(), effort);
        (Fit { values: self.space().values(&minimum.point), minimum, outliers, pair_scale, error_only, rivals }, packed)
    }

    /// A sample leaves a wide gap around a threshold, and the runs in it would pass for outliers.
    fn with_thresholds_placed(&self, point: Vec<f64>, runs: &Selection) -> Vec<f64> {
        if self.program.thresholds.is_empty() {
            return point;
        }
        self.minimise(self.objective(&self.pack(runs, None)), point, self.rough(), None).point
    }

    /// The minima of the error alone, best first, and the runs that are no outliers at the best.
    fn error_minima_and_inliers(&self, runs: &Selection) -> (Vec<Minimum>, Selection) {
        let inliers_of = |minima: &[Minimum]| runs.without(&self.outliers(&minima[0].point, runs));
        let minima = self.error_minima(runs);
        let inliers = inliers_of(&minima);
        if inliers.len() == runs.len() {
            return (minima, inliers);
        }
        // The outliers may have chosen the minimum, and a poor minimum may have made some of them.
        let minima = self.error_minima(&inliers);
        let inliers = inliers_of(&minima);
        (minima, inliers)
    }

    /// The finest scale of the ranking term that improves on the error alone, and the minima with it,
    /// best first; `None` if no scale does.
    fn ranked_minima(&self, minima: &[Minimum], runs: &Selection) -> Option<(f64, Vec<Minimum>)> {
        if !loss::may_rank(&self.settings) {
            return None;
        }
        let error_only = Quality::new(self, &minima[0].point, runs);
        if !error_only.leaves_room() {
            return None;
        }
        let try_scale = |pair_scale: f64| {
            // The coarser scales change the fit too little to make another minimum the best.
            let starts = if pair_scale == PAIR_SCALES[0] { minima } else { &minima[..1] };
            let ranked = self.refined_by_ranking(starts, &self.pack(runs, Some(pair_scale)));
            let helps = Quality::new(self, &ranked[0].point, runs).improves_on(&error_only, self.settings.rank_weight);
            helps.then_some((pair_scale, ranked))
        };
        PAIR_SCALES.into_iter().find_map(try_scale)
    }

    /// The minima of the whole loss that the best minima of the error lead to, best first.
    fn refined_by_ranking(&self, minima: &[Minimum], packed: &PackedRuns) -> Vec<Minimum> {
        let tied = minima[1..].iter().take_while(|minimum| fit_equally(&minima[0], minimum)).count();
        let mut starts: Vec<_> = minima.iter().take(REFINED_MINIMA + tied).map(|minimum| (minimum, WARM)).collect();
        // Also restart the best minimum with the most smoothing.
        starts.push((&minima[0], &SOFTNESS));
        let objective = self.objective(packed);
        let refine =
            |(start, softness): (&Minimum, _)| self.descend(objective, start.point.clone(), softness, self.rough());
        distinct(objective, parallel::map(starts, refine))
    }

    /// The minimum near `start` on all the inliers, of `runs` runs in all.
    fn polished(&self, start: Vec<f64>, packed: &PackedRuns, runs: usize, effort: Effort) -> Minimum {
        let is_large = (runs > LARGE_RUNS || start.len() > LARGE_AXES) && self.settings.loss != Loss::Squared;
        let (objective, effort) = (self.objective(packed), if is_large { LARGE } else { effort });
        let mut minimum = self.minimise(objective, start, effort, None);
        let is_precise = effort.tolerance < CLOSE.tolerance;
        if is_precise && self.program.has_kinks {
            // Exact steps stall where a run sits on a kink of a `max`. Slightly smoothed ones move along it.
            let smoothed = self.descend(objective, minimum.point.clone(), &FINE_SOFTNESS, effort);
            if smoothed.value < minimum.value {
                minimum = smoothed;
            }
        }
        let centred = cliffs::centred(objective, minimum.point.clone());
        if centred == minimum.point { minimum } else { self.minimise(objective, centred, effort, None) }
    }

    /// The coefficients that the same runs give when nothing is ranked.
    pub fn error_only(&self, fit: &Fit, runs: &Selection) -> Vec<f64> {
        if fit.pair_scale.is_none() {
            return fit.values.clone();
        }
        let packed = self.pack(&runs.without(&fit.outliers), None);
        self.space().values(&self.minimise(self.objective(&packed), fit.error_only.clone(), CLOSE, None).point)
    }

    /// The distinct minima of the error alone, best first.
    fn error_minima(&self, runs: &Selection) -> Vec<Minimum> {
        let packed = self.pack(runs, None);
        let (objective, space) = (self.objective(&packed), self.space());
        // Least squares from afar can crawl along a valley for a long way.
        let effort =
            if self.settings.loss == Loss::Squared { Effort { tolerance: 1e-4, ..EXHAUSTIVE } } else { self.rough() };
        let start_near = |around: &[f64], purpose: &str, start: usize| {
            let spread = if start == 0 { 0.0 } else { START_SPREAD };
            let mut rng = stats::rng(self.settings.seed, purpose, start);
            let mut draws = (0..8).map(|_| space.scatter(around, spread, &mut rng));
            let point = draws.find(|point| objective.sums(&space.values(point), Order::Value).total().is_finite());
            // Smoothing can lead every start into one basin, so half of them get less of it.
            (point.unwrap_or_else(|| space.inside()), &SOFTNESS[start % 2..])
        };
        // A smoother loss has fewer minima.
        let count = self.settings.starts.div_ceil(if self.program.has_long_totals { FEWER_STARTS } else { 1 });
        let first = count.div_ceil(STARTS_FOR_EACH_NATURAL);
        let from_priors = |start: usize| {
            let (point, softness) = start_near(&space.inside(), "start", start);
            let point = if start == 0 { point } else { cliffs::spread(objective, point, start - 1, count - 1) };
            self.descend(objective, point, softness, effort)
        };
        let natural = space.natural_start();
        let from_natural = |start: usize| {
            let (point, softness) = start_near(&natural, "natural start", start);
            // While the fit is still poor, a wrong prior could pull its term out of play for good.
            let unled = self.descend(Objective { centres: &natural, ..objective }, point, softness, effort);
            self.minimise(objective, unled.point, effort, None)
        };
        let (mut minima, mut unled) =
            rayon::join(|| parallel::map(0..count, from_priors), || parallel::map(0..first, from_natural));
        if minima.iter().all(|minimum| unled.iter().any(|other| rules_out(other, minimum))) {
            // The priors mislead, so the starts around them were wasted.
            unled.extend(parallel::map(first..count, from_natural));
        }
        minima.extend(unled);
        let mut minima = distinct(objective, minima);
        // The basin of a few exact runs is narrow, so the best is also tried with what each small noise class gives alone.
        for (class, values) in self.alone.iter().filter(|_| packed.classes.len() > 1) {
            let (mut point, alone) = (minima[0].point.clone(), space.point(values));
            self.program.axes_by_class[class].iter().for_each(|&axis| point[axis] = alone[axis]);
            minima.push(self.descend(objective, point, WARM, effort));
            minima = distinct(objective, minima);
        }
        minima
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::testing::{Run, assert_close, input, runs};
    use crate::progress::UNMONITORED;
    use crate::settings::Settings;

    const TWO: &str = "coefficients = { a.prior = 1, b.prior = 1 }";

    /// The fit, and the coefficients of each of its rivals.
    fn fit(predict: &str, rest: &str, runs: &[Run], settings: &Settings) -> (Fit, Vec<Vec<f64>>) {
        let input = input(predict, rest, runs);
        let fitter = Fitter::new(&input, settings, &UNMONITORED).unwrap();
        let fit = fitter.fit_all(&Selection::all(&input.runs)).0;
        let rivals = fit.rivals.iter().map(|point| fitter.space().values(point)).collect();
        (fit, rivals)
    }

    #[test]
    fn each_loss_ends_at_its_closed_form() {
        let runs = runs(&[40], 0.2, |x, _| 3.0 * x);
        let sum = |of: fn(&Run) -> f64| runs.iter().map(of).sum::<f64>();
        let geometric_mean = (sum(|run| (run.time / run.x).ln()) / 40.0).exp();
        let regression = sum(|run| run.x * run.time) / sum(|run| run.x * run.x);
        for (loss, expected) in [(Loss::Log, geometric_mean), (Loss::Squared, regression)] {
            let settings = Settings { loss, prior_weight: 0.0, ..Settings::default() };
            assert_close(fit("a * x", "coefficients.a.prior = 1", &runs, &settings).0.values[0], expected, 1e-6);
        }
    }

    #[test]
    fn a_term_that_is_never_the_maximum_at_the_priors_is_found() {
        // The second is more runs than the starts are searched on.
        for sizes in [&[6; 10][..], &[6; 500]] {
            let runs = runs(sizes, 0.0, |x, y| (20.0 * x).max(30.0 * y));
            let file = "group = ['g']\ncoefficients = { a.prior = 40, b.prior = 2 }";
            let (fit, rivals) = fit("max(a * x, b * y)", file, &runs, &Settings::default());
            assert_close(fit.values[0], 20.0, 1e-9);
            assert_close(fit.values[1], 30.0, 1e-9);
            assert_eq!((fit.minimum.stop, rivals.len()), (Stop::Converged, 1));
        }
    }

    #[test]
    fn outliers_are_left_out_and_move_nothing() {
        let mut runs = runs(&[50], 0.0, |x, y| 2.0 * x + 5.0 * y);
        runs[..3].iter_mut().for_each(|run| run.time *= 10.0);
        let (fit, _) = fit("a * x + b * y", TWO, &runs, &Settings::default());
        assert_eq!(fit.outliers.len(), 3);
        assert_close(fit.values[0], 2.0, 1e-9);
        assert_close(fit.values[1], 5.0, 1e-9);
    }

    #[test]
    fn starts_that_reach_the_same_minimum_give_one_rival() {
        let runs = runs(&[50], 0.03, |x, y| 2.0 * x + 5.0 * y);
        assert_eq!(fit("a * x + b * y", TWO, &runs, &Settings::default()).1.len(), 1);
    }

    #[test]
    fn different_minima_that_fit_equally_well_are_all_kept() {
        // `a` and `b` are 0.5 and 2, either way round.
        let runs = runs(&[5; 12], 0.01, |x, y| 2.5 * x + y);
        for group in ["", "group = ['g']"] {
            let (_, mut rivals) =
                fit("(a + b) * x + a * b * y", &format!("{group}\n{TWO}"), &runs, &Settings::default());
            rivals.sort_by(|a, b| a[0].total_cmp(&b[0]));
            assert_eq!(rivals.len(), 2, "{rivals:?}");
            assert_close(rivals[0][0], 0.5, 0.05);
            assert_close(rivals[1][0], 2.0, 0.05);
        }
    }
}
