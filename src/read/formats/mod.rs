//! File formats. Each becomes delimited text or typed columns, which is all that the rest of `ingest` reads.

pub(super) mod allowance;
pub(super) mod container;
pub(super) mod converted;
pub(crate) mod decode;
pub(super) mod document;
mod flatten;
pub(super) mod inherited;
pub(crate) mod json;
pub(super) mod objects;
#[cfg(feature = "parquet")]
mod parquet;
pub(crate) mod parquet_choice;
pub(crate) mod parquet_footer;
pub(super) mod places;
mod shapes;
mod tree;
#[cfg(feature = "xlsx")]
pub(super) mod workbook;
