//! Scores on runs that the fit never saw: held-out problems, and larger ones.

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::best_single::{Standings, alternatives_recur};
use super::paired::differences;
use super::score::{Scores, score};
use super::score_intervals::intervals;
use super::units::{Unit, Units};
use crate::fit::fitter::Fitter;
use crate::fit::selection::Selection;
use crate::stats;

const FOLDS: usize = 6;
/// Splits are added until they have held out this many runs in all. Few runs need many splits.
const RUNS_TO_HOLD_OUT: usize = 5000;
/// Validation of a larger data set works on a sample of this many runs.
const MOST_RUNS: usize = 50_000;
/// A prediction that is off by more than this factor is far off, however well or badly the rest fit.
const FAR_FACTOR: f64 = 2.0;

/// A card's scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Metrics {
    /// On the runs that were fitted.
    pub fit: Scores,
    /// The same without the outliers that the fit left out, where it left any out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fit_without_outliers: Option<Scores>,
    /// By cross-validation, as the median over splits.
    pub held_out: Option<Validated>,
    /// On the larger half of the problems, from a fit to the smaller half.
    pub extrapolated: Option<Validated>,
}

/// Scores on unseen runs, beside what simpler fits get on the same runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Validated {
    /// The scores.
    #[serde(flatten)]
    pub scores: Scores,
    /// Each defined score's 95% interval.
    pub intervals: IndexMap<String, [f64; 2]>,
    /// The scores of simpler fits.
    pub baselines: Baselines,
    /// For the baselines `priors` and `best_single`, the 95% interval of this card's `regret` and `mape` less
    /// theirs, paired by problem. Below zero, the card is better.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub differences: IndexMap<String, IndexMap<String, [f64; 2]>>,
    /// The scores without the outliers that the card's fit left out, where it left any of these runs out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_outliers: Option<Scores>,
    /// The runs that took over twice their predicted time, or under half. Older cards lack the count.
    pub far_runs: Option<usize>,
    /// What was held out whole.
    pub unit: Unit,
    /// The runs that were scored.
    pub runs: usize,
    /// The random splits; 1 for extrapolation.
    pub splits: usize,
    /// The fits in each split.
    pub folds: usize,
}

/// What a card has to beat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Baselines {
    /// The model at its priors, unfitted.
    pub priors: Scores,
    /// The same fit with no ranking term.
    pub error_only: Scores,
    /// Always choosing the alternative that was best on the training problems, where alternatives
    /// recur across groups by `id`. It predicts no times, so it has no errors.
    pub best_single: Option<Scores>,
}

impl Metrics {
    /// The held-out scores, or else those on the fit.
    pub fn main_scores(&self) -> Scores {
        self.held_out.as_ref().map_or(self.fit, |held| held.scores)
    }
}

impl Validated {
    /// Whether the ranking term lowered the regret or raised the pair accuracy, at no cost in
    /// regret beyond a tenth of a point; `None` where nothing was ranked.
    pub fn ranking_helped(&self) -> Option<bool> {
        const NOTICEABLE: f64 = 0.001;
        let other = &self.baselines.error_only;
        let (saved, gained) = (other.regret? - self.scores.regret?, self.scores.pair_accuracy? - other.pair_accuracy?);
        let orders_better_at_no_cost = gained > NOTICEABLE && saved > -NOTICEABLE;
        Some(saved > NOTICEABLE || orders_better_at_no_cost)
    }
}

/// A validation, with what later stages draw from it.
pub(crate) struct Trial {
    pub validated: Validated,
    /// The runs that were scored.
    pub runs: Selection,
    /// For each split, each run's prediction by a fit that did not see it; NaN for runs not scored.
    pub predicted: Vec<Vec<f64>>,
    /// For each split, the runs that each of its folds held out.
    pub folds: Vec<Vec<Vec<usize>>>,
}

/// `outliers` are those of the fit to `all`, and affect only the scores that are given without them.
pub(super) fn validate(fitter: &Fitter, all: &Selection, outliers: &[usize]) -> (Option<Trial>, Option<Trial>) {
    let (input, settings) = (fitter.input, &fitter.settings);
    let units = Units::new(&input.runs, all.sample(MOST_RUNS, settings.seed));
    let folds = FOLDS.min(units.count());
    if folds < 2 || settings.splits == 0 {
        return (None, None);
    }
    // With one unit in each fold, every split is the same.
    let splits =
        if folds == units.count() { 1 } else { (RUNS_TO_HOLD_OUT / units.runs.len()).clamp(1, settings.splits) };
    let splits: Vec<_> =
        (0..splits).map(|split| units.folds(folds, &mut stats::rng(settings.seed, "split", split))).collect();
    let halves = halves(fitter, &units);
    fitter.monitor.stage("validating", splits.len() * folds + halves.iter().len());
    let extrapolate = |(smaller, larger): (Selection, Selection)| {
        let scored = Units::new(&input.runs, larger.clone());
        let mut trial = run_trial(fitter, &scored, &[vec![(smaller, larger)]], outliers);
        trial.validated.unit = units.unit;
        trial
    };
    rayon::join(|| Some(run_trial(fitter, &units, &splits, outliers)), || halves.map(extrapolate))
}

