//! The tables that rows were read from, for reading their cells again.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::binding::Binding;
use super::cells::Cells;
use super::mapping::{Mapping, Scope};
use super::table::RowReader;
use crate::error::{Error, Result};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::runs::chunk::frame_of;
use crate::runs::labels::{KeyReader, RowNames};
use crate::runs::levels::Spellings;
use crate::runs::origin::{InputRow, Origin};
use crate::{parallel, text};

/// Rows in one parallel job.
const JOB_ROWS: usize = 8192;

/// Indexed by an [`Origin`]'s `table`.
#[derive(Debug)]
pub(crate) struct BoundTables(pub Vec<Binding>);

impl BoundTables {
    pub fn of(&self, origin: Origin) -> &Binding {
        &self.0[origin.table as usize]
    }

    /// Places an error at a row.
    pub fn placed(&self, error: Error, origin: Origin) -> Error {
        self.of(origin).table.placed(error, origin.position)
    }

    pub fn input_row(&self, origin: Origin) -> InputRow {
        self.of(origin).input_row(origin)
    }

    /// One reader serves many rows; make one for each thread.
    pub fn cell_reader(&self) -> CellReader<'_> {
        CellReader { tables: self, readers: HashMap::default() }
    }

    /// The model's columns in the rows at `origins`. `sources` has theirs for each block of each table.
    pub(super) fn read_at(&self, model: &Model, sources: &[Vec<Vec<Mapping>>], origins: &[Origin]) -> Result<Frame> {
        let job = |origins: &[Origin]| -> Result<_> {
            let (mut reader, mut spellings, mut values) = (self.cell_reader(), Spellings::default(), Vec::new());
            for &origin in origins {
                let (binding, sources) = (self.of(origin), &sources[origin.table as usize][origin.block as usize]);
                let scope = Scope { cells: reader.at(origin), numbers: binding.numbers };
                let read = binding.read_values(model, sources, scope, &mut spellings, &mut values);
                read.map_err(|error| binding.table.placed(error, origin.position))?;
            }
            Ok((values, spellings))
        };
        let jobs = parallel::try_map(origins.chunks(JOB_ROWS), job)?;
        Ok(frame_of(model, jobs.iter().map(|(values, spellings)| (&values[..], spellings)), origins.len()))
    }

    /// The headers of all the tables, each once.
    pub fn headers(&self) -> IndexSet<&str> {
        self.headers_where(|_, _| true)
    }

    /// Those that nothing reads.
    pub fn unread_headers(&self) -> IndexSet<&str> {
        self.headers_where(|binding, column| !binding.read.contains(&column))
    }

    /// Those of the mapped names that nothing reads, in any table.
    pub fn unused_mappings<'n>(&self, mapped: impl Iterator<Item = &'n String>) -> Vec<String> {
        let blocks = || self.0.iter().flat_map(|binding| &binding.blocks);
        mapped.filter(|&name| !blocks().any(|block| block.mappings_used.contains(name))).cloned().collect()
    }

    fn headers_where(&self, keep: impl Fn(&Binding, usize) -> bool) -> IndexSet<&str> {
        let columns = self.0.iter().flat_map(|binding| (0..binding.header.names.len()).map(move |at| (binding, at)));
        let kept = columns.filter(|&(binding, column)| keep(binding, column));
        kept.map(|(binding, column)| binding.header.names[column].as_str()).filter(|name| !name.is_empty()).collect()
    }
}

impl RowNames for BoundTables {
    fn place(&self, origin: Origin) -> String {
        self.of(origin).table.place(origin.position)
    }

    fn table(&self, origin: Origin) -> String {
        self.of(origin).table.file_name().to_owned()
    }

    fn key_reader(&self) -> KeyReader<'_> {
        let mut reader = self.cell_reader();
        Box::new(move |origin, column| {
            let binding = self.of(origin);
            let scope = Scope { cells: reader.at(origin), numbers: binding.numbers };
            match &binding.blocks[origin.block as usize].columns[column] {
                // The table lacks the column.
                Mapping::Number(number) if number.is_nan() => String::new(),
                source => scope.value(source).map(|value| text::excerpt(&value.bytes())).unwrap_or_default(),
            }
        })
    }
}

pub(crate) struct CellReader<'t> {
    tables: &'t BoundTables,
    readers: HashMap<u32, RowReader<'t>>,
}

impl CellReader<'_> {
    /// The row as its table has it.
    pub fn at(&mut self, origin: Origin) -> Cells<'_> {
        self.readers.entry(origin.table).or_insert_with(|| self.tables.of(origin).row_reader()).at(origin.position)
    }
}
