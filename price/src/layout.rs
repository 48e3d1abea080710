//! Keeps a card's long lists from taking a line for each item.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

pub fn on_one_line<S: Serializer>(list: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::value::to_raw_value(list).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

pub fn a_line_each<S: Serializer>(lists: &IndexMap<String, impl Serialize>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(lists.iter().map(|(name, list)| (name, serde_json::value::to_raw_value(list).ok())))
}

pub fn an_item_a_line<S: Serializer>(items: &[impl Serialize], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(items.iter().map(|item| serde_json::value::to_raw_value(item).ok()))
}
