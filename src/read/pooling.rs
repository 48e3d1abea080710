//! Pools tables into a data set for each model that they hold, or for a drafted one.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bind::{Purpose, bind, check_mapped_names};
use super::binding::Binding;
use super::dataset::DataSet;
use super::manifest::Manifest;
use super::table::Table;
use crate::error::Result;
use crate::model::definition::Model;
use crate::parallel;

impl DataSet {
    /// The runs in one table, as `fit` reads them: for the manifest's model, a built-in one that the header fits, or a
    /// drafted one.
    pub fn from_table(name: &str, table: &Arc<Table>, manifest: &Manifest) -> Result<Self> {
        Self::from_all(name, std::slice::from_ref(table), manifest)?.remove(0)
    }

    /// The same for several tables: one data set for each model that they hold, or one of them all for a joint card.
    pub fn from_all(name: &str, tables: &[Arc<Table>], manifest: &Manifest) -> Result<Vec<Result<Self>>> {
        let read = |manifest| data_sets(name, tables, |table| Ok(table.clone()), manifest);
        if !manifest.is_joint() || tables.is_empty() {
            return read(manifest);
        }
        let unamended = manifest.unamended();
        let found = read(&unamended)?.into_iter().map(|data| Ok((name.to_owned(), data?))).collect::<Result<_>>()?;
        Ok(vec![Self::joint(name, found, manifest)])
    }

    /// The name of one model's data set, where the source `name` holds tables of several.
    pub(crate) fn name_of_part(name: &str, model: &str) -> String {
        format!("{name}-{model}")
    }
}

impl Manifest {
    /// Binds a table of runs to one of its `models`.
    pub(crate) fn bind_runs(&self, table: &Arc<Table>, models: &[Model]) -> Result<(usize, Binding)> {
        // A model that is named comes before a built-in one, and says best what a table lacks.
        let named = (usize::from(self.model.is_some()) + self.models.len()).min(models.len());
        let (named, built_in) = models.split_at(if named == 0 { models.len() } else { named });
        let (model, binding) = bind(table, named, self, Purpose::Runs).or_else(|error| {
            let found = (!built_in.is_empty()).then(|| bind(table, built_in, self, Purpose::Runs).ok());
            found.flatten().map(|(model, binding)| (named.len() + model, binding)).ok_or(error)
        })?;
        let mut others = named
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != model && (self.is_joint() || !self.models.is_empty()));
        others.try_for_each(|(_, other)| binding.check_not_meant_for(other, self)).map(|()| (model, binding))
    }
}

/// `read` gives the table of each of `sources`.
pub(super) fn data_sets<S: Sync>(
    name: &str,
    sources: &[S],
    read: impl Fn(&S) -> Result<Arc<Table>> + Sync,
    manifest: &Manifest,
) -> Result<Vec<Result<DataSet>>> {
    let load = |manifest: &Manifest| {
        let models = manifest.models()?;
        let bind_table = |source| manifest.bind_runs(&read(source)?, &models);
        let mut by_model = BTreeMap::<usize, Vec<_>>::new();
        for bound in parallel::map(sources, bind_table) {
            let (model, binding) = bound?;
            by_model.entry(model).or_default().push(binding);
        }
        let observable: Vec<_> = by_model.keys().flat_map(|&model| models[model].file.terms.keys().cloned()).collect();
        let are_any_flagged = by_model.values().flatten().any(Binding::has_default_column);
        let several = by_model.len() > 1;
        let data_set = |(model, bindings): (usize, Vec<Binding>)| {
            let model = &models[model];
            let name = if several { DataSet::name_of_part(name, model.name()) } else { name.to_owned() };
            check_mapped_names(model, manifest)?;
            // Each of several models observes the terms that it has.
            let mut manifest = manifest.clone();
            manifest.observed.retain(|_, term| model.term(term).is_some() || !observable.contains(term));
            manifest.default_column.take_if(|_| are_any_flagged && !bindings.iter().any(Binding::has_default_column));
            let manifest = &manifest;
            match manifest.outline() {
                Some(outline) => DataSet::read(&name, model.clone(), &manifest.unamended(), bindings)?
                    .with_settings(outline, manifest.clone()),
                None => DataSet::read(&name, model.clone(), manifest, bindings)?.with_alternatives_apart(),
            }
        };
        Ok(by_model.into_iter().map(data_set).collect())
    };
    match manifest.over_inherited().map(|inherited| (load(&inherited), inherited.outline())) {
        // The card's own model says best what the tables lack.
        Some((Err(error), None)) => load(manifest).map_err(|own| if manifest.model.is_some() { own } else { error }),
        Some((Ok(found), _)) => Ok(found),
        _ => load(manifest),
    }
}
