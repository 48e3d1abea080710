//! A coefficient as a card gives it: its value, its interval and its status.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// What the runs say of a coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The runs determine it, to within its interval.
    Fitted,
    /// It was held at a given value.
    Fixed,
    /// No run depends on it, so it stays at its prior.
    Unexercised,
    /// The runs bound it on one side at most. Its term is never the bottleneck, it may be zero, it lies on a bound, or
    /// its interval is too wide.
    OneSided,
    /// The runs determine only a combination of it and its `partners`.
    Confounded,
}

impl Status {
    /// Whether a prediction may rely on it.
    pub fn is_determined(self) -> bool {
        matches!(self, Self::Fitted | Self::Fixed)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// A coefficient as a card gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Estimate {
    /// The value that predictions use.
    pub value: f64,
    /// The guess before any run.
    pub prior: f64,
    /// The low end of its 95% interval, or its lower limit.
    pub low: Option<f64>,
    /// The high end of its 95% interval, or its upper limit.
    pub high: Option<f64>,
    /// How far the runs determine it.
    pub status: Status,
    /// True with a `poor_fit` or `lack_of_fit` finding. The interval then locates the model's best compromise, and may
    /// miss the hardware's value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub model_misses: bool,
    /// The coefficients that it is confounded with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub partners: Vec<String>,
    /// The coefficients that a `shared` expression computes it from.
    ///
    /// Each has the power to which it follows that one, or null if that power is not constant.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty", serialize_with = "crate::layout::on_one_line")]
    pub follows: IndexMap<String, Option<f64>>,
    /// Its unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}
