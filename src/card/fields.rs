//! The fields of a card.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::correction::{Correction, Examples};
use crate::correction::factor::reading;
use crate::error::Result;
use crate::failures::rules::Failures;
use crate::gate::Grade;
use crate::judge::counters::Observed;
use crate::judge::estimate::Estimate;
use crate::judge::finding::Finding;
use crate::judge::hardware::Figure;
use crate::judge::metrics::Metrics;
use crate::judge::stability::Stability;
use crate::judge::support::Support;
use crate::judge::time_limit::TimeLimit;
use crate::judge::total_noise::TotalNoise;
use crate::judge::winner_noise::WinnerNoise;
use crate::learn::fit::loss::may_rank;
use crate::learn::fit::solver::Stop;
use crate::model::coefficient_name::CoefficientName;
use crate::model::definition::Model;
use crate::quantities::hardware::{MatrixRate, Streams};
use crate::read::manifest::Manifest;
use crate::settings::Settings;
use crate::text::{counted, excerpt, figure};
use crate::upgrade::{FORMAT, NEWEST_FORMAT};

/// A fitted model, with the figures that say how far to trust it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Card {
    /// The version of this format, from 1 to 3. A release refuses a format that it does not know.
    ///
    /// It is 2 with a correction. It is 3 with several kinds of runs, with chips or totals, or with a correction that
    /// has deeper trees or alignments.
    pub format: u32,
    /// The data set's name.
    pub name: String,
    /// The `grade`, and the `reasons` for it.
    ///
    /// An older card is given a verdict when it is read.
    #[serde(default)]
    pub verdict: CardVerdict,
    /// Every coefficient, by name.
    pub coefficients: IndexMap<String, Estimate>,
    /// The matrix rate for each fidelity or type, with its provenance.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub matrix_rates: IndexMap<String, MatrixRate>,
    /// The shares of the peak bandwidth that `read`, `rewrite` and `append` get.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub streams: Option<Streams>,
    /// The peak that the streams are shares of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_bytes_per_s: Option<f64>,
    /// For each rate and share: its fitted value, its interval, and any `doubts` that leave it undetermined.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub hardware: IndexMap<String, Figure>,
    /// How many rows were `read`, `used` after repeats merged, and `dropped` for each reason.
    pub runs: Runs,
    /// With `--chip`, each chip and its data sheet.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty", serialize_with = "crate::layout::a_line_each")]
    pub chips: IndexMap<String, Chip>,
    /// How well the model ranks and times the runs.
    pub metrics: Metrics,
    /// The counters that the fit used, and their errors.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub observed: IndexMap<String, Observed>,
    /// What the audit found, each with its `kind`, `headline`, `remedy` and whole `message`.
    pub findings: Vec<Finding>,
    /// Why the search stopped, its final loss, and the version of the fitting `method`.
    pub search: Search,
    /// For each group, the share of bootstrap fits that pick the card's winner. It is null with a correction.
    pub stability: Option<Stability>,
    /// The measured range of each column.
    pub ranges: IndexMap<String, Measured>,
    /// The settings that had one value in every run.
    ///
    /// Only a draft or a correction looks for them.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub unvaried: IndexMap<String, String>,
    /// The fitting flags.
    pub settings: Settings,
    /// The filter, mappings, keys and fixed values that the runs were read with.
    pub manifest: Manifest,
    /// The mapped columns that the tables also had, which `predict` must map again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) shadowed: Vec<String>,
    /// The model's name and file.
    #[serde(with = "crate::model::stored")]
    #[cfg_attr(feature = "schema", schemars(with = "crate::model::stored::Stored"))]
    pub model: Model,
    /// Whether the model's formula was drafted from the runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drafted: bool,
    /// The hashes that `fit --check` compares.
    pub digests: Digests,
    /// The bootstrap fits and held-out errors behind prediction intervals.
    pub uncertainty: Option<Uncertainty>,
    /// The inputs of a few runs, on which `diff` compares predictions.
    ///
    /// A correction holds them instead, and older cards lack them.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty", serialize_with = "crate::layout::a_line_each")]
    pub(crate) examples: Examples,
    /// A learned factor on the formula's time. The scores, intervals and verdict then include it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correction: Option<Correction>,
    /// What the failed runs show about which rows can run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failures: Option<Failures>,
    /// The card that the fit started from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<StartedFrom>,
    /// With `--joint`, each kind of runs. The card's own model, runs, scores and ranges are the first kind's.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub kinds: IndexMap<String, Kind>,
    #[serde(skip)]
    pub(crate) original: Option<Original>,
}

