//! Rows to price: every row of a table, in order, with or without a time.

use std::sync::Arc;

use super::binding::{self, Binding, Purpose};
use super::cell::{Spellings, hash_of};
use super::labels::Labels;
use super::mapping::Scope;
use super::{Manifest, Origin, failed};
use crate::model::Frame;
use crate::table::Line;
use crate::{Error, Model, Result, Table};

/// The rows of a table as a model's columns. A row that holds several runs appears once for each.
#[derive(Clone, Debug)]
pub(crate) struct Candidates {
    pub binding: Binding,
    pub frame: Frame,
    pub origins: Vec<Origin>,
    /// Each row's measured time, where the table has one.
    pub times: Vec<Option<f64>>,
    /// A hash of each row's group; the same for all where the model has no groups.
    pub groups: Vec<u64>,
    /// The rows that no `[[runs]]` block takes, and that so have no price.
    pub unpriced: Vec<u32>,
}

#[derive(Default)]
struct Part {
    values: Vec<f64>,
    rows: Vec<(Origin, Option<f64>)>,
    unpriced: Vec<u32>,
    spellings: Spellings,
}

impl Candidates {
    pub fn read(table: &Arc<Table>, model: &Model, manifest: &Manifest, shadowed: &[String]) -> Result<Self> {
        let (_, binding) =
            binding::bind(table, std::slice::from_ref(model), manifest, Purpose::Candidates { shadowed })?;
        let parts = table.scan(&binding.header, Part::default, |part, offset, line| match line {
            Line::Cells(cells) => part.read_row(model, &binding, Scope { cells, numbers: binding.numbers }, offset),
            Line::Comment | Line::RepeatedHeader => Ok(()),
            Line::CutShort => Err(Error::data("the last line is cut short").with_remedy("Complete it, or remove it.")),
        })?;
        let mut spellings = Spellings::default();
        parts.iter().for_each(|part| spellings.absorb(&part.spellings));
        let (origins, mut times): (Vec<_>, Vec<_>) = parts.iter().flat_map(|part| part.rows.iter().copied()).unzip();
        let known: Vec<f64> = times.iter().flatten().copied().collect();
        let threshold =
            failed::failure_threshold(rayon::iter::IntoParallelIterator::into_par_iter(known), binding.time_scale());
        times.iter_mut().for_each(|time| *time = time.filter(|&time| time < threshold));

        let width = model.columns.len();
        let column = |column: usize| {
            parts.iter().flat_map(|part| part.values.iter().skip(column).step_by(width)).copied().collect()
        };
        let values: Vec<Vec<f64>> = (0..width).map(column).collect();
        let groups = (0..origins.len()).map(|row| hash_of(&model.group, |column| values[column][row])).collect();
        let unpriced = parts.iter().flat_map(|part| &part.unpriced).copied().collect();
        Ok(Self {
            frame: spellings.into_frame(model, values, origins.len()),
            binding,
            origins,
            times,
            groups,
            unpriced,
        })
    }

    pub fn labels<'c>(&'c self, model: &'c Model) -> Labels<'c> {
        Labels::new(model, std::slice::from_ref(&self.binding))
    }

    /// The file and line of a row.
    pub fn place(&self, row: usize) -> String {
        self.origins[row].place(std::slice::from_ref(&self.binding))
    }

    /// The rows of each group, with the groups in the order that they first appear.
    pub fn grouped(&self) -> Vec<Vec<usize>> {
        let mut groups = indexmap::IndexMap::<u64, Vec<usize>, foldhash::fast::RandomState>::default();
        self.groups.iter().enumerate().for_each(|(row, &group)| groups.entry(group).or_default().push(row));
        groups.into_values().collect()
    }

    /// Whether a row of the table may appear more than once.
    pub fn has_blocks(&self) -> bool {
        self.binding.blocks.len() > 1
    }
}

impl Part {
    fn read_row(&mut self, model: &Model, binding: &Binding, scope: Scope, offset: u32) -> Result<()> {
        let before = self.rows.len();
        for (index, block) in binding.blocks.iter().enumerate() {
            if binding.keeps(block, scope)? {
                binding.read_values(model, block, scope, &mut self.spellings, &mut self.values)?;
                let time = block
                    .time
                    .as_ref()
                    .and_then(|time| failed::judge(scope.value(time).and_then(|value| scope.number(value))).ok()?.ok());
                self.rows.push((Origin { table: 0, block: index as u32, offset }, time));
            }
        }
        self.unpriced.extend((self.rows.len() == before).then_some(offset));
        Ok(())
    }
}
