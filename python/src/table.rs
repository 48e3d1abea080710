//! NumPy arrays as the library's typed columns.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use calibrate::internal::Scalar;
use calibrate::{Array, Columns, SideTable};
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use crate::fault::raised;

/// A table of arrays. They are read in place, so they must not change while it lives.
#[pyclass(frozen, module = "calibrate._native")]
pub struct Table {
    table: Arc<calibrate::Table>,
    rows: usize,
}

/// What a call takes as a table.
#[derive(FromPyObject)]
pub enum Rows {
    Arrays(Py<Table>),
    File(PathBuf),
}

/// One column's values, with the rows that lack one.
#[derive(FromPyObject)]
pub enum Column<'py> {
    /// Also whether NaN is a missing value.
    Floats(PyReadonlyArray1<'py, f64>, Option<PyReadonlyArray1<'py, bool>>, bool),
    Singles(PyReadonlyArray1<'py, f32>, Option<PyReadonlyArray1<'py, bool>>, bool),
    Integers(PyReadonlyArray1<'py, i64>, Option<PyReadonlyArray1<'py, bool>>),
    /// Indices into a list of numbers and text.
    Coded(PyReadonlyArray1<'py, i32>, Vec<Bound<'py, PyAny>>),
    /// A count of rows that nothing reads.
    Blank(usize),
}

/// The memory of a contiguous array, which it keeps alive.
struct View<T> {
    values: *const [T],
    _owner: AssertUnwindSafe<Py<PyArray1<T>>>,
}

// SAFETY: the values are plain numbers that are only read, and `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for View<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for View<T> {}

impl<T: Element> View<T> {
    fn of(array: PyReadonlyArray1<'_, T>) -> PyResult<Self> {
        Ok(Self { values: array.as_slice()?, _owner: AssertUnwindSafe((*array).clone().unbind()) })
    }
}

impl<T> AsRef<[T]> for View<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: NumPy neither frees nor moves the memory of an array that has a reference. As for NumPy's own
        // functions that release the GIL, another thread must not write to it during a call; the package copies any
        // array that is kept for longer.
        unsafe { &*self.values }
    }
}

fn scalar(level: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    if let Ok(number) = level.cast::<PyFloat>() {
        return Ok(Scalar::Number(number.value()));
    }
    match level.is_instance_of::<PyInt>().then(|| level.extract::<i64>()) {
        Some(Ok(integer)) => Ok(Scalar::integer(integer.into())),
        _ => Ok(Scalar::Text(level.str()?.to_string_lossy().into_owned())),
    }
}

impl Column<'_> {
    pub fn into_array(self) -> PyResult<Array> {
        let (array, missing, nan_is_missing) = match self {
            Self::Floats(values, missing, nan) => (Array::from_floats(View::of(values)?), missing, nan),
            Self::Singles(values, missing, nan) => (Array::singles(values.as_slice()?.iter().copied()), missing, nan),
            Self::Integers(values, missing) => (Array::from_integers(View::of(values)?), missing, false),
            Self::Coded(codes, levels) => {
                let levels = levels.iter().map(scalar).collect::<PyResult<_>>()?;
                (Array::from_codes(View::of(codes)?, levels), None, false)
            }
            Self::Blank(rows) => (Array::blank(rows), None, false),
        };
        let array = if nan_is_missing { array.with_nan_missing() } else { array };
        missing.map_or(Ok(array.clone()), |missing| Ok(array.with_missing(missing.as_slice()?)))
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(name: &str, columns: Vec<(String, Column<'_>)>) -> PyResult<Self> {
        let mut all = Columns::new();
        for (column, values) in columns {
            all = all.with(&column, values.into_array()?).map_err(|error| raised(error.in_file(name)))?;
        }
        let rows = all.rows();
        Ok(Self { table: calibrate::Table::from_columns(name, all).map_err(raised)?.counted_from_zero().into(), rows })
    }
}

impl Rows {
    pub fn table(&self) -> calibrate::Result<Arc<calibrate::Table>> {
        match self {
            Self::Arrays(table) => Ok(table.get().table.clone()),
            Self::File(path) => calibrate::Table::read(path).map(Arc::new),
        }
    }

    pub fn side_table(&self) -> SideTable {
        match self {
            Self::Arrays(table) => SideTable::in_memory(table.get().table.clone()),
            Self::File(path) => SideTable::file(path),
        }
    }

    /// How many there are, if that is known without reading a file.
    pub fn count(&self) -> Option<usize> {
        match self {
            Self::Arrays(table) => Some(table.get().rows),
            Self::File(_) => None,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Arrays(_) => None,
            Self::File(path) => Some(path),
        }
    }
}

/// Their paths, if all are files or directories.
pub fn paths(runs: &[Rows]) -> Option<Vec<PathBuf>> {
    runs.iter().map(|rows| rows.path().map(Path::to_owned)).collect()
}

pub fn tables(runs: &[Rows]) -> calibrate::Result<Vec<Arc<calibrate::Table>>> {
    runs.iter().map(Rows::table).collect()
}
