//! Prices and ranks the rows of a table.

use std::sync::Arc;

use indexmap::IndexMap;

use super::predictor::{Predictor, corrected};
use super::resampled::Resampled;
use super::warnings;
use crate::assess::finding::Finding;
use crate::assess::score::ranking_key;
use crate::card::fields::Card;
use crate::error::Result;
use crate::ingest::bind::Purpose;
use crate::ingest::candidates::Candidates;
use crate::ingest::manifest::Manifest;
use crate::ingest::table::Table;
use crate::model::definition::Model;
use crate::progress::{Monitor, Progress};
use crate::runs::origin::InputRow;

/// What a card says of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The time.
    pub predicted: f64,
    /// 1 for the fastest of its group. Equal predictions share a rank.
    pub rank: usize,
    /// The range that 95% of new runs fall in; `None` from a quick card.
    pub interval: Option<[f64; 2]>,
    /// The chance that it is the fastest of its group when measured; `None` from a quick card.
    pub p_best: Option<f64>,
    /// The formula's own time.
    pub formula: f64,
    /// The factor on that which gives `predicted`; `None` from a card without a correction.
    pub correction: Option<f64>,
}

/// A table with a prediction for every row.
pub struct Predictions {
    pub(crate) predictor: Predictor,
    pub(crate) candidates: Candidates,
    rows: Vec<Prediction>,
    /// An edited card, mappings that nothing reads, and rows that are outside the measured range or that depend on an
    /// undetermined coefficient.
    pub warnings: Vec<Finding>,
}

impl Card {
    /// Prices every row of a table that has the model's columns, or those that its mapping reads.
    pub fn predict(&self, table: &Arc<Table>) -> Result<Predictions> {
        self.predict_with(table, &Manifest::default())
    }

    /// The same, with the mappings and decimal mark of `flags` over the card's own.
    pub fn predict_with(&self, table: &Arc<Table>, flags: &Manifest) -> Result<Predictions> {
        self.predict_with_progress(table, flags, &())
    }

    /// The same, which `progress` may cancel.
    pub fn predict_with_progress(
        &self,
        table: &Arc<Table>,
        flags: &Manifest,
        progress: &dyn Progress,
    ) -> Result<Predictions> {
        let (predictor, candidates) = self.predictor_for(table, flags)?;
        let (formula, corrections) =
            (predictor.times_at(&predictor.values, &candidates.frame), predictor.corrections(&candidates.frame));
        let (corrections, predicted) = (corrections.as_deref(), corrected(formula.clone(), corrections.as_deref()));
        predictor.check(&predicted, &candidates, |time| self.settings.loss.accepts(time))?;
        let groups = candidates.grouped();
        let resampled =
            Resampled::new(self, &predictor, &candidates.frame, corrections, &groups, &Monitor::new(progress))?;
        let prediction = |(row, rank): (usize, usize)| Prediction {
            predicted: predicted[row],
            rank,
            interval: resampled.as_ref().map(|resampled| resampled.interval(row, predicted[row])),
            p_best: resampled.as_ref().map(|resampled| resampled.win_chances[row]),
            formula: formula[row],
            correction: corrections.map(|corrections| corrections[row].factor),
        };
        let rows = ranks(&predicted, groups).into_iter().enumerate().map(prediction).collect();
        let warnings = warnings::about(self, &predictor, &candidates, flags, &formula, corrections, resampled.as_ref());
        Ok(Predictions { predictor, candidates, rows, warnings })
    }

    /// A table's rows as this card reads them, and the predictor for their levels.
    pub(crate) fn predictor_for(&self, table: &Arc<Table>, flags: &Manifest) -> Result<(Predictor, Candidates)> {
        let model = self.keyed_model()?;
        let candidates = self.candidates(&model, table, flags)?;
        Ok((Predictor::new(self, &model, &candidates.frame.levels)?, candidates))
    }

