//! The library's errors and findings, as plain values that the package puts into Python's words.

use std::any::Any;

use calibrate::{Error, Finding};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use serde_json::{Value, json};

pyo3::create_exception!(calibrate._native, Fault, PyException, "An error of the library, as JSON.");

pub fn raised(error: Error) -> PyErr {
    let fields = json!({
        "kind": format!("{:?}", error.kind()).to_lowercase(),
        "message": error.message(),
        "file": error.file(),
        "line": error.line().filter(|_| !error.counts_rows()),
        "row": error.line().filter(|_| error.counts_rows()),
        "position": error.column(),
        "column": error.column_name(),
        "remedy": error.remedy(),
    });
    Fault::new_err(fields.to_string())
}

pub fn of_panic(payload: Box<dyn Any + Send>) -> PyErr {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    let fields = json!({
        "kind": "internal",
        "message": format!("calibrate has a bug: {}", text.unwrap_or("it panicked")),
        "remedy": "Please report it, with the input that causes it.",
    });
    Fault::new_err(fields.to_string())
}

/// Findings as JSON, with the places of their rows, which a card leaves out.
pub fn findings(findings: &[Finding]) -> String {
    let describe = |finding: &Finding| {
        let mut fields = json!(finding);
        (fields["rows"], fields["fails"]) = (json!(finding.rows), json!(finding.kind.fails_check()));
        fields
    };
    findings.iter().map(describe).collect::<Value>().to_string()
}