/// What a joint card holds for one kind of runs. Each field is that of a card of these runs alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Kind {
    /// Whether to accept the card for these runs, and why.
    pub verdict: CardVerdict,
    /// Each coefficient of its model, and the name that it has in the card.
    pub coefficients: IndexMap<String, String>,
    /// What was read.
    pub runs: Runs,
    /// How well the card ranks and times these runs.
    pub metrics: Metrics,
    /// The further measured columns that the fit used, such as busy counters.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub observed: IndexMap<String, Observed>,
    /// What a reader should know of them.
    pub findings: Vec<Finding>,
    /// How often resampled fits pick the same winners.
    pub stability: Option<Stability>,
    /// The values that each priced column took.
    pub ranges: IndexMap<String, Measured>,
    /// The other settings that had one value in every run.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub unvaried: IndexMap<String, String>,
    /// The filter, mappings, keys and fixed values that they were read with.
    pub manifest: Manifest,
    /// The mapped columns that the tables also had.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) shadowed: Vec<String>,
    /// The model's name and file.
    #[serde(with = "crate::model::stored")]
    #[cfg_attr(feature = "schema", schemars(with = "crate::model::stored::Stored"))]
    pub model: Model,
    /// The digest of the settings and the manifest.
    pub settings_digest: String,
    /// What the intervals of predictions come from. The resampled fits are the card's.
    pub uncertainty: Option<Uncertainty>,
    /// The inputs of a few of the runs.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty", serialize_with = "crate::layout::a_line_each")]
    pub(crate) examples: Examples,
    /// A learned factor on the formula's time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub correction: Option<Correction>,
    /// What the runs that failed show, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failures: Option<Failures>,
    /// The card that its fit started from, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<StartedFrom>,
}

/// One chip of a family.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Chip {
    /// Its distinct runs.
    pub runs: usize,
    /// Its value in each of the formula's columns that differ only from chip to chip.
    pub data_sheet: IndexMap<String, f64>,
}

/// Another chip's or build's card, and what a fit took from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StartedFrom {
    /// Its name.
    pub name: String,
    /// Its digest.
    pub digest: String,
    /// The coefficients whose values became priors. There are none if it shares none, or if the runs contradict them.
    #[serde(serialize_with = "crate::layout::on_one_line")]
    pub priors: Vec<String>,
    /// The weight of its correction within this card's, from 0 to 1.
    pub correction: f64,
    /// Whether it may have seen these runs, so that the held-out scores are those of a fit without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_have_seen: bool,
}

impl StartedFrom {
    /// What was taken, in words.
    pub fn description(&self) -> String {
        let taken = match (self.priors.len(), self.correction > 0.0) {
            (0, false) => {
                "took no constant: it shares none with this model, or reads a column that is not used here, or the runs contradict it".to_owned()
            }
            (count, false) => format!("took {} as priors", counted(count, "constant")),
            (count, true) => {
                format!(
                    "took {} as priors, and its correction at a weight of {:.2}",
                    counted(count, "constant"),
                    self.correction
                )
            }
        };
        format!("started from `{}` ({}): {taken}", excerpt(self.name.as_bytes()), self.digest)
    }
}

/// A card as it was read or made, which shows whether it has been edited.
#[derive(Clone, Debug)]
pub(crate) struct Original {
    /// The digest that its content had, whatever digest it stated.
    pub digest: String,
    /// Its coefficients' values.
    pub values: Vec<f64>,
}

/// Whether to accept a card, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "serve", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CardVerdict {
    /// The worst grade that any reason calls for.
    pub grade: Grade,
    /// Sentences, with those that decide the grade first.
    pub reasons: Vec<String>,
}

/// What became of the rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Runs {
    /// Rows read; a row that holds several runs counts once for each.
    pub read: usize,
    /// Distinct runs, after repeats merge.
    pub used: usize,
    /// Of those, the outliers, which are scored and not fitted.
    pub outliers: usize,
    /// The limit at which others were stopped, if any were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<TimeLimit>,
    /// Those that are totals, if any are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<TotalRuns>,
    /// Groups of alternatives; 0 for a model that ranks nothing.
    pub groups: usize,
    /// Problems.
    pub problems: usize,
    /// Rows dropped, by reason.
    pub dropped: BTreeMap<String, usize>,
    /// A digest of the runs, in any order and format.
    pub digest: String,
}

/// The runs that are the sums of several rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TotalRuns {
    /// How many there are.
    pub runs: usize,
    /// The rows that they sum.
    pub rows: usize,
}

impl Runs {
    /// The distinct runs that have a time: all but those stopped at a limit.
    pub fn timed(&self) -> usize {
        self.used.saturating_sub(self.time_limit.as_ref().map_or(0, |limit| limit.runs))
    }
}

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Search {
    /// Why it stopped.
    pub stop: Stop,
    /// The error and ranking loss there.
    pub loss: f64,
    /// What was minimised: that loss as a log-likelihood with the prior penalty, in units of χ².
    pub objective: Option<f64>,
    /// The scale that was chosen for the ranking term, as a log ratio; null where the fit has no such term.
    pub pair_scale: Option<f64>,
    /// The version of the fitting method. It rises when a release would fit the same runs differently.
    pub method: u32,
}

impl Search {
    /// The version of the method that this release fits with.
    pub const METHOD: u32 = 9;
}

