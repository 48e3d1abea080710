//! Reads further columns of the rows that a data set's runs came from.

use std::borrow::Cow;

use super::binding::{Binding, Block};
use super::dataset::DataSet;
use super::mapping::Mapping;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::runs::fit_input::FitInput;
use crate::runs::origin::Origin;

impl DataSet {
    /// The same runs in the same order, with these columns too, each read as text or else as a number. A run's
    /// fastest repeat gives its values.
    pub(crate) fn with_columns(&self, columns: &[(&str, bool)]) -> Result<Cow<'_, Self>> {
        let (own, model) = (&self.model().columns, self.model().with_columns(columns.iter().copied()));
        let is_new = |&index: &usize| own.get(index).is_none_or(|own| own.kind != model.columns[index].kind);
        let new: Vec<_> = (0..model.columns.len()).filter(is_new).collect();
        if new.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let wanted: Vec<_> =
            new.iter().map(|&at| (model.columns[at].name.as_str(), model.columns[at].has_levels())).collect();
        let origins: Vec<_> = (0..self.runs().len()).map(|run| self.runs().origin(run)).collect();
        let read = self.read_at(&wanted, &origins)?;
        let mut input = FitInput::clone(&self.input);
        let mut frame = std::mem::take(&mut input.runs.frame);
        frame.levels.truncate(own.len());
        frame.values.resize(model.columns.len(), Vec::new());
        frame.levels.resize(model.columns.len(), Vec::new());
        for ((index, values), levels) in new.into_iter().zip(read.values).zip(read.levels) {
            (frame.values[index], frame.levels[index]) = (values, levels);
        }
        input.runs.frame = model.with_combinations(frame);
        input.model = model;
        Ok(Cow::Owned(self.with_input(input.into())))
    }

    /// Where a block of a table has a column; `None` if it lacks it, or anything that its mapping reads.
    pub(super) fn source_of(&self, name: &str, binding: &Binding, block: &Block) -> Option<Mapping> {
        let mut resolver = binding.resolver(block, self.model(), self.manifest());
        resolver.column(name).ok()?.filter(|_| resolver.missing.is_empty())
    }

    /// The given columns of the rows at `origins`.
    pub(super) fn read_at(&self, columns: &[(&str, bool)], origins: &[Origin]) -> Result<Frame> {
        let model = Model::of_columns(columns.iter().copied());
        let resolved = |binding: &Binding, block: &Block| {
            let source = |&(name, _): &(&str, bool)| {
                self.source_of(name, binding, block).ok_or_else(|| {
                    Error::data(format!("the table lacks the column `{name}`, which the card's correction reads"))
                        .in_file(binding.table.name())
                        .with_remedy("Add it to the table, or map it with `--column`.")
                })
            };
            columns.iter().map(source).collect()
        };
        let of_table = |binding: &Binding| binding.blocks.iter().map(|block| resolved(binding, block)).collect();
        let sources = self.bound.0.iter().map(of_table).collect::<Result<Vec<_>>>()?;
        self.bound.read_at(&model, &sources, origins)
    }
}
