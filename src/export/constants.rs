//! The named constants of a source file, which all of a card's kinds of runs share.

use indexmap::IndexMap;

use super::code::float;
use super::listing::Definition;
use super::names::{Scope, original, remark, snake};
use crate::card::fields::Card;
use crate::model::coefficient_name::CoefficientName;
use crate::model::definition::Model;
use crate::model::frame::UNSEEN;
use crate::text::figure;

const UNDETERMINED: &str = "not determined by the runs";

pub(super) struct Constants<'c> {
    /// The whole card.
    card: &'c Card,
    /// What every identifier starts with.
    prefix: String,
    scope: Scope,
    /// By name and value, since two kinds may have their own priors for a level that no run had.
    defined: IndexMap<(String, u64), Definition>,
}

impl<'c> Constants<'c> {
    pub fn new(card: &'c Card, prefix: String) -> Self {
        Self { card, prefix, scope: Scope::new("DIGEST"), defined: IndexMap::new() }
    }

    /// The identifier of a coefficient of one kind's model, which is defined if it is new.
    pub fn coefficient(&mut self, kind: &str, model: &Model, own: &CoefficientName, value: f64) -> String {
        let (declared, written) = (&model.file.coefficients[&own.family], own.to_string());
        let name = self.card.kinds.get(kind).and_then(|kind| kind.coefficients.get(&written)).unwrap_or(&written);
        let standing = match self.card.coefficients.get(name) {
            None => format!("{UNDETERMINED}: for any value that no run had"),
            Some(own) if !own.status.is_determined() => format!("{UNDETERMINED}: {}", own.status),
            Some(own) => format!("{}{}", own.status, interval(own.low, own.high)),
        };
        let unit = declared.unit.as_ref().map(|unit| format!("in {unit}"));
        let is_shown = own.level.as_deref() != Some(UNSEEN);
        self.define(name, value, |identifier| {
            let own = original(name, identifier).filter(|_| is_shown);
            remark([own, declared.description.clone(), unit, Some(standing)])
        })
    }

    fn define(&mut self, name: &str, value: f64, comment: impl FnOnce(&str) -> String) -> String {
        let definition = self.defined.entry((name.to_owned(), value.to_bits())).or_insert_with(|| {
            let identifier = self.scope.claim(&snake(&name.replace("[]", "[none]")).to_ascii_uppercase());
            let comment = comment(&identifier);
            Definition { comment, ..Definition::new(&format!("{}{identifier}", self.prefix), float(value)) }
        });
        definition.name.clone()
    }

    /// Those that the formulas read, then the card's other coefficients, and then its hardware figures.
    pub fn into_all(mut self, kinds: &[(&str, Card)]) -> Vec<Definition> {
        for (kind, card) in kinds {
            for (name, estimate) in card.named_estimates() {
                self.coefficient(kind, &card.model, &name, estimate.value);
            }
        }
        let card = self.card;
        for (name, own) in &card.hardware {
            let meaning =
                if name.starts_with("streams.") { "a share of the peak bandwidth" } else { "operations a cycle" };
            let standing = match own.is_determined() {
                true => format!("fitted{}", interval(own.low, own.high)),
                false => format!("{UNDETERMINED}: {}", own.doubts.join(", and ")),
            };
            let comment =
                |identifier: &str| remark([original(name, identifier), Some(meaning.to_owned()), Some(standing)]);
            self.define(name, own.fitted, comment);
        }
        if let Some(peak) = card.peak_bytes_per_s {
            self.define("peak_bytes_per_s", peak, |_| "The peak that the streams are shares of".to_owned());
        }
        self.defined.into_values().collect()
    }
}

fn interval(low: Option<f64>, high: Option<f64>) -> String {
    low.zip(high).map(|(low, high)| format!(", {} to {}", figure(low), figure(high))).unwrap_or_default()
}
