//! Rows to price: every row of a table, in order, with or without a time.

mod results;

use std::sync::Arc;

use rayon::prelude::*;

use self::results::Results;
use super::bind::{Purpose, Rows, bind};
use super::binding::Binding;
use super::bound_tables::BoundTables;
use super::cells::{Cells, Line};
use super::manifest::Manifest;
use super::mapping::{Mapping, Scope};
use super::table::Table;
use super::time::Attempt;
use crate::error::{Error, Result};
use crate::memory;
use crate::model::definition::Model;
use crate::model::frame::{Frame, hash_of};
use crate::runs::chunk::frame_of;
use crate::runs::dropped::DropReason;
use crate::runs::failed::failure_threshold;
use crate::runs::labels::{Labels, RowNames};
use crate::runs::levels::Spellings;
use crate::runs::origin::{InputRow, Origin};

/// The rows of a table as a model's columns. A row that holds several runs appears once for each.
#[derive(Clone, Debug)]
pub(crate) struct Candidates {
    /// The tables that the rows are of: one, but for `diff`.
    pub bound: Arc<BoundTables>,
    pub frame: Frame,
    pub origins: Vec<Origin>,
    /// What each row's measured time says, where the table has one. None is a sentinel.
    pub attempts: Vec<Attempt>,
    /// Whether each row meets the `valid` of the model and of the manifest.
    pub is_valid: Vec<bool>,
    /// Whether each is flagged as its group's default.
    pub is_default: Vec<bool>,
    /// The defaults that can run, and are not among the rows since they leave the model's columns empty.
    pub unpriced_defaults: Vec<Origin>,
    /// How many rows were left out by a filter on choices.
    pub filtered: usize,
    /// The positions of the rows that the manifest's `where` left out.
    pub out_of_scope: Vec<u32>,
    /// A hash of each row's group; the same for all where the model has no groups.
    pub groups: Vec<u64>,
    /// The positions of the rows that have no price: those that no `[[runs]]` block takes, and those that lack
    /// their quantities and either cannot run or, in a table of runs, have no time.
    pub unpriced: Vec<u32>,
    /// The positions of the comments and notes below the header, which may have been meant as rows.
    pub remarks: Vec<(u32, DropReason)>,
    /// The positions of the rows that look like a spreadsheet's sum of those above them, and are priced all the same.
    pub footers: Vec<u32>,
}

#[derive(Default)]
struct Part {
    values: Vec<f64>,
    rows: Vec<(Origin, Attempt)>,
    is_valid: Vec<bool>,
    is_default: Vec<bool>,
    unpriced_defaults: Vec<Origin>,
    filtered: usize,
    out_of_scope: Vec<u32>,
    unpriced: Vec<u32>,
    remarks: Vec<(u32, DropReason)>,
    footers: Vec<u32>,
    spellings: Spellings,
}

impl Candidates {
    pub fn read(tables: &[Arc<Table>], model: &Model, manifest: &Manifest, purpose: Purpose) -> Result<Self> {
        let bind_table = |table| Ok(bind(table, std::slice::from_ref(model), manifest, purpose)?.1);
        Self::of_bindings(tables.iter().map(bind_table).collect::<Result<_>>()?, model, purpose)
    }

    pub(super) fn of_bindings(bindings: Vec<Binding>, model: &Model, purpose: Purpose) -> Result<Self> {
        let as_runs = matches!(purpose, Purpose::Candidates { rows: Rows::Runs, .. });
        let mut parts = Vec::new();
        for (table, binding) in (0..).zip(&bindings) {
            parts.extend(Part::read_table(model, binding, table, as_runs)?);
        }
        let (origins, mut attempts): (Vec<_>, Vec<_>) = parts.iter().flat_map(|part| part.rows.iter().copied()).unzip();
        let known: Vec<f64> = attempts.iter().filter_map(|attempt| attempt.time()).collect();
        // A column of zeros alone is waiting to be filled in.
        let sentinel = if known.is_empty() && !as_runs { Attempt::Untried } else { Attempt::Failed };
        let threshold = failure_threshold(known.into_par_iter(), bindings.first().map_or(1.0, Binding::time_scale));
        let is_sentinel = |attempt: Attempt| attempt == Attempt::Sentinel || attempt.time() >= Some(threshold);
        attempts.iter_mut().filter(|attempt| is_sentinel(**attempt)).for_each(|attempt| *attempt = sentinel);

        let chunks = parts.iter().map(|part| (&part.values[..], &part.spellings));
        let frame = frame_of(model, chunks, origins.len());
        let groups = (0..frame.rows).map(|row| hash_of(&model.group, |column| frame.values[column][row])).collect();
        let unpriced = parts.iter().flat_map(|part| &part.unpriced).copied().collect();
        let remarks = parts.iter().flat_map(|part| &part.remarks).copied().collect();
        let footers = parts.iter().flat_map(|part| &part.footers).copied().collect();
        let filtered = parts.iter().map(|part| part.filtered).sum();
        let out_of_scope = parts.iter().flat_map(|part| &part.out_of_scope).copied().collect();
        let mut is_valid: Vec<_> = parts.iter().flat_map(|part| &part.is_valid).copied().collect();
        let has_column =
            |&column: &usize| model.columns[column].priced || bindings.iter().all(|binding| binding.has_column(column));
        if matches!(purpose, Purpose::Candidates { rows: Rows::Choices(_) | Rows::Priced, .. })
            || model.validity_columns().iter().all(has_column)
        {
            is_valid.iter_mut().zip(model.valid_rows(&frame)).for_each(|(is_valid, by_model)| *is_valid &= by_model);
        }
        let bound = Arc::new(BoundTables(bindings));
        bound.check_dropped_units(origins.iter().copied())?;
        Ok(Self {
            bound,
            frame,
            origins,
            attempts,
            is_valid,
            is_default: parts.iter().flat_map(|part| &part.is_default).copied().collect(),
            unpriced_defaults: parts.iter().flat_map(|part| &part.unpriced_defaults).copied().collect(),
            filtered,
            out_of_scope,
            groups,
            unpriced,
            remarks,
            footers,
        })
    }

