//! A model's coefficients for one data set: split by level, with a manifest's changes applied.

use std::collections::BTreeMap;

use super::Model;
use super::column::Level;
use super::file::{CoefficientDeclaration, CoefficientOverride};
use crate::{Error, Result, limits, text};

#[derive(Clone, Debug)]
pub(crate) struct Coefficient {
    /// As the card names it: `c_mac`, or `flops[bf16]`.
    pub name: String,
    pub prior: f64,
    pub min: f64,
    pub max: f64,
    pub fixed: Option<f64>,
    pub unit: Option<String>,
}

impl Coefficient {
    pub(super) fn declared(name: &str, declaration: &CoefficientDeclaration) -> Self {
        Self {
            name: name.to_owned(),
            prior: declaration.prior,
            min: declaration.min.unwrap_or(0.0),
            max: declaration.max.unwrap_or(f64::INFINITY),
            fixed: None,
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

    /// Whether `name` is this coefficient's, or that of all its levels.
    pub fn answers_to(&self, name: &str) -> bool {
        match (self.name.split_once('['), name.split_once('[')) {
            (Some((family, level)), Some((named, chosen))) => family == named && level.eq_ignore_ascii_case(chosen),
            (Some((family, _)), None) => family == name,
            (None, _) => self.name == name,
        }
    }
}

impl Model {
    /// The column that a coefficient is split by.
    pub(crate) fn split_column(&self, coefficient: usize) -> Option<usize> {
        self.column(self.file.coefficients[coefficient].per.as_ref()?)
    }

    /// Every coefficient, with one for each level where it is split.
    pub(crate) fn coefficients(&self, levels: &[Vec<Level>]) -> Result<Vec<Coefficient>> {
        let mut all = Vec::new();
        for (index, (name, declaration)) in self.file.coefficients.iter().enumerate() {
            let Some(column) = self.split_column(index) else {
                all.push(Coefficient::declared(name, declaration));
                continue;
            };
            let (per, levels) = (&self.columns[column].name, &levels[column]);
            if levels.len() > limits::LEVELS {
                let message = format!(
                    "`{per}` has {} values, over the limit of {} levels for a `per` column",
                    levels.len(),
                    limits::LEVELS
                );
                return Err(Error::limit(message).with_remedy(format!("Split `{name}` by a coarser column.")));
            }
            for level in levels {
                let level = str::from_utf8(level).map_err(|_| {
                    Error::data(format!(
                        "`{per}` holds `{}`, which is not UTF-8 and so cannot name a coefficient",
                        text::excerpt(level)
                    ))
                    .with_remedy("Save the table as UTF-8.")
                })?;
                all.push(Coefficient::declared(&format!("{name}[{level}]"), declaration));
            }
        }
        if all.len() > limits::COEFFICIENTS {
            let message =
                format!("the model has {} coefficients, over the limit of {}", all.len(), limits::COEFFICIENTS);
            return Err(Error::limit(message).with_remedy("Split fewer of them with `per`."));
        }
        Ok(all)
    }
}

/// Applies a manifest's `[coefficients]` and `[fix]`. A name sorts before its levels, so a
/// level's own entry wins.
pub(crate) fn amend(
    coefficients: &mut [Coefficient],
    overrides: &BTreeMap<String, CoefficientOverride>,
    fixes: &BTreeMap<String, f64>,
) -> Result<()> {
    let known = |name: &&String| coefficients.iter().any(|coefficient| coefficient.answers_to(name));
    if let Some(name) = overrides.keys().chain(fixes.keys()).find(|name| !known(name)) {
        let names = || coefficients.iter().map(|coefficient| coefficient.name.as_str());
        let nearest = text::nearest(name, names()).unwrap_or_default();
        return Err(Error::usage(format!("the model has no coefficient `{name}`"))
            .with_remedy(format!("The nearest is `{nearest}`. It has {}.", text::names(names()))));
    }
    for coefficient in coefficients {
        let named = coefficient.clone();
        for (_, change) in overrides.iter().filter(|(name, _)| named.answers_to(name)) {
            coefficient.min = change.min.unwrap_or(coefficient.min);
            coefficient.max = change.max.unwrap_or(coefficient.max);
            // A new bound alone brings the model's prior along with it.
            coefficient.prior = change.prior.unwrap_or(coefficient.prior.max(coefficient.min).min(coefficient.max));
        }
        if let Some(fault) = coefficient.fault() {
            return Err(Error::usage(fault).with_remedy("Correct its entry in the manifest's `[coefficients]`."));
        }
        let fixed = fixes.iter().rfind(|(name, _)| named.answers_to(name)).map(|(_, &value)| value);
        let Coefficient { name, min, max, .. } = &*coefficient;
        if let Some(value) = fixed.filter(|value| !value.is_finite() || !(min..=max).contains(&value)) {
            return Err(Error::usage(format!(
                "`{name}` cannot be fixed at {value}, outside its bounds, {min} to {max}"
            ))
            .with_remedy("Choose a value inside them, or widen them in the manifest's `[coefficients]`."));
        }
        coefficient.fixed = fixed.or((min == max).then_some(*min));
    }
    Ok(())
}
