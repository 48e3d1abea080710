//! Scores the learner on runs that it never saw: held-out problems, larger ones, and whole chips.

use indexmap::IndexMap;

use super::against_default::{Cases, TimedDefault, with_defaults};
use super::best_single::{MeanSlowdowns, alternatives_recur};
use super::metrics::{Baselines, Metrics, Validated};
use super::score_intervals::intervals;
use crate::error::Result;
use crate::learn::fit::solver::Stop;
use crate::learn::learner::{Learned, Learner, Training};
use crate::model::column::ColumnKind;
use crate::runs::chips::{by_chip, chip_name, sample_of_every_chip};
use crate::runs::fit_input::FitInput;
use crate::runs::selection::Selection;
use crate::stats;
use crate::validation::comparison::Comparison;
use crate::validation::cross_validation::{Fold, Subset, cross_validate};
use crate::validation::score::{Scores, relative_error, score};
use crate::validation::units::{Unit, Units};

pub(crate) const FOLDS: usize = 6;
/// Splits are added until they have held out this many runs in all. Few runs need many splits.
const RUNS_TO_HOLD_OUT: usize = 5000;

/// With fewer chips, a fit to the rest sees no spread between them. Beyond the most, several are held out at once.
const LEAST_CHIPS: usize = 3;
const MOST_CHIP_FOLDS: usize = 16;

/// Validation of a larger data set works on a sample of this many runs.
const MOST_RUNS: usize = 50_000;
/// A prediction that is off by more than this factor is far off, however well or badly the rest fit.
const FAR_FACTOR: f64 = 2.0;

type Calls<'c> = dyn Fn(&[&[f64]]) -> Vec<Option<Vec<f64>>> + Sync + 'c;

/// The user's own code, where the model only stands in for it.
pub(crate) struct RealCode<'c> {
    /// The best values that it was called with, which are the card's, and why the search stopped there.
    pub values: &'c [f64],
    pub stop: Stop,
    /// Every run's time at each set of values; `None` where the call fails.
    pub times: &'c Calls<'c>,
    /// The calls that validation should keep within.
    pub spare_calls: usize,
}

/// One predictor's validation.
#[derive(Clone)]
pub(crate) struct Trial {
    pub validated: Validated,
    pub scored: Units,
    /// For each split, each run's prediction by a fit that did not see it; NaN for runs not scored.
    pub predicted: Vec<Vec<f64>>,
    /// For each split, the runs that each fold held out.
    pub folds: Vec<Vec<Vec<usize>>>,
}

/// A predictor's trials, where there are runs enough for them.
#[derive(Default)]
pub(crate) struct Trials {
    pub held_out: Option<Trial>,
    /// On the larger half of the problems.
    pub extrapolated: Option<Trial>,
    /// On each chip, from the others.
    pub new_chip: Option<Trial>,
}

/// The trials of the formula, and of the formula with its correction if the learner makes one.
#[derive(Default)]
pub(crate) struct Validation {
    pub formula: Trials,
    pub corrected: Trials,
    /// Whether the correction is better on the held-out problems.
    pub correction_helps: bool,
}

/// `input` has the runs of `all` with the model's own columns, of which those that are `timed` count. The `outliers` affect
/// only the scores that are given without them. `defaults` is by group, or empty.
pub(super) fn validate(
    learner: &Learner,
    all: &Training,
    input: &FitInput,
    timed: &Selection,
    outliers: &[usize],
    defaults: &[Option<TimedDefault>],
    code: Option<&RealCode>,
) -> Result<Validation> {
    let settings = learner.settings;
    if settings.quick || settings.splits == 0 {
        return Ok(Validation::default());
    }
    let sample = with_defaults(sample_of(timed, input, settings.seed), timed, defaults);
    let units = Units::to_hold_out(&input.model, &input.runs, sample);
    // With one unit in each fold, every split is the same.
    let splits = match units.count() {
        ..2 => return Ok(Validation::default()),
        2..=FOLDS => 1,

        _ => (RUNS_TO_HOLD_OUT / units.runs.row_count(&input.runs)).clamp(1, settings.splits),
    };
    // A fold may take two calls, for its fits with and without ranking. One split's worth is kept for the rest.
    let splits = code.map_or(splits, |code| (code.spare_calls / (2 * FOLDS)).saturating_sub(1).clamp(1, splits));
    let splits: Vec<_> =
        (0..splits).map(|split| units.folds(FOLDS, &mut stats::rng(settings.seed, "split", split))).collect();
    let larger = (units.unit == Unit::Problems).then(|| larger_half(&all.input, &units, learner.outline.is_some()));
    let chips = input.model.chip.map(|column| Units::of_chips(&input.runs.frame.values[column], units.runs.clone()));
    let chips = chips.filter(|chips| chips.count() >= LEAST_CHIPS && code.is_none());
    let chip_folds =
        chips.as_ref().map(|chips| chips.folds(MOST_CHIP_FOLDS, &mut stats::rng(settings.seed, "chips", 0)));
    learner
        .monitor
        .stage("validating", splits.concat().len() + larger.iter().len() + chip_folds.iter().flatten().count());

    let judge = Judge { learner, all, input, outliers, defaults, code };
    let extrapolate = |fold: Fold| {
        judge.trials(
            Units::to_hold_out(&input.model, &input.runs, units.runs.only(&fold.held)),
            &[vec![fold]],
            units.unit,
        )
    };
    let (hold_out, extrapolate) = (|| judge.trials(units.clone(), &splits, units.unit), || larger.map(extrapolate));
    let on_new_chips = || chips.zip(chip_folds).map(|(chips, folds)| judge.trials(chips, &[folds], Unit::Chips));
    // Only the user says how many calls of their code may run at once.
    let ((held_out, extrapolated), new_chip) = match code {
        Some(_) => ((hold_out(), extrapolate()), None),
        None => rayon::join(|| rayon::join(hold_out, extrapolate), on_new_chips),
    };
    let (formula_new_chip, corrected_new_chip) = new_chip.transpose()?.unzip();
    let ((formula, corrected), extrapolated) = (held_out?, extrapolated.transpose()?);
    let (formula_larger, corrected_larger) = extrapolated.unzip();
    Ok(Validation {
        formula: Trials { held_out: Some(formula), extrapolated: formula_larger, new_chip: formula_new_chip },
        correction_helps: corrected.as_ref().is_some_and(|(_, against_formula)| against_formula.is_better()),
        corrected: Trials {
            held_out: corrected.map(|(trial, _)| trial),
            extrapolated: corrected_larger.flatten().map(|(trial, _)| trial),
            new_chip: corrected_new_chip.flatten().map(|(trial, _)| trial),
        },
    })
}

