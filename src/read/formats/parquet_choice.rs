//! Chooses what decodes Parquet: this build's own reader, or one that the program around the library has, such as pyarrow.

use std::sync::OnceLock;

use super::decode::too_deep;
use super::parquet_footer::{damaged, nesting};
use crate::error::{Error, Result};
use crate::limits;
use crate::runs::columns::Columns;

/// Gives a file's columns, which may be decoded only when they are read.
type Reader = fn(Vec<u8>) -> Result<Columns>;

#[cfg(feature = "parquet")]
const OWN: Option<Reader> = Some(super::parquet::columns);
#[cfg(not(feature = "parquet"))]
const OWN: Option<Reader> = None;

static GIVEN: OnceLock<Reader> = OnceLock::new();

/// Sets the reader for a build that has none of its own. The first one stays.
pub fn read_parquet_with(reader: Reader) {
    GIVEN.get_or_init(|| reader);
}

pub(in crate::read) fn columns(bytes: Vec<u8>) -> Result<Columns> {
    let reader = OWN.or(GIVEN.get().copied()).ok_or_else(|| {
        Error::data("this is a Parquet file, and this build does not read Parquet").with_remedy(
            "Build or install calibrate with `--features parquet`, or use the Python package's command, which reads it with pyarrow.",
        )
    })?;
    match nesting(&bytes) {
        None => Err(damaged("its footer is damaged, or the file is cut short")),
        Some(depth) if depth > limits::DATA_NESTING => Err(too_deep("the table")),
        Some(_) => reader(bytes),
    }
}
