//! Edits a model's file, keeping its comments and layout.

use toml_edit::{DocumentMut, Item, TableLike, Value};

use crate::error::{Error, Result};
use crate::model::definition::Model;

pub(super) fn document(model: &Model) -> Result<DocumentMut> {
    model.text().parse().map_err(|cause| Error::model(format!("the model's file cannot be edited: {cause}")))
}

pub(super) fn section<'f>(file: &'f mut DocumentMut, name: &str) -> &'f mut dyn TableLike {
    file.entry(name).or_insert_with(toml_edit::table).as_table_like_mut().expect("a model's sections are tables")
}

/// Sets a key, keeping the comments around it, and returns its line.
pub(super) fn set(table: &mut dyn TableLike, key: &str, mut value: Value) -> String {
    let written = line(key, value.clone());
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
    written
}

pub(super) fn line(key: &str, value: Value) -> String {
    format!("{} = {}", toml_edit::Key::new(key), value.decorated("", ""))
}