    pub fn binding(&self) -> &Binding {
        &self.bound.0[0]
    }

    pub fn labels<'c>(&'c self, model: &'c Model) -> Labels<'c> {
        Labels::new(model, &self.frame, &*self.bound)
    }

    /// The file and line of a row.
    pub fn place(&self, row: usize) -> String {
        self.bound.place(self.origins[row])
    }

    /// The file and line of each comment and note.
    pub fn remark_places(&self) -> impl Iterator<Item = String> {
        self.remarks.iter().map(|&(position, _)| self.binding().table.place(position))
    }

    pub fn input_row(&self, row: usize) -> InputRow {
        self.bound.input_row(self.origins[row])
    }

    /// The rows of each group, with the groups in the order that they first appear.
    pub fn grouped(&self) -> Vec<Vec<usize>> {
        self.grouped_among(0..self.groups.len())
    }

    /// The same among some rows.
    pub fn grouped_among(&self, rows: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
        let mut groups = indexmap::IndexMap::<u64, Vec<usize>, foldhash::fast::RandomState>::default();
        rows.for_each(|row| groups.entry(self.groups[row]).or_default().push(row));
        groups.into_values().collect()
    }

    /// Whether a row of the table may appear more than once.
    pub fn has_blocks(&self) -> bool {
        self.binding().blocks.len() > 1
    }
}

impl Part {
    /// With `as_runs`, a table that has times may have the rows that a fit drops, such as failed runs with no quantities.
    fn read_table(model: &Model, binding: &Binding, table: u32, as_runs: bool) -> Result<Vec<Self>> {
        let has_runs = as_runs && binding.blocks.iter().any(|block| block.time.is_some());
        let results = Results::of(binding)?;
        let is_total = |cells: Cells, position| {
            binding.table.text().is_some_and(|text| text.is_total(&binding.header, cells, position))
        };
        binding.table.scan(&binding.header, Self::default, |part, position, line| {
            match line {
                Line::Cells(cells) if has_runs && is_total(cells, position) => part.unpriced.push(position),
                Line::Cells(cells) => {
                    let (scope, origin) =
                        (Scope { cells, numbers: binding.numbers }, Origin { table, block: 0, position });
                    let before = part.rows.len();
                    part.read_row(model, binding, &results, scope, origin, has_runs)?;
                    part.footers.extend((part.rows.len() > before && is_total(cells, position)).then_some(position));
                }
                Line::NoRun(DropReason::RepeatedHeader) => {}
                Line::NoRun(DropReason::CutShort) if has_runs => part.unpriced.push(position),
                Line::NoRun(DropReason::CutShort) => {
                    return Err(Error::data("the last line is cut short").with_remedy("Complete it, or remove it."));
                }
                Line::NoRun(reason) => part.remarks.push((position, reason)),
            }
            Ok(())
        })
    }

    fn read_row(
        &mut self,
        model: &Model,
        binding: &Binding,
        results: &Results,
        scope: Scope,
        origin: Origin,
        has_runs: bool,
    ) -> Result<()> {
        let before = self.rows.len();
        let meets = |condition: &Option<Mapping>, name: &str| {
            condition
                .as_ref()
                .map_or(Ok(true), |condition| scope.holds(condition).map_err(|fault| binding.explain(fault, name)))
        };
        let (mut is_filtered, mut is_out_of_scope) = (false, false);
        for (block, index) in binding.blocks.iter().zip(0..) {
            if !binding.keeps(block, scope)? {
                continue;
            }
            if !meets(&block.only, "where")? {
                is_filtered = true;
                continue;
            }
            if !results.is_in_scope(block, scope)? {
                is_out_of_scope = true;
                continue;
            }
            if has_runs {
                // A time that cannot be read is the user's to correct, as in a fit.
                let _ = block.time_in(scope).map_err(|fault| binding.explain(fault, model.measured()))?;
            }
            memory::reserve(&mut self.values, model.columns.len())?;
            let (attempt, start, is_valid) =
                (results.attempt_in(block, scope), self.values.len(), meets(&block.valid, "valid"));
            // A row that cannot run may well lack its quantities.
            let may_lack =
                (has_runs && attempt.time().is_none()) || attempt == Attempt::Failed || matches!(is_valid, Ok(false));
            let is_valid = if has_runs { is_valid.or(Ok(true)) } else { is_valid };
            let (origin, is_default) = (Origin { block: index, ..origin }, binding.is_default(block, scope)?);
            match binding.read_values(model, &block.columns, scope, &mut self.spellings, &mut self.values).and(is_valid)
            {
                Ok(is_valid) => {
                    self.rows.push((origin, attempt));
                    self.is_default.push(is_default);
                    self.is_valid.push(is_valid);
                }
                Err(_) if may_lack => self.values.truncate(start),
                Err(_) if is_default && block.leaves_blank(model, scope) => {
                    self.values.truncate(start);
                    self.unpriced_defaults.push(origin);
                }
                Err(error) => return Err(error),
            }
        }
        match self.rows.len() == before {
            true if is_filtered => self.filtered += 1,
            true if is_out_of_scope => self.out_of_scope.push(origin.position),
            true => self.unpriced.push(origin.position),
            false => {}
        }
        Ok(())
    }
}
