//! Decides whether a batch may join a folder's tables, at a cost that does not grow with them.

use std::collections::BTreeMap;
use std::path::Path;

use super::batch::Batch;
use super::outline::Outline;
use super::place::KindIndex;
use super::rules::Rules;
use super::stamp::stamp;
use crate::error::{Error, Result};
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::text;

/// One of the data sets that a folder holds.
pub(super) struct Member {
    pub name: String,
    pub model: Option<String>,
    pub rows: usize,
}

/// What a folder held when it was last read, and what was posted since.
#[derive(Default)]
pub(super) struct Gate {
    outlines: BTreeMap<KindIndex, Outline>,
    /// The sum of the tables' stamps, which shows a change made by anyone else.
    pub stamp: u64,
}

pub(super) fn stamp_of(source: &Source) -> u64 {
    let manifests = source.parts.iter().filter_map(|part| part.manifest.as_ref());
    stamp(source.tables.iter().chain(manifests))
}

impl Gate {
    /// Passes over a table that cannot be read. The refit reports it, and meanwhile good runs are
    /// still taken.
    pub fn read(source: &Source, rules: Option<&Rules>) -> Self {
        let mut gate = Self { outlines: BTreeMap::new(), stamp: stamp_of(source) };
        for batch in source.tables.iter().filter_map(|path| rules?.read_file(path).ok()) {
            gate.outlines.entry(batch.kind).or_default().add(&batch);
        }
        gate
    }

    /// The data sets of the folder `name`, named and ordered as [`Source::load`] has them.
    pub fn members(&self, name: &str, rules: Option<&Rules>) -> Vec<Member> {
        let Some(rules) = rules.filter(|_| !self.outlines.is_empty()) else {
            return vec![Member { name: name.to_owned(), model: None, rows: 0 }];
        };
        if rules.is_joint() && self.outlines.len() > 1 {
            let rows = self.outlines.values().map(|outline| outline.rows).sum();
            return vec![Member { name: name.to_owned(), model: None, rows }];
        }
        let member = |(&index, outline): (&KindIndex, &Outline)| {
            let model = rules.model(index).name();
            let name = if self.outlines.len() > 1 { DataSet::name_of_part(name, model) } else { name.to_owned() };
            Member { name, model: Some(model.to_owned()), rows: outline.rows }
        };
        self.outlines.iter().map(member).collect()
    }

    pub fn has_kind(&self, kind: KindIndex) -> bool {
        self.outlines.contains_key(&kind)
    }

    /// Whether any of the folder's tables is of a model with groups.
    pub fn has_groups(&self, rules: &Rules) -> bool {
        self.outlines.keys().any(|&index| !rules.model(index).group.is_empty())
    }

    /// The outline that the batch's data set would have with it, or why it cannot join. `model` is
    /// that of the data set which it was posted to, if that has one yet.
    pub fn admit(&self, batch: &Batch, rules: &Rules, model: Option<&str>) -> Result<Outline> {
        let name = |index: KindIndex| rules.model(index).name();
        let open: Vec<_> = self.outlines.keys().map(|&index| name(index)).collect();
        let open = model.map_or(open, |model| vec![model]);
        let own = name(batch.kind);
        if !rules.is_joint() && !open.is_empty() && !open.contains(&own) {
            let message =
                format!("these runs are of the model `{own}`, and the data set's are of {}", text::names(open));
            return Err(Error::data(message).with_remedy(
                "Post them to a data set of their own. For one card of both, put `joint = true` in the manifest.",
            ));
        }
        batch.check()?;
        self.outlines.get(&batch.kind).unwrap_or(&Outline::default()).pooled_with(batch)
    }

    /// Takes note of an admitted batch, which is now the table at `path`.
    pub fn stored(&mut self, batch: &Batch, pooled: Outline, path: &Path) {
        self.outlines.insert(batch.kind, pooled);
        self.stamp = self.stamp.wrapping_add(stamp([path]));
    }
}
