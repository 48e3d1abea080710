//! A table tied to a model: its header, and the source of each of the model's columns.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::cells::Cells;
use super::copied::{CopiedRows, TextColumns};
use super::header::Header;
use super::mapping::Mapping;
use super::number::Numbers;
use super::table::{RowReader, Table};
use crate::error::Result;
use crate::model::definition::Model;
use crate::runs::origin::{InputRow, Origin};
use crate::text;

/// Names at least this alike are probably one name misspelt.
pub(super) const MISSPELT: f64 = 0.8;

/// A table with the source of every column that a model reads.
#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub table: Arc<Table>,
    pub header: Header,
    pub(super) numbers: Numbers,
    pub(super) blocks: Vec<Block>,
    /// The file's columns that anything reads, in order.
    pub read: Vec<usize>,
    /// The position of every row, found only once a caller asks for rows by index.
    pub(super) row_positions: OnceLock<Vec<u32>>,
}

/// How a row yields one run.
#[derive(Clone, Debug)]
pub(super) struct Block {
    /// Its place among the manifest's `[[runs]]`, some of which a table may lack.
    pub declared: usize,
    pub filters: Vec<Mapping>,
    /// The conditions of the manifest's `where` that candidates are held to.
    pub scope: Vec<Mapping>,
    /// The condition for a row to be read at all, which `predict --where` gives.
    pub only: Option<Mapping>,
    /// The manifest's `valid`.
    pub valid: Option<Mapping>,
    pub time: Option<Mapping>,
    /// The flag that marks each group's default.
    pub default: Option<Mapping>,
    pub columns: Vec<Mapping>,
    /// The total that a row belongs to and its weight there, where a fit is to totals and the table has their column.
    pub summand: Option<[Mapping; 2]>,
    /// The names of the mappings that these read.
    pub mappings_used: BTreeSet<String>,
}

impl Block {
    pub fn conditions(&self) -> impl Iterator<Item = &Mapping> {
        self.filters.iter().chain(&self.scope).chain(&self.only).chain(&self.valid)
    }

    /// Those, the time, the flag, the columns and the total.
    pub fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.conditions()
            .chain(&self.time)
            .chain(&self.default)
            .chain(&self.columns)
            .chain(self.summand.iter().flatten())
    }
}

impl Binding {
    /// The caller's row at an origin in this table.
    pub fn input_row(&self, origin: Origin) -> InputRow {
        let block = self.blocks[origin.block as usize].declared;
        InputRow::new(origin.table as usize, self.row_at(origin.position), block)
    }

    /// The index of the row at a position.
    pub fn row_at(&self, position: u32) -> usize {
        match self.table.text() {
            Some(_) => self.row_positions().partition_point(|&earlier| earlier < position),
            None => position as usize,
        }
    }

    fn row_positions(&self) -> &[u32] {
        if self.row_positions.get().is_none() {
            // Outside `get_or_init`, since the scan may run another of rayon's jobs that asks too.
            let _ =
                self.row_positions.set(self.table.row_positions(&self.header).expect("these rows were read before"));
        }
        self.row_positions.get().expect("set above")
    }

    /// Whether the model's column at `index` comes from the table's cells, and not from a default or a constant.
    pub fn has_column(&self, index: usize) -> bool {
        self.blocks.iter().all(|block| !block.columns[index].cells().is_empty())
    }

    /// The header of the model's column at `index`, where it is one of the table's columns as it stands.
    #[cfg(feature = "report")]
    pub fn header_of(&self, index: usize) -> Option<&str> {
        match self.blocks.first()?.columns[index] {
            Mapping::Cell(column) => Some(&self.header.names[column]),
            _ => None,
        }
    }

    /// The headers that it is computed from.
    #[cfg(feature = "report")]
    pub fn headers_behind(&self, index: usize) -> Vec<&str> {
        let cells: BTreeSet<_> = self.blocks.iter().flat_map(|block| block.columns[index].cells()).collect();
        cells.into_iter().map(|column| self.header.names[column].as_str()).collect()
    }

    /// The headers that describe a run before it is made: all but the flag of defaults, and those that only its time is read from.
    pub fn describing_headers(&self) -> impl Iterator<Item = &str> {
        let flags = self.blocks.iter().flat_map(|block| &block.default).filter(|flag| matches!(flag, Mapping::Cell(_)));
        let times = self.blocks.iter().flat_map(|block| &block.time);
        let others: Vec<_> = times.chain(flags).flat_map(Mapping::cells).collect();
        let names = self.header.names.iter().enumerate().filter(move |(column, _)| !others.contains(column));
        names.map(|(_, name)| name.as_str()).filter(|name| matches!(self.header.find(name), Ok(Some(_))))
    }

    /// Every row's cells.
    pub fn cells(&self) -> Result<TextColumns> {
        Ok(CopiedRows::with_numbers(self.table.clone(), self.header.clone(), self.numbers)?.columns())
    }

    /// A cell to copy to an output, which is comma-separated.
    pub fn copied<'r>(&self, cells: Cells<'r>, column: usize) -> Cow<'r, [u8]> {
        self.numbers.for_csv(cells.raw(column))
    }

    pub fn row_reader(&self) -> RowReader<'_> {
        self.table.row_reader(&self.header)
    }

    /// The position of a last line that has no line end, where its last cell is read.
    pub(super) fn unterminated_row(&self) -> Option<u32> {
        if let Some((position, column)) = self.table.text()?.unterminated_cell {
            return self.read.contains(&column).then_some(position);
        }
        let position = self.table.text()?.unterminated_line()?;
        let reads_last_cell = self.read.contains(&(self.header.width - 1));
        (reads_last_cell && position as usize >= self.header.body).then_some(position)
    }

    /// The constant by which the mapping of the time changes the file's unit.
    pub(crate) fn time_scale(&self) -> f64 {
        self.blocks.iter().find_map(|block| block.time.as_ref()).map_or(1.0, Mapping::constant_factor)
    }

    /// The unread headers that look like a column which the model took its default for.
    pub(super) fn near_misses<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = (&'a str, &'a str)> {
        let defaulted = model.columns.iter().enumerate().filter(|&(index, column)| {
            column.priced && self.blocks.iter().all(|block| matches!(&block.columns[index], Mapping::Text(text) if column.default.as_deref().map(str::as_bytes) == Some(text)))
        });
        defaulted.filter_map(|(_, column)| Some((column.name.as_str(), self.unread_header_like(&column.name)?)))
    }

    /// The unread header that looks like a misspelling of `name`.
    pub(super) fn unread_header_like(&self, name: &str) -> Option<&str> {
        let unread = self.header.names.iter().enumerate().filter(|(index, _)| !self.read.contains(index));
        text::nearest(name, unread.map(|(_, own)| own.as_str())).filter(|own| text::likeness(name, own) >= MISSPELT)
    }
}
