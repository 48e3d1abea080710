//! The native module of the Python package. It converts values and waits; the library does the work.

mod added;
mod asking;
mod card;
mod chooser;
mod code;
mod commands;
mod fault;
mod parquet;
mod question;
mod reading;
mod search;
mod table;
mod work;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::asking::{explain, sweep, total, totals, what_if};
    #[pymodule_export]
    use super::card::Card;
    #[pymodule_export]
    use super::chooser::chooser;
    #[pymodule_export]
    use super::code::fit_code;
    #[pymodule_export]
    use super::commands::{apply, check, diff, drift, fit, models, propose, run_command, suggest};
    #[pymodule_export]
    use super::fault::Fault;
    #[pymodule_export]
    use super::reading::Reading;
    #[pymodule_export]
    use super::search::Search;
    #[pymodule_export]
    use super::table::Table;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A panic is raised as an error, with its message.
        std::panic::set_hook(Box::new(|_| {}));
        calibrate::internal::parquet::read_parquet_with(super::parquet::columns);
        module.add("LEAVES", calibrate::chooser::Options::LEAVES)?;
        module.add("MAX_TERMS", calibrate::propose::Options::default().max_terms)?;
        module.add("TOLERANCE", calibrate::diff::TOLERANCE)?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
