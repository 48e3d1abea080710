//! Refits to parts of the runs, which show the formula's own error.
//!
//! A formula that is only approximate needs other constants in other regimes, and no resampling shows that. So the runs
//! are split where their errors differ most, and each side is fitted alone. A figure is uncertain by as much as it moves.

use rayon::prelude::*;

use super::detail::ErrorPattern;
use super::information::Information;
use super::patterns::{Clusters, Pattern, clipped};
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::{Fit, WARM};
use crate::model::column::ColumnKind;
use crate::runs::selection::Selection;

const SAMPLE_RUNS: usize = 2048;
/// The chance that errors which follow nothing seem to follow some quantity.
const FALSE_ALARM: f64 = 0.01;
/// The patterns whose sides are fitted, strongest first.
const MOST_PATTERNS: usize = 8;
/// Each side's information takes the cube of the coefficients to invert, so with more, only significant patterns are fitted.
const MANY_AXES: usize = 100;
/// A regime with less than this share of the information about a figure hardly shapes its fit to all the runs. There the
/// figure only takes up other terms' errors, so its move is not counted.
const LEAST_INFORMATION: f64 = 0.1;
/// The coefficients whose shares of the time are searched for a pattern.
const MOST_SHARES: usize = 32;
/// The smoothing under which a term's share of the time rises gradually as it comes to win a `max`.
const SOFTNESS: f64 = 0.04;
/// Two clusters of errors are worth a refit, and are separate, at these separations. The halves of normal noise have 2.3.
const SUGGESTED: f64 = 3.0;
const SEPARATE: f64 = 7.0;

/// Runs to fit alone, and what sets them apart.
pub(super) struct Split<Side> {
    pub pattern: ErrorPattern,
    /// Whether chance is unlikely to give the pattern.
    pub is_significant: bool,
    pub sides: Vec<Side>,
}

/// Some of the runs, fitted alone.
pub(super) struct Regime {
    pub runs: Selection,
    /// Every coefficient's value.
    pub values: Vec<f64>,
    pub information: Information,
}

#[derive(Default)]
pub(super) struct Regimes {
    /// The runs that were split.
    pub sample: Selection,
    /// Their share of all the runs.
    sampled_share: f64,
    /// Strongest first.
    pub splits: Vec<Split<Regime>>,
}

impl Regimes {
    /// `timed` are all the runs that have a time. Outliers count too, since they may be a regime that the model lacks.
    pub fn find(fitter: &Fitter, fit: &Fit, timed: &Selection) -> Self {
        let sample = timed.sample(SAMPLE_RUNS, fitter.settings.seed);
        let mut splits = by_patterns(fitter, fit, &sample);
        // A few hundred runs seldom prove a pattern that matters. A full sample does, and its chance moves would swamp
        // the intervals of all the runs.
        if sample.len() < timed.len() || fitter.space().axes.len() > MANY_AXES {
            splits.retain(|split| split.is_significant);
        }
        splits.extend(by_speed(fitter, fit, &sample));
        let refit = |runs: Selection| {
            let packed = fitter.pack(&runs, fit.pair_scale);
            let values = fitter.refit(fit, &packed, WARM, fitter.rough());
            let mut information = Information::new(fitter, &packed, &values);
            information.allow_for_clusters(fitter, &packed, &values, &runs);
            Regime { runs, values, information }
        };
        let fitted = |Split { pattern, is_significant, sides }: Split<Selection>| Split {
            pattern,
            is_significant,
            sides: sides.into_par_iter().map(refit).collect(),
        };
        let sampled_share = sample.len() as f64 / timed.len() as f64;
        Self { splits: splits.into_par_iter().map(fitted).collect(), sampled_share, sample }
    }

    /// How far the formula's own error may have moved a figure, either way. `of_all` is its value and the half-width of
    /// its interval from all the runs, and `of_regime` gives the same from one regime.
    pub fn formula_error(&self, of_all: [f64; 2], of_regime: impl Fn(&Regime) -> [f64; 2]) -> f64 {
        let widest = of_all[1] / (LEAST_INFORMATION * self.sampled_share).sqrt();
        let parts = self.splits.iter().flat_map(|split| &split.sides).map(of_regime);
        parts.filter(|part| part[1] <= widest).map(|part| move_beyond_chance(of_all, part)).fold(0.0, f64::max)
    }
}

/// A fit to a part of the runs differs by chance from the fit to all, with a variance that is the difference of their
/// own, as in Hausman's test. What is left of the move is the formula's error.
fn move_beyond_chance([value, half_width]: [f64; 2], [part_value, part_half_width]: [f64; 2]) -> f64 {
    let by_chance = (part_half_width.powi(2) - half_width.powi(2)).max(0.0);
    let beyond = (part_value - value).powi(2) - by_chance;
    if part_half_width.is_finite() && beyond > 0.0 { beyond.sqrt() } else { 0.0 }
}

/// `ln(measured / predicted)` for each of `runs`.
fn errors(fitter: &Fitter, values: &[f64], runs: &Selection) -> Vec<f64> {
    let predicted = fitter.predict(values, runs).into_iter().zip(runs.runs());
    predicted.map(|(time, run)| libm::log(fitter.input.runs.times[run] / time)).collect()
}

