//! The keys of a manifest that say how a table is laid out.

use serde::{Deserialize, Deserializer, Serialize};

/// How the rows of a long table, one metric each, make runs: a manifest's `[pivot]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Pivot {
    /// The columns that the rows of one run share.
    #[serde(deserialize_with = "names")]
    #[cfg_attr(feature = "schema", schemars(with = "Names"))]
    pub by: Vec<String>,
    /// The column of metric names. The cells of several columns are joined by a dot.
    #[serde(deserialize_with = "names")]
    #[cfg_attr(feature = "schema", schemars(with = "Names"))]
    pub name: Vec<String>,
    /// The column of values.
    pub value: String,
    /// The column of units. Times then become seconds, sizes bytes and frequencies hertz.
    ///
    /// A metric in any other unit is left as it is, and must keep that unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

/// A column that holds another's text without the values that were swept: an entry of a manifest's `[templates]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Template {
    /// The column of text. Given a list, the first that the table has.
    #[serde(deserialize_with = "names")]
    #[cfg_attr(feature = "schema", schemars(with = "Names"))]
    pub of: Vec<String>,
    /// The prefix of the names of the swept columns.
    ///
    /// Where a value occurs several times in the text, the template that most rows share is taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
    /// A regular expression whose first group is removed from the text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without: Option<String>,
}

/// One name, or a list of them.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(untagged, expecting = "expected a name in quotes, or a list of them")]
pub(super) enum Names {
    One(String),
    Several(#[cfg_attr(feature = "schema", schemars(length(min = 1)))] Vec<String>),
}

fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Names::deserialize(deserializer)? {
        Names::One(name) => Ok(vec![name]),
        Names::Several(names) if names.is_empty() => Err(serde::de::Error::custom("the list is empty")),
        Names::Several(names) => Ok(names),
    }
}

pub(super) fn optional_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    names(deserializer).map(Some)
}

/// Takes `"a,b,c"` too, as the flag does.
pub(super) fn header_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Some(match &names(deserializer)?[..] {
        [all] => all.split(',').map(|name| name.trim().to_owned()).collect(),
        names => names.to_vec(),
    }))
}
