//! Finds a card's runs on disk, which may be more than it was fitted to.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::card::fields::Card;
use crate::error::{Error, Result};
use crate::read::dataset::DataSet;
use crate::read::discover::Source;
use crate::read::manifest::Manifest;
use crate::read::table::Table;
use crate::text;

impl Card {
    /// One count of its runs, over all its kinds.
    #[cfg(feature = "report")]
    pub(crate) fn sum_over_kinds(&self, count: fn(&crate::card::fields::Runs) -> usize) -> usize {
        count(&self.runs) + self.kinds.values().skip(1).map(|kind| count(&kind.runs)).sum::<usize>()
    }

    /// Reads the runs of this card's data set: that of the only source, or else the one of its name.
    ///
    /// They are read with `flags` over `manifest`, or over the card's own where none is given, and
    /// with the card's model unless those name another. A joint card reads each table as the kind that it fits did.
    pub fn runs_in(&self, sources: &[Source], manifest: Option<Manifest>, flags: &Manifest) -> Result<DataSet> {
        let (source, tables) = self.tables_in(sources, flags)?;
        self.runs_of(&source.name, &tables, manifest, flags)
    }

    /// The same for tables in memory, as the data set `name`.
    pub fn runs_of(
        &self,
        name: &str,
        tables: &[Arc<Table>],
        manifest: Option<Manifest>,
        flags: &Manifest,
    ) -> Result<DataSet> {
        if self.is_joint() {
            return self.joint_runs_of(name, tables, flags);
        }
        let manifest = manifest.unwrap_or_else(|| self.manifest.clone()).overridden_by(flags);
        let model = manifest.named_model()?.unwrap_or_else(|| self.model.clone());
        DataSet::from_tables(name, tables, &model, &manifest)
    }

    fn joint_runs_of(&self, name: &str, tables: &[Arc<Table>], flags: &Manifest) -> Result<DataSet> {
        let mut by_kind = IndexMap::<_, Vec<_>>::new();
        for table in tables {
            by_kind.entry(self.kind_name_for(table, flags, None)?).or_default().push(table.clone());
        }
        let read = |(kind, tables): (&str, Vec<_>)| {
            Ok((kind.to_owned(), self.of_kind(kind)?.runs_of(name, &tables, None, flags)?))
        };
        match by_kind.is_empty() {
            true => Err(no_tables(name)),
            false => DataSet::joint(name, by_kind.into_iter().map(read).collect::<Result<_>>()?, &Manifest::default()),
        }
    }

    /// The source of this card's data set, and its tables that are of the card's model.
    pub(crate) fn tables_in<'s>(
        &self,
        sources: &'s [Source],
        flags: &Manifest,
    ) -> Result<(&'s Source, Vec<Arc<Table>>)> {
        let holds_several_models =
            |source: &Source| self.name == DataSet::name_of_part(&source.name, self.model.name());
        let is_meant =
            |source: &&Source| sources.len() == 1 || source.name == self.name || holds_several_models(source);
        let source = sources.iter().find(is_meant).ok_or_else(|| {
            let names = text::list(sources.iter().map(|source| &source.name), 8);
            Error::usage(format!("the directory holds runs, but none of its data sets is the card's, `{}`", self.name))
                .with_remedy(format!("Name the directory of one of them: {names}."))
        })?;
        let own_part = match holds_several_models(source) {
            true => source.load(flags)?.into_iter().flatten().find(|data| data.name() == self.name),
            false => None,
        };
        let tables = match own_part {
            Some(data) => data.tables(),
            None => source.tables.iter().map(|path| Table::read(path).map(Arc::new)).collect::<Result<_>>()?,
        };
        if tables.is_empty() {
            return Err(no_tables(&self.name));
        }
        Ok((source, tables))
    }
}

fn no_tables(name: &str) -> Error {
    Error::data(format!("`{name}` has no tables")).with_remedy("Add its first runs.")
}
