//! Names a candidate briefly, by the few columns that tell it from the others.

use foldhash::HashSet;

use super::search::Search;
use super::stored::hash_of_cells;
use crate::text::excerpt;

/// A table with up to this many settings shows them all, since that many fit on a line.
const FEW_SETTINGS: usize = 6;
/// A large table is judged on this many stretches of neighbouring rows, since neighbours differ least.
const STRETCHES: usize = 64;
const STRETCH_ROWS: usize = 256;

impl Search {
    /// From the left, each setting that tells further candidates apart. Tables put a plan's choices before what
    /// follows from them.
    fn choose_identifying_columns(&self) -> Vec<String> {
        if self.settings.len() <= FEW_SETTINGS {
            return self.setting_names().cloned().collect();
        }
        let count = self.candidates.len();
        let starts = (0..count).step_by(count.div_ceil(STRETCHES).max(STRETCH_ROWS));
        let rows = self.candidates.cells(starts.flat_map(|start| start..count.min(start + STRETCH_ROWS)));
        let rows: Vec<_> = rows.collect();
        let distinct = |columns: &[usize]| {
            let key = |cells: &Vec<Vec<u8>>| hash_of_cells(columns.iter().map(|&column| &cells[column]));
            rows.iter().map(key).collect::<HashSet<_>>().len()
        };
        let (mut chosen, mut told_apart) = (Vec::new(), 0);
        for &column in &self.settings {
            let with_it = distinct(&[&chosen[..], &[column]].concat());
            if with_it > told_apart {
                chosen.push(column);
                told_apart = with_it;
            }
        }
        chosen.into_iter().map(|column| self.candidates.header.names[column].clone()).collect()
    }

    pub(super) fn identifying_columns(&self) -> &[String] {
        self.identifying.get_or_init(|| self.choose_identifying_columns())
    }

    /// The identifying ones of a run's `settings`, as `name=value`.
    pub(super) fn short_name(&self, settings: &[(String, Vec<u8>)]) -> String {
        named(settings.iter().filter(|(name, _)| self.identifying_columns().contains(name)))
    }
}

/// Cells as `name=value`.
pub(super) fn named<'c>(cells: impl IntoIterator<Item = &'c (String, Vec<u8>)>) -> String {
    cells.into_iter().map(|(name, cell)| format!("{name}={}", excerpt(cell))).collect::<Vec<_>>().join(" ")
}
