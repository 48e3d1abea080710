//! Fills a batch one row at a time, each time taking the rows before it as measured.

use std::collections::BinaryHeap;

use indexmap::IndexMap;
use nalgebra::{DMatrix, DVector};

use super::balance::Balance;
use super::posterior::{CHUNK_ROWS, CoefficientPosterior, NO_SLOPE};
use super::reach::Reach;
use super::scenario::Scenario;
use super::shortlist::shortlist;
use crate::parallel;
use crate::settings::Settings;
use crate::stats;
use crate::text::{self, excerpt};

/// The most plausible points that a row's gain is averaged over.
pub(super) const MOST_SCENARIOS: usize = 16;
/// The most rows that are weighed against each other.
const MOST_ROWS: usize = 16_384;
/// A model of many coefficients gets fewer of both, to keep `rows × scenarios × axes²` near this.
const WORK: usize = 1 << 28;
/// Rows past this many are ranked once, not after every choice, so that no batch costs its size
/// times the pool's.
const MOST_CHOICES: usize = 500;
/// Up to this log error the design may choose any row. The share that it may choose from then falls
/// with the error's cube, to one row in fifty at 10%, since a larger error is mostly the model's own.
const TRUSTED_ERROR: f64 = 0.027;
/// A reason names a coefficient whose spread should fall by this share.
const NOTABLE: f64 = 0.05;

/// The reason of a row that was not weighed against those before it.
pub(super) const FILLER: &str = "fills the batch";

/// What ranks a candidate, most important first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// How many unexercised coefficients it exercises.
    newly_exercised: usize,
    is_new: bool,
    /// Whether the runs have too few rows like it.
    is_needed: bool,
    gain: u64,
    place: usize,
}

/// Chooses among rows of the pool. Everything here is indexed by place in `rows`.
pub(super) struct Design<'b> {
    posterior: &'b CoefficientPosterior<'b>,
    reach: &'b Reach,
    /// The shortlisted candidates, then the runs, which compete with them to win a group.
    rows: Vec<usize>,
    scenarios: Vec<Scenario>,
    /// Constants need no typical runs, and do without it.
    balance: Option<Balance>,
    /// The axes that neither a run nor a chosen row depends on.
    pub unexercised: Vec<usize>,
    /// How much each candidate depends on each axis, as a share of the most that any does.
    exposure: DMatrix<f64>,
    /// For each coefficient whose term is no run's bottleneck, whether it would give most of each row's time.
    hidden: Vec<Vec<bool>>,
    /// The candidates not chosen yet.
    left: Vec<usize>,
    /// Whether each is a near-duplicate of a run or of a chosen row.
    is_repeat: Vec<bool>,
    choices: usize,
}

impl<'b> Design<'b> {
    pub fn new(posterior: &'b CoefficientPosterior, reach: &'b Reach, settings: &Settings) -> Self {
        let pool = posterior.pool;
        // With targets, another coefficient gets a run only where that helps them.
        let is_for_card = reach.targets.is_empty();
        // Runs may have been added since the card was fitted.
        let mut unexercised = if is_for_card { posterior.unexercised.clone() } else { Vec::new() };
        for runs in pool.runs().collect::<Vec<_>>().chunks(CHUNK_ROWS) {
            let exposure = posterior.exposure(runs);
            unexercised.retain(|&axis| exposure.row(axis).sum() == 0.0);
        }
        let per_row = WORK / posterior.names.len().max(1).pow(2);
        let count = (per_row / CHUNK_ROWS).clamp(2, MOST_SCENARIOS);
        let offered = shortlist(posterior, reach, &unexercised, (per_row / count).min(MOST_ROWS));
        let mut exposure = posterior.exposure(&offered);
        for mut axis in exposure.row_iter_mut() {
            axis /= axis.iter().fold(f64::MIN_POSITIVE, |most, &strength| most.max(strength));
        }

        let rows = [&offered[..], &posterior.runs].concat();
        let mut groups = IndexMap::<u64, Vec<usize>>::new();
        rows.iter().enumerate().for_each(|(place, &row)| groups.entry(pool.groups[row]).or_default().push(place));
        let is_contest = |group: &Vec<usize>| group.len() > 1 && !pool.model.group.is_empty();
        let groups: Vec<_> = groups.into_values().filter(is_contest).collect();
        let slopes = posterior.at(&posterior.fitted, &rows).slopes.abs();
        let hidden = slopes.row_iter().filter(|axis| axis.iter().skip(offered.len()).all(|&slope| slope < NO_SLOPE));
        let hidden =
            hidden.filter(|_| is_for_card).map(|axis| axis.iter().map(|&slope| slope > 0.5).collect()).collect();
        let points = posterior.plausible(count, settings.seed);
        Self {
            scenarios: parallel::map(&points, |point| {
                Scenario::new(posterior, point, &rows, &groups, &reach.targets, settings)
            }),
            balance: is_for_card.then(|| Balance::new(posterior, &rows, offered.len())),
            is_repeat: vec![false; offered.len()],
            left: (0..offered.len()).collect(),
            posterior,
            reach,
            rows,
            unexercised,
            exposure,
            hidden,
            choices: 0,
        }
    }