/// The runs that validation works on.
fn sample_of(timed: &Selection, FitInput { model, runs: all, .. }: &FitInput, seed: u64) -> Selection {
    sample_of_every_chip(model, all, timed, MOST_RUNS, |runs, most| match all.totals {
        Some(_) => runs.sample_of_every_class(most, seed, all),
        None => runs.sample(most, seed),
    })
}

/// Holds out the larger half of the problems. They are not ordered by their times, which would put the unlucky ones there. The
/// model's `size` orders them, or else its priors' prediction or, for a draft, the product of the columns.
fn larger_half(input: &FitInput, units: &Units, is_draft: bool) -> Fold {
    let (model, frame) = (&input.model, &input.runs.frame);
    let sizes = if is_draft {
        let is_size = |column: &usize| model.columns[*column].kind == ColumnKind::Number;
        let keys: Vec<_> = model.group.iter().copied().filter(is_size).collect();
        let columns = if keys.is_empty() { (0..model.columns.len()).filter(is_size).collect() } else { keys };
        (0..frame.rows).map(|run| columns.iter().map(|&column| libm::asinh(frame.values[column][run])).sum()).collect()
    } else {
        input.at_priors(&model.size.as_ref().unwrap_or(&model.predict).expr)
    };
    let size = |unit: usize| units.runs_of(unit).map(|run| sizes[run]).fold(f64::INFINITY, f64::min);
    units.holding_out(stats::ascending(&Vec::from_iter((0..units.count()).map(size))).split_off(units.count() / 2))
}

struct Judge<'j> {
    learner: &'j Learner<'j>,
    all: &'j Training,
    input: &'j FitInput,
    outliers: &'j [usize],
    defaults: &'j [Option<TimedDefault>],
    code: Option<&'j RealCode<'j>>,
}

