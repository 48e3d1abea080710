//! Scores on runs that the fit never saw: held-out problems, and larger ones.

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::best_single::{Standings, alternatives_recur};
use super::paired::differences;
use super::score::{Scores, score};
use super::score_intervals::intervals;
use super::units::{Unit, Units};
use crate::draft::outline::Outline;
use crate::error::Result;
use crate::fit::fitter::Fitter;
use crate::fit::selection::Selection;
use crate::model::definition::Model;
use crate::runs::fit_input::FitInput;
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
    /// For the baselines `priors`, `best_single` and `formula`, the 95% interval of this card's `regret` and `mape` less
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
    /// The formula alone, where the card has a correction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub formula: Option<Scores>,
}

impl Metrics {
    /// The held-out scores, or else those on the fit.
    pub fn main_scores(&self) -> Scores {
        self.held_out.as_ref().map_or(self.fit, |held| held.scores)
    }
}

impl Validated {
    /// The scores of the formula, without any correction.
    pub fn formula_scores(&self) -> Scores {
        self.baselines.formula.unwrap_or(self.scores)
    }

    /// Whether the ranking term lowered the regret or raised the pair accuracy, at no cost in
    /// regret beyond a tenth of a point; `None` where nothing was ranked.
    pub fn ranking_helped(&self) -> Option<bool> {
        const NOTICEABLE: f64 = 0.001;
        let (ours, other) = (self.formula_scores(), &self.baselines.error_only);
        let (saved, gained) = (other.regret? - ours.regret?, ours.pair_accuracy? - other.pair_accuracy?);
        let orders_better_at_no_cost = gained > NOTICEABLE && saved > -NOTICEABLE;
        Some(saved > NOTICEABLE || orders_better_at_no_cost)
    }
}

/// A validation, with what later stages draw from it.
pub(crate) struct Trial {
    pub validated: Validated,
    scored: Units,
    /// For each split, each run's prediction by a fit that did not see it; NaN for runs not scored.
    pub predicted: Vec<Vec<f64>>,
    /// The folds of each split.
    pub splits: Vec<Vec<Fold>>,
    rivals: Rivals,
}

/// One fit of a validation.
#[derive(Clone)]
pub(crate) struct Fold {
    pub fitted: Selection,
    pub held: Selection,
    /// Its own model, where the card's was drafted from the runs.
    pub draft: Option<Model>,
    /// Its coefficients.
    pub values: Vec<f64>,
}

/// The baselines' predictions, by split and then by run.
#[derive(Clone)]
struct Rivals {
    priors: Vec<Vec<f64>>,
    error_only: Vec<Vec<f64>>,
    standings: Vec<Vec<f64>>,
}

