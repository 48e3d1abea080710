//! Reads columns of some rows as text, to see what they hold.

use super::dataset::DataSet;
use crate::model::column::level_value;
use crate::model::frame::Level;
use crate::runs::origin::Repeat;
use crate::runs::roles::column::ColumnSample;
use crate::stats;

fn is_number(level: &Level) -> bool {
    !level.iter().all(u8::is_ascii_alphabetic) && level_value(level).is_finite()
}

impl ColumnSample {
    /// A column that was read as text, as numbers if it is one of numbers. The few rows that may lack one take the median.
    ///
    /// Among a few numbers, an empty cell or a word such as `auto` is one more setting, so the column stays text. `14*` is not.
    pub(super) fn with_numbers(self) -> Self {
        /// Numbers and words that are listed together, at most.
        const FEW_LEVELS: usize = 16;
        let numbers: Vec<_> = self.levels.iter().map(|level| is_number(level).then(|| level_value(level))).collect();
        let number = |code: &f64| numbers[*code as usize];
        let mut gaps = self.levels.iter().filter(|level| !is_number(level));
        let are_few = |count: usize, all: usize| 10 * count < all;
        let is_mostly_numbers = are_few(gaps.clone().count(), self.levels.len())
            || are_few(self.values.iter().filter(|code| number(code).is_none()).count(), self.values.len());
        let is_listed = self.levels.len() <= FEW_LEVELS && gaps.any(|gap| !gap.iter().any(u8::is_ascii_digit));
        match stats::median(self.values.iter().filter_map(number)).filter(|_| is_mostly_numbers && !is_listed) {
            Some(usual) => {
                let values = self.values.iter().map(|code| number(code).unwrap_or(usual)).collect();
                Self { values, levels: Vec::new(), ..self }
            }
            None => self,
        }
    }
}

impl DataSet {
    /// Those of the columns whose mappings do not fail on these rows.
    pub(super) fn sampled(&self, names: &[String], rows: &[Repeat]) -> Vec<ColumnSample> {
        if names.is_empty() || rows.is_empty() {
            return Vec::new();
        }
        let origins: Vec<_> = rows.iter().map(|row| row.origin).collect();
        let columns: Vec<_> = names.iter().map(|name| (name.as_str(), true)).collect();
        match self.read_at(&columns, &origins) {
            Ok(frame) => {
                let sampled =
                    |((name, values), levels): ((&String, _), _)| ColumnSample { name: name.clone(), values, levels };
                names.iter().zip(frame.values).zip(frame.levels).map(sampled).collect()
            }
            Err(_) if names.len() > 1 => {
                names.chunks(names.len() / 2).flat_map(|some| self.sampled(some, rows)).collect()
            }
            Err(_) => Vec::new(),
        }
    }
}
