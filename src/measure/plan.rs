//! Decides what a campaign chooses by, and what its runs are fitted with.

use std::sync::Arc;

use crate::card::fields::Card;
use crate::error::{ErrorKind, Result};
use crate::ingest::manifest::Manifest;
use crate::ingest::table::Table;
use crate::model::definition::Model;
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
}
