//! What a new term would gain, to first order, without a fit: the share of the residuals that it
//! explains once the old coefficients have adjusted to it.

use super::addition::Side;
use super::refit::Fitted;
use crate::learn::fit::space::PRIOR_SPREAD;
use crate::linear::{dot, orthonormal, remove, times};
use crate::runs::selection::Selection;
use crate::stats;

/// The residual and the directions of the most influential coefficients fill a row of this width.
const WIDTH: usize = 32;
/// The share of a term that is taken to be new, at least: single precision can tell no less.
const LEAST_NOVELTY: f64 = 1e-4;
/// No term is taken to explain more, which keeps its evidence finite.
pub(super) const MOST_SHARE: f64 = 0.999;
/// About this many thresholds are tried for a quantity.
const CUTS: usize = 48;
/// Each side of a threshold has at least this many runs.
const LEAST_SIDE: usize = 5;

type Row = [f32; WIDTH];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Gain {
    /// The share of the squared residuals that goes.
    pub share: f64,
    /// The new coefficient that removes it.
    pub step: f64,
}

/// A fit's residuals on some runs.
pub(super) struct Screen {
    pub runs: Vec<usize>,
    /// What a change in each run's time counts for.
    weights: Vec<f64>,
    /// For each run, the residual that the coefficients cannot remove, then the directions that they can.
    rows: Vec<Row>,
    total: f64,
    /// The weighted effect of each coefficient that is fitted, by its index.
    pub effects: Vec<(usize, Vec<f64>)>,
}

impl Screen {
    pub fn new(fitted: &Fitted, runs: &Selection) -> Option<Self> {
        let fitter = fitted.fitter()?;
        let predicted = fitter.predict(&fitted.values, runs);
        let pairs = || runs.runs().map(|run| fitted.input.runs.times[run]).zip(&predicted);
        let residuals: Vec<_> = pairs().map(|(time, predicted)| libm::log(time / predicted)).collect();
        let spread = stats::robust_spread(&residuals).max(1e-3);
        let trust: Vec<_> =
            residuals.iter().map(|residual| libm::hypot(1.0, residual / spread).sqrt().recip()).collect();
        // The logarithm's chord, not its tangent, so that a term which doubles a time is sized rightly.
        let chord = |((time, predicted), residual): ((f64, &f64), &f64)| {
            if residual.abs() < 1e-6 { time.recip() } else { residual / (time - predicted) }
        };
        let weights: Vec<_> =
            pairs().zip(&residuals).map(chord).zip(&trust).map(|(chord, trust)| chord * trust).collect();

        let fitted_ones: Vec<_> = fitter.space().axes.iter().map(|axis| axis.coefficient).collect();
        let (shares, per_share) =
            (fitter.shares(&fitted.values, &fitted_ones, runs, None), times(&predicted, &weights));
        let mut effects: Vec<_> =
            fitted_ones.into_iter().zip(shares.iter().map(|share| times(share, &per_share))).collect();
        effects.retain(|(_, effect)| dot(effect, effect).is_normal());
        let effects = stats::sorted_by(effects, |(_, effect)| -dot(effect, effect));
        // A row for each prior keeps a coefficient that hardly matters from absorbing anything.
        let with_priors = |head: &[f64], own: usize| -> Vec<f64> {
            let priors = (1..WIDTH).map(|axis| if axis == own { spread / PRIOR_SPREAD } else { 0.0 });
            head.iter().copied().chain(priors).collect()
        };
        let basis = orthonormal(effects.iter().zip(1..WIDTH).map(|((_, effect), axis)| with_priors(effect, axis)));
        let left = remove(with_priors(&times(&residuals, &trust), 0), &basis);
        let entry = |run: usize, axis: usize| match axis {
            0 => left[run] as f32,
            _ => basis.get(axis - 1).map_or(0.0, |direction| direction[run] as f32),
        };
        let rows = (0..runs.len()).map(|run| std::array::from_fn(|axis| entry(run, axis))).collect();
        let total = dot(&left, &left);
        total.is_normal().then(|| Self { runs: runs.runs().collect(), weights, rows, total, effects })
    }

    /// The screened runs' part of a column.
    pub fn pick(&self, column: &[f64]) -> Vec<f64> {
        self.runs.iter().map(|&run| column[run]).collect()
    }

    /// A change in every run's time, as the methods below take it.
    pub fn weighted(&self, change: &[f64]) -> Vec<f64> {
        times(&self.pick(change), &self.weights)
    }

    pub fn gain(&self, term: &[f64]) -> Gain {
        let square = dot(term, term);
        let (scale, mut along) = (square.sqrt().recip(), [0.0; WIDTH]);
        term.iter().zip(&self.rows).for_each(|(value, row)| add(&mut along, (value * scale) as f32, row));
        self.solve(&along, 1.0, scale)
    }

