//! A model is stored as the lines of its file, which keeps its comments and diffs well.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::definition::Model;

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "StoredModel"))]
pub struct Stored {
    /// The model's name.
    name: String,
    /// The lines of its file.
    file: Vec<String>,
}

pub fn serialize<S: Serializer>(model: &Model, serializer: S) -> Result<S::Ok, S::Error> {
    Stored { name: model.name().to_owned(), file: model.text().lines().map(str::to_owned).collect() }
        .serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Model, D::Error> {
    let Stored { name, file } = Stored::deserialize(deserializer)?;
    Model::parse(&(file.join("\n") + "\n"), &format!("the card's model `{name}`")).map_err(serde::de::Error::custom)
}