/// The smaller half of the problems and the larger, by the model's `size` or their best time.
fn halves(fitter: &Fitter, units: &Units) -> Option<(Selection, Selection)> {
    let input = fitter.input;
    if units.unit != Unit::Problems {
        return None;
    }
    let declared =
        input.model.size.as_ref().map(|size| input.model.evaluate(&size.expr, &input.priors(), &input.runs.frame));
    let sizes = declared.as_ref().unwrap_or(&input.runs.times);
    let size = |unit: usize| units.runs_of(unit).map(|run| sizes[run]).fold(f64::INFINITY, f64::min);
    let mut order: Vec<_> = (0..units.count()).map(|unit| (size(unit), unit)).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (smaller, larger) = order.split_at(order.len() / 2);
    let [smaller, larger] = [smaller, larger].map(|half| units.select(half.iter().map(|&(_, unit)| unit)));
    Some((smaller, larger))
}

fn run_trial(fitter: &Fitter, scored: &Units, splits: &[Vec<(Selection, Selection)>], outliers: &[usize]) -> Trial {
    let (input, settings) = (fitter.input, &fitter.settings);
    let predict_fold = |(fitted, held): &(Selection, Selection)| {
        let fit = fitter.fit(fitted);
        fitter.monitor.step();
        let error_only = fitter.error_only(&fit, fitted);
        [fitter.predict(&fit.values, held), fitter.predict(&error_only, held), Standings::new(input, fitted).rank(held)]
    };
    let predict_split = |folds: &Vec<(Selection, Selection)>| {
        let mut pooled = [(); 3].map(|()| vec![f64::NAN; input.runs.len()]);
        for (predicted, (_, held)) in folds.par_iter().map(predict_fold).collect::<Vec<_>>().into_iter().zip(folds) {
            for (pooled, predicted) in pooled.iter_mut().zip(predicted) {
                held.runs().zip(predicted).for_each(|(run, time)| pooled[run] = time);
            }
        }
        <(_, _, _)>::from(pooled)
    };
    let (predicted, error_only, standings): (Vec<_>, Vec<_>, Vec<_>) =
        splits.par_iter().map(predict_split).collect::<Vec<_>>().into_iter().collect();
    let priors = [input.model.predict(&input.priors(), &input.runs.frame)];
    let median_on = |splits: &[Vec<f64>], runs: &Selection| {
        let scores: Vec<_> = splits.iter().map(|split| score(&input.runs.times, split, runs, settings.tie)).collect();
        Scores::quantile(&scores, 0.5)
    };
    let median = |splits: &[Vec<f64>]| median_on(splits, &scored.runs);
    let (scores, inliers) = (median(&predicted), scored.runs.without(outliers));

    let against = |baseline: &[Vec<f64>]| differences(&input.runs, &scored.runs, &predicted, baseline);
    let mut differences = IndexMap::from([("priors".to_owned(), against(&priors))]);
    let mut best_single = None;
    if alternatives_recur(input, &standings[0], &scored.runs) {
        // Standings rank the runs, and are no times.
        best_single = Some(Scores { mape: None, median_error: None, ..median(&standings) });
        differences.entry("best_single".to_owned()).or_insert(against(&standings)).shift_remove("mape");
    }
    let far_runs = |split: &Vec<f64>| {
        let is_near = |run: &usize| (1.0 / FAR_FACTOR..=FAR_FACTOR).contains(&(split[*run] / input.runs.times[*run]));
        scored.runs.runs().filter(|run| !is_near(run)).count() as f64
    };
    let validated = Validated {
        scores,
        intervals: intervals(fitter, scored, &predicted, &scores),
        baselines: Baselines { priors: median(&priors), error_only: median(&error_only), best_single },
        differences,
        without_outliers: (1..scored.runs.len()).contains(&inliers.len()).then(|| median_on(&predicted, &inliers)),
        far_runs: stats::median(predicted.iter().map(far_runs)).map(|count| count.round() as usize),
        unit: scored.unit,
        runs: scored.runs.len(),
        splits: splits.len(),
        folds: splits[0].len(),
    };
    let folds = splits.iter().map(|folds| folds.iter().map(|(_, held)| held.runs().collect()).collect()).collect();
    Trial { validated, runs: scored.runs.clone(), predicted, folds }
}
