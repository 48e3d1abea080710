//! Reads the `[observed]` columns, such as busy counters, of a data set's runs.

use std::sync::Arc;

use super::binding::{Binding, Block};
use super::dataset::DataSet;
use super::mapping::{FaultKind, Mapping, Scope, Value};
use super::number::NumberFault;
use crate::error::{Error, Result};
use crate::runs::origin::Repeat;
use crate::runs::run_set::Counter;
use crate::{digest, parallel, stats, text};

/// Runs in one parallel job.
const JOB_RUNS: usize = 8192;

impl DataSet {
    /// The same with the counters that its tables have.
    pub(super) fn with_counters(mut self) -> Result<Self> {
        let mut counters = Vec::new();
        for (column, term) in self.manifest().observed_for(self.model()) {
            self.check_observed(column, term)?;
            let of_block = |binding: &Binding, block: &Block| self.source_of(column, binding, block);
            let of_table =
                |binding: &Binding| Vec::from_iter(binding.blocks.iter().map(|block| of_block(binding, block)));
            let sources: Vec<_> = self.bound.0.iter().map(of_table).collect();
            if sources.iter().flatten().any(Option::is_some) {
                let values = self.read_counter(column, &sources)?;
                counters.push(Counter { column: column.to_owned(), term: term.to_owned(), values });
            } else if self.manifest().observed.contains_key(column) {
                let nearest = text::nearest(column, self.bound.headers()).unwrap_or_default();
                return Err(Error::data(format!("no table has the column `{column}`, which is to be observed"))
                    .in_file(self.table_names())
                    .with_remedy(format!("The nearest is `{nearest}`. Correct the name, or map it with `--column`.")));
            }
        }
        counters.retain(|own| {
            self.manifest().observed.contains_key(&own.column) || own.values.iter().any(|value| !value.is_nan())
        });
        if !counters.is_empty() {
            let runs = &mut Arc::make_mut(&mut self.input).runs;
            runs.digest =
                digest::of(&(&runs.digest, Vec::from_iter(counters.iter().map(|own| (&own.term, &own.values)))));
            runs.counters = counters;
        }
        Ok(self)
    }

    fn check_observed(&self, column: &str, term: &str) -> Result<()> {
        let model = self.model();
        let fitted = || model.terms.iter().filter(|term| term.fitted).map(|term| term.name.as_str());
        let (fault, remedy) = if !fitted().any(|own| own == term) {
            let remedy = match text::nearest(term, fitted()) {
                Some(nearest) => format!("The nearest is `{nearest}`. It has {}.", text::names(fitted())),
                None => "Name the term in a model file's `[terms]`.".to_owned(),
            };
            (format!("the model `{}` has no term `{term}` that depends on a coefficient", model.name()), remedy)
        } else if model.column(column).is_some() || text::same_name(column, self.manifest().measured_for(model)) {
            (
                format!("the model `{}` reads it already", model.name()),
                "Observe a column that is known only after a run.".to_owned(),
            )
        } else {
            return Ok(());
        };
        Err(Error::usage(format!("`{column}` cannot be observed: {fault}")).with_remedy(remedy))
    }

    /// Each run's median. `sources` has the column for each block of each table.
    fn read_counter(&self, column: &str, sources: &[Vec<Option<Mapping>>]) -> Result<Vec<f64>> {
        let job = |first: usize| -> Result<Vec<f64>> {
            let mut reader = self.bound.cell_reader();
            let mut read = |&Repeat { origin, .. }: &Repeat| {
                let Some(source) = &sources[origin.table as usize][origin.block as usize] else { return Ok(None) };
                let binding = self.bound.of(origin);
                let scope = Scope { cells: reader.at(origin), numbers: binding.numbers };
                let fault = match scope.value(source).and_then(|value| Ok((value, scope.number(value)?))) {
                    Ok((_, number)) if number.is_nan() => return Ok(None),
                    Ok((_, number)) if (0.0..f64::INFINITY).contains(&number) => return Ok(Some(number)),
                    Ok((value, number)) => negative(binding, value, column, number),
                    Err(fault)
                        if matches!(fault.kind, FaultKind::Number(NumberFault::Empty | NumberFault::NotAvailable)) =>
                    {
                        return Ok(None);
                    }
                    Err(fault) => binding.explain(fault, column),
                };
                Err(binding.table.placed(fault, origin.position))
            };
            let median = |run: usize| {
                let values: Vec<_> = self.runs().repeats(run).iter().map(&mut read).collect::<Result<_>>()?;
                Ok(stats::median(values.into_iter().flatten()).unwrap_or(f64::NAN))
            };
            (first..self.runs().len().min(first + JOB_RUNS)).map(median).collect()
        };
        Ok(parallel::try_map(Vec::from_iter((0..self.runs().len()).step_by(JOB_RUNS)), job)?.concat())
    }

    /// The observed columns, and those that their mappings read. None is known before a run.
    pub(crate) fn observed_columns(&self) -> Vec<String> {
        let observed = self.manifest().observed.keys().chain(self.model().file.observed.keys());
        observed.flat_map(|column| self.manifest().sources_of(column)).collect()
    }
}

fn negative(binding: &Binding, value: Value, column: &str, number: f64) -> Error {
    let message = format!("`{column}` is {number}, and a counter is a finite number of 0 or more");
    binding.refuse(value, message, "Correct the cell, or leave it empty.")
}
