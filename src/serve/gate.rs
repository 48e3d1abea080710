//! Decides whether a batch may join a folder's tables, at a cost that does not grow with them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use super::batch::Batch;
use super::outline::Outline;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

/// How a folder's tables are read.
pub(super) struct Rules {
    pub manifest: Manifest,
    models: Vec<Model>,
}

impl Rules {
    pub fn of(manifest: Manifest) -> Result<Self> {
        Ok(Self { models: manifest.models()?, manifest })
    }

    /// Whether a manifest that was just read, and the model file that it names, are still these.
    pub fn are_still(&self, manifest: &Manifest) -> bool {
        let is_same = |named: Option<Model>| named.is_none_or(|model| model.text() == self.models[0].text());
        self.manifest == *manifest && manifest.named_model().is_ok_and(is_same)
    }

    pub fn read(&self, table: Table) -> Result<Batch<'_>> {
        Batch::read(table, &self.models, &self.manifest)
    }

    pub fn read_file(&self, path: &Path) -> Result<Batch<'_>> {
        self.read(Table::read(path)?)
    }
}

/// One of the data sets that a folder holds.
pub(super) struct Member {
    pub name: String,
    pub model: Option<String>,
    pub rows: usize,
}

/// What a folder held when it was last read, and what was posted since.
#[derive(Default)]
pub(super) struct Gate {
    /// By the model's place in the rules.
    outlines: BTreeMap<usize, Outline>,
    /// The sum of the tables' stamps, which shows a change made by anyone else.
    pub stamp: u64,
}

/// Stands for a table's name, size and time of change.
fn stamp(table: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    (table, table.metadata().ok().map(|file| (file.len(), file.modified().ok()))).hash(&mut hasher);
    hasher.finish()
}

pub(super) fn stamp_of(source: &Source) -> u64 {
    source.tables.iter().map(|table| stamp(table)).fold(0, u64::wrapping_add)
}

impl Gate {
    /// Passes over a table that cannot be read. The refit reports it, and meanwhile good runs are
    /// still taken.
    pub fn read(source: &Source, rules: Option<&Rules>) -> Self {
        let mut gate = Self { outlines: BTreeMap::new(), stamp: stamp_of(source) };
        for batch in source.tables.iter().filter_map(|path| rules?.read_file(path).ok()) {
            gate.outlines.entry(batch.model_index).or_default().add(&batch);
        }
        gate
    }

    /// The data sets of the folder `name`, named and ordered as [`Source::load`] has them.
    pub fn members(&self, name: &str, rules: Option<&Rules>) -> Vec<Member> {
        let Some(rules) = rules.filter(|_| !self.outlines.is_empty()) else {
            return vec![Member { name: name.to_owned(), model: None, rows: 0 }];
        };
        let member = |(&index, outline): (&usize, &Outline)| {
            let model = rules.models[index].name();
            let name = if self.outlines.len() > 1 { DataSet::name_of_part(name, model) } else { name.to_owned() };
            Member { name, model: Some(model.to_owned()), rows: outline.rows }
        };
        self.outlines.iter().map(member).collect()
    }

    /// Whether any of the folder's tables is of a model with groups.
    pub fn has_groups(&self, rules: &Rules) -> bool {
        self.outlines.keys().any(|&index| !rules.models[index].group.is_empty())
    }

    /// The outline that the batch's data set would have with it, or why it cannot join. `model` is
    /// that of the data set which it was posted to, if that has one yet.
    pub fn admit(&self, batch: &Batch, rules: &Rules, model: Option<&str>) -> Result<Outline> {
        let name = |index: usize| rules.models[index].name();
        let open: Vec<_> = self.outlines.keys().map(|&index| name(index)).collect();
        let open = model.map_or(open, |model| vec![model]);
        let own = name(batch.model_index);
        if !open.is_empty() && !open.contains(&own) {
            let message =
                format!("these runs are of the model `{own}`, and the data set's are of {}", text::names(open));
            return Err(Error::data(message).with_remedy("Post them to a data set of their own."));
        }
        batch.check(&rules.manifest)?;
        self.outlines.get(&batch.model_index).unwrap_or(&Outline::default()).pooled_with(batch)
    }

    /// Takes note of an admitted batch, which is now the table at `path`.
    pub fn stored(&mut self, batch: &Batch, pooled: Outline, path: &Path) {
        self.outlines.insert(batch.model_index, pooled);
        self.stamp = self.stamp.wrapping_add(stamp(path));
    }
}
