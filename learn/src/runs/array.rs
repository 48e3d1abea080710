//! One typed column, whose numbers may stay in the caller's own memory.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::error::{Error, Result};

/// Every integer below this size is exact as an `f64`.
pub const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;
/// The same for an `f32`.
const EXACT_SINGLES: f32 = (1u32 << 24) as f32;

/// One value of a row. Empty text is a missing value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'r> {
    Number(f64),
    Text(&'r [u8]),
}

const MISSING: Cell = Cell::Text(b"");
/// Shown for a column that cannot be decoded, and that no result depends on.
const UNREADABLE: Cell = Cell::Text(b"(unreadable)");

impl<'r> Cell<'r> {
    /// The value as a message or an output table shows it.
    pub fn bytes(self) -> Cow<'r, [u8]> {
        match self {
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Text(text) => text.into(),
        }
    }
}

/// One value of an [`Array`] that may hold both kinds, as times do beside `OOM`.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// A number.
    Number(f64),
    /// Text; if it is empty, a missing value.
    Text(String),
}

impl Scalar {
    /// An integer, which keeps every digit as text if an `f64` cannot hold it.
    pub fn integer(integer: i128) -> Self {
        if is_exact(integer) { Self::Number(integer as i64 as f64) } else { Self::Text(integer.to_string()) }
    }

    fn cell(&self) -> Cell<'_> {
        match self {
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text.as_bytes()),
        }
    }
}

fn is_exact(integer: i128) -> bool {
    integer.unsigned_abs() < EXACT_INTEGERS as u128
}

/// Memory that an [`Array`] reads in place: a `Vec`, or a handle on another library's array. Its values must not
/// change while a table holds it.
pub trait Buffer<T>: AsRef<[T]> + Send + Sync + RefUnwindSafe + 'static {}

impl<T, B: AsRef<[T]> + Send + Sync + RefUnwindSafe + 'static> Buffer<T> for B {}

#[derive(Clone)]
struct Shared<T>(Arc<dyn Buffer<T>>);

impl<T> Shared<T> {
    fn slice(&self) -> &[T] {
        (*self.0).as_ref()
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.slice().fmt(f)
    }
}

/// One column of [`Columns`](super::columns::Columns). Make it with `into()` from a `Vec` of `f64`, `Option<f64>`, `i64`,
/// `u64`, `bool`, `&str` or `String`, or with the functions below.
#[derive(Clone, Debug)]
pub struct Array {
    storage: Storage,
    /// Empty where no value is missing.
    missing: Vec<bool>,
    nan_is_missing: bool,
}

#[derive(Clone, Debug)]
enum Storage {
    Floats(Shared<f64>),
    /// With their digits as text, if some are too large for an `f64`. Pricing never asks, and so saves that pass.
    Integers(Shared<i64>, OnceLock<Option<Box<Array>>>),
    /// Each row's index into the levels.
    Coded(Shared<i32>, Vec<Scalar>),
    Blank(usize),
    /// With its number of rows.
    Deferred(Arc<Deferred>, usize),
}

/// An array that is decoded when it is first read.
type Deferred = LazyLock<Result<Array>, Box<dyn FnOnce() -> Result<Array> + Send + UnwindSafe>>;

/// The numbers of an array that lacks none.
#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    Floats(&'a [f64]),
    Integers(&'a [i64]),
}

/// An array as a code for each row, which equal values share.
pub struct Distinct<'a> {
    pub codes: Cow<'a, [i32]>,
    /// The first row that has each code, if any has. The last is that of all the codes that are out of its range.
    pub first_rows: Vec<Option<usize>>,
}

impl Array {
    fn of(storage: Storage) -> Self {
        Self { storage, missing: Vec::new(), nan_is_missing: false }
    }

    /// A column of numbers, in which `None` is a missing value.
    pub fn numbers<N: Into<Option<f64>>>(numbers: impl IntoIterator<Item = N>) -> Self {
        let split = |number: N| number.into().map_or((0.0, true), |number| (number, false));
        let (values, missing): (Vec<_>, Vec<_>) = numbers.into_iter().map(split).unzip();
        Self::from_floats(values).with_missing(&missing)
    }