    /// Whether some candidate depends on an axis.
    pub fn can_exercise(&self, axis: usize) -> bool {
        self.exposure.row(axis).sum() > 0.0
    }

    pub fn can_exercise_any(&self) -> bool {
        self.unexercised.iter().any(|&axis| self.can_exercise(axis))
    }

    fn exercised_by(&self, place: usize) -> impl Iterator<Item = usize> {
        self.unexercised.iter().copied().filter(move |&axis| self.exposure[(axis, place)] > 0.0)
    }

    fn priority(&self, place: usize, least_shortfall: f64) -> Priority {
        let (newly_exercised, strength) = self
            .exercised_by(place)
            .fold((0, 0.0), |(newly_exercised, sum), axis| (newly_exercised + 1, sum + self.exposure[(axis, place)]));
        let is_needed = newly_exercised > 0
            || self.hidden.iter().any(|shows| shows[place])
            || self.balance.as_ref().is_none_or(|balance| balance.shortfall(place) >= least_shortfall);
        let gain: f64 = self.scenarios.iter().map(|scenario| scenario.gain(place)).sum();
        // The bits of numbers that are not negative are in their order.
        let gain = (if newly_exercised > 0 { gain * strength } else { gain }).abs().to_bits();
        Priority { newly_exercised, is_new: !self.is_repeat[place], is_needed, gain, place }
    }

    /// The shortfall that a row needs for the design to choose it.
    fn least_shortfall(&self) -> f64 {
        let Some(balance) = &self.balance else { return 0.0 };
        let new = self.left.iter().filter(|&&place| !self.is_repeat[place]);
        let mut shortfalls: Vec<_> = new.map(|&place| balance.shortfall(place)).collect();
        let share = libm::pow(TRUSTED_ERROR / self.posterior.noise.sqrt(), 3.0);
        stats::quantile(&mut shortfalls, 1.0 - share).unwrap_or(0.0)
    }

    /// Takes the best candidate out of `left`.
    fn take_best(&mut self) -> Option<usize> {
        if let Some(probe) = self.left.iter().position(|&place| self.probed_by(place).is_some()) {
            return Some(self.left.remove(probe));
        }
        let least_shortfall = self.least_shortfall();
        let mut queue: BinaryHeap<_> = self.left.iter().map(|&place| self.priority(place, least_shortfall)).collect();
        if self.choices == MOST_CHOICES {
            self.left = queue.into_sorted_vec().into_iter().map(|priority| priority.place).collect();
            return self.left.pop();
        }
        loop {
            // Only a row that would be chosen is compared with the runs.
            let best = queue.pop()?;
            if !best.is_new
                || !self.posterior.runs.iter().any(|&run| self.posterior.pool.are_alike(self.rows[best.place], run))
            {
                self.left.retain(|&place| place != best.place);
                return Some(best.place);
            }
            self.is_repeat[best.place] = true;
            queue.push(Priority { is_new: false, ..best });
        }
    }

