//! Parts a table's rows into programs, by their cells in one column.

use indexmap::IndexMap;

use crate::error::{Error, Result};
use crate::model::label::{keeps_digits, level_value};
use crate::read::binding::Binding;
use crate::read::candidates::Candidates;
use crate::runs::array::{Cell, EXACT_INTEGERS};
use crate::runs::levels::Spellings;
use crate::{parallel, text};

/// Rows in one parallel job.
const JOB_ROWS: usize = 8192;

/// The rows that make one total.
#[derive(Default)]
pub(super) struct Program {
    /// Their cell in the column, as the first of them spells it.
    pub name: String,
    /// Indices of candidates.
    pub rows: Vec<usize>,
    /// The positions of its rows that are no candidates: they have no price, or the card's `where` is false for them.
    pub left_out: Vec<u32>,
}

impl Program {
    /// A whole table, which has no name.
    pub fn of_all(candidates: &Candidates) -> Self {
        Self { name: String::new(), rows: (0..candidates.frame.rows).collect(), left_out: candidates.unpriced.clone() }
    }
}

/// The column's name as the table spells it, and a program for each of its values, in the order that they first appear.
pub(super) fn programs_by(candidates: &Candidates, column: &str) -> Result<(String, Vec<Program>)> {
    let binding = candidates.binding();
    let (table, column) = (&binding.table, find(binding, column)?);
    let priced = candidates.origins.iter().enumerate().map(|(row, origin)| (origin.position, Some(row)));
    let left_out = candidates.unpriced.iter().chain(&candidates.out_of_scope).map(|&position| (position, None));
    let mut rows: Vec<_> = priced.chain(left_out).collect();
    rows.sort();

    let keys_of = |rows: &[(u32, Option<usize>)]| {
        let (mut reader, mut spellings) = (binding.row_reader(), Spellings::default());
        Vec::from_iter(rows.iter().map(|&(position, _)| key_of(reader.at(position).get(column), &mut spellings)))
    };
    let keys = parallel::map(rows.chunks(JOB_ROWS), keys_of).concat();
    let (mut programs, mut reader) = (IndexMap::<_, _, foldhash::fast::RandomState>::default(), binding.row_reader());
    let header = &binding.header.names[column];
    for ((position, row), key) in rows.into_iter().zip(keys) {
        if key.is_none() && row.is_some() {
            let error = Error::data("the cell is empty, so the row is in no total")
                .at_column(column + 1, Some(header))
                .with_remedy("Correct the cell, or leave the row out with `--where`.");
            return Err(table.placed(error, position));
        }
        let program = programs.entry(key).or_insert_with(|| {
            let name = String::from_utf8_lossy(&reader.at(position).get(column).bytes()).into_owned();
            Program { name, ..Program::default() }
        });
        match row {
            Some(row) => program.rows.push(row),
            None => program.left_out.push(position),
        }
    }
    Ok((header.clone(), programs.into_values().collect()))
}

fn find(binding: &Binding, name: &str) -> Result<usize> {
    let in_table = |error: Error| error.in_file(binding.table.name());
    let column = binding.header.find(name.trim().trim_matches('`')).map_err(in_table)?.ok_or_else(|| {
        let message = format!("the table has no column `{}` to total by", text::excerpt(name.as_bytes()));
        in_table(Error::data(message).with_remedy(format!("It has {}.", text::names(&binding.header.names))))
    })?;
    // A Parquet column is decoded only now, and may be damaged.
    binding.table.load(&binding.header, std::iter::once(column))?;
    Ok(column)
}

/// What the spellings of one label share, as `8` and `8.0` do, or `BERT` and `bert`; `None` for an empty cell.
fn key_of(cell: Cell, spellings: &mut Spellings) -> Option<u64> {
    let cell = match cell {
        Cell::Text([]) => return None,
        Cell::Text(text) if !keeps_digits(text) && level_value(text).abs() < EXACT_INTEGERS => {
            Cell::Number(level_value(text))
        }
        cell => cell,
    };
    Some(spellings.hash(cell, None).to_bits())
}
