//! The little that a table must share with others to pool with them, so that a new one can be
//! checked without reading the rest again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::binding::{self, Purpose};
use super::cell::Spellings;
use super::failed::Dropped;
use super::{Manifest, Origin, Reason, read};
use crate::model::{self, Frame, Level};
use crate::{Error, Loss, Model, Result, Table};

/// One table, read by itself. It may hold no run with a time.
pub(crate) struct Batch<'m> {
    /// Its model's place among those that it was read for.
    pub model_index: usize,
    model: &'m Model,
    table: Arc<Table>,
    frame: Frame,
    origins: Vec<Origin>,
    dropped: Dropped,
}

/// What the tables of one data set hold between them. Its size does not grow with their rows.
#[derive(Clone, Default)]
pub(crate) struct Outline {
    /// Rows read, as a card counts them.
    pub rows: usize,
    peak: Option<f64>,
    /// The values of each column that splits a coefficient, in lower case.
    levels: BTreeMap<usize, BTreeSet<Level>>,
}

impl<'m> Batch<'m> {
    pub fn read(table: Table, models: &'m [Model], manifest: &Manifest) -> Result<Self> {
        let table = Arc::new(table);
        let (model_index, binding) = binding::bind(&table, models, manifest, Purpose::Runs)?;
        let model = &models[model_index];
        binding::check_mapped_names(model, manifest)?;
        let width = model.columns.len();
        let (mut values, mut origins) = (vec![Vec::new(); width], Vec::new());
        let (mut spellings, mut dropped) = (Spellings::default(), Dropped::default());
        for part in read::read_parts(model, &[binding])? {
            part.values.iter().enumerate().for_each(|(index, &value)| values[index % width].push(value));
            origins.extend(part.rows.iter().map(|repeat| repeat.origin));
            spellings.absorb(&part.spellings);
            part.dropped.0.iter().for_each(|(&reason, (count, places))| dropped.add(reason, *count, places));
        }
        let frame = spellings.into_frame(model, values, origins.len());
        Ok(Self { model_index, model, table, frame, origins, dropped })
    }

    pub fn rows(&self) -> usize {
        self.frame.rows + self.dropped.total()
    }

    /// The rows that are no runs, by the reasons that a card gives.
    pub fn dropped(&self) -> BTreeMap<String, usize> {
        self.dropped.0.iter().map(|(reason, (count, _))| (reason.words().0.to_owned(), *count)).collect()
    }

    /// Refuses a batch that is empty or incomplete, or has a run that the model cannot price, which
    /// would fail every fit from then on.
    pub fn check(&self, manifest: &Manifest) -> Result<()> {
        if let Some((_, places)) = self.dropped.0.get(&Reason::CutShort) {
            let error = Error::data("the last row is cut short").with_remedy("Send whole rows.");
            return Err(self.table.placed(error, places[0].offset));
        }
        if self.rows() == 0 {
            let error = Error::data("the table has a header and no rows").with_remedy("Add one row for each run.");
            return Err(error.in_file(self.table.name()));
        }
        let mut coefficients = self.model.coefficients(&self.frame.levels)?;
        // The manifest may name levels that only other tables hold.
        let is_here = |name: &str| coefficients.iter().any(|coefficient| coefficient.answers_to(name));
        let (mut overrides, mut fixes) = (manifest.coefficients.clone(), manifest.fix.clone());
        overrides.retain(|name, _| is_here(name));
        fixes.retain(|name, _| is_here(name));
        model::amend(&mut coefficients, &overrides, &fixes)?;
        if self.frame.rows == 0 {
            return Ok(());
        }
        let starts: Vec<_> = coefficients.iter().map(model::Coefficient::start).collect();
        let is_time = |time: f64| time.is_finite() && (time > 0.0 || manifest.fit.loss == Some(Loss::Squared));
        // Priors of zero may give no time where fitted values will.
        let nonzero = |coefficient: &model::Coefficient| match coefficient.start() {
            0.0 if coefficient.fixed.is_none() => (coefficient.max / 2.0).min(1.0),
            start => start,
        };
        let moved: Vec<_> = coefficients.iter().map(nonzero).collect();
        let [first, second] = [&starts, &moved].map(|values| self.model.predict(values, &self.frame));
        match (0..self.frame.rows).find(|&row| !is_time(first[row]) && !is_time(second[row])) {
            Some(row) => {
                let blamed = self.model.blame(&coefficients, &starts, &self.frame, row, "this row");
                let error = Error::data(blamed.message()).with_remedy(blamed.remedy().unwrap_or("Correct the row."));
                Err(self.table.placed(error, self.origins[row].offset))
            }
            None => Ok(()),
        }
    }

    pub fn has_runs(&self) -> bool {
        self.frame.rows > 0
    }

    /// The name and values of the column of the peak, where the model has one.
    fn peaks(&self) -> Option<(&str, &[f64])> {
        let name = &self.model.file.hardware.streams.as_ref()?.peak;
        Some((name, &self.frame.values[self.model.column(name)?]))
    }
}

impl Outline {
    pub fn add(&mut self, batch: &Batch) {
        self.rows += batch.rows();
        self.peak = self.peak.or_else(|| batch.peaks()?.1.first().copied());
        for column in (0..batch.model.file.coefficients.len()).filter_map(|index| batch.model.split_column(index)) {
            let levels = batch.frame.levels[column].iter().map(|level| level.to_ascii_lowercase());
            self.levels.entry(column).or_default().extend(levels);
        }
    }

    /// This outline with a batch added, if the two can be read as one data set.
    pub fn pooled_with(&self, batch: &Batch) -> Result<Self> {
        let mut pooled = self.clone();
        pooled.add(batch);
        if let Some(((name, peaks), usual)) = batch.peaks().zip(pooled.peak)
            && let Some(row) = peaks.iter().position(|&peak| peak != usual)
        {
            let message =
                format!("`{name}` is {} here and {usual} in other runs, and a data set has one peak", peaks[row]);
            let error = Error::data(message).with_remedy("Post each memory's runs to a data set of their own.");
            return Err(batch.table.placed(error, batch.origins[row].offset));
        }
        let mut levels = vec![Vec::new(); batch.model.columns.len()];
        pooled.levels.iter().for_each(|(&column, found)| levels[column].extend(found.iter().cloned()));
        batch.model.coefficients(&levels)?;
        Ok(pooled)
    }
}