    /// The same in single precision. Each is the shortest decimal that rounds to it, so that a stored 0.1 equals the
    /// 0.1 of a filter, or of the same table as CSV. A plain cast would give 0.10000000149.
    pub fn singles<N: Into<Option<f32>>>(numbers: impl IntoIterator<Item = N>) -> Self {
        let widened = |number: f32| match number.abs() < EXACT_SINGLES && number == number as i32 as f32 {
            true => number.into(),
            false => number.to_string().parse().unwrap_or(f64::from(number)),
        };
        Self::numbers(numbers.into_iter().map(|number| number.into().map(widened)))
    }

    /// A column of integers, in which `None` is a missing value. If an `f64` cannot hold them all,
    /// as with 64-bit hashes, they keep every digit and so stay distinct as labels.
    pub fn integers(integers: impl IntoIterator<Item = Option<i128>, IntoIter: Clone>) -> Self {
        let integers = integers.into_iter();
        if integers.clone().flatten().all(is_exact) {
            Self::numbers(integers.map(|integer| integer.map(|integer| integer as i64 as f64)))
        } else {
            Self::text(integers.map(|integer| integer.map(|integer| integer.to_string()).unwrap_or_default()))
        }
    }

    /// A column of labels or categories, in which empty text is a missing value.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut levels = IndexSet::<String, foldhash::fast::RandomState>::default();
        let mut code_of = |cell: &str| levels.get_index_of(cell).unwrap_or_else(|| levels.insert_full(cell.into()).0);
        let codes: Vec<_> = cells.into_iter().map(|cell| code_of(cell.as_ref()) as i32).collect();
        Self::from_codes(codes, levels.into_iter().map(Scalar::Text).collect())
    }

    /// A column of numbers that are read in place.
    pub fn from_floats(values: impl Buffer<f64>) -> Self {
        Self::of(Storage::Floats(Shared(Arc::new(values))))
    }

    /// A column of integers that are read in place, and keep their digits as in [`Array::integers`].
    pub fn from_integers(values: impl Buffer<i64>) -> Self {
        Self::of(Storage::Integers(Shared(Arc::new(values)), OnceLock::new()))
    }

    /// A column of indices into `levels`. Any other code, such as -1, is a missing value.
    pub fn from_codes(codes: impl Buffer<i32>, levels: Vec<Scalar>) -> Self {
        Self::of(Storage::Coded(Shared(Arc::new(codes)), levels))
    }

    /// A column of missing values alone, which takes no memory.
    pub fn blank(rows: usize) -> Self {
        Self::of(Storage::Blank(rows))
    }

    /// A column that `decode` gives once it is read. That must use no thread pool, whose other jobs may wait for it.
    #[doc(hidden)]
    pub fn deferred(rows: usize, decode: impl FnOnce() -> Result<Self> + Send + UnwindSafe + 'static) -> Self {
        Self::of(Storage::Deferred(Arc::new(Deferred::new(Box::new(decode))), rows))
    }

    #[doc(hidden)]
    pub fn is_deferred(&self) -> bool {
        matches!(self.storage, Storage::Deferred(..))
    }

    /// Decodes it now, if it is deferred.
    #[doc(hidden)]
    pub fn load(&self) -> Result<()> {
        if let Storage::Deferred(deferred, _) = &self.storage {
            LazyLock::force(deferred).as_ref().map(drop).map_err(Error::clone)
        } else {
            Ok(())
        }
    }

    /// Whether reading it would decode nothing.
    #[doc(hidden)]
    pub fn is_loaded(&self) -> bool {
        !matches!(&self.storage, Storage::Deferred(deferred, _) if LazyLock::get(deferred).is_none())
    }

    fn decoded(&self) -> &Self {
        if let Storage::Deferred(deferred, _) = &self.storage {
            LazyLock::force(deferred).as_ref().unwrap_or(self)
        } else {
            self
        }
    }

    /// The same column without a value in each row for which `missing` is true.
    pub fn with_missing(self, missing: &[bool]) -> Self {
        Self { missing: if missing.contains(&true) { missing.to_vec() } else { Vec::new() }, ..self }
    }

    /// The same column, in which NaN is a missing value, as it is in pandas.
    pub fn with_nan_missing(self) -> Self {
        Self { nan_is_missing: true, ..self }
    }

    #[doc(hidden)]
    pub fn len(&self) -> usize {
        match &self.storage {
            Storage::Floats(values) => values.slice().len(),
            Storage::Integers(values, _) => values.slice().len(),
            Storage::Coded(codes, _) => codes.slice().len(),
            Storage::Blank(rows) | Storage::Deferred(_, rows) => *rows,
        }
    }

    /// Whether a cell may be text that spells a fraction.
    #[doc(hidden)]
    pub fn has_text(&self) -> bool {
        let has_mark = |level: &Scalar| matches!(level, Scalar::Text(text) if text.contains(['.', ',']));
        matches!(&self.decoded().storage, Storage::Coded(_, levels) if levels.iter().any(has_mark))
    }

    /// Writes the cells of `rows` to `out`.
    #[doc(hidden)]
    pub fn copy<'a: 'o, 'o>(&'a self, rows: Range<usize>, out: impl Iterator<Item = &'o mut Cell<'a>>) {
        self.decoded().copy_decoded(rows, out)
    }

    fn copy_decoded<'a: 'o, 'o>(&'a self, rows: Range<usize>, out: impl Iterator<Item = &'o mut Cell<'a>>) {
        let is_missing = |row: usize| self.missing.get(row) == Some(&true);
        let out = out.zip(rows);
        match &self.digits().unwrap_or(self).storage {
            Storage::Floats(values) => {
                let (values, lacks) = (values.slice(), |value: f64| self.nan_is_missing && value.is_nan());
                out.for_each(|(cell, row)| {
                    *cell = if is_missing(row) || lacks(values[row]) { MISSING } else { Cell::Number(values[row]) }
                })
            }
            Storage::Integers(values, _) => {
                let values = values.slice();
                out.for_each(|(cell, row)| {
                    *cell = if is_missing(row) { MISSING } else { Cell::Number(values[row] as f64) }
                })
            }
            Storage::Coded(codes, levels) => {
                let codes = codes.slice();
                let level = |row: usize| levels.get(codes[row] as usize).filter(|_| !is_missing(row));
                out.for_each(|(cell, row)| *cell = level(row).map_or(MISSING, Scalar::cell))
            }
            Storage::Blank(_) => out.for_each(|(cell, _)| *cell = MISSING),
            Storage::Deferred(..) => out.for_each(|(cell, _)| *cell = UNREADABLE),
        }
    }

    /// Integers that an `f64` cannot all hold, as text.
    fn digits(&self) -> Option<&Self> {
        let Storage::Integers(values, digits) = &self.storage else { return None };
        let as_text = || {
            let are_exact = values.slice().iter().all(|&value| is_exact(value.into()));
            (!are_exact).then(|| Box::new(Self::text(values.slice().iter().map(i64::to_string))))
        };
        digits.get_or_init(as_text).as_deref()
    }

    #[doc(hidden)]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        let mut cell = MISSING;
        self.copy(row..row + 1, std::iter::once(&mut cell));
        cell
    }

    /// The given rows alone.
    #[doc(hidden)]
    pub fn take(&self, rows: impl Iterator<Item = usize>) -> Self {
        let scalar = |row: usize| match self.as_numbers() {
            Some(Numbers::Integers(values)) => Scalar::integer(values[row].into()),
            _ => match self.cell(row) {
                Cell::Number(number) => Scalar::Number(number),
                Cell::Text(text) => Scalar::Text(String::from_utf8_lossy(text).into_owned()),
            },
        };
        let levels: Vec<_> = rows.map(scalar).collect();
        Self::from_codes((0..levels.len() as i32).collect::<Vec<_>>(), levels)
    }

    /// Its numbers, if it is of numbers and none is marked as missing.
    #[doc(hidden)]
    pub fn as_numbers(&self) -> Option<Numbers<'_>> {
        let Self { storage, missing, .. } = self.decoded();
        match storage {
            Storage::Floats(values) if missing.is_empty() => Some(Numbers::Floats(values.slice())),
            Storage::Integers(values, _) if missing.is_empty() => Some(Numbers::Integers(values.slice())),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn distinct(&self) -> Distinct<'_> {
        // Flags are often saved as 0 and 1. Such integers serve as codes, which is far quicker than hashing them.
        const SMALL: usize = 256;
        let are_small = |values: &[i64]| values.iter().all(|&value| (value as u64) < SMALL as u64);
        let Self { storage, missing, .. } = self.decoded();
        let (codes, count) = match storage {
            Storage::Coded(codes, levels) if missing.is_empty() => (Cow::Borrowed(codes.slice()), levels.len()),
            Storage::Integers(values, _) if missing.is_empty() && are_small(values.slice()) => {
                (values.slice().iter().map(|&value| value as i32).collect(), SMALL)
            }
            _ => {
                let mut known = HashMap::default();
                let code = |row: usize| {
                    let key = match self.cell(row) {
                        Cell::Number(number) => Ok(number.to_bits()),
                        Cell::Text(text) => Err(text),
                    };
                    let next = known.len() as i32;
                    *known.entry(key).or_insert(next)
                };
                (Cow::Owned((0..self.len()).map(code).collect()), known.len())
            }
        };
        let mut first_rows = vec![None; count + 1];
        for (row, &code) in codes.iter().enumerate() {
            first_rows[(code as usize).min(count)].get_or_insert(row);
        }
        Distinct { codes, first_rows }
    }
}

