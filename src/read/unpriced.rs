//! The columns of a data set's tables that its formula does not read.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::binding::{Binding, MISSPELT};
use super::dataset::DataSet;
use super::mapping::Mapping;
use super::nested_names::{is_under, keys_above};
use crate::error::Result;
use crate::runs::roles::role::check_known;
use crate::text::{likeness, same_name, squash};

impl DataSet {
    /// The model's keys, the mappings and the headers that some table has, and that the formula does not read.
    pub(super) fn unpriced_names(&self) -> Result<Vec<String>> {
        let (manifest, model, headers) = (self.manifest(), self.model(), self.bound.headers());
        // Sorted, so that neither the order of a table's columns nor their letter case matters.
        let others = manifest.mapped_names().map(String::as_str).chain(headers.iter().copied());
        let others = others.chain(self.differing_constants());
        let others: BTreeSet<_> = others.map(|name| (name.to_lowercase(), name)).collect();
        let own = model.columns.iter().map(|column| column.name.as_str());
        let all: Vec<_> = own.chain(others.into_iter().map(|(_, name)| name)).collect();
        let unknown = |listed: &[String]| -> Vec<String> {
            let is_known = |name: &&String| {
                self.sources_of(name).any(|source| source.is_some()) || all.iter().any(|own| is_under(own, name))
            };
            listed.iter().filter(|name| !is_known(name)).cloned().collect()
        };
        let mut ignored = unknown(&manifest.ignore);
        ignored.retain(|name| !manifest.ignore_if_there.contains(name) || self.is_misspelt(name, &all));
        check_known(&ignored, "ignore", &all)?;
        check_known(&unknown(&manifest.allow), "allow", &all)?;
        check_known(&unknown(manifest.inputs.as_deref().unwrap_or_default()), "take as an input", &all)?;

        let priced = model.columns.iter().filter(|column| column.priced).map(|column| &column.name);
        let declared = model.file.terms.keys().chain(model.file.tuples.keys());
        let withheld = [self.observed_columns(), self.default_markers()].concat();
        let taken: Vec<_> =
            priced.chain(declared).chain(&withheld).map(String::as_str).chain([model.measured()]).collect();
        // By how they are spelt, since a table may have thousands.
        let (mut alike, mut names) = (HashMap::<String, Vec<&str>>::default(), Vec::new());
        for name in all.into_iter().filter(|name| !name.is_empty()) {
            let alike = alike.entry(squash(name)).or_default();
            let keys = names.iter().take(model.columns.len());
            if !taken.iter().chain(keys).chain(&*alike).any(|taken| self.is_same_column(taken, name))
                && self.sources_of(name).any(|source| source.is_some())
            {
                alike.push(name);
                names.push(name);
            }
        }
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    /// Whether a name that no table has is probably meant for a column that would otherwise be learned from.
    fn is_misspelt(&self, name: &str, columns: &[&str]) -> bool {
        let is_open = |column: &str| !self.is_among(column, &self.manifest().ignore) && self.is_apart_from_time(column);
        columns.iter().any(|column| likeness(name, column) >= MISSPELT && is_open(column))
    }

    /// Names that differ in case or punctuation are one column, unless a table has both, as it may have `K` and `k`.
    /// So are `m` and `gemm.m`, where one is read for the other.
    pub(crate) fn is_same_column(&self, a: &str, b: &str) -> bool {
        let has_both = |binding: &Binding| [a, b].iter().all(|name| binding.header.names.iter().any(|own| own == name));
        let is_read_alike = || {
            let sources = self.sources_of(a).zip(self.sources_of(b));
            sources.into_iter().all(|pair| matches!(pair, (Some(Mapping::Cell(a)), Some(Mapping::Cell(b))) if a == b))
        };
        let is_nested = keys_above(a, b).or_else(|| keys_above(b, a)).is_some();
        a == b || same_name(a, b) && !self.bound.0.iter().any(has_both) || is_nested && is_read_alike()
    }

    /// The key of a JSON object stands for all its fields.
    pub(crate) fn is_among(&self, name: &str, listed: &[String]) -> bool {
        listed.iter().any(|listed| self.is_same_column(listed, name) || is_under(name, listed))
    }

    pub(crate) fn is_in_every_table(&self, name: &str) -> bool {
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
