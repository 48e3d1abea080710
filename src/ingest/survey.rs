//! Finds the columns that a correction or a drafted formula may read, beside those that the model prices.

use std::collections::BTreeSet;

use super::binding::Binding;
use super::dataset::DataSet;
use super::mapping::Mapping;
use super::sampled::Sampled;
use crate::draft::outline;
use crate::error::Result;
use crate::limits;
use crate::model::parse::can_spell;
use crate::runs::left_out::{Survey, Unusable};
use crate::runs::origin::Repeat;
use crate::runs::placings;
use crate::runs::screen::{Suspect, Suspicion, screen};
use crate::text::same_name;

/// Columns are judged on about this many rows.
pub(super) const MOST_ROWS: usize = 2000;
/// Whether a column gives the winners away is judged on this many of each group's fastest rows.
const LEADING_ROWS: usize = 8;
/// The most columns that are looked at.
const MOST_COLUMNS: usize = 256;

impl DataSet {
    /// The data set with the further columns that its correction may read, and what was found of them all.
    pub(crate) fn for_correction(&self) -> Result<(std::borrow::Cow<'_, Self>, Survey)> {
        let mut survey = match &self.drafted {
            Some(drafted) => drafted.survey.clone(),
            None => self.survey_runs()?,
        };
        if let Ok(data) = self.with_columns(&survey.usable()) {
            return Ok((data, survey));
        }
        self.leave_out_unreadable(&mut survey);
        Ok((self.with_columns(&survey.usable())?, survey))
    }

    /// Reads every row, since a cell that is no number may lie outside the sample.
    pub(super) fn leave_out_unreadable(&self, survey: &mut Survey) {
        let rows = (0..self.runs().len()).flat_map(|run| self.runs().repeats(run));
        let origins: Vec<_> = rows.map(|row| row.origin).collect();
        if self.read_at(&survey.usable(), &origins).is_ok() {
            return;
        }
        for (name, is_text) in survey.columns.clone() {
            if let Err(error) = self.read_at(&[(&name, is_text)], &origins) {
                let place = format!("{} line {}", error.file().unwrap_or_default(), error.line().unwrap_or_default());
                survey.leave_out(&name, Unusable::NotAllNumbers(place));
            }
        }
    }

    /// The formula's columns of numbers in some runs.
    pub(super) fn trusted_in(&self, runs: &[usize]) -> Vec<Vec<f64>> {
        let columns = self.model().columns.iter().zip(&self.runs().frame.values);
        let priced = columns.filter(|(column, _)| column.priced && !column.has_levels());
        priced.map(|(_, values)| runs.iter().map(|&run| values[run]).collect()).collect()
    }

    /// A column must have one value in all the repeats of a run, since the run has one time.
    fn survey_runs(&self) -> Result<Survey> {
        let runs: Vec<_> = (0..self.runs().len()).step_by(self.runs().len().div_ceil(MOST_ROWS) | 1).collect();
        let [fastest, slowest] =
            [0, 1].map(|end| runs.iter().map(|&run| self.runs().extreme_repeats(run)[end]).collect::<Vec<_>>());
        let mut survey = self.survey(&fastest, self.trusted_in(&runs))?;
        for column in self.sampled(
            &survey.columns.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(),
            &[fastest, slowest].concat(),
        ) {
            if column.codes[..runs.len()] != column.codes[runs.len()..] {
                survey.leave_out(&column.name, Unusable::VariesInRepeats);
            }
        }
        Ok(survey)
    }

    /// The same for every measured row, whichever of them the model takes for repeats.
    pub(crate) fn survey_rows(&self) -> Result<Survey> {
        let rows = (0..self.runs().len()).flat_map(|run| self.runs().repeats(run));
        let rows: Vec<_> = rows.copied().step_by(self.runs().rows_timed().div_ceil(MOST_ROWS) | 1).collect();
        self.survey(&rows, Vec::new())
    }

    pub(super) fn survey(&self, rows: &[Repeat], mut trusted: Vec<Vec<f64>>) -> Result<Survey> {
        let (manifest, model) = (self.manifest(), self.model());
        let mut survey = Survey::default();
        let (mut names, partial): (Vec<_>, Vec<_>) =
            self.unpriced_names()?.into_iter().partition(|name| self.is_in_every_table(name));
        let is_coefficient = |name: &str| model.file.coefficients.keys().any(|own| same_name(own, name));
        // A draft's coefficients take their names after its columns.
        let is_misnamed = |name: &mut String| !can_spell(name) || is_coefficient(name) && model.name() != outline::NAME;
        survey.left_out.extend(names.extract_if(.., is_misnamed).map(|name| (name, Unusable::Name)));
        survey.left_out.extend(partial.into_iter().map(|name| (name, Unusable::NotInEveryTable)));
        survey.left_out.extend(names.drain(names.len().min(MOST_COLUMNS)..).map(|name| (name, Unusable::TooMany)));
        let mut suspects = Vec::new();
        for column in self.sampled(&names, rows).into_iter().filter(|column| column.levels.len() > 1) {
            let is_key = model.column(&column.name).is_some_and(|index| model.group.contains(&index));
            let is_allowed = is_key || manifest.allow.iter().any(|allowed| same_name(allowed, &column.name));
            match column.numbers() {
                Some(values) if is_allowed => {
                    trusted.push(values);
                    survey.columns.push((column.name, false));
                }
                Some(values) => suspects.push((column.name, values, Vec::new())),
                None if let Some(row) = column.gap() => {
                    let place = self.runs().names.place(rows[row].origin);
                    survey.left_out.push((column.name, Unusable::NotAllNumbers(place)));
                }
                // Such text names or dates its rows.
                None if column.levels.len() > limits::LEVELS.min(rows.len() / 2) => {}
                None if is_allowed => survey.columns.push((column.name, true)),
                None => suspects.push((column.name, column.codes, column.levels)),
            }
        }
        let times: Vec<_> = rows.iter().map(|row| row.time).collect();
        let screened = suspects.iter().map(|(name, values, levels)| Suspect { name, values, levels });
        let suspicions = screen(&times, &trusted, &screened.collect::<Vec<_>>());
        for ((name, _, levels), suspicion) in suspects.into_iter().zip(suspicions) {
            match suspicion {
                Some(suspicion) => survey.left_out.push((name, Unusable::Suspected(suspicion))),
                None => survey.columns.push((name, !levels.is_empty())),
            }
        }
        survey.columns.sort_by_key(|(name, _)| names.iter().position(|listed| listed == name));
        for name in self.placings(&survey) {
            survey.leave_out(&name, Unusable::Suspected(Suspicion::FollowsTime));
        }
        Ok(survey)
    }

