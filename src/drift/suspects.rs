//! Which coefficients explain the changes: stepwise regression on their shares, and on a clock that sets all of every time.

use indexmap::IndexMap;

use super::observations::Observations;
use super::outcome::{Factor, Suspect, Verdict};
use super::regression::{Regression, Regressor, Slope};
use crate::{parallel, stats};

const MOST_MOVERS: usize = 5;
/// The candidates that are tested at each step. The best may rest on one wild run.
const TESTED: usize = 3;
/// A formula's shares are only near the true ones, and another coefficient can always explain a little of what that leaves. So a
/// further mover must explain this share of the move, or half of all that is left.
const SUBSTANTIAL: f64 = 0.1;
/// The scale of Cauchy's prior on a mover's log ratio. Of two that fit alike, the one that need change less is likelier.
const USUAL_CHANGE: f64 = 0.3;
/// Losses that differ by this share of the whole are equal.
const NEGLIGIBLE: f64 = 1e-6;
/// The χ² by which two explanations can be told apart, for odds of 20 to 1.
const DISTINCT: f64 = 6.0;
/// The alternatives to a mover that are listed, beyond those that cannot be told from it.
const RUNNERS_UP: usize = 1;
/// A mover changes some run's time by at least this share of the tolerance.
const LEAST_EFFECT: f64 = 0.1;
/// A coefficient is worth a mention if noise would move it so far with under this chance, were it the only one.
const HINT: f64 = 0.01;
/// Noise accounts for up to this many times the loss that the median residual implies, since that is a rough measure.
const NOISE_MARGIN: f64 = 1.5;
const MOST_ESTIMATES: usize = 36;
/// The clock's place among the candidates. The coefficients follow.
const CLOCK: usize = 0;

struct Candidate<'c> {
    name: &'c str,
    regressor: Regressor,
    unhidden: Regressor,
    /// The largest of its shares, and the typical one among the runs that bear on it.
    largest: f64,
    typical: f64,
    size_error: f64,
}

/// The ratio of a cost whose slope this is. Where it sets `share` of the time midway between two builds, and is `1 - u` and
/// `1 + u` of its value there, the times' log ratio is `2 atanh(share u)`. For a rate, the same holds of its reciprocal.
pub(super) fn factor(slope: Slope, share: f64, size_error: f64) -> Factor {
    /// A cost that rose from nothing has no ratio. This `u` makes it 199.
    const FROM_NOTHING: f64 = 0.99;
    /// Keeps an open interval finite.
    const LARGEST_LOG: f64 = 20.0;
    let ratio = |slope: f64| {
        let of_times = (share * slope.abs()).min(LARGEST_LOG);
        let log = 2.0 * libm::atanh((libm::tanh(of_times / 2.0) / share).min(FROM_NOTHING));
        stats::rounded(libm::exp(log.max(of_times).copysign(slope)))
    };
    let (noise, scale) = (stats::t95(slope.freedom) * slope.error, libm::exp(stats::Z95 * size_error.min(1.0)));
    let margins = [1.0 / scale, scale].map(|scale| libm::hypot(noise, slope.value * (scale - 1.0)).min(f64::MAX));
    let [below, above] = if slope.value < 0.0 { [margins[1], margins[0]] } else { margins };
    Factor { factor: ratio(slope.value), low: ratio(slope.value - below), high: ratio(slope.value + above) }
}

pub(super) struct Explanation<'e> {
    observations: &'e Observations,
    candidates: Vec<Candidate<'e>>,
    /// Those that the regression keeps, and those of them that moved by more than the tolerance.
    chosen: Vec<usize>,
    movers: Vec<usize>,
    /// The loss of taking nothing to have moved.
    total: f64,
    tolerance: f64,
}

