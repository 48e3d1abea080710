//! Gives each table that is large enough a noise level of its own.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::chunk::Chunk;
use crate::model::definition::Model;
use crate::model::frame::hash_of;

/// It takes this many distinct rows more than the model has coefficients. Smaller tables share one level.
const LEAST_SPARE_ROWS: usize = 6;

/// Sets the `noise_key` of each chunk, whose rows are all of one table. It follows from that table's times, so that neither the
/// tables' names nor their order matters.
pub fn tell_tables_apart(model: &Model, chunks: &mut [Chunk]) {
    let (columns, least) = (Vec::from_iter(0..model.columns.len()), model.file.coefficients.len() + LEAST_SPARE_ROWS);
    let mut tables = BTreeMap::<u32, (HashSet<u64>, u64)>::new();
    for chunk in &*chunks {
        for (row, repeat) in chunk.rows.iter().enumerate() {
            let (distinct, key) = tables.entry(repeat.origin.table).or_default();
            *key = key.wrapping_add(hash_of(&[0], |_| repeat.time));
            if distinct.len() < least {
                distinct.insert(hash_of(&columns, |column| chunk.values[row * columns.len() + column]));
            }
        }
    }
    for chunk in chunks.iter_mut().filter(|chunk| tables.len() > 1 && !chunk.rows.is_empty()) {
        let (distinct, key) = &tables[&chunk.rows[0].origin.table];
        chunk.noise_key = if distinct.len() >= least { *key } else { 0 };
    }
}
