//! Adds a correction to the card of a formula.

use super::build::{new_chip_noise, noise, ranges};
use super::timed::timed_runs;
use super::{examples, wording};
use crate::card::correction::{Correction, FormulaAlone};
use crate::card::fields::{Card, CardVerdict};
use crate::correction::factor::reading;
use crate::judge::assessment::Assessment;
use crate::judge::corrected::Corrected;
use crate::judge::detail::{FindingDetail, SuspectRow};
use crate::judge::finding::FindingKind;
use crate::judge::information::least_noise;
use crate::judge::notes;
use crate::judge::support::Support;
use crate::judge::total_noise::TotalNoise;
use crate::judge::validate::Trials;
use crate::judge::winner_noise::WinnerNoise;
use crate::read::dataset::DataSet;
use crate::stats;

/// `card` is that of the formula. `widened` is `data` with the columns that the correction reads, which
/// are among the `settings`.
pub(super) fn add(
    card: &mut Card,
    data: &DataSet,
    widened: &DataSet,
    assessment: &Assessment,
    corrected: &Corrected,
    settings: &[String],
) {
    let Corrected { factor, influence, metrics, trials: trials @ Trials { held_out, extrapolated, .. } } = corrected;
    let (timed, model) = (timed_runs(widened, assessment.time_limit.as_ref()), reading(widened.model(), factor));
    let CardVerdict { grade, reasons } = card.judge();
    let mut formula = FormulaAlone {
        grade,
        reasons,
        metrics: std::mem::replace(&mut card.metrics, metrics.clone()),
        noise: 0.0,
        new_chip_noise: None,
        total_noise: None,
        winner_noise: Vec::new(),
    };
    if let Some((uncertainty, held_out)) = card.uncertainty.as_mut().zip(held_out.as_ref()) {
        let noise = noise(data, assessment, held_out).max(stats::Z95 * least_noise(assessment.spare));
        uncertainty.support = Support::new(&model, &widened.runs().frame, &held_out.scored);
        formula.noise = std::mem::replace(&mut uncertainty.noise, noise);
        formula.new_chip_noise =
            std::mem::replace(&mut uncertainty.new_chip_noise, new_chip_noise(data, assessment, trials));
        formula.total_noise =
            uncertainty.total_noise.replace(TotalNoise::of_trial(held_out, &model, widened.runs(), noise));
        formula.winner_noise =
            std::mem::replace(&mut uncertainty.winner_noise, WinnerNoise::of_trial(held_out, data.times()));
    }
    // Resampled fits vary the formula alone, so they would overstate how sure a corrected pick is.
    card.stability = None;
    card.ranges = ranges(&model, &timed.runs().frame);

    // Scores on the fit flatter a correction, so one that was not validated clears the formula of nothing.
    if let Some(held_out) = &held_out {
        let reads_further =
            model.columns.iter().zip(&widened.model().columns).any(|(ours, formula)| ours.priced && !formula.priced);
        let restated =
            |detail: &FindingDetail| restated(detail, card, assessment, &held_out.predicted[0], reads_further);
        let details: Vec<_> = assessment.findings.iter().filter_map(restated).collect();
        card.findings = wording::findings(data, details, &assessment.estimates, &assessment.hardware.figures);
    }

    let inputs = model.columns.iter().filter(|column| column.priced);
    card.format = card.format.max(factor.format());
    card.correction = Some(Correction {
        validated: held_out.is_some(),
        inputs: inputs.map(|column| column.name.clone()).collect(),
        examples: examples::of(&model, &timed.runs().frame, settings),
        influence: influence.clone(),
        noise_outside: extrapolated.as_ref().map_or(0.0, |trial| noise(data, assessment, trial)),
        formula,
        factor: factor.clone(),
    });
}

/// A finding about the formula, as it stands for the corrected card. `held_out` has that card's predictions, by run.
fn restated(
    detail: &FindingDetail,
    card: &Card,
    assessment: &Assessment,
    held_out: &[f64],
    reads_further: bool,
) -> Option<FindingDetail> {
    match detail {
        &FindingDetail::PoorFit { scores, .. } => {
            let lacks_fit = assessment.findings.iter().any(|other| FindingKind::of(other) == FindingKind::LackOfFit);
            let excuses_outliers = notes::are_bad_runs(card.runs.outliers, card.runs.timed(), lacks_fit);
            // One finding of a kind is enough to say that the formula misses.
            notes::poor_fit(&card.metrics, excuses_outliers)
                .or((!lacks_fit).then_some(FindingDetail::FormulaMisses { scores }))
        }
        // It goes or stays whole, so that the verdict and the finding have one count.
        FindingDetail::Outlier { rows, .. } => {
            let miss = |row: &SuspectRow, predicted: f64| libm::log(row.measured / predicted).abs();
            let is_explained = |row: &SuspectRow| miss(row, held_out[row.run]) < miss(row, row.expected) / 2.0;
            (!rows.iter().all(is_explained)).then(|| detail.clone())
        }
        FindingDetail::Indistinguishable { .. } if reads_further => None,
        other => Some(other.clone()),
    }
}
