//! Keeps a card's long lists from taking a line for each item.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

pub(super) fn on_one_line<S: Serializer>(list: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::value::to_raw_value(list).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

pub(super) fn a_line_each<S: Serializer>(lists: &IndexMap<String, Vec<f64>>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(lists.iter().map(|(name, list)| (name, serde_json::value::to_raw_value(list).ok())))
}
