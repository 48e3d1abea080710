//! A model file as it is written. The field comments become its JSON Schema.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A cost model: a formula over a table's columns, with the coefficients to fit.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    /// The version of this syntax: 1.
    #[serde(rename = "format")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1)))]
    pub _format: Option<u32>,
    /// The model's name. A model with no `predict` need have none.
    #[serde(default = "default_name")]
    pub name: String,
    /// One line on what it prices.
    #[serde(default)]
    pub description: String,
    /// The column of measured times. A model with no `predict` may leave it to `--measured`.
    #[serde(default = "default_measured")]
    pub measured: String,
    /// The unit of those times; by default the column's name.
    pub unit: Option<String>,
    /// The columns that the alternatives for one problem share. Without it nothing is ranked.
    #[serde(default)]
    pub group: Vec<String>,
    /// The columns of what validation holds out whole; by default the group.
    #[serde(default)]
    pub problem: Vec<String>,
    /// The columns that tell apart runs with the same quantities; by default `label`, if any.
    pub id: Option<Vec<String>>,
    /// An expression that orders problems for extrapolation; by default their best time does.
    pub size: Option<String>,
    /// An expression that is false for rows that cannot run. They never win, and are never suggested.
    pub valid: Option<String>,
    /// The predicted time. Without it, your own code gives the times: `fit RUNS --model FILE -- COMMAND`.
    pub predict: Option<String>,
    /// The terms that may be the bottleneck; by default those of the outermost `max`.
    pub bottleneck: Option<Vec<String>>,
    /// The terms that reports split each time into; by default those that `predict` names.
    pub split: Option<Vec<String>>,
    /// What columns may hold. An undeclared column is a number.
    #[serde(default)]
    pub columns: IndexMap<String, ColumnDeclaration>,
    /// Cells that may stand for several columns, such as `(4, 4, 4)` for three.
    #[serde(default)]
    pub tuples: IndexMap<String, Vec<String>>,
    /// The constants to fit.
    #[serde(default)]
    pub coefficients: IndexMap<String, CoefficientDeclaration>,
    /// Named expressions, in any order.
    #[serde(default)]
    pub terms: IndexMap<String, String>,
    /// Further measured columns, such as busy counters, each with the term that it should equal.
    #[serde(default)]
    pub observed: IndexMap<String, String>,
    /// The hardware figures that the card reports.
    #[serde(default)]
    pub hardware: HardwareDeclaration,
    /// The column that names each run's chip. Only a manifest gives it.
    #[serde(skip)]
    pub chip: Option<String>,
}

fn default_name() -> String {
    "code".to_owned()
}

fn default_measured() -> String {
    "time".to_owned()
}

