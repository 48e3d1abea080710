//! The parts of a card that pricing reads.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::correction::factor::{Factor, reading};
use crate::correction::feature::{self, Feature};
use crate::engine::graph::Id;
use crate::engine::operation::Binary;
use crate::error::{Error, Result};
use crate::failures::rules::Failures;
use crate::mappings::cell;
use crate::mappings::of_card::Mappings;
use crate::model::coefficient::Coefficient;
use crate::model::coefficient_name::CoefficientName;
use crate::model::column::level_value;
use crate::model::definition::Model;
use crate::model::file::CoefficientOverride;
use crate::model::label;
use crate::model::lower::Lowered;
use crate::quantities::demand::StreamRates;
use crate::quantities::hardware::{MatrixRate, Streams};
use crate::upgrade::{REFIT, read_upgraded};
use crate::{documents, limits, text};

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
    #[doc(hidden)]
    #[serde(default)]
    pub shadowed: Vec<String>,
    /// Two numbers for a quantity, and the levels of a text column.
    #[doc(hidden)]
    #[serde(default)]
    pub ranges: IndexMap<String, Vec<Value>>,
    #[doc(hidden)]
    #[serde(default)]
    pub settings: Settings,
    #[doc(hidden)]
    pub from: Option<IgnoredAny>,
    /// An ordinary card for each kind of runs in a joint one.
    #[doc(hidden)]
    #[serde(skip)]
    pub kinds: IndexMap<String, Card>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Settings {
    /// Only this loss fits times of either sign.
    #[serde(default, rename = "loss", deserialize_with = "is_squared")]
    pub is_squared: bool,
}

fn is_squared<'de, D: serde::Deserializer<'de>>(loss: D) -> Result<bool, D::Error> {
    Ok(String::deserialize(loss)? == "squared")
}

fn is_unexercised<'de, D: serde::Deserializer<'de>>(status: D) -> Result<bool, D::Error> {
    Ok(String::deserialize(status)? == "unexercised")
}

/// A coefficient or a hardware figure.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Fitted {
    /// The value that predictions use.
    #[serde(alias = "fitted")]
    pub value: f64,
    #[doc(hidden)]
    #[serde(default, rename = "status", deserialize_with = "is_unexercised")]
    pub is_unexercised: bool,
}

/// What a card's manifest changes of its model.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Amendments {
    pub group: Option<Vec<String>>,
    pub problem: Option<Vec<String>>,
    pub id: Option<Vec<String>>,
    pub chip: Option<String>,
    pub fix: BTreeMap<String, f64>,
    pub coefficients: BTreeMap<String, CoefficientOverride>,
    #[serde(flatten)]
    pub mappings: Mappings,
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
        let (mut card, content) = read_upgraded::<Self>(json)?;
        for (name, kind) in content["kinds"].as_object().into_iter().flatten() {
            let kind = kind_as_card(kind, &content).ok_or_else(|| damaged(&format!("`{name}` is no kind of runs")))?;
            card.kinds.insert(name.clone(), kind);
        }
        card.check().map(|()| card)
    }

    /// An ordinary card for one kind of runs in a joint card. A card of one model has one kind, named after that model.
    pub fn of_kind(&self, name: &str) -> Result<Self> {
        let kinds = || {
            let alone = self.kinds.is_empty().then_some((self.model.name(), self));
            self.kinds.iter().map(|(own, kind)| (own.as_str(), kind)).chain(alone)
        };
        kinds().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, kind)| kind.clone()).ok_or_else(|| {
            Error::usage(format!("the card `{}` has no kind of runs `{name}`", self.name))
                .with_remedy(format!("Name one of {}.", text::names(kinds().map(|(own, _)| own))))
        })
    }

    /// The card for rows that hold the model's own columns, to which nothing is left to do: without its manifest's
    /// mappings, `where` and `valid`.
    pub fn for_model_columns(&self) -> Self {
        let manifest = Amendments { mappings: Mappings::default(), ..self.manifest.clone() };
        let kinds = self.kinds.iter().map(|(name, kind)| (name.clone(), kind.for_model_columns())).collect();
        Self { manifest, shadowed: Vec::new(), kinds, ..self.clone() }
    }

    /// Refuses a card whose parts do not fit its model.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        self.kinds.values().try_for_each(Self::check)?;
        let model = self.keyed_model()?;
        if self.correction.as_ref().is_some_and(|correction| !correction.factor.is_valid(&model)) {
            return Err(damaged("its correction does not fit its model"));
        }
        if self.failures.as_ref().is_some_and(|failures| !failures.is_valid(&model)) {
            return Err(damaged("its failures do not fit its model"));
        }
        let levels: Vec<_> = model.columns.iter().map(|column| column.declared_levels()).collect();
        let mut names = model.coefficients(&levels)?.into_iter().map(|coefficient| coefficient.name.to_string());
        match names.find(|name| !self.coefficients.contains_key(name)) {
            Some(lost) => Err(damaged(&format!("it lacks the coefficient `{lost}`"))),
            None => Ok(()),
        }
    }

    /// The model with the manifest's keys, and with the columns that the correction reads.
    pub fn keyed_model(&self) -> Result<Model> {
        let Amendments { group, problem, id, chip, .. } = &self.manifest;
        let model =
            self.model.keyed(group.as_deref(), problem.as_deref(), id.as_deref())?.with_chip(chip.as_deref())?;
        Ok(self.correction.iter().fold(model, |model, correction| reading(&model, &correction.factor)))
    }
}

