//! Gives the cells of a merged range the value that the sheet shows across them.

use std::collections::BTreeMap;
use std::rc::Rc;

use calamine::Dimensions;
use foldhash::HashMap;

use crate::limits;

/// A row's cells. Those of one range share their text, so a long one costs nothing until it is written.
pub(super) type Row = Vec<Option<Rc<str>>>;

/// A sheet's merged ranges, as its rows go by.
pub(super) struct Merged {
    /// The last row and column of each range, by its first.
    ends: HashMap<(u32, u32), (u32, u32)>,
    /// The ranges that have begun, by their first columns: their ends and values.
    open: BTreeMap<usize, ((u32, u32), Rc<str>)>,
    /// Whether each column has a value of its own in any row. One that has none only makes its neighbour wider.
    pub is_used: Vec<bool>,
}

impl Merged {
    pub fn new(ranges: &[Dimensions]) -> Self {
        let ends = ranges.iter().map(|range| (range.start, range.end)).collect();
        Self { ends, open: BTreeMap::new(), is_used: vec![false; limits::COLUMNS] }
    }

    /// Fills a row that has some value of its own. A title, which is alone in its row, stays one cell.
    pub fn fill(&mut self, index: u32, row: &mut Row) {
        if self.ends.is_empty() {
            return;
        }
        self.open.retain(|_, ((last_row, _), _)| *last_row >= index);
        for (column, cell) in row.iter().enumerate() {
            if let Some((&end, value)) = self.ends.get(&(index, column as u32)).zip(cell.as_ref()) {
                self.open.insert(column, (end, value.clone()));
            }
        }
        let is_title = row.iter().flatten().count() == 1;
        let mut filled_to = 0;
        for (&first, ((_, last), value)) in &self.open {
            let is_alone = is_title && row.get(first).is_some_and(Option::is_some);
            let end = if is_alone { first + 1 } else { limits::COLUMNS.min(*last as usize + 1) };
            for column in (first.max(filled_to)..end).filter(|&column| column == first || self.is_used[column]) {
                row.resize(row.len().max(column + 1), None);
                row[column] = Some(value.clone());
            }
            filled_to = filled_to.max(end);
        }
    }
}