impl<'e> Explanation<'e> {
    /// `level` is the chance of choosing any where nothing moved. If some runs `surely_moved`, a coefficient that explains most
    /// of the changes needs no test, which it could not pass on one problem alone.
    pub fn new(observations: &'e Observations, level: f64, tolerance: f64, surely_moved: bool) -> Self {
        let candidate = |name, shares: &[f64], unhidden: &[f64], size_error| {
            let power = |power: i32| shares.iter().map(|share| share.abs().powi(power)).sum::<f64>();
            let largest = shares.iter().fold(0.0, |most: f64, share| most.max(share.abs()));
            let [regressor, unhidden] = [shares, unhidden].map(|shares| observations.regressor(shares));
            Candidate { name, regressor, unhidden, largest, typical: (power(3) / power(2)).min(1.0), size_error }
        };
        let all = vec![1.0; observations.all.len()];
        let coefficients = observations
            .coefficients
            .iter()
            .map(|own| candidate(&own.name, &own.shares, &own.unhidden, own.size_error));
        let candidates = Vec::from_iter(std::iter::once(candidate("", &all, &all, 0.0)).chain(coefficients));
        let (level, total) = (level / candidates.len() as f64, 0.0);
        let mut found = Self { observations, candidates, chosen: Vec::new(), movers: Vec::new(), total, tolerance };
        found.total = found.loss(&[]);
        while found.chosen.len() < MOST_MOVERS {
            let is_kept = |others: &[usize], own: usize| {
                let Some((before, fit)) = found.beyond(others, own) else { return false };
                let (gain, is_most) = (before - fit.loss, fit.loss < before / 2.0);
                let is_sure = fit.last_slope().chance() < level || surely_moved && is_most && others.is_empty();
                is_sure && (is_most || gain > SUBSTANTIAL * (found.total - fit.loss))
            };
            let ranked = Vec::from_iter(found.ranked(&found.chosen).into_iter().take(TESTED).map(|(own, _)| own));
            let Some(&sure) = ranked.iter().find(|&&own| is_kept(&found.chosen, own)) else { break };
            // One that fits better takes its place, if it explains the same runs.
            let replaces = |&own: &usize| own == sure || !is_kept(&[&found.chosen[..], &[own]].concat(), sure);
            let next = ranked.into_iter().find(replaces).unwrap_or(sure);
            // The first choice may only have resembled the sum of two later ones.
            let mut chosen = [&found.chosen[..], &[next]].concat();
            let spare = found.chosen.iter().find(|&&own| !is_kept(&without(&chosen, own), own));
            chosen.retain(|own| Some(own) != spare);
            if found.loss(&chosen) >= found.loss(&found.chosen) {
                break;
            }
            found.chosen = chosen;
        }
        let matters = |&own: &usize| found.that_matters(&without(&found.chosen, own), own).is_some();
        found.movers = stats::sorted_by(found.chosen.iter().copied().filter(matters), |&own| {
            -found.loss(&without(&found.chosen, own))
        });
        found
    }

