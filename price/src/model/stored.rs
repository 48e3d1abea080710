//! A model as a card stores it: the lines of its file, which keep its comments and diff well, and its coefficients by name.

use std::collections::BTreeMap;

use foldhash::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::coefficient::Coefficient;
use super::coefficient_name::CoefficientName;
use super::definition::Model;
use super::file::CoefficientOverride;
use super::frame::Level;

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "StoredModel"))]
pub struct Stored {
    /// The model's name.
    name: String,
    /// The lines of its file.
    file: Vec<String>,
}

pub fn serialize<S: Serializer>(model: &Model, serializer: S) -> Result<S::Ok, S::Error> {
    Stored { name: model.name().to_owned(), file: model.text().lines().map(str::to_owned).collect() }
        .serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Model, D::Error> {
    let Stored { name, file } = Stored::deserialize(deserializer)?;
    Model::parse(&(file.join("\n") + "\n"), &format!("the card's model `{name}`")).map_err(serde::de::Error::custom)
}

/// A model's coefficients for rows with given levels, each matched with the card's of that name.
pub struct Assignment {
    /// With the combinations that the card names.
    pub levels: Vec<Vec<Level>>,
    pub coefficients: Vec<Coefficient>,
    /// Each one's place among the card's, whose levels may be in another letter case.
    pub places: Vec<Option<usize>>,
}

impl Assignment {
    /// A level that the card's `names` lack takes what its manifest says of the whole family, in `overrides` and `fixes`.
    pub fn new<'n>(
        model: &Model,
        levels: &[Vec<Level>],
        names: impl Iterator<Item = &'n String>,
        overrides: &BTreeMap<String, CoefficientOverride>,
        fixes: &BTreeMap<String, f64>,
    ) -> crate::error::Result<Self> {
        let names: Vec<_> = names.map(|name| model.coefficient_name(name)).collect();
        let levels = model.with_named_combinations(levels, names.iter().flatten().cloned());
        let in_lower_case =
            |name: &CoefficientName| (name.family.clone(), name.level.as_ref().map(|level| level.to_ascii_lowercase()));
        let named = names.iter().enumerate().filter_map(|(place, name)| Some((in_lower_case(name.as_ref()?), place)));
        let known: HashMap<_, _> = named.collect();
        let mut coefficients = model.coefficients(&levels)?;
        let places: Vec<_> = coefficients.iter().map(|own| known.get(&in_lower_case(&own.name)).copied()).collect();
        for (unseen, _) in coefficients.iter_mut().zip(&places).filter(|(_, place)| place.is_none()) {
            unseen.fixed = fixes.get(&unseen.name.family).copied();
            unseen.prior = overrides.get(&unseen.name.family).and_then(|change| change.prior).unwrap_or(unseen.prior);
        }
        Ok(Self { levels, coefficients, places })
    }

    /// Each coefficient's value, given the card's by place.
    pub fn values(&self, in_card: impl Fn(usize) -> f64) -> Vec<f64> {
        self.coefficients.iter().zip(&self.places).map(|(own, place)| place.map_or(own.start(), &in_card)).collect()
    }
}
