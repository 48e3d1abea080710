//! The columns of a data set's tables that its formula does not read.

use std::collections::BTreeSet;

use super::binding::Binding;
use super::dataset::DataSet;
use super::mapping::Mapping;
use crate::error::Result;
use crate::runs::roles::role::check_known;
use crate::text::same_name;

impl DataSet {
    /// The model's keys, the mappings and the headers that some table has, and that the formula does not read.
    pub(super) fn unpriced_names(&self) -> Result<Vec<String>> {
        let (manifest, model, headers) = (self.manifest(), self.model(), self.bound.headers());
        // Sorted, so that neither the order of a table's columns nor their letter case matters.
        let others = manifest.mapped_names().map(String::as_str).chain(headers.iter().copied());
        let others: BTreeSet<_> = others.map(|name| (name.to_lowercase(), name)).collect();
        let own = model.columns.iter().map(|column| column.name.as_str());
        let all: Vec<_> = own.chain(others.into_iter().map(|(_, name)| name)).collect();
        check_known(&manifest.ignore, "ignore", &all)?;
        check_known(&manifest.allow, "allow", &all)?;
        check_known(manifest.inputs.as_deref().unwrap_or_default(), "take as an input", &all)?;

        let priced = model.columns.iter().filter(|column| column.priced).map(|column| &column.name);
        let declared = model.file.terms.keys().chain(model.file.tuples.keys());
        let mut taken: Vec<_> = priced.chain(declared).map(String::as_str).chain([model.measured()]).collect();
        let first_new = taken.len();
        for name in all.into_iter().filter(|name| !name.is_empty()) {
            if !taken.iter().any(|taken| self.is_same_column(taken, name))
                && self.sources_of(name).any(|source| source.is_some())
            {
                taken.push(name);
            }
        }
        Ok(taken[first_new..].iter().map(|&name| name.to_owned()).collect())
    }

    /// Names that differ in case or punctuation are one column, unless a table has both, as it may have `K` and `k`.
    pub(crate) fn is_same_column(&self, a: &str, b: &str) -> bool {
        let has_both = |binding: &Binding| [a, b].iter().all(|name| binding.header.names.iter().any(|own| own == name));
        a == b || same_name(a, b) && !self.bound.0.iter().any(has_both)
    }

    pub(crate) fn is_among(&self, name: &str, listed: &[String]) -> bool {
        listed.iter().any(|listed| self.is_same_column(listed, name))
    }

    pub(super) fn is_in_every_table(&self, name: &str) -> bool {
        self.sources_of(name).all(|source| source.is_some())
    }

    /// Where each block of each table has the column.
    fn sources_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Option<Mapping>> {
        self.bound
            .0
            .iter()
            .flat_map(move |binding| binding.blocks.iter().map(move |block| self.source_of(name, binding, block)))
    }

    /// Whether a column reads no cell that only a time is made of.
    pub(super) fn is_apart_from_time(&self, name: &str) -> bool {
        let is_apart = |binding: &Binding| {
            let (mut timed, mut quantities, mut own) = (Vec::new(), Vec::new(), Vec::new());
            for block in &binding.blocks {
                block.time.iter().for_each(|time| timed.extend(time.cells()));
                let priced = block.columns.iter().zip(&self.model().columns).filter(|(_, column)| column.priced);
                priced.for_each(|(source, _)| quantities.extend(source.cells()));
                self.source_of(name, binding, block).inspect(|source| own.extend(source.cells()));
            }
            own.iter().all(|cell| !timed.contains(cell) || quantities.contains(cell))
        };
        self.bound.0.iter().all(is_apart)
    }
}
