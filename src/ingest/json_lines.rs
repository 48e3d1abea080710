//! JSON Lines, as serde writes the library's types: one object for each run.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::decode::too_large;
use super::delimited::Delimited;
use super::lines::{line_too_long, too_many_columns};
use crate::error::{Error, Result, json_reason};
use crate::limits;

/// The lines that are neither blank nor comments, numbered from 1.
fn content(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let lines = text.split(|&byte| byte == b'\n').enumerate().map(|(index, line)| (index + 1, line.trim_ascii()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(b"#") && !line.starts_with(b"//"))
}

pub(super) fn is_json(text: &[u8]) -> bool {
    content(text).next().is_some_and(|(_, line)| line.starts_with(b"{") || line.starts_with(b"[{") || line == b"[")
}

pub(super) fn convert(text: &[u8]) -> Result<Delimited> {
    // Two passes, since a later line may bring a new key and rows are not kept.
    let mut keys = IndexSet::new();
    for (number, line) in content(text) {
        keys.extend(cells(number, line)?.into_iter().map(|(key, _)| key));
        if keys.len() > limits::COLUMNS {
            return Err(too_many_columns().at_line(number as u64));
        }
    }
    let mut converted = Converted::default();
    converted.push_row(1, keys.iter().map(String::as_str))?;
    for (number, line) in content(text) {
        let cells = cells(number, line)?;
        let mut row = vec![""; keys.len()];
        for (key, cell) in &cells {
            row[keys.get_index_of(key).expect("seen in the first pass")] = cell;
        }
        converted.push_row(number, row)?;
    }
    Delimited::new(converted.text, Some(converted.lines))
}

/// JSON Lines written out as CSV, one row to a line.
#[derive(Default)]
struct Converted {
    text: Vec<u8>,
    /// The original's line for each line of the text.
    lines: Vec<u32>,
}

impl Converted {
    fn push_row<'c>(&mut self, line: usize, cells: impl IntoIterator<Item = &'c str>) -> Result<()> {
        for (index, cell) in cells.into_iter().enumerate() {
            if index > 0 {
                self.text.push(b',');
            }
            if cell.contains([',', '"', '\n', '\r']) {
                self.text.extend(format!("\"{}\"", cell.replace('"', "\"\"").replace(['\n', '\r'], " ")).bytes());
            } else {
                self.text.extend(cell.bytes());
            }
        }
        self.text.push(b'\n');
        self.lines.push(line as u32);
        if self.text.len() as u64 > limits::STREAM_BYTES {
            return Err(too_large("as text, the table", limits::STREAM_BYTES));
        }
        Ok(())
    }
}

/// An object's fields, refusing a key that comes twice where a map would keep the last.
struct Object(Map<String, Value>);

impl<'de> serde::Deserialize<'de> for Object {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Map::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = fields.next_entry::<String, Value>()? {
            if self.0.insert(key.clone(), value).is_some() {
                return Err(serde::de::Error::custom(format!("the key `{key}` is duplicated")));
            }
        }
        Ok(self)
    }
}

fn cells(number: usize, line: &[u8]) -> Result<Vec<(String, String)>> {
    if line.len() > limits::LINE_BYTES {
        return Err(line_too_long().at_line(number as u64));
    }
    let line = String::from_utf8_lossy(line);
    let parsed = serde_json::from_str(&line).or_else(|_| serde_json::from_str(&quote_non_finite(&line)));
    let Object(fields) = parsed.map_err(|cause| {
        let reason = json_reason(&cause);
        let what = if cause.is_eof() { "is cut short" } else { "is not a JSON object" };
        let remedy = match &*line {
            "{" | "[" => {
                "This looks like a JSON document, such as a card. A table of runs has one whole object on each line."
            }
            _ => "JSON Lines has one whole object on each line. Correct or remove this one.",
        };
        Error::data(format!("the line {what}: {reason}"))
            .at_line(number as u64)
            .at_column(cause.column().max(1), None)
            .with_remedy(remedy)
    })?;
    let mut cells = Vec::new();
    flatten("", fields, &mut cells);
    Ok(cells)
}

/// Python writes a failed run's time as a bare `NaN` or `Infinity`, which JSON has no word for.
fn quote_non_finite(line: &str) -> String {
    let mut quoted = String::new();
    let (mut rest, mut in_string, mut escaped) = (line, false, false);
    while let Some(next) = rest.chars().next() {
        if !in_string && let Some(word) = ["NaN", "Infinity", "-Infinity"].iter().find(|word| rest.starts_with(**word))
        {
            quoted += &format!("\"{word}\"");
            rest = &rest[word.len()..];
        } else {
            in_string ^= next == '"' && !escaped;
            escaped = next == '\\' && !escaped;
            quoted.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    quoted
}

fn flatten(prefix: &str, fields: Map<String, Value>, cells: &mut Vec<(String, String)>) {
    for (key, value) in fields {
        let key = format!("{prefix}{key}");
        match value {
            Value::Object(inner) => flatten(&format!("{key}."), inner, cells),
            Value::Null => cells.push((key, String::new())),
            Value::String(text) => cells.push((key, text)),
            Value::Array(items) if items.iter().all(Value::is_string) => {
                cells.push((key, items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("|")));
            }
            other => cells.push((key, other.to_string())),
        }
    }
}
