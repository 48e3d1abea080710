//! Makes the card of a data set.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::{Card, Digests, Measured, Runs, Search, Uncertainty, check, format};
use crate::assess::{self, Assessment, Trial};
use crate::model::ColumnKind;
use crate::{DataSet, Progress, Result, Row, Settings, limits, stats};

/// A card, with the runs and predictions behind it that a report draws.
pub struct Calibration<'d> {
    /// The card.
    pub card: Card,
    /// The runs.
    pub data: &'d DataSet,
    pub(crate) assessment: Assessment,
}

/// Fits a data set, and assesses the fit.
pub fn fit<'d>(data: &'d DataSet, settings: &Settings, progress: &dyn Progress) -> Result<Calibration<'d>> {
    let assessment = assess::assess(data, settings, progress)?;
    let names = || data.coefficients.iter().map(|coefficient| coefficient.name.clone());
    let mut card = Card {
        format: format::FORMAT,
        name: data.name().to_owned(),
        coefficients: names().zip(assessment.estimates.clone()).collect(),
        matrix_rates: assessment.hardware.matrix_rates.clone(),
        streams: assessment.hardware.streams.clone(),
        peak_bytes_per_s: data.peak_column().map(|column| data.frame.values[column][0]),
        hardware: assessment.hardware.figures.clone(),
        runs: Runs { outliers: assessment.fit.outliers.len(), ..Runs::of(data) },
        metrics: assessment.metrics.clone(),
        findings: assessment.findings.clone(),
        search: Search {
            stop: assessment.fit.minimum.stop,
            loss: assessment.loss.min(f64::MAX),
            objective: Some(assessment.fit.minimum.value).filter(|value| value.is_finite()),
        },
        stability: assessment.stability.clone(),
        ranges: ranges(data),
        settings: settings.clone(),
        manifest: data.manifest.recorded(),
        shadowed: data.shadowed(),
        model: data.model.clone(),
        digests: Digests {
            model: data.model.digest(),
            settings: check::settings_digest(data, settings),
            card: String::new(),
        },
        uncertainty: assessment.resamples.as_ref().zip(assessment.held_out.as_ref()).map(|(resamples, held_out)| {
            // Seven digits are far finer than any interval, and halve the card.
            let short = |value: f64| format!("{value:.6e}").parse().unwrap_or(value);
            let draws = (0..data.coefficients.len())
                .map(|index| resamples.values.iter().map(|values| short(values[index])).collect());
            Uncertainty {
                noise: noise(data, held_out),
                resampled_runs: resamples.runs,
                resamples: names().zip(draws).collect(),
            }
        }),
    };
    card.digests.card = format::own_digest(&card.to_json());
    Ok(Calibration { card, data, assessment })
}

/// Fits a library type's rows and their times with the type's own model.
///
/// ```
/// use calibrate::{Demand, Settings};
///
/// // A memory that reads at 75% of its peak of 20 GB/s.
/// let command = |bytes: f64| Demand { weights: bytes, ..Demand::default() };
/// let runs: Vec<_> = (1..=20).map(|step| f64::from(step) * 1e6).map(|bytes| (command(bytes).at_peak(2e10), bytes / 1.5e10)).collect();
/// let card = calibrate::fit_runs("memory", &runs, &Settings::default())?;
/// assert!((card.streams.as_ref().unwrap().read.value - 0.75).abs() < 1e-4);
/// assert!((Demand::default().memory_s(&card, 3e9)? - 0.2).abs() < 1e-4);
/// # Ok::<(), calibrate::Error>(())
/// ```
pub fn fit_runs<R: Row>(name: &str, runs: &[(R, f64)], settings: &Settings) -> Result<Card> {
    Ok(fit(&DataSet::from_runs(name, runs)?, settings, &())?.card)
}

impl Calibration<'_> {
    /// The prediction for each run, in the order of [`DataSet::times`].
    pub fn predicted(&self) -> &[f64] {
        &self.assessment.predicted
    }
}

impl Runs {
    pub(super) fn of(data: &DataSet) -> Self {
        Self {
            read: data.rows_read(),
            used: data.len(),
            outliers: 0,
            groups: if data.model.group.is_empty() { 0 } else { data.group_count() },
            problems: data.problem_count(),
            dropped: data.dropped.0.iter().map(|(reason, (count, _))| (reason.words().0.to_owned(), *count)).collect(),
            digest: data.digest.clone(),
        }
    }
}

fn ranges(data: &DataSet) -> IndexMap<String, Measured> {
    let range = |(index, column): (usize, &crate::model::Column)| {
        let values = &data.frame.values[index];
        let measured = if column.has_levels() {
            let codes: std::collections::BTreeSet<_> = values.iter().map(|&code| code as usize).collect();
            // A set's words are judged by their coefficients, and free text has no range.
            (codes.len() <= limits::LEVELS && !matches!(column.kind, ColumnKind::AnyOf(_))).then_some(())?;
            Measured::Levels(
                codes
                    .into_iter()
                    .map(|code| String::from_utf8_lossy(&data.frame.levels[index][code]).into_owned())
                    .collect(),
            )
        } else {
            Measured::Range(
                values.iter().fold([f64::MAX, f64::MIN], |[least, most], &value| [least.min(value), most.max(value)]),
            )
        };
        Some((column.name.clone(), measured))
    };
    let priced = data.model.columns.par_iter().enumerate().filter(|(_, column)| column.priced);
    priced.filter_map(range).collect::<Vec<_>>().into_iter().collect()
}

/// The size of log error that a new run exceeds one time in twenty. It goes by single
/// measurements, since the median of repeats is steadier than a new run will be.
fn noise(data: &DataSet, held_out: &Trial) -> f64 {
    let errors = held_out.predicted.iter().enumerate().flat_map(|(split, predicted)| {
        held_out.runs.runs().map(move |run| {
            let repeats = data.repeats(run);
            libm::log(repeats[(run + split) % repeats.len()].time / predicted[run]).abs()
        })
    });
    let mut errors: Vec<_> = errors.filter(|error| error.is_finite()).collect();
    // Among n errors, a new one falls below the k-th with probability k / (n + 1).
    let runs = held_out.runs.len() as f64;
    stats::quantile(&mut errors, 0.95 * (runs + 1.0) / runs).unwrap_or(0.0)
}