    fn regression(&self, of: impl Iterator<Item = usize>) -> Option<Regression<'_>> {
        Regression::new(&self.observations.all, of.map(|own| &self.candidates[own].regressor).collect())
    }

    fn loss(&self, of: &[usize]) -> f64 {
        self.regression(of.iter().copied()).map_or(self.total, |fit| fit.loss)
    }

    fn fit(&self, others: &[usize], own: usize) -> Option<Regression<'_>> {
        self.regression(others.iter().copied().chain([own]))
    }

    /// The loss without a candidate, and the fit with it. What hides what is a formula's least sure part, so the `others` may also
    /// act as if nothing hid them.
    fn beyond(&self, others: &[usize], own: usize) -> Option<(f64, Regression<'_>)> {
        let (all, own) = (&self.observations.all, &self.candidates[own].regressor);
        let mut regressors = Vec::from_iter(others.iter().map(|&other| &self.candidates[other].regressor));
        for &other in others {
            let more = [&regressors[..], &[&self.candidates[other].unhidden]].concat();
            if Regression::new(all, [&more[..], &[own]].concat()).is_some() {
                regressors = more;
            }
        }
        Some((
            Regression::new(all, regressors.clone())?.loss,
            Regression::new(all, [&regressors[..], &[own]].concat())?,
        ))
    }

    fn estimate(&self, others: &[usize], own: usize) -> Option<(Slope, Factor)> {
        let (fit, Candidate { typical, size_error, .. }) = (self.fit(others, own)?, &self.candidates[own]);
        // What a mover leaves, beyond noise, shows how far its shares are from the true ones. Its slope errs by about as much.
        let noise = NOISE_MARGIN * fit.residuals.len() as f64 * stats::robust_spread(&fit.residuals).powi(2);
        let misfit = if own != CLOCK && self.chosen.contains(&own) {
            (fit.loss - noise).max(0.0) / (self.total - noise).max(fit.loss)
        } else {
            0.0
        };
        let slope = fit.last_slope();
        Some((slope, factor(slope, *typical, libm::hypot(*size_error, misfit))))
    }

    /// The estimate, if it is beyond the tolerance.
    fn that_matters(&self, others: &[usize], own: usize) -> Option<(Slope, Factor)> {
        self.estimate(others, own).filter(|(slope, change)| {
            libm::log(change.factor).abs() > libm::log1p(self.tolerance)
                && slope.value.abs() * self.candidates[own].largest > LEAST_EFFECT * self.tolerance
        })
    }

    /// Each candidate that could join `others`, with the loss if it did, likeliest first.
    fn ranked(&self, others: &[usize]) -> Vec<(usize, f64)> {
        let tried = parallel::filter_map(0..self.candidates.len(), |own| {
            let fit = self.fit(others, own)?;
            let misfit = fit.residuals.len() as f64 * libm::log(fit.loss + NEGLIGIBLE * self.total);
            Some((own, fit.loss, misfit + 2.0 * libm::log1p((fit.slopes[others.len()] / USUAL_CHANGE).powi(2))))
        });
        stats::sorted_by(tried, |&(.., score)| stats::rounded(score))
            .into_iter()
            .map(|(own, loss, _)| (own, loss))
            .collect()
    }

    /// Whether the clock moved, and whether any coefficient did.
    pub fn moved(&self) -> [bool; 2] {
        [self.movers.contains(&CLOCK), self.movers.iter().any(|&own| own != CLOCK)]
    }

    /// How much of the loss the movers explain.
    pub fn gain(&self) -> f64 {
        if self.movers.is_empty() { 0.0 } else { self.total - self.loss(&self.chosen) }
    }

    /// The change that they give each observation.
    pub fn fitted(&self) -> Vec<f64> {
        let fit = self.regression(self.chosen.iter().copied());
        (0..self.observations.all.len()).map(|at| fit.as_ref().map_or(0.0, |fit| fit.fitted(at))).collect()
    }

    /// The typical factor on the times; `None` if no observation bears on it.
    pub fn times(&self) -> Option<Factor> {
        self.estimate(&[], CLOCK).map(|(_, change)| change)
    }

    /// The movers and their alternatives, and the clock's factor if it is a mover or cannot be told from one.
    pub fn suspects(&self, data_set: &str) -> (Vec<Suspect>, Option<Factor>) {
        let (mut suspects, mut clock) = (Vec::new(), None);
        for &mover in &self.movers {
            let others = without(&self.chosen, mover);
            let (before, Some((slope, _))) = (self.loss(&others), self.estimate(&others, mover)) else { continue };
            let (gain, mut runners_up) = (before - self.loss(&self.chosen), 0);
            for (own, loss) in
                self.ranked(&others).into_iter().filter(|&(own, loss)| own == mover || before - loss > gain / 2.0)
            {
                // The mover's own gain is worth its t², which puts the shortfall on that scale.
                let shortfall = 1.0 - (before - loss) / gain;
                let verdict = match own == mover {
                    true => Verdict::Likeliest,
                    false if shortfall < NEGLIGIBLE || shortfall * (slope.value / slope.error).powi(2) < DISTINCT => {
                        Verdict::Indistinguishable
                    }
                    false if mover == CLOCK || own == CLOCK || runners_up == RUNNERS_UP => continue,
                    false => Verdict::LessLikely,
                };
                runners_up += usize::from(verdict == Verdict::LessLikely);
                let Some((_, change)) = self.estimate(&others, own) else { continue };
                if own == CLOCK {
                    clock = Some(change);
                    continue;
                }
                let instead_of = (own != mover && mover != CLOCK).then(|| self.candidates[mover].name.to_owned());
                suspects.push(Suspect { instead_of, ..self.suspect(own, data_set, change, verdict, loss / before) });
            }
        }
        (suspects, clock)
    }

    /// The likeliest coefficients where none has surely moved.
    pub fn hints(&self, data_set: &str) -> Vec<Suspect> {
        let hint = |(own, loss): (usize, f64)| {
            let (_, change) = self.that_matters(&self.chosen, own).filter(|(slope, _)| slope.chance() < HINT)?;
            Some(self.suspect(own, data_set, change, Verdict::Unproven, loss / self.loss(&self.chosen)))
        };
        self.ranked(&self.chosen).into_iter().take(TESTED).filter(|&(own, _)| own != CLOCK).filter_map(hint).collect()
    }

    fn suspect(&self, own: usize, data_set: &str, change: Factor, verdict: Verdict, unexplained: f64) -> Suspect {
        let (name, data_set) = (self.candidates[own].name.to_owned(), data_set.to_owned());
        Suspect { name, data_set, change, verdict, instead_of: None, explained: stats::rounded(1.0 - unexplained) }
    }

    /// The coefficients that set most time, movers first, each as it would be estimated beside the movers.
    pub fn coefficients(&self, are_movers_real: bool) -> IndexMap<String, Factor> {
        let movers = if are_movers_real { &self.movers[..] } else { &[] };
        let weight = |own: usize| self.candidates[own].regressor.iter().map(|value| value * value).sum::<f64>();
        let order =
            stats::sorted_by(
                1..self.candidates.len(),
                |&own| if movers.contains(&own) { f64::MIN } else { -weight(own) },
            );
        let estimates = parallel::filter_map(order.into_iter().take(MOST_ESTIMATES), |own| {
            let others = without(if movers.contains(&own) { &self.chosen } else { movers }, own);
            Some((self.candidates[own].name.to_owned(), self.estimate(&others, own)?.1))
        });
        estimates.into_iter().collect()
    }
}

fn without(all: &[usize], one: usize) -> Vec<usize> {
    all.iter().copied().filter(|&own| own != one).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slope_gives_the_exact_ratio_of_a_cost_at_any_share() {
        for (rest, old, new) in [(0.0, 1.0, 1000.0), (10.0, 1.0, 3.0), (1.0, 5.0, 1.0), (7.0, 2.0, 2.3)] {
            let share = (old + new) / (2.0 * rest + old + new);
            let value = libm::log((rest + new) / (rest + old)) / share;
            let found = factor(Slope { value, error: 0.0, freedom: 9 }, share, 0.0);
            assert!((found.factor * old / new - 1.0).abs() < 1e-6, "{found:?}");
        }
    }

    #[test]
    fn an_unknown_error_gives_a_wide_and_finite_interval() {
        let Factor { low, high, .. } = factor(Slope { value: 0.0, error: f64::INFINITY, freedom: 0 }, 0.5, 0.0);
        assert!((1e-12..1e-3).contains(&low) && (1e3..1e12).contains(&high));
    }
}