/// The values of one column that were measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
#[non_exhaustive]
pub enum Measured {
    /// The least and greatest of a quantity.
    Range(#[serde(serialize_with = "crate::layout::on_one_line")] [f64; 2]),
    /// The values of a text column.
    Levels(#[serde(serialize_with = "crate::layout::on_one_line")] Vec<String>),
}

/// Digests of what a card was made from, beside that of the runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Digests {
    /// Of the model file, whatever its comments and layout, and before any factors by chip were added.
    pub model: String,
    /// Of the settings and the manifest.
    pub settings: String,
    /// Of all the rest of the card.
    pub card: String,
}

/// The resampled fits, and the error that is left even with the right coefficients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Uncertainty {
    /// The log ratio that 95% of held-out runs are within.
    pub noise: f64,
    /// The same on a chip that no run was made on, where whole chips were held out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_chip_noise: Option<f64>,
    /// The error of each term in a total. Older cards lack it, and their terms' errors all move together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total_noise: Option<TotalNoise>,
    /// The error that decides which row of a group is the fastest, as a mixture. Older cards lack it.
    #[serde(default, skip_serializing_if = "Vec::is_empty", serialize_with = "crate::layout::on_one_line")]
    pub winner_noise: Vec<WinnerNoise>,
    /// Where the runs were, for a draft or a correction, which say little of rows far from them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) support: Option<Support>,
    /// About how many runs each resample drew. Where that is not all, the spread was scaled to all.
    pub resampled_runs: usize,
    /// Each coefficient's value in every resampled fit.
    #[serde(serialize_with = "crate::layout::a_line_each")]
    pub resamples: IndexMap<String, Vec<f64>>,
}

impl Card {
    /// Whether it was fitted by an older method than this release's, so that a refit may do better.
    pub fn has_older_method(&self) -> bool {
        self.search.method < Search::METHOD
    }

    /// Whether it has a `poor_fit` or `lack_of_fit` finding. Its intervals are then those of the model's best
    /// compromise, and need not hold the hardware's constants.
    pub fn model_misses(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind.means_model_misses())
    }

    /// The format that it needs, were it without a correction and of one kind of runs.
    pub(crate) fn formula_format(&self) -> u32 {
        if self.chips.is_empty() && self.runs.totals.is_none() { FORMAT } else { NEWEST_FORMAT }
    }

    /// The inputs of a few of its runs; none for an older card.
    pub(crate) fn examples(&self) -> &Examples {
        self.correction.as_ref().map_or(&self.examples, |correction| &correction.examples)
    }

    /// Whether a run with this time was stopped at the limit that the card's own runs show.
    pub(crate) fn is_stopped(&self, time: f64) -> bool {
        self.runs.time_limit.as_ref().is_some_and(|limit| limit.stopped(time))
    }

    /// What was chosen for the ranking term, in words; `None` where there was no choice.
    pub fn ranking_choice(&self) -> Option<String> {
        let had_choice = may_rank(&self.settings) && self.metrics.fit.pair_accuracy.is_some();
        had_choice.then(|| match self.search.pair_scale {
            Some(scale) => format!("used at a pair scale of {scale}, since it puts clearly more pairs in order"),
            None => "left out, since it gains too little in ranking for what it costs in error".to_owned(),
        })
    }

    /// A drafted formula's constant, and each term's coefficient with the rest of its text, such as `* m / k`.
    pub(crate) fn draft(&self) -> Option<(&Estimate, Vec<(f64, &str)>)> {
        let constant = self.coefficients.values().next().filter(|_| self.drafted)?;
        let terms = self.model.file.terms.values().map(|source| {
            let (coefficient, factors) = source.split_once(' ')?;
            Some((self.coefficients.get(coefficient)?.value, factors))
        });
        Some((constant, terms.collect::<Option<_>>()?))
    }

    /// A drafted formula on one line, with the fitted values in it.
    pub fn drafted_formula(&self) -> Option<String> {
        let (constant, terms) = self.draft()?;
        let terms: String = terms.iter().map(|&(value, factors)| format!(" + {} {factors}", figure(value))).collect();
        Some(format!("{} = {}{terms}", self.model.measured(), figure(constant.value)))
    }

    /// The model with the manifest's keys, and with the columns that the correction reads.
    pub(crate) fn keyed_model(&self) -> Result<Model> {
        Ok(self.reading_model(&self.manifest.apply_keys(&self.model)?))
    }

    /// The card's `model`, with any keys, and with the columns that the correction reads.
    pub(crate) fn reading_model(&self, model: &Model) -> Model {
        self.correction.as_ref().map_or_else(|| model.clone(), |correction| reading(model, &correction.factor))
    }

    /// The columns that the correction reads directly, and whether it reads each as text.
    pub(crate) fn correction_columns(&self) -> Vec<(&str, bool)> {
        self.correction.iter().flat_map(|correction| correction.factor.columns()).collect()
    }

    /// The coefficients, with their names read as families and levels.
    pub(crate) fn named_estimates(&self) -> impl Iterator<Item = (CoefficientName, &Estimate)> {
        self.coefficients.iter().filter_map(|(name, estimate)| Some((self.model.coefficient_name(name)?, estimate)))
    }
}