    /// The usable columns that say how a run did in its group.
    fn placings(&self, survey: &Survey) -> Vec<String> {
        let (all, mut leading, mut groups) = (self.runs(), Vec::new(), Vec::new());
        let count = if self.model().group.is_empty() { 0 } else { all.group_count() };
        for group in (0..count).step_by(count.div_ceil(MOST_ROWS / LEADING_ROWS).max(1)) {
            // Where the formula reads nothing that differs, as before a draft, the alternatives are one run's repeats.
            let most = if all.group(group).len() == 1 { LEADING_ROWS } else { 1 };
            let rows_of = |run: usize| {
                let repeats = all.repeats(run);
                repeats[if most == 1 { repeats.len() / 2 } else { 0 }..].iter().take(most).map(move |&row| (run, row))
            };
            let start = leading.len();
            leading.extend(all.group(group).take(LEADING_ROWS).flat_map(rows_of));
            groups.push(start..leading.len());
        }
        let (runs, rows): (Vec<_>, Vec<_>) = leading.into_iter().unzip();
        let names: Vec<_> = survey.columns.iter().map(|(name, _)| name.clone()).collect();
        let columns = self.sampled(&names, &rows);
        let numbers: Vec<_> = columns.iter().map(Sampled::numbers).collect();
        let suspects = columns.iter().zip(&numbers).map(|(Sampled { name, codes, levels }, numbers)| match numbers {
            Some(values) => Suspect { name, values, levels: &[] },
            None => Suspect { name, values: codes, levels },
        });
        let times: Vec<_> = rows.iter().map(|row| row.time).collect();
        let found = placings::find(&times, &groups, &self.trusted_in(&runs), &suspects.collect::<Vec<_>>());
        let names = columns.iter().zip(found).filter(|(_, is_found)| *is_found).map(|(column, _)| column.name.clone());
        names.filter(|name| !self.manifest().allow.iter().any(|allowed| same_name(allowed, name))).collect()
    }

    pub(super) fn is_in_every_table(&self, name: &str) -> bool {
        self.sources_of(name).all(|source| source.is_some())
    }

    /// The model's columns, mappings and headers that the formula does not read, and that are not made of the time.
    fn unpriced_names(&self) -> Result<Vec<String>> {
        let (manifest, model) = (self.manifest(), self.model());
        // Sorted, so that neither the order of a table's columns nor their letter case matters.
        let others: BTreeSet<_> = manifest
            .mapped_names()
            .map(String::as_str)
            .chain(self.bound.headers())
            .map(|name| (name.to_lowercase(), name))
            .collect();
        let own = model.columns.iter().map(|column| column.name.as_str());
        let all: Vec<_> = own.chain(others.into_iter().map(|(_, name)| name)).collect();
        crate::runs::left_out::check_known(manifest.ignore.iter().chain(&manifest.allow), &all)?;

        let priced = model.columns.iter().filter(|column| column.priced).map(|column| &column.name);
        let declared = model.file.terms.keys().chain(model.file.tuples.keys());
        let taken = priced.chain(declared).chain(&manifest.ignore).map(String::as_str).chain([model.measured()]);
        let mut taken: Vec<_> = taken.collect();
        let mut names = Vec::new();
        for name in all {
            if !taken.iter().any(|taken| same_name(taken, name)) && !name.is_empty() && self.is_apart_from_time(name) {
                names.push(name.to_owned());
                taken.push(name);
            }
        }
        Ok(names)
    }

    /// Where each block of each table has the column.
    fn sources_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Option<Mapping>> {
        self.bound
            .0
            .iter()
            .flat_map(move |binding| binding.blocks.iter().map(move |block| self.source_of(name, binding, block)))
    }

    /// Whether some table has the column, and it reads no cell that only a time is made of.
    fn is_apart_from_time(&self, name: &str) -> bool {
        let is_apart = |binding: &Binding| {
            let (mut timed, mut quantities, mut own) = (Vec::new(), Vec::new(), Vec::new());
            for block in &binding.blocks {
                block.time.iter().for_each(|time| time.collect_cells(&mut timed));
                let priced = block.columns.iter().zip(&self.model().columns).filter(|(_, column)| column.priced);
                priced.for_each(|(source, _)| source.collect_cells(&mut quantities));
                self.source_of(name, binding, block).inspect(|source| source.collect_cells(&mut own));
            }
            own.iter().all(|cell| !timed.contains(cell) || quantities.contains(cell))
        };
        self.sources_of(name).any(|source| source.is_some()) && self.bound.0.iter().all(is_apart)
    }
}
