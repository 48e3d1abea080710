//! Decides what a campaign chooses by, and what its runs are fitted with.

use std::sync::Arc;

use crate::card::fields::Card;
use crate::error::{ErrorKind, Result};
use crate::ingest::dataset::DataSet;
use crate::ingest::header::Header;
use crate::ingest::manifest::Manifest;
use crate::ingest::table::Table;
use crate::model::definition::Model;
use crate::runs::left_out::Unusable;
use crate::runs::screen::Suspicion;
use crate::suggest::chooser::Chooser;
use crate::suggest::goal::Goal;

pub(super) struct Plan {
    pub chooser: Chooser,
    /// What to fit the runs with.
    pub manifest: Manifest,
    /// A model that reads columns which the candidates lack, and which the command must then report.
    pub model: Option<Model>,
    pub note: Option<String>,
}

impl Plan {
    pub fn new(candidates: &Arc<Table>, manifest: &Manifest, start: Option<&Card>, goal: Goal) -> Result<Self> {
        let error = match Chooser::new(candidates.clone(), manifest, goal, start) {
            Ok(chooser) => return Ok(Self { manifest: chooser.manifest().clone(), chooser, model: None, note: None }),
            Err(error) => error,
        };
        let named = manifest.named_model()?.filter(|_| error.kind() == ErrorKind::Data).ok_or(error.clone())?;
        let model = manifest.apply_keys(&named)?;
        let mut without_model = manifest.clone();
        without_model.model = None;
        without_model.measured = Some(manifest.measured_for(&model).to_owned());
        without_model.group = Some(model.file.group.clone());
        let chooser = Chooser::new(candidates.clone(), &without_model, goal, start).map_err(|_| error.clone())?;
        let note = format!(
            "The model cannot price the candidates, so they are chosen without it, and the command must report the rest as JSON: {}",
            error.message()
        );
        Ok(Self { chooser, manifest: manifest.clone(), model: Some(model), note: Some(note) })
    }

    /// The runs in a table. A correction or a draft may not read what the command `reported`, which no candidate has. It
    /// may read a column of the `candidates` that follows the time, since that is known before a run.
    pub fn data_set(
        &self,
        name: &str,
        runs: &Arc<Table>,
        candidates: &Header,
        reported: Vec<String>,
    ) -> Result<DataSet> {
        let mut manifest = self.manifest.clone();
        if manifest.outline().is_none() && manifest.fit.correct != Some(true) {
            return DataSet::from_table(name, runs, &manifest);
        }
        manifest.ignore.extend(reported.into_iter().filter(|name| !name.is_empty()));
        let left_out = DataSet::as_declared(
            "",
            std::slice::from_ref(runs),
            self.model.as_ref().unwrap_or(self.chooser.model()),
            &manifest.unamended(),
        )?
        .survey_rows()?
        .left_out;
        let follows = left_out
            .into_iter()
            .filter(|(name, why)| *why == Unusable::Suspected(Suspicion::FollowsTime) && candidates.has(name));
        manifest.allow.extend(follows.map(|(name, _)| name));
        DataSet::from_table(name, runs, &manifest)
    }
}