impl Judge<'_> {
    /// The formula's trial, and the correction's with its comparison to the formula. `unit` is what was held out whole.
    fn trials(&self, scored: Units, splits: &[Vec<Fold>], unit: Unit) -> Result<(Trial, Option<(Trial, Comparison)>)> {
        let (runs, settings, wide) = (&self.input.runs, self.learner.settings, &*self.all.input);
        let learned = cross_validate(self.all, splits, |training| {
            Ok((self.learner.learn(&training)?, MeanSlowdowns::new(&training.input)))
        })?;
        let folds = learned.splits.iter().flatten().map(|(_, (fold, _))| fold);
        let called = Vec::from_iter(folds.flat_map(|fold| [&fold.priors[..], &fold.error_only, &fold.values]));
        let real = self.code.map(|code| (code.times)(&called)).unwrap_or_default();
        let formula_at = |values: fn(&Learned) -> &[f64]| {
            learned.predictions(runs.len(), |(fold, _), held| {
                match called.iter().zip(&real).find(|(called, _)| **called == values(fold)) {
                    Some((_, Some(times))) => held.iter().map(|&run| times[run]).collect(),
                    _ => fold.formula(values(fold), &wide.runs, held),
                }
            })
        };
        let (priors, error_only) = (formula_at(|fold| &fold.priors), formula_at(|fold| &fold.error_only));
        let best_single = learned.predictions(runs.len(), |(_, slowdowns), held| slowdowns.rank(wide, held));
        let best_single = alternatives_recur(wide, &best_single[0], &scored.runs).then_some(best_single);

        let median_on = |splits: &[Vec<f64>], selected: &Selection| {
            Scores::quantile(
                &Vec::from_iter(splits.iter().map(|split| score(&runs.times, split, selected, settings.tie))),
                0.5,
            )
        };
        let (chips, inliers) = (by_chip(&self.input.model, runs, &scored.runs), scored.runs.without(self.outliers));
        let median = |splits: &[Vec<f64>]| {
            let mut scores = median_on(splits, &scored.runs);
            if unit != Unit::Chips {
                return scores;
            }
            // Each chip is one trial, however many runs it has.
            let each: Vec<_> = chips.values().map(|own| median_on(splits, own)).collect();
            let mean = |score: fn(&Scores) -> Option<f64>| stats::mean(each.iter().filter_map(score));
            (scores.regret, scores.mape) = (mean(|own| own.regret), mean(|own| own.mape));
            scores
        };
        let baselines = Baselines {
            priors: median(&priors),
            error_only: median(&error_only),
            best_single: best_single.as_deref().map(|ranks| median(ranks).of_ranking_alone()),
            default: None,
            formula: None,
        };
        let compare =
            |ours: &[Vec<f64>], theirs: &[Vec<f64>]| Comparison::new(runs, &scored, [ours, theirs], relative_error);
        let far_runs = |split: &Vec<f64>| {
            let is_near = |run: &usize| (1.0 / FAR_FACTOR..=FAR_FACTOR).contains(&(split[*run] / runs.times[*run]));
            scored.runs.runs().filter(|run| !is_near(run)).count() as f64
        };
        let trial = |predicted: Vec<Vec<f64>>| {
            let mut differences = IndexMap::from([("priors".to_owned(), by_name(compare(&predicted, &priors)))]);
            let against_best =
                best_single.as_ref().map(|ranks| Comparison { error: None, ..compare(&predicted, ranks) });
            differences.extend(against_best.map(|comparison| ("best_single".to_owned(), by_name(comparison))));
            let cases = Cases::new(&runs.times, self.defaults, &scored, &predicted);
            let against_default = cases.as_ref().map(|cases| Comparison { regret: cases.regret(), error: None });
            differences.extend(against_default.map(|comparison| ("default".to_owned(), by_name(comparison))));
            let scores = median(&predicted);
            let validated = Validated {
                scores,
                intervals: match unit {
                    // A few chips are too few to resample.
                    Unit::Chips => IndexMap::new(),
                    _ => intervals(&runs.times, &scored, &predicted, &scores, settings, self.learner.monitor),
                },
                baselines: Baselines { default: cases.as_ref().map(Cases::baseline), ..baselines },
                differences,
                against_default: cases.map(|cases| cases.summary(self.input, &scored, settings)),
                without_outliers: (1..scored.runs.len())
                    .contains(&inliers.len())
                    .then(|| median_on(&predicted, &inliers)),
                totals: Some(scored.runs.filter(|member| runs.is_total(member.run as usize)))
                    .filter(|totals| (1..scored.runs.len()).contains(&totals.len()))
                    .map(|totals| median_on(&predicted, &totals)),
                chips: chips
                    .iter()
                    .map(|(&chip, own)| (chip_name(&self.input.model, runs, chip), median_on(&predicted, own)))
                    .collect(),
                far_runs: stats::median(predicted.iter().map(far_runs)).map(|count| count.round() as usize),
                unit,
                runs: scored.runs.len(),
                splits: splits.len(),
                folds: splits[0].len(),
            };
            let folds = splits.iter().map(|folds| folds.iter().map(|fold| fold.held.clone()).collect()).collect();
            Trial { validated, scored: scored.clone(), predicted, folds }
        };

        let formula = trial(formula_at(|fold| &fold.values));
        let corrected = settings.correct.then(|| {
            let mut corrected =
                trial(learned.predictions(runs.len(), |(fold, _), held| fold.corrected(&wide.runs.frame, held)));
            let comparison = compare(&corrected.predicted, &formula.predicted);
            corrected.validated.baselines.formula = Some(formula.validated.scores);
            corrected.validated.differences.insert("formula".to_owned(), by_name(comparison));
            (corrected, comparison)
        });
        Ok((formula, corrected))
    }
}

/// A comparison's intervals, as a card stores them.
fn by_name(Comparison { regret, error }: Comparison) -> IndexMap<String, [f64; 2]> {
    let named = [("regret", regret), ("mape", error)].into_iter();
    named.filter_map(|(name, difference)| Some((name.to_owned(), difference?.interval?))).collect()
}

impl Trials {
    /// A card's metrics, given its scores on the `timed` runs, and a way to score others.
    pub fn metrics(
        &self,
        fit: Scores,
        score_on: impl Fn(&Selection) -> Scores,
        timed: &Selection,
        outliers: &[usize],
    ) -> Metrics {
        let validated = |trial: &Option<Trial>| trial.as_ref().map(|trial| trial.validated.clone());
        Metrics {
            fit,
            fit_without_outliers: (!outliers.is_empty()).then(|| score_on(&timed.without(outliers))),
            held_out: validated(&self.held_out),
            new_chip: validated(&self.new_chip),
            extrapolated: validated(&self.extrapolated),
        }
    }
}