/// What a column may hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { min = 0 }")]
pub struct ColumnDeclaration {
    /// `number` (the default), `flag` or `text`.
    pub r#type: Option<ColumnType>,
    /// The words of which a cell holds one.
    pub one_of: Option<Vec<String>>,
    /// The words of which a cell holds any, joined by `|`.
    pub any_of: Option<Vec<String>>,
    /// The value where the column is absent or a cell is empty.
    pub default: Option<Literal>,
    /// The least value allowed.
    pub min: Option<f64>,
    /// The greatest value allowed.
    pub max: Option<f64>,
    /// What the column counts.
    pub unit: Option<String>,
    /// What it means.
    pub description: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum ColumnType {
    Number,
    Flag,
    Text,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number, true, false or text")]
pub enum Literal {
    Flag(bool),
    Number(f64),
    Text(String),
}

/// A constant to fit.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { prior = 5e-6 }")]
pub struct CoefficientDeclaration {
    /// The best guess before any run.
    pub prior: f64,
    /// The least value allowed; 0 by default. A negative one makes the coefficient signed.
    pub min: Option<f64>,
    /// The greatest value allowed.
    pub max: Option<f64>,
    /// A column or a term of columns, with one coefficient for each of its values; or a list of them, with
    /// one for each combination that occurs.
    pub per: Option<Per>,
    /// A level that is held at the prior, so that the others are relative to it.
    pub reference: Option<String>,
    /// With `per`: how far the levels typically lie from the prior, as a log ratio. A level with few runs stays that near it,
    /// and one with none is priced at the prior, with that much doubt.
    pub spread: Option<f64>,
    /// An expression of a chip's columns that it is proportional to, such as `clock_hz / peak_bytes_per_s`. A name that the
    /// tables lack counts as 1.
    pub scales: Option<String>,
    /// With `--joint`: `false` keeps it apart from another model's coefficient of this name. An expression gives its value,
    /// where the other models have all the names in it.
    pub shared: Option<Sharing>,
    /// Its unit.
    pub unit: Option<String>,
    /// What it means.
    pub description: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected the name of a column or term, or a list of them")]
pub enum Per {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected true, false or an expression in quotes")]
pub enum Sharing {
    ByName(bool),
    Expression(String),
}

impl CoefficientDeclaration {
    /// The names that `per` gives, if any.
    pub fn split_by(&self) -> &[String] {
        match &self.per {
            None => &[],
            Some(Per::One(name)) => std::slice::from_ref(name),
            Some(Per::Several(names)) => names,
        }
    }
}

/// The hardware figures that a card reports, and their published peaks.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct HardwareDeclaration {
    /// An expression for the least time that the published peak allows a run.
    pub fastest: Option<String>,
    /// The card's `matrix_rates`.
    pub matrix_rates: Option<MatrixRatesDeclaration>,
    /// The card's `streams`.
    pub streams: Option<StreamsDeclaration>,
}

/// One matrix rate for each value of a column.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MatrixRatesDeclaration {
    /// The column, such as the fidelity.
    pub per: String,
    /// Values of that column which have no rate.
    #[serde(default)]
    pub except: Vec<String>,
    /// An expression for the operations a cycle, over coefficients, that column and any column of the peak.
    pub per_cycle: String,
    /// The term whose time the rate explains.
    pub term: String,
    /// The published operations a cycle, or the column that holds them: one value for each rate.
    pub peak: Option<RatePeak>,
    /// An expression for the operations that one issue counts as.
    pub ops_per_issue: String,
    /// An expression for the useful arithmetic of one issue.
    pub arithmetic_per_issue: String,
    /// Whether the rate is of the whole chip, not one site.
    #[serde(default)]
    pub chip_wide: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number, or the name of a column")]
pub enum RatePeak {
    Number(f64),
    Column(String),
}

impl MatrixRatesDeclaration {
    /// The name that `peak` gives, if it is no number.
    pub fn peak_column(&self) -> Option<&str> {
        match &self.peak {
            Some(RatePeak::Column(name)) => Some(name),
            _ => None,
        }
    }
}

/// Each memory stream's share of the peak bandwidth.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct StreamsDeclaration {
    /// The column of the peak bytes a second: one value for the data set.
    pub peak: String,
    /// Bytes that are only read.
    pub read: StreamDeclaration,
    /// Bytes that are read and written back. Without it, the card gives the share of `read`, as `Modeled`.
    pub rewrite: Option<StreamDeclaration>,
    /// Bytes of a growing buffer. Without it, the card gives the share of `read`, as `Modeled`.
    pub append: Option<StreamDeclaration>,
}

/// One stream's share of the peak.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table with a share and a term")]
pub struct StreamDeclaration {
    /// An expression for the share, over coefficients.
    pub share: String,
    /// The term whose time the share explains.
    pub term: String,
    /// The published share.
    pub published: Option<f64>,
}

/// A manifest's changes to one coefficient, or to one level such as `flops[bf16]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table such as { prior = 5e-6 }")]
#[non_exhaustive]
pub struct CoefficientOverride {
    /// The best guess before any run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prior: Option<f64>,
    /// The least value allowed.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "finite_bound")]
    pub min: Option<f64>,
    /// The greatest value allowed.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "finite_bound")]
    pub max: Option<f64>,
}

/// JSON has no infinity, and the largest number bounds as little.
fn finite_bound<S: serde::Serializer>(bound: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    bound.map(|bound| bound.clamp(f64::MIN, f64::MAX)).serialize(serializer)
}
