//! Fits the user's own function or command.

use std::sync::Mutex;
use std::time::Duration;

use calibrate::external::{self, Command, Rows, Values};
use calibrate::{Error, ErrorKind, Result};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::card::Card;
use crate::reading::Reading;
use crate::table;
use crate::work::Call;

#[derive(FromPyObject)]
pub enum Code {
    /// Its words, and its timeout.
    Command(Vec<String>, Option<Duration>),
    /// A `_code.Function`.
    Function(Py<PyAny>),
}

/// What a call of a `_code.Function` gives.
#[derive(FromPyObject)]
enum Outcome<'py> {
    Times(PyReadonlyArray1<'py, f64>),
    Failure(Option<String>),
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn fit_code(
    py: Python<'_>,
    runs: Vec<table::Rows>,
    name: Option<&str>,
    reading: &Reading,
    start: Option<&Card>,
    code: Code,
    jobs: usize,
    call: Call,
) -> PyResult<Card> {
    call.run(py, |watch| {
        external::check_start(start.map(Card::card))?;
        let data = reading.data_set(&runs, name, None)?.for_code()?;
        let fit = |code: &external::Code| external::fit(&data, code, jobs, &data.manifest().fit.settings(), watch);
        let calibration = match code {
            Code::Command(words, timeout) => {
                let mut options = external::Options::default();
                (options.command, options.timeout) = (words, timeout);
                let command = Command::new(&options, &data, &watch.cancelled)?;
                fit(&|rows, values| command.times(rows, values))
            }
            Code::Function(function) => {
                let tables = Mutex::default();
                fit(&|rows, values| times(&function, &tables, rows, values))
            }
        };
        calibration.map(Card::with_its_runs)
    })
}

/// `tables` keeps the columns that were made of each set of rows, since nearly every call has the same.
fn times(
    function: &Py<PyAny>,
    tables: &Mutex<Vec<(Rows, Py<PyAny>)>>,
    rows: &Rows,
    values: &Values,
) -> Result<Vec<f64>> {
    let call = |py: Python<'_>| -> PyResult<_> {
        // No Python code runs under the lock, so no thread waits for it while another waits for the GIL.
        let tables = || tables.lock().expect("nothing panics with it");
        let known = tables().iter().find(|(own, _)| own == rows).map(|(_, columns)| columns.clone_ref(py));
        let columns = match known {
            Some(columns) => columns,
            None => {
                let columns = function.call_method1(py, "columns", (Vec::from_iter(rows.columns()),))?;
                tables().push((rows.clone(), columns.clone_ref(py)));
                columns
            }
        };
        Ok(match function.bind(py).call_method1("times", (columns, Vec::from_iter(values)))?.extract()? {
            Outcome::Times(times) => Ok(times.as_slice()?.to_vec()),
            Outcome::Failure(Some(why)) => Err(Error::new(ErrorKind::Model, format!("`predict=` {why}"))
                .with_remedy("Correct the function, or give priors at which it works.")),
            Outcome::Failure(None) => Err(Error::new(ErrorKind::Cancelled, "the call was cancelled")),
        })
    };
    Python::attach(|py| call(py).map_err(|cause| Error::new(ErrorKind::Cancelled, cause.to_string())))?
}
