//! The call that stands for `chooser`.

use calibrate::chooser::Options;
use pyo3::prelude::*;
use serde_json::json;

use crate::card::language;
use crate::reading::Reading;
use crate::table::Rows;
use crate::work::Call;

/// The chooser as JSON and in words. `wanted` is the arguments `choice`, `to`, `leaves` and `keep`.
#[pyfunction]
pub fn chooser(
    py: Python<'_>,
    runs: Vec<Rows>,
    name: Option<&str>,
    kind: Option<&str>,
    reading: &Reading,
    wanted: (String, Option<String>, usize, Option<usize>),
    call: Call,
) -> PyResult<(String, String)> {
    call.run(py, |watch| {
        let (choice, to, leaves, keep) = wanted;
        let mut options = Options::new(&choice);
        (options.to, options.leaves, options.keep) = (to.as_deref().map(language).transpose()?, leaves, keep);
        options.check()?;
        let data = reading.data_set(&runs, name, None)?;
        let data = calibrate::propose::kind_of(&data, kind)?;
        let chooser = calibrate::chooser::chooser(data, &data.manifest().fit.settings(), &options, watch)?;
        Ok((json!(chooser).to_string(), chooser.to_string()))
    })
}
