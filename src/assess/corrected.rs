//! Learns a correction, and keeps it only if it helps on runs that it never saw.

use rayon::prelude::*;

use super::score::{Scores, score};
use super::validate::{Fold, Metrics, Trial, Validated, pooled};
use crate::correct::carry::Carried;
use crate::correct::factor::Factor;
use crate::correct::influence::{Influence, Sampled};
use crate::correct::learn::{Subject, learn};
use crate::fit::fitter::Fitter;
use crate::fit::search::Fit;
use crate::fit::selection::Selection;
use crate::runs::fit_input::FitInput;

/// A gain counts if it is over a tenth of a point, which a printed score shows, and over this share of the score.
const VISIBLE: f64 = 0.001;
const NOTICEABLE_SHARE: f64 = 0.05;
/// A loss counts against it from a point.
const NOTICEABLE_LOSS: f64 = 0.01;

/// The runs with the further columns that a correction may read.
#[derive(Clone, Copy)]
pub(crate) struct Widened<'w> {
    pub input: &'w FitInput,
    /// Those columns, and whether each holds text.
    pub columns: &'w [(&'w str, bool)],
    /// The correction of the card that the fit started from.
    pub carried: Option<&'w Carried<'w>>,
}

/// A correction that is kept.
pub(crate) struct Corrected {
    pub factor: Factor,
    pub influence: Influence,
    /// The scores of the formula times the factor.
    pub metrics: Metrics,
    pub held_out: Option<Trial>,
    /// On the larger half of the problems.
    pub extrapolated: Option<Trial>,
}

/// What became of a correction.
pub(crate) enum Outcome {
    Kept(Box<Corrected>),
    /// With its held-out scores, unless there were too few runs to learn or validate it.
    Dropped(Option<Scores>),
}

/// `trials` are the formula's on held-out problems and on larger ones.
pub(super) fn correct(
    fitter: &Fitter,
    widened: Widened,
    fit: &Fit,
    timed: &Selection,
    trials: [Option<&Trial>; 2],
) -> Outcome {
    let (settings, runs) = (&fitter.settings, &widened.input.runs);
    let column = |(name, _): &(&str, bool)| widened.input.model.column(name);
    let further: Vec<_> = widened.columns.iter().filter_map(column).collect();
    let whole =
        Subject { model: &widened.input.model, coefficients: &fit.values, frame: &runs.frame, runs, further: &further };
    let fold_count = trials.iter().flatten().flat_map(|trial| &trial.splits).map(Vec::len).sum::<usize>();
    fitter.monitor.stage("correcting", fold_count + 1);

    let predict_fold = |fold: &Fold| {
        let redrafted = fold.draft.as_ref().map(|model| model.with_columns(widened.columns.iter().copied()));
        let subject = Subject { model: redrafted.as_ref().unwrap_or(whole.model), coefficients: &fold.values, ..whole };
        let factor = learn(&subject, &fold.fitted, widened.carried, settings.seed, fitter.monitor);
        fitter.monitor.step();
        let held: Vec<_> = fold.held.runs().collect();
        match factor {
            Some(factor) => {
                factor.of_rows(subject.model, &fold.values, &runs.frame, &held).iter().map(|row| row.factor).collect()
            }
            None => vec![1.0; held.len()],
        }
    };
    let corrected = |trial: &Trial| {
        let of_split = |(folds, formula): (&Vec<Fold>, &Vec<f64>)| {
            let factors = pooled(runs.len(), folds, folds.par_iter().map(predict_fold).collect());
            factors.iter().zip(formula).map(|(factor, time)| factor * time).collect()
        };
        trial.corrected(fitter, trial.splits.par_iter().zip(&trial.predicted).map(of_split).collect(), &fit.outliers)
    };
    let held_out = trials[0].map(corrected);
    let is_unvalidated_by_choice = settings.quick || settings.splits == 0;
    if !is_unvalidated_by_choice && !held_out.as_ref().is_some_and(|trial| helps(&trial.validated)) {
        return Outcome::Dropped(held_out.map(|trial| trial.validated.scores));
    }
    let (extrapolated, factor) = rayon::join(
        || trials[1].map(corrected),
        || learn(&whole, timed, widened.carried, settings.seed, fitter.monitor),
    );
    fitter.monitor.step();
    let Some(factor) = factor else { return Outcome::Dropped(None) };

    let applied = factor.of_rows(whole.model, &fit.values, &runs.frame, &(0..runs.len()).collect::<Vec<_>>());
    let formula = whole.model.predict(&fit.values, &runs.frame);
    let predicted: Vec<_> = formula.iter().zip(applied).map(|(time, row)| time * row.factor).collect();
    let score_on = |selected: &Selection| score(&runs.times, &predicted, selected, settings.tie);
    let metrics = Metrics {
        fit: score_on(timed),
        fit_without_outliers: (!fit.outliers.is_empty()).then(|| score_on(&timed.without(&fit.outliers))),
        held_out: held_out.as_ref().map(|trial| trial.validated.clone()),
        extrapolated: extrapolated.as_ref().map(|trial| trial.validated.clone()),
    };
    let sampled = Sampled::new(&factor, whole.model, &fit.values, &runs.frame, &timed.runs().collect::<Vec<_>>());
    Outcome::Kept(Box::new(Corrected {
        influence: sampled.influence(&factor),
        factor,
        metrics,
        held_out,
        extrapolated,
    }))
}

/// Whether it surely and noticeably lowers the error or the regret, and clearly raises neither.
fn helps(validated: &Validated) -> bool {
    let (ours, formula) = (validated.scores, validated.baselines.formula.unwrap_or_default());
    let contrast = |(name, ours, formula): (&str, Option<f64>, Option<f64>)| {
        let ([low, high], gain) = (*validated.differences.get("formula")?.get(name)?, formula? - ours?);
        Some((high < 0.0 && gain > VISIBLE.max(NOTICEABLE_SHARE * formula?), low > 0.0 && -gain > NOTICEABLE_LOSS))
    };
    let contrasts = [("mape", ours.mape, formula.mape), ("regret", ours.regret, formula.regret)].map(contrast);
    contrasts.iter().flatten().any(|&(is_won, _)| is_won) && !contrasts.iter().flatten().any(|&(_, is_lost)| is_lost)
}
