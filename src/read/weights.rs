//! Reads the column that says how often each candidate counts.

use std::collections::BTreeSet;

use super::binding::Block;
use super::candidates::Candidates;
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::text;

impl Candidates {
    /// Each row's number in `column`, and the names of the mappings that this reads. `model` and `manifest` are those
    /// that the rows were read with.
    pub fn weights(&self, column: &str, model: &Model, manifest: &Manifest) -> Result<(Vec<f64>, BTreeSet<String>)> {
        let (binding, mut mappings_used) = (self.binding(), BTreeSet::new());
        let source_in = |block: &Block| {
            let mut resolver = binding.resolver(block, model, manifest);
            let Some(source) = resolver.column(column)?.filter(|_| resolver.missing.is_empty()) else {
                let (lacking, names) = (resolver.missing.first().map_or(column, String::as_str), &binding.header.names);
                let error = Error::data(format!("the table has no column `{lacking}` to weigh the rows by"));
                return Err(error.in_file(binding.table.name()).with_remedy(format!("It has {}.", text::names(names))));
            };
            mappings_used.append(&mut resolver.used);
            Ok(vec![source])
        };
        let sources = binding.blocks.iter().map(source_in).collect::<Result<Vec<_>>>()?;

        let mut counts = Model::of_columns([(column, false)]);
        counts.columns[0].min = 0.0;
        let remedy = "A weight is the number of times that a row's group runs: give each row one of 0 or more.";
        let read = self.bound.read_at(&counts, &[sources], &self.origins);
        Ok((read.map_err(|error| error.with_remedy(remedy))?.values.remove(0), mappings_used))
    }
}
