//! A card as `calibrate-price` has it.

use calibrate_price::card::{Amendments, Corrected, Fitted, Settings};
use calibrate_price::mappings::of_card::{Mappings, RunMappings};
use calibrate_price::{Pricer, Row, StreamRates};

use super::fields::{Card, Measured};
use crate::error::Result;
use crate::judge::estimate::{Estimate, Status};
use crate::settings::Loss;

impl Card {
    /// Compiles the card for a type that has its model's columns, or those that its mappings read. Of a joint card it
    /// takes the kind whose model is [`Row::MODEL`], or else the only one whose columns the type has.
    pub fn pricer<R: Row>(&self) -> Result<Pricer<R>> {
        self.for_pricing().pricer()
    }

    /// The card for rows that hold the model's own columns, to which nothing is left to do: without its manifest's
    /// mappings, `where` and `valid`.
    pub fn for_model_columns(&self) -> Self {
        let mut card = self.clone();
        let of_kinds = card.kinds.values_mut().map(|kind| (&mut kind.manifest, &mut kind.shadowed));
        let mut has_changed = false;
        for (manifest, shadowed) in of_kinds.chain([(&mut card.manifest, &mut card.shadowed)]) {
            let before = manifest.clone();
            (manifest.columns, manifest.defaults, manifest.runs, *shadowed) = Default::default();
            (manifest.filter, manifest.valid) = (None, None);
            has_changed |= *manifest != before;
        }
        if !self.is_edited() && has_changed {
            card.seal();
        }
        card
    }

    pub(crate) fn for_pricing(&self) -> calibrate_price::Card {
        let manifest = self.manifest.clone();
        let named = |name: &String, value, is_unexercised| (name.clone(), Fitted { value, is_unexercised });
        let fitted = |(name, own): (_, &Estimate)| named(name, own.value, own.status == Status::Unexercised);
        let range = |(name, measured): (&String, &Measured)| match measured {
            Measured::Range(ends) => (name.clone(), ends.iter().map(|&end| end.into()).collect()),
            Measured::Levels(levels) => (name.clone(), levels.iter().map(|level| level.as_str().into()).collect()),
        };
        let runs = manifest.runs.into_iter().map(|run| RunMappings { filter: run.filter, columns: run.columns });
        let kinds = if self.is_joint() { self.each_kind() } else { Vec::new() };
        calibrate_price::Card {
            name: self.name.clone(),
            coefficients: self.coefficients.iter().map(fitted).collect(),
            matrix_rates: self.matrix_rates.clone(),
            streams: self.streams.clone(),
            peak_bytes_per_s: self.peak_bytes_per_s,
            hardware: self.hardware.iter().map(|(name, figure)| named(name, figure.fitted, false)).collect(),
            model: self.model.clone(),
            manifest: Amendments {
                group: manifest.group,
                problem: manifest.problem,
                id: manifest.id,
                chip: manifest.chip,
                fix: manifest.fix,
                coefficients: manifest.coefficients,
                mappings: Mappings {
                    measured: manifest.measured,
                    filter: manifest.filter,
                    valid: manifest.valid,
                    columns: manifest.columns,
                    defaults: manifest.defaults,
                    runs: runs.collect(),
                },
            },
            correction: self.correction.as_ref().map(|correction| Corrected { factor: correction.factor.clone() }),
            failures: self.failures.clone(),
            shadowed: self.shadowed.clone(),
            ranges: self.ranges.iter().map(range).collect(),
            settings: Settings { is_squared: self.settings.loss == Loss::Squared },
            from: self.from.as_ref().map(|_| serde::de::IgnoredAny),
            kinds: kinds.into_iter().map(|(name, kind)| (name.to_owned(), kind.for_pricing())).collect(),
        }
    }
}

impl StreamRates for Card {
    fn bytes_per_s(&self, stream: &str) -> Option<f64> {
        Some(self.hardware.get(stream)?.fitted * self.peak_bytes_per_s?)
    }
}
