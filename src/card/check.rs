//! Whether a saved card is still the card of its data set. Nothing is refitted, so every machine
//! gives the same answer.

use std::path::Path;

use super::{Card, Runs, format};
use crate::assess::score;
use crate::fit::Selection;
use crate::{DataSet, Result, Scores, Settings, digest, files, limits, text};

/// Covers only what differs from the defaults, so that a later release may add settings.
pub(super) fn settings_digest(data: &DataSet, settings: &Settings) -> String {
    let [mut chosen, usual] =
        [settings, &Settings::default()].map(|settings| serde_json::to_value(settings).unwrap_or_default());
    chosen.as_object_mut().into_iter().for_each(|chosen| chosen.retain(|name, value| usual[name] != *value));
    digest::of(&(chosen, data.manifest.recorded()))
}

/// The keys whose values differ.
fn differences<T: serde::Serialize>(old: &T, new: &T) -> Vec<String> {
    let [old, new] = [old, new].map(|value| serde_json::to_value(value).unwrap_or_default());
    let keys: indexmap::IndexSet<_> =
        [&old, &new].into_iter().filter_map(|value| value.as_object()).flat_map(|fields| fields.keys()).collect();
    keys.into_iter().filter(|&key| old[key] != new[key]).cloned().collect()
}

impl Card {
    /// The ways in which the card at `path` is not the card of these runs and settings.
    pub fn staleness(path: &Path, data: &DataSet, settings: &Settings) -> Vec<String> {
        if !path.exists() {
            return vec!["it is missing".to_owned()];
        }
        let read = files::read_text(path, limits::CARD_BYTES)
            .and_then(|json| Ok((Self::from_json(&json)?, format::own_digest(&json))));
        let (card, own_digest) = match read {
            Ok(read) => read,
            Err(error) => return vec![error.message().to_owned()],
        };
        let same_model = card.digests.model == data.model.digest();
        let same_runs = Runs { outliers: 0, ..card.runs.clone() } == Runs::of(data);
        let same_settings = card.digests.settings == settings_digest(data, settings);
        let gives_its_metrics = || {
            let agree = |(a, b): (Option<f64>, Option<f64>)| a.zip(b).map_or(a == b, |(a, b)| (a - b).abs() <= 1e-9);
            card.score(data).is_ok_and(|scores| scores.values().into_iter().zip(card.metrics.fit.values()).all(agree))
        };
        let changed =
            [differences(&card.settings, settings), differences(&card.manifest, &data.manifest.recorded())].concat();
        let settings_changed = format!("the settings or the manifest have changed ({})", text::names(changed));
        let checks = [
            (same_model, "the model has changed"),
            // A model that reads other columns changes the runs' digest too.
            (same_runs || !same_model, "the runs have changed"),
            (same_settings, &*settings_changed),
            (own_digest == card.digests.card && card.name == data.name(), "it was edited"),
            (
                !(same_model && same_runs && same_settings) || gives_its_metrics(),
                "its coefficients no longer give its metrics",
            ),
        ];
        checks.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_owned()).collect()
    }

    /// The card's prediction for each run of a data set, which may be of another model.
    pub(crate) fn predict_runs(&self, data: &DataSet) -> Result<Vec<f64>> {
        let model = self.keyed_model()?;
        if model.digest() == data.model.digest() {
            return Ok(data.model.predict(&self.applied(&data.model, &data.frame.levels)?.values, &data.frame));
        }
        let by_origin = |table| {
            let predictions = self.predict(table)?;
            let origins = predictions.candidates.origins.iter().map(|origin| (origin.offset, origin.block));
            Ok(origins.zip(predictions.rows().iter().map(|row| row.predicted)).collect::<foldhash::HashMap<_, _>>())
        };
        let tables = data.tables();
        let tables: Vec<_> = tables.iter().map(by_origin).collect::<Result<_>>()?;
        let origins = (0..data.len()).map(|run| data.origin(run));
        Ok(origins
            .map(|origin| {
                tables[origin.table as usize].get(&(origin.offset, origin.block)).copied().unwrap_or(f64::NAN)
            })
            .collect())
    }

    /// How well the card ranks and times the runs of a data set.
    pub fn score(&self, data: &DataSet) -> Result<Scores> {
        Ok(score(&data.times, &self.predict_runs(data)?, &Selection::all(data), self.settings.tie))
    }
}
