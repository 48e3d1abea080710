//! Reads the rows of bound tables as measurements, and counts those that are none.

use super::binding::{Binding, Block};
use super::cells::Line;
use super::mapping::Scope;
use super::summands::{SummandReader, TotalKey};
use crate::error::Result;
use crate::memory;
use crate::model::definition::Model;
use crate::parallel;
use crate::runs::chunk::Chunk;
use crate::runs::dropped::DropReason;
use crate::runs::origin::{Origin, Repeat};

pub(crate) fn read_chunks(model: &Model, bindings: &[Binding]) -> Result<Vec<Chunk>> {
    read_with_summands(model, bindings, None)
}

/// The same with the rows of totals, which have this `key`.
pub(super) fn read_with_summands(model: &Model, bindings: &[Binding], key: Option<&TotalKey>) -> Result<Vec<Chunk>> {
    let read_table = |(table, binding): (usize, &Binding)| {
        let text = binding.table.text();
        let is_time_last =
            |block: &Block| block.time.iter().any(|time| time.cells().contains(&(binding.header.width - 1)));
        let may_be_cut = text.filter(|_| binding.blocks.iter().any(is_time_last));
        let cut = may_be_cut.and_then(|text| text.row_cut_in_last_cell(&binding.header, binding.numbers));
        let summands: Vec<_> =
            binding.blocks.iter().map(|block| SummandReader::new(key?, model, binding, block)).collect();
        let chunks = binding.table.scan(&binding.header, Chunk::default, |chunk, position, line| {
            let origin = Origin { table: table as u32, block: 0, position };
            let reason = match line {
                Line::Cells(cells) if text.is_some_and(|text| text.is_total(&binding.header, cells, position)) => {
                    DropReason::Total
                }
                Line::Cells(_) if cut == Some(position) => DropReason::CutShort,
                Line::Cells(cells) => {
                    return read_row(
                        model,
                        binding,
                        &summands,
                        Scope { cells, numbers: binding.numbers },
                        origin,
                        chunk,
                    );
                }
                Line::NoRun(reason) => reason,
            };
            chunk.dropped.add(reason, 1, &[origin]);
            Ok(())
        })?;
        let totals = text.map_or(Ok(()), |text| text.check_totals(&binding.header));
        totals.map(|()| chunks).map_err(|(error, position)| binding.table.placed(error, position))
    };
    let tables = parallel::try_map(bindings.iter().enumerate(), read_table)?;
    Ok(tables.into_iter().flatten().collect())
}

fn read_row(
    model: &Model,
    binding: &Binding,
    summands: &[Option<SummandReader>],
    scope: Scope,
    origin: Origin,
    chunk: &mut Chunk,
) -> Result<()> {
    for (index, block) in binding.blocks.iter().enumerate() {
        let origin = Origin { block: index as u32, ..origin };
        if let Some(reader) = &summands[index]
            && !reader.read(scope, origin, chunk)?
        {
            continue;
        }
        // The time comes before the quantities, which a failed run often lacks.
        let time = if binding.keeps(block, scope)? {
            block.time_in(scope).map_err(|fault| binding.explain(fault, model.measured()))?
        } else {
            Err(DropReason::Filtered)
        };
        let is_default = time != Err(DropReason::Filtered) && binding.is_default(block, scope)?;
        chunk.flagged.extend(is_default.then(|| Repeat { time: time.unwrap_or(f64::NAN), origin }));
        match time {
            Ok(time) => {
                memory::reserve(&mut chunk.values, model.columns.len())?;
                memory::reserve(&mut chunk.rows, 1)?;
                // Nothing says what a library chose, so its default is no repeat of another call that leaves the same cells empty.
                let is_library_call = is_default && block.leaves_blank(model, scope);
                match binding.read_values(model, &block.columns, scope, &mut chunk.spellings, &mut chunk.values) {
                    Ok(()) => {
                        chunk.apart.extend(is_library_call.then_some(chunk.rows.len()));
                        chunk.rows.push(Repeat { time, origin });
                    }
                    Err(_) if is_library_call => {
                        chunk.values.truncate(chunk.rows.len() * model.columns.len());
                        chunk.dropped.add(DropReason::UnpricedDefault, 1, &[origin]);
                    }
                    Err(error) => return Err(error),
                }
            }
            Err(reason) => chunk.dropped.add(reason, 1, &[origin]),
        }
    }
    Ok(())
}
