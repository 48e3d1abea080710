//! Makes the card of a data set.

use indexmap::IndexMap;

use super::timed::timed_runs;
use super::wording;
use crate::card::fields::{Card, CardVerdict, Chip, Digests, Measured, Runs, Search, TotalRuns, Uncertainty};
use crate::judge::assessment::Assessment;
use crate::judge::held_out_noise;
use crate::judge::information::least_noise;
use crate::judge::support::Support;
use crate::judge::total_noise::TotalNoise;
use crate::judge::validate::{Trial, Trials};
use crate::judge::winner_noise::WinnerNoise;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::parallel;
use crate::read::dataset::DataSet;
use crate::runs::chips::{by_chip, chip_name, data_sheet_columns};
use crate::runs::selection::Selection;
use crate::settings::Settings;
use crate::upgrade::FORMAT;
use crate::{digest, limits, stats};

/// The card of an assessed fit's formula, which has no verdict or digest yet.
pub(super) fn card(data: &DataSet, settings: &Settings, assessment: &Assessment) -> Card {
    let names = || data.input.coefficients.iter().map(|coefficient| coefficient.name.to_string());
    let card = Card {
        format: FORMAT,
        name: data.name().to_owned(),
        verdict: CardVerdict::default(),
        coefficients: names().zip(assessment.estimates.clone()).collect(),
        matrix_rates: assessment.hardware.matrix_rates.clone(),
        streams: assessment.hardware.streams.clone(),
        peak_bytes_per_s: data.model().bandwidth_peak_column().map(|column| data.runs().frame.values[column][0]),
        hardware: assessment.hardware.figures.clone(),
        runs: Runs {
            outliers: assessment.fit.outliers.len(),
            time_limit: assessment.time_limit.clone(),
            ..Runs::of(data)
        },
        chips: chips(data),
        metrics: assessment.metrics.clone(),
        observed: assessment.observed.clone(),
        findings: wording::findings(
            data,
            assessment.findings.clone(),
            &assessment.estimates,
            &assessment.hardware.figures,
        ),
        search: Search {
            stop: assessment.fit.minimum.stop,
            loss: assessment.loss.min(f64::MAX),
            objective: Some(assessment.fit.minimum.value).filter(|value| value.is_finite()),
            pair_scale: assessment.fit.pair_scale,
            method: Search::METHOD,
        },
        stability: assessment.stability.clone(),
        ranges: ranges(data.model(), &timed_runs(data, assessment.time_limit.as_ref()).runs().every_row()),
        settings: settings.clone(),
        manifest: data.manifest().recorded(),
        shadowed: data.shadowed(),
        drafted: data.outline.is_some(),
        unvaried: IndexMap::new(),
        model: data.model().clone(),
        digests: Digests {
            model: data.model().digest(),
            settings: settings_digest(data, settings),
            card: String::new(),
        },
        uncertainty: assessment.resamples.as_ref().zip(assessment.validation.formula.held_out.as_ref()).map(
            |(resamples, held_out)| {
                let draws = (0..data.input.coefficients.len())
                    .map(|index| resamples.values.iter().map(|values| stats::rounded(values[index])).collect());
                let noise = noise(data, assessment, held_out).max(stats::Z95 * least_noise(assessment.spare));
                Uncertainty {
                    noise,
                    new_chip_noise: new_chip_noise(data, assessment, &assessment.validation.formula),
                    total_noise: Some(TotalNoise::of_trial(held_out, data.model(), data.runs(), noise)),
                    winner_noise: WinnerNoise::of_trial(held_out, data.times()),
                    support: data
                        .outline
                        .as_ref()
                        .and_then(|_| Support::new(data.model(), &data.runs().frame, &held_out.scored)),
                    resampled_runs: resamples.runs,
                    resamples: names().zip(draws).collect(),
                }
            },
        ),
        examples: IndexMap::new(),
        correction: None,
        failures: None,
        from: None,
        kinds: IndexMap::new(),
        original: None,
    };
    Card { format: card.formula_format(), ..card }
}

impl Runs {
    pub(crate) fn of(data: &DataSet) -> Self {
        let (runs, totals) = (data.runs(), data.runs().totals.as_ref());
        let totals = totals.map(|totals| TotalRuns { runs: totals.names.len(), rows: totals.rows_read });
        let (summed, rows_summed) = totals.map_or((0, 0), |totals| (totals.runs, totals.rows));
        Self {
            read: runs.rows_timed() + runs.dropped.total() + rows_summed,
            totals,
            used: data.runs().len(),
            outliers: 0,
            time_limit: None,
            groups: if data.model().group.is_empty() { 0 } else { runs.group_count() - summed },
            problems: data.runs().problem_count(),
            dropped: data.runs().dropped.counts(),
            digest: data.runs().digest.clone(),
        }
    }
}

/// Covers only what differs from the defaults, so that a later release may add settings.
pub(crate) fn settings_digest(data: &DataSet, settings: &Settings) -> String {
    let [mut chosen, usual] =
        [settings, &Settings::default()].map(|settings| serde_json::to_value(settings).unwrap_or_default());
    chosen.as_object_mut().into_iter().for_each(|chosen| chosen.retain(|name, value| usual[name] != *value));
    digest::of(&(chosen, data.manifest().recorded()))
}

pub(super) fn ranges(model: &Model, frame: &Frame) -> IndexMap<String, Measured> {
    let range = |(index, column): (usize, &Column)| {
        let values = &frame.values[index];
        let measured = if column.has_levels() {
            let codes: std::collections::BTreeSet<_> = values.iter().map(|&code| code as usize).collect();
            // A set's words are judged by their coefficients, and free text has no range.
            if codes.len() > limits::LEVELS || matches!(column.kind, ColumnKind::AnyOf(_)) {
                return None;
            }
            Measured::Levels(
                codes
                    .into_iter()
                    .map(|code| String::from_utf8_lossy(&frame.levels[index][code]).into_owned())
                    .collect(),
            )
        } else {
            Measured::Range(
                values.iter().fold([f64::MAX, f64::MIN], |[least, most], &value| [least.min(value), most.max(value)]),
            )
        };
        Some((column.name.clone(), measured))
    };
    parallel::filter_map(model.columns.iter().enumerate().filter(|(_, column)| column.priced), range)
        .into_iter()
        .collect()
}

/// The log ratio that 95% of new rows are within.
pub(super) fn noise(data: &DataSet, assessment: &Assessment, trial: &Trial) -> f64 {
    held_out_noise::of_rows(data.model(), &assessment.fit.values, data.runs(), trial)
}

/// The same on a new chip, where whole chips were held out.
pub(super) fn new_chip_noise(data: &DataSet, assessment: &Assessment, trials: &Trials) -> Option<f64> {
    trials
        .new_chip
        .as_ref()
        .map(|trial| held_out_noise::on_new_chip(data.runs(), trial, noise(data, assessment, trial)))
}

fn chips(data: &DataSet) -> IndexMap<String, Chip> {
    let (model, runs) = (data.model(), data.runs());
    let columns = data_sheet_columns(model, runs);
    let chip = |(code, own): (usize, Selection)| {
        let figure = |&at: &usize| (model.columns[at].name.clone(), runs.frame.values[at][own.0[0].run as usize]);
        (chip_name(model, runs, code), Chip { runs: own.len(), data_sheet: columns.iter().map(figure).collect() })
    };
    model.chip.iter().flat_map(|_| by_chip(model, runs, &Selection::all(runs))).map(chip).collect()
}