/// `outliers` are those of the fit to `all`, and affect only the scores that are given without them.
/// `outline` is that of a drafted model.
pub(super) fn validate(
    fitter: &Fitter,
    outline: Option<&Outline>,
    all: &Selection,
    outliers: &[usize],
) -> Result<(Option<Trial>, Option<Trial>)> {
    let (input, settings) = (fitter.input, &fitter.settings);
    let units = Units::new(&input.runs, all.sample(MOST_RUNS, settings.seed));
    let folds = FOLDS.min(units.count());
    if folds < 2 || settings.splits == 0 {
        return Ok((None, None));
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
        let mut trial = run_trial(fitter, outline, scored, &[vec![(smaller, larger)]], outliers)?;
        trial.validated.unit = units.unit;
        Ok(trial)
    };
    let (held_out, extrapolated): (_, Option<Result<_>>) =
        rayon::join(|| run_trial(fitter, outline, units.clone(), &splits, outliers), || halves.map(extrapolate));
    Ok((Some(held_out?), extrapolated.transpose()?))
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

/// A value for each of `count` runs, from those that each fold gives for the runs that it held out.
pub(super) fn pooled(count: usize, folds: &[Fold], by_fold: Vec<Vec<f64>>) -> Vec<f64> {
    let mut pooled = vec![f64::NAN; count];
    for (fold, values) in folds.iter().zip(by_fold) {
        fold.held.runs().zip(values).for_each(|(run, value)| pooled[run] = value);
    }
    pooled
}

/// Fits one fold. Also gives, for the runs that it held out, its predictions and those of its priors and of an
/// error-only fit. With an `outline`, it first drafts a formula of its own.
fn fit_fold(
    fitter: &Fitter,
    outline: Option<&Outline>,
    fitted: &Selection,
    held: &Selection,
) -> Result<(Fold, [Vec<f64>; 3])> {
    if let Some(outline) = outline {
        let runs = &fitter.input.runs;
        let model = outline.draft(&fitter.input.model, runs, &fitted.runs().collect::<Vec<_>>())?;
        let input = FitInput { coefficients: model.coefficients(&runs.frame.levels)?, model, runs: runs.clone() };
        let (fold, predicted) = fit_fold(&Fitter::new(&input, &fitter.settings, fitter.monitor)?, None, fitted, held)?;
        return Ok((Fold { draft: Some(input.model), ..fold }, predicted));
    }
    let fit = fitter.fit(fitted);
    fitter.monitor.step();
    let predicted = [&fit.values, &fitter.input.priors(), &fitter.error_only(&fit, fitted)]
        .map(|values| fitter.predict(values, held));
    Ok((Fold { fitted: fitted.clone(), held: held.clone(), draft: None, values: fit.values }, predicted))
}

fn run_trial(
    fitter: &Fitter,
    outline: Option<&Outline>,
    scored: Units,
    splits: &[Vec<(Selection, Selection)>],
    outliers: &[usize],
) -> Result<Trial> {
    let input = fitter.input;
    let fit_split = |folds: &Vec<(Selection, Selection)>| {
        let fits: Vec<_> = folds.par_iter().map(|(fitted, held)| fit_fold(fitter, outline, fitted, held)).collect();
        let (folds, by_fold): (Vec<_>, Vec<_>) = fits.into_iter().collect::<Result<_>>()?;
        let pool = |by_fold| pooled(input.runs.len(), &folds, by_fold);
        let [predicted, priors, error_only] =
            [0, 1, 2].map(|which| pool(by_fold.iter().map(|all| all[which].clone()).collect()));
        let standings =
            pool(folds.par_iter().map(|fold| Standings::new(input, &fold.fitted).rank(&fold.held)).collect());
        Ok((folds, predicted, priors, error_only, standings))
    };
    let (splits, predicted, mut priors, error_only, standings): (Vec<Vec<Fold>>, Vec<_>, Vec<_>, _, _) =
        splits.par_iter().map(fit_split).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
    if outline.is_none() {
        // They are the same in every split.
        priors.truncate(1);
    }
    let rivals = Rivals { priors, error_only, standings };
    let validated = rivals.compared_with(fitter, &scored, &predicted, splits[0].len(), outliers);
    Ok(Trial { validated, scored, predicted, splits, rivals })
}

impl Trial {
    /// The runs that were scored.
    pub fn runs(&self) -> &Selection {
        &self.scored.runs
    }

    /// The same trial with the predictions of a corrected formula, beside which this one is a baseline.
    pub(super) fn corrected(&self, fitter: &Fitter, predicted: Vec<Vec<f64>>, outliers: &[usize]) -> Self {
        let mut validated = self.rivals.compared_with(fitter, &self.scored, &predicted, self.validated.folds, outliers);
        (validated.unit, validated.baselines.formula) = (self.validated.unit, Some(self.validated.scores));
        // With too few problems to hold out whole, a correction is judged on other runs of the same ones.
        let gains = differences(&fitter.input.runs, self.runs(), validated.unit, &predicted, &self.predicted);
        validated.differences.insert("formula".to_owned(), gains);
        Self {
            validated,
            scored: self.scored.clone(),
            predicted,
            splits: self.splits.clone(),
            rivals: self.rivals.clone(),
        }
    }
}

impl Rivals {
    fn compared_with(
        &self,
        fitter: &Fitter,
        scored: &Units,
        predicted: &[Vec<f64>],
        folds: usize,
        outliers: &[usize],
    ) -> Validated {
        let (input, settings, Self { priors, error_only, standings }) = (fitter.input, &fitter.settings, self);
        let median_on = |splits: &[Vec<f64>], runs: &Selection| {
            let scores: Vec<_> =
                splits.iter().map(|split| score(&input.runs.times, split, runs, settings.tie)).collect();
            Scores::quantile(&scores, 0.5)
        };
        let median = |splits: &[Vec<f64>]| median_on(splits, &scored.runs);
        let (scores, inliers) = (median(predicted), scored.runs.without(outliers));

        let against =
            |baseline: &[Vec<f64>]| differences(&input.runs, &scored.runs, Unit::Problems, predicted, baseline);
        let mut differences = IndexMap::from([("priors".to_owned(), against(priors))]);
        let mut best_single = None;
        if alternatives_recur(input, &standings[0], &scored.runs) {
            // Standings rank the runs, and are no times.
            best_single = Some(Scores { mape: None, median_error: None, ..median(standings) });
            differences.entry("best_single".to_owned()).or_insert(against(standings)).shift_remove("mape");
        }
        let far_runs = |split: &Vec<f64>| {
            let is_near =
                |run: &usize| (1.0 / FAR_FACTOR..=FAR_FACTOR).contains(&(split[*run] / input.runs.times[*run]));
            scored.runs.runs().filter(|run| !is_near(run)).count() as f64
        };
        Validated {
            scores,
            intervals: intervals(fitter, scored, predicted, &scores),
            baselines: Baselines { priors: median(priors), error_only: median(error_only), best_single, formula: None },
            differences,
            without_outliers: (1..scored.runs.len()).contains(&inliers.len()).then(|| median_on(predicted, &inliers)),
            far_runs: stats::median(predicted.iter().map(far_runs)).map(|count| count.round() as usize),
            unit: scored.unit,
            runs: scored.runs.len(),
            splits: predicted.len(),
            folds,
        }
    }
}