fn damaged(how: &str) -> Error {
    Error::card(format!("the card is damaged: {how}")).with_remedy(REFIT)
}

/// A kind has the fields of a card, but for those that describe the chip. It names its coefficients in the `joint` card.
fn kind_as_card(kind: &Value, joint: &Value) -> Option<Card> {
    let mut fields = kind.as_object()?.clone();
    let of_chip = ["name", "matrix_rates", "streams", "peak_bytes_per_s", "hardware", "settings"];
    fields.extend(of_chip.into_iter().filter_map(|key| Some((key.to_owned(), joint.get(key)?.clone()))));
    for coefficient in fields.get_mut("coefficients")?.as_object_mut()?.values_mut() {
        *coefficient = joint["coefficients"][coefficient.as_str()?].clone();
    }
    serde_json::from_value(fields.into()).ok()
}

#[doc(hidden)]
impl Card {
    /// A prediction is a time if it is finite and above this.
    pub fn time_floor(&self) -> f64 {
        if self.settings.is_squared { f64::NEG_INFINITY } else { 0.0 }
    }

    fn features(&self) -> &[Feature] {
        self.correction.as_ref().map_or(&[], |correction| &correction.factor.features)
    }

    /// The levels of a text column in the runs, where the card lists them.
    fn measured_levels(&self, column: &str) -> impl Iterator<Item = &str> {
        self.ranges.get(column).into_iter().flatten().filter_map(Value::as_str)
    }

    /// Every level of a text column that the card names.
    pub fn known_levels(&self, column: &str) -> Vec<String> {
        let mut levels: indexmap::IndexSet<_> = self.measured_levels(column).map(str::to_owned).collect();
        for name in self.coefficients.keys().filter_map(|name| self.model.coefficient_name(name)) {
            let values = self.model.values_in(&name).into_iter();
            levels.extend(values.filter(|(part, _)| *part == column).map(|(_, value)| value));
        }
        for feature in self.features() {
            if let Feature::Label { column: own, values } = feature
                && own == column
            {
                levels.extend(values.keys().cloned());
            }
        }
        levels.into_iter().collect()
    }

    /// Whether a column's levels are just numbers to the card, so that a number says which one a row has.
    pub fn has_plain_numbers(&self, model: &Model, column: &str) -> bool {
        let (known, Some(index)) = (self.known_levels(column), model.column(column)) else { return false };
        let is_plain = |level: &String| {
            let number = level_value(level.as_bytes());
            let spelled = cell::level(&model.columns[index], &number.to_string(), &known);
            number.is_finite()
                && (!label::keeps_digits(level.as_bytes()) || spelled.as_deref() == Some(level.as_bytes()))
        };
        known.iter().all(is_plain) && !self.features().iter().any(|feature| feature.column() == Some((column, true)))
    }

    /// Whether a level of a split coefficient is one that no run had, and so has only a prior for its value. With a
    /// `spread`, that prior is what the other levels show.
    pub fn is_unseen(&self, own: &CoefficientName) -> bool {
        let model = &self.model;
        let is_named = |written: &String| model.coefficient_name(written).is_some_and(|name| name.matches(own));
        let has_spread = model.file.coefficients.get(&own.family).is_some_and(|declared| declared.spread.is_some());
        let Some(level) = own.level.as_ref().filter(|_| !has_spread) else { return false };
        let exact = self.coefficients.get(&own.to_string());
        let Some(fitted) =
            exact.or_else(|| self.coefficients.iter().find_map(|(name, fitted)| is_named(name).then_some(fitted)))
        else {
            return !self.manifest.fix.contains_key(&own.family);
        };
        // Runs may have a level and yet not depend on its coefficient, as when they move no bytes.
        let was_run = || match model.file.coefficients.get_index_of(&own.family).and_then(|at| model.split_column(at)) {
            Some(column) => {
                self.measured_levels(&model.columns[column].name).any(|seen| seen.eq_ignore_ascii_case(level))
            }
            // A card lists another combination only if its manifest, or the card that it started from, names it.
            None => self.from.is_none() && !self.manifest.coefficients.keys().any(is_named),
        };
        fitted.is_unexercised && !was_run()
    }

    /// The node that counts a row's levels that no run had: those of `coefficients` that are not `known` in another
    /// way, and the labels of the correction. `None` if no row has any.
    pub fn unseen_levels(
        &self,
        model: &Model,
        coefficients: &[Coefficient],
        lowered: &mut Lowered,
        known: impl Fn(&CoefficientName) -> bool,
    ) -> Option<Id> {
        let is_unseen: Vec<_> = coefficients.iter().map(|own| self.is_unseen(&own.name) && !known(&own.name)).collect();
        let mut counts = lowered.reads_any(&is_unseen);
        // A correction knows what to do for a new chip.
        let is_chip = |label: &Feature| label.column().map(|(name, _)| name) == self.manifest.chip.as_deref();
        let labels: Vec<_> = feature::labels(self.features()).filter(|label| !is_chip(label)).cloned().collect();
        for label in feature::lower(&labels, model, lowered) {
            counts.push(lowered.graph.binary(Binary::NotEqual, label, label));
        }
        counts.into_iter().reduce(|sum, count| lowered.graph.binary(Binary::Add, sum, count))
    }
}

impl StreamRates for Card {
    fn bytes_per_s(&self, stream: &str) -> Option<f64> {
        Some(self.hardware.get(stream)?.value * self.peak_bytes_per_s?)
    }
}
