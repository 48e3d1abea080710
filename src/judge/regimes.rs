//! Refits to parts of the runs, which show the formula's own error. The runs are split where their errors differ most, and
//! each side is fitted alone.

use super::detail::ErrorPattern;
use super::information::Information;
use super::patterns::{Clusters, Pattern, clipped};
use crate::learn::fit::fitter::Fitter;
use crate::learn::fit::search::{Fit, WARM};
use crate::model::column::ColumnKind;
use crate::parallel;
use crate::runs::selection::Selection;

pub(super) const SAMPLE_RUNS: usize = 2048;
/// The chance that errors which follow nothing seem to follow some quantity.
const FALSE_ALARM: f64 = 0.01;
/// The patterns whose sides are fitted, strongest first.
const MOST_PATTERNS: usize = 8;
/// Each side's information takes the cube of the coefficients to invert, so with more, only significant patterns are fitted.
const MANY_AXES: usize = 100;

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
#[derive(Clone)]
pub(super) struct Regime {
    pub runs: Selection,
    /// Every coefficient's value.
    pub values: Vec<f64>,
    pub information: Information,
}

impl Regime {
    pub fn new(fitter: &Fitter, fit: &Fit, runs: Selection) -> Self {
        let packed = fitter.pack(&runs, fit.pair_scale);
        let values = fitter.refit(fit, &packed, WARM, fitter.rough());
        let mut information = Information::new(fitter, &packed, &values);
        information.allow_for_clusters(fitter, &packed, &values, &runs);
        Self { runs, values, information }
    }

    /// One for each noise class, which is a table's times or one of its counters; none where there is one class.
    pub fn of_each_class(fitter: &Fitter, fit: &Fit, trusted: &Selection) -> Vec<Self> {
        let classes = Some(trusted.by_noise_class(&fitter.input.runs)).filter(|classes| classes.len() > 1);
        parallel::map(classes.unwrap_or_default(), |(_, runs)| Self::new(fitter, fit, runs.into_owned()))
    }
}

#[derive(Default)]
pub(super) struct Regimes {
    /// The runs that were split.
    pub sample: Selection,
    /// Their share of all the runs.
    pub sampled_share: f64,
    /// Strongest first.
    pub splits: Vec<Split<Regime>>,
}

impl Regimes {
    /// `timed` are all the runs that have a time. Outliers count too, since they may be a regime that the model lacks.
    pub fn find(fitter: &Fitter, fit: &Fit, timed: &Selection) -> Self {
        let sample = timed.sample(timed.affordable(SAMPLE_RUNS, &fitter.input.runs), fitter.settings.seed);
        let mut splits = by_patterns(fitter, fit, &sample);
        // A few hundred runs seldom prove a pattern that matters. A full sample does, and its chance moves would swamp
        // the intervals of all the runs.
        if sample.len() < timed.len() || fitter.space().axes.len() > MANY_AXES {
            splits.retain(|split| split.is_significant);
        }
        splits.extend(by_speed(fitter, fit, &sample));

        let fitted = |Split { pattern, is_significant, sides }: Split<Selection>| Split {
            pattern,
            is_significant,
            sides: parallel::map(sides, |runs| Regime::new(fitter, fit, runs)),
        };
        let sampled_share = sample.len() as f64 / timed.len() as f64;
        Self { splits: parallel::map(splits, fitted), sampled_share, sample }
    }
}

/// `ln(measured / predicted)` for each of `runs`.
fn errors(fitter: &Fitter, values: &[f64], runs: &Selection) -> Vec<f64> {
    let predicted = fitter.predict(values, runs).into_iter().zip(runs.runs());
    predicted.map(|(time, run)| libm::log(fitter.input.runs.times[run] / time)).collect()
}

fn by_patterns(fitter: &Fitter, fit: &Fit, runs: &Selection) -> Vec<Split<Selection>> {
    let (errors, quantities) = (clipped(&errors(fitter, &fit.values, runs)), quantities(fitter, fit, runs));
    let pattern_along = |(name, values): &(String, Vec<f64>)| Some((name.clone(), Pattern::along(values, &errors)?));
    let mut patterns = parallel::filter_map(&quantities, pattern_along);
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
            pattern: ErrorPattern::Follows {
                quantity,
                errors: [pattern.range[1], pattern.range[0]].map(|slower| libm::expm1(-slower)),
            },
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
        // A total has no one value in a column.
        .filter(|_| !runs.runs().any(|run| input.runs.is_total(run)))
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
