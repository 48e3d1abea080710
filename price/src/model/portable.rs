//! A frame's columns as numbers that do not depend on the frame's own codes.

use super::column::{ColumnKind, level_value};
use super::definition::Model;
use super::frame::Frame;
use super::label;
use xxhash_rust::xxh3::xxh3_64;

impl Frame {
    /// A column's values, with each level's number, or else its hash, in place of its code. They then mean the same in
    /// any frame.
    pub fn portable(&self, column: usize) -> Vec<f64> {
        let by_code: Vec<_> = self.levels[column].iter().map(|level| portable_level(level)).collect();
        self.values[column].iter().map(|&value| by_code.get(value as usize).copied().unwrap_or(value)).collect()
    }

    /// Whether those values are hashes, which are only equal or not.
    pub fn is_label(&self, model: &Model, column: usize) -> bool {
        model.columns[column].kind == ColumnKind::Key || !label::are_numbers(&self.levels[column])
    }
}

/// A level's number, or else its hash.
pub fn portable_level(level: &[u8]) -> f64 {
    // A number holds 53 bits exactly.
    let hash = || (xxh3_64(&level.to_ascii_lowercase()) >> 11) as f64;
    let number = Some(level_value(level)).filter(|value| value.is_finite());
    // The next number tells `3.10` from `3.1`, and keeps a padded `0.50` among its like.
    number.map_or_else(hash, |number| if label::keeps_digits(level) { number.next_up() } else { number })
}

/// What a frame holds for a key: a hash of a number's bytes, or of text in lower case. It is a finite number.
#[inline]
pub fn key_hash(bytes: &[u8]) -> f64 {
    f64::from_bits(xxh3_64(bytes) >> 2)
}
