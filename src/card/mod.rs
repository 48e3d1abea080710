//! The file format of a card: a fit as one self-contained JSON file.

pub(crate) mod fields;
pub(crate) mod json;
mod layout;
mod stored_model;
