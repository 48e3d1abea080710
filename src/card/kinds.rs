//! The kinds of runs in a card that `--joint` made. Each can be had as an ordinary card of its own model.

use indexmap::IndexMap;

use super::fields::{Card, Digests, Kind, Original, Uncertainty};
use crate::error::{Error, Result};
use crate::judge::estimate::Estimate;
use crate::model::definition::Model;
use crate::text;
use crate::upgrade::FORMAT;

impl Kind {
    /// From the card of these runs, and the name that each of its coefficients has in the joint one.
    pub(crate) fn new(card: Card, names: &[String]) -> Self {
        Self {
            verdict: card.verdict,
            coefficients: card.coefficients.into_keys().zip(names.iter().cloned()).collect(),
            runs: card.runs,
            metrics: card.metrics,
            observed: card.observed,
            findings: card.findings,
            stability: card.stability,
            ranges: card.ranges,
            unvaried: card.unvaried,
            manifest: card.manifest,
            shadowed: card.shadowed,
            model: card.model,
            settings_digest: card.digests.settings,
            uncertainty: card.uncertainty.map(|own| Uncertainty { resamples: IndexMap::new(), ..own }),
            examples: card.examples,
            correction: card.correction,
            failures: card.failures,
            from: card.from,
        }
    }
}

impl Card {
    /// Whether it was fitted to several kinds of runs. Its `model`, `runs` and `metrics` are then those of the first.
    pub fn is_joint(&self) -> bool {
        !self.kinds.is_empty()
    }

    /// An ordinary card for one kind of runs, with its model's own names for the coefficients. It keeps this card's name,
    /// digest and hardware figures. A card of one model has one kind, which is named after that model.
    pub fn of_kind(&self, name: &str) -> Result<Self> {
        Ok(self.kinds.get(self.kind_named(name)?).map_or_else(|| self.clone(), |kind| self.with_kind(kind)))
    }

    /// A kind's name as the card spells it.
    pub(crate) fn kind_named(&self, name: &str) -> Result<&str> {
        self.kind_names().into_iter().find(|own| own.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let message = format!("the card `{}` has no kind of runs `{name}`", self.name);
            Error::usage(message).with_remedy(format!("Name one of {}.", text::names(self.kind_names())))
        })
    }

    /// The model of every kind. A joint card's first stands twice.
    pub(crate) fn models(&self) -> impl Iterator<Item = &Model> {
        self.kinds.values().map(|kind| &kind.model).chain([&self.model])
    }

    /// Whether any kind has one.
    pub(crate) fn has_correction(&self) -> bool {
        self.correction.is_some() || self.kinds.values().any(|kind| kind.correction.is_some())
    }

    /// The names that [`Card::of_kind`] takes.
    pub fn kind_names(&self) -> Vec<&str> {
        if self.is_joint() { self.kinds.keys().map(String::as_str).collect() } else { vec![self.model.name()] }
    }

    /// Each kind's name and card.
    pub fn each_kind(&self) -> Vec<(&str, Self)> {
        match self.is_joint() {
            true => self.kinds.iter().map(|(name, kind)| (name.as_str(), self.with_kind(kind))).collect(),
            false => vec![(self.model.name(), self.clone())],
        }
    }

    fn with_kind(&self, kind: &Kind) -> Self {
        let names = &kind.coefficients;
        let own_name = |partner: &String| {
            names.iter().find(|(_, in_card)| *in_card == partner).map_or(partner, |(own, _)| own).clone()
        };
        let estimate = |(own, in_card): (&String, &String)| {
            let estimate = self.coefficients.get(in_card)?;
            let partners = estimate.partners.iter().map(own_name).collect();
            Some((own.clone(), Estimate { partners, ..estimate.clone() }))
        };
        let coefficients: IndexMap<_, _> = names.iter().filter_map(estimate).collect();
        let draws = |(own, in_card): (&String, &String)| {
            Some((own.clone(), self.uncertainty.as_ref()?.resamples.get(in_card)?.clone()))
        };
        let values = coefficients.values().map(|estimate| estimate.value).collect();
        let kind = kind.clone();
        Self {
            format: kind.correction.as_ref().map_or(FORMAT, |correction| correction.factor.format()),
            name: self.name.clone(),
            verdict: kind.verdict,
            coefficients,
            matrix_rates: self.matrix_rates.clone(),
            streams: self.streams.clone(),
            peak_bytes_per_s: self.peak_bytes_per_s,
            hardware: self.hardware.clone(),
            runs: kind.runs,
            chips: IndexMap::new(),
            metrics: kind.metrics,
            observed: kind.observed,
            findings: kind.findings,
            search: self.search,
            stability: kind.stability,
            ranges: kind.ranges,
            unvaried: kind.unvaried,
            settings: self.settings.clone(),
            manifest: kind.manifest,
            shadowed: kind.shadowed,
            digests: Digests {
                model: kind.model.digest(),
                settings: kind.settings_digest,
                card: self.digests.card.clone(),
            },
            model: kind.model,
            drafted: false,
            uncertainty: kind
                .uncertainty
                .map(|own| Uncertainty { resamples: names.iter().filter_map(draws).collect(), ..own }),
            examples: kind.examples,
            correction: kind.correction,
            failures: kind.failures,
            from: kind.from,
            kinds: IndexMap::new(),
            original: Some(Original { digest: self.digest(), values }),
        }
    }
}