    fn spreads(&self) -> DVector<f64> {
        self.scenarios.iter().map(|scenario| DVector::from_vec(scenario.deviations())).sum()
    }

    fn probed_by(&self, place: usize) -> Option<usize> {
        self.reach.probes.iter().find(|probe| probe.0 == self.rows[place]).map(|probe| probe.1)
    }

    /// The target that a row does most for, if there are any.
    fn served_by(&self, place: usize) -> Option<usize> {
        let gain = |target| self.scenarios.iter().map(|scenario| scenario.gain_in(target, place)).sum::<f64>();
        let ranked = stats::sorted_by(0..self.reach.targets.len(), |&target| -gain(target));
        self.probed_by(place).or(ranked.first().copied())
    }

    /// Takes a row as measured, and says what that should settle.
    fn observe(&mut self, place: usize) -> String {
        // What is narrowed is the targets, or else the axes.
        let name = |index: usize| {
            excerpt(
                self.reach
                    .targets
                    .get(index)
                    .map_or_else(|| &self.posterior.names[index], |target| &target.name)
                    .as_bytes(),
            )
        };
        let exercised: Vec<_> = self.exercised_by(place).collect();
        let before = self.spreads();
        self.balance.iter_mut().for_each(|balance| balance.add(place, 1.0));
        self.hidden.retain(|shows| !shows[place]);
        parallel::map(&mut self.scenarios, |scenario| scenario.observe(place));
        let falls = self.spreads().zip_map(&before, |after, before| 1.0 - after / before);
        let narrowed = (0..falls.len()).filter(|&axis| !exercised.contains(&axis) && falls[axis] > 0.0);
        let narrowed = stats::sorted_by(narrowed, |&axis| -falls[axis]);
        let notable = narrowed.iter().take(2).take_while(|&&axis| falls[axis] >= NOTABLE);
        let notable: Vec<_> = notable.map(|&axis| format!("{} by {:.0}%", name(axis), 100.0 * falls[axis])).collect();

        let mut reasons = Vec::new();
        if !exercised.is_empty() {
            reasons.push(format!("first run to exercise {}", text::list(exercised.iter().map(|&axis| name(axis)), 8)));
        }
        if let Some(target) = self.probed_by(place) {
            reasons.push(format!("the likeliest row to depend on {}", name(target)));
        } else if !notable.is_empty() {
            reasons.push(format!("should narrow {}", notable.join(" and ")));
        } else if exercised.is_empty() {
            reasons.push(narrowed.first().map_or_else(
                || "checks the model, and moves no coefficient".to_owned(),
                |&axis| format!("should narrow {} a little", name(axis)),
            ));
        }
        if (1..self.scenarios.len())
            .contains(&self.scenarios.iter().filter(|scenario| scenario.is_fastest[place]).count())
        {
            reasons.push("may or may not win its group".to_owned());
        }
        if self.is_repeat[place] {
            reasons.push("much like a row that is measured or chosen".to_owned());
        }
        self.unexercised.retain(|axis| !exercised.contains(axis));
        for &other in &self.left {
            self.is_repeat[other] |= self.posterior.pool.are_alike(self.rows[place], self.rows[other]);
        }
        reasons.join("; ")
    }
}

impl Iterator for Design<'_> {
    /// A row of the pool, the reason to measure it, and any target that it serves.
    type Item = (usize, String, Option<String>);

    fn next(&mut self) -> Option<Self::Item> {
        let place = if self.choices > MOST_CHOICES { self.left.pop() } else { self.take_best() }?;
        self.choices += 1;
        let served = self.served_by(place).map(|target| self.reach.targets[target].name.clone());
        let reason = if self.choices > MOST_CHOICES { FILLER.to_owned() } else { self.observe(place) };
        Some((self.rows[place], reason, served))
    }
}
