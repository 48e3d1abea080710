//! Tells a column of numbers with a few gaps from a list of settings.

use super::column::ColumnSample;
use crate::model::column::level_value;
use crate::model::frame::Level;
use crate::model::label;
use crate::stats;

fn is_number(level: &Level) -> bool {
    !level.iter().all(u8::is_ascii_alphabetic) && level_value(level).is_finite()
}

impl ColumnSample {
    /// A column that was read as text, as numbers if it is one of numbers. The few rows that may lack one take the median.
    ///
    /// Among a few numbers, an empty cell or a word such as `auto` is one more setting, so the column stays text. `14*` is not.
    /// So does a column with both `3.1` and `3.10`, which are versions.
    pub fn with_numbers(self) -> Self {
        /// Numbers and words that are listed together, at most.
        const FEW_LEVELS: usize = 16;
        let numbers: Vec<_> = self.levels.iter().map(|level| is_number(level).then(|| level_value(level))).collect();
        let number = |code: &f64| numbers[*code as usize];
        let mut gaps = self.levels.iter().filter(|level| !is_number(level));
        let are_few = |count: usize, all: usize| 10 * count < all;
        let is_mostly_numbers = are_few(gaps.clone().count(), self.levels.len())
            || are_few(self.values.iter().filter(|code| number(code).is_none()).count(), self.values.len());
        let has_versions = || !label::are_numbers(&Vec::from_iter(self.levels.iter().filter(|level| is_number(level))));
        let is_listed =
            self.levels.len() <= FEW_LEVELS && (gaps.any(|gap| !gap.iter().any(u8::is_ascii_digit)) || has_versions());
        match stats::median(self.values.iter().filter_map(number)).filter(|_| is_mostly_numbers && !is_listed) {
            Some(usual) => {
                let values = self.values.iter().map(|code| number(code).unwrap_or(usual)).collect();
                Self { values, levels: Vec::new(), ..self }
            }
            None => self,
        }
    }
}
