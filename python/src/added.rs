//! The columns of an answer, as arrays.

use calibrate::internal::AddedColumn;
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

/// Each column's name, with an array, or with an array of codes and the names that they stand for.
pub type Added<'py> = Vec<(String, Bound<'py, PyAny>)>;

pub fn arrays(py: Python<'_>, columns: Vec<(String, AddedColumn)>) -> PyResult<Added<'_>> {
    let column = |(name, column)| {
        let values = match column {
            AddedColumn::Numbers(numbers) => numbers.into_pyarray(py).into_any(),
            AddedColumn::Ordinals(ordinals) => ordinals.into_pyarray(py).into_any(),
            AddedColumn::Names(codes, names) => (codes.into_pyarray(py), names).into_bound_py_any(py)?,
        };
        Ok((name, values))
    };
    columns.into_iter().map(column).collect()
}
