//! Reads the rows that belong to totals.

use super::binding::{Binding, Block};
use super::mapping::{Mapping, Scope};
use crate::error::{Error, Result};
use crate::memory;
use crate::model::definition::Model;
use crate::model::frame::hash_of;
use crate::runs::chunk::{Chunk, Summand};
use crate::runs::dropped::DropReason;
use crate::runs::origin::Origin;

/// The columns that tie rows to their total: `by`, and then the chip if the totals name one.
pub(super) struct TotalKey {
    /// Reads the table of totals.
    pub model: Model,
    /// Reads a row's key, and then its weight.
    with_weight: Model,
}

impl TotalKey {
    /// `rows` is the rows' model, whose measured column and unit the totals have.
    pub fn new(rows: &Model, columns: &[&str], weight: Option<&str>) -> Result<Self> {
        let [measured, unit, id] = [rows.measured().into(), rows.unit().into(), serde_json::Value::from(columns)];
        let text = format!("name = 'totals'\nmeasured = {measured}\nunit = {unit}\nid = {id}\npredict = '1'");
        let model = Model::parse(&text, "`--by`").map_err(|_| {
            Error::usage(format!("`{}` cannot name the totals", columns[0]))
                .with_remedy("Name a column other than their times.")
        })?;
        let mut with_weight = model.clone();
        with_weight.columns.extend(Model::of_columns([(weight.unwrap_or("weight"), false)]).columns);
        with_weight.columns.last_mut().into_iter().for_each(|weight| weight.min = 0.0);
        Ok(Self { model, with_weight })
    }

    /// The hash of a key, given the value of each of its columns.
    pub fn hash(&self, value: impl Fn(usize) -> f64) -> u64 {
        hash_of(&[0, 1][..self.model.columns.len()], value)
    }

    /// Where a block of rows has the key's columns, and then the weight.
    pub fn sources(&self, model: &Model, block: &Block) -> Option<Vec<Mapping>> {
        let [total, weight] = block.summand.clone()?;
        let chip = model.chip.filter(|_| self.model.columns.len() > 1).map(|chip| block.columns[chip].clone());
        Some([total].into_iter().chain(chip).chain([weight]).collect())
    }
}

pub(super) struct SummandReader<'r> {
    key: &'r TotalKey,
    model: &'r Model,
    binding: &'r Binding,
    block: &'r Block,
    sources: Vec<Mapping>,
}

impl<'r> SummandReader<'r> {
    /// `None` for a block whose rows belong to no total.
    pub fn new(key: &'r TotalKey, model: &'r Model, binding: &'r Binding, block: &'r Block) -> Option<Self> {
        Some(Self { key, model, binding, block, sources: key.sources(model, block)? })
    }

    /// Adds a row to its total, if it names one. Returns whether it has a time of its own too.
    pub fn read(&self, scope: Scope, origin: Origin, chunk: &mut Chunk) -> Result<bool> {
        let Self { key, model, binding, block, sources } = self;
        let has_time = !matches!(block.time_in(scope), Ok(Err(DropReason::EmptyTime)));
        if has_time && scope.value(&sources[0]).is_ok_and(|name| name.bytes().is_empty()) {
            return Ok(true);
        }
        let (is_kept, start) = (binding.keeps(block, scope)?, chunk.summand_values.len());
        memory::reserve(&mut chunk.summand_values, model.columns.len().max(sources.len()))?;
        memory::reserve(&mut chunk.summands, 1)?;
        let key_model = if is_kept { &key.with_weight } else { &key.model };
        binding.read_values(key_model, sources, scope, &mut chunk.spellings, &mut chunk.summand_values)?;
        let read = &chunk.summand_values[start..];
        let summand = Summand { total: key.hash(|column| read[column]), weight: read[read.len() - 1], origin };
        chunk.summand_values.truncate(start);
        if !is_kept {
            chunk.dropped.add(DropReason::Filtered, 1, &[origin]);
            chunk.filtered_summands.push(summand);
        } else if summand.weight == 0.0 {
            chunk.dropped.add(DropReason::ZeroWeight, 1, &[origin]);
        } else {
            binding.read_values(model, &block.columns, scope, &mut chunk.spellings, &mut chunk.summand_values)?;
            chunk.summands.push(summand);
        }
        Ok(has_time)
    }
}