    /// For each level, the gain of `term` on that level's runs alone. The levels have no run in common, so their
    /// shares add. What the old coefficients absorb is left out, which can only understate them.
    pub fn gains_by_level(&self, term: &[f64], codes: &[f64], levels: usize) -> Vec<Gain> {
        let mut sums = vec![[0.0; 2]; levels];
        for ((value, &code), row) in term.iter().zip(codes).zip(&self.rows) {
            let [along, square] = &mut sums[code as usize];
            (*along, *square) = (*along + value * f64::from(row[0]), *square + value * value);
        }
        let gain = |[along, square]: [f64; 2]| {
            let step = if square > 0.0 { along / square } else { 0.0 };
            Gain { share: step * along / self.total, step }
        };
        sums.into_iter().map(gain).collect()
    }

    /// `along` and `square` are of the term times `scale`.
    fn solve(&self, along: &Row, square: f64, scale: f64) -> Gain {
        let absorbed = f64::from(along[1..].iter().map(|part| part * part).sum::<f32>());
        let step = f64::from(along[0]) / ((square - absorbed).max(0.0) + LEAST_NOVELTY * square);
        let gain = Gain { share: (step * f64::from(along[0]) / self.total).min(MOST_SHARE), step: step * scale };
        if gain.step.is_normal() && square > 1e-9 { gain } else { Gain::default() }
    }

    /// For each side, the threshold on a quantity at which `term` gains most, in one pass over the runs.
    /// `order` is [`descending`]. With `only_costs`, a saving is no gain.
    pub fn thresholds(&self, term: &[f64], values: &[f64], order: &[u32], only_costs: bool) -> [(Side, f64, Gain); 3] {
        let scale = dot(term, term).sqrt().recip();
        let unit = values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let (mut plain, mut sloped, mut moments) = ([0.0; WIDTH], [0.0; WIDTH], [0.0; 3]);
        let (mut cuts, mut next_cut) = (Vec::with_capacity(CUTS + 1), LEAST_SIDE);
        for (passed, &run) in order.iter().enumerate() {
            let run = run as usize;
            if passed >= next_cut
                && passed + LEAST_SIDE <= order.len()
                && values[order[passed - 1] as usize] > values[run]
            {
                cuts.push((values[run], values[order[passed - 1] as usize], plain, sloped, moments));
                next_cut = passed + order.len() / CUTS;
            }
            let (size, value) = (term[run] * scale, values[run] / unit);
            add(&mut plain, size as f32, &self.rows[run]);
            add(&mut sloped, (size * value) as f32, &self.rows[run]);
            let square = size * size;
            moments = [moments[0] + square, moments[1] + square * value, moments[2] + square * value * value];
        }
        let mut best = [Side::Excess, Side::Above, Side::UpTo].map(|side| (side, (0.0, 0.0), Gain::default()));
        for (below, above, past, mut excess, [zeroth, first, second]) in cuts {
            let (at, mut up_to) = (below / unit, plain);
            add(&mut excess, -at as f32, &past);
            add(&mut up_to, -1.0, &past);
            let excess = self.solve(&excess, second - 2.0 * at * first + at * at * zeroth, scale / unit);
            let excess = if below > 0.0 { excess } else { Gain::default() };
            let gains = [excess, self.solve(&past, zeroth, scale), self.solve(&up_to, 1.0 - zeroth, scale)];
            for (best, gain) in best.iter_mut().zip(gains) {
                if gain.share > best.2.share && (gain.step > 0.0 || !only_costs) {
                    (best.1, best.2) = ((below, above), gain);
                }
            }
        }
        best.map(|(side, (below, above), gain)| {
            (side, if side == Side::Excess { below } else { roundest(below, above) }, gain)
        })
    }
}

/// The number of fewest digits from `low` up to, but not at, `high`.
fn roundest(low: f64, high: f64) -> f64 {
    let rounded = |digits: usize| [low, low.midpoint(high)].map(|value| format!("{value:.digits$e}").parse::<f64>());
    let is_short = low.fract() == 0.0 && low.abs() < 1e5;
    let mut between = (0..if is_short { 0 } else { 8 }).flat_map(rounded).flatten();
    between.find(|value| (low..high).contains(value)).unwrap_or(low)
}

#[inline]
fn add(sums: &mut Row, size: f32, row: &Row) {
    for axis in 0..WIDTH {
        sums[axis] += size * row[axis];
    }
}

/// Positions, from that of the largest value down.
pub(super) fn descending(values: &[f64]) -> Vec<u32> {
    let mut order: Vec<_> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    order.into_iter().map(|(_, position)| position).collect()
}

#[cfg(test)]
mod tests {
    use super::roundest;

    #[test]
    fn a_threshold_is_a_short_number_that_parts_the_same_runs() {
        assert_eq!(roundest(256.0, 288.0), 256.0);
        assert_eq!(roundest(0.333_333, 0.5), 0.4);
        assert_eq!(roundest(1_048_576.0, 2_097_152.0), 2e6);
    }
}
