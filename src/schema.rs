//! JSON Schemas of the files that people and programs exchange, generated from the types that read them.

use schemars::{Schema, schema_for};
use serde_json::{Value, json};

use crate::card::fields::Card;
use crate::model::file::ModelFile;
use crate::read::manifest::Manifest;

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
            Self::Card => written(schema_for!(Card), "calibrate card"),
            Self::Model => written(schema_for!(ModelFile), "calibrate model file"),
            Self::Manifest => written(with_other_spellings(schema_for!(Manifest)), "calibrate manifest"),
        }
    }
}

/// Adds serde's aliases, which schemars leaves out. Only people write a manifest, so only its schema needs them.
fn with_other_spellings(mut schema: Schema) -> Schema {
    let words = [
        ("Provenance", &["published", "derived", "measured", "modeled", "Modelled", "modelled"][..]),
        ("FailOn", &["Check", "CHECK", "Reject", "REJECT"]),
    ];
    for (name, others) in words {
        let variants = schema.pointer_mut(&format!("/$defs/{name}/oneOf")).and_then(Value::as_array_mut);
        variants.expect("it is an enum").push(json!({ "description": "Other spellings of these.", "enum": others }));
    }
    let gate = schema.pointer_mut("/$defs/Gate/properties").and_then(Value::as_object_mut).expect("it is a struct");
    gate.extend(gate.clone().into_iter().map(|(key, schema)| (key.replace('_', "-"), schema)));
    schema
}

fn written(mut schema: Schema, title: &str) -> String {
    schema.insert("title".to_owned(), title.into());
    format!("{:#}\n", schema.as_value())
}
