//! Tells apart rows that a formula takes for repeats.

use super::dataset::DataSet;
use super::roles::MOST_ROWS;
use crate::bands::{Variance, bands, by_value};
use crate::error::Result;
use crate::runs::roles::column::ColumnSample;
use crate::runs::roles::hints;
use crate::stats;

/// A column of numbers is cut into at most this many bands.
const BANDS: usize = 16;
/// A column matters if Fisher's F is over this. The runs' own means take up to half of the freedom, so it stands for 12.
const SURE: f64 = 24.0;
/// And if the times typically differ between its values by over this log ratio.
const NOTICEABLE: f64 = 0.01;

impl DataSet {
    /// Where the manifest asks for a correction, the same tables with `id` extended by each setting that explains how the
    /// repeats of a run differ. Merged, they would hide both the effect and the wrong picks.
    pub(super) fn with_alternatives_apart(self) -> Result<Self> {
        if self.manifest().fit.correct != Some(true) || self.runs().totals.is_some() {
            return Ok(self);
        }
        if let Some(mapped) = self.with_blanks_filled(self.manifest())? {
            return Self::from_tables(self.name(), &self.tables(), self.model(), &mapped);
        }
        if self.runs().rows_timed() == self.runs().len() {
            return Ok(self);
        }
        let further = self.separating(self.roles()?.settings.iter().map(|(name, _)| name.clone()));
        if further.is_empty() {
            return Ok(self);
        }
        // A model that names no `id` has `label`, which its tables may lack.
        let own = self.model().id.iter().map(|&column| self.model().columns[column].name.clone());
        let own = own.filter(|name| self.is_in_every_table(name));
        let mut manifest = self.manifest().clone();
        manifest.id = Some(own.chain(further.into_iter().map(|(column, _)| column.name)).collect());
        if self.model().group.is_empty() && self.model().problem.is_empty() {
            // What was one run is still held out whole, or its parts would predict each other.
            let priced = self.model().columns.iter().filter(|column| column.priced).map(|column| column.name.clone());
            manifest.problem = Some(priced.filter(|name| self.is_in_every_table(name)).collect());
        }
        let mut apart = Self::as_declared(self.name(), &self.tables(), self.model(), &manifest)?;
        apart.roles = self.roles;
        Ok(apart)
    }

    /// Those of the columns that explain how the repeats of a run differ, each with the variance of the log times about their runs' means.
    pub(super) fn separating(&self, names: impl Iterator<Item = String>) -> Vec<(ColumnSample, Variance)> {
        let runs = self.runs();
        let repeated = || (0..runs.len()).filter(|&run| runs.repeats(run).len() > 1);
        let count: usize = repeated().map(|run| runs.repeats(run).len()).sum();
        let (mut rows, mut deviations) = (Vec::new(), Vec::new());
        for run in repeated().step_by(count.div_ceil(MOST_ROWS)) {
            let repeats = runs.repeats(run).iter().step_by(runs.repeats(run).len().div_ceil(MOST_ROWS));
            let logs = repeats.clone().map(|repeat| libm::log(repeat.time));
            let mean = stats::mean(logs.clone()).unwrap_or(0.0);
            deviations.extend(logs.map(|log| log - mean));
            rows.extend(repeats);
        }
        let names: Vec<_> = names.filter(|name| !hints::has_word_of(name, hints::REPEAT)).collect();
        let separating = |column: ColumnSample| {
            let numbers = ColumnSample::with_numbers(column.clone());
            let has_few = numbers.is_label() || column.levels.len() <= BANDS;
            let bands = if has_few { by_value(&numbers.values) } else { bands(&numbers.values, BANDS, 1) };
            Some((column, Variance::new(&bands, &deviations).filter(matters)?))
        };
        self.sampled(&names, &rows).into_iter().filter_map(separating).collect()
    }
}

fn matters(variance: &Variance) -> bool {
    variance.between / variance.count > NOTICEABLE.powi(2) && variance.statistic() > SURE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_matters_only_if_it_explains_a_noticeable_spread() {
        let mut rng = stats::rng(0, "test", 0);
        let bands: Vec<_> = (0..200).map(|row| f64::from(row % 2)).collect();
        for (effect, noise, expected) in [(0.1, 0.02, true), (0.0, 0.3, false), (0.002, 0.0001, false)] {
            let deviation = |&band: &f64| effect * (band - 0.5) + noise * stats::normal(&mut rng);
            assert_eq!(
                matters(&Variance::new(&by_value(&bands), &Vec::from_iter(bands.iter().map(deviation))).unwrap()),
                expected
            );
        }
    }
}
