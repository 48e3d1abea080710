//! Tells apart rows that a formula takes for repeats, where a correction can learn what differs between them.

use std::collections::BTreeMap;

use super::dataset::DataSet;
use super::survey::MOST_ROWS;
use crate::error::Result;
use crate::model::column::level_value;
use crate::model::frame::Level;
use crate::runs::screen::has_word_of;
use crate::stats;

/// Words in the names of columns that count repeats. A first repeat may well be slower, and is no alternative.
const REPEAT_WORDS: &str = "rep reps repeat repetition iter iteration trial run seed sample idx index";
/// A column of numbers is cut into at most this many bands.
const BANDS: usize = 16;
/// A column matters if the times differ between its values by this many times the variance that chance gives,
const SURE: f64 = 12.0;
/// and typically by over this log ratio.
const NOTICEABLE: f64 = 0.01;

impl DataSet {
    /// Where the manifest asks for a correction, the same tables with `id` extended by each usable column that
    /// explains how the repeats of a run differ. Merged, they would hide both the effect and the wrong picks.
    pub(super) fn with_alternatives_apart(self) -> Result<Self> {
        let runs = self.runs();
        if self.manifest().fit.correct != Some(true) || runs.rows_timed() == runs.len() {
            return Ok(self);
        }
        let repeated = || (0..runs.len()).filter(|&run| runs.repeats(run).len() > 1);
        let count: usize = repeated().map(|run| runs.repeats(run).len()).sum();
        let (mut rows, mut of_rows, mut deviations) = (Vec::new(), Vec::new(), Vec::new());
        for run in repeated().step_by(count.div_ceil(MOST_ROWS)) {
            let repeats = runs.repeats(run).iter().step_by(runs.repeats(run).len().div_ceil(MOST_ROWS));
            let logs = repeats.clone().map(|repeat| libm::log(repeat.time));
            let mean = stats::mean(logs.clone()).unwrap_or(0.0);
            deviations.extend(logs.map(|log| log - mean));
            of_rows.extend(repeats.clone().map(|_| run));
            rows.extend(repeats);
        }
        let survey = self.survey(&rows, self.trusted_in(&of_rows))?;
        let names = survey.columns.into_iter().map(|(name, _)| name).filter(|name| !has_word_of(name, REPEAT_WORDS));
        let sampled = self.sampled(&names.collect::<Vec<_>>(), &rows).into_iter();
        let mattering = sampled.filter(|column| matters(&bands(&column.codes, &column.levels), &deviations));
        let further: Vec<_> = mattering.map(|column| column.name).collect();
        if further.is_empty() {
            return Ok(self);
        }
        // A model that names no `id` has `label`, which its tables may lack.
        let own = self.model().id.iter().map(|&column| self.model().columns[column].name.clone());
        let own = own.filter(|name| self.is_in_every_table(name));
        let mut manifest = self.manifest().clone();
        manifest.id = Some(own.chain(further).collect());
        if self.model().group.is_empty() && self.model().problem.is_empty() {
            // What was one run is still held out whole, or its parts would predict each other.
            let priced = self.model().columns.iter().filter(|column| column.priced).map(|column| column.name.clone());
            manifest.problem = Some(priced.filter(|name| self.is_in_every_table(name)).collect());
        }
        Self::as_declared(self.name(), &self.tables(), self.model(), &manifest)
    }
}

/// Each row's value of a label, or band of a column of many numbers.
fn bands(codes: &[f64], levels: &[Level]) -> Vec<usize> {
    let mut sorted: Vec<_> = levels.iter().map(|level| level_value(level)).collect();
    let is_banded = levels.len() > BANDS && sorted.iter().all(|value| value.is_finite());
    sorted.sort_unstable_by(f64::total_cmp);
    let band = |code: usize| sorted.partition_point(|&value| value < level_value(&levels[code])) * BANDS / levels.len();
    codes.iter().map(|&code| if is_banded { band(code as usize) } else { code as usize }).collect()
}

/// A one-way analysis of the variance of each row's log time about its run's mean.
fn matters(bands: &[usize], deviations: &[f64]) -> bool {
    let mut sums = BTreeMap::<usize, (f64, f64)>::new();
    for (&band, deviation) in bands.iter().zip(deviations) {
        let (count, sum) = sums.entry(band).or_default();
        (*count, *sum) = (*count + 1.0, *sum + deviation);
    }
    let between: f64 = sums.values().map(|(count, sum)| sum * sum / count).sum();
    let within = deviations.iter().map(|deviation| deviation * deviation).sum::<f64>() - between;
    let [rows, count] = [deviations.len(), sums.len()].map(|count| count as f64);
    // The runs' own means take up to half of the freedom that is left.
    between / rows > NOTICEABLE.powi(2) && between * (rows - count) / 2.0 > SURE * within * (count - 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_matters_only_if_it_explains_a_noticeable_spread() {
        let mut rng = stats::rng(0, "test", 0);
        let bands: Vec<_> = (0..200).map(|row| row % 2).collect();
        for (effect, noise, expected) in [(0.1, 0.02, true), (0.0, 0.3, false), (0.002, 0.0001, false)] {
            let deviation = |&band: &usize| effect * (band as f64 - 0.5) + noise * stats::normal(&mut rng);
            assert_eq!(matters(&bands, &bands.iter().map(deviation).collect::<Vec<_>>()), expected);
        }
    }
}
