//! Finds which combinations of values a frame's rows have.

use std::borrow::Cow;

use foldhash::HashSet;

use super::combination::{level_of, numeral};
use super::definition::{Model, Name};
use super::frame::{Frame, Level};
use super::lower::Lowered;
use crate::engine::operation::canonical;

#[doc(hidden)]
impl Model {
    /// The frame with the levels of each combination after those of its columns.
    pub fn with_combinations(&self, mut frame: Frame) -> Frame {
        frame.levels.truncate(self.columns.len());
        frame.levels.resize(self.columns.len() + self.combinations.len(), Vec::new());
        let found: Vec<_> = self.combinations.iter().map(|parts| self.occurring(parts, &frame)).collect();
        frame.levels.splice(self.columns.len().., found);
        frame
    }

    /// The levels that the rows have, in the order of the columns' levels and the terms' values.
    fn occurring(&self, parts: &[Name], frame: &Frame) -> Vec<Level> {
        let column = |&part: &Name| match part {
            Name::Term(term) => Cow::Owned(self.evaluate(&self.terms[term].formula.expr, &[], frame)),
            Name::Column(column) => Cow::Borrowed(&frame.values[column]),
            Name::Coefficient(_) => unreachable!("refused when the model is checked"),
        };
        let columns: Vec<_> = parts.iter().map(column).collect();
        let values = |row: usize| columns.iter().map(move |column| canonical(column[row]));
        let (mut seen, mut key) = (HashSet::<Vec<u64>>::default(), Vec::new());
        let is_first = |&row: &usize| {
            key.clear();
            key.extend(values(row).map(f64::to_bits));
            !seen.contains(&key) && seen.insert(key.clone())
        };
        let mut rows: Vec<_> = (0..frame.rows).filter(is_first).collect();
        rows.sort_by(|&a, &b| {
            let orders = values(a).zip(values(b)).map(|(a, b)| a.total_cmp(&b));
            orders.fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then)
        });
        let spelled = |(&part, value): (&Name, f64)| match self.text_column(part) {
            Some(column) => frame.levels[column].get(value as usize).cloned().unwrap_or_default(),
            None => numeral(value),
        };
        rows.into_iter().map(|row| level_of(parts.iter().zip(values(row)).map(spelled))).collect()
    }

    /// Each row's code among the levels at `index` of the frame's.
    pub fn level_codes<'f>(&self, index: usize, frame: &'f Frame) -> Cow<'f, [f64]> {
        if index < self.columns.len() {
            return Cow::Borrowed(&frame.values[index]);
        }
        let mut lowered = Lowered::new(self, &frame.levels);
        let code = lowered.level_code(index);
        Cow::Owned(lowered.evaluate(&[code], &[], frame).swap_remove(0))
    }
}
