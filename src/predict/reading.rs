//! Reads tables as a card does.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::predictor::Predictor;
use crate::card::fields::Card;
use crate::error::Result;
use crate::model::definition::Model;
use crate::model::parse::parse_expression;
use crate::read::bind::{Purpose, Rows, bind};
use crate::read::candidates::Candidates;
use crate::read::manifest::Manifest;
use crate::read::table::Table;

impl Card {
    /// A table's rows that pass `filter`, the predictor for their levels, and their chances of failing.
    pub(super) fn choices(
        &self,
        table: &Arc<Table>,
        flags: &Manifest,
        filter: Option<&str>,
    ) -> Result<(Predictor, Candidates, Option<Vec<f64>>)> {
        let mut flags = flags.clone();
        // As in a fit, `--where true` asks for every row.
        if filter.is_some_and(|filter| parse_expression(filter).is_ok_and(|expr| expr.names().next().is_none())) {
            flags.filter = filter.map(str::to_owned);
        }
        self.with_risks(|model| self.candidates(model, table, &flags, Rows::Choices(filter)))
    }

    /// Whether each of the `candidates` meets `valid`, now that their frame has the columns that were set. A manifest's
    /// `valid` may read any cell, so the table is read again with the new values as mappings.
    pub(super) fn valid_after(
        &self,
        predictor: &Predictor,
        candidates: &Candidates,
        table: &Arc<Table>,
        flags: &Manifest,
        filter: Option<&str>,
    ) -> Result<Vec<bool>> {
        let (model, mut is_valid) = (&predictor.model, candidates.is_valid.clone());
        let columns = predictor.changes.columns(model);
        if columns.is_empty() || (model.valid.is_none() && self.manifest.valid.is_none() && flags.valid.is_none()) {
            return Ok(is_valid);
        }
        let mut by_chip = BTreeMap::<Vec<_>, HashMap<_, _>>::new();
        for (row, &origin) in candidates.origins.iter().enumerate() {
            let mapping = |&at: &usize| (model.columns[at].name.clone(), candidates.frame.values[at][row].to_string());
            by_chip.entry(columns.iter().map(mapping).collect()).or_default().insert(origin, row);
        }
        for (mappings, rows) in by_chip {
            let mut flags = flags.clone();
            flags.columns.extend(mappings);
            let (_, again, _) = self.choices(table, &flags, filter)?;
            for (origin, now) in again.origins.iter().zip(again.is_valid) {
                rows.get(origin).inspect(|&&row| is_valid[row] = now);
            }
        }
        Ok(is_valid)
    }

    /// The rows that `read` gives for the model of the first failure rule whose columns they have, with the predictor
    /// for their levels, and their chances by that rule.
    fn with_risks(
        &self,
        read: impl Fn(&Model) -> Result<Candidates>,
    ) -> Result<(Predictor, Candidates, Option<Vec<f64>>)> {
        let own = self.keyed_model()?.with_columns(self.unvaried.keys().map(|name| (name.as_str(), true)));
        let by_rule = self.failures.iter().flat_map(|failures| &failures.rules).find_map(|rule| {
            let model = rule.reading(&own);
            let candidates = read(&model).ok()?;
            let is_read = |column: usize| {
                let is_needed = model.columns[column].priced || model.group.contains(&column);
                is_needed || candidates.bound.0.iter().all(|binding| binding.has_column(column))
            };
            (rule.inputs(&model)?.into_iter().all(is_read))
                .then(|| (Some(rule.chances(&model, &candidates.frame)), candidates, model))
        });
        let (chances, candidates, model) = match by_rule {
            Some(read) => read,
            None => (None, read(&own)?, own),
        };
        Ok((Predictor::new(self, &model, &candidates.frame.levels)?, candidates, chances))
    }

    /// All of a table's rows, whether or not they can run, and the predictor for their levels.
    pub(crate) fn predictor_for(&self, table: &Arc<Table>, flags: &Manifest) -> Result<(Predictor, Candidates)> {
        let model = self.keyed_model()?;
        let candidates = self.candidates(&model, table, flags, Rows::Any)?;
        Ok((Predictor::new(self, &model, &candidates.frame.levels)?, candidates))
    }

    pub(crate) fn candidates(
        &self,
        model: &Model,
        table: &Arc<Table>,
        flags: &Manifest,
        rows: Rows,
    ) -> Result<Candidates> {
        let shadowed = &self.mapped_over(flags);
        let purpose = Purpose::Candidates { shadowed, rows };
        let manifest = self.manifest_for_candidates().overridden_by(flags);
        let read = |model: &Model| self.read_candidates(std::slice::from_ref(table), model, &manifest, purpose);
        read(model).map_err(|error| {
            let formula_can = || self.manifest.apply_keys(&self.model).and_then(|formula| read(&formula)).is_ok();
            let lacks_a_column = || bind(table, std::slice::from_ref(model), &manifest, purpose).is_err();
            let hint = if self.correction.is_some() && formula_can() {
                "Only the card's correction needs this; `predict --no-correction` prices by the formula alone."
            } else if !self.chips.is_empty() && flags.join.is_empty() && lacks_a_column() {
                "If a table of data sheets has it, add that with `--join FILE`."
            } else if self.drafted && lacks_a_column() {
                "If the card reads a column that is only known after a run, fit again with `--ignore COLUMN`."
            } else {
                return error;
            };
            let remedy = format!("{}\n  {hint}", error.remedy().unwrap_or_default());
            error.with_remedy(remedy)
        })
    }

    /// The same for tables as a fit reads them, which may have times. The manifest `beside` them supplies
    /// only what the card's own leaves open.
    #[cfg(feature = "serve")]
    pub(crate) fn predictor_for_runs(
        &self,
        tables: &[Arc<Table>],
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<(Predictor, Candidates)> {
        let model = self.keyed_model()?;
        let candidates = self.read_runs(tables, &model, beside, flags)?;
        Ok((Predictor::new(self, &model, &candidates.frame.levels)?, candidates))
    }

    /// The same with each row's chance of failing, from a card that has seen failures.
    pub(crate) fn choices_among_runs(
        &self,
        tables: &[Arc<Table>],
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<(Predictor, Candidates, Option<Vec<f64>>)> {
        self.with_risks(|model| self.read_runs(tables, model, beside, flags))
    }

    fn read_runs(
        &self,
        tables: &[Arc<Table>],
        model: &Model,
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<Candidates> {
        let manifest = beside.clone().overridden_by(&self.manifest_for_candidates()).overridden_by(flags);
        let purpose = Purpose::Candidates { shadowed: &self.mapped_over(flags), rows: Rows::Runs };
        self.read_candidates(tables, model, &manifest, purpose)
    }

    fn read_candidates(
        &self,
        tables: &[Arc<Table>],
        model: &Model,
        manifest: &Manifest,
        purpose: Purpose,
    ) -> Result<Candidates> {
        let candidates = Candidates::read(tables, model, manifest, purpose)?;
        Ok(Candidates { frame: self.respelled(model, candidates.frame), ..candidates })
    }

    /// The mapped names whose mapping wins over a table's own column.
    pub(crate) fn mapped_over(&self, flags: &Manifest) -> Vec<String> {
        self.shadowed.iter().chain(flags.columns.keys()).cloned().collect()
    }

    pub(crate) fn manifest_for_candidates(&self) -> Manifest {
        // The runs' decimal mark says nothing of another table's.
        // And a card never names a file to read.
        let mut manifest = self.manifest.recorded();
        manifest.decimal = None;
        manifest
    }
}
