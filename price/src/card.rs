//! The parts of a card that pricing reads.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::correction::factor::{Factor, reading};
use crate::error::{Error, Result};
use crate::failures::rules::Failures;
use crate::model::definition::Model;
use crate::model::file::CoefficientOverride;
use crate::quantities::demand::StreamRates;
use crate::quantities::hardware::{MatrixRate, Streams};
use crate::upgrade::{REFIT, read_upgraded};
use crate::{documents, limits};

/// A fitted model. `calibrate::Card` reads the same file, with its scores, intervals and findings too.
#[derive(Clone, Debug, Deserialize)]
pub struct Card {
    /// The data set's name.
    pub name: String,
    /// Every coefficient, by name.
    pub coefficients: IndexMap<String, Fitted>,
    /// The matrix rate for each fidelity in the runs, where the model has one.
    #[serde(default)]
    pub matrix_rates: IndexMap<String, MatrixRate>,
    /// Each stream's share of the peak, where the model has them.
    pub streams: Option<Streams>,
    /// The peak that the streams are shares of.
    pub peak_bytes_per_s: Option<f64>,
    #[doc(hidden)]
    #[serde(default)]
    pub hardware: IndexMap<String, Fitted>,
    #[doc(hidden)]
    #[serde(with = "crate::model::stored")]
    pub model: Model,
    #[doc(hidden)]
    pub manifest: Amendments,
    #[doc(hidden)]
    pub correction: Option<Corrected>,
    #[doc(hidden)]
    pub failures: Option<Failures>,
}

/// A coefficient or a hardware figure.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Fitted {
    /// The value that predictions use.
    #[serde(alias = "fitted")]
    pub value: f64,
}

/// What a card's manifest changes of its model.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Amendments {
    pub group: Option<Vec<String>>,
    pub problem: Option<Vec<String>>,
    pub id: Option<Vec<String>>,
    pub fix: BTreeMap<String, f64>,
    pub coefficients: BTreeMap<String, CoefficientOverride>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Corrected {
    pub factor: Factor,
}

impl Card {
    /// Reads a card's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let text = documents::read_text(path.as_ref(), limits::CARD_BYTES)?;
        Self::from_json(&text).map_err(|error| error.in_file(path.as_ref().display()))
    }

    /// Reads a card's text, of this release or any earlier one.
    pub fn from_json(json: &str) -> Result<Self> {
        let (card, _) = read_upgraded::<Self>(json)?;
        card.check().map(|()| card)
    }

    /// Refuses a card whose parts do not fit its model.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let damaged = |how: &str| Err(Error::card(format!("the card is damaged: {how}")).with_remedy(REFIT));
        let model = self.keyed_model()?;
        if self.correction.as_ref().is_some_and(|correction| !correction.factor.is_valid(&model)) {
            return damaged("its correction does not fit its model");
        }
        if self.failures.as_ref().is_some_and(|failures| !failures.is_valid(&model)) {
            return damaged("its failures do not fit its model");
        }
        let levels: Vec<_> = model.columns.iter().map(|column| column.declared_levels()).collect();
        let mut names = model.coefficients(&levels)?.into_iter().map(|coefficient| coefficient.name.to_string());
        match names.find(|name| !self.coefficients.contains_key(name)) {
            Some(lost) => damaged(&format!("it lacks the coefficient `{lost}`")),
            None => Ok(()),
        }
    }

    /// The model with the manifest's keys, and with the columns that the correction reads.
    pub fn keyed_model(&self) -> Result<Model> {
        let Amendments { group, problem, id, .. } = &self.manifest;
        let model = self.model.keyed(group.as_deref(), problem.as_deref(), id.as_deref())?;
        Ok(self.correction.iter().fold(model, |model, correction| reading(&model, &correction.factor)))
    }
}

impl StreamRates for Card {
    fn bytes_per_s(&self, stream: &str) -> Option<f64> {
        Some(self.hardware.get(stream)?.value * self.peak_bytes_per_s?)
    }
}
