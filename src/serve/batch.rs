//! A posted table, read and checked by itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::place::{KindIndex, Place};
use crate::error::{Error, Result};
use crate::model::coefficient::{Coefficient, amend};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::read::bind::check_mapped_names;
use crate::read::chunks::read_chunks;
use crate::read::table::Table;
use crate::runs::chunk::frame_of;
use crate::runs::dropped::{DropReason, Dropped};
use crate::runs::origin::Origin;
use crate::text::same_name;

/// One table, read by itself. It may hold no run with a time.
pub(super) struct Batch<'m> {
    pub kind: KindIndex,
    pub place: &'m Place,
    pub model: &'m Model,
    pub table: Arc<Table>,
    pub frame: Frame,
    pub origins: Vec<Origin>,
    /// Where the model is drafted, the headers that it may read, in lower case.
    pub draft_headers: Option<BTreeSet<String>>,
    /// The rows that are no runs, by the reasons that a card gives.
    pub dropped: Dropped,
}

impl<'m> Batch<'m> {
    pub fn read(table: &Arc<Table>, index: usize, place: &'m Place) -> Result<Self> {
        let Place { models, manifest, .. } = place;
        let (model_index, binding) = manifest.bind_runs(table, models)?;
        let (model, table) = (&models[model_index], binding.table.clone());
        check_mapped_names(model, manifest)?;
        let is_read = |name: &&String| !name.is_empty() && !manifest.ignore.iter().any(|other| same_name(other, name));
        let headers = binding.header.names.iter().filter(is_read).map(|name| name.to_lowercase());
        let draft_headers = manifest.outline().map(|_| headers.collect());
        let (chunks, mut dropped) = (read_chunks(model, &[binding])?, Dropped::default());
        chunks.iter().for_each(|chunk| dropped.absorb(&chunk.dropped));
        let origins: Vec<_> = chunks.iter().flat_map(|chunk| &chunk.rows).map(|repeat| repeat.origin).collect();
        let frame = frame_of(model, chunks.iter().map(|chunk| (&chunk.values[..], &chunk.spellings)), origins.len());
        Ok(Self { kind: (index, model_index), place, model, table, frame, origins, draft_headers, dropped })
    }

    pub fn rows(&self) -> usize {
        self.frame.rows + self.dropped.total()
    }

    /// Refuses a batch that is empty or incomplete, or has a run that the model cannot price, which
    /// would fail every fit from then on.
    pub fn check(&self) -> Result<()> {
        let manifest = &self.place.manifest;
        if let Some((_, places)) = self.dropped.0.get(&DropReason::CutShort) {
            let error = Error::data("the last row is cut short").with_remedy("Send whole rows.");
            return Err(self.table.placed(error, places[0].position));
        }
        if self.rows() == 0 {
            let error = Error::data("the table has a header and no rows").with_remedy("Add one row for each run.");
            return Err(error.in_file(self.table.name()));
        }
        let mut coefficients = self.model.coefficients(&self.frame.levels)?;
        // The manifest may name levels that only other tables hold.
        let is_here = |name: &str| coefficients.iter().any(|coefficient| coefficient.name.is_selected_by(name));
        let (mut overrides, mut fixes) = (manifest.coefficients.clone(), manifest.fix.clone());
        overrides.retain(|name, _| is_here(name));
        fixes.retain(|name, _| is_here(name));
        amend(&mut coefficients, &overrides, &fixes)?;
        if self.frame.rows == 0 {
            return Ok(());
        }
        let starts: Vec<_> = coefficients.iter().map(Coefficient::start).collect();
        let loss = manifest.fit.loss.unwrap_or_default();
        // Priors of zero may give no time where fitted values will.
        let nonzero = |coefficient: &Coefficient| match coefficient.start() {
            0.0 if coefficient.fixed.is_none() => (coefficient.max / 2.0).min(1.0),
            start => start,
        };
        let moved: Vec<_> = coefficients.iter().map(nonzero).collect();
        let [first, second] = [&starts, &moved].map(|values| self.model.predict(values, &self.frame));
        match (0..self.frame.rows).find(|&row| !loss.accepts(first[row]) && !loss.accepts(second[row])) {
            Some(row) => {
                let blamed = self.model.blame(&coefficients, &starts, &self.frame, row, "this row");
                let error = Error::data(blamed.message()).with_remedy(blamed.remedy().unwrap_or("Correct the row."));
                Err(self.table.placed(error, self.origins[row].position))
            }
            None => Ok(()),
        }
    }

    pub fn has_runs(&self) -> bool {
        self.frame.rows > 0
    }
}
