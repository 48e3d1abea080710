//! A card as `calibrate-price` has it.

use calibrate_price::card::{Amendments, Corrected, Fitted};
use calibrate_price::{Pricer, Row, StreamRates};

use super::fields::Card;
use crate::error::Result;

impl Card {
    /// Compiles the card for a type that has its model's columns.
    pub fn pricer<R: Row>(&self) -> Result<Pricer<R>> {
        self.for_pricing().pricer()
    }

    pub(super) fn for_pricing(&self) -> calibrate_price::Card {
        let (manifest, named) = (self.manifest.clone(), |name: &String, value| (name.clone(), Fitted { value }));
        calibrate_price::Card {
            name: self.name.clone(),
            coefficients: self.coefficients.iter().map(|(name, estimate)| named(name, estimate.value)).collect(),
            matrix_rates: self.matrix_rates.clone(),
            streams: self.streams.clone(),
            peak_bytes_per_s: self.peak_bytes_per_s,
            hardware: self.hardware.iter().map(|(name, figure)| named(name, figure.fitted)).collect(),
            model: self.model.clone(),
            manifest: Amendments {
                group: manifest.group,
                problem: manifest.problem,
                id: manifest.id,
                fix: manifest.fix,
                coefficients: manifest.coefficients,
            },
            correction: self.correction.as_ref().map(|correction| Corrected { factor: correction.factor.clone() }),
            failures: self.failures.clone(),
        }
    }
}

impl StreamRates for Card {
    fn bytes_per_s(&self, stream: &str) -> Option<f64> {
        Some(self.hardware.get(stream)?.fitted * self.peak_bytes_per_s?)
    }
}
