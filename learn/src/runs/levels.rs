//! Turns labels into numbers: hashes while rows are read, then codes into sorted levels.

use foldhash::HashMap;

use super::array::Cell;
use crate::model::column::{Column, ColumnKind};
use crate::model::definition::Model;
use crate::model::frame::{Frame, Level};
use crate::model::portable::key_hash;
use crate::text;

/// The spelling of each value of the text columns, by column and hash.
#[derive(Default)]
pub struct Spellings {
    found: HashMap<(usize, u64), Level>,
    scratch: Vec<u8>,
}

impl Spellings {
    /// Of spellings that differ in case, the last in byte order is kept, whatever the row order.
    fn note(&mut self, key: (usize, u64), spelling: &[u8]) {
        let kept = self.found.entry(key).or_default();
        if kept[..] < *spelling {
            *kept = spelling.to_vec();
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        other.found.iter().for_each(|(&key, spelling)| self.note(key, spelling));
    }

    /// A cell's hash, as a finite number. With a `column`, its spelling is kept for that column's levels.
    pub fn hash(&mut self, cell: Cell, column: Option<usize>) -> f64 {
        // Adding zero makes -0 into 0, so that the two hash alike.
        let normal;
        let cell = match cell {
            Cell::Number(number) => Cell::Number(number + 0.0),
            Cell::Text(written) => {
                normal = text::normal(written);
                Cell::Text(&normal)
            }
        };
        self.scratch.clear();
        match cell {
            Cell::Number(number) => self.scratch.extend(number.to_le_bytes()),
            Cell::Text(text) if text.is_ascii() || str::from_utf8(text).is_ok() => {
                self.scratch.extend(text.iter().map(u8::to_ascii_lowercase))
            }
            // In a legacy encoding, a letter's byte may be half of another character.
            Cell::Text(text) => self.scratch.extend(text),
        }
        let hash = key_hash(&self.scratch).to_bits();
        // A number has one spelling, which is slow to write.
        let is_known = |&column: &usize| matches!(cell, Cell::Number(_)) && self.found.contains_key(&(column, hash));
        if let Some(column) = column.filter(|column| !is_known(column)) {
            let is_flag = matches!(&self.scratch[..], b"true" | b"false");
            let spelling = if is_flag { self.scratch.clone().into() } else { cell.bytes() };
            self.note((column, hash), &spelling);
        }
        f64::from_bits(hash)
    }

    /// A frame of `values`, with each text column's hashes replaced by codes into sorted levels.
    pub fn into_frame(self, model: &Model, mut values: Vec<Vec<f64>>, rows: usize) -> Frame {
        let mut levels: Vec<_> = model.columns.iter().map(Column::declared_levels).collect();
        for index in (0..levels.len()).filter(|&index| matches!(model.columns[index].kind, ColumnKind::Text { .. })) {
            let mut codes: HashMap<u64, f64> = values[index].iter().map(|hash| (hash.to_bits(), 0.0)).collect();
            let mut used: Vec<_> =
                codes.keys().map(|&hash| (self.found.get(&(index, hash)).cloned().unwrap_or_default(), hash)).collect();
            used.sort_by_cached_key(|(level, _)| level.to_ascii_lowercase());
            codes.extend(used.iter().enumerate().map(|(code, &(_, hash))| (hash, code as f64)));
            values[index].iter_mut().for_each(|value| *value = codes[&value.to_bits()]);
            levels[index] = used.into_iter().map(|(level, _)| level).collect();
        }
        model.with_combinations(Frame { values, levels, rows })
    }
}
