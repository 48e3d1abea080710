//! Digests that tell whether a card is still of its runs, model and settings.
//! They guard against accidents, not forgery, and must not change between releases.

use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

pub fn hex(hasher: &Xxh3) -> String {
    format!("{:032x}", hasher.digest128())
}

/// The digest of a value's content, whatever its key order, spacing or spelling of numbers.
pub fn of(value: &impl Serialize) -> String {
    let mut hasher = Xxh3::new();
    feed(&mut hasher, &serde_json::to_value(value).unwrap_or_default());
    hex(&hasher)
}

fn feed(hasher: &mut Xxh3, value: &Value) {
    match value {
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|&(key, _)| key);
            hasher.update(b"{");
            for (key, value) in fields {
                hasher.update(key.as_bytes());
                hasher.update(b":");
                feed(hasher, value);
            }
            hasher.update(b"}");
        }
        Value::Array(items) => {
            hasher.update(b"[");
            items.iter().for_each(|item| feed(hasher, item));
            hasher.update(b"]");
        }
        Value::Number(number) => hasher.update(&number.as_f64().unwrap_or_default().to_le_bytes()),
        other => hasher.update(other.to_string().as_bytes()),
    }
}
