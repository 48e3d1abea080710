//! A model's coefficients for one data set: split by level, with a manifest's changes applied.

use std::collections::BTreeMap;

use super::coefficient_name::CoefficientName;
use super::definition::Model;
use super::file::{CoefficientDeclaration, CoefficientOverride};
use super::frame::{Level, UNSEEN};
use super::label;
use crate::error::{Error, Result};
use crate::{limits, text};

#[derive(Clone, Debug)]
pub struct Coefficient {
    pub name: CoefficientName,
    pub prior: f64,
    pub min: f64,
    pub max: f64,
    pub fixed: Option<f64>,
    /// How far it typically lies from its prior, as a log ratio, where the model says.
    pub spread: Option<f64>,
    pub unit: Option<String>,
}

impl Coefficient {
    pub(super) fn declared(name: CoefficientName, declaration: &CoefficientDeclaration) -> Self {
        let is_reference = name
            .level
            .as_ref()
            .zip(declaration.reference.as_ref())
            .is_some_and(|(level, reference)| label::is_same(level.as_bytes(), reference.as_bytes()));
        Self {
            name,
            prior: declaration.prior,
            min: declaration.min.unwrap_or(0.0),
            max: declaration.max.unwrap_or(f64::INFINITY),
            fixed: is_reference.then_some(declaration.prior),
            spread: declaration.spread,
            unit: declaration.unit.clone(),
        }
    }

    pub(super) fn fault(&self) -> Option<String> {
        let Self { name, prior, min, max, .. } = self;
        let valid = prior.is_finite() && (min..=max).contains(&prior);
        (!valid).then(|| format!("the prior of `{name}`, {prior}, is outside its bounds, {min} to {max}"))
    }

    /// The value before any fit.
    pub fn start(&self) -> f64 {
        self.fixed.unwrap_or(self.prior)
    }
}

#[doc(hidden)]
impl Model {
    /// Reads a coefficient's name as a card writes it.
    pub fn coefficient_name(&self, written: &str) -> Option<CoefficientName> {
        self.file.coefficients.iter().find_map(|(family, declaration)| {
            CoefficientName::parse_in(family, written).filter(|name| name.level.is_some() == declaration.per.is_some())
        })
    }

    /// Adds the level that a name such as `flops[fp8]` has to the frame's `levels`, unless it is there.
    /// A column that declares its words has no others.
    pub fn add_level_of(&self, written: &str, levels: &mut [Vec<Level>]) {
        let Some(CoefficientName { family, level: Some(level) }) = self.coefficient_name(written) else { return };
        let is_possible = |&split: &usize| match self.columns.get(split) {
            Some(column) => column.words().is_empty(),
            None => self.is_combination(&self.combinations[split - self.columns.len()], level.as_bytes()),
        };
        let split = self.file.coefficients.get_index_of(&family).and_then(|index| self.split_index(index));
        if let Some(split) = split.filter(is_possible)
            && !levels[split].iter().any(|known| label::is_same(known, level.as_bytes()))
        {
            levels[split].push(level.into_bytes());
        }
    }

    /// Every coefficient, with one for each level where it is split. `levels` may lack the combinations'.
    pub fn coefficients(&self, levels: &[Vec<Level>]) -> Result<Vec<Coefficient>> {
        let mut all = Vec::new();
        for (index, (name, declaration)) in self.file.coefficients.iter().enumerate() {
            let Some(split) = self.split_index(index) else {
                all.push(Coefficient::declared(CoefficientName::new(name, None), declaration));
                continue;
            };
            let (per, levels) =
                (declaration.split_by().join("` with `"), levels.get(split).map_or(&[][..], Vec::as_slice));
            if levels.iter().filter(|&level| level != UNSEEN.as_bytes()).count() > limits::LEVELS {
                let message = format!(
                    "`{per}` has {} values, over the limit of {} levels for a `per` column",
                    levels.len(),
                    limits::LEVELS
                );
                return Err(Error::limit(message).with_remedy(format!("Split `{name}` by a coarser column or term.")));
            }
            for level in levels {
                let level = str::from_utf8(level).map_err(|_| {
                    Error::data(format!(
                        "`{per}` holds `{}`, which is not UTF-8 and so cannot name a coefficient",
                        text::excerpt(level)
                    ))
                    .with_remedy("Save the table as UTF-8.")
                })?;
                all.push(Coefficient::declared(CoefficientName::new(name, Some(level)), declaration));
            }
        }
        let count = all.iter().filter(|coefficient| coefficient.name.level.as_deref() != Some(UNSEEN)).count();
        if count > limits::COEFFICIENTS {
            let message = format!("the model has {count} coefficients, over the limit of {}", limits::COEFFICIENTS);
            return Err(Error::limit(message).with_remedy("Split fewer of them with `per`."));
        }
        Ok(all)
    }
}

/// Applies a manifest's `[coefficients]` and `[fix]`. A name sorts before its levels, so a
/// level's own entry wins.
pub fn amend(
    coefficients: &mut [Coefficient],
    overrides: &BTreeMap<String, CoefficientOverride>,
    fixes: &BTreeMap<String, f64>,
) -> Result<()> {
    let known = |name: &&String| coefficients.iter().any(|coefficient| coefficient.name.is_selected_by(name));
    if let Some(name) = overrides.keys().chain(fixes.keys()).find(|name| !known(name)) {
        let names: Vec<_> = coefficients.iter().map(|coefficient| coefficient.name.to_string()).collect();
        let nearest = text::nearest(name, names.iter().map(String::as_str)).unwrap_or_default();
        return Err(Error::usage(format!("the model has no coefficient `{name}`"))
            .with_remedy(format!("The nearest is `{nearest}`. It has {}.", text::names(&names))));
    }
    for coefficient in coefficients {
        let named = coefficient.name.clone();
        for (_, change) in overrides.iter().filter(|(name, _)| named.is_selected_by(name)) {
            coefficient.min = change.min.unwrap_or(coefficient.min);
            coefficient.max = change.max.unwrap_or(coefficient.max);
            // A new bound alone brings the model's prior along with it.
            coefficient.prior = change.prior.unwrap_or(coefficient.prior.max(coefficient.min).min(coefficient.max));
        }
        if let Some(fault) = coefficient.fault() {
            return Err(Error::usage(fault).with_remedy("Correct its entry in the manifest's `[coefficients]`."));
        }
        let fixed = fixes.iter().rfind(|(name, _)| named.is_selected_by(name)).map(|(_, &value)| value);
        let Coefficient { name, min, max, .. } = &*coefficient;
        if let Some(value) = fixed.filter(|value| !value.is_finite() || !(min..=max).contains(&value)) {
            return Err(Error::usage(format!(
                "`{name}` cannot be fixed at {value}, outside its bounds, {min} to {max}"
            ))
            .with_remedy("Choose a value inside them, or widen them in the manifest's `[coefficients]`."));
        }
        // Only a reference level is fixed so far, and it follows its prior.
        let is_held = min == max || coefficient.fixed.is_some();
        coefficient.fixed = fixed.or(is_held.then_some(coefficient.prior));
    }
    Ok(())
}
