//! A calibration that outlives the call which made it.

use super::fit::{Calibration, fit};
use super::warm_start::WarmStart;
use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::ingest::dataset::DataSet;
use crate::progress::Progress;

/// A card that keeps its runs, so that its report can be drawn later.
pub struct OwnedCalibration {
    card: Card,
    data: DataSet,
    predicted: Vec<f64>,
    held_out: Vec<f64>,
    folds: Vec<Vec<Vec<usize>>>,
}

impl OwnedCalibration {
    /// Fits a data set with its manifest's settings, from another card if there is one to `start` from.
    pub fn fit(data: DataSet, start: Option<&Card>, progress: &dyn Progress) -> Result<Self> {
        let settings = data.manifest().fit.settings();
        let Some(start) = start else {
            let Calibration { card, predicted, held_out, folds, .. } = fit(&data, &settings, progress)?;
            return Ok(Self { card, data, predicted, held_out, folds });
        };
        let start = WarmStart::new(&data, start, &settings, progress)?;
        let Calibration { card, data, predicted, held_out, folds } = start.fit(&settings, progress)?;
        Ok(Self { card, data: data.clone(), predicted, held_out, folds })
    }

    /// A saved card with the runs that it was fitted to. Nothing is refitted, so no run has a held-out prediction.
    pub fn of_card(card: Card, data: DataSet) -> Result<Self> {
        if data.runs().digest != card.runs.digest {
            return Err(Error::data(format!("these are not the runs that the card `{}` was fitted to", card.name))
                .with_remedy("Give its own runs, or fit these."));
        }
        let (predicted, held_out) = (card.predict_runs(&data)?, vec![f64::NAN; data.times().len()]);
        Ok(Self { card, data, predicted, held_out, folds: Vec::new() })
    }

    /// The card.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// The runs.
    pub fn data(&self) -> &DataSet {
        &self.data
    }

    /// The same as [`fit`](crate::fit) returns it.
    pub fn calibration(&self) -> Calibration<'_> {
        Calibration {
            card: self.card.clone(),
            data: &self.data,
            predicted: self.predicted.clone(),
            held_out: self.held_out.clone(),
            folds: self.folds.clone(),
        }
    }
}
