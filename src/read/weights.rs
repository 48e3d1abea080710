//! Reads the column that says how often each candidate counts.

use std::collections::BTreeSet;

use super::binding::Block;
use super::candidates::Candidates;
use super::manifest::Manifest;
use super::mapping::Scope;
use super::resolve::Resolver;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::runs::levels::Spellings;
use crate::text;

impl Candidates {
    /// Each row's number in `column`, and the names of the mappings that this reads. `model` and `manifest` are those
    /// that the rows were read with.
    pub fn weights(&self, column: &str, model: &Model, manifest: &Manifest) -> Result<(Vec<f64>, BTreeSet<String>)> {
        let (binding, mut mappings_used) = (self.binding(), BTreeSet::new());
        let with_weight = |block: &Block| {
            let mut resolver = Resolver::of_block(binding, block, model, manifest);
            let Some(source) = resolver.column(column)?.filter(|_| resolver.missing.is_empty()) else {
                let (lacking, names) = (resolver.missing.first().map_or(column, String::as_str), &binding.header.names);
                let error = Error::data(format!("the table has no column `{lacking}` to weigh the rows by"));
                return Err(error.in_file(binding.table.name()).with_remedy(format!("It has {}.", text::names(names))));
            };
            mappings_used.append(&mut resolver.used);
            Ok(Block { columns: vec![source], ..block.clone() })
        };
        let blocks = binding.blocks.iter().map(with_weight).collect::<Result<Vec<_>>>()?;

        let mut counts = Model::of_columns([(column, false)]);
        counts.columns[0].min = 0.0;
        let (mut reader, mut weights) = (self.bound.cell_reader(), Vec::new());
        for &origin in &self.origins {
            let scope = Scope { cells: reader.at(origin), numbers: binding.numbers };
            let block = &blocks[origin.block as usize];
            binding.read_values(&counts, block, scope, &mut Spellings::default(), &mut weights).map_err(|error| {
                let remedy = "A weight is the number of times that a row's group runs: give each row one of 0 or more.";
                binding.table.placed(error.with_remedy(remedy), origin.position)
            })?;
        }
        Ok((weights, mappings_used))
    }
}
