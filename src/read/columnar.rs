//! Reads typed columns in place and a block at a time, to price many rows at the speed of memory.
//!
//! A quantity that is a number already is only checked. Any other column is read once for each distinct value, by the
//! reader of all rows, so both give the same numbers. What this cannot read, or finds at fault, is left to that reader.

use std::sync::Arc;

use multiversion::multiversion;
use rayon::prelude::*;

use super::bind::Purpose;
use super::binding::Binding;
use super::candidates::Candidates;
use super::mapping::Mapping;
use super::table::Table;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::frame::Level;
use crate::runs::array::{Array, Distinct, Numbers};
use crate::runs::columns::Columns;

/// A model's columns, as views of a table's arrays.
pub(crate) struct Columnar<'t> {
    pub rows: usize,
    /// The levels of each of the model's columns.
    pub levels: Vec<Vec<Level>>,
    sources: Vec<Source<'t>>,
}

enum Source<'t> {
    Constant(f64),
    /// With the least and greatest value allowed.
    Numbers(Numbers<'t>, [f64; 2]),
    /// With the value of each code.
    Coded(Distinct<'t>, Vec<f64>),
}

impl<'t> Columnar<'t> {
    /// `None` unless the table is typed, each row is one run, and each column comes from at most one of the table's.
    pub fn new(binding: &'t Binding, model: &Model, purpose: Purpose) -> Option<Self> {
        let columns = binding.table.columns().filter(|columns| columns.rows() > 0)?;
        let [block] = &binding.blocks[..] else { return None };
        if block.conditions().next().is_some() {
            return None;
        }
        let source = |(column, mapping): (&Column, &Mapping)| {
            let mut cells = mapping.cells();
            cells.dedup();
            let array = match cells[..] {
                [] => return Some((None, Source::Constant(f64::NAN))),
                [cell] => &columns.arrays()[cell],
                _ => return None,
            };
            let is_quantity = matches!(column.kind, ColumnKind::Number | ColumnKind::NumberOrFlag);
            Some(match array.as_numbers().filter(|_| is_quantity && matches!(mapping, Mapping::Cell(_))) {
                Some(numbers) => (None, Source::Numbers(numbers, [column.min.max(f64::MIN), column.max.min(f64::MAX)])),
                None => (Some(cells[0]), Source::Coded(array.distinct(), Vec::new())),
            })
        };
        let mut sources: Vec<_> = model.columns.par_iter().zip(&block.columns).map(source).collect::<Option<_>>()?;

        let mut sampled_rows = vec![Vec::new(); columns.arrays().len()];
        for (cell, source) in &sources {
            if let (Some(cell), Source::Coded(distinct, _)) = (cell, source) {
                sampled_rows[*cell] = distinct.first_rows.iter().flatten().copied().collect();
            }
        }
        let table = Arc::new(Table::from_columns("", sample(columns, &sampled_rows, &binding.read)?).ok()?);
        let mut frame = Candidates::of_bindings(vec![Binding { table, ..binding.clone() }], model, purpose).ok()?.frame;
        for ((_, source), values) in sources.iter_mut().zip(&frame.values) {
            let mut values = values.iter().copied();
            match source {
                Source::Constant(value) => *value = values.next()?,
                Source::Coded(distinct, by_code) => {
                    let value = |first: &Option<usize>| first.and_then(|_| values.next()).unwrap_or(f64::NAN);
                    *by_code = distinct.first_rows.iter().map(value).collect();
                }
                Source::Numbers(..) => {}
            }
        }
        frame.levels.truncate(model.columns.len());
        let sources = sources.into_iter().map(|(_, source)| source).collect();
        Some(Self { rows: columns.rows(), levels: frame.levels, sources })
    }

    /// Fills `out` with a column's values from row `first` on. False if one is not allowed.
    pub fn load(&self, column: usize, first: usize, out: &mut [f64]) -> bool {
        load(&self.sources[column], first, out)
    }
}

/// Each column's own `rows`, filled up with its first. Those that are not `read` are left blank.
fn sample(columns: &Columns, rows: &[Vec<usize>], read: &[usize]) -> Option<Columns> {
    let count = rows.iter().map(Vec::len).fold(1, usize::max);
    let mut sample = Columns::new();
    for (index, (name, array)) in columns.names().iter().zip(columns.arrays()).enumerate() {
        let rows = rows[index].iter().copied().chain(std::iter::repeat(0)).take(count);
        sample = sample.with(name, if read.contains(&index) { array.take(rows) } else { Array::blank(count) }).ok()?;
    }
    Some(sample)
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn load<'t>(source: &Source<'t>, first: usize, out: &mut [f64]) -> bool {
    match source {
        Source::Constant(value) => out.fill(*value),
        Source::Coded(distinct, values) => {
            for (out, &code) in out.iter_mut().zip(&distinct.codes[first..]) {
                *out = values[(code as usize).min(values.len() - 1)];
            }
        }
        Source::Numbers(numbers, [least, most]) => {
            match numbers {
                Numbers::Floats(values) => {
                    for (out, value) in out.iter_mut().zip(&values[first..]) {
                        // Adding zero makes -0 into 0, as the reader of rows does.
                        *out = value + 0.0;
                    }
                }
                Numbers::Integers(values) => widen(&values[first..first + out.len()], out),
            }
            // A count as wide as the values, which the compiler can keep in a vector.
            let mut allowed = 0;
            for value in out.iter() {
                allowed += usize::from((value >= least) & (value <= most));
            }
            return allowed == out.len();
        }
    }
    true
}

/// Integers as floats. Before AVX-512 no vector instruction does that, so where they allow it, each is written into
/// the fraction of 2^52, whose last bit counts 1.
#[inline(always)]
fn widen(values: &[i64], out: &mut [f64]) {
    const FRACTION_BITS: u32 = 52;
    const BASE: f64 = (1u64 << FRACTION_BITS) as f64;
    let mut used_bits = 0;
    for (out, &value) in out.iter_mut().zip(values) {
        used_bits |= value as u64;
        *out = f64::from_bits(BASE.to_bits() | value as u64) - BASE;
    }
    if used_bits >> FRACTION_BITS != 0 {
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = value as f64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_is_the_plain_cast() {
        for value in [0, 1, 12345, (1 << 52) - 1, 1 << 52, (1 << 53) + 1, i64::MAX, -1, i64::MIN] {
            let mut out = [f64::NAN; 2];
            widen(&[7, value], &mut out);
            assert_eq!(out.map(f64::to_bits), [7.0, value as f64].map(f64::to_bits));
        }
    }
}
