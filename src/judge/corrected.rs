//! A correction, which a card keeps only if it helps on runs that it never saw.

use super::metrics::Metrics;
use super::validate::{Trial, Trials};
use crate::correction::factor::Factor;
use crate::learn::correct::influence::{Influence, Sampled};
use crate::learn::correct::new_chip::confine_to_known_chips;
use crate::learn::fit::search::Fit;
use crate::learn::learner::{Learner, Training};
use crate::runs::selection::Selection;
use crate::validation::score::score;

/// A correction that is kept.
pub(crate) struct Corrected {
    pub factor: Factor,
    pub influence: Influence,
    /// The scores of the formula times the factor.
    pub metrics: Metrics,
    pub trials: Trials,
}

/// Learns the correction of a fit to the `timed` runs, which have its further columns. `None` if it is not kept, or if they are too
/// few to learn from.
pub(crate) fn correct(
    learner: &Learner,
    Training { input, by_start }: &Training,
    fit: &Fit,
    timed: &Selection,
    (mut trials, helps): (Trials, bool),
    formula_on_new_chip: Option<&Trial>,
    start_may_have_seen: bool,
) -> Option<Corrected> {
    let (settings, model, runs) = (learner.settings, &input.model, &input.runs);
    let is_wanted = helps || settings.quick || settings.splits == 0;
    // No fold takes the correction of a card that may have seen these runs, so there it rests on that card's own validation.
    let is_proven = start_may_have_seen && learner.start.is_some_and(|start| start.is_validated);
    learner.monitor.stage("correcting", 1);
    let factor = (is_wanted || is_proven).then(|| learner.correction(input, &fit.values, timed, by_start)).flatten();
    let mut factor = factor.filter(|factor| is_wanted || factor.carried_weight > 0.0)?;
    // What it learns of these chips may not hold for the next, which is then priced by the formula alone.
    let is_harmful = |trial: &Trial| {
        let (ours, formula) = (trial.validated.scores, trial.validated.formula_scores());
        ours.mape > formula.mape && ours.regret >= formula.regret
    };
    if trials.new_chip.as_ref().is_some_and(is_harmful)
        && confine_to_known_chips(&mut factor, model.file.chip.as_deref())
    {
        trials.new_chip = formula_on_new_chip.cloned();
    }
    learner.monitor.step();
    let applied = factor.of_rows(model, &fit.values, &runs.frame, &Vec::from_iter(0..runs.len()));
    let formula = model.predict(&fit.values, &runs.frame);
    let predicted: Vec<_> = formula.iter().zip(applied).map(|(time, row)| time * row.factor).collect();
    let score_on = |selected: &Selection| score(&runs.times, &predicted, selected, settings.tie);
    Some(Corrected {
        metrics: trials.metrics(score_on(timed), score_on, timed, &fit.outliers),
        influence: Sampled::new(&factor, model, &fit.values, &runs.frame, &Vec::from_iter(timed.runs()))
            .influence(&factor),
        factor,
        trials,
    })
}
