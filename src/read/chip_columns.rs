//! Finds a chip's columns, which a model's `scales` may read, in the tables that have them.

use super::bind::{Purpose, bind};
use super::binding::Binding;
use super::manifest::Manifest;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::runs::scaling;
use crate::text;

/// The model and its tables with those columns too, and their names. A joint card relates its kinds by `shared` instead.
pub(super) fn with_chip_columns(
    model: Model,
    manifest: &Manifest,
    bindings: Vec<Binding>,
) -> Result<(Model, Vec<Binding>, Vec<String>)> {
    let mut added = Vec::new();
    for name in scaling::optional_columns(&model).into_iter().filter(|_| !manifest.is_joint()) {
        let has_it = |binding: &&Binding| {
            let resolvers = binding.blocks.iter().map(|block| binding.resolver(block, &model, manifest));
            resolvers.into_iter().all(|mut own| own.if_present(|own| own.column_or_default(&name)).is_some())
        };
        match (bindings.iter().find(has_it), bindings.iter().find(|binding| !has_it(binding))) {
            (Some(_), None) => added.push(name),
            (Some(with), Some(without)) if model.chip.is_some() => {
                return Err(Error::data(format!(
                    "the table lacks the chip's `{name}`, which {} has",
                    with.table.name()
                ))
                .in_file(without.table.name())
                .with_remedy("Add the column, or give every chip's in one table with `--join`."));
            }
            (None, _) if model.chip.is_some() => bindings.iter().try_for_each(|own| check_not_misspelt(&name, own))?,
            _ => {}
        }
    }
    if added.is_empty() {
        return Ok((model, bindings, added));
    }
    let model = scaling::reading(&model, &added)?;
    let again = |binding: &Binding| Ok(bind(&binding.table, std::slice::from_ref(&model), manifest, Purpose::Runs)?.1);
    let bindings = bindings.iter().map(again).collect::<Result<_>>()?;
    Ok((model, bindings, added))
}

/// Without the column, the fit would price a new chip as if that figure did not matter.
fn check_not_misspelt(column: &str, binding: &Binding) -> Result<()> {
    let Some(header) = binding.unread_header_like(column) else { return Ok(()) };
    let header = text::excerpt(header.as_bytes());
    let error = Error::data(format!("nothing reads `{header}`, and the model would read a chip's `{column}`"));
    Err(error.in_file(binding.table.name()).with_remedy(format!(
        "Correct the header, or convert it with `--column {column}=EXPRESSION`. If it is something else, rename it."
    )))
}
