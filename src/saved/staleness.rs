//! Whether a saved card is still the card of its data set. Nothing is refitted, so every machine
//! gives the same answer.

use std::path::Path;

use crate::calibration::build::settings_digest;
use crate::calibration::failures;
use crate::card::fields::{Card, Runs, Search};
use crate::failures::rules::Failures;
use crate::read::dataset::DataSet;
use crate::settings::Settings;
use crate::text;

/// The keys whose values differ.
fn differences<T: serde::Serialize>(old: &T, new: &T) -> Vec<String> {
    let [old, new] = [old, new].map(|value| serde_json::to_value(value).unwrap_or_default());
    let keys: indexmap::IndexSet<_> =
        [&old, &new].into_iter().filter_map(|value| value.as_object()).flat_map(|fields| fields.keys()).collect();
    keys.into_iter().filter(|&key| old[key] != new[key]).cloned().collect()
}

impl Card {
    /// What should be said of this card, though it does not make it out of date.
    pub fn staleness_warning(&self) -> Option<String> {
        let (own, current) = (self.search.method, Search::METHOD);
        self.has_older_method().then(|| {
            format!("it was fitted by method {own}, and this release has method {current}, which may fit the same runs better")
        })
    }

    /// Says so if this card is neither `start` itself, which a fit may replace, nor was started from it.
    pub fn staleness_of_start(&self, start: &Self) -> Option<String> {
        let digests = [Some(self.digest()), self.from.as_ref().map(|from| from.digest.clone())];
        (!digests.contains(&Some(start.digest()))).then(|| "it was not started from that card".to_owned())
    }

    /// The ways in which the card at `path` is not the card of these runs and settings.
    pub fn staleness(path: &Path, data: &DataSet, settings: &Settings) -> Vec<String> {
        if !path.exists() {
            return vec!["it is missing".to_owned()];
        }
        Self::load(path)
            .map_or_else(|error| vec![error.message().to_owned()], |card| card.staleness_for(data, settings))
    }

    /// The same for this card.
    pub(crate) fn staleness_for(&self, data: &DataSet, settings: &Settings) -> Vec<String> {
        let is_edited = self.is_edited() || self.name != data.name();
        let mut reasons = match self.is_joint() || data.is_joint() {
            true => self.changes_of_kinds(data, settings),
            false => self.changes(data, settings),
        };
        reasons.extend(is_edited.then(|| "it was edited".to_owned()));
        reasons
    }

    fn changes_of_kinds(&self, data: &DataSet, settings: &Settings) -> Vec<String> {
        let (now, mut reasons) = (data.kinds(), Vec::new());
        for &(name, runs) in &now {
            match self.of_kind(name) {
                Ok(card) => {
                    reasons.extend(card.changes(runs, settings).iter().map(|why| format!("for `{name}`, {why}")))
                }
                Err(_) => reasons.push(format!("it lacks the runs of `{name}`")),
            }
        }
        let lost = self.kind_names().into_iter().filter(|own| now.iter().all(|(name, _)| name != own));
        reasons.extend(lost.map(|name| format!("its runs of `{name}` are gone")));
        reasons
    }

    /// For one kind of runs.
    fn changes(&self, data: &DataSet, settings: &Settings) -> Vec<String> {
        // A later release may draft another formula from the same runs.
        let same_model = self.digests.model == data.model().digest() || (self.drafted && data.outline.is_some());
        let now = Runs::of(data);
        let same_runs = Runs { outliers: 0, time_limit: None, problems: now.problems, ..self.runs.clone() } == now;
        // A card from before failures were learned has none, and is no less right for that.
        let known = |failures: &Failures| failures.rules.last().map(|rule| rule.known.clone());
        let same_failures = |own: &Failures| {
            let now = self.keyed_model().ok().and_then(|model| failures::learn(data, &model));
            now.as_ref().and_then(known) == known(own)
        };
        let same_runs = same_runs && self.failures.as_ref().is_none_or(same_failures);
        let same_settings = self.digests.settings == settings_digest(data, settings);
        let gives_its_metrics = || {
            // A score that the card lacks cannot disagree.
            let agree = |((_, now), (_, stored)): ((_, Option<f64>), (_, Option<f64>))| {
                stored.is_none_or(|stored| now.is_some_and(|now| (now - stored).abs() <= 1e-9))
            };
            self.score(data).is_ok_and(|scores| scores.named().into_iter().zip(self.metrics.fit.named()).all(agree))
        };
        let changed =
            [differences(&self.settings, settings), differences(&self.manifest, &data.manifest().recorded())].concat();
        let settings_changed = format!("the settings or the manifest have changed ({})", text::names(changed));
        let checks = [
            (same_model, "the model has changed"),
            // A model that reads other columns changes the runs' digest too.
            (same_runs || !same_model, "the runs have changed"),
            (same_settings, &*settings_changed),
            (
                !(same_model && same_runs && same_settings && self.model.has_formula()) || gives_its_metrics(),
                "its coefficients no longer give its metrics",
            ),
        ];
        checks.into_iter().filter(|(holds, _)| !holds).map(|(_, fault)| fault.to_owned()).collect()
    }
}
