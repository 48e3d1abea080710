//! The keys of manifests and model files, and the fields of cards, from their schemas.

use calibrate::schema::Document;
use serde_json::Value;

use super::{first_paragraph, in_backticks};

/// The tables whose keys are flags, which the page of commands describes.
const OF_FLAGS: [(&str, &str); 2] = [("fit", "commands.md#fitting"), ("gate", "commands.md#gates")];

fn description(schema: &Value) -> String {
    first_paragraph(schema["description"].as_str().unwrap_or_else(|| panic!("no doc comment on {schema}")))
}

/// An object's keys, without the other spellings of them.
fn keys(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["properties"].as_object().unwrap().iter().filter(|(key, _)| !key.contains('-'))
}

/// The definition of the object that a key holds, if it holds one.
fn object_of<'s>(root: &'s Value, schema: &Value) -> Option<&'s Value> {
    let reference = schema["$ref"].as_str().or(schema["anyOf"][0]["$ref"].as_str())?;
    root.pointer(&reference[1..]).filter(|object| object["properties"].is_object())
}

fn entry(object: &Value, key: &str, depth: usize) -> String {
    let is_required = object["required"].as_array().is_some_and(|required| required.contains(&key.into()));
    let mark = if is_required { " (required)" } else { "" };
    format!("{}- `{key}`{mark}: {}\n", "  ".repeat(depth), description(&object["properties"][key]))
}

/// An object's keys as a nested list. Keys that hold the same kind of object share one list of its keys.
fn list(root: &Value, object: &Value, depth: usize) -> String {
    let (mut text, mut listed) = (String::new(), Vec::new());
    for (key, schema) in keys(object) {
        text += &entry(object, key, depth);
        let Some(inner) = object_of(root, schema) else { continue };
        match listed.iter().find(|&&(_, earlier)| earlier == inner) {
            Some((earlier, _)) => text.insert_str(text.len() - 1, &format!(" It has the keys of `{earlier}`.")),
            None => text += &list(root, inner, depth + 1),
        }
        listed.push((key, inner));
    }
    text
}

/// The section of a top-level key that TOML writes as a table; `None` for a plain value.
fn table(root: &Value, key: &str, schema: &Value) -> Option<String> {
    let (heading, object) = if let Some(object) = object_of(root, &schema["items"]) {
        (format!("[[{key}]]"), Some(object))
    } else if let Some(object) = object_of(root, &schema["additionalProperties"]) {
        (format!("[{key}.NAME]"), Some(object))
    } else {
        let object = object_of(root, schema);
        (object.is_some() || schema["type"] == "object").then(|| (format!("[{key}]"), object))?
    };
    let body = object.map(|object| match OF_FLAGS.iter().find(|(table, _)| *table == key) {
        Some((_, link)) => {
            format!("The keys are [flags]({link}): {}.\n\n", in_backticks(keys(object).map(|(key, _)| key)))
        }
        None => list(root, object, 0) + "\n",
    });
    Some(format!("## `{heading}`\n\n{}\n\n{}", description(schema), body.unwrap_or_default()))
}

/// Every key of a TOML file: the plain values, and then a section for each table.
pub fn of_toml(document: Document) -> String {
    let root: Value = serde_json::from_str(&document.schema()).unwrap();
    let (mut values, mut tables) = (String::new(), String::new());
    for (key, schema) in keys(&root) {
        match table(&root, key, schema) {
            Some(section) => tables += &section,
            None => values += &entry(&root, key, 0),
        }
    }
    format!("## Top-level keys\n\n{values}\n{tables}")
}

/// The fields or the variants of one type in a card, without those of the types inside it.
pub fn of_card(name: &str) -> String {
    let root: Value = serde_json::from_str(&Document::Card.schema()).unwrap();
    let schema = if name == "Card" { &root } else { &root["$defs"][name] };
    let item = |name: &str, schema| format!("- `{name}`: {}\n", description(schema));
    match schema["oneOf"].as_array() {
        Some(variants) => variants.iter().map(|variant| item(variant["const"].as_str().unwrap(), variant)).collect(),
        None => keys(schema).map(|(key, field)| item(key, field)).collect(),
    }
}
