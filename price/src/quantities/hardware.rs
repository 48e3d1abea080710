//! The hardware figures of a card, in the shape that a simulator's own structs have.

use serde::{Deserialize, Serialize};

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Provenance {
    /// The vendor's figure.
    #[serde(alias = "published")]
    Published,
    /// Worked out from other figures.
    #[serde(alias = "derived")]
    Derived,
    /// Determined by measured runs.
    #[default]
    #[serde(alias = "measured")]
    Measured,
    /// A model's estimate, or a guess.
    #[serde(alias = "modeled", alias = "Modelled", alias = "modelled")]
    Modeled,
}

/// Operations a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PerCycle {
    /// The rate.
    pub value: f64,
    /// Where it comes from.
    pub provenance: Provenance,
}

/// The matrix unit's rate at one fidelity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MatrixRate {
    /// Operations a cycle, with every pass counted.
    pub per_cycle: PerCycle,
    /// Whether the rate is of the whole chip, not one site.
    pub chip_wide: bool,
    /// The operations that one issue counts as.
    pub ops_per_issue: f64,
    /// The useful arithmetic of one issue.
    pub arithmetic_per_issue: f64,
}

/// A figure with its source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Fact {
    /// The figure.
    pub value: f64,
    /// Where it comes from.
    pub provenance: Provenance,
    /// The source, in words.
    pub cite: String,
}

/// The share of a memory's peak bandwidth that each kind of stream gets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Streams {
    /// Bytes that are only read.
    pub read: Fact,
    /// Bytes that are read and written back.
    pub rewrite: Fact,
    /// Bytes of a growing buffer.
    pub append: Fact,
}
