//! A model file as it is written. The field comments become its JSON Schema.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// A cost model: a formula over a table's columns, with the coefficients to fit.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    /// The version of this syntax, which is 1.
    #[serde(rename = "format")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 1)))]
    pub _format: Option<u32>,
    /// The model's name. Required with `predict`.
    #[serde(default = "default_name")]
    pub name: String,
    /// One line on what it models.
    #[serde(default)]
    pub description: String,
    /// The column of measured times, which no formula may read. Required with `predict`.
    #[serde(default = "default_measured")]
    pub measured: String,
    /// The unit of those times. Default: that column's `unit`, or else its name.
    pub unit: Option<String>,
    /// The columns that the alternatives for one problem share. Without it, nothing is ranked.
    #[serde(default)]
    pub group: Vec<String>,
    /// The columns that identify a problem, which validation holds out whole. Default: `group`.
    ///
    /// If they vary within a group, the group is held out whole instead.
    #[serde(default)]
    pub problem: Vec<String>,
    /// The columns that tell apart runs with the same model inputs. Default: `label`, if the table has one.
    pub id: Option<Vec<String>>,
    /// An expression, free of coefficients, that orders problems for the extrapolation test. Default: the time at the
    /// priors.
    pub size: Option<String>,
    /// An expression, free of coefficients, that is false for rows that cannot run.
    pub valid: Option<String>,
    /// An expression for the time. Without it, your own code gives the times: `fit RUNS --model FILE -- COMMAND`.
    pub predict: Option<String>,
    /// The terms of which the largest is reported as a row's bottleneck. Default: those of the outermost `max` or
    /// `overlap`.
    pub bottleneck: Option<Vec<String>>,
    /// The terms that reports split each time into. Default: those that `predict` names.
    pub split: Option<Vec<String>>,
    /// Any name that is not a coefficient or a term is a column. Declare one to check its cells or give it a default.
    /// Rows that differ in a declared column are never merged as repeats.
    #[serde(default)]
    pub columns: IndexMap<String, ColumnDeclaration>,
    /// Lets one cell, such as `(4, 4, 4)`, `[4,4,4]` or `4x4x4`, stand for several columns: `shape = ["m", "n", "k"]`.
    #[serde(default)]
    pub tuples: IndexMap<String, Vec<String>>,
    /// The constants to fit.
    #[serde(default)]
    pub coefficients: IndexMap<String, CoefficientDeclaration>,
    /// Named expressions, in any order. They may read each other, but not in a cycle. Predictions and reports use their
    /// names.
    #[serde(default)]
    pub terms: IndexMap<String, String>,
    /// Further measured columns, such as busy counters, each with the term that it should equal.
    #[serde(default)]
    pub observed: IndexMap<String, String>,
    /// The hardware figures that the card reports. A published peak never bounds a coefficient; only `min` and `max`
    /// do.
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
    /// A list of words. Each cell holds one.
    pub one_of: Option<Vec<String>>,
    /// A list of words. Each cell holds any number of them, joined by `|` or as a JSON list. Test for one with `has`.
    pub any_of: Option<Vec<String>>,
    /// The value where the table lacks the column or a cell is empty.
    pub default: Option<Literal>,
    /// A smaller cell is an error.
    pub min: Option<f64>,
    /// A larger cell is an error.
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
    /// The best guess before any run, within the bounds. Get its order of magnitude right: the fit stays near it where
    /// the runs say little.
    pub prior: f64,
    /// The lower bound. Default: 0. A negative one, or `-inf`, makes the coefficient signed.
    pub min: Option<f64>,
    /// The upper bound. Equal bounds fix the coefficient.
    pub max: Option<f64>,
    /// A column, a term free of coefficients, or a list of them. Each value or combination in the runs is a *level*
    /// with a coefficient of its own, such as `flops[bf16,row]`. A level that no run had is priced at the prior, with a
    /// warning.
    ///
    /// A term's values are matched exactly, so round a continuous one: `floor(log2(bytes))`. In a level's name, a comma
    /// or backslash within a value has a backslash before it.
    pub per: Option<Per>,
    /// With `per`, a level to hold at the prior, so that the others are relative to it.
    pub reference: Option<String>,
    /// With `per`, how far the levels typically lie from the prior, as a log ratio. Default: 0.9, a factor of 2.5. If
    /// it is given, a level with no runs is ranked like any other.
    pub spread: Option<f64>,
    /// An expression of a chip's columns that the coefficient is proportional to, such as `clock_hz /
    /// peak_bytes_per_s`. It applies with `--chip`, or if the tables have a column that only `scales` names. A missing
    /// column counts as 1.
    pub scales: Option<String>,
    /// With `--joint`, coefficients of one name are shared between models. `false` keeps this one apart, and an
    /// expression computes it from the other models' names.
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
    /// An expression, free of coefficients, for the least time that the published peak allows. A faster run is an
    /// `above_peak` finding.
    pub fastest: Option<String>,
    /// The matrix unit's rates. These expressions may read coefficients, terms, the `per` column and the `peak` column.
    pub matrix_rates: Option<MatrixRatesDeclaration>,
    /// The shares of the peak memory bandwidth.
    pub streams: Option<StreamsDeclaration>,
}

/// One matrix rate for each value of a column.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MatrixRatesDeclaration {
    /// The column that has one rate for each of its values.
    pub per: String,
    /// Values of that column which have no rate.
    #[serde(default)]
    pub except: Vec<String>,
    /// An expression for the operations a cycle.
    pub per_cycle: String,
    /// The term whose time the rate explains.
    pub term: String,
    /// The published operations a cycle, or the column that holds them.
    pub peak: Option<RatePeak>,
    /// An expression for the operations that one issue counts as.
    pub ops_per_issue: String,
    /// An expression for the useful arithmetic of one issue.
    pub arithmetic_per_issue: String,
    /// Whether the rate is the whole chip's, not one core's. Default: false.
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
    /// The column of the peak bytes a second, which has one value in a data set.
    pub peak: String,
    /// Bytes that are only read.
    pub read: StreamDeclaration,
    /// Bytes that are read and written back. Without it, the card repeats `read`, marked `Modeled`.
    pub rewrite: Option<StreamDeclaration>,
    /// Bytes of a growing buffer, with the same default.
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
    /// The lower bound.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "finite_bound")]
    pub min: Option<f64>,
    /// The upper bound.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "finite_bound")]
    pub max: Option<f64>,
}

/// JSON has no infinity, and the largest number bounds as little.
fn finite_bound<S: serde::Serializer>(bound: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    bound.map(|bound| bound.clamp(f64::MIN, f64::MAX)).serialize(serializer)
}
