//! What a choice is made from, and reading its tables.

use std::sync::Arc;

use super::goal::Aim;
use crate::card::fields::Card;
use crate::error::Result;
use crate::model::column::ColumnKind;
use crate::model::definition::Model;
use crate::model::parse::can_spell;
use crate::read::bind::{Purpose, Rows, bind};
use crate::read::binding::Binding;
use crate::read::candidates::Candidates;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::settings::Settings;
use crate::text::same_name;

/// The most columns beside the model's that are read.
const MOST_FURTHER: usize = 256;

/// What is known of the model's coefficients.
#[derive(Clone, Copy)]
pub(super) enum Formula<'f> {
    Fitted(&'f Card),
    /// Its priors.
    Unfitted,
    /// The model is only there to read the tables.
    Absent,
}

/// Tables, and how to read them.
#[derive(Clone, Copy)]
pub(super) struct Reading<'r> {
    pub tables: &'r [Arc<Table>],
    pub manifest: &'r Manifest,
    /// The mapped names whose mapping wins over a table's own column.
    pub shadowed: &'r [String],
    pub rows: Rows<'r>,
}

pub(super) struct Request<'r> {
    pub aim: &'r Aim,
    pub count: usize,
    pub model: &'r Model,
    pub formula: Formula<'r>,
    pub start: Option<&'r Card>,
    pub settings: &'r Settings,
    pub candidates: Reading<'r>,
    pub runs: Reading<'r>,
    /// The candidates that are being measured, by their rows in the table.
    pub pending: &'r [usize],
    /// Others that must not be chosen.
    pub taken: &'r [usize],
}

impl Reading<'_> {
    fn purpose(&self) -> Purpose<'_> {
        Purpose::Candidates { shadowed: self.shadowed, rows: self.rows }
    }

    pub fn bindings(&self, model: &Model) -> Result<Vec<Binding>> {
        let bound = |table| Ok(bind(table, std::slice::from_ref(model), self.manifest, self.purpose())?.1);
        self.tables.iter().map(bound).collect()
    }

    pub fn read(&self, model: &Model) -> Result<Candidates> {
        Candidates::read(self.tables, model, self.manifest, self.purpose())
    }
}

/// The `[observed]` columns, and those that their mappings read. None is known before a run.
pub(crate) fn counter_columns(manifest: &Manifest, model: &Model) -> Vec<String> {
    manifest.observed_for(model).into_iter().flat_map(|(column, _)| manifest.sources_of(column)).collect()
}

impl Request<'_> {
    /// The model with every further column that the candidates and the runs both have, as text. A column that a
    /// candidate has is known before its run.
    pub fn widened_model(&self) -> Result<Model> {
        let (offered, runs) = (self.candidates.bindings(self.model)?, self.runs.bindings(self.model)?);
        let is_shared = |name: &&str| runs.iter().all(|run| run.describing_headers().any(|own| same_name(own, name)));
        let is_among = |name: &str, listed: &[String]| listed.iter().any(|listed| same_name(listed, name));
        let Manifest { inputs, ignore, .. } = self.runs.manifest;
        let counters = counter_columns(self.runs.manifest, self.model);
        let is_usable = |name: &&str| {
            can_spell(name)
                && !is_among(name, &counters)
                && !is_among(name, ignore)
                && inputs.as_ref().is_none_or(|inputs| is_among(name, inputs))
        };
        let names = offered[0].describing_headers().filter(is_shared).filter(is_usable);
        let as_text = |name| match self.model.columns.iter().find(|own| same_name(&own.name, name)) {
            Some(own) => (own.kind == ColumnKind::Key).then_some(own.name.as_str()),
            None => Some(name),
        };
        let mut names: Vec<_> = names.filter_map(as_text).take(MOST_FURTHER).collect();
        // The order of a table's columns must not matter.
        names.sort_by_key(|name| name.to_lowercase());
        Ok(self.model.with_columns(names.into_iter().map(|name| (name, true))))
    }
}
