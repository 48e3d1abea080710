//! The numbers that show a move: a pair's log ratio, or an unpaired run's log ratio to the formula.
//!
//! The formula's error cancels within a pair. Among unpaired runs it does not, so only the difference between the two builds'
//! errors counts, and they are a sample of their own, which weighs as little as that error is large.

use super::formula::{Formula, Sensitivity};
use super::pairs::Pairs;
use super::regression::{Observation, Regressor, Sample};
use crate::bands::{Variance, bands};
use crate::error::Result;
use crate::linear::{orthonormal, remove};
use crate::runs::selection::Selection;
use crate::stats;
use crate::validation::units::{LEAST_PROBLEMS, Units};

/// Runs are sampled where they and the coefficients would make more shares than this.
const MOST_SHARES: usize = 10_000_000;
/// The bands of a column in which the builds' runs are counted, and the least runs in one.
const BANDS: [usize; 2] = [6, 6];

#[derive(Default)]
pub(super) struct Observations {
    /// In order of kind, sample and problem.
    pub all: Vec<Observation>,
    pub coefficients: Vec<Sensitivity>,
    /// The column that best tells which build an unpaired run is of, and the share of that variance which it explains.
    pub imbalance: Option<(String, f64)>,
    /// Where each unpaired sample starts, and the directions in which other values of the coefficients would change its errors.
    refits: Vec<(usize, Vec<Vec<f64>>)>,
}

impl Observations {
    pub fn new(kinds: &[Pairs], formula: &Formula) -> Result<Self> {
        let samples =
            kinds.iter().enumerate().flat_map(|(kind, pairs)| samples(pairs, formula).map(|runs| (kind, runs)));
        let samples: Vec<_> = samples.filter(|(_, runs)| !runs.is_empty()).collect();
        let runs = Vec::from_iter(samples.iter().flat_map(|(kind, runs)| runs.iter().map(|&(_, run)| (*kind, run))));
        let (mut found, mut predicted, mut used) = (Self::default(), Vec::new(), Vec::new());
        if kinds[0].outline.is_none() && !runs.is_empty() {
            (predicted, found.coefficients) = formula.sensitivities(kinds, &runs)?;
        }
        for (kind, runs) in samples {
            let (pairs, places) = (&kinds[kind], used.len()..used.len() + runs.len());
            let side = |run: usize| {
                pairs.times[run].iter().zip([-0.5, 0.5]).filter_map(|(time, side)| time.map(|_| side)).sum()
            };
            let sides = Vec::from_iter(runs.iter().map(|&(_, run)| side(run)));
            let mut leverages = vec![0.0; runs.len()];
            let (changes, imbalance): (Vec<_>, _) = if sides[0] == 0.0 {
                let ratio = |[old, new]: [Option<f64>; 2]| new.zip(old).map_or(0.0, |(new, old)| libm::log(new / old));
                let is_rounding = pairs.agree_but_for_rounding();
                (runs.iter().map(|&(_, run)| if is_rounding { 0.0 } else { ratio(pairs.times[run]) }).collect(), 0.0)
            } else {
                let shares = found.coefficients.iter().map(|own| own.shares[places.clone()].to_vec());
                let basis = orthonormal(std::iter::once(vec![1.0; runs.len()]).chain(shares));
                if runs.len() < basis.len() + LEAST_PROBLEMS {
                    used.extend(places.map(|_| false));
                    continue;
                }
                let expected = match pairs.outline.is_some() || formula.settings.correct {
                    true => formula.held_out(pairs).map(|times| runs.iter().map(|&(_, run)| times[run]).collect())?,
                    false => predicted[places.clone()].to_vec(),
                };
                let errors =
                    runs.iter().zip(expected).map(|(&(_, run), time)| libm::log(pairs.input.runs.times[run] / time));
                let errors = Vec::from_iter(errors.map(|error| if error.is_finite() { error } else { 0.0 }));
                let centre = stats::median(errors.iter().copied()).unwrap_or(0.0);
                leverages =
                    (0..runs.len()).map(|at| basis.iter().map(|direction| direction[at].powi(2)).sum()).collect();
                found.refits.push((found.all.len(), basis));
                (errors.iter().map(|error| error - centre).collect(), found.note_imbalance(pairs, &runs, &sides))
            };
            let sample = Sample::new(found.all.len(), &changes, &sides, imbalance);
            let observe = |(at, (problem, run)): (usize, _)| Observation {
                kind,
                run,
                problem,
                side: sides[at],
                change: changes[at],
                leverage: leverages[at],
                sample,
            };
            found.all.extend(runs.into_iter().enumerate().map(observe));
            used.extend(places.map(|_| true));
        }
        for shares in found.coefficients.iter_mut().flat_map(|own| [&mut own.shares, &mut own.unhidden]) {
            *shares = shares.iter().zip(&used).filter_map(|(&share, &is_used)| is_used.then_some(share)).collect();
        }
        Ok(found)
    }

    fn note_imbalance(&mut self, pairs: &Pairs, runs: &[(usize, usize)], sides: &[f64]) -> f64 {
        let explained = |column: usize| {
            let values = Vec::from_iter(runs.iter().map(|&(_, run)| pairs.input.runs.frame.values[column][run]));
            let explained = Variance::new(&bands(&values, BANDS[0], BANDS[1]), sides)?.explained();
            Some((pairs.input.model.columns[column].name.clone(), explained))
        };
        let greater = |a: (String, f64), b: (String, f64)| if b.1 > a.1 { b } else { a };
        let own = pairs.settings().filter_map(explained).reduce(greater);
        self.imbalance = self.imbalance.take().into_iter().chain(own.clone()).reduce(greater);
        own.map_or(0.0, |(_, explained)| explained)
    }

    /// How each observation would follow a change of something that sets these shares of the times. Among unpaired runs, that
    /// leaves out whatever a refit to both builds would absorb.
    pub fn regressor(&self, shares: &[f64]) -> Regressor {
        let signed = |(own, share): (&Observation, &f64)| if own.side == 0.0 { *share } else { own.side * share };
        let mut values = Vec::from_iter(self.all.iter().zip(shares).map(signed));
        for (start, basis) in &self.refits {
            let own = &mut values[*start..][..basis[0].len()];
            let least = f64::EPSILON.sqrt() * own.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
            let left = remove(own.to_vec(), basis);
            own.iter_mut().zip(left).for_each(|(value, left)| *value = if left.abs() > least { left } else { 0.0 });
        }
        values
    }
}

/// The pairs and the unpaired runs, each as its problem and its run, in that order. Unpaired runs need both builds' company.
fn samples(pairs: &Pairs, formula: &Formula) -> [Vec<(usize, usize)>; 2] {
    let (input, most) = (&pairs.input, MOST_SHARES / pairs.input.coefficients.len().max(1));
    let all = Selection::all(&input.runs).sample_of_every_level(most, formula.settings.seed, input);
    let builds_of = |run: usize| pairs.times[run].map(|time| time.is_some());
    let is_enough = |builds| all.runs().filter(|&run| builds_of(run) == builds).count() >= LEAST_PROBLEMS;
    let has_both = is_enough([true, false]) && is_enough([false, true]);
    [true, false].map(|is_paired| {
        let is_own = |run: u32| (builds_of(run as usize) == [true; 2]) == is_paired && (is_paired || has_both);
        let units = Units::new(&input.runs, all.filter(|member| is_own(member.run)));
        (0..units.count()).flat_map(|unit| units.runs_of(unit).map(move |run| (unit, run))).collect()
    })
}
