//! Typed columns, for callers that hold their runs or candidates in memory.

use std::ops::Range;

use indexmap::IndexMap;

use super::array::{Array, Cell, Scalar};
use crate::error::{Error, Result};
use crate::quantities::row::Row;
use crate::text;

/// Named arrays of one length: a table whose numbers never pass through text.
///
/// ```
/// # use calibrate_learn::runs::columns::Columns;
///
/// let columns = Columns::new().with("bytes", vec![1e6, 4e6])?.with("label", vec!["#fast", "slow"])?;
/// assert_eq!(columns.rows(), 2);
/// # Ok::<(), calibrate_price::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Columns {
    names: Vec<String>,
    arrays: Vec<Array>,
}

impl Columns {
    /// No columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column. Fails if it is not as long as the others.
    pub fn with(mut self, name: &str, values: impl Into<Array>) -> Result<Self> {
        let values = values.into();
        if let Some(first) = self.names.first().filter(|_| values.len() != self.rows()) {
            let (count, expected) = (text::counted(values.len(), "value"), self.rows());
            return Err(Error::data(format!("the column `{name}` has {count}, and `{first}` has {expected}"))
                .with_remedy("Give every column one value for each row."));
        }
        self.names.push(name.to_owned());
        self.arrays.push(values);
        Ok(self)
    }

    /// The columns of a library type's rows, with its labels first.
    pub fn from_rows<'r, R: Row + 'r>(rows: impl IntoIterator<Item = &'r R>) -> Result<Self> {
        let rows = rows.into_iter();
        let mut labels = IndexMap::<&str, Vec<&str>>::new();
        let mut numbers: Vec<Vec<f64>> = R::COLUMNS.iter().map(|_| Vec::with_capacity(rows.size_hint().0)).collect();
        for row in rows {
            row.labels().into_iter().for_each(|(name, label)| labels.entry(name).or_default().push(label));
            let values = row.values();
            if values.as_ref().len() != numbers.len() {
                let count = text::counted(values.as_ref().len(), "value");
                return Err(Error::data(format!("a row has {count}, and its type has {} columns", numbers.len()))
                    .with_remedy("Make `Row::values` give one number for each of `Row::COLUMNS`."));
            }
            numbers.iter_mut().zip(values.as_ref()).for_each(|(column, &value)| column.push(value));
        }
        let mut columns =
            labels.into_iter().try_fold(Self::new(), |columns, (name, cells)| columns.with(name, cells))?;
        for (name, values) in R::COLUMNS.iter().zip(numbers) {
            let levels = R::levels(name);
            let array = if levels.is_empty() { values.into() } else { categories(name, &values, levels)? };
            columns = columns.with(name, array)?;
        }
        Ok(columns)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.arrays.first().map_or(0, Array::len)
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    #[doc(hidden)]
    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// Replaces `cells` with those of `rows`, a row at a time. It reads a column at a time, since a row
    /// of many long arrays misses the cache in each. A column that is not loaded is left empty.
    #[doc(hidden)]
    pub fn copy_rows<'c>(&'c self, rows: Range<usize>, cells: &mut Vec<Cell<'c>>) {
        let width = self.arrays.len();
        cells.resize(rows.len() * width, Cell::Text(b""));
        for (column, array) in self.arrays.iter().enumerate().filter(|(_, array)| array.is_loaded()) {
            array.copy(rows.clone(), cells.iter_mut().skip(column).step_by(width));
        }
    }
}

/// The text column whose rows are the `levels` at `positions`.
fn categories(name: &str, positions: &[f64], levels: Vec<String>) -> Result<Array> {
    let codes: Vec<_> = positions.iter().map(|&position| position.max(0.0) as i32).collect();
    match codes.iter().position(|&code| code as usize >= levels.len()) {
        Some(row) => Err(Error::data(format!("`{name}` is {}, past the last of its levels", positions[row]))
            .at_row(row as u64 + 1)
            .with_remedy("Make `Row::values` give a position among `Row::levels`.")),
        None => Ok(Array::from_codes(codes, levels.into_iter().map(Scalar::Text).collect())),
    }
}
