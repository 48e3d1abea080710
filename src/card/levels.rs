//! Matches a table's labels with those of a card's runs.

use super::fields::Card;
use crate::model::column::{ColumnKind, level_value};
use crate::model::definition::Model;
use crate::model::frame::Frame;
use crate::model::label;

impl Card {
    /// The frame with its labels spelled as the card spells them, where they differ only in padding or encoding.
    pub(crate) fn respelled(&self, model: &Model, mut frame: Frame) -> Frame {
        for (column, levels) in model.columns.iter().zip(&mut frame.levels) {
            if !matches!(column.kind, ColumnKind::Text { .. }) {
                continue;
            }
            // A setting that never varied is read as text, though it may be a quantity such as `1.50`.
            match self.unvaried.get(&column.name).map(String::as_bytes) {
                Some(usual) => {
                    let is_usual =
                        |level: &[u8]| level_value(level) == level_value(usual) || label::is_same(level, usual);
                    levels.iter_mut().filter(|level| is_usual(level)).for_each(|level| *level = usual.to_vec());
                }
                None => label::respell(levels, &self.for_pricing().known_levels(&column.name)),
            }
        }
        model.with_combinations(frame)
    }
}