impl From<Vec<f64>> for Array {
    fn from(values: Vec<f64>) -> Self {
        Self::from_floats(values)
    }
}

impl From<Vec<Option<f64>>> for Array {
    fn from(values: Vec<Option<f64>>) -> Self {
        Self::numbers(values)
    }
}

impl From<Vec<i64>> for Array {
    fn from(values: Vec<i64>) -> Self {
        Self::from_integers(values)
    }
}

impl From<Vec<u64>> for Array {
    fn from(values: Vec<u64>) -> Self {
        Self::integers(values.iter().map(|&value| Some(value.into())))
    }
}

impl From<Vec<bool>> for Array {
    fn from(flags: Vec<bool>) -> Self {
        let levels = ["false", "true"].map(|word| Scalar::Text(word.to_owned()));
        Self::from_codes(flags.into_iter().map(i32::from).collect::<Vec<_>>(), levels.into())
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

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(array: &Array) -> Vec<String> {
        (0..array.len()).map(|row| String::from_utf8_lossy(&array.cell(row).bytes()).into_owned()).collect()
    }

    #[test]
    fn every_way_to_lack_a_value_gives_an_empty_cell() {
        assert_eq!(shown(&Array::from_floats(vec![1.5, f64::NAN])), ["1.5", "NaN"]);
        assert_eq!(shown(&Array::from_floats(vec![1.5, f64::NAN]).with_nan_missing()), ["1.5", ""]);
        assert_eq!(shown(&Array::from_integers(vec![i64::MAX, 2]).with_missing(&[false, true]))[1], "");
        assert_eq!(shown(&Array::from_codes(vec![0, -1, 1], vec![Scalar::Number(4.0)])), ["4", "", ""]);
    }

    #[test]
    fn large_integers_and_single_precision_keep_their_decimal_digits() {
        assert_eq!(shown(&Array::from_integers(vec![(1 << 53) + 1, 7])), ["9007199254740993", "7"]);
        assert_eq!(shown(&Array::singles([0.1, 48.0, 3e10])), ["0.1", "48", "30000000000"]);
    }

    #[test]
    fn distinct_values_have_their_first_rows() {
        let coded = Array::from_codes(vec![2, -1, 2, 0], vec![Scalar::Number(1.0); 3]);
        assert_eq!(coded.distinct().first_rows, [Some(3), None, Some(0), Some(1)]);
        for other in [0, 255, 256, -1, 1 << 32] {
            let numbers = Array::from_integers(vec![8, 8, other]);
            let Distinct { codes, first_rows } = numbers.distinct();
            let firsts: Vec<_> = codes.iter().map(|&code| first_rows[code as usize]).collect();
            assert_eq!(firsts, [Some(0), Some(0), Some(2)]);
        }
    }
}
