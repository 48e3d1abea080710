//! JSON Schemas of the files that people and programs exchange, generated from the types that read them.

use schemars::{JsonSchema, schema_for};

use crate::card::fields::Card;
use crate::ingest::manifest::Manifest;
use crate::model::file::ModelFile;

/// A kind of file that has a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Document {
    /// A card, as `fit` writes it.
    Card,
    /// A model file.
    Model,
    /// A `calibrate.toml`.
    Manifest,
}

impl Document {
    /// The text of its JSON Schema, of draft 2020-12.
    pub fn schema(self) -> String {
        match self {
            Self::Card => titled::<Card>("calibrate card"),
            Self::Model => titled::<ModelFile>("calibrate model file"),
            Self::Manifest => titled::<Manifest>("calibrate manifest"),
        }
    }
}

fn titled<T: JsonSchema>(title: &str) -> String {
    let mut schema = schema_for!(T);
    schema.insert("title".to_owned(), title.into());
    format!("{:#}\n", schema.as_value())
}
