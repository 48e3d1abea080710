//! Reads columns of some rows as text, to see what they hold.

use super::dataset::DataSet;
use crate::model::column::level_value;
use crate::model::frame::Level;
use crate::runs::origin::Repeat;

/// A column of some rows, read as text.
pub(super) struct Sampled {
    pub name: String,
    pub codes: Vec<f64>,
    pub levels: Vec<Level>,
}

fn is_number(level: &Level) -> bool {
    !level.iter().all(u8::is_ascii_alphabetic) && level_value(level).is_finite()
}

impl Sampled {
    /// If it is a column of numbers with some missing, a row that has none. Among few values, a word or an empty cell
    /// that is common is one more setting.
    pub fn gap(&self) -> Option<usize> {
        let is_gap: Vec<_> = self.levels.iter().map(|level| !is_number(level)).collect();
        let mut rows = (0..self.codes.len()).filter(|&row| is_gap[self.codes[row] as usize]);
        let are_few = |count: usize, all: usize| 10 * count < all;
        let gaps = is_gap.iter().filter(|&&is_gap| is_gap).count();
        (are_few(gaps, is_gap.len()) || are_few(rows.clone().count(), self.codes.len())).then(|| rows.next())?
    }

    pub fn numbers(&self) -> Option<Vec<f64>> {
        let values: Vec<_> = self.levels.iter().map(|level| level_value(level)).collect();
        self.levels.iter().all(is_number).then(|| self.codes.iter().map(|&code| values[code as usize]).collect())
    }
}

impl DataSet {
    /// Those of the columns whose mappings do not fail on these rows.
    pub(super) fn sampled(&self, names: &[String], rows: &[Repeat]) -> Vec<Sampled> {
        let origins: Vec<_> = rows.iter().map(|row| row.origin).collect();
        let columns: Vec<_> = names.iter().map(|name| (name.as_str(), true)).collect();
        match self.read_at(&columns, &origins) {
            Ok(frame) => {
                let sampled =
                    |((name, codes), levels): ((&String, _), _)| Sampled { name: name.clone(), codes, levels };
                names.iter().zip(frame.values).zip(frame.levels).map(sampled).collect()
            }
            Err(_) if names.len() > 1 => {
                names.chunks(names.len() / 2).flat_map(|some| self.sampled(some, rows)).collect()
            }
            Err(_) => Vec::new(),
        }
    }
}