fn by_patterns(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<Split<Selection>> {
    let (errors, quantities) = (clipped(&errors(fitter, &fit.values, runs)), quantities(fitter, fit, runs));
    let pattern_along = |(name, values): &(String, Vec<f64>)| Some((name.clone(), Pattern::along(values, &errors)?));
    let mut patterns: Vec<_> = quantities.par_iter().filter_map(pattern_along).collect();
    let is_significant = |pattern: &Pattern| pattern.chance * (quantities.len() as f64) < FALSE_ALARM;
    patterns.retain(|(_, pattern)| pattern.is_above.contains(&true) && pattern.is_above.contains(&false));
    patterns
        .sort_by(|(_, a), (_, b)| is_significant(b).cmp(&is_significant(a)).then(b.explained.total_cmp(&a.explained)));
    patterns.dedup_by(|a, b| a.1.is_above == b.1.is_above);
    let split = |(quantity, pattern): (String, Pattern)| {
        let side = |above: bool| {
            let members = runs.0.iter().zip(&pattern.is_above).filter(|&(_, &is_above)| is_above == above);
            Selection(members.map(|(&member, _)| member).collect())
        };
        Split {
            pattern: ErrorPattern::Follows { quantity, errors: pattern.range.map(libm::expm1) },
            is_significant: is_significant(&pattern),
            sides: vec![side(false), side(true)],
        }
    };
    patterns.into_iter().take(MOST_PATTERNS).map(split).collect()
}

/// What errors may follow, in words and for each of `runs`: columns, the prediction, and each coefficient's share of it.
fn quantities(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<(String, Vec<f64>)> {
    let (input, frame) = (fitter.input, &fitter.input.runs.frame);
    let columns = input.model.columns.iter().zip(&frame.values).filter(|(column, _)| column.kind != ColumnKind::Key);
    let mut quantities: Vec<_> = columns
        .map(|(column, values)| (format!("`{}`", column.name), runs.runs().map(|run| values[run]).collect()))
        .collect();
    quantities.push(("the predicted time".to_owned(), fitter.predict(&fit.values, runs)));

    let coefficients: Vec<_> = fitter.space().axes.iter().take(MOST_SHARES).map(|axis| axis.coefficient).collect();
    for (&index, shares) in coefficients.iter().zip(fitter.shares(&fit.values, &coefficients, runs, Some(SOFTNESS))) {
        let name = format!("the share of the time that `{}` sets", input.coefficients[index].name);
        quantities.push((name, shares.into_iter().map(f64::abs).collect()));
    }
    quantities
}

/// Noise only slows a run down. So where the errors form two clusters, the faster may be the right one.
fn by_speed(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Option<Split<Selection>> {
    let faster_under = |values: &[f64], least_separation: f64| {
        let errors = errors(fitter, values, runs);
        let clusters = Clusters::of(&errors).filter(|clusters| clusters.separation > least_separation)?;
        let members = runs.0.iter().zip(errors).filter(|&(_, error)| error <= clusters.boundary);
        Some(Selection(members.map(|(&member, _)| member).collect()))
    };
    // A fit that is torn between two clusters blurs them, so they are judged by a fit to one.
    let packed = fitter.pack(&faster_under(&fit.values, SUGGESTED)?, None);
    let faster = faster_under(&fitter.refit(fit, &packed, WARM, fitter.rough()), SEPARATE)?;
    let share = faster.len() as f64 / runs.len() as f64;
    Some(Split { pattern: ErrorPattern::FasterRuns { share }, is_significant: true, sides: vec![faster] })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::fit::testing::{input, runs};
    use crate::progress::UNMONITORED;
    use crate::settings::Settings;

    #[test]
    fn only_the_part_of_a_move_that_chance_does_not_explain_counts() {
        // Half-widths of 5 and 3 leave 4 to chance, and 3 of a move of 5.
        assert_eq!(move_beyond_chance([10.0, 3.0], [15.0, 5.0]), 3.0);
        assert_eq!(move_beyond_chance([10.0, 3.0], [6.5, 5.0]), 0.0);
        assert_eq!(move_beyond_chance([10.0, f64::INFINITY], [99.0, f64::INFINITY]), 0.0);
    }

    #[test]
    fn a_slope_that_differs_between_two_regimes_is_uncertain_by_the_difference() {
        let error_of_slope = |time: fn(f64, f64) -> f64| {
            let (input, settings) =
                (input("a * x", "coefficients.a.prior = 3", &runs(&[400], 0.001, time)), Settings::default());
            let (fitter, all) = (Fitter::new(&input, &settings, &UNMONITORED).unwrap(), Selection::all(&input.runs));
            let (fit, packed) = fitter.fit_all(&all);
            let of_all = [fit.values[0], Information::new(&fitter, &packed, &fit.values).half_width(0)];
            let regimes = Regimes::find(&fitter, &fit, &all);
            (
                fit.values[0],
                regimes.formula_error(of_all, |regime| [regime.values[0], regime.information.half_width(0)]),
            )
        };
        let (slope, error) = error_of_slope(|x, _| x * if x > 3.0 { 3.2 } else { 3.0 });
        assert!(slope - error < 3.03 && slope + error > 3.17 && error < 0.2, "{slope} {error}");
        assert!(error_of_slope(|x, _| 3.0 * x).1 < 0.001);
    }
}
