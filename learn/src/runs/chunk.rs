//! Measurements as they arrive, before repeats are merged.

use super::dropped::Dropped;
use super::levels::Spellings;
use super::origin::{Origin, Repeat};
use crate::model::definition::Model;
use crate::model::frame::Frame;

/// The measurements that one parallel job gathered, in the order of their input.
#[derive(Default)]
pub struct Chunk {
    /// The model's columns, a row at a time. Text columns hold hashes from `spellings`.
    pub values: Vec<f64>,
    pub rows: Vec<Repeat>,
    pub spellings: Spellings,
    /// Chunks that differ in this have different noise levels, and their rows are no repeats of each other.
    pub noise_key: u64,
    pub dropped: Dropped,
    /// The rows that are flagged as defaults, whether or not they are runs. The time is NaN where there is none.
    pub flagged: Vec<Repeat>,
    /// The indices of the `rows` that repeat none of the others, whatever their values, in ascending order.
    pub apart: Vec<usize>,
    /// The rows that belong to a total, and their values in the layout of `values`.
    pub summands: Vec<Summand>,
    pub summand_values: Vec<f64>,
    /// Those of them that `where` left out.
    pub filtered_summands: Vec<Summand>,
}

/// A row of a total.
#[derive(Clone, Copy, Debug)]
pub struct Summand {
    /// A hash of the key that it shares with its total.
    pub total: u64,
    pub weight: f64,
    pub origin: Origin,
}

/// The rows of several chunks as one frame, in the same order.
pub fn frame_of<'c>(model: &Model, chunks: impl Iterator<Item = (&'c [f64], &'c Spellings)>, rows: usize) -> Frame {
    let width = model.columns.len();
    let (mut values, mut all_spellings) = (vec![Vec::new(); width], Spellings::default());
    for (chunk, spellings) in chunks {
        for (index, column) in values.iter_mut().enumerate() {
            column.extend(chunk.iter().skip(index).step_by(width));
        }
        all_spellings.absorb(spellings);
    }
    all_spellings.into_frame(model, values, rows)
}
