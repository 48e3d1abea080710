//! Everything that reads or guesses at input: bytes, headers, numbers in text, manifests and
//! mappings. What comes out is runs or candidates as numbers.

mod alternatives;
mod attempts;
pub(crate) mod bind;
pub(crate) mod binding;
pub(crate) mod bound_tables;
pub(crate) mod candidates;
pub(crate) mod cells;
pub(crate) mod columnar;
pub(crate) mod copied;
pub(crate) mod dataset;
pub(crate) mod decode;
pub(crate) mod delimited;
pub(crate) mod discover;
mod further;
pub(crate) mod header;
pub(crate) mod json_lines;
pub(crate) mod lines;
pub(crate) mod manifest;
pub(crate) mod mapping;
pub(crate) mod number;
#[cfg(feature = "parquet")]
mod parquet;
mod pooling;
mod raw;
pub(crate) mod read;
pub(crate) mod resolve;
pub(crate) mod rows;
mod sampled;
mod survey;
pub(crate) mod table;
pub(crate) mod time;
pub(crate) mod values;
