//! Decides what a campaign chooses by, and what its runs are fitted with.

use std::sync::Arc;

use super::results::Results;
use crate::card::fields::Card;
use crate::error::{ErrorKind, Result};
use crate::model::definition::Model;
use crate::read::dataset::DataSet;
use crate::read::header::Header;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::suggest::chooser::Chooser;
use crate::suggest::goal::Aim;
use crate::suggest::request::counter_columns;
use crate::text::same_name;

/// What becomes of one table of a joint card's folder.
const ALONE: &str = "These runs are chosen and fitted by themselves. To renew the joint card, `fit` their directory.";

pub(super) struct Plan {
    pub chooser: Chooser,
    /// What to fit the runs with.
    pub manifest: Manifest,
    /// A model that reads columns which the candidates lack, and which the command must then report.
    pub model: Option<Model>,
    /// The columns that a run's counters are in.
    pub counters: Vec<String>,
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(candidates: &Arc<Table>, manifest: &Manifest, start: Option<&Card>, aim: Aim) -> Result<Self> {
        let error = match Chooser::new(candidates.clone(), manifest, aim.clone(), start) {
            Ok(chooser) => {
                if aim.settles() {
                    // A name that is no constant is refused before any file is made.
                    chooser.choose(&[], &[], 0, &())?;
                }
                let notes = Vec::from_iter(manifest.is_joint().then(|| ALONE.to_owned()));
                let (manifest, counters) =
                    (chooser.manifest().clone(), counter_columns(chooser.manifest(), chooser.model()));
                return Ok(Self { chooser, manifest, model: None, counters, notes });
            }
            Err(error) => error,
        };
        let named = manifest.named_model()?.filter(|_| error.kind() == ErrorKind::Data).ok_or(error.clone())?;
        let model = manifest.apply_keys(&named)?;
        let mut without_model = manifest.clone();
        (without_model.model, without_model.observed) = Default::default();
        without_model.measured = Some(manifest.measured_for(&model).to_owned());
        without_model.group = Some(model.file.group.clone());
        let chooser = Chooser::new(candidates.clone(), &without_model, aim, start).map_err(|_| error.clone())?;
        let note = format!(
            "The model cannot price the candidates, so they are chosen without it, and the command must report the rest as JSON: {}",
            error.message()
        );
        let counters = counter_columns(manifest, &model);
        Ok(Self { chooser, manifest: manifest.clone(), model: Some(model), counters, notes: vec![note] })
    }

    /// The counters that a new file gets a column for, whether or not its first run gives them. A built-in model's are for
    /// the commands that have any.
    pub fn counters_to_keep(&self, first: &Results) -> &[String] {
        let model = self.model.as_ref().unwrap_or(self.chooser.model());
        let is_declared = !self.manifest.observed.is_empty() || crate::models::names().all(|name| name != model.name());
        if is_declared || first.iter().any(|(name, _)| self.is_counter(name)) { &self.counters } else { &[] }
    }

    pub fn is_counter(&self, name: &str) -> bool {
        self.counters.iter().any(|own| same_name(own, name))
    }

    /// The runs in a table. Unless the manifest names its inputs, they are the columns of the `candidates` and the mappings
    /// of those, which are known before a run. What the command `reported` is not.
    pub fn data_set(
        &self,
        name: &str,
        runs: &Arc<Table>,
        candidates: &Header,
        reported: Vec<String>,
    ) -> Result<DataSet> {
        let mut manifest = self.manifest.clone();
        let is_input = |name: &&String| {
            let is_reported = |source: &String| reported.iter().any(|own| same_name(own, source));
            !name.is_empty() && !self.manifest.sources_of(name).iter().any(is_reported)
        };
        let names = candidates.names.iter().chain(self.manifest.mapped_names());
        manifest.inputs.get_or_insert_with(|| names.filter(is_input).cloned().collect());
        let told = DataSet::from_table(name, runs, &manifest)?;
        // Where the runs show as much by themselves, the card is the one that `fit` gives.
        let has_same_roles = |data: &DataSet| match (data.clear_roles(), told.roles()) {
            (Ok(shown), Ok(told)) => shown.settings == told.settings && shown.unvaried == told.unvaried,
            _ => false,
        };
        Ok(DataSet::from_table(name, runs, &self.manifest).ok().filter(has_same_roles).unwrap_or(told))
    }
}
