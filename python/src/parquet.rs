//! Lets the library read Parquet through pyarrow, which saves the wheel minutes of building.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use calibrate::internal::parquet::damaged;
use calibrate::{Array, Columns, Error, ErrorKind, Result, limits};
use pyo3::exceptions::{PyImportError, PyOverflowError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::table::Column;

pub fn columns(bytes: Vec<u8>) -> Result<Columns> {
    let (file, rows, names) = with_python(|py| {
        let file = py.import("calibrate._parquet")?.call_method1("File", (PyBytes::new(py, &bytes),))?;
        let (rows, names): (usize, Vec<String>) = (file.getattr("rows")?.extract()?, file.getattr("names")?.extract()?);
        Ok((Arc::new(file.unbind()), rows, names))
    })?;
    names.iter().enumerate().try_fold(Columns::new(), |columns, (index, name)| {
        let file = AssertUnwindSafe(file.clone());
        let decode = move || {
            with_python(|py| {
                file.bind(py).call_method1("column", (index, limits::STREAM_BYTES))?.extract::<Column>()?.into_array()
            })
        };
        columns.with(name, Array::deferred(rows, decode))
    })
}

fn with_python<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    Python::attach(|py| {
        call(py).map_err(|cause| match cause {
            _ if cause.is_instance_of::<PyImportError>(py) => {
                Error::new(ErrorKind::Data, "this is a Parquet file, and reading it needs pyarrow")
                    .with_remedy("Run `pip install pyarrow`.")
            }
            _ if cause.is_instance_of::<PyOverflowError>(py) => {
                Error::new(ErrorKind::Limit, cause.value(py).to_string())
                    .with_remedy("Split the file, or leave the column out of it.")
            }
            _ => damaged(cause.value(py)),
        })
    })
}
