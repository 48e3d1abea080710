//! Typed columns, for callers that hold their runs or candidates in memory.

use std::borrow::Cow;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Result};
use crate::quantities::row::Row;
use crate::text;

/// Every integer below this size is exact as an `f64`.
pub(crate) const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// One value of a row. Empty text is a missing value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'r> {
    Number(f64),
    Text(&'r [u8]),
}

impl<'r> Cell<'r> {
    /// The value as a message or an output table shows it.
    pub fn bytes(self) -> Cow<'r, [u8]> {
        match self {
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Text(text) => text.into(),
        }
    }
}

/// One column of [`Columns`]. Make it with `into()` from a `Vec` of `f64`, `Option<f64>`, `i64`,
/// `u64`, `bool`, `&str` or `String`, or with the functions below.
#[derive(Clone, Debug)]
pub struct Array(Storage);

#[derive(Clone, Debug)]
enum Storage {
    /// `missing` is empty where no value is.
    Numbers { values: Vec<f64>, missing: Vec<bool> },
    /// Each row's index into `levels`.
    Text { codes: Vec<usize>, levels: Vec<String> },
}

impl Array {
    /// A column of numbers, in which `None` is a missing value.
    pub fn numbers<N: Into<Option<f64>>>(numbers: impl IntoIterator<Item = N>) -> Self {
        let split = |number: N| number.into().map_or((0.0, true), |number| (number, false));
        let (values, missing): (_, Vec<_>) = numbers.into_iter().map(split).unzip();
        Self(Storage::Numbers { values, missing: if missing.contains(&true) { missing } else { Vec::new() } })
    }

    /// A column of integers, in which `None` is a missing value. If an `f64` cannot hold them all,
    /// as with 64-bit hashes, they keep every digit and so stay distinct as labels.
    pub fn integers(integers: impl IntoIterator<Item = Option<i128>, IntoIter: Clone>) -> Self {
        let integers = integers.into_iter();
        if integers.clone().flatten().all(|integer| integer.unsigned_abs() < EXACT_INTEGERS as u128) {
            Self::numbers(integers.map(|integer| integer.map(|integer| integer as i64 as f64)))
        } else {
            Self::text(integers.map(|integer| integer.map(|integer| integer.to_string()).unwrap_or_default()))
        }
    }

    /// A column of labels or categories, in which empty text is a missing value.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut levels = IndexSet::<String, foldhash::fast::RandomState>::default();
        let mut code_of = |cell: &str| levels.get_index_of(cell).unwrap_or_else(|| levels.insert_full(cell.into()).0);
        let codes = cells.into_iter().map(|cell| code_of(cell.as_ref())).collect();
        Self(Storage::Text { codes, levels: levels.into_iter().collect() })
    }

    fn len(&self) -> usize {
        match &self.0 {
            Storage::Numbers { values, .. } => values.len(),
            Storage::Text { codes, .. } => codes.len(),
        }
    }

    #[inline]
    fn cell(&self, row: usize) -> Cell<'_> {
        match &self.0 {
            Storage::Numbers { missing, .. } if missing.get(row) == Some(&true) => Cell::Text(b""),
            Storage::Numbers { values, .. } => Cell::Number(values[row]),
            Storage::Text { codes, levels } => Cell::Text(levels[codes[row]].as_bytes()),
        }
    }
}

impl From<Vec<f64>> for Array {
    fn from(values: Vec<f64>) -> Self {
        Self(Storage::Numbers { values, missing: Vec::new() })
    }
}

impl From<Vec<Option<f64>>> for Array {
    fn from(values: Vec<Option<f64>>) -> Self {
        Self::numbers(values)
    }
}

impl From<Vec<i64>> for Array {
    fn from(values: Vec<i64>) -> Self {
        Self::integers(values.iter().map(|&value| Some(value.into())))
    }
}

impl From<Vec<u64>> for Array {
    fn from(values: Vec<u64>) -> Self {
        Self::integers(values.iter().map(|&value| Some(value.into())))
    }
}

impl From<Vec<bool>> for Array {
    fn from(flags: Vec<bool>) -> Self {
        let levels = vec!["false".to_owned(), "true".to_owned()];
        Self(Storage::Text { codes: flags.into_iter().map(usize::from).collect(), levels })
    }
}

impl From<Vec<&str>> for Array {
    fn from(cells: Vec<&str>) -> Self {
        Self::text(cells)
    }
}

impl From<Vec<String>> for Array {
    fn from(cells: Vec<String>) -> Self {
        Self::text(cells)
    }
}

/// Named arrays of one length: a table whose numbers never pass through text.
///
/// ```
/// use calibrate::Columns;
///
/// let columns = Columns::new().with("bytes", vec![1e6, 4e6])?.with("label", vec!["#fast", "slow"])?;
/// assert_eq!(columns.rows(), 2);
/// # Ok::<(), calibrate::Error>(())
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

    /// Replaces `cells` with those of `rows`, a row at a time. It reads a column at a time, since a row
    /// of many long arrays misses the cache in each.
    pub(crate) fn copy_rows<'c>(&'c self, rows: Range<usize>, cells: &mut Vec<Cell<'c>>) {
        let width = self.arrays.len();
        cells.resize(rows.len() * width, Cell::Text(b""));
        for (column, array) in self.arrays.iter().enumerate() {
            for (cells, row) in cells.chunks_exact_mut(width).zip(rows.clone()) {
                cells[column] = array.cell(row);
            }
        }
    }
}

/// The text column whose rows are the `levels` at `positions`.
fn categories(name: &str, positions: &[f64], levels: Vec<String>) -> Result<Array> {
    let codes: Vec<_> = positions.iter().map(|&position| position as usize).collect();
    match codes.iter().position(|&code| code >= levels.len()) {
        Some(row) => Err(Error::data(format!("`{name}` is {}, past the last of its levels", positions[row]))
            .at_row(row as u64 + 1)
            .with_remedy("Make `Row::values` give a position among `Row::levels`.")),
        None => Ok(Array(Storage::Text { codes, levels })),
    }
}