    pub(crate) fn candidates(&self, model: &Model, table: &Arc<Table>, flags: &Manifest) -> Result<Candidates> {
        let shadowed = &self.mapped_over(flags);
        let purpose = Purpose::Candidates { shadowed, as_runs: false };
        let manifest = self.manifest_for_candidates().overridden_by(flags);
        let read = |model: &Model| Candidates::read(std::slice::from_ref(table), model, &manifest, purpose);
        read(model).map_err(|error| {
            let formula_can = || self.manifest.apply_keys(&self.model).and_then(|formula| read(&formula)).is_ok();
            if self.correction.is_none() || !formula_can() {
                return error;
            }
            let remedy = error.remedy().unwrap_or_default().to_owned();
            error.with_remedy(remedy + "\n  Only the card's correction needs this; `predict --no-correction` prices by the formula alone.")
        })
    }

    /// The same for tables as a fit reads them, which may have times. The manifest `beside` them supplies
    /// only what the card's own leaves open.
    pub(crate) fn predictor_for_runs(
        &self,
        tables: &[Arc<Table>],
        beside: &Manifest,
        flags: &Manifest,
    ) -> Result<(Predictor, Candidates)> {
        let manifest = beside.clone().overridden_by(&self.manifest_for_candidates()).overridden_by(flags);
        let (model, shadowed) = (self.keyed_model()?, &self.mapped_over(flags));
        let candidates = Candidates::read(tables, &model, &manifest, Purpose::Candidates { shadowed, as_runs: true })?;
        Ok((Predictor::new(self, &model, &candidates.frame.levels)?, candidates))
    }

    /// The mapped names whose mapping wins over a table's own column.
    fn mapped_over(&self, flags: &Manifest) -> Vec<String> {
        self.shadowed.iter().chain(flags.columns.keys()).cloned().collect()
    }

    fn manifest_for_candidates(&self) -> Manifest {
        // The runs' decimal mark says nothing of another table's.
        let mut manifest = self.manifest.clone();
        manifest.decimal = None;
        manifest
    }
}

/// Each row's rank in its group, from 1. Equal predictions share a rank.
fn ranks(predicted: &[f64], groups: Vec<Vec<usize>>) -> Vec<usize> {
    let key = |row: usize| ranking_key(predicted[row]);
    let mut ranks = vec![1; predicted.len()];
    for mut group in groups {
        group.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        for (place, pair) in group.windows(2).enumerate() {
            ranks[pair[1]] = if key(pair[0]) == key(pair[1]) { ranks[pair[0]] } else { place + 2 };
        }
    }
    ranks
}

impl Predictions {
    /// One prediction for each row, in the table's order; for a row that holds several runs, one for each.
    pub fn rows(&self) -> &[Prediction] {
        &self.rows
    }

    /// The table's row for each of [`Predictions::rows`]. The two differ only where a manifest's
    /// `[[runs]]` give a row several runs, or none.
    pub fn input_rows(&self) -> Vec<InputRow> {
        (0..self.rows.len()).map(|row| self.candidates.input_row(row)).collect()
    }

    /// The first row of rank 1 in each group, as ascending indices into [`Predictions::rows`].
    pub fn winners(&self) -> Vec<usize> {
        let mut won = foldhash::HashSet::default();
        (0..self.rows.len())
            .filter(|&row| self.rows[row].rank == 1 && won.insert(self.candidates.groups[row]))
            .collect()
    }

    /// For each of [`Predictions::rows`], the largest of the terms that compete to limit its speed.
    pub fn bottlenecks(&self) -> Vec<&str> {
        self.predictor.bottlenecks(&self.candidates.frame)
    }

    /// Every term of the model, with its value for each of [`Predictions::rows`].
    pub fn terms(&self) -> IndexMap<&str, Vec<f64>> {
        self.predictor.terms(&self.candidates.frame).into_iter().collect()
    }
}
